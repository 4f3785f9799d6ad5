"""Sweeps of the stand-in, through the command line and over real sockets."""

import shlex
import subprocess
import sys
from pathlib import Path

from click.testing import CliRunner

from sweep.cli.main import cli
from sweep.store.folder import load_run

SAMPLE = Path(__file__).parent.parent / "samples" / "run-1"

RELAY = Path(__file__).with_name("relay.py")

# The features that set a field, and so fail when a fault hits it.
TEMPERATURE, TOP_K = "temperature temperature.zero", "top_k top_k.one"
STOP_SEQUENCES = "stop_sequences stop_sequences.five"


def only(features):
    return [word for feature in features.split() for word in ("--feature", feature)]


FEW = only("temperature top_k stop_sequences system")


def relay_command(*faults):
    return shlex.join([sys.executable, "-S", str(RELAY), "{port}", "{upstream}", "{upstream_key}", *faults])


def arguments(out, *faults, family="request", route="anthropic:anthropic", flags=()):
    """Each feature is sent, but no array of pairs unless `flags` name a strength."""
    families = [word for name in family.split() for word in ("--family", name)]
    client, backend = route.split(":")
    translating = [f"backend={backend}"] if backend != client else []
    selection = ["--command", relay_command(*translating, *faults), "--route", route, *families]
    return ["run", *selection, "--out", str(out), "--no-sdk-notes", "--strength", "1", *map(str, flags)]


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
    return {cell.feature: cell.outcome for cell in run.cells if cell.outcome != "preserved"}


def each(features, outcome):
    return dict.fromkeys(features.split(), outcome)


def cell_of(run, feature):
    return next(cell for cell in run.cells if cell.feature == feature)


def verdicts(run):
    return [(c.route, c.family, c.feature, c.outcome, c.reproduced, c.runs, c.trigger) for c in run.cells]
