"""How long the default sweep takes to end, after Ctrl-C and after its budget."""

import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from sweep.resources import cache_folder
from tools.bench.commands import SWEEP
from tools.bench.figures import Figure

MOMENTS = (0.5, 1.5, 3, 10, 30, 90)
BUDGETS = (5, 20, 60)
_WORKED_OUT = ("features", "arrays")


def _seconds_over(moment: float, *, by_budget: bool) -> float:
    """The gateways are installed, and nothing else is in the cache."""
    with tempfile.TemporaryDirectory() as folder:
        cache = Path(folder, "cache")
        cache.mkdir()
        for kept in (each for each in cache_folder().iterdir() if each.name not in _WORKED_OUT):
            (cache / kept.name).symlink_to(kept)
        command = [SWEEP, "run", "--out", f"{folder}/run", *["--budget", f"{moment}s"] * by_budget]
        environment, quiet = os.environ | {"SWEEP_CACHE": str(cache)}, subprocess.DEVNULL
        began = time.perf_counter()
        with subprocess.Popen(command, env=environment, stdout=quiet, stderr=quiet) as process:
            if not by_budget:
                time.sleep(moment)
                process.send_signal(signal.SIGINT)
        return time.perf_counter() - began - moment


def measure() -> Iterator[Figure]:
    for what, moments, by_budget in (("Ctrl-C", MOMENTS, False), ("the budget", BUDGETS, True)):
        over = {moment: _seconds_over(moment, by_budget=by_budget) for moment in moments}
        detail = ", ".join(f"{seconds:.1f} at {moment} s" for moment, seconds in over.items())
        yield Figure(f"seconds from {what} to the exit, at worst", max(0, *over.values()), detail, at_most=2)
