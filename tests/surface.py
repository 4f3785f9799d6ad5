"""The surface of a vendor's SDK types, and how much of it some payloads carry.

A point of the surface is a field (`tools.name`), a variant (`messages.content<image>`), a value of an enum
(`service_tier=auto`) or the string or list form of a field that has both (`system:list`). Lists are
transparent. What lies inside a point that nothing carries is no gap of its own.
"""

import collections.abc
import enum
import types
import typing
from collections import defaultdict
from fnmatch import fnmatchcase

import pydantic
import typing_extensions

from sweep.dialects.shapes import snake_case
from tests.oracle.sdk_samples import fields_of

_WRAPPERS = (typing.Annotated, typing_extensions.Required, typing_extensions.NotRequired)


def gaps(shape, payloads, *, whole=(), tags=("type", "role")):
    """The points of `shape` that no payload carries. Types in `whole` are not looked into."""
    return sorted(set(_gaps([shape], list(payloads), "", whole, tags)))


def unexplained(found, reasons):
    """The gaps that have no reason, and the patterns that match no gap.

    `reasons` maps each reason to its glob patterns, parted by whitespace.
    """
    patterns = [pattern for listed in reasons.values() for pattern in listed.split()]
    return (
        [gap for gap in found if not any(fnmatchcase(gap, pattern) for pattern in patterns)],
        [pattern for pattern in patterns if not any(fnmatchcase(gap, pattern) for gap in found)],
    )


def _options(shape):
    origin, arguments = typing.get_origin(shape), typing.get_args(shape)
    if isinstance(shape, typing_extensions.TypeAliasType):
        return _options(shape.__value__)
    if origin in _WRAPPERS:
        return _options(arguments[0])
    if origin in (typing.Union, types.UnionType):
        return [option for argument in arguments for option in _options(argument)]
    return [] if shape is type(None) else [shape]


def _words(shape):
    if typing.get_origin(shape) in (typing.Literal, typing_extensions.Literal):
        return list(typing.get_args(shape))
    is_enum = isinstance(shape, type) and issubclass(shape, enum.Enum)
    return [member.value for member in shape] if is_enum else []


def _is_object(shape):
    is_model = isinstance(shape, type) and issubclass(shape, pydantic.BaseModel)
    return (is_model and shape is not pydantic.BaseModel) or typing_extensions.is_typeddict(shape)


def _is_list(shape):
    origin = typing.get_origin(shape)
    return origin not in (None, dict, collections.abc.Mapping) and not _words(shape)


def _gaps(shapes, values, path, whole, tags):
    options = [option for shape in shapes for option in _options(shape) if option not in whole]
    lists = [value for value in values if isinstance(value, list)]
    if items := [typing.get_args(option)[0] for option in options if _is_list(option)]:
        if str in options and not any(isinstance(value, str) for value in values):
            yield f"{path}:string"
        if lists:
            yield from _gaps(items, [item for value in lists for item in value], path, whole, tags)
        elif str in options:
            yield f"{path}:list"
    yield from (f"{path}={word}" for option in options for word in _words(option) if word not in values)
    objects = [option for option in options if _is_object(option)]
    held = [value for value in values if isinstance(value, dict)]
    for name, (variants, matching) in _variants(objects, held, tags).items():
        if name and not matching:
            yield path + name
        elif matching:
            yield from _field_gaps(variants, matching, path + name, whole, tags)


def _variants(objects, values, tags):
    """By the value of the first tag that tells them apart: the types, and the payloads of that kind."""
    grouped = defaultdict(list)
    for shape in objects:
        fields = fields_of(shape)
        named = ((tag, word) for tag in tags for each in _options(fields.get(tag)) for word in _words(each))
        found = list(named) if len(objects) > 1 else []
        for key in [each for each in found if each[0] == found[0][0]] or [None]:
            grouped[key].append(shape)
    if len(grouped) == 1:
        return {"": (objects, values)}
    kinds = [_kind(value, grouped) for value in values]
    return {
        f"<{key[1]}>" if key else "": (
            shapes,
            [v for v, kind in zip(values, kinds, strict=True) if kind == key],
        )
        for key, shapes in grouped.items()
    }


def _kind(value, grouped):
    """A payload with no tag is of the first kind that has all its fields."""
    tagged = (key for key in grouped if key and value.get(key[0]) == key[1])
    fitting = (
        key for key, shapes in grouped.items() if any(value.keys() <= fields_of(s).keys() for s in shapes)
    )
    return next(tagged, None) or next(fitting, None)


def _field_gaps(objects, values, path, whole, tags):
    fields = defaultdict(list)
    for shape in objects:
        for name, field in fields_of(shape).items():
            fields[name].append(field)
    for name, shapes in fields.items():
        inner = f"{path}.{name}".lstrip(".")
        spelled = (value.get(name, value.get(snake_case(name))) for value in values)
        if not (held := [each for each in spelled if each is not None]):
            yield inner
        elif not (name in tags and path.endswith(">") and path.endswith(f"<{held[0]}>")):
            yield from _gaps(shapes, held, inner, whole, tags)
