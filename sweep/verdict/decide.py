"""Cells as a pure function of a unit's attempts. It holds at any moment of a run."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from sweep.store.records import FAILURES, LOSSES, OUTCOMES, Cause, Cell, Hop, Outcome, Tally
from sweep.verdict.attempt import Attempt, wording
from sweep.verdict.cases import Cases, Charge
from sweep.verdict.failures import OF_EVERY_ERROR
from sweep.verdict.unit import C, Unit


@dataclass(frozen=True, slots=True)
class Decision:
    """`cited` are the ids of the evidence to keep with the cells."""

    cells: list[Cell]
    tally: Tally
    cited: list[str]


def decide(
    cases: Cases[C], attempts: Iterable[Attempt], planned: Sequence[Cell], *, sifted: bool = False
) -> Decision:
    """A planned cell on which no attempt bears comes back as it is."""
    unit = Unit(cases.case_of, attempts, sifted=sifted)
    features = [cell.feature for cell in planned if cell.outcome is not Outcome.UNSUPPORTED]
    charges = cases.charges(unit, features)
    cells, cited, plain = [], [], cases.control.id
    for cell in planned:
        if cell.feature in charges:
            causes = sorted((_cause(unit, charge, plain) for charge in charges[cell.feature]), key=_rank)
            carriers = cases.carriers(unit, cell.feature)
            elsewhere = [cause for cause in causes if _went_elsewhere(cause, carriers)]
            cited += [*(cause.evidence for cause in causes), *(attempt.evidence for attempt in carriers)]
            cell = _decided(cell, [cause for cause in causes if cause not in elsewhere], carriers)
            cell = cases.annotated(unit, replace(cell, reason=cell.reason or _aside(elsewhere)))
        cells.append(cell)
    tally = replace(cases.tally(unit), attempts=unit.count, noise=unit.noise())
    return Decision(cells, tally, list(dict.fromkeys(cited)))


def _cause(unit: Unit[C], charge: Charge[C], plain: str) -> Cause:
    key, case = charge.witness
    showing, runs = unit.showing(key, case), unit.runs(key, case)
    outcome = Outcome.NO_EQUIVALENT if charge.excused else key.outcome
    cited = showing if charge.shown_in is None else unit.showing(key, charge.shown_in)
    finding = min(cited[0].findings[key], key=lambda each: wording(each) in charge.usual)
    if charge.excused and key.outcome is Outcome.DROPPED:
        message = f"the target has no place for it; it went with {finding.owner or finding.field}"
        finding = replace(finding, message=message, native="")
    if charge.by_middle:
        message = f"the middle dialect has no place for it, and it is refused; {finding.message}"
        finding = replace(finding, message=message, hop=Hop.MIDDLE)
    elif charge.excused:  # the backend has no place, whichever hop of a chain acted on that
        finding = replace(finding, hop=None)
    return Cause(
        outcome=Outcome.FLAKY if key.is_failure and len(showing) < len(runs) else outcome,
        finding=finding,
        trigger=charge.trigger,
        reproduced=len(showing),
        runs=len(runs),
        evidence=cited[0].evidence,
        combination=charge.combination,
        disclosed=all(attempt.discloses(key) for attempt in showing),
        log=cited[-1].log,  # a rerun goes alone, so the end of the log is its own
        plain=showing[0].probe == plain,
        forwarded=cited[0].forwarded,
        inherited=charge.inherited,
    )


def _went_elsewhere(cause: Cause, carriers: Sequence[Attempt]) -> bool:
    """Whether a companion made the gateway choose another dialect than it does for the feature alone."""
    dialects = {cause.forwarded, *(attempt.forwarded for attempt in carriers[:1])} - {""}
    return len(cause.trigger) > 1 and len(dialects) > 1


def _aside(elsewhere: Sequence[Cause]) -> str:
    return "; ".join(
        f"{' + '.join(cause.trigger)} together go out as {cause.forwarded}, where {cause.finding.message}"
        for cause in elsewhere
        if cause.outcome in FAILURES
    )


def _rank(cause: Cause) -> tuple[int, bool, int, int]:
    """A steady failure of the cell's own feature comes before what only goes with it."""
    finding = cause.finding
    is_everywhere = cause.outcome is Outcome.INVALID and finding.field in OF_EVERY_ERROR
    is_gap = finding.rule == "text.whitespace" and finding.owner not in cause.trigger
    is_anothers = (is_everywhere or is_gap or cause.inherited) and cause.outcome in (*LOSSES, Outcome.CRASHED)
    return (
        OUTCOMES.index(Outcome.REJECTED if is_anothers else cause.outcome),
        is_anothers,
        OUTCOMES.index(cause.outcome),
        len(cause.trigger),
    )


def _decided(cell: Cell, causes: list[Cause], carriers: Sequence[Attempt]) -> Cell:
    """The worst cause decides. An error of ours clears nothing, nor undoes a failure that was seen."""
    errors = [cause for cause in causes if cause.outcome is Outcome.ERROR]
    causes = [cause for cause in causes if cause.outcome is not Outcome.ERROR]
    if errors and not any(cause.outcome in FAILURES for cause in causes):
        error = errors[0]
        return replace(cell, outcome=Outcome.ERROR, reason=error.finding.message, evidence=error.evidence)
    if not causes:
        if not carriers:
            return cell
        evidence, forwarded = carriers[0].evidence, carriers[0].forwarded or cell.forwarded
        undone = next((each.message for each in carriers[0].undone if each.owner == cell.feature), "")
        return replace(
            cell, outcome=Outcome.PRESERVED, runs=1, evidence=evidence, forwarded=forwarded, reason=undone
        )
    worst = causes[0]
    return replace(
        cell,
        outcome=worst.outcome,
        reproduced=worst.reproduced,
        runs=worst.runs,
        trigger=worst.trigger,
        # A warning about one loss does not disclose the others.
        disclosed=worst.disclosed and all(cause.disclosed for cause in causes if cause.outcome in LOSSES),
        evidence=worst.evidence,
        forwarded=worst.forwarded or cell.forwarded,
        causes=causes,
        reason="",
    )
