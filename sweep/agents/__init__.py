"""Coding agents: the task that they are set, their imitations, the real programs, and the verdicts."""
