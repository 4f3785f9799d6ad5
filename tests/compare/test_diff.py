import json
from pathlib import Path

import pytest

from sweep.compare.gate import load_gate
from sweep.errors import InputError
from tests.report.pages import table_with, tables
from tests.report.runs import cell, hostile_run, run_of, save, sweep


@pytest.fixture
def diff(tmp_path):
    def compared(old, new, *flags):
        return sweep("diff", save(tmp_path / "old", old), save(tmp_path / "new", new), *flags)

    return compared


def changes(result):
    return [(change["kind"], change["gates"]) for change in json.loads(result.stdout)["changes"]]


@pytest.mark.parametrize(
    ("old", "new", "kind", "worse"),
    [
        ("preserved", "dropped", "new-loss", True),
        ("preserved", "crashed", "new-loss", True),
        ("no-equivalent", "altered", "new-loss", True),
        ("preserved", "no-equivalent", "changed", True),
        ("rejected", "dropped", "changed", True),
        ("flaky", "dropped", "changed", True),
        ("dropped", "rejected", "changed", False),
        ("dropped", "flaky", "changed", False),
        ("dropped", "no-equivalent", "changed", False),
        ("dropped", "preserved", "fixed", False),
        ("preserved", "flaky", "flaky", False),
        ("flaky", "preserved", "flaky", False),
        ("dropped", "could-not-start", "no-longer-measured", True),
        ("preserved", "not-run", "no-longer-measured", True),
        ("could-not-start", "dropped", "newly-measured", False),
    ],
)
def test_each_move_has_its_kind_and_exit_status(diff, old, new, kind, worse):
    result = diff([cell("seed", old)], [cell("seed", new)], "--format", "json")
    assert changes(result) == [(kind, worse)]
    assert result.exit_code == int(worse)


def test_equal_runs_have_no_changes(diff):
    cells = [cell("seed", "dropped"), cell("seed", "could-not-start", gateway="gone")]
    result = diff(cells, cells)
    assert (result.exit_code, result.stdout) == (0, "Nothing got worse in 2 cells.\n")


def test_a_second_fault_or_a_lost_warning_in_a_failing_cell_is_worse(diff):
    both = cell("seed", "dropped")
    both.causes += cell("other", "invented").causes
    assert diff([cell("seed", "dropped")], [both]).exit_code == 1
    assert diff([both], [cell("seed", "dropped")]).exit_code == 0
    assert diff([cell("seed", "dropped", disclosed=True)], [cell("seed", "dropped")]).exit_code == 1


def test_a_changed_pin_is_followed_and_named(diff):
    other = cell("seed", gateway="beta")
    result = diff([cell("seed", "dropped"), other], [cell("seed", version="2.0"), other], "--format", "md")
    assert "**alpha** 1.0 → 2.0" in result.stdout
    assert table_with(result.stdout, "change")[0]["change"] == "dropped → preserved"


def test_a_narrower_run_passes_but_a_withdrawn_route_does_not(diff):
    old = [cell("seed"), cell("top_p"), cell("seed", gateway="beta")]
    result = diff(old, [cell("seed")], "--format", "json")
    assert (result.exit_code, changes(result)) == (0, [("no-longer-measured", False)] * 2)
    assert diff([cell("seed"), cell("seed", route="gemini:ollama")], [cell("seed")]).exit_code == 1


def test_runs_with_nothing_in_common_do_not_pass(diff):
    result = diff([cell("seed")], [cell("top_p")])
    assert result.exit_code == 1
    assert "Nothing could be compared" in result.stdout


@pytest.mark.parametrize("method", [{"probes": "probes-2"}, {"strength": 3}])
@pytest.mark.parametrize(("pin", "origin", "status"), [("same", "method", 0), ("other", "either", 1)])
def test_a_change_of_method_is_told_apart(diff, method, pin, origin, status):
    old, new = run_of([cell("seed")]), run_of([cell("seed", "dropped")], **method)
    old.gateways[0].pin, new.gateways[0].pin = "same", pin
    result = diff(old, new, "--format", "json")
    assert (json.loads(result.stdout)["changes"][0]["origin"], result.exit_code) == (origin, status)


def test_accepted_losses_pass_and_stale_ones_are_named(diff, tmp_path):
    file = tmp_path / "accepted.toml"
    file.write_text(
        '[[loss]]\nfeature = "str*"\noutcome = "dropped"\nreason = "by design"\n'
        '[[loss]]\nfeature = "seed"\nreason = "old"\n[[loss]]\nfeature = "typo"\nreason = "x"\n'
    )
    old = [cell("seed"), cell("strict")]
    result = diff(old, [cell("seed"), cell("strict", "dropped")], "--accepted", file)
    assert result.exit_code == 0
    assert "by design" in result.stdout
    assert "seed: its cells are now preserved" in result.stdout
    assert "typo: it matches no cell" in result.stdout
    for outcome in ("leaked", "could-not-start"):
        assert diff(old, [cell("seed"), cell("strict", outcome)], "--accepted", file).exit_code == 1


def test_without_a_baseline_every_loss_must_be_accepted():
    gate = load_gate(None, Path(__file__).parents[1] / "samples" / "accepted-1.toml")
    assert not gate.check(run_of([cell("tool.strict", "dropped"), cell("seed", "flaky")]))[1]
    assert gate.check(run_of([cell("seed", "dropped")]))[1]
    assert gate.check(run_of([cell("tool.strict", "could-not-start")]))[1]
    assert load_gate(None, None).check(run_of([cell("seed", "dropped")])) == ("", False)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[[loss]]\nfeature = "a"', r"loss\[0\].reason: this key is required"),
        ('[[loss]]\nfeature = "a"\nreason = " "', "blank"),
        ('[[loss]]\nfeatur = "a"', "did you mean 'feature'"),
        ('[[loss]]\nfeature = "a"\nreason = "b"\noutcome = "droped"', "did you mean 'dropped'"),
        ("format = 3", "upgrade"),
    ],
)
def test_a_bad_file_of_accepted_losses_is_refused(tmp_path, text, message):
    (tmp_path / "accepted.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_gate(None, tmp_path / "accepted.toml")


def test_hostile_text_stays_text(diff):
    old = hostile_run()
    old.cells[0].outcome, old.cells[0].causes = "preserved", []
    assert "\x1b" not in diff(old, hostile_run()).stdout
    ((row,),) = tables(diff(old, hostile_run(), "--format", "md").stdout)
    assert row["change"] == "preserved → dropped"
    assert row["note"].startswith("=1|<img src=x")
