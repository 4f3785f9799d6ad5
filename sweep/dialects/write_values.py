"""Older names, until their callers ask the records."""

from sweep.dialects.writing import compact

__all__ = ["compact"]
