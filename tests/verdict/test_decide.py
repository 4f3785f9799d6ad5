"""Cells from attempts that are given, not searched for."""

from dataclasses import replace

import pytest

from sweep.plan.probe import MODEL
from sweep.store.records import Outcome
from sweep.verdict.attempt import CONTROL, SMOKE
from sweep.verdict.decide import decide
from sweep.verdict.rows import PLAIN
from sweep.verdict.whole_requests import WholeRequests
from tests.verdict.simulation import CLEAN, SPACE, at_a_limit, attempt, failed, lost, planned_cells, rows

TOP_K = SPACE.probe(frozenset({"top_k"}), MODEL)


def as_a_row(answers):
    attempts = [attempt(TOP_K, answer, number) for number, answer in enumerate(answers)]
    return decide(rows(), attempts, planned_cells(["top_k"])).cells[0]


def as_a_whole_request(answers):
    probe = replace(TOP_K, id="recorded:line-1", features=("line-1",))
    attempts = [attempt(probe, answer, number) for number, answer in enumerate(answers)]
    cases = WholeRequests("recorded", [], SPACE.probe(PLAIN, MODEL), "")
    return decide(cases, attempts, planned_cells(["line-1"])).cells[0]


@pytest.fixture(params=[as_a_row, as_a_whole_request])
def cell_of(request):
    return request.param


def test_a_stray_failure_is_no_evidence_about_a_loss(cell_of):
    cell = cell_of([lost("top_k"), failed(502), *[lost("top_k")] * 4])
    assert (cell.outcome, cell.reproduced, cell.runs, len(cell.causes)) == ("dropped", 5, 5, 1)


def test_an_error_of_ours_gives_way_to_any_measurement(cell_of):
    assert cell_of([at_a_limit()]).outcome == "error"
    assert cell_of([at_a_limit(), CLEAN]).outcome == "preserved"
    assert cell_of([at_a_limit(), lost("top_k")]).outcome == "dropped"


def test_a_cell_is_disclosed_only_if_every_loss_is_in_every_run(cell_of):
    warned, silent = lost("top_k", Outcome.ALTERED, disclosed=True), lost("top_k")
    assert cell_of([warned] * 5).disclosed
    assert not cell_of([warned, *[lost("top_k", Outcome.ALTERED)] * 4]).disclosed
    assert not cell_of([(200, warned[1] + silent[1])] * 5).disclosed


def test_no_attempt_leaves_a_cell_as_planned(cell_of):
    assert cell_of([]).outcome == "not-run"


def test_a_probe_of_many_calls_is_not_blamed_for_meeting_more_noise():
    control = replace(SPACE.probe(PLAIN, MODEL), id=CONTROL, family=SMOKE)
    plain = [attempt(control, CLEAN if number % 7 else failed(502), number) for number in range(150)]
    answers = [*[failed(502)] * 14, *[CLEAN] * 6] * 2

    def outcome(calls):
        own = [replace(attempt(TOP_K, answer, number), calls=calls) for number, answer in enumerate(answers)]
        return decide(rows(), plain + own, planned_cells(["top_k"])).cells[0].outcome

    assert (outcome(calls=1), outcome(calls=6)) == ("flaky", "preserved")
