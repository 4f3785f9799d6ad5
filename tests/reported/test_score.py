from types import SimpleNamespace

from click.testing import CliRunner

from sweep.store.records import Outcome
from tests.reported import score
from tests.reported.corpus import MADE_UP


def cell(feature, outcome):
    return SimpleNamespace(family="reply", feature=feature, outcome=outcome, trigger=[])


def scored(monkeypatch, sweep):
    monkeypatch.setattr(score, "sweep", sweep)
    return CliRunner().invoke(score.main, [str(MADE_UP)])


def test_only_a_cell_that_its_control_does_not_fail_catches_a_bug(monkeypatch):
    def sweep(out, route, report=None):
        outcome = Outcome.ALTERED if report and report.id == "shouts" else Outcome.PRESERVED
        return [
            cell("telling", outcome),
            cell("always", Outcome.DROPPED),
            cell("never", Outcome.NO_EQUIVALENT),
        ]

    result = scored(monkeypatch, sweep)
    assert result.exit_code == 0
    assert [line for line in result.output.splitlines() if "- reply" in line] == [
        "    - reply telling: altered"
    ]
    assert "all: 1 of 2 caught (50%)\nnot caught: minds_one_word" in result.output
    assert "has 1 failing cells" in result.output


def test_nothing_is_caught_without_a_control(monkeypatch):
    def sweep(out, route, report=None):
        if not report:
            raise score.NotSwept("exit 3")
        return [cell("telling", Outcome.ALTERED)]

    result = scored(monkeypatch, sweep)
    assert result.exit_code == 1
    assert "all: 0 of 2 caught" in result.output


def test_a_bug_that_stops_the_sweep_is_a_miss_and_is_named(monkeypatch):
    def sweep(out, route, report=None):
        if report:
            raise score.NotMeasured("the plainest call failed")
        return []

    result = scored(monkeypatch, sweep)
    assert result.exit_code == 0
    assert "all: 0 of 2 caught" in result.output
    assert "before it had a cell: shouts minds_one_word" in result.output


def test_an_unknown_name_is_refused():
    assert CliRunner().invoke(score.main, ["nothing"]).exit_code == 2
