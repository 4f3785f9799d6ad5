"""Writes generateContent: replies, streams, errors and second turns."""

from sweep.conversation import Json, Reply, Request
from sweep.dialects.gemini import USUAL_SIGNATURE
from sweep.dialects.gemini.write_request import part, write_request
from sweep.dialects.styles import PLAIN
from sweep.dialects.writing import (
    UNKNOWN_FIELD,
    Object,
    Pending,
    StreamStyle,
    answered,
    check_style,
    data_frame,
    dig,
    in_turns,
    objects,
    present,
    require,
    separators_escaped,
    stop_reason,
    text_pieces,
    without,
    writes,
)

_BLOCKED = "SAFETY"
_STOPS = {"end": "STOP", "tool": "STOP", "length": "MAX_TOKENS", "filter": _BLOCKED}
_SEPARATOR = "\r\n\r\n"
_STYLES = (
    *("reasoning_with_text", "one_chunk", "bare_finish", "calls_together", "empty_choices"),
    *("sparse_fields", "unknown_fields", "running_usage", "usage_in_finish", "early_finish"),
    *("signed_thoughts", "empty_finish"),
)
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

    def reply(self, reply: Reply, model: str, style: StreamStyle = PLAIN) -> Json:
        style = check_style(reply, style, *_STYLES)
        body = _response(_parts(reply), stop_reason(reply, _STOPS), _usage(reply), model)
        if style.sparse_fields:
            candidates = [without(candidate, "index") for candidate in body["candidates"]]
            body = without(body, "modelVersion", "responseId") | {"candidates": candidates}
        body = style.edit(body | (UNKNOWN_FIELD if style.unknown_fields else {}))
        for candidate in objects(body.get("candidates")) if style.signed_thoughts else ():
            _sign(objects(dig(candidate, "content", "parts")))
        return body

    def stream(self, reply: Reply, model: str, style: StreamStyle) -> list[bytes]:
        style = check_style(reply, style, *_STYLES)
        body = self.reply(reply, model, style)
        is_finished = bool(reply.stop and not reply.error)
        runs = [_steps(candidate, style, is_finished) for candidate in body.get("candidates", ())]
        payloads = [body | {"candidates": [step]} for step in in_turns(runs)] if runs else [body]
        if style.empty_choices:
            payloads.insert(0, without(body, "candidates"))
        for sent, payload in enumerate(payloads[:-1] if is_finished else payloads):
            payload["usageMetadata"] = _usage_so_far(body["usageMetadata"], sent + 1, style)
        if reply.error:
            payloads.append(self.error(503, reply.error.message))
        return writes([separators_escaped(data_frame(payload, _SEPARATOR)) for payload in payloads], style)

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


def _sign(parts: list[Object]) -> None:
    """The first call or else the last part, unless the script has signed one."""
    said = [each for each in parts if not each.get("thought")]
    if said and not any("thoughtSignature" in each for each in parts):
        signed = next((each for each in said if "functionCall" in each), said[-1])
        signed["thoughtSignature"] = USUAL_SIGNATURE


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


def _usage_so_far(usage: Object, chunks: int, style: StreamStyle) -> Object:
    if style.usage_in_finish:
        return {"trafficType": "ON_DEMAND"}
    sent = usage["promptTokenCount"]
    output = min(chunks, usage.get("candidatesTokenCount", 0)) if style.running_usage else 0
    return present(promptTokenCount=sent, candidatesTokenCount=output or None, totalTokenCount=sent + output)


def _steps(candidate: Object, style: StreamStyle, is_finished: bool) -> list[Object]:
    """The candidate as each chunk has it. What it says of itself as a whole comes in the last."""
    chunks = _chunks(dig(candidate, "content", "parts") or [], style)
    place = present(index=candidate.get("index"))
    steps = [{"content": {"parts": parts, "role": "model"}, **place} for parts in chunks]
    if not is_finished:
        return steps
    if style.early_finish:
        steps = [{"finishReason": "STOP"} | step for step in steps[:-1]] + steps[-1:]
    if candidate["finishReason"] == _BLOCKED or style.empty_finish:
        return [*steps, without(candidate, "content")]
    if style.bare_finish:
        return [*steps, candidate | {"content": {"parts": [{"text": ""}], "role": "model"}}]
    return [*steps[:-1], candidate | (steps[-1] if steps else {})]


def _chunks(parts: list[Object], style: StreamStyle) -> list[list[Object]]:
    """The parts of each chunk. Calls come whole, each in a chunk of its own."""
    if style.one_chunk and parts:
        return [parts]
    chunks: list[list[Object]] = []
    for whole in parts:
        for piece in _pieces(whole, style):
            before = chunks[-1][-1] if chunks else {}
            first_text = "thought" in before and "text" in piece and "thought" not in piece
            next_call = "functionCall" in before and "functionCall" in piece
            if (first_text and style.reasoning_with_text) or (next_call and style.calls_together):
                chunks[-1].append(piece)
            else:
                chunks.append([piece])
    return chunks


def _pieces(whole: Object, style: StreamStyle) -> list[Object]:
    if "text" not in whole:
        return [whole]
    *early, last = text_pieces(whole["text"], style)
    return [*(present(text=text, thought=whole.get("thought")) for text in early), whole | {"text": last}]
