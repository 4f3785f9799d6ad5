"""The findings of one comparison, and what every rule needs to know in order to make one."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from sweep.conversation import (
    Event,
    Failure,
    Json,
    Media,
    Opaque,
    Reasoning,
    Refusal,
    Reply,
    Request,
    Setting,
    Text,
    Tool,
    ToolCall,
    ToolResult,
    Where,
)
from sweep.dialects.jsontext import dump
from sweep.dialects.record import Dialect
from sweep.dialects.traits import Traits
from sweep.oracle.fields import noun_of
from sweep.oracle.finding import Finding, Outcome
from sweep.oracle.values import same_json

Placed: TypeAlias = Event | Tool | Setting | Failure


def json_path(at: Where, spellings: dict[Where, str] | None = None) -> str:
    """In a stream, the first index counts events."""
    path = "$"
    for depth, step in enumerate(at):
        if spellings:
            step = spellings.get(at[: depth + 1], step)
        path += (
            f"[{step}]"
            if type(step) is int
            else f".{step}"
            if str(step).isidentifier()
            else f"[{dump(step)}]"
        )
    return path


def shown(thing: Placed | None) -> Json:
    """What a finding quotes of a thing."""
    if isinstance(thing, Setting | Opaque):
        return thing.value
    if isinstance(thing, Text | Refusal | Reasoning):
        return thing.text
    if isinstance(thing, ToolCall):
        return {"name": thing.name, "arguments": thing.arguments}
    if isinstance(thing, ToolResult):
        return [shown(part) for part in thing.parts]
    if isinstance(thing, Media):
        return (
            thing.url or thing.file_id or f"{thing.media_type or thing.kind}, {len(thing.data or b'')} bytes"
        )
    if isinstance(thing, Tool):
        return thing.name or thing.kind
    return thing.message if isinstance(thing, Failure) else None


@dataclass(slots=True)
class Ledger:
    source: Request | Reply
    target: Request | Reply
    source_dialect: Dialect
    target_dialect: Dialect
    model: str = ""
    findings: list[Finding] = field(default_factory=list)
    counterparts: dict[int, Event | Tool] = field(default_factory=dict)
    """By the `id()` of an event or a tool of the target, the one of the source that it stands for."""
    missing: list[Event] = field(default_factory=list)
    renamed: dict[str, str] = field(default_factory=dict)
    """The target's name for each tool that it names differently."""
    cited: set[Hashable] | None = None
    """What the target cites, once a rule has needed it."""
    _paths: dict[int, str] = field(default_factory=dict)

    @property
    def same_dialect(self) -> bool:
        return self.source_dialect is self.target_dialect

    @property
    def same_vendor(self) -> bool:
        return self.source_dialect.vendor == self.target_dialect.vendor

    @property
    def source_traits(self) -> Traits:
        return self.source_dialect.traits

    @property
    def target_traits(self) -> Traits:
        return self.target_dialect.traits

    def place(self, name: str) -> str | None:
        return self.target_dialect.place(name, self.model)

    def path(self, thing: Event | Tool) -> str:
        if not self._paths:
            self._index("events", self.source.events)
            self._index("tools", self.source.tools if isinstance(self.source, Request) else ())
        return self._paths.get(id(thing), "")

    def stand_in(self, substitute: Event, original: Event) -> None:
        path = self.path(original)
        self._paths[id(substitute)] = path

    def _index(self, name: str, things: Sequence[Event | Tool]) -> None:
        for index, thing in enumerate(things):
            self._paths[id(thing)] = path = f"{name}[{index}]"
            if type(thing) is ToolResult:
                self._index(f"{path}.parts", thing.parts)

    def add(
        self,
        outcome: Outcome,
        rule: str,
        name: str,
        message: str,
        path: str = "",
        source: Placed | None = None,
        target: Placed | None = None,
        native: str | None = None,
    ) -> None:
        self.findings.append(
            Finding(
                outcome=outcome,
                rule=rule,
                field=name,
                message=f"{noun_of(name)} {message}",
                path=path,
                source_path=json_path(source.at, self.source.spellings) if source and source.at else "",
                target_path=json_path(target.at, self.target.spellings) if target and target.at else "",
                source_value=shown(source),
                target_value=shown(target),
                native=native or "",
            )
        )

    def absent(
        self,
        rule: str,
        name: str,
        path: str,
        source: Placed,
        target: Placed | None = None,
        *,
        place_of: str = "",
    ) -> None:
        """Dropped or no-equivalent, by the table. `target` is what carries it under an undefined key."""
        what = "is absent" if target is None else "rides under a key that the target does not define"
        if native := self.place(place_of or name):
            self.add("dropped", rule, name, f"{what}; the target has {native}", path, source, target, native)
        else:
            self.boundary(rule, name, what, path, source, target)

    def degraded(
        self, rule: str, name: str, what: str, path: str, source: Placed, target: Placed | None
    ) -> None:
        """Altered or no-equivalent, by the table."""
        if native := self.place(name):
            self.add("altered", rule, name, f"{what}; the target has {native}", path, source, target, native)
        else:
            self.boundary(rule, name, what, path, source, target)

    def boundary(
        self, rule: str, name: str, what: str, path: str, source: Placed, target: Placed | None = None
    ) -> None:
        reason = "" if "target" in what else "; the target has no place for it"
        self.add("no-equivalent", rule, name, what + reason, path, source, target)

    def invented(self, rule: str, name: str, target: Placed, path: str = "") -> None:
        self.add("invented", rule, name, "is not in the source", path, None, target)

    def changed(self, rule: str, name: str, path: str, source: Placed, target: Placed) -> None:
        self.add("altered", rule, name, "has changed", path, source, target)

    def setting(
        self, rule: str, name: str, path: str, source: Setting | None, target: Setting | None
    ) -> None:
        """The comparison that most single values need."""
        if source is None:
            if target is not None:
                self.invented(rule, name, target)
        elif target is None:
            self.absent(rule, name, path, source)
        elif not same_json(source.value, target.value):
            self.changed(rule, name, path, source, target)
        elif target.foreign and not (source.foreign and self.same_dialect):
            self.absent(rule, name, path, source, target)
