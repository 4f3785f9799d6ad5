"""From a ledger to cells. A pure reading of the attempts, so it holds at any moment of a run."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import msgspec

from sweep.families.translation import MODEL_REFUSES
from sweep.oracle.places import is_core
from sweep.plan.space import Row
from sweep.scheduler.ledger import Ledger, Witness, by_size
from sweep.scheduler.results import Fault, Result
from sweep.store.records import LOSSES, MEASURED, NOTHING_INVENTED, Cause, Cell, Evidence, SdkNote, Tally


class Decision:
    """`read` gives the evidence at an offset. `cited` collects the offsets of what the cells refer to."""

    def __init__(self, ledger: Ledger, read: Callable[[int], Evidence]) -> None:
        self._ledger, self._space, self._read = ledger, ledger.space, read
        self.cited: dict[str, int] = {}
        self._rows = by_size(ledger.attempts)
        self._noted = {row: notes for row in self._rows if (notes := ledger.attempts[row][0].sdk_notes)}
        self._witnesses = list(ledger.witnesses())
        self._charges: dict[str, list[Witness]] = defaultdict(list)
        for witness in self._witnesses:
            for feature in self._charged(witness):
                self._charges[feature].append(witness)

    def fill(self, cell: Cell) -> Cell:
        """The cell as measured. It comes back unchanged if no attempt bears on it."""
        feature = cell.feature
        carrier = self._smallest_carrier(feature)
        witnesses = self._charges.get(feature) or ([] if carrier else self._in_the_way(feature))
        measured = [witness for witness in witnesses if witness.fault.outcome != "error"]
        cell = msgspec.structs.replace(cell, sdk_notes=self._sdk_notes(feature))
        if witnesses and not measured:
            symptom = self._cause(witnesses[0], feature).finding
            return msgspec.structs.replace(cell, outcome="error", reason=symptom.message)
        if measured:
            causes = sorted((self._cause(witness, feature) for witness in measured), key=_rank)
            return with_causes(msgspec.structs.replace(cell, reason=""), causes)
        if carrier:
            evidence = self._cite(carrier).id
            return msgspec.structs.replace(cell, outcome="preserved", runs=1, evidence=evidence, reason="")
        return cell

    def _charged(self, witness: Witness) -> list[str]:
        fault, row = witness
        base, leaves = self._space.base, self._ledger.leaves(row)
        if fault.outcome == "invented":
            return [NOTHING_INVENTED]
        if owner := self._ledger.owner(fault):
            return [owner]
        if not self._ledger.is_minimal(witness):
            # No feature is known to trigger it. A row that was blocked and never shrunk says nothing at all.
            says_nothing = not fault.is_failure or (fault.blocking and self._ledger.is_steady(witness))
            return [] if says_nothing or not base else [base]
        if fault.outcome == "rejected":
            leaves = [leaf for leaf in leaves if not self._space.has_place(leaf)] or leaves
        return leaves or ([base] if base else [])

    def _smallest_carrier(self, feature: str) -> Result | None:
        """An attempt that is evidence about the feature."""
        own_row = self._ledger.own_row(feature)
        for row in self._rows:
            if own_row <= row:
                for result in self._ledger.attempts[row]:
                    if not result.is_blocked and not any(
                        feature in hidden for hidden in result.faults.values()
                    ):
                        return result
        return None

    def _in_the_way(self, feature: str) -> list[Witness]:
        """A feature that never came through shares the fate of what it depends on."""
        row = self._ledger.own_row(feature)
        return [
            Witness(fault, next((w.row for w in self._witnesses if w.fault == fault and w.row <= row), row))
            for result in self._ledger.attempts.get(row, ())[:1]
            for fault, hidden in result.faults.items()
            if fault.blocking or feature in hidden
        ]

    def _cause(self, witness: Witness, feature: str) -> Cause:
        fault, row = witness
        showing, leaves = self._ledger.showing(row, fault), self._ledger.leaves(row)
        evidence = self._cite(showing[0])
        owner = [fault.owner] if self._ledger.owner(fault) else []
        beside = [leaf for leaf in leaves if leaf not in self._ledger.own_row(fault.owner)]
        trigger = sorted(owner + beside) or [self._space.base or feature]
        return Cause(
            outcome=self._outcome(witness, feature),
            finding=next(symptom for symptom in evidence.findings if Fault.of(symptom) == fault),
            trigger=trigger,
            reproduced=len(showing),
            runs=len(self._ledger.attempts[row]),
            evidence=evidence.id,
            combination=len(trigger) > 1 and fault.is_failure and self._ledger.is_minimal(witness),
            disclosed=all(fault in result.disclosed for result in showing),
        )

    def _outcome(self, witness: Witness, feature: str) -> str:
        fault = witness.fault
        if not fault.is_failure:
            return fault.outcome
        if not self._ledger.is_steady(witness):
            return "flaky"
        is_inside_a_drop = fault.outcome == "dropped" and self._ledger.owner(fault) not in ("", feature)
        is_left_out = fault.outcome == "rejected" or is_inside_a_drop
        if fault.rule == MODEL_REFUSES or (is_left_out and not self._has_place(feature)):
            return "no-equivalent"
        return fault.outcome

    def _has_place(self, feature: str) -> bool:
        return feature == NOTHING_INVENTED or self._space.has_place(feature)

    def _sdk_notes(self, feature: str) -> list[SdkNote]:
        """Those of the feature's own probe. The base feature also takes those that need a combination."""
        if feature == NOTHING_INVENTED or self._space.family != "stream":
            return []
        noted = self._noted
        notes = {note.sdk: note for note in noted.get(self._ledger.own_row(feature), ())}
        if feature == self._space.base:
            for row in noted:
                is_new = len(self._ledger.leaves(row)) > 1 and not any(other < row for other in noted)
                for note in noted[row] if is_new else ():
                    message = f"{note.message} (with {', '.join(sorted(row))})"
                    notes.setdefault(note.sdk, msgspec.structs.replace(note, message=message))
        return list(notes.values())

    def _cite(self, result: Result) -> Evidence:
        evidence = self._read(result.offset)
        self.cited[evidence.id] = result.offset
        return evidence


def with_causes(cell: Cell, causes: list[Cause]) -> Cell:
    """The first cause decides. A warning about one loss does not disclose the others."""
    worst = causes[0]
    return msgspec.structs.replace(
        cell,
        outcome=worst.outcome,
        reproduced=worst.reproduced,
        runs=worst.runs,
        trigger=worst.trigger,
        disclosed=worst.disclosed and all(cause.disclosed for cause in causes if cause.outcome in LOSSES),
        evidence=worst.evidence,
        causes=causes,
    )


def _rank(cause: Cause) -> tuple[int, int]:
    return MEASURED.index(cause.outcome), len(cause.trigger)


def tally(ledger: Ledger, planned: Sequence[Row], strength: int) -> Tally:
    """Shrinking sends lossy probes by design, so only the `planned` rows count as translations."""
    firsts = [ledger.attempts[row][0] for row in planned if row in ledger.attempts]
    losses = [
        [fault for fault in result.faults if fault.outcome in LOSSES and fault not in result.disclosed]
        for result in firsts
        if not result.is_blocked
    ]
    covered, feasible = ledger.space.coverage(strength, ledger.came_through())
    return Tally(
        translations=len(losses),
        lossy=sum(map(bool, losses)),
        lossy_core=sum(any(is_core(fault.field) for fault in faults) for faults in losses),
        covered=covered,
        feasible=feasible,
    )
