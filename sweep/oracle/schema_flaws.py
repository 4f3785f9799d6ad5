"""What a backend may refuse in a JSON Schema, and no one keyword's value shows."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeAlias

from sweep.conversation import Json, Setting, Where
from sweep.dialects.reading import SCHEMA_LISTS, SCHEMA_MAPS, SCHEMA_VALUES
from sweep.oracle.schemas import resolve

Node: TypeAlias = dict[str, Json]
_PLAIN_NAME = re.compile(r"[a-zA-Z0-9_.-]{1,64}")


class Flaw(NamedTuple):
    find: Callable[[Node], Iterator[Setting]]
    """The keywords at fault, by their places in the schema."""
    reshapes: bool = False
    """Mending it changes more of the schema than that keyword."""


def _nodes(schema: Node) -> Iterator[tuple[Where, Node]]:
    pending: list[tuple[Where, Json]] = [((), schema)]
    for at, node in pending:
        if type(node) is not dict:
            continue
        yield at, node
        for keyword, value in node.items():
            if keyword in SCHEMA_MAPS and type(value) is dict:
                pending += [((*at, keyword, name), member) for name, member in value.items()]
            elif keyword in SCHEMA_LISTS and type(value) is list:
                pending += [((*at, keyword, index), option) for index, option in enumerate(value)]
            elif keyword in SCHEMA_VALUES:
                pending.append(((*at, keyword), value))


def _names(node: Node) -> list[str]:
    return list(node["properties"]) if type(node.get("properties")) is dict else []


def _top_union(schema: Node) -> Iterator[Setting]:
    return (
        Setting(schema[key], (key,)) for key in ("anyOf", "oneOf", "allOf") if schema.get(key) is not None
    )


def _odd_property_name(schema: Node) -> Iterator[Setting]:
    """Only those at the top are checked."""
    return (Setting(name, ("properties", name)) for name in _names(schema) if not _PLAIN_NAME.fullmatch(name))


def _undefined_required(schema: Node) -> Iterator[Setting]:
    for at, node in _nodes(schema):
        required = node.get("required")
        if type(required) is list and any(name not in _names(node) for name in required):
            yield Setting(required, (*at, "required"))


def _null_required(schema: Node) -> Iterator[Setting]:
    return (
        Setting(None, (*at, "required")) for at, node in _nodes(schema) if node.get("required", ()) is None
    )


def _null_in_enum(schema: Node) -> Iterator[Setting]:
    for at, node in _nodes(schema):
        if type(node.get("enum")) is list and None in node["enum"]:
            yield Setting(node["enum"], (*at, "enum"))


def _dangling_ref(schema: Node) -> Iterator[Setting]:
    for at, node in _nodes(schema):
        reference = node.get("$ref")
        if type(reference) is str and reference.startswith("#/") and resolve(reference, schema) is None:
            yield Setting(reference, (*at, "$ref"))


FLAWS = {
    "top-union": Flaw(_top_union, reshapes=True),
    "odd-property-name": Flaw(_odd_property_name, reshapes=True),
    "undefined-required": Flaw(_undefined_required),
    "null-required": Flaw(_null_required),
    "null-in-enum": Flaw(_null_in_enum),
    "dangling-ref": Flaw(_dangling_ref),
}


def flaws_in(schema: Json, name: str) -> Iterator[Setting]:
    return FLAWS[name].find(schema) if type(schema) is dict else iter(())
