"""The commands on runs that the scheduler really made, of a stand-in gateway."""

import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from sweep.cli import bisect
from sweep.compare.baseline import store_place
from sweep.drivers.selection import select
from sweep.store.folder import load_run, read_evidence
from sweep.store.journal import read_plan
from tests.report.runs import cell, run_of
from tests.sweeps.harness import arguments, invoke, relay_command, spawn, sweep, unclean

ACTION = Path(__file__).parents[2] / "tools" / "ci.py"
ONLY_STRICT = ["--feature", "tools.strict"]


def test_a_new_loss_is_explained_and_its_command_repeats_it(tmp_path):
    sweep(tmp_path / "old", flags=ONLY_STRICT)
    sweep(tmp_path / "new", "drops_strict", flags=ONLY_STRICT)
    assert invoke("diff", tmp_path / "old", tmp_path / "new").exit_code == 1
    lines = invoke("explain", tmp_path / "new", "command", "tools.strict").stdout.splitlines()
    assert [line.strip("- ,") for line in lines if line.startswith("-")] == ['"strict": true']
    _, _, *words = shlex.split(next(line for line in lines if line.startswith("Repeat:")))
    words[words.index("--command") + 1] = relay_command("drops_strict")  # stored paths are scrubbed
    assert invoke(*words, "--out", tmp_path / "again", "--no-sdk-notes").exit_code == 0
    assert unclean(load_run(tmp_path / "again")) == {"tools.strict": "dropped"}


def test_a_leak_is_marked_where_the_key_came_in_and_where_it_went(tmp_path):
    feature = "header.x-goog-api-key"
    sweep(tmp_path, "forwards_goog_key", family="credential", flags=["--feature", feature])
    lines = invoke("explain", tmp_path, "command", feature).stdout.splitlines()
    marked = [line.partition(":")[0] for line in lines if line.startswith(("+", "-"))]
    assert marked == ["- x-goog-api-key", "+ x-goog-api-key"]


@pytest.mark.parametrize(("accepted", "status"), [("", 1), ("accepted.toml", 0)])
def test_the_action_fails_on_a_loss_unless_it_is_accepted(tmp_path, accepted, status):
    (tmp_path / "accepted.toml").write_text('[[loss]]\nfeature = "tools.strict"\nreason = "known"\n')
    environment = os.environ | {
        "GITHUB_WORKSPACE": str(tmp_path),
        "GITHUB_STEP_SUMMARY": str(tmp_path / "summary.md"),
        "INPUT_COMMAND": relay_command("drops_strict"),
        "INPUT_ROUTES": "anthropic:anthropic",
        "INPUT_ACCEPTED": accepted,
        "INPUT_ARGS": shlex.join([*ONLY_STRICT, "--family", "request", "--no-sdk-notes"]),
    }
    done = subprocess.run([sys.executable, ACTION, "action"], env=environment, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    assert "`tools.strict`" in (tmp_path / "summary.md").read_text("utf-8")
    assert (tmp_path / "sweep-results" / "junit.xml").is_file()


def test_bisect_sweeps_releases_and_skips_one_that_does_not_start(monkeypatch):
    commands = {
        "1.0": relay_command("drops_strict"),
        "1.1": shlex.join([sys.executable, "-c", "pass", "{port}", "{upstream}"]),
        "1.2": relay_command(),
    }

    def stand_in(*, gateways, driver, routes):
        return select(command=commands[gateways[0].partition("@")[2]], routes=routes)

    monkeypatch.setattr(bisect, "releases", lambda gateway: list(commands))
    monkeypatch.setattr(bisect, "select", stand_in)
    result = invoke("bisect", "x", "tools.strict", "--route", "anthropic:anthropic", "--versions", "1.0..1.2")
    assert result.exit_code == 0, result.output
    assert result.stdout.splitlines() == [
        "Changed in 1.2: dropped in 1.0, then preserved.",
        "The change may be earlier, in a release that could not be measured: 1.1.",
    ]


def gated(out, *faults, flags=()):
    return invoke(*arguments(out, *faults, flags=[*ONLY_STRICT, "--baseline", out, *flags]))


def stored(folder):
    files = [*folder.glob("[!.]*.*"), *folder.glob("journal/*")]
    return {path: path.read_bytes() for path in files}


def test_a_baseline_is_replaced_only_by_a_run_that_passes(tmp_path):
    sweep(tmp_path, flags=ONLY_STRICT)
    before = stored(tmp_path)
    result = gated(tmp_path, "drops_strict")
    assert (result.exit_code, stored(tmp_path)) == (1, before)
    assert f"The run is in {tmp_path / 'candidate'}" in result.stderr
    assert "  request:tools.strict: dropped 5/5" in result.stdout
    assert unclean(load_run(tmp_path / "candidate")) == {"tools.strict": "dropped"}
    assert (gated(tmp_path, flags=["--command", "false"]).exit_code, stored(tmp_path)) == (3, before)

    invoke(*arguments(tmp_path / "lossy", "drops_strict", flags=ONLY_STRICT))
    invoke("accept", tmp_path / "lossy", "-o", tmp_path / "accepted.toml")
    assert gated(tmp_path, "drops_strict", flags=["--accepted", tmp_path / "accepted.toml"]).exit_code == 0
    assert unclean(load_run(tmp_path)) == {"tools.strict": "dropped"}
    assert read_plan(tmp_path).started == load_run(tmp_path).provenance.started
    assert not (tmp_path / "candidate").exists()


@pytest.mark.parametrize(("outcome", "stopped"), [("preserved", "the budget was spent"), ("unsupported", "")])
def test_a_run_that_ended_early_or_measured_nothing_replaces_no_baseline(tmp_path, outcome, stopped):
    run = run_of([cell("seed", outcome)], stopped=stopped)
    assert store_place(tmp_path / "candidate", tmp_path, run, passed=True)[0] == tmp_path / "candidate"


def test_a_gate_does_not_resume_a_finished_run_of_a_program_that_may_have_changed(tmp_path):
    """The faults come from a file that no fingerprint takes for code."""
    (tmp_path / "none.toml").touch()
    command = shlex.join(["sh", "-c", f"exec {relay_command()} $(cat {tmp_path}/faults.txt)"])
    flags = [*ONLY_STRICT, "--command", command, "--resume", "--accepted", tmp_path / "none.toml"]
    for faults, status in (("", 0), ("drops_strict", 1)):
        (tmp_path / "faults.txt").write_text(faults)
        assert invoke(*arguments(tmp_path / "run", flags=flags)).exit_code == status


def test_resume_refuses_a_program_whose_code_has_changed(tmp_path):
    (tmp_path / "start.sh").write_text(f'exec {shlex.join(shlex.split(relay_command())[:3])} "$@"')
    (tmp_path / "module.py").write_text("")
    flags = [*ONLY_STRICT, "--resume", "--command", f"sh {tmp_path}/start.sh {{port}} {{upstream}} key"]
    words = arguments(tmp_path / "run", flags=flags)
    assert [invoke(*words).exit_code for _ in range(2)] == [0, 0]
    (tmp_path / "module.py").write_text("changed = True")
    result = invoke(*words)
    assert result.exit_code == 2
    assert "the gateway command@local" in result.stderr


def test_an_interrupted_run_leaves_its_baseline_whole(tmp_path):
    sweep(tmp_path, flags=ONLY_STRICT)
    before = stored(tmp_path)
    with spawn(arguments(tmp_path, flags=["--baseline", tmp_path, "--command", "sleep 60"])) as process:
        next(line for line in process.stderr if "starting" in line)
        process.send_signal(signal.SIGINT)
        assert f"The baseline in {tmp_path} was left as it was" in process.communicate()[1]
    assert (process.returncode, stored(tmp_path)) == (130, before)


def test_each_call_names_the_upstream_that_it_went_to(tmp_path):
    command = relay_command().replace("{upstream}", "{upstream.spare}")
    sweep(tmp_path, flags=[*ONLY_STRICT, "--command", command])
    calls = [call for each in read_evidence(tmp_path) for call in each.exchanges[0].backend]
    assert {call.upstream for call in calls} == {"spare"}
