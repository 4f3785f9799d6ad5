"""What the cache folder holds never changes which features a dialect has."""

from sweep.families import _catalog
from sweep.plan import catalog
from sweep.plan.stored import stored_rows
from sweep.resources import probes_folder


def test_rows_are_worked_out_again_for_another_key_or_a_damaged_file(tmp_path):
    path = tmp_path / "rows.json"
    assert stored_rows(path, "one", lambda: [True]) == [True]
    assert stored_rows(path, "one", lambda: [False]) == [True]
    path.write_text(path.read_text().replace("true", "false"))
    assert stored_rows(path, "one", lambda: [1, 2]) == [1, 2]
    assert stored_rows(path, "two", lambda: [3]) == [3]


def test_features_come_from_the_cache_until_the_code_changes(tmp_path, monkeypatch):
    monkeypatch.setenv("SWEEP_CACHE", str(tmp_path))
    built, build = [], catalog.build_probe
    monkeypatch.setattr(catalog, "build_probe", lambda *given: built.append(1) or build(*given))

    def listed():
        built.clear()
        return _catalog(probes_folder()).space("request", "ollama", "gemini").features, bool(built)

    features, was_built = listed()
    assert was_built
    assert "temperature" in features
    assert listed() == (features, False)
    monkeypatch.setattr(catalog, "code_version", lambda: "edited")
    assert listed() == (features, True)
