"""Writes generateContent: replies, streams, errors and second turns."""

from sweep.conversation import Json, Reply, Request
from sweep.dialects.gemini.write_request import part, write_request
from sweep.dialects.writing import (
    Object,
    Pending,
    StreamStyle,
    answered,
    check_style,
    data_frame,
    dig,
    objects,
    present,
    require,
    stop_reason,
    text_pieces,
    writes,
)

_BLOCKED = "SAFETY"
_STOPS = {"end": "STOP", "tool": "STOP", "length": "MAX_TOKENS", "filter": _BLOCKED}
_SEPARATOR = "\r\n\r\n"
_STATUSES = {
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    429: "RESOURCE_EXHAUSTED",
    503: "UNAVAILABLE",
}


class GeminiWriter:
    def request(self, request: Request) -> Json:
        return write_request(request)

    def reply(self, reply: Reply, model: str) -> Json:
        return _response(_parts(reply), stop_reason(reply, _STOPS), _usage(reply), model)

    def stream(self, reply: Reply, model: str, style: StreamStyle) -> list[bytes]:
        check_style(reply, style, "reasoning_with_text")
        chunks, usage = _chunks(_parts(reply), style), _usage(reply)
        ends_with_content = reply.stop and not reply.error and stop_reason(reply, _STOPS) != _BLOCKED
        last = chunks.pop() if chunks and ends_with_content else []
        so_far = {"promptTokenCount": usage["promptTokenCount"], "totalTokenCount": usage["promptTokenCount"]}
        payloads = [_response(parts, None, so_far, model) for parts in chunks]
        if reply.error:
            payloads.append(self.error(503, reply.error.message))
        elif reply.stop:
            payloads.append(_response(last, stop_reason(reply, _STOPS), usage, model))
        return writes([data_frame(payload, _SEPARATOR) for payload in payloads], style)

    def error(self, status: int, message: str) -> Json:
        name = _STATUSES.get(status, "INTERNAL" if status >= 500 else "INVALID_ARGUMENT")
        return {"error": {"code": status, "message": message, "status": name}}

    def next_turn(self, request: Json, reply: Json, result: str) -> Json:
        content = dig(reply, "candidates", 0, "content")
        parts = objects(dig(content, "parts"))
        calls = objects([item.get("functionCall") or item.get("function_call") for item in parts])
        results: list[Object] = [
            {"functionResponse": present(id=call.get("id"), name=call.get("name"), response={"output": text})}
            for call, text in answered(calls, result)
        ]
        answer = {"role": "user", "parts": results or [{"text": result}]}
        return request | {"contents": [*request["contents"], content, answer]}


def _parts(reply: Reply) -> list[Object]:
    require(reply.stop_sequence is None, "the stop sequence that matched")
    return [part(event, {}) for event in reply.events]


def _response(parts: list[Object], finish: str | None, usage: Object, model: str) -> Object:
    is_withheld = finish == _BLOCKED and all(each == {"text": ""} for each in parts)
    content = None if is_withheld else present(parts=parts, role="model")
    return {
        "candidates": [present(content=content, finishReason=finish, index=0)],
        "usageMetadata": usage,
        "modelVersion": model,
        "responseId": "Wq7cT3vNf8LxK2hRb5YdZe4",
    }


def _usage(reply: Reply) -> Object:
    with Pending(reply.usage) as usage:
        sent, received, thoughts = usage.take("input", 0), usage.take("output", 0), usage.take("reasoning")
        return present(
            promptTokenCount=sent,
            candidatesTokenCount=received - (thoughts or 0),
            totalTokenCount=sent + received,
            cachedContentTokenCount=usage.take("cache_read"),
            thoughtsTokenCount=thoughts,
        )


def _chunks(parts: list[Object], style: StreamStyle) -> list[list[Object]]:
    """The parts of each chunk. Calls come whole, each in a chunk of its own."""
    chunks: list[list[Object]] = []
    for whole in parts:
        for piece in _pieces(whole):
            before = chunks[-1][-1] if chunks else {}
            first_text = "thought" in before and "text" in piece and "thought" not in piece
            if first_text and style.reasoning_with_text:
                chunks[-1].append(piece)
            else:
                chunks.append([piece])
    return chunks


def _pieces(whole: Object) -> list[Object]:
    if "text" not in whole:
        return [whole]
    *early, last = text_pieces(whole["text"])
    return [*(present(text=text, thought=whole.get("thought")) for text in early), whole | {"text": last}]
