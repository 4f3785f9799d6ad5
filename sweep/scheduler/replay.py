"""A stored run judged again by today's rules, with no gateway.

With its journal, every attempt is judged again. Without it, as for a tracked run, the witnesses and
controls are, and a cell that changes rests on that one attempt.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from sweep.families.assess import SMOKE
from sweep.plan.catalog import Catalog
from sweep.plan.space import Space
from sweep.scheduler.cells import Decision
from sweep.scheduler.lab import assess_safely
from sweep.scheduler.ledger import Ledger
from sweep.scheduler.provenance import rules_digest
from sweep.scheduler.replay_traffic import judged_again
from sweep.scheduler.results import Fault, Result
from sweep.store.folder import load_run, read_evidence
from sweep.store.journal import Journal, read_plan
from sweep.store.records import FAMILIES, MEASURED, NOTHING_INVENTED, TRAFFIC_FAMILIES, Cell, Evidence, Run


@dataclass(slots=True)
class Replay:
    """`evidence` is all that the new cells name. `kept` counts cells that today's probes cannot place."""

    run: Run
    evidence: dict[str, Evidence]
    changes: list[tuple[Cell, Cell]] = field(default_factory=list)
    judged: int = 0
    kept: int = 0


def replay(folder: Path, catalog: Catalog) -> Replay:
    run = load_run(folder)
    outcome = Replay(run, {evidence.id: evidence for evidence in read_evidence(folder)})
    places: dict[tuple[str, str], list[int]] = defaultdict(list)
    for index, cell in enumerate(run.cells):
        if cell.outcome in MEASURED or (cell.outcome == "error" and cell.causes):
            places[cell.route, cell.family].append(index)
    routes = {route.key: route for route in run.routes}
    for (key, family), attempts in _attempts(folder, run, list(outcome.evidence.values())):
        indices = places.get((key, family), [])
        if not indices:
            continue
        if family in TRAFFIC_FAMILIES:
            _replay_traffic(outcome, attempts, indices)
            continue
        route = routes[key]
        space = (
            catalog.space(family, route.client, route.forwarded, route.model) if family in FAMILIES else None
        )
        named = {run.cells[index].feature for index in indices} | {
            f for each in attempts for f in each.features
        }
        if space is None or not named <= {*space.features, NOTHING_INVENTED}:
            outcome.kept += len(indices)
        else:
            _replay_unit(outcome, space, attempts, indices)
    run.provenance.rules = rules_digest()
    cited = {
        name for cell in run.cells for name in (cell.evidence, *(cause.evidence for cause in cell.causes))
    }
    outcome.evidence = {name: evidence for name, evidence in outcome.evidence.items() if name in cited}
    return outcome


def _attempts(
    folder: Path, run: Run, cited: list[Evidence]
) -> Iterator[tuple[tuple[str, str], list[Evidence]]]:
    """By route and family, one gateway in memory at a time."""
    plan = read_plan(folder)
    has_journal = plan is not None and plan.started == run.provenance.started
    for gateway in run.gateways:
        by_offset: dict[int, Evidence] = {}
        for offset, trial in Journal(folder, gateway.name, gateway.version).trials() if has_journal else ():
            by_offset[offset] = trial.evidence or by_offset[trial.same_as]
        prefix = f"{gateway.name}@{gateway.version} "
        units: dict[tuple[str, str], list[Evidence]] = defaultdict(list)
        for evidence in list(by_offset.values()) or (each for each in cited if each.route.startswith(prefix)):
            if evidence.family != SMOKE:
                units[evidence.route, evidence.family].append(evidence)
        yield from units.items()


def _assess_again(outcome: Replay, attempts: list[Evidence]) -> list[Evidence]:
    again: dict[str, Evidence] = {}
    for evidence in attempts:
        if evidence.id not in again:
            assessment = assess_safely(evidence.family, evidence.exchanges, evidence.terms)
            again[evidence.id] = msgspec.structs.replace(
                evidence, findings=assessment.findings, unread=assessment.unread
            )
    outcome.judged += len(again)
    outcome.evidence |= again
    return [again[each.id] for each in attempts]


def _replay_traffic(outcome: Replay, attempts: list[Evidence], indices: list[int]) -> None:
    again = _assess_again(outcome, attempts)
    for index in indices:
        stored = outcome.run.cells[index]
        if (now := judged_again(stored, attempts, again)) != stored:
            outcome.run.cells[index] = now
            outcome.changes.append((stored, now))


def _replay_unit(outcome: Replay, space: Space, attempts: list[Evidence], indices: list[int]) -> None:
    before, after = _decision(space, attempts), _decision(space, _assess_again(outcome, attempts))
    for index in indices:
        stored = outcome.run.cells[index]
        blank = msgspec.structs.replace(
            stored, outcome="not-run", reason="no stored attempt bears on it", **_UNDECIDED
        )
        was, now = before.fill(blank), after.fill(blank)
        if _gist(was) != _gist(now):
            now.sdk_notes = stored.sdk_notes
            outcome.run.cells[index] = now
            outcome.changes.append((stored, now))


_UNDECIDED = {"reproduced": 0, "runs": 0, "trigger": [], "evidence": "", "causes": []}


def _decision(space: Space, attempts: Sequence[Evidence]) -> Decision:
    ledger = Ledger(space)
    for index, evidence in enumerate(attempts):
        ledger.add(space.row_of(evidence.features), Result.of(evidence.findings, index))
    return Decision(ledger, attempts.__getitem__)


def _gist(cell: Cell) -> tuple[str, list[Fault]]:
    return cell.outcome, sorted(Fault.of(cause.finding) for cause in cell.causes)
