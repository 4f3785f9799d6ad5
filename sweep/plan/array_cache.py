"""Arrays are kept for the life of the process, and those of pairs or more on disk."""

import threading
from functools import cache
from importlib.metadata import version
from pathlib import Path

from sweep.plan.arrays import build_array
from sweep.plan.model import Model
from sweep.plan.space import Row
from sweep.plan.stored import digest, stored_rows
from sweep.resources import cache_folder

_FORMAT = 1
"""Raise it when `build_array` would give other rows for the same model."""
_STORED_FROM_STRENGTH = 2
_BUILDING = threading.Lock()
"""A second thread that wants the same array waits, and then finds it on disk."""


@cache
def array_for(model: Model, strength: int) -> tuple[Row, ...]:
    if not model.factors:
        return ()
    if strength < _STORED_FROM_STRENGTH:
        return tuple(build_array(model, strength))
    with _BUILDING:
        return tuple(stored_array(model, strength, cache_folder() / "arrays"))


def stored_array(model: Model, strength: int, folder: Path) -> list[Row]:
    key = digest([_FORMAT, version("covertable" if strength > 2 else "allpairspy"), strength, repr(model)])
    rows = stored_rows(folder / f"{key}.json", key, lambda: list(map(sorted, build_array(model, strength))))
    return [frozenset(row) for row in rows]
