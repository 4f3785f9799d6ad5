"""Older names, until their callers ask the records."""

from sweep.dialects import dialect_named
from sweep.dialects.writing import Writer


def writer_for(dialect: str) -> Writer:
    return dialect_named(dialect).writer
