"""The keys of a backend file. docs/reference/backends.md is their manual."""

import re
from fnmatch import fnmatchcase
from typing import Annotated, Literal, Self, TypeAlias

from pydantic import AfterValidator, Field, model_validator

from sweep.backends.hosts import Auth, Host
from sweep.backends.sources import KeyPath, Sourced, Words
from sweep.datafiles import Table, suggestion
from sweep.dialects import DIALECTS, WIRE_DIALECTS
from sweep.dialects.styles import STYLES

FORMAT_VERSION = 1
KINDS_OF_FACT = ("refuses", "ignores", "takes", "needs", "sends")

Condition: TypeAlias = Literal[
    "reasoning",
    "no-reasoning",
    "budget",
    "tools",
    "no-tools",
    "functions",
    "no-functions",
    "forced-call",
    "temperature",
    "top_p",
    "no-stream",
    "no-store",
]
Needed: TypeAlias = Literal[
    "reasoning-back",
    "call-signature",
    "system-first",
    "results-together",
    "own-reasoning",
    "store-off",
    "stream-on",
]
Layout: TypeAlias = Literal[
    "blank-text",
    "blank-without-words",
    "empty-turn",
    "calls-without-tools",
    "assistant-first",
    "document-alone",
    "repeated-document-name",
    "reused-call-id",
    "empty-error",
    "assistant-media",
    "system-alone",
    "no-user",
    "reasoning-alone",
    "prefill",
    "prefill-space",
    "fifth-cache-mark",
    "rising-cache-ttl",
    "json-unsaid",
]
Flaw: TypeAlias = Literal[
    "top-union", "odd-property-name", "undefined-required", "null-required", "null-in-enum", "dangling-ref"
]
Part: TypeAlias = Literal["stream-usage", "reasoning", "reasoning-text", "calls", "logprobs", "error-code"]


def _among(known: list[str], kind: str) -> AfterValidator:
    def check(word: str) -> str:
        if word not in known:
            raise ValueError(f"unknown {kind} {word!r}; {suggestion(word, known)}")
        return word

    return AfterValidator(check)


def _is_a_pattern(text: str) -> str:
    try:
        re.compile(text)
    except re.error as error:
        raise ValueError(f"not a regular expression: {error}") from None
    return text


_FIELDS = sorted({field for dialect in DIALECTS.values() for field in dialect.places.table})
_CLOUD_PREFIX = re.compile(r"^([a-z-]+\.)+")
"""A region and a vendor, as Bedrock puts them before a model's name."""


class Fact(Sourced):
    models: tuple[Words, ...] = ()
    """Glob patterns of the models for which it holds; by default all."""
    when: tuple[Condition, ...] = ()
    """What the forwarded request must all be like for it to hold."""

    def is_about(self, model: str) -> bool:
        name = model.rpartition("/")[2]
        names = (name, _CLOUD_PREFIX.sub("", name))
        return any(fnmatchcase(each, pattern) for each in names for pattern in self.models)


class RequestFact(Fact):
    """About `fields`, by the oracle's names for them, or about `keys` on the wire.

    A field may be left out where the backend refuses it. A refused key is one spelling, and excuses nothing.
    """

    fields: tuple[Annotated[str, _among(_FIELDS, "field")], ...] = ()
    keys: tuple[KeyPath, ...] = ()
    """Dotted paths, in which `*` is any one step and `**` any number of them.

    `role=user` is any one step to an object in which that key has that value.
    """
    values: tuple[str | bool | int | float, ...] = ()
    other_than: tuple[str | bool | int | float, ...] = ()
    longer_than: int | None = Field(default=None, ge=0)
    empty: bool = False
    """Only a list with nothing in it."""
    above: float | None = None
    matching: Annotated[str, AfterValidator(_is_a_pattern)] = ""
    """A regular expression, for the whole of a text, or of any text in a list."""
    lacks: Literal["type", "properties", "items", "required", "additionalProperties"] | None = None
    """The object schema at `keys` has no `type` or no `properties`, or an array in it has no `items`.

    Or an object in it has a property that is not `required`, or does not forbid `additionalProperties`.
    """
    without: tuple[Words, ...] = ()
    """Only an object that has none of these keys."""
    having: tuple[Words, ...] = ()
    """Only an object that has all of these keys."""
    flaws: tuple[Flaw, ...] = ()
    """Of the JSON Schemas that stand at `keys`. What a gateway changes to mend one in a tool is no loss."""
    keywords: tuple[Words, ...] = ()
    """Of the JSON Schemas that stand at `keys`, or in `fields`."""
    unknown_keys: Literal["top", "all"] | None = None
    under: tuple[KeyPath, ...] = ()
    """Limits `unknown_keys` to what is inside these paths."""
    layouts: tuple[Layout, ...] = ()
    """Of the conversation. What a gateway must add or leave out to avoid one is no loss."""
    where_model_lacks: bool = False
    """It holds only for the models to which the dialect gives no place for its `fields`."""
    disputed: str = ""
    """How the sources disagree."""
    in_vain: bool = False
    """Of what it takes: the breach at `keys` stands, but the backend does not refuse the request for it."""

    @model_validator(mode="after")
    def _select(self) -> Self:
        if not (self.fields or self.keys or self.unknown_keys or self.layouts):
            raise ValueError("it is about nothing; add `fields`, `keys` or `unknown_keys`")
        if self.flaws and not self.keys:
            raise ValueError("flaws: say in `keys` where the schemas stand")
        return self

    @property
    def narrows(self) -> bool:
        by_value = self.values or self.other_than or self.keywords or self.matching or self.lacks
        by_shape = self.empty or self.without or self.having or self.flaws
        return bool(by_value or by_shape) or (self.longer_than, self.above) != (None, None)


class Need(Fact):
    what: Needed
    placeholders: tuple[Words, ...] = ()
    """What its makers say to send where there is nothing to give back."""


class Sending(Fact):
    """A `part` of an answer that comes only if `asked` or `never`, or the `style` of its streams.

    `never` names the features of an answer that it does not send, though its dialect has them;
    `FAMILY:NAME` is one family's alone.
    `quirks` names those that it sends, though its dialect's vendor does not.
    """

    part: Part | None = None
    comes: Literal["asked", "never"] = "asked"
    style: tuple[Annotated[str, _among(list(STYLES), "style")], ...] = ()
    never: tuple[Words, ...] = ()
    quirks: tuple[Words, ...] = ()

    @model_validator(mode="after")
    def _select(self) -> Self:
        if sum(map(bool, (self.part, self.style, self.never, self.quirks))) != 1:
            raise ValueError("give either `part` or `style` or `never` or `quirks`")
        return self


class Backend(Table):
    """A file in `backends/`, named after it. The `default` of a dialect goes by the dialect's name too."""

    format: Literal[1]
    about: str = ""
    dialect: Annotated[str, _among(list(WIRE_DIALECTS), "dialect")]
    model: str = ""
    default: bool = False
    like: str = ""
    """A backend of the same dialect, whose facts it has too."""
    unlike: tuple[Words, ...] = ()
    """Fields, keys or keywords. The facts of `like` that name one do not hold here."""
    also: tuple[Words, ...] = ()
    """The backends that are the same service in other dialects."""
    host: Host | None = None
    auth: Auth | None = None
    """Where there is a `host`, that says it instead."""
    reasons_unasked: bool | None = None
    """Whether its model reasons when a request does not say; by default as the dialect's do."""

    refuses: tuple[RequestFact, ...] = ()
    ignores: tuple[RequestFact, ...] = ()
    takes: tuple[RequestFact, ...] = ()
    needs: tuple[Need, ...] = ()
    sends: tuple[Sending, ...] = ()

    @model_validator(mode="after")
    def _differ_from_something(self) -> Self:
        if self.unlike and not self.like:
            raise ValueError("unlike: it leaves out facts of another backend; name that one in `like`")
        return self

    def knows_of(self, model: str) -> bool:
        """Whether any fact names it. Another name may be an alias, and says nothing of the model."""
        return any(fact.is_about(model) for kind in KINDS_OF_FACT for fact in getattr(self, kind))

    @property
    def default_model(self) -> str:
        return self.model or DIALECTS[self.dialect].default_model
