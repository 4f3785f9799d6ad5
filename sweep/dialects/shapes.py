"""Contracts as data. A shape admits a value: it notes what is wrong or unknown, and gives back a value
whose known fields all have the right type, so that a reader needs no checks of its own.

A field's shape is a Python type, a frozenset of strings, `ANY`, or a `Shape`. A key that ends in `!` is
required. `null` counts as absent. A string outside its set is noted and kept. The input is never changed.
"""

import json
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, TypeAlias

from sweep.conversation import Json, Setting, Violation, Where

ANY = object()
MALFORMED = "malformed"
"""The `type` of the stand-in for a list item that could not be read. The item itself is under `value`."""

Spec: TypeAlias = Any
_TYPE_NAMES = {
    str: "a string",
    int: "an integer",
    float: "a number",
    bool: "true or false",
    dict: "an object",
    list: "a list",
}


class Notes:
    """What a reading met beside the meaning."""

    __slots__ = ("events", "ids", "lacking", "snags", "spellings", "unread", "violations")

    def __init__(self) -> None:
        self.unread: list[Setting] = []
        self.violations: list[Violation] = []
        self.spellings: dict[Where, str] = {}
        self.events: dict[int, Json] = {}
        self.ids: list[Setting] = []
        self.lacking: list[Where] = []
        self.snags: dict[str, list[Violation]] = {}

    def breach(self, rule: str, message: str, at: Where = (), value: Json = None) -> None:
        self.violations.append(Violation(rule, message, at, value))

    def snag(self, part: str, rule: str, message: str, at: Where, value: Json = None) -> None:
        self.snags.setdefault(part, []).append(Violation(rule, message, at, value))

    def wrong_type(self, expected: str, at: Where, value: Json) -> None:
        self.breach("contract.shape", f"must be {expected}", at, value)

    def wrong_value(self, allowed: frozenset[str], at: Where, value: Json) -> None:
        listed = ", ".join(sorted(allowed - {""})[:12]) + (", ..." if len(allowed) > 12 else "")
        self.breach("contract.value", f"must be one of {listed}", at, value)


class Shape:
    def admit(self, value: Json, at: Where, notes: Notes) -> Json:
        raise NotImplementedError


def one_of(names: str) -> frozenset[str]:
    return frozenset(names.split())


def anything(keys: str) -> dict[str, Spec]:
    """Known keys whose values are noise, or are compared verbatim."""
    return dict.fromkeys(keys.split(), ANY)


@lru_cache(4096)
def snake_case(name: str) -> str:
    return re.sub("[A-Z]", lambda capital: "_" + capital.group().lower(), name)


def admit(spec: Spec, value: Json, at: Where, notes: Notes) -> Json:
    kind = type(value)
    if spec is kind or spec is ANY:
        return value
    if type(spec) is frozenset:
        if kind is not str or value not in spec:
            notes.wrong_value(spec, at, value)
        return value if kind is str else None
    if type(spec) is not type:
        return spec.admit(value, at, notes)
    if spec is float and kind is int:
        return value
    if spec is int and kind is float and value.is_integer():
        return int(value)
    notes.wrong_type(_TYPE_NAMES[spec], at, value)
    return None


class Obj(Shape):
    """An object. With `either_case`, a key may also be spelled in snake case. An `open_ended` one has
    further keys that its reader keeps verbatim."""

    def __init__(
        self, fields: Mapping[str, Spec], *, either_case: bool = False, open_ended: bool = False
    ) -> None:
        self.fields = {key.rstrip("!"): spec for key, spec in fields.items()}
        self.required = tuple(key[:-1] for key in fields if key.endswith("!"))
        self.open_ended = open_ended
        spelled = {snake_case(key): key for key in self.fields} if either_case else {}
        self.aliases = {alias: key for alias, key in spelled.items() if alias != key}

    def admit(self, value: Json, at: Where, notes: Notes) -> Json:
        if type(value) is not dict:
            notes.wrong_type("an object", at, value)
            return None
        if self.aliases and not self.aliases.keys().isdisjoint(value):
            value = self._respelled(value, at, notes)
        clean = value
        spec_of = self.fields.get
        for key, item in value.items():
            spec = spec_of(key)
            if spec is type(item) or spec is ANY or item is None:
                continue
            if type(spec) is frozenset and type(item) is str and item in spec:
                continue
            if spec is None:
                if not self.open_ended and item not in ("", [], {}):
                    notes.unread.append(Setting(item, (*at, key)))
                continue
            if isinstance(spec, Shape):
                kept = spec.admit(item, (*at, key), notes)
            else:
                kept = admit(spec, item, (*at, key), notes)
            if kept is not item:
                clean = {**clean, key: kept}
        for key in self.required:
            if value.get(key) is None:
                notes.breach("contract.required", "is required", (*at, key))
        return clean

    def _respelled(self, value: dict[str, Json], at: Where, notes: Notes) -> dict[str, Json]:
        for key in self.aliases.keys() & value.keys():
            notes.spellings[(*at, self.aliases[key])] = key
        return {self.aliases.get(key, key): item for key, item in value.items()}


class Tagged(Shape):
    """One of several objects, told apart by a key. `default` is the tag of an object that has none, and
    `other` the shape of one whose tag is not listed."""

    def __init__(
        self,
        variants: Mapping[str, Spec],
        *,
        key: str = "type",
        default: str | None = None,
        other: Shape | None = None,
    ) -> None:
        self.key, self.default, self.other = key, default, other
        self.variants: dict[str, Shape] = {
            tag: fields if isinstance(fields, Shape) else Obj({key: str, **fields})
            for tags, fields in variants.items()
            for tag in tags.split()
        }

    def admit(self, value: Json, at: Where, notes: Notes) -> Json:
        if type(value) is not dict:
            notes.wrong_type("an object", at, value)
            return None
        tag = value.get(self.key)
        if tag is None:
            tag = self.default
        shape = self.variants.get(tag, self.other) if type(tag) is str else None
        if shape is None:
            notes.wrong_value(frozenset(self.variants), (*at, self.key), tag)
            return None
        return shape.admit(value, at, notes)


class ListOf(Shape):
    """With `lone`, a single item may stand for a list of one."""

    def __init__(self, item: Spec, *, most: int | None = None, filled: bool = False, lone: bool = False):
        self.item, self.most, self.filled, self.lone = item, most, filled, lone

    def admit(self, value: Json, at: Where, notes: Notes) -> Json:
        if type(value) is not list:
            if not self.lone:
                notes.wrong_type("a list", at, value)
                return None
            value = [value]
        if self.most is not None and len(value) > self.most:
            notes.breach("contract.limit", f"may hold at most {self.most} items", at, value)
        if self.filled and not value:
            notes.breach("contract.limit", "may not be empty", at, value)
        spec = self.item
        if not isinstance(spec, Shape):
            kept = [admit(spec, item, (*at, index), notes) for index, item in enumerate(value)]
            return [item for item in kept if item is not None]
        clean = value
        for index, item in enumerate(value):
            admitted = spec.admit(item, (*at, index), notes)
            if admitted is not item or item is None:
                if clean is value:
                    clean = value.copy()
                clean[index] = {"type": MALFORMED, "value": item} if admitted is None else admitted
        return clean


class TextOr(Shape):
    """A string, from `words` where they are given, or else the other shape."""

    def __init__(self, other: Spec, words: frozenset[str] | None = None) -> None:
        self.other, self.words = other, words

    def admit(self, value: Json, at: Where, notes: Notes) -> Json:
        if type(value) is not str:
            return admit(self.other, value, at, notes)
        if self.words is not None and value not in self.words:
            notes.wrong_value(self.words, at, value)
        return value


class JsonText(Shape):
    """JSON in a string. An object in its place is a breach, and is read as lenient clients read it."""

    def admit(self, value: Json, at: Where, notes: Notes) -> Json:
        text = admit(str, value, at, notes)
        return json.dumps(value) if type(value) is dict else text


class Between(Shape):
    def __init__(self, kind: type, low: float, high: float = float("inf")) -> None:
        self.kind, self.low, self.high = kind, low, high

    def admit(self, value: Json, at: Where, notes: Notes) -> Json:
        number = admit(self.kind, value, at, notes)
        if number is not None and not self.low <= number <= self.high:
            span = f"at least {self.low}" if self.high == float("inf") else f"{self.low} to {self.high}"
            notes.breach("contract.limit", f"must be {span}", at, value)
        return number


class Matching(Shape):
    def __init__(self, pattern: str, rule: str) -> None:
        self.pattern, self.rule = re.compile(pattern), rule

    def admit(self, value: Json, at: Where, notes: Notes) -> Json:
        if type(value) is not str:
            notes.wrong_type("a string", at, value)
            return None
        if not self.pattern.fullmatch(value):
            notes.breach(self.rule, f"must match ^{self.pattern.pattern}$", at, value)
        return value


VERBATIM = Obj({}, open_ended=True)
