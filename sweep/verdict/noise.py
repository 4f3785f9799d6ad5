"""Tells a failed call that its probe brings about from one that the route has whatever the probe.

A mishap that a probe always meets is the probe's, as long as nothing shows that it comes and goes. Once
something does, the probe's reruns are held against the plain probe's: the mishap is the probe's only if it
meets it far more often than chance allows. All else is noise.
"""

from collections.abc import Sequence
from math import comb
from typing import NamedTuple

from sweep.verdict.attempt import Attempt

CONTROL_TRIES = 150
"""Enough to meet a mishap of one call in thirty 99 times in 100."""
FEWEST_TRIES = 5
"""A mishap that is met once in so many attempts is not borne out."""
USUAL_TRIES = 20
MOST_TRIES = 60
CHANCE = 1e-6
"""Small, since a noisy route puts this question to hundreds of probes, and after each of their tries."""
SUSPECT = 0.01
"""A probe whose mishaps are this unlikely gets the most tries, which bad luck does not outlast."""
THROTTLED = "status 429"


class Blame(NamedTuple):
    """`on_probe` holds for the attempts so far. Unless `is_settled`, more of them may change it."""

    on_probe: bool
    is_settled: bool = True
    needs_control: bool = False


def blame(mishap: str, own: Sequence[Attempt], control: Sequence[Attempt], *, comes_and_goes: bool) -> Blame:
    met, tries = _count(mishap, own), len(own)
    always, control_met = met == tries, _count(mishap, control)
    if always and not comes_and_goes:
        return Blame(True, is_settled=tries > 1)
    if not always and mishap == THROTTLED:  # it asked us to come back, and then served the same probe
        return Blame(False)
    if mishap == THROTTLED and tries < FEWEST_TRIES:
        return Blame(False, is_settled=False)
    if not always and met == 1:
        return Blame(False, is_settled=tries >= FEWEST_TRIES)
    if len(control) < CONTROL_TRIES:
        return Blame(always and not control_met, is_settled=False, needs_control=tries > 1)
    # The first meeting is why the probe was picked, so only the others count. Each call can meet noise.
    again, calls = met - 1, sum(attempt.calls for attempt in own[1:])
    chance = _chance(again, calls, control_met, len(control))
    if chance < CHANCE:
        return Blame(True)
    if tries >= (MOST_TRIES if chance < SUSPECT else USUAL_TRIES):
        return Blame(always and calls < tries)
    is_ordinary = not always and again * len(control) <= control_met * calls
    return Blame(always and not control_met, is_settled=is_ordinary and tries >= FEWEST_TRIES)


def _count(mishap: str, attempts: Sequence[Attempt]) -> int:
    return sum(attempt.mishap == mishap for attempt in attempts)


def _chance(met: int, tries: int, control_met: int, control_tries: int) -> float:
    """Fisher's exact test: that the probe draws so many of the mishaps if both have one rate."""
    total = met + control_met
    ways = sum(comb(tries, k) * comb(control_tries, total - k) for k in range(met, min(tries, total) + 1))
    return ways / comb(tries + control_tries, total)
