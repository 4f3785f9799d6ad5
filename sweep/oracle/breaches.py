"""Turns the target's contract violations into findings, each on the source's path for the thing at fault."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator
from functools import cache

from sweep.conversation import Event, Reply, Request, Setting, Tool, ToolCall, ToolResult, Violation, Where
from sweep.dialects import DIALECTS
from sweep.dialects.record import Dialect
from sweep.dialects.shapes import snake_case
from sweep.oracle.fields import field_of, field_of_tool
from sweep.oracle.finding import Finding, Outcome
from sweep.oracle.ledger import Ledger, json_path

_MOST_BLOCKS = 200
_EVENT_PATH = re.compile(r"events\[\d+\]")
_UNPAIRED_RULES = ("contract.orphan-result", "contract.unanswered-call")
_LINK_RULES = (*_UNPAIRED_RULES, "contract.adjacency")
_RULES_OF_ONE_VALUE = ("contract.tool-name", "contract.call-id")
_RULES_OF_ONE_KEY = ("contract.shape", "contract.value", "contract.required", "contract.limit")


def _keys(field: str, meaning: str) -> dict[str, str]:
    """The keys under which any dialect holds a field."""
    places = (dialect.places.table[field] for dialect in DIALECTS.values() if field in dialect.places.table)
    return {path.rpartition(".")[2]: meaning for place in places for path in place.split(", ")}


_REPLY_KEYS = {
    # Items have a `status` too.
    **{key: name for key, name in _keys("stop", "stop").items() if key != "status"},
    **dict.fromkeys(("done", "incomplete_details"), "stop"),
    **_keys("usage", "usage"),
    "stop_sequence": "stop_sequence",
    "error": "error",
}
_CACHE = _keys("cache", "cache")
# By the kind of thing, then by a key on the wire or a rule: the attribute in the neutral form.
_ATTRIBUTES: dict[type, dict[str, str]] = {
    Tool: {
        "name": "name",
        "description": "description",
        "strict": "strict",
        **_keys("tool.schema", "schema"),
        **_CACHE,
    },
    ToolCall: {
        "name": "name",
        **_keys("call.id", "id"),
        "contract.call-id": "id",
        **_keys("call.arguments", "arguments"),
        "contract.arguments": "arguments",
        **_CACHE,
    },
    ToolResult: {
        **_keys("result.call_id", "call_id"),
        "contract.orphan-result": "call_id",
        **_keys("result.content", "parts"),
        "is_error": "is_error",
        **_CACHE,
    },
}
_BLOCK_ATTRIBUTES = {"detail": "detail", "signature": "signature", **_CACHE}
_FIELDS = {"result.parts": "result.content", "result.cache": "cache", "signature": "reasoning.signature"}
_GROUPS: dict[type, str] = {Tool: "tool.", ToolCall: "call.", ToolResult: "result."}


def report_breaches(ledger: Ledger) -> None:
    """A breach replaces the other findings on its path, which are the same fault seen again."""
    locator = Locator(ledger)
    earlier, ledger.findings = ledger.findings, []
    seen: set[Hashable] = set()
    superseded = set()
    gone = {id(event) for event in ledger.missing}
    # A name is at fault where its tool is defined, and not again in each call.
    for violation in sorted(_new_violations(ledger), key=lambda breach: breach.at[:1] != ("tools",)):
        name, path, source = locator.locate(violation)
        keys: set[Hashable] = {path or (violation.rule, name)}
        if violation.rule in _RULES_OF_ONE_VALUE:
            keys.add((violation.rule, str(violation.value)))
        repeated = not seen.isdisjoint(keys)
        seen |= keys
        is_gone = violation.rule in _UNPAIRED_RULES and id(source) in gone
        if path and (is_gone or violation.rule not in _UNPAIRED_RULES):
            superseded.add(path)
        if repeated:
            continue
        if violation.rule == "contract.shape" and isinstance(source, Event):
            superseded.update(_lost_with(ledger, source))
        where = json_path(violation.at, ledger.target.spellings) if violation.at else "the target"
        outcome: Outcome = "dropped" if violation.rule == "stream.undelivered" else "invalid"
        message = f"{'is absent, which ' * is_gone}breaks the contract: {where} {violation.message}"
        ledger.add(
            outcome, violation.rule, name, message, path, source, Setting(violation.value, violation.at)
        )
    ledger.findings += [finding for finding in earlier if not _is_superseded(finding, superseded)]


def _is_superseded(finding: Finding, paths: set[str]) -> bool:
    """A breach by an event as a whole does not explain what has become of its attributes."""
    lineage = set(_lineage(finding.path))
    if finding.field != "media.media_type":
        lineage = {path for path in lineage if path == finding.path or not _EVENT_PATH.fullmatch(path)}
    return not paths.isdisjoint(lineage)


def _lost_with(ledger: Ledger, first: Event) -> list[str]:
    """The paths of the other blocks of a message whose content could not be read."""
    if not any(event is first for event in ledger.missing[:_MOST_BLOCKS]):
        return []
    return [ledger.path(event) for event in ledger.missing[:_MOST_BLOCKS] if event.at[:2] == first.at[:2]]


def _lineage(path: str) -> Iterator[str]:
    yield path
    for index, character in enumerate(path):
        if character in ".[":
            yield path[:index]


def _kind(violation: Violation) -> Hashable:
    if violation.rule in _LINK_RULES:
        return _LINK_RULES
    keys = [step for step in violation.at if type(step) is str]
    if violation.rule in _RULES_OF_ONE_KEY and keys:
        return violation.rule, _REPLY_KEYS.get(keys[-1]) or snake_case(keys[-1])
    return violation.rule


def _new_violations(ledger: Ledger) -> Iterator[Violation]:
    """A fault that the source already has is not the translator's."""
    excused = Counter(map(_kind, ledger.source.violations))
    for violation in ledger.target.violations:
        kind = _kind(violation)
        if excused[kind] <= 0:
            yield violation
        elif isinstance(ledger.source, Request):
            excused[kind] -= 1  # A stream may repeat one fault in every chunk.


@cache
def _controls_by_place(dialect: Dialect) -> dict[Where, list[str]]:
    controls: dict[Where, list[str]] = {}
    for name, places in dialect.places.table.items():
        if name.startswith("controls.") and name.count(".") == 1:
            for place in places.split(", "):
                controls.setdefault(tuple(place.split(".")), []).append(name)
    return controls


class Locator:
    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        target = ledger.target
        parts = [part for event in target.events if type(event) is ToolResult for part in event.parts]
        things: list[Event | Tool] = [
            *target.events,
            *parts,
            *(target.tools if isinstance(target, Request) else ()),
        ]
        self.things = {thing.at: thing for thing in things if thing.at}
        # A fault in these keys of a message or a tool entry is one of the first thing in it.
        for thing in things:
            for key in ("role", "type", "name", "cache_control"):
                self.things.setdefault((*thing.at[:2], key), thing)
        self.lost = {
            kind: [event for event in reversed(ledger.missing) if type(event) is kind]
            for kind in (ToolCall, ToolResult)
        }

    def locate(self, violation: Violation) -> tuple[str, str, Event | Tool | Setting | None]:
        """The field, the path and the thing in the source."""
        if violation.rule.startswith("stream."):
            return "stream", "", None
        source = self.ledger.source
        found = (
            self._control(violation.at, source)
            if isinstance(source, Request)
            else self._ending(violation.at, source)
        )
        return found or self._thing(violation) or ("envelope", "", None)

    def of_place(self, at: Where) -> tuple[str, str, Event | Tool | Setting | None]:
        return self.locate(Violation("", "", at))

    def _control(self, at: Where, source: Request) -> tuple[str, str, Setting | None] | None:
        places = _controls_by_place(self.ledger.target_dialect)
        names = [name for length in range(len(at), 0, -1) for name in places.get(at[:length], ())]
        if not names and at:
            names = [name for place, group in places.items() if place[: len(at)] == at for name in group]
        if any(name.startswith("controls.reasoning_") for name in names):
            names += ["controls.reasoning_budget", "controls.reasoning_effort", "controls.reasoning_mode"]
        for name in names:
            if setting := source.controls.get(name.removeprefix("controls.")):
                return name, name, setting
        return (names[0], "", None) if names else None

    def _ending(self, at: Where, source: Reply) -> tuple[str, str, Setting | None] | None:
        name = next((_REPLY_KEYS[step] for step in at if type(step) is str and step in _REPLY_KEYS), None)
        if name is None and at[-1:] == ("status",):
            name = "stop"
        return (name, name, source.stop if name == "stop" else None) if name else None

    def _unreadable_content(self, at: Where) -> tuple[str, str, Event] | None:
        if at[-1:] not in (("content",), ("parts",), ("system",), ("instructions",), ("systemInstruction",)):
            return None
        ledger = self.ledger
        lost = (
            event for event in ledger.missing[:_MOST_BLOCKS] if (event.author == "system") == (len(at) == 1)
        )
        event = next(lost, None)
        return (field_of(event), ledger.path(event), event) if event else None

    def _thing(self, violation: Violation) -> tuple[str, str, Event | Tool | None] | None:
        ledger, at = self.ledger, violation.at
        length = next((length for length in range(len(at), 0, -1) if at[:length] in self.things), 0)
        if not length:
            return self._unreadable_content(at)
        thing = self.things[at[:length]]
        # The call of an orphan, or the result of an unanswered call, may be the thing that is gone.
        lost = self.lost[ToolCall if type(thing) is ToolResult else ToolResult]
        if violation.rule in _UNPAIRED_RULES and lost:
            gone = lost.pop()
            return field_of(gone), ledger.path(gone), gone
        source = ledger.counterparts.get(id(thing))
        named = source or thing
        attributes = _ATTRIBUTES.get(type(named), _BLOCK_ATTRIBUTES)
        attribute = next(
            (attributes[key] for key in (*map(str, at[length:]), violation.rule) if key in attributes), None
        )
        path = ledger.path(source) if source else ""
        if attribute is None:
            return field_of_tool(named) if isinstance(named, Tool) else field_of(named), path, source
        name = _GROUPS.get(type(named), "") + attribute
        if attribute == "cache" and not (source and "cache" in source.traits):
            path = ""
        return _FIELDS.get(name, name), path and f"{path}.{attribute}", source
