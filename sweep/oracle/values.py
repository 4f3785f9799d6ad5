"""Equality of JSON values as JSON means it: `1` equals `1.0`, and neither equals `true`."""

from decimal import Decimal

from sweep.conversation import Json
from sweep.dialects.jsontext import BROKEN, TOO_DEEP, dump, parse

_TOOL_INPUTS = ("input", "arguments", "args")


def same_json(left: Json, right: Json) -> bool:
    if type(left) is not dict and type(left) is not list:
        return _same_leaf(left, right)
    if spelled_alike(left, right):
        return True
    pending = [(left, right)]
    for one, other in pending:
        if type(one) is dict:
            if type(other) is not dict or one.keys() != other.keys():
                return False
            pending += [(value, other[key]) for key, value in one.items()]
        elif type(one) is list:
            if type(other) is not list or len(one) != len(other):
                return False
            pending += zip(one, other, strict=True)
        elif not _same_leaf(one, other):
            return False
    return True


def same_item(left: Json, right: Json) -> bool:
    """For an item of a vendor's own, in which `null` equals absent, other than in a tool's input."""
    pending = [(left, right)]
    for one, other in pending:
        if type(one) is type(other) is dict:
            for key in one.keys() | other.keys():
                if key not in _TOOL_INPUTS:
                    pending.append((one.get(key), other.get(key)))
                elif not same_json(one.get(key), other.get(key)):
                    return False
        elif type(one) is type(other) is list and len(one) == len(other):
            pending += zip(one, other, strict=True)
        elif not same_json(one, other):
            return False
    return True


def is_part_of(part: Json, whole: Json) -> bool:
    """Whether the two are equal but for keys, at any depth, that only `whole` has."""
    pending = [(part, whole)]
    for one, other in pending:
        if type(one) is type(other) is dict and one.keys() <= other.keys():
            pending += [(value, other[key]) for key, value in one.items()]
        elif type(one) is type(other) is list and len(one) == len(other):
            pending += zip(one, other, strict=True)
        elif type(one) in (dict, list) or not _same_leaf(one, other):
            return False
    return True


def spelled_alike(left: Json, right: Json) -> bool:
    """A quick proof of equality, which not all equal values pass."""
    return dump(left) == dump(right) != TOO_DEEP


def _same_leaf(left: Json, right: Json) -> bool:
    if type(left) is type(right):
        return bool(left == right)
    if {type(left), type(right)} != {int, float}:
        return False
    # A float stands for the shortest decimal that gives it: 1e23 is the integer with 23 zeros.
    return bool(left == right or Decimal(repr(left)) == Decimal(repr(right)))


def same_json_text(left: str, right: str) -> bool:
    """Whether two texts spell the same JSON object or list."""
    if left.lstrip()[:1] not in ("{", "["):
        return False
    one, other = parse(left), parse(right)
    return one is not BROKEN and other is not BROKEN and same_json(one, other)


def same_members(left: list[Json], right: list[Json]) -> bool:
    return {_spelling(item) for item in left} == {_spelling(item) for item in right}


def _spelling(item: Json) -> str:
    return dump(int(item) if type(item) is float and item.is_integer() else item, sort_keys=True)
