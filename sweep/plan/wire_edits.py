"""Edits to a written body. A path is steps joined by dots; `a|b` is whichever of the keys is there.

In a list, a step is an index, or `key=pattern` for the first item with such a value.
"""

import copy
from fnmatch import fnmatchcase

from sweep.conversation import Json
from sweep.dialects.writing import Inexpressible
from sweep.plan.schema import WireEdit


def edited(body: Json, edit: WireEdit) -> Json:
    body = copy.deepcopy(body)
    try:
        if edit.add is not None:
            holder = _at(body, edit.path.split(".") if edit.path else [])
            holder |= {key: value for key, value in edit.add.items() if key not in holder}
            return body
        holder, key = _locate(body, edit.path)
        if edit.copy_of:
            source, source_key = _locate(body, edit.copy_of)
            holder[key] = source[source_key]
        elif edit.value is None:
            del holder[key]
        else:
            holder[key] = edit.value
    except (LookupError, TypeError, ValueError):
        raise Inexpressible(f"no place for {edit.path}") from None
    return body


def _locate(body: Json, path: str) -> tuple[Json, str | int]:
    *steps, last = path.split(".")
    holder = _at(body, steps)
    return holder, _key(holder, last)


def _at(body: Json, steps: list[str]) -> Json:
    for step in steps:
        body = body[_key(body, step)]
    return body


def _key(holder: Json, step: str) -> str | int:
    if isinstance(holder, list):
        key, is_search, pattern = step.partition("=")
        if not is_search:
            return int(step)
        return [key in item and fnmatchcase(str(item[key]), pattern) for item in holder].index(True)
    choices = step.split("|")
    return next((choice for choice in choices if choice in holder), choices[0])
