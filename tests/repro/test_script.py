"""The scripts themselves, run by a bare Python against the stand-in with and without its faults."""

import ast
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

from tests.report.pages import parse
from tests.sweeps.harness import RELAY, invoke, sweep

FAULTS = ["drops_strict", "drops_retry_after", "finishes_cut_streams", "refuses_top_k_beside_system"]
FAULTS += ["drops_signatures_of_history"]
CELLS = ["request:tools.strict", "request:top_k", "fault:retry-after", "fault:stream.cut"]
CELLS += ["round-trip:thinking.signature"]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def gateway(*words):
    """Gives the flags of a script for it."""
    port, mock = free_port(), free_port()
    command = [sys.executable, "-S", RELAY, str(port), f"http://127.0.0.1:{mock}", "key", *words]
    with subprocess.Popen(command) as process:
        try:
            while process.poll() is None:
                with socket.socket() as probe:
                    if not probe.connect_ex(("127.0.0.1", port)):
                        break
                time.sleep(0.02)
            yield ["--gateway", f"http://127.0.0.1:{port}", "--mock-port", str(mock)]
        finally:
            process.terminate()


def run(script, flags):
    return subprocess.run([sys.executable, "-I", "-S", script, *flags], capture_output=True, text=True)


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    folder = tmp_path_factory.mktemp("repro") / "run"
    features = [word for cell in (*CELLS, ":system") for word in ("--feature", cell.partition(":")[2])]
    made = sweep(folder, *FAULTS, family="request fault round-trip", flags=[*features, "--runs", 2])
    return folder, made.gateways[0].name


@pytest.fixture(scope="module")
def scripts(swept):
    paths = {cell: swept[0].with_name(f"{number}.py") for number, cell in enumerate(CELLS)}
    for cell, path in paths.items():
        result = invoke("repro", *swept, cell, "-o", path)
        assert result.exit_code == 0, result.output
    return paths


@pytest.mark.parametrize(("faults", "status"), [(FAULTS, 1), ([], 0)])
def test_a_script_fails_while_the_fault_shows_and_passes_once_it_is_gone(scripts, faults, status):
    with gateway(*faults) as flags:
        results = {cell: run(path, flags) for cell, path in scripts.items()}
    assert {cell: each.returncode for cell, each in results.items()} == dict.fromkeys(CELLS, status), results


def test_a_script_cannot_tell_if_the_set_up_is_wrong(scripts):
    nobody = ["--gateway", f"http://127.0.0.1:{free_port()}", "--mock-port", str(free_port())]
    results = [run(scripts[CELLS[0]], flags) for flags in (nobody, ["--gateway", "x", *nobody[2:]], [])]
    with gateway() as flags:
        results += [run(scripts[cell], [*flags[:2], *nobody[2:]]) for cell in CELLS[:3]]
    assert [each.returncode for each in results] == [2] * 6
    assert "did not reach the mock" in results[-1].stdout


def test_a_script_is_for_python_3_8_and_its_own_library(scripts):
    for path in scripts.values():
        nodes = list(ast.walk(ast.parse(path.read_text("ascii"), feature_version=(3, 8))))
        modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
        modules += [name.name for node in nodes if isinstance(node, ast.Import) for name in node.names]
        assert {name.partition(".")[0] for name in modules} <= sys.stdlib_module_names


def test_the_bug_report_holds_the_script(swept, scripts):
    tokens = parse(invoke("explain", *swept, CELLS[0], "--markdown").stdout)
    assert [token.content for token in tokens if token.info == "python"] == [scripts[CELLS[0]].read_text()]


def test_the_repeat_command_works_as_printed(swept, tmp_path):
    printed = invoke("explain", *swept, "request:top_k").stdout.partition("Repeat:")[2].splitlines()[0]
    shell = (
        f'sweep() {{ "{sys.executable}" -m sweep "$@"; }}; {printed} --out {tmp_path}/again --no-sdk-notes'
    )
    subprocess.run(["sh", "-c", shell], check=True, capture_output=True)
    assert "Outcome:  rejected" in invoke("explain", tmp_path / "again", swept[1], "top_k").stdout


def test_a_cell_without_a_fault_gets_no_script(swept, tmp_path):
    result = invoke("repro", *swept, "request:messages", "-o", tmp_path / "repro.py")
    assert result.exit_code == 2
    assert "it is preserved, so there is no fault to show" in result.stderr
    assert not (tmp_path / "repro.py").exists()
