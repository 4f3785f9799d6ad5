"""Separators, cuts, endings, and what a writer must refuse."""

from dataclasses import replace

import anthropic
import ollama
import openai
import pytest
from google import genai

from sweep.conversation import Failure, Reasoning, Reply, Request, Setting, Text, ToolCall, ToolResult
from sweep.dialects import DIALECTS, WIRE_DIALECTS
from sweep.dialects.writing import Inexpressible, StreamStyle
from tests.writers.vendors import EVENT_TYPES, adapter, assemble, payloads_of

TEXT = Text(author="assistant", text="It is mild and clear today.")
REPLY = Reply(events=[TEXT], stop=Setting("end"), usage={"input": Setting(9), "output": Setting(4)})
each_dialect = pytest.mark.parametrize("dialect", WIRE_DIALECTS)


def call(city, call_id="call_1"):
    return ToolCall(author="assistant", name="get_weather", arguments={"city": city}, id=call_id)


def stream(dialect, reply=REPLY, **style):
    return DIALECTS[dialect].writer.stream(reply, "m", StreamStyle(**style))


@pytest.mark.parametrize(
    ("dialect", "ending"),
    [
        ("anthropic", b'\n\nevent: message_stop\ndata: {"type":"message_stop"}\n\n'),
        ("openai-chat", b"}\n\ndata: [DONE]\n\n"),
        ("openai-responses", b"}\n\n"),
        ("gemini", b"}\r\n\r\n"),
        ("ollama", b"}\n"),
    ],
)
def test_a_stream_is_one_write_with_the_vendors_separator(dialect, ending):
    [written] = stream(dialect)
    assert written.endswith(ending)


@each_dialect
def test_pacing_keeps_the_bytes_and_makes_few_writes(dialect):
    paced = stream(dialect, paced=True)
    assert 2 <= len(paced) <= 6
    assert [b"".join(paced)] == stream(dialect)


@each_dialect
def test_a_write_can_end_inside_a_character(dialect):
    first, second = stream(dialect, replace(REPLY, events=[call("東京")]), split_character=True)
    with pytest.raises(UnicodeDecodeError):
        first.decode()
    assert "東京" in (first + second).decode()


@pytest.mark.parametrize("dialect", ["anthropic", "openai-chat", "openai-responses"])
def test_a_delta_can_end_inside_an_escape(dialect):
    [written] = stream(dialect, replace(REPLY, events=[call("a\nb")]), split_escape=True)
    assert rb'"{\"city\":\"a\\"' in written


def test_calls_can_be_interleaved():
    reply = replace(REPLY, events=[call("Faro"), call("Porto", "call_2")])
    [written] = stream("openai-chat", reply, interleave_calls=True)
    deltas = [choice["delta"] for chunk in payloads_of(written) for choice in chunk["choices"]]
    assert [delta["tool_calls"][0]["index"] for delta in deltas if delta] == [0, 1, 0, 1, 0, 1]


@pytest.mark.parametrize("dialect", ["openai-chat", "gemini", "ollama"])
def test_reasoning_and_text_can_share_a_chunk(dialect):
    reply = replace(REPLY, events=[Reasoning(author="assistant", text="Pondering"), TEXT])
    for shared in (True, False):
        [written] = stream(dialect, reply, reasoning_with_text=shared)
        assert any(b"Pondering" in line and b"mild" in line for line in written.splitlines()) == shared


@pytest.mark.parametrize(
    ("dialect", "error"),
    [
        ("anthropic", anthropic.APIError),
        ("openai-chat", openai.APIError),
        ("openai-responses", openai.APIError),
        ("gemini", genai.errors.APIError),
        ("ollama", ollama.ResponseError),
    ],
)
def test_an_error_event_raises_in_the_sdk(dialect, error):
    with pytest.raises(error, match="out of order"):
        assemble(dialect, stream(dialect, replace(REPLY, stop=None, error=Failure("out of order"))))


def test_gemini_gives_no_content_with_a_block():
    blocked = replace(REPLY, stop=Setting("filter"))
    withheld = DIALECTS["gemini"].writer.reply(replace(blocked, events=[replace(TEXT, text="")]), "m")
    *texts, ending = assemble("gemini", stream("gemini", blocked))
    assert withheld["candidates"] == [{"finishReason": "SAFETY", "index": 0}]
    assert "".join(chunk.text for chunk in texts) == TEXT.text
    assert (ending.candidates[0].content, ending.candidates[0].finish_reason) == (None, "SAFETY")


def test_a_speakers_name_leaves_the_content_a_string():
    named = Text(author="user", text="Ahoy.", traits={"name": Setting("skipper")})
    body = DIALECTS["openai-chat"].writer.request(Request(events=[named], model="m"))
    assert body["messages"] == [{"role": "user", "content": "Ahoy.", "name": "skipper"}]


def test_a_responses_error_ends_in_a_failed_response():
    [written] = stream("openai-responses", replace(REPLY, error=Failure("no")))
    error, failed = map(adapter(EVENT_TYPES["openai-responses"]).validate_python, payloads_of(written)[-2:])
    assert (error.message, failed.type, failed.response.error.message) == ("no", "response.failed", "no")


@each_dialect
def test_a_cut_stream_ends_on_its_last_delta(dialect):
    [written] = stream(dialect, replace(REPLY, stop=None))
    assert "today." in str(payloads_of(written)[-1])
    assert b"[DONE]" not in written and b"finishReason" not in written


@pytest.mark.parametrize(
    ("dialect", "style"),
    [("anthropic", "interleave_calls"), ("gemini", "split_escape"), ("ollama", "trailing_usage")],
)
def test_a_style_that_the_vendor_cannot_play_is_refused(dialect, style):
    with pytest.raises(Inexpressible, match=style):
        stream(dialect, replace(REPLY, events=[call("a\nb"), call("c", "call_2")]), **{style: True})


@each_dialect
def test_nothing_is_left_out_unseen(dialect):
    marked = Text(author="user", text="Hi", traits={"colour": Setting("red")})
    for request in (Request(events=[marked]), Request(controls={"colour": Setting("red")})):
        with pytest.raises(Inexpressible):
            DIALECTS[dialect].writer.request(request)


@pytest.mark.parametrize("dialect", ["openai-chat", "openai-responses", "ollama"])
def test_a_tool_error_needs_a_flag(dialect):
    failed = ToolResult(author="tool", parts=[], call_id="call_1", is_error=True)
    with pytest.raises(Inexpressible, match="tool error"):
        DIALECTS[dialect].writer.request(Request(events=[call("Faro"), failed]))
