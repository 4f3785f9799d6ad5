"""The flags of `sweep run` that bring in real traffic."""

import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import click

from sweep.errors import InputError
from sweep.run.settings import Settings
from sweep.terminal import printable
from sweep.traffic.backend import Backend
from sweep.traffic.loading import load_requests

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS = (
    click.option(
        "--probes",
        type=click.Path(path_type=Path),
        metavar="FILE",
        multiple=True,
        help="Sweep your own requests: a recording, a HAR, a log, a curl command or request JSON.",
    ),
    click.option("--every-request", is_flag=True, help="With --probes: also those that add nothing new."),
    click.option("--live", metavar="BACKEND=URL", help="Call this real backend in place of the mock."),
    click.option("--live-key-env", metavar="NAME", help="The environment variable that holds its key."),
    click.option(
        "--live-max-calls",
        type=click.IntRange(min=1),
        default=200,
        show_default=True,
        help="The cap on calls to it.",
    ),
)


def traffic_options(command: F) -> F:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def with_traffic(settings: Settings, flags: dict[str, Any], projects: list[str]) -> Settings:
    """With its `families`, and with the recorded requests or the live backend."""
    families: tuple[str, ...] = flags["families"]
    if flags["live"] is not None:
        if flags["probes"] or set(families) - {"live"}:
            raise InputError("--live sends only its own probes; leave out --probes and --family")
        backend = Backend.from_flags(flags["live"], flags["live_key_env"], flags["live_max_calls"])
        return replace(settings, families=("live",), live=backend)
    if "live" in families or flags["live_key_env"]:
        raise InputError("a live sweep needs --live BACKEND=URL")
    if flags["probes"]:
        return _with_requests(replace(settings, families=(*families, "recorded")), flags, projects)
    if flags["every_request"]:
        raise InputError("--every-request needs --probes FILE")
    if "recorded" in families:
        raise InputError("--family recorded needs --probes FILE")
    return replace(settings, families=families) if families else settings


def _with_requests(settings: Settings, flags: dict[str, Any], projects: list[str]) -> Settings:
    loaded = load_requests(
        flags["probes"],
        lambda text: click.echo(printable(text), err=True),
        is_wanted=lambda name: flags["every_request"] or name in settings.features,
        deadline=math.inf if settings.budget is None else settings.began + settings.budget / 2,
    )
    notes = [(project, loaded.skipped) for project in dict.fromkeys(projects) if loaded.skipped]
    return replace(
        settings, recorded=tuple(loaded.samples), unread=loaded.unread, notes=(*settings.notes, *notes)
    )
