"""What is slow to work out is kept in the cache folder. A lost or damaged file only costs time."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TypeVar, cast

from sweep.atomic import write_atomically
from sweep.errors import StorageError

FORMAT = 1
T = TypeVar("T")


def stored_rows(path: Path, key: str, work_out: Callable[[], list[T]]) -> list[T]:
    """The file's rows if it was written under this key. Else they are worked out, and replace it."""
    with suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
        stored = json.loads(path.read_bytes())
        if stored["check"] == digest([key, stored["rows"]]):
            return cast("list[T]", stored["rows"])
    rows = work_out()
    with suppress(StorageError):
        write_atomically(path, json.dumps({"format": FORMAT, "check": digest([key, rows]), "rows": rows}))
    return rows


@cache
def code_version() -> str:
    """It changes with any edit of a checkout, which the number of a release does not."""
    files = {str(path): path.stat() for path in sorted(Path(__file__).parent.parent.rglob("*.py"))}
    return digest([(name, status.st_size, status.st_mtime_ns) for name, status in files.items()])


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:32]
