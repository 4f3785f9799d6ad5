"""Faults planted on random features, with and without noise, must come out as exactly their trigger."""

import os
import random

import pytest

from sweep.store.records import Outcome
from tests.verdict.simulation import (
    CLEAN,
    SPACE,
    at_a_limit,
    decided,
    failed,
    failing,
    lost,
    search,
    simulate,
)

SEEDS = range(int(os.environ.get("SWEEP_SEEDS", "6")))
FACTOR_OF = {name: factor.name for factor in SPACE.model.factors for name in factor.features}


def plant(chance):
    """One to three features that can meet, none of them needed by another."""
    while True:
        trigger = sorted(chance.sample(sorted(FACTOR_OF), chance.choice((1, 2, 2, 3))))
        are_apart = len({FACTOR_OF[name] for name in trigger}) == len(trigger)
        is_needed = any(a != b and a in SPACE.alone(b) for a in trigger for b in trigger)
        if are_apart and not is_needed and SPACE.allows(frozenset(trigger)):
            return trigger


def noisy(gateway, chance, share, statuses=(429, 500, 502)):
    return lambda features: failed(chance.choice(statuses)) if chance.random() < share else gateway(features)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("noise", [0, 0.05, 0.25])
@pytest.mark.parametrize("outcome", ["dropped", "rejected", "crashed"])
def test_a_planted_fault_comes_out_as_exactly_its_trigger(outcome, noise, seed):
    chance = random.Random(f"{outcome} {noise} {seed}")
    trigger = plant(chance)
    answer = {"dropped": lost(trigger[0]), "rejected": failed(400), "crashed": failed(500)}[outcome]
    gateway = noisy(lambda features: answer if features >= {*trigger} else CLEAN, chance, noise)
    # No array of pairs is sure to hold three features, so those are asked for by name.
    decision = simulate(gateway, asked=trigger if len(trigger) == 3 else ())
    cells = failing(decision)
    charged = {*trigger[:1]} if outcome == "dropped" else {*trigger}
    never_through = {name for name in SPACE.features if {*trigger} <= SPACE.alone(name)}
    assert charged <= cells.keys() <= charged | never_through
    for cell in cells.values():
        assert (cell.outcome, cell.trigger, len(cell.causes)) == (outcome, trigger, 1)
        assert cell.reproduced == cell.runs >= 5
    assert noise or not decision.tally.noise


def mates(chance):
    """The features of a shared probe that no other feature needs, in a random order."""
    needed = {need for name in SPACE.features for need in SPACE.alone(name) - {name}}
    shared = [sorted(filter(SPACE.shares_a_probe, row - needed)) for row in SPACE.first_rows(SPACE.features)]
    names = chance.choice([each for each in shared if len(each) > 2])
    return chance.sample(names, len(names))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", ["own", "unowned", "invalid", "rejected"])
def test_features_that_share_a_probe_answer_only_for_themselves_whenever_the_run_ends(kind, seed):
    chance = random.Random(f"{kind} {seed}")
    guilty = mates(chance)[:2]

    def gateway(features):
        met = [name for name in guilty if name in features]
        answers = {
            "own": (200, [finding for name in met for finding in lost(name)[1]]),
            "unowned": lost(""),
            "invalid": lost("", Outcome.INVALID),
            "rejected": failed(400),
        }
        return answers[kind] if met else CLEAN

    attempts = search(gateway)
    outcome = kind if kind in ("invalid", "rejected") else "dropped"
    found = {name: (cell.outcome, cell.trigger) for name, cell in failing(decided(attempts)).items()}
    assert found == {name: (outcome, [name]) for name in guilty}
    first = next(number for number, each in enumerate(attempts) if each.findings)
    for end in (first + 1, *chance.sample(range(len(attempts) - 15, len(attempts)), 2)):
        cells = failing(decided(attempts[:end]))
        assert (
            {name for name, cell in cells.items() if cell.outcome != "not-run"} <= {*guilty} <= cells.keys()
        )


@pytest.mark.parametrize("seed", SEEDS)
def test_a_loss_that_needs_a_variation_is_the_variations_whoever_owns_the_place(monkeypatch, seed):
    variation, *others = mates(random.Random(seed))
    monkeypatch.setattr(SPACE, "is_variation", variation.__eq__)
    attempts = search(lambda features: lost("messages") if variation in features else CLEAN)
    assert {name: cell.trigger for name, cell in failing(decided(attempts)).items()} == {
        variation: [variation]
    }
    first = next(number for number, each in enumerate(attempts) if each.findings)
    early = {cell.feature: cell.outcome for cell in decided(attempts[: first + 1]).cells}
    assert (early[variation], early["messages"]) == ("not-run", "preserved")
    assert {early[name] for name in others} <= {"not-run", "preserved"}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("share", [0.01, 0.1, 0.4])
def test_noise_alone_fails_no_cell_and_is_counted(share, seed):
    chance, made = random.Random(f"{share} {seed}"), []

    def gateway(features):
        made.append(chance.random() < share)
        return failed(502) if made[-1] else CLEAN

    decision = simulate(gateway)
    assert failing(decision) == {}
    assert (decision.tally.noise.get("status 502", 0), decision.tally.attempts) == (sum(made), len(made))
    assert decision.tally.covered == decision.tally.feasible


@pytest.mark.parametrize("noise", [0, 0.1])
@pytest.mark.parametrize("answer", [lost("top_k"), failed(503)])
def test_what_comes_and_goes_with_one_feature_is_flaky_on_its_own_cell(answer, noise):
    chance, calls = random.Random(1), iter(range(10**6))
    gateway = noisy(lambda f: answer if "top_k" in f and next(calls) % 2 == 0 else CLEAN, chance, noise)
    [cell] = failing(simulate(gateway)).values()
    assert (cell.feature, cell.outcome, cell.trigger) == ("top_k", "flaky", ["top_k"])


def test_a_loss_that_is_seen_once_claims_no_combination():
    seen = []

    def gateway(features):
        is_first = "top_k" in features and len(features) > 6 and not seen
        seen.extend([features] * is_first)
        return lost("top_k") if is_first else CLEAN

    [cell] = failing(simulate(gateway)).values()
    assert (cell.outcome, cell.reproduced, cell.trigger) == ("flaky", 1, ["top_k"])


def test_an_attempt_that_met_a_limit_of_the_rigs_is_made_again_or_is_an_error():
    once = iter([at_a_limit()])
    assert failing(simulate(lambda f: next(once, CLEAN) if "top_k" in f else CLEAN, ["top_k"])) == {}
    [cell] = failing(simulate(lambda f: at_a_limit() if "top_k" in f else CLEAN, ["top_k"])).values()
    assert (cell.feature, cell.outcome, cell.reason) == ("top_k", "error", "no files")
