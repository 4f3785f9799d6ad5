"""Writes Chat Completions: replies, streams, errors and second turns.

Reasoning goes out as `reasoning_content`, the extension of the servers that show it in this dialect.
"""

from sweep.conversation import Json, Refusal, Reply, Request, Text
from sweep.dialects.chat.write_request import tool_call, write_request
from sweep.dialects.chat.write_stream import chunks_of
from sweep.dialects.openai_shared.writing import error_body, token_counts
from sweep.dialects.styles import PLAIN, STYLES
from sweep.dialects.writing import (
    CREATED,
    DONE,
    UNKNOWN_FIELD,
    Object,
    Pending,
    StreamStyle,
    answered,
    check_style,
    data_frame,
    dig,
    misplaced,
    objects,
    one_field_each,
    present,
    refuse_traits,
    require,
    stop_reason,
    without,
    writes,
)

_STOPS = {"end": "stop", "tool": "tool_calls", "length": "length", "filter": "content_filter"}
_UNPLAYABLE = (
    *("extra_done", "no_event_names", "bare_finish", "pings", "unknown_events", "empty_final_output"),
    *("early_event", "early_finish", "only_final_output", "no_openings", "changing_ids"),
    *("no_start", "signed_thoughts", "empty_finish", "empty_deltas", "no_deltas", "cut_arguments"),
    "growing_usage",
)
_STYLES = tuple(option for option in STYLES if option not in _UNPLAYABLE)


class ChatWriter:
    def request(self, request: Request) -> Json:
        return write_request(request)

    def reply(self, reply: Reply, model: str, style: StreamStyle = PLAIN) -> Json:
        style = check_style(reply, style, *_STYLES)
        finish = stop_reason(reply, _STOPS | ({"tool": "stop"} if style.stop_for_calls else {}))
        choice = {"index": 0, "message": _styled(_message(reply), style), "logprobs": None}
        body: Object = _envelope(model) | {
            "choices": [choice | {"finish_reason": finish}],
            "usage": _usage(reply),
        }
        unused = [key for key, part in body["usage"].items() if type(part) is dict and not any(part.values())]
        if style.null_fields:
            body["usage"] |= dict.fromkeys(unused)
        if style.sparse_fields:
            body = without(body, "service_tier", "system_fingerprint", "created", "object")
            body |= {"usage": without(body["usage"], *unused), "choices": [present(**body["choices"][0])]}
        if style.no_usage:
            del body["usage"]
        return style.edit(body | (UNKNOWN_FIELD if style.unknown_fields else {}))

    def stream(self, reply: Reply, model: str, style: StreamStyle) -> list[bytes]:
        style = check_style(reply, style, *_STYLES)
        body = self.reply(reply, model, style)
        is_finished = bool(reply.stop and not reply.error)
        chunks = chunks_of(body if reply.usage else without(body, "usage"), style, is_finished=is_finished)
        frames = [data_frame(chunk) for chunk in chunks]
        if reply.error:
            frames.append(data_frame(error_body(500, reply.error.message)))
        elif is_finished and not style.no_done:
            frames.append(DONE)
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


def _envelope(model: str) -> Object:
    return {
        "id": "chatcmpl-Cw7cT3vNf8LxK2hRb5YdZe4mQ9sUa",
        "object": "chat.completion",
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


def _styled(message: Object, style: StreamStyle) -> Object:
    if (style.reasoning_key or style.both_reasoning_keys) and "reasoning_content" in message:
        message["reasoning"] = message["reasoning_content"]
        if style.reasoning_key:
            del message["reasoning_content"]
    for call in message.get("tool_calls", ()):
        if style.no_call_ids:
            del call["id"]
        elif style.same_call_ids:
            call["id"] = message["tool_calls"][0]["id"]
    if style.null_fields:
        message = dict.fromkeys(("tool_calls", "function_call", "audio", "reasoning_content")) | message
        message["annotations"] = None
    if style.no_annotations:
        message = without(message, "annotations")
    if style.empty_fields:
        message |= {"content": message["content"] or "", "tool_calls": message.get("tool_calls") or []}
    return present(**message) if style.sparse_fields else message
