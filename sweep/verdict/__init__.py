"""From stored attempts to cells, with no I/O. Run, resume, replay and diff all decide here."""

RULES_VERSION = "35"
"""Raise it with any change that judges the same bytes otherwise. The golden test holds us to that."""
