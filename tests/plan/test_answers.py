"""The variations of an answer: each is played, is read as what it means, and can fail."""

import json
from dataclasses import replace

import pytest

from sweep.dialects import DIALECTS, WIRE_DIALECTS
from sweep.dialects.styles import STYLES, StreamStyle
from sweep.families.reply import judge_reply
from sweep.oracle.judge import compare_replies
from sweep.store.bodies import message_of
from sweep.store.records import Call, Exchange
from tests.plan.probing import judged_payload, space_of

each_dialect = pytest.mark.parametrize("dialect", WIRE_DIALECTS)
each_family = pytest.mark.parametrize("family", ["reply", "stream"])
CHAT, RESPONSES = "openai-chat", "openai-responses"
ENVELOPE = ("envelope.id", "envelope.fields", "envelope.usage", "envelope.type")


def probe_of(family, dialect, *features):
    space = space_of(family, dialect)
    return space.probe(frozenset().union(*map(space.alone, features)), "m")


def sent(family, dialect, *features):
    payload = judged_payload(probe_of(family, dialect, *features), dialect)
    return payload if family == "stream" else json.dumps(payload)


def losses(family, backend, answer, client, passed_on, content_type="text/event-stream"):
    def call(dialect, body):
        response = message_of({"content-type": content_type}, body.encode())
        request, stream = message_of({}, b"{}"), family == "stream"
        return Call(
            dialect=dialect, method="POST", path="/", stream=stream, request=request, response=response
        )

    return judge_reply(
        Exchange(client=call(client, passed_on), backend=[call(backend, answer)]), ENVELOPE
    ).losses


def variations(family, dialect):
    space = space_of(family, dialect)
    return [name for name in space.features if space.is_variation(name)]


@each_dialect
@each_family
def test_a_variation_changes_the_bytes_and_passes_when_relayed(family, dialect):
    space = space_of(family, dialect)
    for feature in variations(family, dialect):
        answer = sent(family, dialect, feature)
        usual = sent(family, dialect, *space.without(space.alone(feature), feature))
        assert answer != usual or feature == "framing.split_events", feature
        assert losses(family, dialect, answer, dialect, answer) == [], feature


@each_dialect
@each_family
def test_a_variation_fails_when_another_answer_arrives(family, dialect):
    other = sent(family, dialect, "text.unicode")
    for feature in variations(family, dialect):
        assert losses(family, dialect, sent(family, dialect, feature), dialect, other), feature


@each_dialect
def test_a_style_does_not_change_what_a_stream_means(dialect):
    writer, reader = DIALECTS[dialect].writer, DIALECTS[dialect].reader
    features = ("tool_use.parallel", "tool_use.text_before", "thinking", "tool_use.input.unicode")
    unlike = {"no_usage", "stop_for_calls", "repeated_name", "split_character", "signed_thoughts"}
    unlike |= {"cut_arguments", "changing_call_ids"}
    for reply in (probe_of("stream", dialect, *some).script.reply for some in ((), features)):
        meant = reader.reply(writer.reply(reply, "m"))
        for habit in set(STYLES) - unlike:
            read = reader.stream(b"".join(writer.stream(reply, "m", StreamStyle(habits=frozenset([habit])))))
            read = replace(read, violations=[])
            assert compare_replies(meant, read, dialect, dialect).findings == [], habit


def test_a_habit_gives_way_to_the_style_of_a_probe():
    script = probe_of("stream", CHAT, "tool_use.name.late").script
    habitual = replace(script.style, habits=frozenset(["whole_calls", "pings"]))
    writer = DIALECTS[CHAT].writer
    assert writer.stream(script.reply, "m", habitual) == writer.stream(script.reply, "m", script.style)


@pytest.mark.parametrize(
    ("dialect", "old", "new", "path"),
    [
        (CHAT, '"id":"chatcmpl-', '"id":"other-', "envelope.id"),
        (RESPONSES, '"id":"resp_', '"id":"other_', "envelope.id"),
        ("gemini", '"responseId":"', '"responseId":"other', "envelope.id"),
        ("anthropic", '"input_tokens":1234', '"input_tokens":0', "envelope.usage"),
        ("anthropic", '"id":"msg_', '"name":"msg_', "envelope.fields"),
        (CHAT, '"total_tokens"', '"all_tokens"', "envelope.fields"),
        (RESPONSES, '"item_id"', '"item"', "envelope.fields"),
        (RESPONSES, '"output":[],', "", "envelope.fields"),
    ],
)
def test_a_damaged_envelope(dialect, old, new, path):
    answer = sent("stream", dialect)
    damaged = answer.replace(old, new, 1)
    assert [loss.path for loss in losses("stream", dialect, answer, dialect, damaged)] == [path]
    assert losses("stream", dialect, damaged, dialect, damaged) == []


def test_a_stream_labelled_as_json():
    answer = sent("stream", CHAT)
    assert [loss.path for loss in losses("stream", CHAT, answer, CHAT, answer, "application/json")] == [
        "envelope.type"
    ]


def test_no_part_of_an_answer_that_is_spread_over_choices_is_cleared():
    answer, whole = (sent("stream", dialect, "tool_use.text_before") for dialect in (RESPONSES, CHAT))
    spread = whole.replace('"index":0,"delta":{"tool_calls"', '"index":1,"delta":{"tool_calls"')
    assert losses("stream", RESPONSES, answer, CHAT, whole) == []
    assert {"events[0]", "events[1]"} <= {
        loss.path for loss in losses("stream", RESPONSES, answer, CHAT, spread)
    }


def test_a_call_under_a_plain_stop_must_reach_another_dialect_as_a_call():
    answer, right = (
        sent("reply", CHAT, "stop_reason.tool_use.as_stop"),
        sent("reply", "anthropic", "tool_use"),
    )
    wrong = right.replace('"stop_reason": "tool_use"', '"stop_reason": "end_turn"')
    assert losses("reply", CHAT, answer, "anthropic", right) == []
    assert [loss.rule for loss in losses("reply", CHAT, answer, "anthropic", wrong)] == ["stop.class"]


def test_a_null_in_a_vendors_item_equals_absent_but_not_in_a_tools_input():
    answer = sent("reply", "anthropic", "hosted.web_search")

    def rules(before, added):
        assert before in answer
        passed_on = answer.replace(before, f"{added}, {before}")
        return [loss.rule for loss in losses("reply", "anthropic", answer, "anthropic", passed_on)]

    assert rules('"type": "server_tool_use"', '"caller": null') == []
    assert rules('"query"', '"site": null') == ["event.present"]


def test_a_made_up_finish_reason_may_be_put_right_but_not_a_defined_one():
    plain = sent("reply", CHAT)
    assert losses("reply", CHAT, sent("reply", CHAT, "stop_reason.unknown"), CHAT, plain) == []
    paused, ended = sent("reply", "anthropic", "stop_reason.pause_turn"), sent("reply", "anthropic")
    assert [loss.rule for loss in losses("reply", "anthropic", paused, "anthropic", ended)] == ["stop.class"]


@pytest.mark.parametrize(("backend", "rules"), [(CHAT, []), ("anthropic", ["event.order"])])
def test_a_library_may_list_the_fields_of_a_message_in_any_order(backend, rules):
    call = {"type": "tool_call", "id": "call_Kd8Pw2Xn6GvA", "name": "get_weather", "author": "assistant"}
    text = {"type": "text", "text": "I will look that up for you.", "author": "assistant"}
    events = [call | {"arguments": {"city": "Lisbon"}}, text]
    listed = json.dumps({"events": events, "stop": "tool", "usage": {"input": 1234, "output": 87}})
    answer = sent("reply", backend, "tool_use.text_before")
    assert [loss.rule for loss in losses("reply", backend, answer, "neutral", listed)] == rules


def test_a_repeated_name_is_a_fault_only_where_the_gateway_repeats_it():
    once, repeated = sent("stream", CHAT, "tool_use"), sent("stream", CHAT, "tool_use.name.repeated")
    assert losses("stream", CHAT, repeated, CHAT, once) == []
    assert [loss.rule for loss in losses("stream", CHAT, once, CHAT, repeated)] == ["call.name"]


def test_a_gateway_may_count_tokens_where_the_backend_does_not():
    assert losses("reply", CHAT, sent("reply", CHAT, "usage.absent"), CHAT, sent("reply", CHAT)) == []


@pytest.mark.parametrize(
    ("dialect", "kind"), [(RESPONSES, "content_block_start"), ("anthropic", "response.output_text.delta")]
)
def test_an_event_of_another_api_is_invalid(dialect, kind):
    answer = sent("stream", dialect)
    mixed = answer.replace("\n\n", f'\n\nevent: {kind}\ndata: {{"type":"{kind}"}}\n\n', 1)
    assert [loss.rule for loss in losses("stream", dialect, answer, dialect, mixed)] == ["stream.framing"]
