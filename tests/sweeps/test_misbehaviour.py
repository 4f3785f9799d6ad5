"""Gateways that die, hang or flood. No result is lost, and no other probe is blamed."""

import sys

import pytest

from sweep.store.folder import load_run
from tests.sweeps.harness import FEW, TEMPERATURE, cell_of, each, invoke, sweep, unclean


@pytest.mark.parametrize(
    ("fault", "rule"),
    [
        ("dies_on_top_k", "died"),
        ("hangs_on_top_k", "hang"),
        ("drips_on_top_k", "hang"),
        ("floods_on_top_k", "no-answer"),
        ("babbles_on_top_k", "no-answer"),
    ],
)
def test_only_the_probe_that_does_it_is_crashed(tmp_path, fault, rule):
    run = sweep(tmp_path, fault, flags=["--runs", 2, "--timeout", "3s", *FEW])
    cell = cell_of(run, "top_k")
    assert unclean(run) == {"top_k": "crashed"}
    assert (cell.reproduced, cell.runs, cell.causes[0].finding.rule) == (2, 2, rule)


@pytest.mark.parametrize("fault", ["dies_every_fortieth_call", "yields_its_port_to_a_file_server"])
def test_a_gateway_that_goes_away_now_and_then_is_restarted_and_no_probe_is_blamed(tmp_path, fault):
    assert unclean(sweep(tmp_path, fault, "drops_temperature")) == each(TEMPERATURE, "dropped")


def test_a_gateway_that_stays_dead_is_given_up_with_its_log_and_keeps_what_was_measured(tmp_path):
    run = sweep(tmp_path, "dies_for_good_on_top_k", f"mark={tmp_path}/mark", flags=["--concurrency", 1])
    assert {cell.outcome for cell in run.cells} == {"preserved", "could-not-start"}
    assert cell_of(run, "top_k").outcome == "could-not-start"
    assert "3 starts in a row" in run.gateways[0].trouble.reason
    assert "nothing reached the mock" in run.gateways[0].trouble.reason
    assert "out of memory" in run.gateways[0].trouble.log


def test_a_program_that_exits_at_once_could_not_start_anywhere(tmp_path):
    matrix = tmp_path / "MATRIX.md"
    matrix.write_text("earlier")
    command = f"{sys.executable} -c 'print(\"no licence\"); exit(7)' {{port}} {{upstream}}"
    result = invoke(
        "run",
        "--command",
        command,
        "--route",
        "anthropic:openai-chat",
        "--out",
        tmp_path / "run",
        "--matrix",
        matrix,
    )
    run = load_run(tmp_path / "run")
    assert result.exit_code == 3
    assert {cell.outcome for cell in run.cells} == {"could-not-start"}
    assert "no licence" in run.gateways[0].trouble.log
    assert matrix.read_text() == "earlier"


def test_a_route_that_fails_its_smoke_test_is_not_scored_and_stops_no_other(tmp_path):
    run = sweep(
        tmp_path, "drops_is_error", family="reply", flags=["--route", "gemini:gemini", "--feature", "usage"]
    )
    outcomes = {(cell.client, cell.outcome) for cell in run.cells}
    assert outcomes == {("anthropic", "preserved"), ("gemini", "could-not-start")}
    assert run.routes[1].trouble.stage == "smoke"


def test_cells_follow_the_dialect_that_was_really_forwarded(tmp_path):
    run = sweep(tmp_path, "never_translates", route="anthropic:openai-chat", family="request reply")
    assert {(cell.backend, cell.forwarded, cell.outcome) for cell in run.cells} == {
        ("openai-chat", "anthropic", "preserved")
    }
