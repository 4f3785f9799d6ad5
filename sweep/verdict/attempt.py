"""What a verdict needs to know of one attempt. Its bytes stay in the store."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sweep.store.records import FAILURES, Evidence, FindingRecord, Outcome, SdkNote

SMOKE = "smoke"
"""The family of a probe that is only asked to come through: the smoke test, and the control."""
CONTROL = "control"
"""The id of the plain probe where it is sent to learn what the route does whatever the probe."""

_PARTICULARS = re.compile(r" \(in all, .*|\d+", re.DOTALL)


def wording(finding: FindingRecord) -> str:
    """Its message without the positions and values that differ from probe to probe."""
    return _PARTICULARS.sub("", finding.message)


class FindingKey(NamedTuple):
    """What makes two findings, in any two probes of a route, the same one."""

    outcome: Outcome
    rule: str
    field: str
    owner: str
    blocking: bool
    detail: str

    @classmethod
    def of(cls, found: FindingRecord) -> "FindingKey":
        return cls(found.outcome, found.rule, found.field, found.owner, found.blocking, found.detail)

    @property
    def is_failure(self) -> bool:
        """Whether it counts against the gateway, and so must be rerun and shrunk."""
        return self.outcome in FAILURES


@dataclass(frozen=True, slots=True, kw_only=True)
class Attempt:
    """`evidence` is the id of its bytes, and empty for an attempt that is only remembered.

    `mishap` says how the client's call failed, where that is held against the gateway: `status 502`.
    A `planned` attempt was named by the plan, not by the search. `size` is that of the first of its
    `calls`, and `remark` is what its cell says beside the outcome. `forwarded` is the dialect that it
    was sent on in.
    """

    probe: str
    features: tuple[str, ...]
    evidence: str = ""
    findings: Mapping[FindingKey, Sequence[FindingRecord]] = field(default_factory=dict)
    mishap: str = ""
    planned: bool = False
    size: int = 0
    calls: int = 1
    log: str = ""
    remark: str = ""
    sdk_notes: Sequence[SdkNote] = ()
    forwarded: str = ""
    undone: Sequence[FindingRecord] = ()

    @classmethod
    def of(
        cls, evidence: Evidence, *, planned: bool = False, remark: str = "", sdk_notes: Sequence[SdkNote] = ()
    ) -> "Attempt":
        findings: dict[FindingKey, list[FindingRecord]] = {}
        for finding in evidence.findings:
            findings.setdefault(FindingKey.of(finding), []).append(finding)
        return cls(
            probe=CONTROL if evidence.family == SMOKE else evidence.probe,
            features=tuple(evidence.features),
            evidence=evidence.id,
            findings=findings,
            mishap=_mishap(evidence),
            planned=planned,
            size=len(evidence.exchanges[0].client.request.body),
            calls=len(evidence.exchanges),
            log=evidence.log,
            remark=remark,
            sdk_notes=sdk_notes,
            undone=evidence.undone,
            forwarded=next((call.dialect for call in reversed(evidence.exchanges[0].backend)), ""),
        )

    @property
    def is_blocked(self) -> bool:
        return any(key.blocking for key in self.findings)

    @property
    def is_error(self) -> bool:
        return any(key.outcome is Outcome.ERROR for key in self.findings)

    @property
    def is_invalid(self) -> bool:
        return any(key.outcome is Outcome.INVALID for key in self.findings)

    def hides(self, key: FindingKey, feature: str) -> bool:
        return any(feature in finding.hides for finding in self.findings[key])

    def wordings(self, key: FindingKey) -> set[str]:
        return set(map(wording, self.findings[key]))

    def discloses(self, key: FindingKey) -> bool:
        return all(finding.disclosed for finding in self.findings[key])


def _mishap(evidence: Evidence) -> str:
    """A key that leaked once has leaked, so a leak is never a mishap."""
    failures = [f for f in evidence.findings if f.outcome in FAILURES and f.outcome is not Outcome.LEAKED]
    if not failures:
        # A server error can also excuse a cell, which noise must not do.
        status = evidence.exchanges[0].client.status
        is_excused = any(f.outcome is Outcome.NO_EQUIVALENT for f in evidence.findings)
        return f"status {status}" if is_excused and status >= 500 else ""
    for client in (exchange.client for exchange in evidence.exchanges):
        if client.breakdown:
            return client.breakdown.value
        if not 200 <= client.status < 300:
            return f"status {client.status}"
    return next((finding.rule for finding in failures if finding.outcome is Outcome.CRASHED), "")
