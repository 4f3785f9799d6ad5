"""Older names, until their callers ask the records."""

from sweep.oracle.fields import is_core

__all__ = ["is_core"]
