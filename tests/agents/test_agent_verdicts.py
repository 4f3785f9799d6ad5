import subprocess
import sys

import pytest

from sweep.agents.verdicts import agent_verdicts
from sweep.store.records import (
    Cause,
    Cell,
    FindingRecord,
    GatewayRecord,
    Impact,
    Outcome,
    Provenance,
    RouteRecord,
    Run,
)

PLACE = {"gateway": "g", "version": "1", "client": "anthropic", "backend": "gemini", "forwarded": "gemini"}
DEFAULT, UNKNOWN = "claude-code.default-model", "claude-code.unknown-model"


def cause(rule, outcome=Outcome.DROPPED, blocking=False, **fields):
    finding = FindingRecord(outcome=outcome, rule=rule, message=f"{rule} happened", blocking=blocking)
    return Cause(outcome=outcome, finding=finding, trigger=[], reproduced=3, runs=3, evidence="e", **fields)


def cell(feature, *causes, family="profile", outcome=Outcome.PRESERVED, **fields):
    outcome = causes[0].outcome if causes else outcome
    return Cell(**PLACE, family=family, feature=feature, outcome=outcome, causes=list(causes), **fields)


def verdicts(*cells, shimmed=False):
    provenance = Provenance(tool_version="", started="", probes="", rules="", strength=2, runs=3, families=[])
    gateway = GatewayRecord(name="g", project="g", version="1", shimmed=shimmed)
    return agent_verdicts(
        Run(provenance=provenance, gateways=[gateway], routes=[RouteRecord(**PLACE)], cells=list(cells))
    )


STOP = cause("task.swapped", Outcome.ALTERED, blocking=True)


def test_loops_that_come_through_work_whatever_the_format_lacks_or_other_features_lose():
    lacking = cause("top_k", Outcome.NO_EQUIVALENT)
    [found] = verdicts(cell(DEFAULT, lacking), cell(UNKNOWN), cell("seed", cause("seed"), family="request"))
    assert (found.agent, found.verdict, found.lost) == ("claude-code", "works", ())


def test_a_loss_in_a_loop_or_in_a_feature_relied_on_degrades_and_is_said_once():
    image = cell("tool_result.image", cause("image"), family="request")
    [found] = verdicts(cell(DEFAULT, cause("system")), cell(UNKNOWN, cause("system")), image)
    assert found.verdict == "degraded"
    assert [(each.text, each.loops) for each in found.lost] == [
        ("system happened", ("default-model", "unknown-model")),
        ("image happened", ()),
    ]


def test_a_cosmetic_loss_does_not_degrade_and_the_worst_comes_first():
    user, cache = cause("user", impact=Impact.COSMETIC), cause("cache", impact=Impact.COSTS)
    assert verdicts(cell(DEFAULT, user))[0].verdict == "works"
    [found] = verdicts(cell(DEFAULT, user, cache, cause("system", impact=Impact.CHANGES)))
    assert [each.text for each in found.lost] == ["system happened", "cache happened"]


def test_one_failed_loop_breaks_and_the_other_is_named():
    [found] = verdicts(cell(DEFAULT, STOP), cell(UNKNOWN))
    assert (found.verdict, found.working_loops) == ("broken", ("unknown-model",))
    assert [each.text for each in found.why] == ["task.swapped happened"]


@pytest.mark.parametrize(
    ("cells", "note"),
    [
        ([cell("claude-code")], "no tool loop"),
        ([cell(DEFAULT), cell(UNKNOWN, outcome=Outcome.ERROR, reason="out of files")], "out of files"),
        ([cell(DEFAULT, cause("rerouted", Outcome.NO_EQUIVALENT, blocking=True))], "rerouted"),
    ],
)
def test_a_loop_that_was_not_seen_to_end_clears_nothing(cells, note):
    [found] = verdicts(*cells)
    assert found.verdict == "unmeasured" and note in found.note


@pytest.mark.parametrize(
    ("real", "check"),
    [
        ([], "unchecked"),
        ([cell(DEFAULT, STOP, family="agent"), cell(UNKNOWN, family="agent")], "confirmed"),
        ([cell(DEFAULT, family="agent"), cell(UNKNOWN, STOP, family="agent")], "contradicted"),
        ([cell(DEFAULT, family="agent", outcome=Outcome.ERROR), cell(UNKNOWN, family="agent")], "unchecked"),
    ],
)
def test_the_real_agent_checks_each_loop_and_changes_no_verdict(real, check):
    [found] = verdicts(cell(DEFAULT, STOP), cell(UNKNOWN), *real)
    assert (found.verdict, found.check) == ("broken", check)


def test_libraries_have_no_verdict_and_a_users_profile_has():
    assert verdicts(cell(DEFAULT), shimmed=True) == []
    assert {each.agent: each.verdict for each in verdicts(cell("mine.usual"))} == {
        "claude-code": "unmeasured",
        "mine": "works",
    }


def test_it_loads_nothing_heavy():
    code = "import sys, sweep.agents.verdicts; print({'aiohttp', 'pydantic', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
