"""Writes Responses: replies, streams, errors and second turns."""

from collections.abc import Iterator, Sequence
from itertools import chain, groupby

from sweep.conversation import Event, Json, Reasoning, Refusal, Reply, Request, Text, ToolCall
from sweep.dialects.openai_shared.writing import error_body, token_counts
from sweep.dialects.responses.write_request import call_item, item_id, reasoning_item, write_request
from sweep.dialects.writing import (
    CREATED,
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
    objects,
    refuse_traits,
    require,
    stop_reason,
    text_pieces,
    writes,
)

_INCOMPLETE_REASONS = {"end": "", "tool": "", "length": "max_output_tokens", "filter": "content_filter"}
_CALL_TYPES = ("function_call", "custom_tool_call")


class ResponsesWriter:
    def request(self, request: Request) -> Json:
        return write_request(request)

    def reply(self, reply: Reply, model: str) -> Json:
        require(reply.stop_sequence is None, "the stop sequence that matched")
        output = [_item(event, index) for index, event in enumerate(reply.events)]
        response = _in_progress(model) | {"status": "completed", "output": output, "usage": _usage(reply)}
        if reason := stop_reason(reply, _INCOMPLETE_REASONS):
            response |= {"status": "incomplete", "incomplete_details": {"reason": reason}}
            if output and output[-1]["type"] == "message":
                output[-1]["status"] = "incomplete"
        return response

    def stream(self, reply: Reply, model: str, style: StreamStyle) -> list[bytes]:
        check_style(reply, style, "split_escape", "interleave_calls")
        response, opening = self.reply(reply, model), _in_progress(model)
        events = [_lifecycle("created", opening), _lifecycle("in_progress", opening)]
        events += output_events(reply.events, response["output"], style)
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
        numbered = [event | {"sequence_number": number} for number, event in enumerate(events)]
        return writes([event_frame(event) for event in numbered], style)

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


def _user(text: str) -> Object:
    return {"type": "message", "role": "user", "content": text}


def _lifecycle(stage: str, response: Object) -> Object:
    return {"type": f"response.{stage}", "response": response}


def _in_progress(model: str) -> Object:
    return {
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


def _item(event: Event, index: int) -> Object:
    refuse_traits(event)
    part: Object
    match event:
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


def output_events(events: Sequence[Event], items: Sequence[Object], style: StreamStyle) -> list[Object]:
    """`items` are the finished items of `events`, one each."""
    written: list[Object] = []
    for calls, indices in groupby(range(len(events)), lambda index: isinstance(events[index], ToolCall)):
        runs = [list(_item_events(index, events[index], items[index], style)) for index in indices]
        written += in_turns(runs) if calls and style.interleave_calls else chain(*runs)
    return written


def _item_events(index: int, event: Event, item: Object, style: StreamStyle) -> Iterator[Object]:
    emptied: Object
    if isinstance(event, ToolCall):
        key = "input" if event.freeform else "arguments"
        pieces = text_pieces(item[key]) if event.freeform else argument_pieces(event, style)
        emptied = item | {"status": "in_progress", key: ""}
        steps = _deltas(f"{item['type']}_{key}", key, pieces)
    elif item["type"] == "reasoning":
        emptied = {"id": item["id"], "type": "reasoning", "summary": []}
        steps = _part_events(item["summary"], "summary_index", "reasoning_summary_part")
    else:
        emptied = item | {"status": "in_progress", "content": []}
        steps = _part_events(item["content"], "content_index", "content_part")
    yield {"type": "response.output_item.added", "output_index": index, "item": emptied}
    for step in steps:
        yield step | {"item_id": item["id"], "output_index": index}
    yield {"type": "response.output_item.done", "output_index": index, "item": item}


def _part_events(parts: Sequence[Object], index_key: str, name: str) -> Iterator[Object]:
    for index, part in enumerate(parts):
        key = "refusal" if part["type"] == "refusal" else "text"
        kind = "reasoning_summary_text" if part["type"] == "summary_text" else part["type"]
        extra: Object = {"logprobs": []} if kind == "output_text" else {}
        yield {"type": f"response.{name}.added", index_key: index, "part": part | {key: ""}}
        for step in _deltas(kind, key, text_pieces(part[key])):
            yield step | {index_key: index} | extra
        yield {"type": f"response.{name}.done", index_key: index, "part": part}


def _deltas(kind: str, key: str, pieces: Sequence[str]) -> Iterator[Object]:
    for piece in pieces:
        yield {"type": f"response.{kind}.delta", "delta": piece}
    yield {"type": f"response.{kind}.done", key: "".join(pieces)}
