"""Writes the neutral form as JSON."""

import dataclasses
import json
from collections.abc import Mapping, Sequence

import msgspec

from sweep.conversation import Event, Json, Reply, Request, Setting, ToolCall, ToolResult
from sweep.dialects.neutral import shapes
from sweep.dialects.styles import PLAIN, StreamStyle

_SHAPES = {event_class: shape for shape, event_class in shapes.EVENT_CLASSES.items()}


class NeutralWriter:
    def request(self, request: Request) -> Json:
        controls = _values(request.controls)
        stream = bool(controls.pop("stream", False))
        tools = [
            shapes.Tool(
                name=tool.name,
                kind=tool.kind,
                description=tool.description,
                schema=tool.schema,
                traits=_values(tool.traits),
            )
            for tool in request.tools
        ]
        events = _events(request.events)
        return msgspec.to_builtins(
            shapes.Request(model=request.model, events=events, tools=tools, controls=controls, stream=stream)
        )

    def reply(self, reply: Reply, model: str, style: StreamStyle = PLAIN) -> Json:
        return msgspec.to_builtins(
            shapes.Reply(
                events=_events(reply.events),
                stop=reply.stop.value if reply.stop else None,
                stop_sequence=reply.stop_sequence.value if reply.stop_sequence else None,
                usage=_values(reply.usage),
                error=shapes.Failure(message=reply.error.message) if reply.error else None,
            )
        )

    def stream(self, reply: Reply, model: str, style: StreamStyle) -> list[bytes]:
        """Events travel whole, so there is only one way to cut a stream."""
        frames = [self.reply(Reply(events=[event]), model) for event in reply.events]
        if reply.stop or reply.error:
            frames.append(self.reply(dataclasses.replace(reply, events=[]), model))
        return [f"data: {json.dumps(frame)}\n\n".encode() for frame in frames]

    def error(self, status: int, message: str) -> Json:
        return {"error": {"message": message}}

    def next_turn(self, request: Json, reply: Json, result: str) -> Json:
        answer = reply.get("events", [])
        results = [
            shapes.ToolResult(
                author="tool",
                parts=[shapes.Text(author="tool", text=result)],
                call_id=event.get("id"),
                name=event["name"],
            )
            for event in answer
            if event["type"] == "tool_call"
        ]
        return {**request, "events": [*request["events"], *answer, *msgspec.to_builtins(results)]}


def _values(settings: Mapping[str, Setting]) -> dict[str, Json]:
    return {name: setting.value for name, setting in settings.items()}


def _events(events: Sequence[Event]) -> list[Json]:
    tool_names = {event.id: event.name for event in events if isinstance(event, ToolCall)}
    return [_event(event, tool_names) for event in events]


def _event(event: Event, tool_names: Mapping[str | None, str]) -> shapes.Event:
    shape = _SHAPES[type(event)]
    fields = {name: getattr(event, name) for name in shapes.plain_fields(shape)}
    if isinstance(event, ToolResult):
        # A result always names its tool, so that no shim has to look the name up.
        fields |= {"parts": _events(event.parts), "name": event.name or tool_names.get(event.call_id)}
    return shape(traits=_values(event.traits), **fields)
