"""Signals, kills, budgets, full disks and two sweeps at once."""

import errno
import os
import signal
import time

import psutil
import pytest

from sweep.store.folder import load_run, read_evidence, save_run
from sweep.store.journal import Journal, exclusive_use
from tests.sweeps.harness import FEW, TEMPERATURE, arguments, each, invoke, spawn, sweep, unclean, verdicts

FAULTS = ("drops_temperature", "refuses_top_k_beside_system", "is_slow")
SERIAL = ["--concurrency", 2, "--runs", 3, "--strength", 2]


def trials(out):
    return [(trial.probe, trial.attempt) for _, trial in Journal(out, "command", "local").trials()]


def sweep_until(out, count, flags=()):
    """A running sweep that has finished so many probes, and the processes that it has started."""
    process = spawn(arguments(out, *FAULTS, flags=[*SERIAL, *flags]))
    while len(trials(out)) < count:
        assert process.poll() is None, process.communicate()
        time.sleep(0.02)
    return process, psutil.Process(process.pid).children(recursive=True)


def are_gone(processes):
    _, alive = psutil.wait_procs(processes, timeout=3)
    return processes and all(process.status() == psutil.STATUS_ZOMBIE for process in alive)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_a_report_and_no_process(tmp_path, number):
    process, children = sweep_until(tmp_path / "run", 10, ["--matrix", tmp_path / "MATRIX.md"])
    process.send_signal(number)
    _, errors = process.communicate(timeout=60)
    assert process.returncode == 128 + number
    assert "Traceback" not in errors
    assert {"preserved", "not-run"} <= {cell.outcome for cell in load_run(tmp_path / "run").cells}
    assert "not-run" in (tmp_path / "MATRIX.md").read_text()
    assert are_gone(children)


def test_a_run_killed_again_and_again_resumes_to_the_cells_of_an_unbroken_one(tmp_path):
    out, orphans = tmp_path / "killed", []
    for count in (5, 40, 75):
        process, children = sweep_until(out, count, ["--resume"])
        process.kill()
        process.communicate()
        orphans += children
    with next(out.glob("journal/*.trials")).open("ab") as journal:
        journal.write(b'{"route":"torn')
    resumed = sweep(out, *FAULTS, flags=[*SERIAL, "--resume"])
    assert verdicts(resumed) == verdicts(sweep(tmp_path / "whole", *FAULTS, flags=SERIAL))
    assert sorted(trials(out)) == sorted(trials(tmp_path / "whole"))
    assert are_gone(orphans)


def test_resuming_a_finished_run_sends_nothing_and_keeps_what_its_journal_lacks(tmp_path):
    first = sweep(tmp_path, "drops_temperature", flags=FEW)
    first.provenance.seconds = 5000.0
    first.gateways[0].restarts = {"it died": 2}
    first.gateways[0].notes += [
        "It called GET /x, which the mock lacks. The 404 may have started a cooldown."
    ]
    save_run(tmp_path, first, list(read_evidence(tmp_path)))
    result = invoke(*arguments(tmp_path, "drops_temperature", flags=[*FEW, "--resume"]))
    assert "starting" not in result.stderr
    assert verdicts(load_run(tmp_path)) == verdicts(first)
    assert 5000 <= load_run(tmp_path).provenance.seconds < 10000
    assert load_run(tmp_path).gateways == first.gateways


@pytest.mark.parametrize(
    ("faults", "flags", "named"),
    [(["drops_strict"], [], "command@local"), ([], ["--strength", 2], "--strength")],
)
def test_resuming_with_other_terms_is_refused(tmp_path, faults, flags, named):
    first = sweep(tmp_path, family="reply")
    result = invoke(*arguments(tmp_path, *faults, family="reply", flags=["--resume", *flags]))
    assert result.exit_code == 2
    assert named in result.stderr
    assert load_run(tmp_path) == first


def test_a_budget_ends_the_run_with_its_report(tmp_path):
    run = sweep(tmp_path, *FAULTS, flags=["--concurrency", 1, "--runs", 1000, "--budget", "15s"])
    assert run.provenance.stopped == "the budget was spent"
    assert unclean(run)["temperature"] == "dropped"
    assert "not-run" not in unclean(run).values()  # breadth came before the reruns


def test_a_full_disk_leaves_the_earlier_run_and_matrix(tmp_path, monkeypatch):
    out, matrix = tmp_path / "run", tmp_path / "MATRIX.md"
    earlier = sweep(out, flags=["--matrix", matrix])
    page, write, room = matrix.read_text(), os.write, [50_000]

    def write_until_full(descriptor, content):
        if not isinstance(content, memoryview):
            return write(descriptor, content)
        if not room[0]:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        written = write(descriptor, content[: room[0]])
        room[0] -= written
        return written

    with monkeypatch.context() as patch:
        patch.setattr(os, "write", write_until_full)
        result = invoke(*arguments(out, "drops_temperature", flags=["--matrix", matrix]))
    assert result.exit_code == 4
    assert "No space left" in result.stderr
    assert (load_run(out), matrix.read_text()) == (earlier, page)
    assert unclean(sweep(out, "drops_temperature", flags=["--resume"])) == each(TEMPERATURE, "dropped")


def test_a_second_sweep_into_one_folder_is_refused(tmp_path):
    with exclusive_use(tmp_path):
        process = spawn(arguments(tmp_path))
        _, errors = process.communicate(timeout=60)
    assert process.returncode == 2
    assert "another sweep is writing here" in errors
