"""What a feature only inherits is charged once, to what it needs or varies."""

import pytest
from msgspec.structs import replace

from sweep.store.records import FindingRecord, Outcome
from sweep.verdict.attempt import Attempt, FindingKey
from sweep.verdict.decide import decide
from sweep.verdict.defects import with_defects
from sweep.verdict.whole_requests import WholeRequests
from tests.verdict.simulation import CLEAN, failed, planned_cells, rows, simulate

ROUNDS = ["tool_result", "tool_result.json", "tool_use.input.nested", "tool_use.id.long"]


def finding(owner, rule="result.link", message="is absent", outcome=Outcome.DROPPED, **more):
    return FindingRecord(outcome=outcome, rule=rule, field=rule, owner=owner, message=message, **more)


def cells_of(gateway, asked):
    cells = with_defects(replace(each, family="request") for each in simulate(gateway, asked).cells)
    return {each.feature: each for each in cells}


def standings(cells, names):
    return ["echo" if cells[name].echo else cells[name].outcome for name in names]


def links(features):
    return [finding(name) for name in ROUNDS if name in features]


def test_a_link_that_every_round_loses_fails_no_content_that_arrived():
    cells = cells_of(lambda features: (200, links(features)), ROUNDS)
    assert standings(cells, ROUNDS) == ["dropped", "preserved", "preserved", "echo"]
    assert cells["tool_use.id.long"].defect == cells["tool_result"].defect
    assert "as in the plain tool round" in cells["tool_result.json"].reason


def test_a_link_that_only_one_kind_of_result_loses_is_charged_to_it():
    cells = cells_of(lambda features: (200, links(features & {"tool_result.json"})), ROUNDS)
    assert standings(cells, ROUNDS) == ["preserved", "dropped", "preserved", "preserved"]


def test_content_that_every_round_alters_is_an_echo_and_never_preserved():
    def gateway(features):
        return 200, [finding(n, "result.content", outcome=Outcome.ALTERED) for n in ROUNDS if n in features]

    assert standings(cells_of(gateway, ROUNDS), ROUNDS) == ["altered", "echo", "echo", "echo"]


def test_a_loss_of_its_own_decides_a_cell_that_also_inherits_a_worse_one():
    def gateway(features):
        usual = [finding(n, "result.content", outcome=Outcome.ALTERED) for n in ROUNDS if n in features]
        return 200, usual + [finding("tool_use.id.long", "call.id")] * ("tool_use.id.long" in features)

    cell = cells_of(gateway, ROUNDS)["tool_use.id.long"]
    assert (cell.outcome, cell.echo, cell.causes[0].finding.rule) == ("dropped", False, "call.id")


def test_a_further_way_of_failing_is_charged_and_shown():
    def gateway(features):
        own = [finding("tool_result.json", message="is swapped")] * ("tool_result.json" in features)
        return 200, links(features) + own

    cell = cells_of(gateway, ROUNDS)["tool_result.json"]
    assert (cell.echo, cell.causes[0].finding.message) == (False, "is swapped")


def test_a_feature_that_never_comes_through_stays_in_the_rate_and_cites_its_own_probe():
    names = ["tools", "tools.strict"]
    cells = cells_of(lambda features: failed(500) if "tools" in features else CLEAN, names)
    assert standings(cells, names) == ["crashed", "crashed"]
    assert cells["tools.strict"].defect == cells["tools"].defect
    assert "tools.strict" in cells["tools.strict"].evidence and cells["tools.strict"].trigger == ["tools"]


def test_a_value_of_a_setting_shares_its_defect_where_both_are_lost():
    names = ["temperature", "temperature.zero"]

    def losing(lost):
        return cells_of(lambda features: (200, [finding(n, "control") for n in lost if n in features]), names)

    both = losing(names)
    assert standings(both, names) == ["dropped", "dropped"]
    assert len({both[name].defect for name in names}) == 1
    assert standings(losing(names[1:]), names) == ["preserved", "dropped"]


def test_the_gap_that_a_lost_image_leaves_does_not_decide_its_cell():
    both = [
        finding("messages", "text.whitespace", outcome=Outcome.ALTERED),
        finding("image", "event.present"),
    ]
    cells = cells_of(lambda features: (200, both * ("image" in features)), ["image"])
    assert cells["image"].outcome == "dropped"


@pytest.mark.parametrize(
    ("other", "said", "is_cited"),
    [
        ("profile:two", "lost a", False),
        ("profile:shrunk-1", "lost b", False),
        ("profile:shrunk-1", "lost a", True),
    ],
)
def test_a_profile_cites_only_a_shrunk_request_of_another_that_says_the_same(other, said, is_cited):
    def sent(probe, feature, message):
        found = finding("", "schema.keyword", message)
        return Attempt(
            probe=probe, features=(feature,), evidence=probe, findings={FindingKey.of(found): [found]}
        )

    cases = WholeRequests("profile", [], rows().control, "")
    attempts = [sent("profile:one", "one", "lost a"), *[sent(other, "two", said)] * 5]
    [cell] = decide(cases, attempts, planned_cells(["one"])).cells
    assert cell.evidence == (other if is_cited else "profile:one")
