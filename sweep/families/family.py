"""What a family is made of."""

import logging
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Protocol

from sweep.drivers.interface import Route, Way
from sweep.families.harmless import clear_harmless
from sweep.families.hops import name_hops
from sweep.families.obstacles import blocked, obstacle
from sweep.families.reading import Assessment
from sweep.families.refused import would_be_refused
from sweep.families.withheld import mark_withheld, never_asked_for, terms_of_the_rest, withheld_in
from sweep.plan.loading import FamilyTraits
from sweep.plan.probe import Probe, Script
from sweep.store.records import ANSWER_FAMILIES, LOSSES, Evidence, Exchange, FindingRecord, Outcome, Terms
from sweep.traffic.samples import Sample
from sweep.verdict.attempt import SMOKE
from sweep.verdict.row_charges import MODEL_REFUSES


class Stage(IntEnum):
    """The order on each gateway: errors may set off cooldowns, and a caller's key may stick."""

    TRANSLATIONS = 0
    WHOLE_REQUESTS = 1
    CONNECTIONS = 2
    BAD_REQUESTS = 3
    BACKEND_ERRORS = 4
    KEYS = 5
    AGENTS = 6
    """Last, so that no log which another family stores can hold an agent's prompts."""


class Caller(Protocol):
    """One attempt on one route. All its calls share a number, as the turns of a conversation would."""

    async def send(
        self,
        body: bytes,
        script: Script,
        *,
        stream: bool = False,
        headers: Mapping[str, str] | None = None,
        model: str = "",
    ) -> Exchange: ...

    @property
    def dialect(self) -> str: ...

    @property
    def route(self) -> Route: ...

    def by_way_of(self, way: Way, *, second: Script | None = None) -> "Caller": ...

    def under(self, model: str) -> "Caller": ...

    async def watch(self, probe: Probe) -> Exchange: ...

    async def leave(self, probe: Probe) -> Exchange: ...

    async def crowd(self, probe: Probe, size: int) -> list[Exchange]: ...

    async def visit(self, path: str, probe: Probe, body: bytes = b"") -> Exchange: ...

    def successor(self) -> "Caller": ...

    async def visit_health(self) -> list[Exchange]: ...

    async def visit_models(self) -> list[Exchange]: ...


@dataclass(frozen=True)
class Traffic:
    """The whole requests that a run is given, and the dialect of its live backend."""

    profiles: Sequence[Sample] = ()
    recorded: Sequence[Sample] = ()
    live: str = ""
    agents: Sequence[Sample] = ()


class Steps(Protocol):
    async def __call__(self, caller: Caller, probe: Probe, plain: Probe) -> list[Exchange]:
        """Makes one attempt at the probe. `plain` is the route's plain probe."""


async def send_once(caller: Caller, probe: Probe, plain: Probe) -> list[Exchange]:
    return [await caller.send(probe.body, probe.script, stream=probe.stream, headers=probe.headers)]


@dataclass(frozen=True, kw_only=True)
class Family(FamilyTraits):
    """`assess` needs only the stored bytes of an attempt that `steps` made.

    With `samples`, its probes are those whole requests, and else rows of features. They are sent `alone` or
    several at a time. A finding of a `sticky` rule may outlast its probe, and calls for a fresh gateway.
    It has no cells on a route that it is not for. `remark` is what a cell says beside its outcome.
    Without `reruns`, a witness is sent once whatever `--runs` says. `needs_answer` says which probes of
    the client's rest on the backend's taking the request, as all of a family of answers do.
    """

    stage: Stage
    assess: Callable[[Sequence[Exchange], Terms], Assessment]
    steps: Steps = send_once
    samples: Callable[[Traffic, Route], Sequence[Sample]] | None = None
    is_for: Callable[[Route], bool] = lambda route: True
    by_default: bool = True
    alone: bool = False
    reruns: bool = True
    live: bool = False
    keeps_log: bool = True
    names_hops: bool = True
    sticky: frozenset[str] = field(default_factory=frozenset)
    needs_answer: Callable[[Terms], bool] = lambda terms: False
    remark: Callable[[Sequence[Exchange]], str] = lambda exchanges: ""

    def judge(self, evidence: Evidence) -> None:
        """Fills in the findings. A fault of ours must neither end the sweep nor accuse the gateway."""
        judge = _assess_plain if evidence.family == SMOKE else self._assess_as_answered
        try:
            assessment = judge(evidence.exchanges, evidence.terms)
            if evidence.terms.hops and self.names_hops:
                name_hops(assessment, evidence, judge)
        except Exception as error:
            logging.getLogger(__name__).debug("judging failed", exc_info=True)
            assessment = Assessment([blocked(Outcome.ERROR, "rig", f"judging failed: {error!r}")])
        if evidence.terms.warning_header:
            _mark_disclosed(assessment.findings, evidence.exchanges, evidence.terms)
        evidence.findings, evidence.unread = assessment.findings, assessment.unread
        evidence.undone = assessment.undone

    def _assess_as_answered(self, exchanges: Sequence[Exchange], terms: Terms) -> Assessment:
        """An answer is judged by what the backend sent, which may be less than the probe's script."""
        is_answer = self.judges_answers and self.rated
        if is_answer and (unasked := never_asked_for(exchanges[0], terms, self.name)):
            return Assessment([unasked])
        withheld = withheld_in(exchanges[0], self.name) if is_answer else {}
        assessment = self.assess(exchanges, terms_of_the_rest(terms, withheld) if withheld else terms)
        is_told = any(each.loud for each in assessment.findings)  # as a round trip does of its own turns
        is_open = (is_answer or self.needs_answer(terms)) and not is_told
        if is_open and (refused := would_be_refused(exchanges[0], terms)):
            return Assessment([refused])
        if withheld:
            mark_withheld(assessment, withheld, exchanges[0], terms)
        if self.name in ANSWER_FAMILIES:
            clear_harmless(assessment, exchanges[0])
        return assessment


def _assess_plain(exchanges: Sequence[Exchange], terms: Terms) -> Assessment:
    return Assessment(list(filter(None, map(obstacle, exchanges))))


SMOKE_TEST = Family(name=SMOKE, stage=Stage.TRANSLATIONS, assess=_assess_plain)


def _mark_disclosed(findings: Sequence[FindingRecord], exchanges: Sequence[Exchange], terms: Terms) -> None:
    warnings = " ".join(each.client.response.headers.get(terms.warning_header, "") for each in exchanges)
    for finding in findings:
        finding.disclosed = finding.outcome in LOSSES and _is_named(finding, warnings)
        if finding.disclosed and finding.outcome is Outcome.DROPPED and finding.owner in terms.model_refuses:
            finding.outcome, finding.rule, finding.disclosed = Outcome.NO_EQUIVALENT, MODEL_REFUSES, False
            finding.message, finding.native = f"{finding.owner} is left out, as {terms.model} refuses it", ""


def _is_named(finding: FindingRecord, warnings: str) -> bool:
    """A warning about something else discloses nothing. `top_k` and `topK` are one name."""
    names = (finding.field.rpartition(".")[2], finding.owner.rpartition(".")[2])
    said = warnings.lower().replace("_", "")
    return any(name and re.search(rf"\b{re.escape(name.lower().replace('_', ''))}\b", said) for name in names)
