"""Whole commands: start-up, growth with the number of probes, and the default sweep."""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import psutil

from sweep.resources import gateways_folder, published_run
from sweep.run.settings import usable_cores
from sweep.store.folder import load_run
from sweep.store.journal import Journal
from tools.bench.figures import Figure, median_seconds
from tools.bench.oracle import real_pairs

SWEEP = str(Path(sys.executable).with_name("sweep"))
ONE_ROUTE = ("--gateway", "switchyard", "--driver", "process", "--route", "anthropic:openai-chat")


@dataclass
class Usage:
    """`cpu` and `memory` are the sweep's own; `all_cpu` is the whole machine's."""

    seconds: float = 0
    cpu: float = 0
    all_cpu: float = 0
    memory: int = 0
    probes: int = 0
    verdicts: set[tuple[object, ...]] = field(default_factory=set)


def _machines_cpu() -> float:
    """A gateway in a container, or one that was killed with its parent, is no child that we wait for."""
    times = psutil.cpu_times()
    return float(times.user + times.nice + times.system)


def measured_sweep(*flags: str) -> Usage:
    usage, began, cpu_before = Usage(), time.perf_counter(), _machines_cpu()
    with tempfile.TemporaryDirectory() as out:
        command = [SWEEP, "run", "--out", out, *flags]
        process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        while process.poll() is None:
            with suppress(psutil.Error):
                usage.memory = max(usage.memory, process.memory_info().rss)
                usage.cpu = sum(process.cpu_times()[:2])
            time.sleep(0.05)
        usage.seconds, usage.all_cpu = time.perf_counter() - began, _machines_cpu() - cpu_before
        if process.returncode:
            sys.exit(f"{' '.join(command)} exited {process.returncode}")
        run = load_run(Path(out))
        usage.verdicts = {(c.route, c.family, c.feature, c.outcome, *c.trigger) for c in run.cells}
        journals = (Journal(Path(out), each.name, each.version) for each in run.gateways)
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
    def seconds(*words: str, check: bool = True) -> float:
        return median_seconds(partial(subprocess.run, [SWEEP, *words], capture_output=True, check=check), 9)

    yield Figure("sweep --help, seconds", seconds("--help"), at_most=0.3)
    pair = next(real_pairs())
    with tempfile.TemporaryDirectory() as folder:
        for side in ("source", "target"):
            Path(folder, side).write_text(json.dumps(pair[side]["body"]))
        dialects = ("--from", pair["source"]["dialect"], "--to", pair["target"]["dialect"])
        took = seconds("check", f"{folder}/source", f"{folder}/target", *dialects, check=False)
    yield Figure("sweep check of one pair, seconds", took, at_most=0.5)
    with tempfile.TemporaryDirectory() as out:
        took = seconds("run", *ONE_ROUTE, "--feature", "temperature", "--out", out)
    yield Figure("one feature, seconds", took, at_most=1)
    took = seconds("explain", str(published_run()), "switchyard", "temperature")
    yield Figure("sweep explain, seconds", took, at_most=1)
    took = seconds("choose", "--client", "anthropic", "--need", "images", "--backend", "openai-chat")
    yield Figure("sweep choose, seconds", took, at_most=1)


def measure_one_route() -> Iterator[Figure]:
    """A gateway that starts at once stands for a maintainer's own. The first sweep warms the caches."""
    _, *warm = (measured_sweep(*ONE_ROUTE) for _ in range(4))
    usage = sorted(warm, key=lambda each: each.seconds)[1]
    detail = f"{usage.probes} probes; the rig took {usage.cpu:.1f} of {usage.all_cpu:.1f} CPU seconds"
    yield Figure("one route, all families, seconds", usage.seconds, detail, at_most=6)


def measure_replicas() -> Iterator[Figure]:
    flags = ("--gateway", "litellm+default", "--driver", "process")
    one, several = measured_sweep(*flags, "--replicas", "1"), measured_sweep(*flags)
    detail = f"{one.seconds:.0f} s against {several.seconds:.0f} s"
    yield Figure(
        "a slow gateway on replicas, times as fast", one.seconds / several.seconds, detail, at_least=1.5
    )
    differing = {verdict[:3] for verdict in one.verdicts ^ several.verdicts}
    yield Figure("cells that differ on replicas", len(differing), f"of {len(one.verdicts)}", at_most=0)


def measure_whole_sweep() -> Iterator[Figure]:
    """Run `make sweep` first, so that the gateways are installed."""
    usage = measured_sweep()
    detail = f"{usage.probes} probes; the rig took {usage.cpu:.0f} of {usage.all_cpu:.0f} CPU seconds"
    yield Figure("whole default sweep, minutes", usage.seconds / 60, detail, at_most=12)
    busy = usage.all_cpu / usage.seconds / usable_cores()
    yield Figure("share of the cores that it keeps busy", busy, f"of {usable_cores()}", at_least=0.85)
