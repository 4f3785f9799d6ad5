"""Whole commands: start-up, growth with the number of probes, and the default sweep."""

import json
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import psutil

from sweep.resources import gateways_folder
from sweep.store.folder import load_run
from sweep.store.journal import Journal
from tools.bench.figures import Figure, median_seconds
from tools.bench.oracle import real_pairs

SWEEP = str(Path(sys.executable).with_name("sweep"))


@dataclass
class Usage:
    """`cpu` and `memory` are the sweep's own; `all_cpu` includes the gateways."""

    seconds: float = 0
    cpu: float = 0
    all_cpu: float = 0
    memory: int = 0
    probes: int = 0


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measured_sweep(*flags: str) -> Usage:
    usage, began, cpu_before = Usage(), time.perf_counter(), _children_cpu()
    with tempfile.TemporaryDirectory() as out:
        command = [SWEEP, "run", "--out", out, *flags]
        process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        while process.poll() is None:
            with suppress(psutil.Error):
                usage.memory = max(usage.memory, process.memory_info().rss)
                usage.cpu = sum(process.cpu_times()[:2])
            time.sleep(0.05)
        usage.seconds, usage.all_cpu = time.perf_counter() - began, _children_cpu() - cpu_before
        if process.returncode:
            sys.exit(f"{' '.join(command)} exited {process.returncode}")
        journals = (Journal(Path(out), each.name, each.version) for each in load_run(Path(out)).gateways)
        usage.probes = sum(1 for journal in journals for _ in journal.trials())
    return usage


def measure_scale() -> Iterator[Figure]:
    """Ten copies of one gateway take ten times the probes of one."""
    with tempfile.TemporaryDirectory() as folder:
        copies = [shutil.copytree(gateways_folder() / "switchyard", f"{folder}/copy{i}") for i in range(10)]
        flags = ("--driver", "process", "--no-sdk-notes", "--jobs", "1")
        measured_sweep(*flags, "--gateway", copies[0], "--family", "reply")  # installs it
        one = measured_sweep(*flags, "--gateway", copies[0])
        ten = measured_sweep(*flags, *(word for copy in copies for word in ("--gateway", copy)))
    counts = f"{one.probes} and {ten.probes} probes"
    detail = f"{counts}: {one.seconds:.1f} s and {ten.seconds:.1f} s"
    yield Figure("time at ten times the probes", ten.seconds / one.seconds, detail, at_most=12)
    detail = f"{one.memory >> 20} MB and {ten.memory >> 20} MB"
    yield Figure("peak memory at ten times the probes", ten.memory / one.memory, detail, at_most=2)


def measure_start_up() -> Iterator[Figure]:
    def seconds(*words: str) -> float:
        return median_seconds(partial(subprocess.run, [SWEEP, *words], capture_output=True, check=False), 9)

    yield Figure("sweep --help, seconds", seconds("--help"), at_most=0.3)
    pair = next(real_pairs())
    with tempfile.TemporaryDirectory() as folder:
        for side in ("source", "target"):
            Path(folder, side).write_text(json.dumps(pair[side]["body"]))
        dialects = ("--from", pair["source"]["dialect"], "--to", pair["target"]["dialect"])
        took = seconds("check", f"{folder}/source", f"{folder}/target", *dialects)
    yield Figure("sweep check of one pair, seconds", took, at_most=0.5)


def measure_whole_sweep() -> Iterator[Figure]:
    """Run `make sweep` first, so that the gateways are installed."""
    usage = measured_sweep()
    detail = f"{usage.probes} probes; the rig took {usage.cpu:.0f} of {usage.all_cpu:.0f} CPU seconds"
    yield Figure("whole default sweep, minutes", usage.seconds / 60, detail, at_most=10)
