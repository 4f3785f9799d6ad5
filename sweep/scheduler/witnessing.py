"""What the units for real traffic share: repeated attempts at probes, and cells made of their witnesses."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

import msgspec

from sweep.plan.probe import Probe
from sweep.scheduler.cells import with_causes
from sweep.scheduler.lab import Lab, Lane
from sweep.scheduler.results import Fault, Result
from sweep.store.records import MEASURED, Cause, Cell, Evidence, FindingRecord

SHRUNK = ":shrunk-"
"""Stands in the id of every probe that is cut from a whole request."""
_GIST_LENGTH = 48
_LAST_KEYWORD = re.compile(r"(properties)\.[^.]*$|([^.]*?)(\[\d+\])*$")


class Trouble(NamedTuple):
    """One thing lost. `gist` tells two refusals apart by their words, and two schema keywords by name."""

    fault: Fault
    gist: str = ""

    @classmethod
    def of(cls, symptom: FindingRecord) -> "Trouble":
        if symptom.blocking:
            return cls(Fault.of(symptom), re.sub(r"\S*\d\S*", "", symptom.message)[:_GIST_LENGTH])
        keyword = _LAST_KEYWORD.search(symptom.source_path) if symptom.rule.startswith("schema.") else None
        return cls(Fault.of(symptom), keyword[1] or keyword[2] if keyword else "")

    def outcome(self, reproduced: int, runs: int) -> str:
        return "flaky" if self.fault.is_failure and reproduced < runs else self.fault.outcome


class Attempts:
    """`cited` collects the offsets of the evidence that cells refer to."""

    def __init__(self, lab: Lab, lane: Lane) -> None:
        self._lab, self._lane = lab, lane
        self._results: dict[str, list[Result]] = {}
        self._numbers: dict[str, int] = {}
        self._shown: dict[int, dict[Trouble, FindingRecord]] = {}
        self.cited: dict[str, int] = {}

    def of(self, probe: Probe) -> list[Result]:
        return self._results.get(probe.id, [])

    async def bring_to(self, probe: Probe, times: int, *, alone: bool = True) -> list[Result]:
        """An attempt that the rig spoiled in an earlier run is passed over, so that `--resume` mends it."""
        results = self._results.setdefault(probe.id, [])
        while len(results) < times:
            number = self._numbers[probe.id] = self._numbers.get(probe.id, -1) + 1
            is_old = self._lab.has_tried(self._lane, probe, number)
            result = await self._lab.trial(self._lane, probe, number, alone=alone)
            if not (is_old and any(fault.outcome == "error" for fault in result.faults)):
                results.append(result)
        return results

    def evidence(self, result: Result) -> Evidence:
        return self._lab.journal.read(result.offset)

    def shown_in(self, result: Result) -> dict[Trouble, FindingRecord]:
        """Each trouble with its first symptom."""
        if result.offset not in self._shown:
            shown = self._shown[result.offset] = {}
            for symptom in self.evidence(result).findings if result.faults else ():
                shown.setdefault(Trouble.of(symptom), symptom)
        return self._shown[result.offset]

    def shown_by(self, probe: Probe) -> dict[Trouble, FindingRecord]:
        """In any of its attempts."""
        return {trouble: each for result in self.of(probe) for trouble, each in self.shown_in(result).items()}

    def cause(self, feature: str, witness: Probe, trouble: Trouble) -> Cause:
        runs, fault = self.of(witness), trouble.fault
        showing = [result for result in runs if trouble in self.shown_in(result)]
        return Cause(
            outcome=trouble.outcome(len(showing), len(runs)),
            finding=self.shown_in(showing[0])[trouble],
            trigger=[feature],
            reproduced=len(showing),
            runs=len(runs),
            evidence=self._cite(showing[0]),
            disclosed=all(fault in result.disclosed for result in showing),
        )

    def decide(self, cell: Cell, causes: Iterable[Cause], carrier: Result) -> Cell:
        return decided(cell, causes, lambda: self._cite(carrier))

    def _cite(self, result: Result) -> str:
        name = self.evidence(result).id
        self.cited[name] = result.offset
        return name


def decided(cell: Cell, found: Iterable[Cause], cite_carrier: Callable[[], str]) -> Cell:
    """The worst cause decides. An error of the rig's leaves the cell unmeasured."""
    causes = list(found)
    if error := next((cause for cause in causes if cause.outcome == "error"), None):
        return msgspec.structs.replace(cell, outcome="error", reason=error.finding.message)
    if not causes:
        return msgspec.structs.replace(cell, outcome="preserved", runs=1, evidence=cite_carrier())
    causes.sort(key=lambda cause: (MEASURED.index(cause.outcome), cause.finding.field, cause.finding.rule))
    return with_causes(cell, causes)
