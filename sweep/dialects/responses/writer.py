"""Writes Responses: replies, streams, errors and second turns."""

from collections.abc import Iterator, Sequence
from itertools import chain, groupby

from sweep.conversation import Event, Json, Reasoning, Refusal, Reply, Request, Text, ToolCall
from sweep.dialects.openai_shared.writing import error_body, token_counts
from sweep.dialects.responses.write_request import call_item, item_id, reasoning_item, write_request
from sweep.dialects.styles import EVENT_FRAMING, PLAIN
from sweep.dialects.writing import (
    CREATED,
    UNKNOWN_FIELD,
    Object,
    Pending,
    StreamStyle,
    answered,
    argument_pieces,
    check_style,
    dig,
    event_frame,
    in_turns,
    misplaced,
    native,
    objects,
    refuse_traits,
    require,
    stop_reason,
    text_pieces,
    without,
    writes,
)

_INCOMPLETE_REASONS = {"end": "", "tool": "", "length": "max_output_tokens", "filter": "content_filter"}
_CALL_TYPES = ("function_call", "custom_tool_call")
_STYLES = (
    *EVENT_FRAMING,
    *("crlf", "extra_done", "no_event_names", "pings", "unknown_events", "empty_final_output"),
    *("split_escape", "interleave_calls", "whole_calls", "empty_frames", "early_event", "only_final_output"),
    *("null_fields", "sparse_fields", "unknown_fields", "no_usage", "no_openings", "changing_ids"),
    *("no_start", "empty_deltas", "no_deltas"),
)
_SPARSE = ("id", "object", "status", "model", "output", "usage")
_RATE_LIMITS = {
    "type": "codex.rate_limits",
    "plan_type": "plus",
    "rate_limits": {"allowed": True, "limit_reached": True},
    "credits": {"has_credits": True, "unlimited": False},
}
"""Of an account that has used up its plan, and is served on its credits."""
_PROGRESS = {
    "web_search_call": ("in_progress", "searching", "completed"),
    "file_search_call": ("in_progress", "searching", "completed"),
    "code_interpreter_call": ("in_progress", "interpreting", "completed"),
    "image_generation_call": ("in_progress", "generating", "completed"),
}
"""The events by which a hosted tool's item reports its stages."""


class ResponsesWriter:
    def request(self, request: Request) -> Json:
        return write_request(request)

    def reply(self, reply: Reply, model: str, style: StreamStyle = PLAIN) -> Json:
        style = check_style(reply, style, *_STYLES)
        require(reply.stop_sequence is None, "the stop sequence that matched")
        output = [_item(event, index) for index, event in enumerate(reply.events)]
        response = _in_progress(model, style) | {"status": "completed", "output": output}
        response["usage"] = None if style.no_usage else _styled_usage(_usage(reply), style)
        if reason := stop_reason(reply, _INCOMPLETE_REASONS):
            response |= {"status": "incomplete", "incomplete_details": {"reason": reason}}
            if output and output[-1]["type"] == "message":
                output[-1]["status"] = "incomplete"
        return style.edit(response)

    def stream(self, reply: Reply, model: str, style: StreamStyle) -> list[bytes]:
        style = check_style(reply, style, *_STYLES)
        response, opening = self.reply(reply, model, style), _in_progress(model, style)
        events = [_lifecycle("created", opening), _lifecycle("in_progress", opening)]
        events += [] if style.only_final_output else output_events(response["output"], style)
        if style.no_openings:
            events = [event for event in events if not _opens_a_text(event)]
        if style.no_deltas:
            events = [event for event in events if "item_id" not in event]
        if style.changing_ids:
            events = [_with_own_item_id(event, number) for number, event in enumerate(events)]
        if style.pings:
            events.insert(3, {"type": "keepalive"})
        if style.unknown_events:
            events.insert(2, {"type": "response.progress", "stage": "sampling"})
        if style.empty_final_output:
            response["output"] = []
        if reply.stop and not reply.error:
            events.append(_lifecycle(response["status"], response))
        else:
            while events[-1]["type"].endswith(".done"):
                events.pop()  # the last item stays open
        if reply.error:
            error = {"code": "server_error", "message": reply.error.message}
            # The vendor's types have the fields on the event, and its SDKs look for them under `error`.
            nested = {"type": "server_error", **error, "param": None}
            events.append(nested | {"type": "error", "error": nested})
            events.append(_lifecycle("failed", opening | {"status": "failed", "error": error}))
        if style.no_start:
            del events[:2]
        numbered = [event | {"sequence_number": number} for number, event in enumerate(events)]
        early = [_RATE_LIMITS] * style.early_event
        sent = early + (events if style.sparse_fields else numbered)
        return writes([event_frame(event) for event in sent], style)

    def error(self, status: int, message: str) -> Json:
        return error_body(status, message)

    def next_turn(self, request: Json, reply: Json, result: str) -> Json:
        output = objects(dig(reply, "output"))
        results = [
            {"type": f"{call['type']}_output", "call_id": call.get("call_id"), "output": text}
            for call, text in answered([item for item in output if item.get("type") in _CALL_TYPES], result)
        ]
        history = [_user(request["input"])] if isinstance(request["input"], str) else request["input"]
        return request | {"input": [*history, *output, *(results or [_user(result)])]}


def _opens_a_text(event: Object) -> bool:
    opened = dig(event, "item", "type") or dig(event, "part", "type")
    return str(event["type"]).endswith(".added") and opened in ("message", "output_text")


def _with_own_item_id(event: Object, number: int) -> Object:
    """Only `output_index` then ties an item's events together."""
    if "item" in event:
        return event | {"item": event["item"] | {"id": f"{event['item']['id']}{number:02x}"}}
    return event | ({"item_id": f"{event['item_id']}{number:02x}"} if "item_id" in event else {})


def _user(text: str) -> Object:
    return {"type": "message", "role": "user", "content": text}


def _lifecycle(stage: str, response: Object) -> Object:
    return {"type": f"response.{stage}", "response": response}


def _in_progress(model: str, style: StreamStyle) -> Object:
    response: Object = {
        "id": item_id("resp", 0),
        "object": "response",
        "created_at": CREATED,
        "status": "in_progress",
        "error": None,
        "incomplete_details": None,
        "instructions": None,
        "max_output_tokens": None,
        "model": model,
        "output": [],
        "parallel_tool_calls": True,
        "previous_response_id": None,
        "reasoning": {"effort": None, "summary": None},
        "service_tier": "default",
        "store": False,
        "temperature": 1.0,
        "text": {"format": {"type": "text"}},
        "tool_choice": "auto",
        "tools": [],
        "top_p": 1.0,
        "truncation": "disabled",
        "usage": None,
        "user": None,
        "metadata": {},
    }
    if style.sparse_fields:
        response = {key: response[key] for key in _SPARSE}
    if style.null_fields:
        response |= dict.fromkeys(("metadata", "reasoning", "temperature", "text", "top_p", "truncation"))
    return response | (UNKNOWN_FIELD if style.unknown_fields else {})


def _styled_usage(usage: Object, style: StreamStyle) -> Object:
    unused = [key for key, part in usage.items() if type(part) is dict and not any(part.values())]
    return without(usage, *unused) if style.sparse_fields else usage


def _item(event: Event, index: int) -> Object:
    refuse_traits(event)
    part: Object
    match event:
        case _ if native(event):
            return native(event)
        case Reasoning():
            return reasoning_item(event, index)
        case ToolCall():
            return {
                "id": item_id("ctc" if event.freeform else "fc", index),
                "status": "completed",
            } | call_item(event)
        case Text():
            part = {"type": "output_text", "annotations": [], "logprobs": [], "text": event.text}
        case Refusal():
            part = {"type": "refusal", "refusal": event.text}
        case _:
            raise misplaced(event)
    message = {"id": item_id("msg", index), "type": "message", "status": "completed", "role": "assistant"}
    return {**message, "content": [part]}


def _usage(reply: Reply) -> Object:
    with Pending(reply.usage) as usage:
        sent, received, total = token_counts(usage)
        cached = {
            "cached_tokens": usage.take("cache_read", 0),
            "cache_write_tokens": usage.take("cache_write", 0),
        }
        return {
            "input_tokens": sent,
            "input_tokens_details": cached,
            "output_tokens": received,
            "output_tokens_details": {"reasoning_tokens": usage.take("reasoning", 0)},
            "total_tokens": total,
        }


def output_events(items: Sequence[Object], style: StreamStyle) -> list[Object]:
    """The events that build the finished items."""
    written: list[Object] = []
    for calls, indices in groupby(range(len(items)), lambda index: items[index]["type"] in _CALL_TYPES):
        runs = [list(_item_events(index, items[index], style)) for index in indices]
        written += in_turns(runs) if calls and style.interleave_calls else chain(*runs)
    return written


def _item_events(index: int, item: Object, style: StreamStyle) -> Iterator[Object]:
    emptied: Object
    steps: list[Object]
    kind = item["type"]
    if kind in _CALL_TYPES:
        key = "arguments" if kind == "function_call" else "input"
        cut = argument_pieces if kind == "function_call" else text_pieces
        emptied = item | {"status": "in_progress", key: ""}
        steps = list(_deltas(f"{kind}_{key}", key, cut(item[key], style)))
        steps = steps[-1:] if style.whole_calls else steps
    elif kind == "reasoning":
        emptied = {"id": item["id"], "type": "reasoning", "summary": []}
        steps = [
            *_part_events(item["summary"], "summary_index", "reasoning_summary_part", style),
            *_part_events(item.get("content", ()), "content_index", "content_part", style),
        ]
    elif kind == "message":
        emptied = item | {"status": "in_progress", "content": []}
        steps = list(_part_events(item["content"], "content_index", "content_part", style))
    else:
        emptied = item | ({"status": "in_progress"} if "status" in item else {})
        steps = [{"type": f"response.{kind}.{stage}"} for stage in _PROGRESS.get(kind, ())]
    yield {"type": "response.output_item.added", "output_index": index, "item": emptied}
    for step in steps:
        yield step | {"item_id": item["id"], "output_index": index}
    yield {"type": "response.output_item.done", "output_index": index, "item": item}


def _part_events(parts: Sequence[Object], index_key: str, name: str, style: StreamStyle) -> Iterator[Object]:
    for index, part in enumerate(parts):
        key = "refusal" if part["type"] == "refusal" else "text"
        kind = "reasoning_summary_text" if part["type"] == "summary_text" else part["type"]
        emptied: Object = {key: ""} | {each: [] for each in ("annotations", "logprobs") if each in part}
        *deltas, done = _deltas(kind, key, text_pieces(part[key], style))
        if kind == "output_text":
            scores = [_streamed_score(score) for score in part.get("logprobs", ())]
            for step in (*deltas, done):
                step["logprobs"] = scores if step is done or step is deltas[0] else []
        notes = [
            {"type": "response.output_text.annotation.added", "annotation_index": place, "annotation": note}
            for place, note in enumerate(part.get("annotations", ()))
        ]
        yield {"type": f"response.{name}.added", index_key: index, "part": part | emptied}
        for step in (*deltas, *notes, done):
            yield step | {index_key: index}
        yield {"type": f"response.{name}.done", index_key: index, "part": part}


def _streamed_score(score: Object) -> Object:
    """The events' log probabilities have no bytes."""
    rivals = [without(rival, "bytes") for rival in score["top_logprobs"]]
    return without(score, "bytes") | {"top_logprobs": rivals}


def _deltas(kind: str, key: str, pieces: Sequence[str]) -> Iterator[Object]:
    for piece in pieces:
        yield {"type": f"response.{kind}.delta", "delta": piece}
    yield {"type": f"response.{kind}.done", key: "".join(pieces)}
