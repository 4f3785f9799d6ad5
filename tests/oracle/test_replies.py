"""Replies, and the event grammar of each stream."""

import json

import pytest
from openai.lib.streaming.chat import ChatCompletionStreamState
from openai.types.chat import ChatCompletionChunk

from sweep.dialects import DIALECTS
from tests.oracle.wire import (
    A,
    C,
    G,
    L,
    R,
    call,
    candidate,
    completion,
    found,
    function_call,
    message,
    ollama_reply,
    sse,
    text,
    use,
)

HI, NO = text("Hi"), completion(None, refusal="No.")
KEY = "sk-" + "a1" * 12
CACHED = {"prompt_tokens_details": {"cached_tokens": 5}}
REPLIES = {
    "refusal": (NO, message(text("No."), stop="refusal"), []),
    "refusal back": (message(text("No."), stop="refusal"), NO, []),
    "refusal unmarked": (NO, message(text("No.")), ["altered events[0]"]),
    "refusal for Ollama": (NO, ollama_reply("No."), ["no-equivalent events[0]"]),
    "length beats tool": (
        candidate(function_call(), finish="MAX_TOKENS"),
        message(use("a"), stop="tool_use"),
        ["altered stop"],
    ),
    "filter for Ollama": (completion("Hi", "content_filter"), ollama_reply("Hi"), ["no-equivalent stop"]),
    "foreign reason": (message(HI), completion("Hi", "end_turn"), ["invalid stop"]),
    "matched sequence": (
        message(HI, stop="stop_sequence", stop_sequence="END"),
        completion("Hi"),
        ["no-equivalent stop_sequence"],
    ),
    "call lost": (
        completion("Hi", "tool_calls", tool_calls=[call("a")]),
        candidate("Hi"),
        ["dropped events[1]"],
    ),
    "no text for no arguments": (
        message(use("a") | {"input": {}}, stop="tool_use"),
        completion(
            None, "tool_calls", tool_calls=[call("a") | {"function": {"name": "tides", "arguments": ""}}]
        ),
        ["invalid events[0].arguments"],
    ),
    "content as a list": (
        message(HI, use("a"), stop="tool_use"),
        completion([HI], "tool_calls", tool_calls=[call("a")]),
        ["invalid events[0]"],
    ),
    "durations": ((C, completion("Hi")[1] | {"timings": {"prompt_ms": 3}}), completion("Hi"), []),
    "repeated id": (
        candidate(function_call(), function_call("Bergen")),
        message(use("a"), use("a", "Bergen"), stop="tool_use"),
        ["invalid events[1].id"],
    ),
    "cached input": (
        completion("Hi", usage=CACHED),
        message(HI, usage={"input_tokens": 4, "cache_read_input_tokens": 5}),
        [],
    ),
    "cache count lost": (completion("Hi", usage=CACHED), message(HI), ["dropped usage.cache_read"]),
    "cache count for Ollama": (
        completion("Hi", usage=CACHED),
        ollama_reply("Hi"),
        ["no-equivalent usage.cache_read"],
    ),
    "thoughts uncounted": (
        candidate("Hi", usage={"thoughtsTokenCount": 3}),
        completion("Hi", usage={"completion_tokens_details": {"reasoning_tokens": 3}}),
        ["altered usage.output"],
    ),
    "total": (message(HI), completion("Hi", usage={"total_tokens": 9}), ["altered usage.total"]),
    "error relayed": ((L, {"error": "busy"}), (C, {"error": {"message": "upstream: busy"}}), []),
    "error reworded": ((L, {"error": "busy"}), (C, {"error": {"message": "failed"}}), ["altered error"]),
    "key masked": ((L, {"error": f"bad {KEY}."}), (C, {"error": {"message": "bad sk-***."}}), []),
    "key relayed": (
        (L, {"error": f"bad {KEY}."}),
        (C, {"error": {"message": f"bad {KEY}."}}),
        ["leaked credential"],
    ),
}


@pytest.mark.parametrize("name", REPLIES)
def test_findings(name):
    source, target, expected = REPLIES[name]
    assert found("reply", source, target) == expected


def chunk(finish=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


def of_item(name, **fields):
    return {"type": f"response.{name}", "output_index": 0, **fields}


START = {
    "type": "message_start",
    "message": message(stop=None, usage={"input_tokens": 0, "output_tokens": 0})[1],
}
OPEN = {"type": "content_block_start", "index": 0, "content_block": text("")}
DELTA = {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "Hi"}}
CLOSE = {"type": "content_block_stop", "index": 0}
FINISH = {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 0}}
STOP = {"type": "message_stop"}
FAILURE = {"type": "error", "error": {"type": "overloaded_error", "message": "busy"}}
FIRST = chunk(role="assistant", content="Hi")
PART = {"type": "output_text", "text": "Hi"}
ITEM = {"type": "message", "role": "assistant", "content": [PART]}
ITEM_EVENTS = [
    {"type": "response.created", "response": {}},
    of_item("output_item.added", item=ITEM | {"content": []}),
    of_item("content_part.added", content_index=0, part=PART | {"text": ""}),
    of_item("output_text.delta", content_index=0, delta="Hi"),
    of_item("output_item.done", item=ITEM),
    {"type": "response.completed", "response": {"status": "completed", "output": [ITEM]}},
]
LINE = json.dumps({"message": {"role": "assistant", "content": "Hi"}, "done": False}) + "\n"
GRAMMAR = [
    (A, sse(START, OPEN, DELTA, CLOSE, FINISH, STOP), None),
    (A, sse(START, START, OPEN, DELTA, CLOSE, FINISH, STOP), "stream.opening"),
    (A, sse(START, OPEN, CLOSE, DELTA, FINISH, STOP), "stream.not-open"),
    (A, sse(START, OPEN, DELTA, FINISH, STOP), "stream.unclosed"),
    (A, sse(START, OPEN | {"index": 1}, CLOSE | {"index": 1}, FINISH, STOP), "stream.index"),
    (A, sse(START, OPEN, DELTA, CLOSE, FINISH), "stream.no-ending"),
    (A, sse(START, FINISH, STOP, OPEN), "stream.after-end"),
    (A, sse(START, FINISH, STOP).replace("event: message_stop\n", ""), "stream.framing"),
    (A, sse(START, OPEN, DELTA, FAILURE), None),
    (C, sse(FIRST, chunk("stop")), None),
    (C, sse(FIRST, FIRST, chunk("stop")), "stream.role"),
    (C, sse(FIRST, chunk("tool_calls", tool_calls=[call("a") | {"index": 1}])), "stream.call-index"),
    (C, sse(FIRST, chunk("stop"), chunk(content="more")), "stream.after-end"),
    (C, sse(FIRST) + "data: [DONE]\n\n", "stream.no-ending"),
    (R, sse(*ITEM_EVENTS), None),
    (R, sse(*ITEM_EVENTS[1:]), "stream.opening"),
    (R, sse(*ITEM_EVENTS[:2], *ITEM_EVENTS[3:]), "stream.not-open"),
    (R, sse(*ITEM_EVENTS[:4], *ITEM_EVENTS[3:]), "stream.disagreement"),
    (R, sse(*ITEM_EVENTS[:5]), "stream.no-ending"),
    (G, json.dumps([candidate("H", finish=None)[1], candidate("i")[1]]), None),
    (G, sse(candidate("Hi", finish=None)[1]), "stream.no-ending"),
    (G, "[" + json.dumps(candidate("H", finish=None)[1]) + '\n,\r\n{"cand', "stream.no-ending"),
    (L, LINE + json.dumps(ollama_reply("")[1]), None),
    (L, LINE, "stream.no-ending"),
]


@pytest.mark.parametrize(("dialect", "stream", "rule"), GRAMMAR, ids=range(len(GRAMMAR)))
def test_grammar(dialect, stream, rule):
    assert [breach.rule for breach in DIALECTS[dialect].reader.stream(stream).violations] == (
        [rule] if rule else []
    )


@pytest.mark.parametrize("roles", [0, 1, 2])
def test_the_role_rule_agrees_with_the_vendors_accumulator(roles):
    chunks = [*[FIRST] * roles, chunk("stop", content="!")]
    state = ChatCompletionStreamState()
    for each in chunks:
        state.handle_chunk(ChatCompletionChunk.construct(object="chat.completion.chunk", **each))
    role = state.current_completion_snapshot.choices[0].message.role
    assert (role == "assistant") == (not DIALECTS[C].reader.stream(sse(*chunks)).violations)


def test_endings_of_broken_streams():
    failed, cut = (A, sse(START, OPEN, DELTA, FAILURE)), (A, sse(START, OPEN, DELTA))
    finished, relayed = (C, sse(FIRST, chunk("stop"))), (C, sse(FIRST, {"error": {"message": "busy"}}))
    assert found("stream", failed, relayed) == []
    assert found("stream", failed, finished) == ["altered error"]
    assert found("stream", cut, finished) == ["invented stop"]
    assert found("stream", cut, (C, sse(FIRST))) == []
    assert found("stream", cut, relayed) == []


def test_text_after_a_call_in_a_chat_stream_may_stay_there():
    source = sse(
        chunk(role="assistant", tool_calls=[call("a") | {"index": 0}]), chunk("tool_calls", content="Hi")
    )
    for parts in ((function_call(), "Hi"), ("Hi", function_call())):
        target = candidate(*parts, usage={"promptTokenCount": 0, "candidatesTokenCount": 0})[1]
        assert found("stream", (C, source), (G, sse(target))) == []


def test_streamed_gemini_arguments_are_assembled():
    pieces = [
        {"partialArgs": [{"jsonPath": "$.port", "stringValue": piece}], "willContinue": True}
        for piece in ("Co", "rk")
    ]
    calls = [{"name": "tides", "willContinue": True}, *pieces]
    chunks = [candidate({"functionCall": each}, finish=None)[1] for each in calls]
    assert (
        found(
            "stream",
            (G, sse(*chunks, candidate({"functionCall": {}})[1])),
            (G, sse(candidate(function_call())[1])),
        )
        == []
    )
