"""Sweeps of the stand-in, through the command line and over real sockets."""

import shlex
import subprocess
import sys
from pathlib import Path

from click.testing import CliRunner

from sweep.cli.main import cli
from sweep.store.folder import load_run
from tests.plan.probing import sharing_features

SAMPLE = Path(__file__).parent.parent / "samples" / "run-1"

RELAY = Path(__file__).with_name("relay.py")


def relay_command(*faults):
    return shlex.join([sys.executable, "-S", str(RELAY), "{port}", "{upstream}", "{upstream_key}", *faults])


def arguments(out, *faults, family="request", route="anthropic:anthropic", flags=()):
    families = [word for name in family.split() for word in ("--family", name)]
    client, backend = route.split(":")
    translating = [f"backend={backend}"] if backend != client else []
    selection = ["--command", relay_command(*translating, *faults), "--route", route, *families]
    return ["run", *selection, "--out", str(out), "--no-sdk-notes", *map(str, flags)]


def invoke(*words):
    return CliRunner().invoke(cli, list(map(str, words)), catch_exceptions=False)


def spawn(words, **options):
    command = [sys.executable, "-m", "sweep", *map(str, words)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def sweep(out, *faults, **options):
    result = invoke(*arguments(out, *faults, **options))
    assert result.exit_code == 0, result.output
    return load_run(out)


def unclean(run):
    return without_variants([cell for cell in run.cells if cell.outcome != "preserved"])


def without_variants(cells):
    """Features that share a probe vary those sent alone, and meet the same faults and boundaries.

    So they are named only where they fail and nothing else does.
    """
    shared = [cell for cell in cells if (cell.family, cell.feature) in sharing_features()]
    alone = [cell for cell in cells if cell not in shared]
    is_explained = any(cell.outcome != "no-equivalent" for cell in alone)
    failing = [cell for cell in shared if cell.outcome != "no-equivalent" and not is_explained]
    return {cell.feature: cell.outcome for cell in alone + failing}


def cell_of(run, feature):
    return next(cell for cell in run.cells if cell.feature == feature)


def verdicts(run):
    return [(c.route, c.family, c.feature, c.outcome, c.reproduced, c.runs, c.trigger) for c in run.cells]
