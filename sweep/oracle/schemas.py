"""Compares two JSON Schemas by meaning, at any depth."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from urllib.parse import unquote

from sweep.conversation import Json, Setting, Where
from sweep.dialects.reading import SCHEMA_LISTS, SCHEMA_MAPS, SCHEMA_VALUES
from sweep.oracle.ledger import Ledger
from sweep.oracle.values import same_json, same_members, spelled_alike

_ABSENT = object()
_MOST_FINDINGS = 25
_MOST_REFERENCES = 32
_IGNORED = ("$schema", "$comment", "$defs", "definitions")
_NEUTRAL_VALUES: dict[str, tuple[Json, ...]] = {
    "additionalProperties": (True, {}),
    "required": ([],),
    "properties": ({},),
    "items": ({},),
    "description": ("",),
    "format": ("enum",),
    "nullable": (False,),
    "deprecated": (False,),
    "propertyNames": (True, {}, {"type": "string"}),
}
_NEAR_KEYWORDS = (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum"), ("oneOf", "anyOf"))
_INTEGER = re.compile(r"-?[0-9]{1,19}")
_NULL = {"type": "null"}


@dataclass(frozen=True, slots=True)
class _Difference:
    at: Where
    source: Json
    target: Json
    is_hollow: bool = False
    """The target has the node, but nothing of what it said."""


def compare_schemas(
    ledger: Ledger, name: str, path: str, source: Setting, target: Setting, *, closed: bool = False
) -> None:
    """`closed` says that the target demands `additionalProperties: false`, so adding it is no invention."""
    if spelled_alike(source.value, target.value):
        return
    for difference in islice(_differences(source.value, target.value, closed), _MOST_FINDINGS):
        inner = "".join(f"[{step}]" if type(step) is int else f".{step}" for step in difference.at)
        one, other = (
            Setting(difference.source, source.at + difference.at),
            Setting(difference.target, target.at + difference.at),
        )
        if difference.source is _ABSENT:
            ledger.add(
                "invented",
                "schema.keyword",
                name,
                f"has gained {inner.lstrip('.')}",
                path + inner,
                None,
                other,
            )
        elif difference.target is not _ABSENT:
            what = f"has changed at {inner.lstrip('.')}" if inner else "has changed"
            ledger.add("altered", "schema.keyword", name, what, path + inner, one, other)
        elif difference.at[-1:] == ("propertyOrdering",) and not ledger.target_traits.orders_properties:
            ledger.boundary(
                "schema.keyword", name, "has lost Gemini's order of properties", path + inner, one
            )
        else:
            native = ledger.place(name)
            lost = f"has lost {inner.lstrip('.')}" if inner else "is absent"
            if difference.is_hollow:
                lost = f"has lost the definition of {inner.lstrip('.') or 'its root'}"
            ledger.add("dropped", "schema.keyword", name, lost, path + inner, one, None, native)


def _differences(source: Json, target: Json, closed: bool) -> Iterator[_Difference]:
    source, target = source or {}, target or {}
    pending: list[tuple[Json, Json, Where]] = [(source, target, ())]
    seen = set()
    for raw_one, raw_other, at in pending:
        if (id(raw_one), id(raw_other)) in seen and type(raw_one) is dict:
            continue
        seen.add((id(raw_one), id(raw_other)))
        one, other = _plain(raw_one, source), _plain(raw_other, target)
        if type(one) is not dict or type(other) is not dict:
            if not same_json(one, other):
                yield _Difference(at, raw_one, raw_other)
            continue
        if not at:
            one.setdefault("type", ["object"])
            other.setdefault("type", ["object"])
        emptied = other in ({}, {"type": ["object"]}) and (
            "properties" in one or len(one.keys() - other.keys()) > 1
        )
        if emptied or ("$ref" in other and "$ref" not in one):
            yield _Difference(at, raw_one, _ABSENT, is_hollow=bool(at or raw_other))
            continue
        if type(one.get("properties")) is dict and "propertyOrdering" in other:
            one.setdefault("propertyOrdering", list(one["properties"]))
        if closed and "additionalProperties" not in one and other.get("additionalProperties") is False:
            del other["additionalProperties"]
        yield from _keyword_differences(one, other, at, pending)


def _keyword_differences(
    one: dict[str, Json], other: dict[str, Json], at: Where, pending: list[tuple[Json, Json, Where]]
) -> Iterator[_Difference]:
    _forget_required_of_lost(one, other)
    _forget_required_of_lost(other, one)
    if one.keys() != other.keys():
        yield from _replacements(one, other, at)
    for keyword in {**one, **other}:
        left, right, where = one.get(keyword, _ABSENT), other.get(keyword, _ABSENT), (*at, keyword)
        if keyword in SCHEMA_MAPS and type(left) is type(right) is dict:
            for member in {**left, **right}:
                if member in left and member in right:
                    pending.append((left[member], right[member], (*where, member)))
                else:
                    yield _Difference((*where, member), left.get(member, _ABSENT), right.get(member, _ABSENT))
        elif keyword in SCHEMA_VALUES and type(left) is type(right) is dict:
            pending.append((left, right, where))
        elif keyword in SCHEMA_LISTS and type(left) is type(right) is list and len(left) == len(right):
            if keyword == "prefixItems" or not same_members(left, right):
                pending += [(left[index], right[index], (*where, index)) for index in range(len(left))]
        elif keyword in ("type", "required", "enum") and type(left) is type(right) is list:
            if not same_members(left, right):
                yield _Difference(where, left, right)
        elif not same_json(left, right):
            yield _Difference(where, left, right)


def _replacements(one: dict[str, Json], other: dict[str, Json], at: Where) -> Iterator[_Difference]:
    """Take out each keyword that has given way to a near one, which is one fault."""
    for pair in _NEAR_KEYWORDS:
        for old, new in (pair, pair[::-1]):
            if old in one and new in other and old not in other and new not in one:
                yield _Difference((*at, old), {old: one.pop(old)}, {new: other.pop(new)})


def _forget_required_of_lost(one: dict[str, Json], other: dict[str, Json]) -> None:
    """A property that only one side has takes its entry in `required` along."""
    mine, theirs, required = one.get("properties"), other.get("properties", {}), one.get("required")
    if type(mine) is type(theirs) is dict and type(required) is list and mine.keys() - theirs.keys():
        stated = other["required"] if type(other.get("required")) is list else []
        one["required"] = [
            name
            for name in required
            if type(name) is not str or name in theirs or name not in mine or name in stated
        ]
        if not one["required"]:
            del one["required"]


def _plain(node: Json, root: Json) -> Json:
    """One node in the one spelling of its meaning. Its children stay as they are."""
    if node is True:
        return {}
    if type(node) is not dict:
        return node
    plain = dict(node)
    for _ in range(_MOST_REFERENCES):
        inner = _unwrap(plain, root)
        if inner is None:
            break
        plain = {**inner, **plain}
    if "const" in plain:
        plain["enum"] = [plain.pop("const")]
    _fold_types(plain)
    _fold_integer_enum(plain)
    if type(plain.get("properties")) is dict and plain.get("propertyOrdering") == list(plain["properties"]):
        del plain["propertyOrdering"]
    return {
        keyword: value
        for keyword, value in plain.items()
        if keyword not in _IGNORED and value not in _NEUTRAL_VALUES.get(keyword, ())
    }


def _unwrap(node: dict[str, Json], root: Json) -> dict[str, Json] | None:
    """Take out of the node a keyword that only points at one other schema, and give that schema."""
    if type(node.get("$ref")) is str and (referred := resolve(node["$ref"], root)) is not None:
        del node["$ref"]
        return referred
    for keyword in ("anyOf", "oneOf", "allOf"):
        options = node.get(keyword)
        if type(options) is not list:
            continue
        if keyword != "allOf" and _NULL in options and len(options) > 1:
            node["nullable"] = True
            node[keyword] = options = [option for option in options if option != _NULL]
        if len(options) == 1 and type(options[0]) is dict:
            only: dict[str, Json] = node.pop(keyword)[0]
            return only
    return None


def resolve(reference: str, root: Json) -> dict[str, Json] | None:
    if reference != "#" and not reference.startswith("#/"):
        return None
    node = root
    for step in reference.split("/")[1:]:
        key = unquote(step).replace("~1", "/").replace("~0", "~")
        if type(node) is list:
            node = {str(index): item for index, item in enumerate(node)}
        node = node.get(key) if type(node) is dict else None
    return node if type(node) is dict else None


def _fold_types(node: dict[str, Json]) -> None:
    """Types as a list, with null as `nullable`."""
    options = node.get("anyOf")
    only_types = type(options) is list and all(
        type(one) is dict and one.keys() == {"type"} for one in options
    )
    if "type" not in node and options and only_types:
        node["type"] = [option["type"] for option in node.pop("anyOf")]
    values = node.get("enum")
    if "type" not in node and type(values) is list and all(type(value) is str for value in values):
        node["type"] = "string"
    if type(node.get("type")) is str:
        node["type"] = [node["type"]]
    types = node.get("type")
    if type(types) is list and "null" in types and len(types) > 1:
        node["type"], node["nullable"] = [name for name in types if name != "null"], True
    if node.get("nullable") is True and type(values) is list:
        node["enum"] = [value for value in values if value is not None]


def _fold_integer_enum(node: dict[str, Json]) -> None:
    """Gemini's Schema lists integers as strings, under the format `enum`."""
    values = node.get("enum")
    if node.get("format") == "enum" and node.get("type") == ["integer"] and type(values) is list:
        node["enum"] = [int(each) if _INTEGER.fullmatch(str(each)) else each for each in values]
