import dataclasses
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sweep.conversation import (
    Failure,
    Media,
    Reasoning,
    Reply,
    Request,
    Setting,
    Text,
    Tool,
    ToolCall,
    ToolResult,
)
from sweep.dialects import DIALECTS
from sweep.dialects.writing import StreamStyle

READER, WRITER = DIALECTS["neutral"].reader, DIALECTS["neutral"].writer
CALL = ToolCall(author="assistant", name="tide", id="call_1", arguments={"port": None, "n": 2**53 + 1})
CHART = Media(author="tool", kind="image", media_type="image/png", data=b"\x89PNG\xff")
REQUEST = Request(
    model="m",
    events=[
        Text(author="system", text="Be brief.", traits={"cache": Setting({"type": "ephemeral"})}),
        Text(author="user", text="Tides?"),
        CALL,
        ToolResult(author="tool", parts=[CHART], call_id="call_1", name="tide", is_error=True),
    ],
    tools=[Tool(name="tide", schema={"type": "object"}, traits={"strict": Setting(True)})],
    controls={"tool_choice": Setting({"mode": "any"}), "temperature": Setting(0), "stream": Setting(True)},
)
REPLY = Reply(
    events=[Reasoning(author="assistant", text="Hm.", signature="c2ln"), CALL],
    stop=Setting("tool"),
    usage={"input": Setting(9), "output": Setting(4)},
)


def without_places(payload):
    """Nor the raw payload, which is kept only to quote from."""
    places = ("at", "schema_keys", "wire")
    return dataclasses.asdict(payload, dict_factory=lambda items: {k: v for k, v in items if k not in places})


def over_the_wire(body):
    return json.loads(json.dumps(body))


def streamed(reply):
    return READER.stream(b"".join(WRITER.stream(reply, "m", StreamStyle())))


def test_a_request_survives_whole():
    read = READER.request(over_the_wire(WRITER.request(REQUEST)))
    assert without_places(read) == without_places(REQUEST)
    assert read.events[3].parts[0].at == ("events", 3, "parts", 0)


def test_the_stored_sample_keeps_its_meaning():
    sample = json.loads((Path(__file__).parents[1] / "samples" / "neutral-request.json").read_text())
    assert without_places(READER.request(sample)) == without_places(REQUEST)


def test_a_reply_and_its_stream_survive_whole():
    assert without_places(READER.reply(over_the_wire(WRITER.reply(REPLY, "m")))) == without_places(REPLY)
    assert without_places(streamed(REPLY)) == without_places(REPLY)


def test_errors_and_cuts_are_told_apart():
    assert READER.reply(WRITER.error(429, "slow down")).error.message == "slow down"
    failed = streamed(Reply(events=REPLY.events, error=Failure("gone")))
    assert (failed.error.message, failed.cut, failed.violations) == ("gone", False, [])
    cut = streamed(Reply(events=REPLY.events))
    assert cut.cut and [violation.rule for violation in cut.violations] == ["stream.no-ending"]


def test_turn_two_returns_the_metadata_and_answers_each_call():
    first = WRITER.request(Request(model="m", events=[Text(author="user", text="Tides?")]))
    reply = WRITER.reply(REPLY, "m")
    reply["events"][1]["metadata"] = {"vendor": {"item": "i1"}}
    second = over_the_wire(WRITER.next_turn(first, reply, "high"))
    assert second["events"][2]["metadata"] == {"vendor": {"item": "i1"}}
    read = READER.request(second)
    assert (read.events[3].call_id, read.events[3].parts[0].text, read.violations) == ("call_1", "high", [])


@pytest.mark.parametrize(
    "change", [{"events": [{"type": "text"}]}, {"colour": 1}, {"controls": {"tool_choice": "any"}}]
)
def test_a_wrong_shape_is_a_violation(change):
    read = READER.request({**WRITER.request(REQUEST), **change})
    assert [violation.rule for violation in read.violations] == ["contract.shape"]


KEYS = st.sampled_from(["events", "model", "type", "author", "text", "stop", "usage", "error", "controls"])
LEAVES = st.none() | st.integers() | st.sampled_from(["text", "user", "end", "\ud800"])


@given(st.recursive(LEAVES, lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner), max_leaves=12))
def test_no_input_raises(body):
    assert isinstance(READER.request(body), Request)
    assert isinstance(READER.reply(body), Reply)
    assert isinstance(READER.stream(f"data: {json.dumps(body)}\n\n"), Reply)
