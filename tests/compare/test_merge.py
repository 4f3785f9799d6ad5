import pytest

from sweep.store.folder import load_run, read_evidence
from tests.report.pages import table_with
from tests.report.runs import cell, run_of, save, sweep

WHOLE = [cell("seed"), cell("strict", "dropped"), cell("usage", "altered", family="stream")]


def shard(number, family, **provenance):
    cells = [c if c.family == family else cell(c.feature, "not-run", family=c.family) for c in WHOLE]
    return run_of(cells, shards=[f"{number}/2"], **provenance)


@pytest.fixture
def merge(tmp_path):
    def merged(*runs, flags=()):
        folders = [save(tmp_path / f"in{index}", run) for index, run in enumerate(runs)]
        return sweep("merge", *folders, "--out", tmp_path / "out", *flags)

    return merged


def test_merged_shards_equal_the_whole_run(merge, tmp_path):
    second = shard(2, "stream")
    second.cells.append(cell("planned_on_the_declared_backend", "not-run"))
    assert merge(second, shard(1, "request")).exit_code == 0
    whole = save(tmp_path / "whole", WHOLE)
    assert load_run(tmp_path / "out") == load_run(whole)
    assert sorted(e.id for e in read_evidence(tmp_path / "out")) == sorted(c.evidence for c in WHOLE)


def test_a_missing_shard_reads_as_not_run(merge, tmp_path):
    assert "Some shards are missing" in merge(shard(1, "request")).stderr
    assert [c.outcome for c in load_run(tmp_path / "out").cells] == ["preserved", "dropped", "not-run"]


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (run_of([cell("seed", gateway="beta")], probes="other"), "probe sets differ"),
        (run_of([cell("seed", gateway="beta")], rules="other"), "rules differ"),
        (run_of([cell("seed", "dropped")]), "seed is dropped, but preserved in"),
        (run_of([cell("seed", "not-run")], shards=["2/3"]), "shards of 2 and of 3"),
    ],
)
def test_unlike_or_conflicting_runs_are_refused(merge, tmp_path, other, message):
    result = merge(shard(1, "request"), other)
    assert result.exit_code == 2
    assert message in result.stderr
    assert not (tmp_path / "out").exists()


def test_two_builds_under_one_name_are_refused(merge):
    other = run_of([cell("top_p")])
    other.gateways[0].identity = "another"
    assert "another build" in merge(WHOLE, other).stderr


def test_a_later_run_replaces_its_gateway_in_place(tmp_path):
    earlier = save(tmp_path / "earlier", [*WHOLE, cell("seed", gateway="beta")])
    later = save(tmp_path / "later", run_of([cell("strict", version="2.0")], started="2026-02-03T00:00:00Z"))
    assert sweep("merge", earlier, later, "--replace", "--out", earlier).exit_code == 0
    run = load_run(earlier)
    assert [(c.gateway, c.version) for c in run.cells] == [("beta", "1.0"), ("alpha", "2.0")]
    assert run.gateways[1].notes == ["Measured on 2026-02-03."]
    assert [evidence.id for evidence in read_evidence(earlier)] == [c.evidence for c in run.cells]


def test_versions_stand_side_by_side(merge, tmp_path):
    merge([cell("strict", "dropped")], [cell("strict", version="2.0")])
    row = table_with(sweep("report", tmp_path / "out").stdout, "alpha@2.0")[1]
    assert row == {"feature": "strict", "alpha@2.0": "✓", "alpha@1.0": "dropped 5/5"}
