"""Older names, until their callers ask the records."""

from sweep.dialects import dialect_named
from sweep.dialects.record import Reader


def reader_for(dialect: str) -> Reader:
    return dialect_named(dialect).reader
