"""Which failing cells of a route have one root cause. A pure function of its cells, in whatever order.

Every failing cause has a root: itself, or the cause that it repeats or follows from. The id of a defect is
made from what its root says and from the route without its version, so it is the same in the next run.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from sweep.store.records import (
    FAILURES,
    IMPACTS,
    TRAFFIC_FAMILIES,
    Cause,
    Cell,
    Impact,
    Outcome,
)
from sweep.verdict.echoes import fails_without_it, only_stood_by, origin_of, without_a_fallback
from sweep.verdict.failures import OF_EVERY_ERROR, Failure
from sweep.verdict.impact import impact_of


def with_defects(cells: Iterable[Cell]) -> list[Cell]:
    """The same cells in the same order, each failing one with its `defect`, `impact` and `echo`."""
    cells = list(cells)
    routes: dict[str, list[Failure]] = defaultdict(list)
    for cell in (cell for cell in cells if cell.outcome in FAILURES):
        routes[cell.route] += [Failure(cell, cause) for cause in cell.causes if cause.outcome in FAILURES]
    named = {key: cause for failures in routes.values() for key, cause in _named(failures)}
    return [
        _summed(cell, [named.get((id(cell), id(cause)), cause) for cause in cell.causes])
        if cell.outcome in FAILURES
        else cell
        for cell in cells
    ]


def _named(failures: list[Failure]) -> Iterator[tuple[tuple[int, int], Cause]]:
    failures.sort(key=lambda failure: failure.order)
    kinds: dict[tuple[str, ...], list[Failure]] = defaultdict(list)
    attempts: dict[str, list[Failure]] = defaultdict(list)
    for failure in failures:
        kinds[failure.kind].append(failure)
        attempts[failure.cause.evidence].append(failure)
    plain = [each for each in failures if each.cause.plain and each.cause.outcome != Outcome.FLAKY]
    traces = {
        each: origin
        for each in failures
        if (origin := origin_of(each, failures, plain, kinds[each.kind], attempts[each.cause.evidence]))
    }
    parents, echoes = {}, set()
    for failure in failures:
        kin, beside = kinds[failure.kind], attempts[failure.cause.evidence]
        if not failure.cell.sent_by:
            kin, beside = ([each for each in group if not each.cell.sent_by] for group in (kin, beside))
        if failure.cell.family not in TRAFFIC_FAMILIES:  # what stands alone is no trace of another's loss
            kin = [each for each in kin if each is failure or each not in traces]
        if origin := traces.get(failure):
            parents[failure] = origin
            if not failure.never_arrives:
                echoes.add(failure)
        elif first := _first_of_kind(failure, kin) or _same_block(failure, beside) or _cut(failure, beside):
            parents[failure] = first
        if only_stood_by(failure, kin) or (failure in parents and failure.finding.field in OF_EVERY_ERROR):
            echoes.add(failure)
        if fails_without_it(failure, kin):
            echoes.add(failure)
        if failure.cell.family == "fallback" and (origin := without_a_fallback(failure, failures)):
            if origin is not failure:
                parents[failure] = origin
            echoes.add(failure)
    for failure in failures:
        root, passed = failure, {failure}
        while root in parents and parents[root] not in passed:
            passed.add(root := parents[root])
        impact = impact_of(failure.finding, failure.cell.family)
        cause = replace(failure.cause, defect=root.name, impact=impact, echo=failure in echoes)
        yield (id(failure.cell), id(failure.cause)), cause


def _first_of_kind(failure: Failure, kin: Sequence[Failure]) -> Failure | None:
    """A reply and its stream twin, a feature and what depends on it, a feature and an agent that uses it."""
    return next((other for other in kin[: kin.index(failure)] if failure.repeats(other)), None)


def _same_block(failure: Failure, beside: Sequence[Failure]) -> Failure | None:
    """One block that was passed on untranslated breaks the contract in several ways."""
    finding = failure.finding
    if finding.outcome != Outcome.INVALID or not finding.source_path:
        return None
    earlier = (other for other in beside[: beside.index(failure)] if other.finding.outcome == finding.outcome)
    return next((other for other in earlier if other.finding.source_path == finding.source_path), None)


def _cut(failure: Failure, beside: Sequence[Failure]) -> Failure | None:
    """A stream without an ending has no stop reason."""
    if (failure.finding.outcome, failure.finding.field) != (Outcome.DROPPED, "stop"):
        return None
    return next((other for other in beside if other.finding.rule == "stream.no-ending"), None)


def _summed(cell: Cell, causes: list[Cause]) -> Cell:
    """A cell goes by its own cause that does most harm."""
    failing = [cause for cause in causes if cause.impact]
    if not failing:
        return cell
    worst = min(failing, key=lambda cause: (cause.echo, IMPACTS.index(cause.impact)))
    return replace(cell, causes=causes, defect=worst.defect, impact=worst.impact, echo=worst.echo)


@dataclass(frozen=True, slots=True)
class Defect:
    """`cause` is the one to show for it, and stands in the first of `cells`."""

    id: str
    impact: Impact
    cause: Cause
    cells: list[Cell]


def defects_of(cells: Iterable[Cell]) -> list[Defect]:
    """Of cells that went through `with_defects`. Worst first, and then those that fail most cells."""
    groups: dict[str, list[Failure]] = defaultdict(list)
    for cell in cells:
        for cause in (cause for cause in cell.causes if cause.defect):
            groups[cause.defect].append(Failure(cell, cause))
    defects = []
    for name, failures in groups.items():
        failures.sort(key=lambda each: (each.cause.echo, each.order))
        impact = min((each.cause.impact for each in failures if each.cause.impact), key=IMPACTS.index)
        distinct = {id(each.cell): each.cell for each in failures}
        defects.append(Defect(name, impact, failures[0].cause, list(distinct.values())))
    return sorted(defects, key=lambda defect: (IMPACTS.index(defect.impact), -len(defect.cells), defect.id))
