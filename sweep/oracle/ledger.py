"""The findings of one comparison, and what every rule needs to know in order to make one."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

from sweep.conversation import (
    Event,
    Reply,
    Request,
    Setting,
    Tool,
    ToolResult,
    Where,
)
from sweep.dialects.jsontext import dump
from sweep.dialects.record import Dialect
from sweep.dialects.traits import Traits
from sweep.oracle.fields import noun_of
from sweep.oracle.finding import Finding, Outcome
from sweep.oracle.quoting import Placed, quotes, remark
from sweep.oracle.values import same_json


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


@dataclass(slots=True)
class Ledger:
    source: Request | Reply
    target: Request | Reply
    source_dialect: Dialect
    target_dialect: Dialect
    model: str = ""
    has_backend: bool = False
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
    def same_signatures(self) -> bool:
        return self.source_dialect.shares_signatures(self.target_dialect)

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
        was, now = quotes(self.source, source, self.target, target)
        self.findings.append(
            Finding(
                outcome=outcome,
                rule=rule,
                field=name,
                message=f"{noun_of(name)} {message}{remark(was, now)}",
                path=path,
                source_path=json_path(was.at, self.source.spellings) if was.at else "",
                target_path=json_path(now.at, self.target.spellings) if now.at else "",
                source_value=was.value,
                target_value=now.value,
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
