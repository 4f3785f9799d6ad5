"""Reads the neutral form from JSON. An object that is not of its shape is one violation, and is not read."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

import msgspec

from sweep.conversation import Event, Failure, Json, Reply, Request, Setting, Tool, Where
from sweep.dialects.framing import json_object, server_sent_events
from sweep.dialects.links import check_reply, check_request
from sweep.dialects.neutral import shapes
from sweep.dialects.reading import noted
from sweep.dialects.shapes import Notes

Shape = TypeVar("Shape", bound=shapes.Shape)


def read_request(body: Json) -> Request:
    notes = Notes()
    shape = _admit(body, shapes.Request, (), notes)
    if shape is None:
        return noted(Request(), notes)
    request = Request(
        model=shape.model,
        events=_events(shape.events, ("events",)),
        tools=[_tool(tool, ("tools", index)) for index, tool in enumerate(shape.tools)],
        controls=_settings(shape.controls, ("controls",)),
    )
    for name, kind in shapes.STRUCTURED_CONTROLS.items():
        if name in request.controls and not _admit(shape.controls[name], kind, ("controls", name), notes):
            del request.controls[name]
    if shape.stream:
        request.controls["stream"] = Setting(True, ("stream",))
    check_request(request, notes)
    return noted(request, notes)


def read_reply(body: Json) -> Reply:
    notes, reply = Notes(), Reply()
    _add_frame(reply, body, (), notes)
    if not (reply.stop or reply.error or notes.violations):
        notes.breach("contract.required", "is required", ("stop",))
    check_reply(reply, notes)
    return noted(reply, notes)


def read_stream(raw: str | bytes) -> Reply:
    notes, reply = Notes(), Reply()
    for index, (_, data) in enumerate(server_sent_events(raw)):
        if reply.stop or reply.error:
            notes.breach("stream.after-end", "follows the end of the stream", (index,))
        elif (frame := json_object(data, index, notes)) is not None:
            _add_frame(reply, frame, (index,), notes)
    if not (reply.stop or reply.error):
        notes.breach("stream.no-ending", "ends without a stop or an error")
        reply.cut = True
    check_reply(reply, notes)
    return noted(reply, notes)


def _add_frame(reply: Reply, body: Json, at: Where, notes: Notes) -> None:
    frame = _admit(body, shapes.Reply, at, notes)
    if frame is None:
        return
    reply.events += _events(frame.events, (*at, "events"))
    reply.usage |= _settings(frame.usage, (*at, "usage"))
    if frame.stop:
        reply.stop = Setting(frame.stop, (*at, "stop"))
    if frame.stop_sequence:
        reply.stop_sequence = Setting(frame.stop_sequence, (*at, "stop_sequence"))
    if frame.error:
        reply.error = Failure(frame.error.message, (*at, "error"))


def _admit(body: Json, shape: type[Shape], at: Where, notes: Notes) -> Shape | None:
    try:
        return msgspec.convert(body, shape)
    except (ValueError, msgspec.ValidationError, RecursionError) as error:
        notes.breach("contract.shape", f"is not in the neutral form: {error}", at)
        return None


def _settings(values: Mapping[str, Json], at: Where) -> dict[str, Setting]:
    return {name: Setting(value, (*at, name)) for name, value in values.items() if value is not None}


def _tool(tool: shapes.Tool, at: Where) -> Tool:
    traits = _settings(tool.traits, (*at, "traits"))
    return Tool(
        name=tool.name,
        kind=tool.kind,
        description=tool.description,
        schema=tool.schema,
        schema_keys=("schema",),
        at=at,
        traits=traits,
    )


def _events(events: Sequence[shapes.Event], at: Where) -> list[Event]:
    return [_event(event, (*at, index)) for index, event in enumerate(events)]


def _event(event: shapes.Event, at: Where) -> Event:
    fields = {name: getattr(event, name) for name in shapes.plain_fields(type(event))}
    if isinstance(event, shapes.ToolResult):
        fields["parts"] = _events(event.parts, (*at, "parts"))
    return shapes.EVENT_CLASSES[type(event)](at=at, traits=_settings(event.traits, (*at, "traits")), **fields)
