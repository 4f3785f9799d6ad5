"""Responses requests, and the items that replies share with them."""

from collections.abc import Iterator, Sequence

from sweep.conversation import Event, Json, Media, Reasoning, Request, Text, Tool, ToolCall, ToolResult
from sweep.dialects import openai_shared as shared
from sweep.dialects.openai_shared.writing import CHOICE_MODES, PDF_NAME, effort, named_schema
from sweep.dialects.responses.places import FIELDS
from sweep.dialects.writing import (
    NATIVE,
    Object,
    Pending,
    compact,
    media_url,
    misplaced,
    native,
    plain_text,
    present,
    refuse_traits,
    require,
    required,
    split_system,
    turns,
    whole_messages,
)


def write_request(request: Request) -> Json:
    instructions = plain_text(split_system(request.events)[0][:1])
    events = request.events[1:] if instructions else request.events
    with Pending(request.controls) as controls:
        return present(
            model=request.model,
            instructions=instructions,
            input=list(_items(events)),
            tools=[_tool(tool) for tool in request.tools],
            tool_choice=_tool_choice(controls.take("tool_choice")),
            text=present(format=_format(controls), **controls.spelled("verbosity")),
            reasoning=present(
                effort=effort(controls), summary="auto" if controls.take("reasoning_display") else None
            ),
            **controls.plain(shared.FIELDS),
            **controls.plain(FIELDS),
            **controls.spelled(user_id="user"),
        )


def item_id(prefix: str, index: int) -> str:
    return f"{prefix}_68a1c0de5b7e4f3a9d2c6e81f04b7a35{index:016x}"


def reasoning_item(event: Reasoning, index: int) -> Object:
    refuse_traits(event)
    require(not event.redacted, "redacted reasoning")
    summary = [{"type": "summary_text", "text": event.text}] if event.text else []
    item = {"id": item_id("rs", index), "type": "reasoning", "summary": summary}
    return item | present(encrypted_content=event.signature)


def call_item(call: ToolCall) -> Object:
    refuse_traits(call)
    link = {"call_id": required(call.id, "a call id"), "name": call.name}
    if call.freeform:
        return {"type": "custom_tool_call", **link, "input": call.arguments}
    return {"type": "function_call", **link, "arguments": compact(call.arguments)}


def _items(events: Sequence[Event]) -> Iterator[Object]:
    freeform = {event.id for event in events if isinstance(event, ToolCall) and event.freeform}
    position = 0
    for role, run in turns(events):
        if role == "user":
            for is_whole, said in whole_messages(run):
                yield from map(native, said) if is_whole else [_user_message(said)]
            continue
        for event in run:
            position += 1
            match event:
                case _ if native(event):
                    yield native(event)
                case Reasoning():
                    yield reasoning_item(event, position)
                case ToolCall():
                    yield call_item(event)
                case ToolResult():
                    yield _result(event, event.call_id in freeform)
                case Text() if not event.traits:
                    yield {"type": "message", "role": role, "content": event.text}
                case _:
                    raise misplaced(event)


def _user_message(events: Sequence[Event]) -> Object:
    return {"type": "message", "role": "user", "content": _content(events)}


def _result(result: ToolResult, freeform: bool) -> Object:
    refuse_traits(result)
    require(not result.is_error, "a tool error")
    return {
        "type": "custom_tool_call_output" if freeform else "function_call_output",
        "call_id": required(result.call_id, "a call id"),
        "output": _content(result.parts) or "",
    }


def _content(events: Sequence[Event]) -> Json:
    return plain_text(events) or [_part(event) for event in events]


def _part(event: Event) -> Object:
    with Pending(event.traits) as traits:
        match event:
            case _ if native(event):
                return native(event)
            case Text():
                return {"type": "input_text", "text": event.text}
            case Media(kind="image"):
                detail = traits.take("detail", "auto")
                source = {"file_id": event.file_id} if event.file_id else {"image_url": media_url(event)}
                return {"type": "input_image", **source, "detail": detail}
            case Media(kind="document", data=None):
                return present(type="input_file", file_url=event.url, file_id=event.file_id)
            case Media(media_type="application/pdf", url=None):
                filename = event.filename or PDF_NAME
                return {"type": "input_file", "filename": filename, "file_data": media_url(event)}
        raise misplaced(event)


def _tool(tool: Tool) -> Object:
    if tool.kind == NATIVE:
        return dict(tool.schema)
    described = present(name=tool.name, description=tool.description or None)
    with Pending(tool.traits) as traits:
        if tool.kind == "freeform":
            return {"type": "custom", **described}
        require(tool.kind == "function", f"a {tool.kind} tool")
        # Left out, `strict` would mean true in this dialect.
        return {
            "type": "function",
            **described,
            "parameters": tool.schema,
            "strict": traits.take("strict", False),
        }


def _tool_choice(choice: Json) -> Json:
    if choice is None:
        return None
    mode = CHOICE_MODES[choice["mode"]]
    named = [{"type": "function", "name": name} for name in choice.get("names", ())]
    if len(named) == 1 and mode == "required":
        return named[0]
    return {"type": "allowed_tools", "mode": mode, "tools": named} if named else mode


def _format(controls: Pending) -> Object | None:
    if (output_format := controls.take("output_format")) is None:
        return None
    if output_format["type"] == "json":
        return {"type": "json_object"}
    return {"type": "json_schema", **named_schema(output_format, controls)}
