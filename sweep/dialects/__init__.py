"""A package a dialect, each with one `Dialect` record, and the list of them. No I/O."""

import re
from functools import lru_cache

from sweep.dialects import anthropic, chat, converse, gemini, neutral, ollama, responses
from sweep.dialects.record import Dialect

DIALECTS: dict[str, Dialect] = {
    package.DIALECT.name: package.DIALECT
    for package in (anthropic, chat, responses, gemini, ollama, converse, neutral)
}
WIRE_DIALECTS = tuple(name for name, dialect in DIALECTS.items() if dialect.is_wire)
CLIENT_DIALECTS = tuple(name for name, dialect in DIALECTS.items() if dialect.can_be_client)
FEATURE_HEADERS = frozenset(name for each in DIALECTS.values() for name in each.endpoint.feature_headers)
RECORDED_DIALECTS = tuple(name for name in WIRE_DIALECTS if name in CLIENT_DIALECTS)
"""Those in which a real client's request can be swept."""
DEFAULT_DIALECT = anthropic.DIALECT
"""Stands in where any dialect would do."""
ALIASES = {alias: name for name, dialect in DIALECTS.items() for alias in dialect.aliases}


def dialect_named(name: str) -> Dialect:
    """By its name or an alias."""
    name = ALIASES.get(name, name)
    if name not in DIALECTS:
        raise ValueError(f"unknown dialect {name!r}; use one of {', '.join(WIRE_DIALECTS)}")
    return DIALECTS[name]


@lru_cache(256)
def dialect_of_path(path: str) -> str | None:
    """The dialect that a request to this path, with or without its query, is in."""
    bare = path.partition("?")[0]
    return next(
        (name for name, each in DIALECTS.items() if re.search(each.endpoint.path_pattern, bare)), None
    )
