"""Writes Messages: replies, streams, errors and second turns."""

from collections.abc import Iterator

from sweep.conversation import Json, Reply, Request
from sweep.dialects.anthropic.write_request import block, write_request
from sweep.dialects.styles import EVENT_FRAMING, PLAIN
from sweep.dialects.writing import (
    UNKNOWN_FIELD,
    Object,
    Pending,
    StreamStyle,
    answered,
    argument_pieces,
    check_style,
    compact,
    dig,
    event_frame,
    objects,
    refuse_traits,
    stop_reason,
    text_pieces,
    without,
    writes,
)

_STOPS = {"end": "end_turn", "tool": "tool_use", "length": "max_tokens", "filter": "refusal"}
_STYLES = (
    *EVENT_FRAMING,
    *("crlf", "extra_done", "pings", "unknown_events", "split_escape", "whole_calls", "usage_in_finish"),
    *("null_fields", "sparse_fields", "unknown_fields", "empty_deltas", "cut_arguments", "growing_usage"),
)
_ENDING = ("stop_reason", "stop_sequence", "stop_details", "container")
_FINAL_COUNTS = ("output_tokens_details", "server_tool_use")
_OPENING_COUNTS = ("cache_creation", "inference_geo", "service_tier", "speed")
_PING = {"type": "ping"}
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

    def reply(self, reply: Reply, model: str, style: StreamStyle = PLAIN) -> Json:
        style = check_style(reply, style, *_STYLES)
        for event in reply.events:
            refuse_traits(event)
        message: Object = {
            "id": "msg_01Wq7cT3vNf8LxK2hRb5YdZe",
            "type": "message",
            "role": "assistant",
            "model": model,
            "content": [block(event) for event in reply.events],
            "stop_reason": "stop_sequence" if reply.stop_sequence else stop_reason(reply, _STOPS),
            "stop_sequence": reply.stop_sequence.value if reply.stop_sequence else None,
            "usage": _usage(reply),
        }
        unused = [key for key, count in message["usage"].items() if key.startswith("cache") and not count]
        if style.null_fields:
            message |= dict.fromkeys(("stop_details", "container"))
            message["usage"] |= dict.fromkeys((*unused, "cache_creation", "server_tool_use", "service_tier"))
            for each in message["content"]:
                each |= {"citations": None} if each["type"] == "text" else {}
        if style.sparse_fields:
            message["usage"] = without(message["usage"], *unused)
        return style.edit(message | (UNKNOWN_FIELD if style.unknown_fields else {}))

    def stream(self, reply: Reply, model: str, style: StreamStyle) -> list[bytes]:
        style = check_style(reply, style, *_STYLES)
        message = self.reply(reply, model, style)
        opening_usage, closing_usage = _streamed_usage(message["usage"], style)
        ending = {key: message[key] for key in _ENDING if key in message}
        opening = message | dict.fromkeys(ending) | {"content": [], "usage": opening_usage}
        events: list[Object] = [{"type": "message_start", "message": opening}]
        for index, content in enumerate(message["content"]):
            events += _block_events(index, content, style)
        if reply.stop and not reply.error:
            events += [{"type": "message_delta", "delta": ending, "usage": closing_usage}]
            events += [{"type": "message_stop"}]
        elif reply.events:
            events.pop()  # the last block stays open
        if style.pings:
            events = [each for event in events for each in (event, _PING)][:-1]
        events.insert(min(2, len(events)), _PING)
        if style.unknown_events:
            events.insert(1, {"type": "message_progress", "stage": "sampling"})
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


def _streamed_usage(usage: Object, style: StreamStyle) -> tuple[Object, Object]:
    """In message_start, and in message_delta."""
    opening = without(usage, *_FINAL_COUNTS) | {"output_tokens": min(usage["output_tokens"], 1)}
    closing = without(usage, *_OPENING_COUNTS)
    inputs = [key for key in closing if key.endswith("input_tokens")]
    if style.usage_in_finish:
        return {"input_tokens": 0, "output_tokens": 0}, closing
    if style.growing_usage:
        return opening | {"input_tokens": opening["input_tokens"] // 2}, closing
    if style.null_fields:
        return opening, closing | dict.fromkeys(inputs)
    return opening, without(closing, *inputs) if style.sparse_fields else closing


def _block_events(index: int, content: Object, style: StreamStyle) -> Iterator[Object]:
    emptied: Object = {}
    deltas: list[Object] = []
    match content:
        case {"type": "text", "text": text}:
            citations = content.get("citations") or ()
            emptied = {"text": ""} | ({"citations": []} if citations else {})
            deltas = [{"type": "citations_delta", "citation": citation} for citation in citations]
            deltas += [{"type": "text_delta", "text": piece} for piece in text_pieces(text, style)]
        case {"type": "thinking", "thinking": text}:
            emptied = {"thinking": "", "signature": ""}
            pieces = text_pieces(text, style) if text else []
            deltas = [{"type": "thinking_delta", "thinking": piece} for piece in pieces]
            if content.get("signature"):
                deltas.append({"type": "signature_delta", "signature": content["signature"]})
        case {"input": arguments} if not style.whole_calls:
            emptied = {"input": {}}
            pieces = ["", *argument_pieces(compact(arguments), style)] if arguments else [""]
            pieces = pieces[:-1] if style.cut_arguments else pieces
            deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]
    yield {"type": "content_block_start", "index": index, "content_block": content | emptied}
    for delta in deltas:
        yield {"type": "content_block_delta", "index": index, "delta": delta}
    yield {"type": "content_block_stop", "index": index}
