"""What a sweep is asked to do."""

import os
import time
from dataclasses import dataclass, field
from pathlib import Path

from sweep.families import DEFAULT_FAMILIES
from sweep.traffic.backend import Backend
from sweep.traffic.samples import Sample


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    """Empty `routes` and `features` mean all, rare routes only with `all_routes`. Times are in seconds.

    `concurrency` caps the probes in flight on one instance of a gateway, and `jobs` the instances probed
    at once. `replicas` are the instances of each gateway; without it, they are started where they pay.
    `repeat_flags` go into each command that repeats a cell. `notes` are the user's, by project.
    `unread` says which recorded requests the budget left unread. The budget counts from `began`.
    """

    out: Path
    routes: tuple[tuple[str, str], ...] = ()
    all_routes: bool = False
    families: tuple[str, ...] = DEFAULT_FAMILIES
    features: tuple[str, ...] = ()
    strength: int = 2
    runs: int = 5
    budget: float | None = None
    timeout: float = 15.0
    shard: tuple[int, int] = (1, 1)
    resume: bool = False
    concurrency: int | None = None
    jobs: int | None = None
    replicas: int | None = None
    sdk_notes: bool = True
    probe_folder: Path | None = None
    repeat_flags: tuple[str, ...] = ()
    notes: tuple[tuple[str, str], ...] = ()
    recorded: tuple[Sample, ...] = ()
    unread: str = ""
    began: float = field(default_factory=time.monotonic)
    live: Backend | None = None
