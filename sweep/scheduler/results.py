"""What the scheduler keeps in memory of an attempt. The bytes stay in the journal."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sweep.store.records import FindingRecord, SdkNote


class Fault(NamedTuple):
    """What makes two symptoms, in any two probes of a route, the same one."""

    outcome: str
    rule: str
    field: str
    owner: str
    blocking: bool

    @classmethod
    def of(cls, symptom: FindingRecord) -> "Fault":
        return cls(symptom.outcome, symptom.rule, symptom.field, symptom.owner, symptom.blocking)

    @property
    def is_failure(self) -> bool:
        """Whether it counts against the gateway, and so must be rerun and shrunk."""
        return self.outcome not in ("no-equivalent", "error")


_SHARED: dict[Fault, Fault] = {}
"""Thousands of attempts show the same few faults."""


@dataclass(frozen=True, slots=True)
class Result:
    """`faults` maps each fault to the features that it hides. `offset` finds the bytes."""

    faults: dict[Fault, tuple[str, ...]]
    disclosed: tuple[Fault, ...]
    offset: int
    digest: str
    sdk_notes: tuple[SdkNote, ...]

    @classmethod
    def of(
        cls,
        symptoms: Sequence[FindingRecord],
        offset: int,
        digest: str = "",
        sdk_notes: Sequence[SdkNote] = (),
    ) -> "Result":
        faults: dict[Fault, tuple[str, ...]] = {}
        for symptom in symptoms:
            fault = Fault.of(symptom)
            fault = _SHARED.setdefault(fault, fault)
            faults[fault] = (*faults.get(fault, ()), *symptom.hides)
        disclosed = tuple(Fault.of(symptom) for symptom in symptoms if symptom.disclosed)
        return cls(faults, disclosed, offset, digest, tuple(sdk_notes))

    @property
    def is_blocked(self) -> bool:
        return any(fault.blocking for fault in self.faults)
