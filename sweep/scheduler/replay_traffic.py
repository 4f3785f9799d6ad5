"""Cells of real traffic judged again: causes that no longer show go, and new ones take a stored witness."""

from collections import defaultdict
from collections.abc import Sequence

import msgspec

from sweep.scheduler.witnessing import SHRUNK, Trouble, decided
from sweep.store.records import Cause, Cell, Evidence, FindingRecord


def judged_again(cell: Cell, before: Sequence[Evidence], after: Sequence[Evidence]) -> Cell:
    """`before` and `after` are the attempts of the cell's route and family, with old and new symptoms."""
    cited = {_probe(name) for name in (cell.evidence, *(cause.evidence for cause in cell.causes))}

    def bears_on_it(evidence: Evidence) -> bool:
        return _probe(evidence.id) in cited or (
            SHRUNK not in evidence.id and evidence.features == [cell.feature]
        )

    attempts = list(filter(bears_on_it, after))
    was = {trouble for evidence in filter(bears_on_it, before) for trouble in _troubles(evidence)}
    now = dict.fromkeys(trouble for evidence in attempts for trouble in _troubles(evidence))
    if was == now.keys():
        return cell
    kept = {Trouble.of(cause.finding): cause for cause in cell.causes}
    causes = [cause for trouble, cause in kept.items() if trouble in now]
    causes += [_cause(cell.feature, trouble, attempts) for trouble in now if trouble not in was]
    blank = msgspec.structs.replace(cell, reproduced=0, runs=0, trigger=[], disclosed=False, causes=[])
    return decided(blank, causes, lambda: cell.evidence)


def _probe(evidence_id: str) -> str:
    return evidence_id.partition(" #")[0]


def _troubles(evidence: Evidence) -> dict[Trouble, FindingRecord]:
    return {Trouble.of(symptom): symptom for symptom in reversed(evidence.findings)}


def _cause(feature: str, trouble: Trouble, attempts: Sequence[Evidence]) -> Cause:
    by_probe: defaultdict[str, list[Evidence]] = defaultdict(list)
    for evidence in attempts:
        by_probe[_probe(evidence.id)].append(evidence)
    witnesses = (runs for runs in by_probe.values() if any(trouble in _troubles(each) for each in runs))
    runs = min(witnesses, key=lambda runs: len(runs[0].exchanges[0].client.request.body))
    showing = [each for each in runs if trouble in _troubles(each)]
    return Cause(
        outcome=trouble.outcome(len(showing), len(runs)),
        finding=_troubles(showing[0])[trouble],
        trigger=[feature],
        reproduced=len(showing),
        runs=len(runs),
        evidence=showing[0].id,
    )
