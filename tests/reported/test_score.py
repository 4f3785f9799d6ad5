from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner

from sweep.families import DEFAULT_FAMILIES
from sweep.store.records import Cause, Cell, FindingRecord, Outcome
from tests.reported import score, sweeping
from tests.reported.corpus import MADE_UP


def cell(feature, *rules, outcome=Outcome.ALTERED, reason=""):
    findings = [FindingRecord(outcome=outcome, rule=rule, message=rule) for rule in rules]
    seen = {"outcome": outcome, "trigger": [feature], "reproduced": 1, "runs": 1, "evidence": ""}
    route = dict.fromkeys(("gateway", "version", "client", "backend", "forwarded"), "")
    causes = [Cause(finding=finding, **seen) for finding in findings]
    return Cell(**route, family="reply", feature=feature, outcome=outcome, causes=causes, reason=reason)


STOPPED = cell("text", outcome=Outcome.COULD_NOT_START, reason="a plain probe failed")


@pytest.fixture
def scored(monkeypatch):
    def scored(sweep):
        monkeypatch.setattr(sweeping, "sweep", sweep)
        monkeypatch.setattr(score, "FEATURE_FAMILIES", ())
        monkeypatch.setattr(score, "ProcessPoolExecutor", lambda jobs, context: ThreadPoolExecutor(1))
        return CliRunner().invoke(score.main, [str(MADE_UP)])

    return scored


def test_only_a_cause_that_its_control_lacks_catches_a_bug(scored):
    def sweep(out, route, family, report=None):
        more = ["new"] if report and report.id == "shouts" else []
        return [cell("telling", "old", *more), cell("always", "old")]

    result = scored(sweep)
    assert result.exit_code == 0
    assert [line for line in result.output.splitlines() if "- reply" in line] == [
        "    - reply telling: altered: new"
    ]
    assert "all: 1 of 2 caught (50%)\nnot caught: minds_one_word" in result.output


def test_a_catch_ends_the_hunt_and_a_miss_has_had_every_family(scored):
    swept = {"shouts": [], "minds_one_word": []}

    def sweep(out, route, family, report=None):
        if report:
            swept[report.id].append(family)
        return [cell("telling", "new")] if report and report.id == "shouts" else []

    scored(sweep)
    assert swept["shouts"] == ["reply"]
    assert sorted(swept["minds_one_word"]) == sorted(DEFAULT_FAMILIES)


def test_nothing_is_caught_without_a_control(scored):
    result = scored(lambda out, route, family, report=None: [cell("telling", "new") if report else STOPPED])
    assert result.exit_code == 1
    assert "all: 0 of 2 caught" in result.output


def test_a_bug_that_stops_the_route_is_caught_and_listed_apart(scored):
    result = scored(lambda out, route, family, report=None: [STOPPED] if report else [])
    assert result.exit_code == 0
    assert "all: 2 of 2 caught" in result.output
    assert "could not start: shouts minds_one_word" in result.output


def test_an_unknown_name_is_refused():
    assert CliRunner().invoke(score.main, ["nothing"]).exit_code == 2
