"""Progress on standard error: live bars in a terminal, plain lines elsewhere."""

import os
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

import click
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TextColumn

from sweep.run.listener import Listener
from sweep.terminal import printable

LINE_EVERY_SECONDS = 30
_PASSING_STATES = ("installing", "starting", "probing")


class PlainLines(Listener):
    def __init__(self) -> None:
        self._began = self._last_line = time.monotonic()
        self._probes: Counter[str] = Counter()

    def state(self, gateway: str, text: str) -> None:
        self.note(f"{gateway}: {text}" + (f", {self._probes[gateway]} probes" if text == "done" else ""))

    def probed(self, gateway: str) -> None:
        self._probes[gateway] += 1
        if time.monotonic() - self._last_line > LINE_EVERY_SECONDS:
            self.note(f"{self._probes.total()} probes so far")

    def note(self, text: str) -> None:
        self._last_line = time.monotonic()
        self._print(f"[{self._last_line - self._began:4.0f} s] {printable(text)}")

    def _print(self, line: str) -> None:
        click.echo(line, err=True)


class LiveBars(PlainLines):
    """A bar for each gateway at work. What is worth keeping scrolls by above them."""

    def __init__(self, progress: Progress) -> None:
        super().__init__()
        self._progress = progress
        self._bars: dict[str, TaskID] = {}

    def planned(self, gateway: str, units: int) -> None:
        self._bars[gateway] = self._progress.add_task(
            printable(gateway), total=units, visible=False, state=""
        )

    def state(self, gateway: str, text: str) -> None:
        is_passing = text in _PASSING_STATES
        self._progress.update(self._bars[gateway], visible=is_passing, state=text if is_passing else "")
        if not is_passing:
            super().state(gateway, text)

    def probed(self, gateway: str) -> None:
        self._probes[gateway] += 1
        if self._probes[gateway] % 10 == 0:
            self._progress.update(self._bars[gateway], visible=True, state=f"{self._probes[gateway]} probes")

    def unit_done(self, gateway: str) -> None:
        self._progress.advance(self._bars[gateway])

    def _print(self, line: str) -> None:
        self._progress.console.print(line, markup=False, highlight=False, emoji=False)


@contextmanager
def progress_listener() -> Iterator[Listener]:
    if not sys.stderr.isatty() or os.environ.get("CI"):
        yield PlainLines()
        return
    name, state = (TextColumn(text, markup=False) for text in ("{task.description}", "{task.fields[state]}"))
    with Progress(
        name, BarColumn(), state, console=Console(stderr=True), transient=True, refresh_per_second=4
    ) as bars:
        yield LiveBars(bars)
