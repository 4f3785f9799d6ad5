"""Writes Chat Completions: replies, streams, errors and second turns.

Reasoning goes out as `reasoning_content`, the extension of the servers that show it in this dialect.
Usage always has a chunk of its own after the finish, as OpenAI sends it.
"""

from itertools import chain

from sweep.conversation import Json, Refusal, Reply, Request, Text, ToolCall
from sweep.dialects.chat.write_request import tool_call, write_request
from sweep.dialects.openai_shared.writing import error_body, token_counts
from sweep.dialects.writing import (
    CREATED,
    Object,
    Pending,
    StreamStyle,
    answered,
    argument_pieces,
    check_style,
    data_frame,
    dig,
    in_turns,
    misplaced,
    objects,
    one_field_each,
    present,
    refuse_traits,
    require,
    stop_reason,
    text_pieces,
    writes,
)

_STOPS = {"end": "stop", "tool": "tool_calls", "length": "length", "filter": "content_filter"}
_DONE = b"data: [DONE]\n\n"


class ChatWriter:
    def request(self, request: Request) -> Json:
        return write_request(request)

    def reply(self, reply: Reply, model: str) -> Json:
        choice = {"index": 0, "message": _message(reply), "logprobs": None}
        choice["finish_reason"] = stop_reason(reply, _STOPS)
        return _envelope("chat.completion", model) | {"choices": [choice], "usage": _usage(reply)}

    def stream(self, reply: Reply, model: str, style: StreamStyle) -> list[bytes]:
        check_style(reply, style, "split_escape", "interleave_calls", "reasoning_with_text", "trailing_usage")
        envelope = _envelope("chat.completion.chunk", model)

        def chunk(delta: Object, finish: str | None = None) -> bytes:
            choice = {"index": 0, "delta": delta, "logprobs": None, "finish_reason": finish}
            return data_frame(envelope | {"choices": [choice], "usage": None})

        frames = [chunk(delta) for delta in _deltas(reply, style)]
        if reply.error:
            frames.append(data_frame(error_body(500, reply.error.message)))
        elif reply.stop:
            frames.append(chunk({}, stop_reason(reply, _STOPS)))
            if reply.usage:
                frames.append(data_frame(envelope | {"choices": [], "usage": _usage(reply)}))
            frames.append(_DONE)
        return writes(frames, style)

    def error(self, status: int, message: str) -> Json:
        return error_body(status, message)

    def next_turn(self, request: Json, reply: Json, result: str) -> Json:
        message = dig(reply, "choices", 0, "message")
        results = [
            {"role": "tool", "tool_call_id": call.get("id"), "content": text}
            for call, text in answered(objects(dig(message, "tool_calls")), result)
        ]
        answers = results or [{"role": "user", "content": result}]
        return request | {"messages": [*request["messages"], message, *answers]}


def _envelope(kind: str, model: str) -> Object:
    return {
        "id": "chatcmpl-Cw7cT3vNf8LxK2hRb5YdZe4mQ9sUa",
        "object": kind,
        "created": CREATED,
        "model": model,
        "service_tier": "default",
        "system_fingerprint": None,
    }


def _message(reply: Reply) -> Object:
    require(reply.stop_sequence is None, "the stop sequence that matched")
    reasoning, content, calls = one_field_each(reply.events)
    message: Object = {"role": "assistant", "content": None, "refusal": None, "annotations": []}
    for event in content:
        refuse_traits(event)
        key = "refusal" if isinstance(event, Refusal) else "content"
        if not isinstance(event, Text | Refusal) or message[key] is not None:
            raise misplaced(event)
        message[key] = event.text
    return message | present(reasoning_content=reasoning, tool_calls=[tool_call(call) for call in calls])


def _usage(reply: Reply) -> Object:
    with Pending(reply.usage) as usage:
        sent, received, total = token_counts(usage)
        cached = {
            "cached_tokens": usage.take("cache_read", 0),
            **usage.spelled(cache_write="cache_write_tokens"),
        }
        return {
            "prompt_tokens": sent,
            "completion_tokens": received,
            "total_tokens": total,
            "prompt_tokens_details": cached,
            "completion_tokens_details": {"reasoning_tokens": usage.take("reasoning", 0)},
        }


def _deltas(reply: Reply, style: StreamStyle) -> list[Object]:
    message = _message(reply)
    thoughts, texts, refusals = (
        [{key: piece} for piece in text_pieces(message[key])] if message.get(key) else []
        for key in ("reasoning_content", "content", "refusal")
    )
    if style.reasoning_with_text:
        texts[0] = thoughts.pop() | texts[0]
    calls = [event for event in reply.events if isinstance(event, ToolCall)]
    runs = [_call_deltas(index, call, style) for index, call in enumerate(calls)]
    deltas = [*thoughts, *texts, *refusals, *(in_turns(runs) if style.interleave_calls else chain(*runs))]
    opening = {"role": "assistant", "content": "" if texts else None, "refusal": "" if refusals else None}
    if deltas and "tool_calls" in deltas[0]:
        return [opening | deltas[0], *deltas[1:]]
    return [opening, *deltas]


def _call_deltas(index: int, call: ToolCall, style: StreamStyle) -> list[Object]:
    require(not call.freeform, "a streamed freeform call")
    opening = tool_call(call) | {"function": {"name": call.name, "arguments": ""}}
    pieces = [{"function": {"arguments": piece}} for piece in argument_pieces(call, style)]
    return [{"tool_calls": [{"index": index, **step}]} for step in (opening, *pieces)]
