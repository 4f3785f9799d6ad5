"""The format of a probe file. docs/reference/probes.md describes it."""

import base64
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, JsonValue, StrictBool, StringConstraints, model_validator

from sweep.conversation import Author, StopClass
from sweep.datafiles import Table, suggestion
from sweep.dialects import DIALECTS
from sweep.dialects.styles import STYLES
from sweep.plan.files import MOCK
from sweep.plan.generating import generated
from sweep.plan.probe import Check, Fault, Then

FORMAT_VERSION = 1
SLOTS = (
    "system",
    "earlier-user",
    "reminder",
    "earlier-assistant",
    "question",
    "attachment",
    "reasoning",
    "preface",
    "answer",
    "afterword",
    "result",
    "follow-up",
    "rounds",
    "prefill",
)
"""The order in which the events of several features make one conversation."""


def _among(known: tuple[str, ...], what: str) -> AfterValidator:
    def check(word: str) -> str:
        if word not in known:
            raise ValueError(f"unknown {what} {word!r}; {suggestion(word, list(known))}")
        return word

    return AfterValidator(check)


def _known_format(version: int) -> int:
    if version != FORMAT_VERSION:
        raise ValueError(f"this release reads format {FORMAT_VERSION}, not {version}; upgrade gateway-sweep")
    return version


def _is_base64(text: str) -> str:
    try:
        base64.b64decode("".join(text.split()), validate=True)
    except ValueError:
        raise ValueError("not base64; encode the file's bytes") from None
    return text


def _is_the_mocks(url: str) -> str:
    if not url.startswith(f"{MOCK}/"):
        raise ValueError("a gateway may fetch it, so it must lead to the mock; begin it with @{files}/")
    return url


Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_.-]*$")]
Label = Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9-]*$")]
Attribute = Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9-]*\.[a-z_]+$")]
HeaderValue = Annotated[str, StringConstraints(pattern=r"^[ -~]*$")]
Dialect = Annotated[str, _among(tuple(DIALECTS), "dialect")]


class CallData(Table):
    name: str
    id: str
    arguments: dict[str, JsonValue]


class MediaData(Table):
    kind: Literal["image", "document", "audio"]
    media_type: str
    base64: Annotated[str, AfterValidator(_is_base64)] | None = None
    url: Annotated[str, AfterValidator(_is_the_mocks)] | None = None
    file_id: str | None = None

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if [self.base64, self.url, self.file_id].count(None) != 2:
            raise ValueError("give exactly one of base64, url, file_id")
        return self


class ResultData(Table):
    call: Label
    text: str | None = None


class NativeData(Table):
    """A block, item, message or tool as one vendor spells it. It is read back as `spans` events or tools."""

    native: dict[str, JsonValue] | None = None
    spans: Annotated[int, Field(ge=1, le=100)] = 1


class EventData(NativeData):
    """One of the keys after `into` says what the event is. A later event replaces one with its label."""

    slot: Annotated[str, _among(SLOTS, "slot")] = "answer"
    label: Label | None = None
    by: Author | None = None
    bare: StrictBool = False
    into: Label | None = None
    text: str | None = None
    refusal: str | None = None
    reasoning: str | None = None
    redacted: str | None = None
    media: MediaData | None = None
    call: CallData | None = None
    result: ResultData | None = None

    @model_validator(mode="after")
    def _has_one_kind(self) -> Self:
        kinds = ("text", "refusal", "reasoning", "redacted", "media", "call", "result", "native")
        if sum(getattr(self, kind) is not None for kind in kinds) != 1:
            raise ValueError(f"give exactly one of {', '.join(kinds)}")
        return self

    @property
    def author(self) -> Author:
        if self.by:
            return self.by
        if self.into or self.result:
            return "tool"
        if self.slot in ("system", "reminder"):
            return "system"
        return "user" if self.slot in ("earlier-user", "question", "attachment", "follow-up") else "assistant"


class ToolData(NativeData):
    name: str = ""
    description: str | None = None
    input_schema: dict[str, JsonValue] | None = None
    label: Label | None = None

    @model_validator(mode="after")
    def _has_one_kind(self) -> Self:
        if bool(self.name) == (self.native is not None):
            raise ValueError("give exactly one of name, native")
        return self


class WireEdit(Table):
    """A change to the written body, for what the neutral form cannot say. With no new value it removes."""

    path: str
    value: JsonValue = None
    copy_of: str | None = None
    add: dict[str, JsonValue] | None = None
    only: tuple[Dialect, ...] = ()


class Part(Table):
    events: tuple[EventData, ...] = ()
    set: dict[Attribute, JsonValue] = Field(default_factory=dict)


class RequestPart(Part):
    tools: tuple[ToolData, ...] = ()
    controls: dict[str, JsonValue] = Field(default_factory=dict)
    headers: dict[Name, HeaderValue] = Field(default_factory=dict)
    wire: tuple[WireEdit, ...] = ()
    truncated: StrictBool = False
    models: dict[Dialect, tuple[Name, ...]] = Field(default_factory=dict)
    """By the backend's dialect, the names to ask for in place of the route's."""


class ReplyPart(Part):
    stop: StopClass | None = None
    stop_sequence: str | None = None
    usage: dict[Literal["input", "output", "cache_read", "cache_write", "reasoning"], int] = Field(
        default_factory=dict
    )
    style: tuple[Annotated[str, _among(STYLES, "style")], ...] = ()
    wire: tuple[WireEdit, ...] = ()
    calls_forwarded_tools: StrictBool = False
    shows_reasoning: StrictBool = False
    fault: Fault | None = None
    status: Annotated[int, Field(ge=400, le=599)] | None = None
    headers: dict[Name, HeaderValue] = Field(default_factory=dict)


class Sender(Table):
    """Who really answers so, where the dialect's vendor does not. `who` fits "as … sends it"."""

    who: Annotated[str, StringConstraints(pattern=r"\S")]
    source: Annotated[str, StringConstraints(pattern=r"\S")]
    only: tuple[Dialect, ...] = ()
    """Dialects of the backend; by default all."""


class Feature(Table):
    """Dialects are the family's source dialect, unless a key says `target`."""

    name: Name
    about: str
    families: tuple[str, ...] = ()
    only: tuple[Dialect, ...] = ()
    never: tuple[Dialect, ...] = ()
    only_target: tuple[Dialect, ...] = ()
    never_target: tuple[Dialect, ...] = ()
    same_dialect: StrictBool = False
    target_has_place: dict[Dialect, StrictBool] = Field(default_factory=dict)
    refused_by_models: tuple[str, ...] = ()
    needs: tuple[Name, ...] = ()
    excludes: tuple[Name, ...] = ()
    excludes_in: dict[Dialect, tuple[Name, ...]] = Field(default_factory=dict)
    implied: StrictBool = False
    implied_in: tuple[Dialect, ...] = ()
    asks: tuple[str, ...] = ()
    owns: tuple[str, ...] = ()
    variation: StrictBool = False
    sent_by: tuple[Sender, ...] = ()
    vendor_only: StrictBool = False
    shares: Name | None = None
    call_ids: StrictBool = False
    canaries: tuple[str, ...] = ()
    then: Then | None = None
    check: Check | None = None
    request: RequestPart = RequestPart()
    reply: ReplyPart = ReplyPart()

    @property
    def is_native(self) -> bool:
        return any(each.native is not None for each in (*self.request.events, *self.request.tools))

    def is_for(self, dialect: str) -> bool:
        return dialect in (self.only or DIALECTS) and dialect not in self.never

    def is_offered(self, source: str, target: str) -> bool:
        is_towards = target in (self.only_target or (target,)) and target not in self.never_target
        return is_towards and (source == target or not self.same_dialect)

    def sender(self, backend: str) -> str:
        """Whose quirk it is in the backend's dialect. Empty where the vendor itself answers so."""
        return next((each.who for each in self.sent_by if backend in (each.only or (backend,))), "")

    def is_implied(self, dialect: str) -> bool:
        return self.implied or dialect in self.implied_in


class ProbeFile(Table):
    format: Annotated[int, AfterValidator(_known_format)]
    families: Annotated[tuple[str, ...], Field(min_length=1)]
    base: Name | None = None
    factors: dict[Name, tuple[tuple[Name, ...], ...]] = Field(default_factory=dict)
    feature: tuple[Feature, ...] = ()

    _generated = model_validator(mode="before")(generated)
