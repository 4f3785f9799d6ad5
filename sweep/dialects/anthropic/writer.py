"""Writes Messages: replies, streams, errors and second turns."""

from collections.abc import Iterator

from sweep.conversation import Event, Json, Reasoning, Reply, Request, Text, ToolCall
from sweep.dialects.anthropic.write_request import block, write_request
from sweep.dialects.writing import (
    Object,
    Pending,
    StreamStyle,
    answered,
    argument_pieces,
    check_style,
    dig,
    event_frame,
    objects,
    refuse_traits,
    stop_reason,
    text_pieces,
    writes,
)

_STOPS = {"end": "end_turn", "tool": "tool_use", "length": "max_tokens", "filter": "refusal"}
_ERROR_TYPES = {
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    529: "overloaded_error",
}


class AnthropicWriter:
    def request(self, request: Request) -> Json:
        return write_request(request)

    def reply(self, reply: Reply, model: str) -> Json:
        for event in reply.events:
            refuse_traits(event)
        return {
            "id": "msg_01Wq7cT3vNf8LxK2hRb5YdZe",
            "type": "message",
            "role": "assistant",
            "model": model,
            "content": [block(event) for event in reply.events],
            "stop_reason": "stop_sequence" if reply.stop_sequence else stop_reason(reply, _STOPS),
            "stop_sequence": reply.stop_sequence.value if reply.stop_sequence else None,
            "usage": _usage(reply),
        }

    def stream(self, reply: Reply, model: str, style: StreamStyle) -> list[bytes]:
        check_style(reply, style, "split_escape")
        message = self.reply(reply, model)
        usage = {key: count for key, count in message["usage"].items() if key != "output_tokens_details"}
        opening: Object = {"content": [], "stop_reason": None, "stop_sequence": None}
        opening["usage"] = usage | {"output_tokens": min(usage["output_tokens"], 1)}
        events: list[Object] = [{"type": "message_start", "message": message | opening}]
        for index, event in enumerate(reply.events):
            events += _block_events(index, event, style)
        events.insert(2, {"type": "ping"})
        if reply.stop and not reply.error:
            delta = {key: message[key] for key in ("stop_reason", "stop_sequence")}
            events += [{"type": "message_delta", "delta": delta, "usage": message["usage"]}]
            events += [{"type": "message_stop"}]
        elif reply.events:
            events.pop()  # the last block stays open
        if reply.error:
            events.append(self.error(529, reply.error.message))
        return writes([event_frame(event) for event in events], style)

    def error(self, status: int, message: str) -> Json:
        kind = _ERROR_TYPES.get(status, "api_error" if status >= 500 else "invalid_request_error")
        return {"type": "error", "error": {"type": kind, "message": message}}

    def next_turn(self, request: Json, reply: Json, result: str) -> Json:
        content = dig(reply, "content")
        calls = [item for item in objects(content) if item.get("type") == "tool_use"]
        results = [
            {"type": "tool_result", "tool_use_id": call.get("id"), "content": text}
            for call, text in answered(calls, result)
        ]
        added = [{"role": "assistant", "content": content}, {"role": "user", "content": results or result}]
        return request | {"messages": [*request["messages"], *added]}


def _usage(reply: Reply) -> Object:
    with Pending(reply.usage) as usage:
        read, written = usage.take("cache_read", 0), usage.take("cache_write", 0)
        counts = {
            "input_tokens": usage.take("input", 0) - read - written,
            "cache_creation_input_tokens": written,
            "cache_read_input_tokens": read,
            "output_tokens": usage.take("output", 0),
        }
        details = usage.spelled(reasoning="thinking_tokens")
    return counts | ({"output_tokens_details": details} if details else {})


def _block_events(index: int, event: Event, style: StreamStyle) -> Iterator[Object]:
    emptied: Object = {}
    deltas: list[Object] = []
    match event:
        case Text():
            emptied = {"text": ""}
            deltas = [{"type": "text_delta", "text": piece} for piece in text_pieces(event.text)]
        case Reasoning(redacted=False):
            emptied = {"thinking": "", "signature": ""}
            deltas = [{"type": "thinking_delta", "thinking": piece} for piece in text_pieces(event.text)]
            deltas.append({"type": "signature_delta", "signature": event.signature})
        case ToolCall():
            emptied = {"input": {}}
            pieces = ["", *argument_pieces(event, style)] if event.arguments else [""]
            deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]
    yield {"type": "content_block_start", "index": index, "content_block": block(event) | emptied}
    for delta in deltas:
        yield {"type": "content_block_delta", "index": index, "delta": delta}
    yield {"type": "content_block_stop", "index": index}
