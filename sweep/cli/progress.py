"""Progress on standard error: live bars in a terminal, plain lines elsewhere."""

import math
import os
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from sweep.cli.pace import Pace
from sweep.run.listener import Listener
from sweep.terminal import printable

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

LINE_EVERY_SECONDS = 15
_PASSING_STATES = ("installing", "starting", "probing")


class PlainLines(Listener):
    """A gateway's time counts from its first probe, so that installing is not taken for slowness."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._began = self._last_standing = clock()
        self._probes: Counter[str] = Counter()
        self._planned: dict[str, float] = {}
        self._paces: dict[str, Pace] = {}
        self._whole: Pace | None = None
        self._said: set[tuple[str, str]] = set()

    def planned(self, gateway: str, work: float) -> None:
        self._planned[gateway] = work

    def state(self, gateway: str, text: str) -> None:
        if text == "done":
            self.note(f"{gateway}: done, {self._probes[gateway]} probes")
        elif (gateway, text) not in self._said:  # the report counts the restarts
            self._said.add((gateway, text))
            self.note(f"{gateway}: {text}")

    def probed(self, gateway: str) -> None:
        self._probes[gateway] += 1
        self._pace(gateway)
        self._tell(gateway)

    def advanced(self, gateway: str, work: float) -> None:
        self._pace(gateway).done += work

    def ended(self, gateway: str) -> None:
        pace = self._paces.get(gateway)
        self._planned[gateway] = pace.done if pace else 0
        if pace:
            pace.total = pace.done

    def note(self, text: str) -> None:
        self._print(f"[{self._clock() - self._began:4.0f} s] {printable(text)}")

    def _pace(self, gateway: str) -> Pace:
        if gateway not in self._paces:
            self._paces[gateway] = Pace(self._planned[gateway], self._clock)
            self._whole = self._whole or Pace(0, self._clock)
        return self._paces[gateway]

    def _standing(self) -> str:
        """The run lasts at least as long as its slowest gateway."""
        whole, paces = self._whole, self._paces.values()
        assert whole is not None
        whole.total, whole.done = sum(self._planned.values()), sum(pace.done for pace in paces)
        left = max(pace.seconds_left for pace in (whole, *(each for each in paces if each.done)))
        text = f"{math.floor(100 * whole.share)}% done, {self._probes.total():,} probes"
        if math.isinf(left):
            return text
        return f"{text}, about " + (f"{left:.0f} s left" if left < 90 else f"{left / 60:.0f} min left")

    def _tell(self, gateway: str) -> None:
        if self._clock() - self._last_standing >= LINE_EVERY_SECONDS:
            self._last_standing = self._clock()
            self.note(self._standing())

    def _print(self, line: str) -> None:
        click.echo(line, err=True)


class LiveBars(PlainLines):
    """A bar for the run, and one for each gateway at work. What is worth keeping scrolls by above them."""

    def __init__(self, progress: "Progress") -> None:
        super().__init__()
        self._progress = progress
        self._run_bar = progress.add_task("all", visible=False, state="")
        self._bars: dict[str, TaskID] = {}

    def planned(self, gateway: str, work: float) -> None:
        super().planned(gateway, work)
        self._bars[gateway] = self._progress.add_task(printable(gateway), total=work, visible=False, state="")

    def state(self, gateway: str, text: str) -> None:
        if text in _PASSING_STATES:
            self._progress.update(self._bars[gateway], visible=True, state=text)
        else:
            super().state(gateway, text)

    def ended(self, gateway: str) -> None:
        super().ended(gateway)
        self._progress.update(self._bars[gateway], visible=False)

    def _tell(self, gateway: str) -> None:
        if self._whole and self._probes[gateway] % 10 == 0:
            own, standing = f"{self._probes[gateway]} probes", self._standing()
            self._progress.update(self._bars[gateway], completed=self._pace(gateway).done, state=own)
            self._progress.update(
                self._run_bar, visible=True, total=1, completed=self._whole.share, state=standing
            )

    def _print(self, line: str) -> None:
        self._progress.console.print(line, markup=False, highlight=False, emoji=False)


@contextmanager
def progress_listener() -> Iterator[Listener]:
    if not sys.stderr.isatty() or os.environ.get("CI"):
        yield PlainLines()
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    name, state = (TextColumn(text, markup=False) for text in ("{task.description}", "{task.fields[state]}"))
    with Progress(
        name, BarColumn(), state, console=Console(stderr=True), transient=True, refresh_per_second=4
    ) as bars:
        yield LiveBars(bars)
