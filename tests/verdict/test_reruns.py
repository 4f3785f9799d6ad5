"""A defect that fails many cells is rerun in full once, unless something comes and goes."""

from collections import Counter

import pytest

from sweep.families import FAMILIES
from sweep.store.records import FindingRecord, Outcome
from tests.verdict.simulation import CLEAN, failed, failing, lost, simulate

ASKED = ("status.400", "status.429", "status.500", "status.503")
WRONG_ENVELOPE = (200, [FindingRecord(outcome=Outcome.INVALID, rule="envelope")])


def counts(gateway, asked=ASKED, family="fault"):
    cells = failing(simulate(gateway, asked, family=FAMILIES[family]))
    return [(cell.outcome, cell.reproduced, cell.runs) for _, cell in sorted(cells.items())]


def test_each_cell_of_a_defect_says_how_often_it_was_seen():
    assert counts(lambda features: WRONG_ENVELOPE) == [("invalid", 5, 5)] + [("invalid", 2, 2)] * 3


@pytest.mark.parametrize("wavering", ASKED)
def test_one_that_comes_and_goes_is_flaky_and_has_all_the_others_rerun(wavering):
    calls = Counter()

    def gateway(features):
        calls.update(features)
        return CLEAN if wavering in features and calls[wavering] % 2 == 0 else WRONG_ENVELOPE

    expected = [("flaky", 3, 5) if name == wavering else ("invalid", 5, 5) for name in ASKED]
    assert counts(gateway) == expected


def test_a_failed_call_is_always_rerun_in_full():
    assert counts(lambda features: failed(500)) == [("crashed", 5, 5)] * 4


def test_two_losses_in_a_translation_are_both_rerun_in_full():
    def gateway(features):
        return 200, [each for name in ("top_k", "top_p") if name in features for each in lost(name)[1]]

    assert counts(gateway, ("top_k", "top_p"), "request") == [("dropped", 5, 5)] * 2
