"""The causes by which a cell is worse than it was. A cell's outcome shows only the worst of them."""

from typing import NamedTuple

from sweep.report.causes import cause_name
from sweep.store.records import FAILURES, LOSSES, TRAFFIC_FAMILIES, Cause, Cell, Outcome

STEADY_FAILURES = tuple(outcome for outcome in FAILURES if outcome != Outcome.FLAKY)


class Setback(NamedTuple):
    cause: Cause
    note: str


def steady_causes(cell: Cell) -> list[Cause]:
    return [cause for cause in cell.causes if cause.outcome in STEADY_FAILURES]


def _alike(cause: Cause, others: list[Cause]) -> list[Cause]:
    """Those of its outcome, field and rule."""
    kinds = [(each.finding.outcome, each.finding.field, each.finding.rule) for each in (cause, *others)]
    return [other for other, kind in zip(others, kinds[1:], strict=True) if kind == kinds[0]]


def _same(cause: Cause, others: list[Cause]) -> list[Cause]:
    return [other for other in _alike(cause, others) if other.finding.detail == cause.finding.detail]


def setbacks_of(old: Cell, new: Cell) -> list[Setback]:
    """Whatever else got better in it."""
    notes = ((cause, _how_it_is_worse(cause, old, new)) for cause in steady_causes(new))
    return [Setback(cause, note) for cause, note in notes if note]


def _how_it_is_worse(cause: Cause, old: Cell, new: Cell) -> str:
    before, now, name = steady_causes(old), steady_causes(new), cause_name(cause)
    earlier, alike = _same(cause, before), _alike(cause, before)
    if not any(each.finding.detail for each in alike) and len(alike) >= len(_alike(cause, now)):
        earlier = alike  # runs of format 1 have no details, so only their number can be compared
    if not earlier:
        if any(each.outcome == Outcome.FLAKY for each in _same(cause, old.causes)):
            return f"now in every run: {name}"
        return "" if _is_loss_turned_loud(cause, old, new) else f"now also {name}"
    if _has_spread(cause, earlier, _same(cause, now)):
        return f"now with {' + '.join(cause.trigger)}: {name}"
    if cause.outcome in LOSSES and not cause.disclosed and all(each.disclosed for each in earlier):
        return f"now with no warning: {name}"
    return ""


def _is_loss_turned_loud(cause: Cause, old: Cell, new: Cell) -> bool:
    """Refusing a feature is better than losing it in silence. Refusing an agent's whole request is not."""
    if cause.outcome != Outcome.REJECTED or new.family in TRAFFIC_FAMILIES:
        return False
    gone = [each for each in old.causes if each.outcome in LOSSES and not _alike(each, new.causes)]
    return any(set(each.trigger) <= set(cause.trigger) for each in gone)


def _has_spread(cause: Cause, earlier: list[Cause], now: list[Cause]) -> bool:
    """Whether it needs less than it did, or shows with a new trigger beside all the old ones.

    A trigger that only takes another's place may be what a partial fix left.
    """
    trigger, triggers = set(cause.trigger), [set(each.trigger) for each in earlier]
    if any(known <= trigger for known in triggers):
        return False
    still = [set(each.trigger) for each in now]
    return any(trigger < known for known in triggers) or all(known in still for known in triggers)
