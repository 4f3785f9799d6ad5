"""Which cells share a defect, and which are echoes: on the golden runs, and on cells made by hand."""

import dataclasses
import random

import pytest
from msgspec.structs import replace

from sweep.families import FAMILIES
from sweep.run.replay import replay
from sweep.store.folder import load_run
from sweep.store.records import FAILURES, Outcome
from sweep.verdict.decide import decide
from sweep.verdict.defects import defects_of, with_defects
from sweep.verdict.impact import is_silent, plain_refusal
from tests.golden.corpus import RUNS
from tests.report.runs import cell
from tests.verdict.simulation import CLEAN, SPACE, attempt, failing, lost, planned_cells, rows, simulate

GOLDEN = {folder.name: folder for folder in RUNS}


def failed(name, outcome, rule, field, *, probe="", trigger=(), **finding):
    family, feature = name.split(":")
    made = cell(feature, outcome, family=family, rule=rule, trigger=list(trigger))
    [cause] = made.causes
    cause.evidence = made.evidence = f"{made.route} {family}:{probe or feature}"
    cause.finding = replace(cause.finding, **{"field": field, "source_path": "", "owner": feature} | finding)
    return made


def groups(*cells):
    """An echo has a star."""
    named = (defect.cells for defect in defects_of(with_defects(cells)))
    return sorted(sorted(f"{c.family}:{c.feature}{'*' * c.echo}" for c in group) for group in named)


def test_a_dropped_refusal_and_the_empty_block_in_its_place_are_one_defect_in_reply_and_stream():
    cells = [
        each
        for family in ("reply", "stream")
        for each in (
            failed(f"{family}:refusal", "dropped", "event.present", "refusal"),
            failed(
                f"{family}:nothing-invented",
                "invented",
                "event.empty",
                "text.assistant",
                probe="refusal",
                trigger=["refusal"],
            ),
        )
    ]
    assert groups(*cells) == [
        ["reply:nothing-invented*", "reply:refusal", "stream:nothing-invented*", "stream:refusal"]
    ]
    assert [is_silent(each) for each in with_defects(cells)] == [True, False] * 2


def test_what_is_always_added_is_no_echo_of_a_loss_beside_it():
    added = {"probe": "max_tokens+messages", "trigger": ["messages"]}
    assert groups(
        failed("request:max_tokens", "dropped", "control.value", "controls.max_tokens", probe=added["probe"]),
        failed("request:nothing-invented", "invented", "control.value", "controls.user_id", **added),
    ) == [["request:max_tokens"], ["request:nothing-invented"]]


def test_empty_blocks_are_one_defect_apart_from_the_one_that_a_loss_leaves():
    empty = ("invented", "event.empty", "text.assistant")
    assert groups(
        failed("reply:refusal", "dropped", "event.present", "refusal"),
        failed("reply:nothing-invented", *empty, probe="refusal", trigger=["refusal"]),
        failed("reply:text.empty", *empty, probe="text+text.empty"),
        failed("reply:thinking.only", *empty, probe="thinking+thinking.only"),
    ) == [["reply:nothing-invented*", "reply:refusal"], ["reply:text.empty", "reply:thinking.only"]]


def test_a_round_trip_echoes_the_request():
    assert groups(
        failed("request:tools.name.long", "invalid", "contract.tool-name", "tool.name"),
        failed("round-trip:tools.name.long", "invalid", "round-trip", "call.name"),
    ) == [["request:tools.name.long", "round-trip:tools.name.long*"]]


@pytest.mark.parametrize(
    ("said", "expected"),
    [("no n", [["reply:choices*", "request:n"]]), ("no tools", [["reply:choices"], ["request:n"]])],
)
def test_an_answer_whose_request_is_refused_echoes_that_refusal(said, expected):
    asked = failed("request:n", "rejected", "rejected", "", trigger=["n"], message="no n")
    answered = failed("reply:choices", "rejected", "rejected", "", trigger=["choices"], message=said)
    assert groups(asked, answered) == expected


def test_a_file_is_not_charged_with_the_content_list_that_it_stands_in():
    breach = {"owner": "messages", "target_path": "$.messages[0].content"}
    names = ("request:document.pdf", "request:content.multiple")
    assert groups(*(failed(name, "invalid", "contract.shape", "text.user", **breach) for name in names)) == [
        ["request:content.multiple", "request:document.pdf*"]
    ]


def test_a_feature_with_a_loss_of_its_own_shares_the_defect_of_what_it_needs():
    assert groups(
        failed("reply:tool_use", "dropped", "event.present", "call"),
        failed(
            "reply:tool_use.parallel", "dropped", "event.present", "call", probe="tool_use+tool_use.parallel"
        ),
    ) == [["reply:tool_use", "reply:tool_use.parallel"]]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (("reply:stop_reason.refusal", "altered", "stop.class", "stop"), ("reply:stop_reason.max_tokens",)),
        (("request:image", "rejected", "rejected", ""), ("request:document.pdf",)),
        (("request:thinking", "dropped", "event.present", "reasoning"), ("reply:thinking",)),
        (("fault:status.500", "altered", "made-up-success", ""), ("fault:stream.cut",)),
    ],
)
def test_one_rule_is_not_always_one_defect(one, other):
    assert len(groups(failed(*one), failed(*other, *one[1:]))) == 2


def test_an_id_outlasts_versions_and_other_defects_and_is_the_routes_own():
    def named(*others, **place):
        return with_defects([cell("seed", "dropped", **place), *others])[0].defect

    assert named() == named(version="2.0") == named(cell("top_k", "dropped")) != ""
    assert len({named(), named(gateway="beta"), named(route="gemini:ollama")}) == 3


@pytest.mark.parametrize("name", GOLDEN)
def test_a_run_of_any_age_gets_the_same_defects_in_any_order(name):
    stored = load_run(GOLDEN[name]).cells
    named = with_defects(stored)
    assert all(bool(each.defect and each.impact) == (each.outcome in FAILURES) for each in named)
    order = random.Random(1).sample(range(len(stored)), len(stored))
    assert with_defects(stored[index] for index in order) == [named[index] for index in order]
    assert with_defects(named) == named


def test_a_route_whose_plain_probe_is_invalid_is_not_working_and_not_silent():
    def gateway(features):
        return CLEAN if "temperature" in features else lost("", Outcome.INVALID, message="no limit")

    decision = simulate(gateway)
    cells = [replace(each, family="request") for each in decision.cells]
    assert plain_refusal(cells) == "no limit"
    assert [each.feature for each in cells if each.outcome != "preserved"] == ["messages"]
    assert not any(map(is_silent, cells)) and decision.tally.lossy == 0
    for each in (each for each in cells if each.outcome == "preserved"):
        assert ("temperature" in each.evidence) != ("no limit" in each.reason)
    assert any("temperature" in each.evidence for each in cells if each.feature == "system")


def test_a_feature_that_only_ever_stood_in_an_invalid_request_is_an_echo():
    decision = simulate(lambda features: lost("tools", Outcome.INVALID) if "tools" in features else CLEAN)
    cells = {
        c.feature: c for c in with_defects(replace(c, family="request") for c in failing(decision).values())
    }
    assert not plain_refusal(cells.values())
    assert [name for name, each in cells.items() if not each.echo] == ["tools"]
    assert cells["tools.strict"].defect == cells["tools"].defect


def test_evidence_is_filed_under_the_dialect_that_it_used():
    def sent(features, answer, dialect):
        made = attempt(SPACE.probe(frozenset(features), "model"), answer, planned=True)
        return dataclasses.replace(made, forwarded=dialect)

    attempts = [
        sent([], CLEAN, "openai-chat"),
        sent(["top_p"], CLEAN, "openai-chat"),
        sent(["system"], CLEAN, "openai-responses"),
        sent(["system", "top_p"], lost("top_p", message="it is absent"), "openai-responses"),
    ]
    top_p, system = decide(rows(), attempts, planned_cells(["top_p", "system"])).cells
    assert (top_p.outcome, top_p.forwarded, system.forwarded) == (
        "preserved",
        "openai-chat",
        "openai-responses",
    )
    assert top_p.reason == "system + top_p together go out as openai-responses, where it is absent"


def test_no_equivalent_does_not_say_that_the_target_has_a_place():
    causes = [cause for each in replay(GOLDEN["inside-a-loss"]).run.cells for cause in each.causes]
    excused = [c.finding for c in causes if (c.outcome, c.finding.outcome) == ("no-equivalent", "dropped")]
    assert excused and all("has no place" in each.message and not each.native for each in excused)


def test_a_flaw_of_the_error_envelope_is_charged_to_one_cell():
    names = ("fault:status.400", "fault:stream.status.400", "fault:connection.reset")
    cells = [failed(name, "invalid", "error-shape", "error.mark") for name in names]
    assert groups(*cells) == [["fault:connection.reset", "fault:status.400*", "fault:stream.status.400*"]]


@pytest.mark.parametrize("plain", [True, False])
def test_text_that_is_cut_in_the_plain_stream_too_is_an_echo(plain):
    cut = ("altered", "text.content", "text.assistant")
    first = failed("stream:text", *cut)
    first.causes[0].plain = plain
    cells = with_defects([first, failed("stream:text.unicode", *cut, probe="text+text.unicode")])
    assert [each.echo for each in cells] == [False, plain]


@pytest.mark.parametrize(("was", "echo"), [('"length"', True), ('"content_filter"', False)])
def test_the_plainest_cell_answers_for_one_change_of_a_stop_reason(was, echo):
    changed = ("altered", "stop.class", "stop")
    cells = [
        failed("reply:thinking.only", *changed, source_value=was, target_value='"end_turn"'),
        failed("reply:stop_reason.max_tokens", *changed, source_value='"length"', target_value='"end_turn"'),
    ]
    assert [each.echo for each in with_defects(cells)] == [echo, False]


@pytest.mark.parametrize(("cause", "echo"), [("usage.thinking_tokens", True), ("stop_reason.refusal", False)])
def test_a_wrong_count_is_an_echo_where_the_usage_cell_has_it_for_the_same_reason(cause, echo):
    count = ("altered", "usage.count", "usage.output")
    values = {"owner": "usage", "source_value": "87", "target_value": "55"}
    cells = [
        failed(
            "stream:thinking.with_call", *count, probe="thinking.with_call+usage.thinking_tokens", **values
        ),
        failed("stream:usage", *count, trigger=["usage", cause], **values),
    ]
    assert [each.echo for each in with_defects(cells)] == [echo, False]


def test_a_variation_is_not_cleared_where_the_thing_that_it_varies_is_lost():
    varied = "tool_use.id.punctuation"
    asked, family = [f"{varied}.streamed"], FAMILIES["round-trip"]
    decision = simulate(
        lambda features: lost(varied, Outcome.ALTERED) if varied in features else CLEAN, asked, family=family
    )
    assert set(failing(decision)) == {varied, *asked}


@pytest.mark.parametrize("variation", ["tool_use.input.long", "framing.crlf"])
def test_a_variation_is_not_charged_with_what_is_invented_without_it_too(variation):
    def gateway(features):
        return lost("", Outcome.INVENTED) if features & {"stop_reason.max_tokens", "tool_use"} else CLEAN

    asked = ["stop_reason.max_tokens", "tool_use", variation, "nothing-invented"]
    cells = failing(simulate(gateway, asked, family=FAMILIES["stream"]))
    triggers = {name: [cause.trigger for cause in each.causes] for name, each in cells.items()}
    assert triggers == {"nothing-invented": [["stop_reason.max_tokens"], ["tool_use"]]}


def test_a_loss_that_variations_share_with_their_parent_stays_a_cause_of_its_owner():
    def gateway(features):
        return lost("usage") if features & {"stop_reason.max_tokens", "tool_use"} else CLEAN

    asked = ["stop_reason.max_tokens", "tool_use.input.long", "usage"]
    cells = failing(simulate(gateway, asked, family=FAMILIES["stream"]))
    triggers = {name: [cause.trigger for cause in each.causes] for name, each in cells.items()}
    assert triggers == {"usage": [["stop_reason.max_tokens", "usage"], ["tool_use", "usage"]]}


@pytest.mark.parametrize(
    ("name", "said", "mark"),
    [
        ("transport:stream.gzip", "no alt", "*"),
        ("fault:stream.retry-after", "other words", "*"),
        ("request:stream", "no alt", "*"),
        ("malformed:stream.messages.wrong_type", "other words", ""),
        ("request:image", "no alt", ""),
    ],
)
def test_where_the_plain_stream_crashes_other_streamed_probes_are_echoes(name, said, mark):
    crash = ("crashed", "error-status", "")
    plain = failed("stream:text", *crash, blocking=True, message="no alt")
    plain.causes[0].plain = True
    first, other = with_defects([plain, failed(name, *crash, blocking=True, message=said)])
    assert (first.echo, other.echo, first.defect == other.defect) == (False, bool(mark), bool(mark))


@pytest.mark.parametrize(("rule", "echo"), [("tool.present", True), ("schema.keyword", False)])
def test_a_malformed_tool_that_is_served_echoes_the_loss_of_all_tools(rule, echo):
    served = failed("malformed:tools.name.missing", "altered", "made-up-success", "")
    assert with_defects([served, failed("request:tools", "dropped", rule, "tool")])[0].echo == echo


@pytest.mark.parametrize(("other", "echo"), [("tool_use.repeated", True), ("tool_result.array", False)])
def test_a_result_is_not_charged_with_the_loss_of_any_further_call(other, echo):
    names = ("tool_result.json", other)
    cells = with_defects(
        failed(f"request:{name}", "dropped", "event.present", "call", message="gone") for name in names
    )
    assert [each.echo for each in cells] == [echo, False]


def test_a_stored_cell_whose_witness_lacks_its_feature_shares_the_defect():
    gone = {"probe": "messages+tools", "trigger": ["tools"], "owner": "tools"}
    cells = [
        failed(f"request:{n}", "dropped", "tool.present", "tool", **gone) for n in ("tools", "tools.strict")
    ]
    assert groups(*cells) == [["request:tools", "request:tools.strict"]]


def test_a_feature_that_only_brings_a_result_along_is_an_echo_of_the_one_about_results():
    def dumped(feature, field="result.content", **more):
        return failed(f"request:{feature}", "altered", "event.dumped", field, message="is JSON", **more)

    about_results = dumped("tool_result.content.list", probe="tools+tool_use+tool_result.content.list")
    assert groups(dumped("input.item_ids"), about_results) == [
        ["request:input.item_ids*", "request:tool_result.content.list"]
    ]
    assert groups(dumped("input.item_ids")) == [["request:input.item_ids"]]
    images = [dumped(name, "result.media") for name in ("tools.custom.image", "tool_result.image")]
    assert not any(each.echo for each in with_defects(images))


@pytest.mark.parametrize(("filler", "is_echo"), [('"(empty)"', True), ('"(other)"', False)])
def test_a_round_trip_that_meets_a_requests_filler_is_its_echo(filler, is_echo):
    request = failed(
        "request:nothing-invented",
        "invented",
        "event.invented",
        "text.assistant",
        trigger=["tool_use.text_empty"],
        target_value='"(empty)"',
    )
    trip = failed("round-trip:tool_use.id", "invented", "round-trip", "text.assistant", target_value=filler)
    assert [each.echo for each in with_defects([request, trip])] == [False, is_echo]


def test_no_framing_is_blamed_for_a_text_that_the_plain_stream_loses_too():
    text = failed("stream:text", "dropped", "event.present", "text.assistant")
    text.causes[0].plain = True
    garbled = [failed(f"transport:{name}", "altered", "garbled", "") for name in ("stream.gzip", "gzip")]
    assert [each.echo for each in with_defects([text, *garbled])] == [False, True, False]
