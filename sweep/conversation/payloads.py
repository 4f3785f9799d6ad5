"""Whole requests and replies."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from sweep.conversation.events import Event, Json, Setting, Where

StopClass: TypeAlias = Literal["end", "tool", "length", "filter"]


@dataclass(slots=True)
class Violation:
    """A breach of a dialect's contract or event grammar, under the name of the rule that it breaks."""

    rule: str
    message: str
    at: Where = ()
    value: Json = None


@dataclass(slots=True, kw_only=True)
class Tool:
    """`kind` is `function`, `freeform`, or a vendor's name for a hosted tool. Traits: `strict`, `cache`."""

    name: str
    kind: str = "function"
    description: str = ""
    schema: Json = None
    schema_keys: tuple[str, ...] = field(default=("parameters",), compare=False)
    at: Where = ()
    traits: dict[str, Setting] = field(default_factory=dict)


@dataclass(slots=True, kw_only=True)
class Request:
    """System prompts are leading events. `controls` go by neutral name, among them:

    - `max_tokens`, `temperature`, `top_p`, `top_k`, `seed`, `frequency_penalty`, `presence_penalty`,
      `n`, `logit_bias`, `logprobs`, `top_logprobs`, `verbosity`, `prompt_cache_key`, `user_id`
    - `stop_sequences`: a list of strings
    - `tool_choice`: `{"mode": "auto" | "any" | "none"}`, with `"names"` where it limits the tools;
      one forced tool is `any` with one name
    - `parallel_tool_calls`, `stream`: booleans
    - `output_format`: `{"type": "json"}` or `{"type": "schema", "schema": ...}`; `output_strict`
    - `reasoning_effort`: a level; `reasoning_budget`: tokens; `reasoning_mode`: `on`, `off` or `adaptive`

    `spellings` gives the key on the wire for each place that was read under another spelling.
    `wire` is the body that was read, for findings to quote. That of a stream holds its events by index.
    """

    events: list[Event] = field(default_factory=list)
    tools: list[Tool] = field(default_factory=list)
    controls: dict[str, Setting] = field(default_factory=dict)
    model: str = ""
    unread: list[Setting] = field(default_factory=list)
    violations: list[Violation] = field(default_factory=list)
    spellings: dict[Where, str] = field(default_factory=dict)
    wire: Json = field(default=None, compare=False, repr=False)


@dataclass(slots=True)
class Failure:
    """An error body, or the error event that ended a stream."""

    message: str
    at: Where = ()


@dataclass(slots=True, kw_only=True)
class Reply:
    """A plain reply or an assembled stream. `stop` holds a `StopClass`.

    `usage` has the totals `input` and `output`, and the counts that are part of them: `cache_read`,
    `cache_write` and `reasoning`.

    A reason to stop that is in no class stands in `stop` as the vendor spells it. `cut` marks a stream with
    no ending. `arrival` is the order in which a stream delivered what its dialect assembles in a fixed
    order, where the two differ. `alternatives` are the choices after the first.

    `ids` is the response's id each time that it is stated, and `lacking` the fields that its vendor's types
    promise and it lacks. `opening_input` is the input count of an opening event that has a place for one.
    `snags` are what the vendor's Python SDK reads past and another client does not, by part of the envelope.
    """

    events: list[Event] = field(default_factory=list)
    stop: Setting | None = None
    stop_sequence: Setting | None = None
    usage: dict[str, Setting] = field(default_factory=dict)
    error: Failure | None = None
    unread: list[Setting] = field(default_factory=list)
    violations: list[Violation] = field(default_factory=list)
    spellings: dict[Where, str] = field(default_factory=dict)
    wire: Json = field(default=None, compare=False, repr=False)
    stated_total: Setting | None = None
    extras: dict[str, Setting] = field(default_factory=dict)
    cut: bool = False
    arrival: list[Event] | None = None
    alternatives: list["Reply"] = field(default_factory=list)
    ids: list[Setting] = field(default_factory=list)
    lacking: list[Where] = field(default_factory=list)
    opening_input: Setting | None = None
    snags: dict[str, list[Violation]] = field(default_factory=dict)
