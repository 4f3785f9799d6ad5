"""What a real backend is asked: short requests, each meant to draw one kind of answer."""

from contextlib import suppress
from dataclasses import replace
from functools import cache

from sweep.conversation import Event, Json, Request, Setting, Text, Tool, ToolCall, ToolResult
from sweep.dialects import DIALECTS
from sweep.dialects.writing import Inexpressible

MOST_TOKENS = 128
STREAMED = ".stream"
_FEWEST_TOKENS = 16
"""The Responses API takes no smaller limit."""

_PORT = {
    "type": "object",
    "properties": {"port": {"type": "string", "enum": ["Bergen", "Tromsø"]}},
    "required": ["port"],
}
_TOOL = Tool(name="get_tide", description="The time of high water in a port.", schema=_PORT)
_TIDE = "When is high water in Bergen? Use the tool."
_CALL_AND_RESULT: list[Event] = [
    ToolCall(author="assistant", name=_TOOL.name, arguments={"port": "Bergen"}, id="call_tide_1"),
    ToolResult(
        author="tool", parts=[Text(author="tool", text="06:12")], call_id="call_tide_1", name=_TOOL.name
    ),
]


def _ask(text: str, *later: Event, tools: tuple[Tool, ...] = (), **controls: Json) -> Request:
    return Request(
        events=[Text(author="user", text=text), *later],
        tools=list(tools),
        controls={name: Setting(value) for name, value in {"max_tokens": MOST_TOKENS, **controls}.items()},
    )


_REQUESTS = {
    "text": [_ask("What is the capital of Norway? Answer in one short sentence.")],
    "unicode": [_ask("Repeat exactly this, and nothing else: Grüße aus Tromsø, 潮 🌊")],
    "length": [_ask("Write a long story about a lighthouse.", max_tokens=_FEWEST_TOKENS)],
    "stop_sequence": [_ask("List the days of the week, with commas.", stop_sequences=["Thursday"])],
    "output_schema": [
        _ask(
            "Name a port, as JSON.",
            output_format={"type": "schema", "schema": _PORT | {"additionalProperties": False}},
        )
    ],
    "tool_call": [_ask(_TIDE, tools=(_TOOL,), tool_choice={"mode": "any"}), _ask(_TIDE, tools=(_TOOL,))],
    "tool_result": [_ask(_TIDE, *_CALL_AND_RESULT, tools=(_TOOL,))],
}
"""A dialect gets the first wording that it can express."""


@cache
def live_requests(dialect: str, model: str) -> dict[str, Json]:
    """Bodies by feature, each plain and streamed."""
    bodies: dict[str, Json] = {}
    for name, wordings in _REQUESTS.items():
        for feature, streamed in ((name, {}), (name + STREAMED, {"stream": Setting(True)})):
            for request in wordings:
                with suppress(Inexpressible):
                    asked = replace(request, model=model, controls=request.controls | streamed)
                    bodies.setdefault(feature, DIALECTS[dialect].writer.request(asked))
    return bodies
