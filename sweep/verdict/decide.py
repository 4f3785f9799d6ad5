"""Cells as a pure function of a unit's attempts. It holds at any moment of a run."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from sweep.store.records import FAILURES, LOSSES, OUTCOMES, Cause, Cell, Outcome, Tally
from sweep.verdict.attempt import Attempt
from sweep.verdict.cases import Cases, Charge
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
    cells, cited = [], []
    for cell in planned:
        if cell.feature in charges:
            causes = sorted((_cause(unit, charge) for charge in charges[cell.feature]), key=_rank)
            carriers = cases.carriers(unit, cell.feature)
            cited += [*(cause.evidence for cause in causes), *(attempt.evidence for attempt in carriers)]
            cell = cases.annotated(unit, _decided(cell, causes, carriers))
        cells.append(cell)
    tally = replace(cases.tally(unit), attempts=unit.count, noise=unit.noise())
    return Decision(cells, tally, list(dict.fromkeys(cited)))


def _cause(unit: Unit[C], charge: Charge[C]) -> Cause:
    key, case = charge.witness
    showing, runs = unit.showing(key, case), unit.runs(key, case)
    outcome = Outcome.NO_EQUIVALENT if charge.excused else key.outcome
    return Cause(
        outcome=Outcome.FLAKY if key.is_failure and len(showing) < len(runs) else outcome,
        finding=showing[0].findings[key][0],
        trigger=charge.trigger,
        reproduced=len(showing),
        runs=len(runs),
        evidence=showing[0].evidence,
        combination=charge.combination,
        disclosed=all(attempt.discloses(key) for attempt in showing),
        log=showing[-1].log,  # a rerun goes alone, so the end of the log is its own
    )


def _rank(cause: Cause) -> tuple[int, int]:
    return OUTCOMES.index(cause.outcome), len(cause.trigger)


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
        return replace(cell, outcome=Outcome.PRESERVED, runs=1, evidence=carriers[0].evidence, reason="")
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
        causes=causes,
        reason="",
    )
