"""An agent's tool loop as data, for its profile or its real program. See docs/reference/agents.md."""

from typing import Annotated, Literal

from pydantic import Field

from sweep.conversation import Json
from sweep.datafiles import Table
from sweep.dialects.traits import StreamReading


class FileTool(Table):
    """It reads a file. `call` is the value of its `argument`, or the whole input of a freeform tool."""

    name: Annotated[str, Field(min_length=1)]
    argument: str = ""
    call: Annotated[str, Field(pattern=r"\{file\}")] = "{file}"
    also: dict[str, Json] = Field(default_factory=dict)
    longest_call_id: int | None = Field(default=None, ge=1)
    """In bytes. The tool refuses to run under a longer one."""


class Retreat(Table):
    """What an agent gives up after a refusal: `keys` of the body, and `flags` by their header."""

    keys: tuple[str, ...] = ()
    flags: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    system_turns: bool = False
    """Whether those in mid-conversation become the user's text."""


class Habits(Table):
    """How an agent reads an answer and builds its next turn."""

    reads: StreamReading
    bad_stream: Literal["stop", "ask-unstreamed"] = "stop"
    results: Literal["in-order", "either-order"] = "in-order"
    marks_errors: bool = False
    missing_signature: str = ""
    """What it puts on the first call of a turn that came unsigned."""
    retreats: tuple[Retreat, ...] = ()
    """One after each refusal, in order. Each holds for the rest of the loop."""


class Imitation(Table):
    """`before` are the requests that it makes ahead of the loop, each with whether it is streamed."""

    dialect: str
    tool: FileTool
    habits: Habits
    before: tuple[tuple[str, bool], ...] = ()
    model: str = ""


class AnswerPlace(Table):
    """In the last JSON object of the output that has these values. Paths are dotted."""

    at: str
    where: dict[str, str | bool] = Field(default_factory=dict)


class Program(Table):
    """A real agent, set up for one model. `command`, `env` and `files` are templates."""

    dialect: str
    tool: FileTool
    command: tuple[str, ...]
    env: dict[str, str]
    files: dict[str, str]
    answer: AnswerPlace
    model: str
    lock: str
    seconds: float
