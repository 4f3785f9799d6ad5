"""Chat Completions requests."""

from collections.abc import Iterator, Sequence

from sweep.conversation import Event, Json, Media, Refusal, Request, Text, Tool, ToolCall, ToolResult
from sweep.dialects import openai_shared as shared
from sweep.dialects.chat import DIALECT
from sweep.dialects.chat.places import FIELDS
from sweep.dialects.openai_shared.writing import CHOICE_MODES, PDF_NAME, effort, named_schema
from sweep.dialects.writing import (
    NATIVE,
    Object,
    Pending,
    compact,
    encoded,
    media_url,
    misplaced,
    native,
    one_field_each,
    plain_text,
    present,
    refuse_traits,
    require,
    required,
    turns,
    whole_messages,
)

_AUDIO_FORMATS = {"audio/wav": "wav", "audio/mp3": "mp3"}


def write_request(request: Request) -> Json:
    # A hosted tool, and a function of the old kind, is a field of the body here.
    fields = [tool for tool in request.tools if tool.kind == NATIVE and "type" not in tool.schema]
    with Pending(request.controls) as controls:
        body = present(
            model=request.model,
            messages=[message for role, run in turns(request.events) for message in _messages(role, run)],
            tools=[_tool(tool) for tool in request.tools if tool not in fields],
            tool_choice=_tool_choice(controls.take("tool_choice")),
            response_format=_response_format(controls),
            reasoning_effort=effort(controls),
            **controls.plain(shared.FIELDS),
            **controls.plain(FIELDS),
            **controls.spelled(max_tokens="max_completion_tokens", stop_sequences="stop", user_id="user"),
        )
    body |= {key: value for tool in fields for key, value in tool.schema.items()}
    most = DIALECT.traits.most_stop_sequences
    require(most is None or len(body.get("stop", ())) <= most, "so many stop sequences")
    return body | ({"stream_options": {"include_usage": True}} if body.get("stream") else {})


def tool_call(call: ToolCall) -> Object:
    refuse_traits(call)
    call_id = required(call.id, "a call id")
    if call.freeform:
        return {"id": call_id, "type": "custom", "custom": {"name": call.name, "input": call.arguments}}
    function = {"name": call.name, "arguments": compact(call.arguments)}
    return {"id": call_id, "type": "function", "function": function}


def _messages(role: str, run: Sequence[Event]) -> Iterator[Object]:
    for is_whole, events in whole_messages(run):
        yield from map(native, events) if is_whole else _written(role, events)


def _written(role: str, run: Sequence[Event]) -> Iterator[Object]:
    if role == "assistant":
        reasoning, content, calls = one_field_each(run)
        require(reasoning is None, "reasoning in a request")
        yield _message(role, content) | present(tool_calls=[tool_call(call) for call in calls])
    elif role == "user":
        yield _message(role, run)
    else:
        for event in run:
            yield _result(event) if isinstance(event, ToolResult) else _message(role, [event])


def _message(role: str, events: Sequence[Event]) -> Object:
    names = {event.traits["name"].value for event in events if "name" in event.traits}
    require(len(names) <= 1, "two speakers in one message")
    content = plain_text(events, but_for="name") or [_part(event, role) for event in events] or None
    return {"role": role, "content": content, **present(name=min(names, default=None))}


def _result(result: ToolResult) -> Object:
    refuse_traits(result)
    require(not result.is_error, "a tool error")
    content = _message("tool", result.parts)["content"] or ""
    return {"role": "tool", "tool_call_id": required(result.call_id, "a call id"), "content": content}


def _part(event: Event, role: str) -> Object:
    with Pending(event.traits) as traits:
        traits.take("name")  # written on the message
        match event:
            case _ if native(event):
                return native(event)
            case Media(kind="document", file_id=str()) if role == "user":
                return {"type": "file", "file": {"file_id": event.file_id}}
            case Media(kind="audio", media_type=str(kind)) if role == "user" and kind in _AUDIO_FORMATS:
                audio = {"data": encoded(event), "format": _AUDIO_FORMATS[kind]}
                return {"type": "input_audio", "input_audio": audio}
            case Text():
                return {"type": "text", "text": event.text}
            case Refusal() if role == "assistant":
                return {"type": "refusal", "refusal": event.text}
            case Media(kind="image") if role == "user":
                return {
                    "type": "image_url",
                    "image_url": {"url": media_url(event), **traits.spelled("detail")},
                }
            case Media(media_type="application/pdf", url=None) if role == "user":
                file = {"filename": event.filename or PDF_NAME, "file_data": media_url(event)}
                return {"type": "file", "file": file}
        raise misplaced(event)


def _tool(tool: Tool) -> Object:
    if tool.kind == NATIVE:
        return dict(tool.schema)
    described = present(name=tool.name, description=tool.description or None)
    with Pending(tool.traits) as traits:
        if tool.kind == "freeform":
            return {"type": "custom", "custom": described}
        require(tool.kind == "function", f"a {tool.kind} tool")
        function = described | present(parameters=tool.schema) | traits.spelled("strict")
        return {"type": "function", "function": function}


def _tool_choice(choice: Json) -> Json:
    if choice is None:
        return None
    mode = CHOICE_MODES[choice["mode"]]
    named = [{"type": "function", "function": {"name": name}} for name in choice.get("names", ())]
    if len(named) == 1 and mode == "required":
        return named[0]
    return {"type": "allowed_tools", "allowed_tools": {"mode": mode, "tools": named}} if named else mode


def _response_format(controls: Pending) -> Object | None:
    if (output_format := controls.take("output_format")) is None:
        return None
    if output_format["type"] == "json":
        return {"type": "json_object"}
    return {"type": "json_schema", "json_schema": named_schema(output_format, controls)}
