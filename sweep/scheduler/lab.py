"""Makes attempts on one gateway: sends, judges and journals each, and never repeats a finished one."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial

from sweep.drivers.interface import Route
from sweep.families.assess import SMOKE, assess, judged_digest
from sweep.families.obstacles import blocked
from sweep.families.reading import Assessment
from sweep.families.steps import perform
from sweep.plan.probe import Probe
from sweep.scheduler.results import Result
from sweep.scheduler.sdk_notes import SdkCheck
from sweep.scheduler.supervisor import Supervisor
from sweep.store.journal import Journal, Trial
from sweep.store.records import Evidence, Exchange, Terms


@dataclass(frozen=True, slots=True, eq=False)
class Lane:
    """A route as the lab needs it. `plain` is its plain probe."""

    route: Route
    key: str
    plain: Probe
    forwarded: str


class Lab:
    def __init__(
        self,
        supervisor: Supervisor,
        journal: Journal,
        sdk_check: SdkCheck | None,
        warning_header: str,
        on_probe: Callable[[], None],
    ) -> None:
        self.supervisor, self.journal = supervisor, journal
        self._sdk_check, self._warning_header, self._on_probe = sdk_check, warning_header.lower(), on_probe
        self._results: dict[tuple[str, str], dict[tuple[str, int], Result]] = defaultdict(dict)
        """By route and family, then by probe and attempt."""

    def open(self) -> None:
        """Take over what the journal holds."""
        by_offset: dict[int, Result] = {}
        for offset, trial in self.journal.trials():
            by_offset[offset] = _result(trial, offset) if trial.evidence else by_offset[trial.same_as]
            self._results[trial.route, trial.family][trial.probe, trial.attempt] = by_offset[offset]
        self.journal.open()

    async def trial(
        self, lane: Lane, probe: Probe, attempt: int, *, alone: bool, twin: bool = False
    ) -> Result:
        results, key = self._results[lane.key, probe.family], (probe.id, attempt)
        if key not in results:
            steps = partial(perform, probe=probe, plain=lane.plain, twin=twin)
            if probe.family == SMOKE:
                exchanges = await self.supervisor.unguarded(lane.route, steps)
            else:
                exchanges = await self.supervisor.attempt(lane.route, steps, lane.plain, alone=alone)
            results[key] = await self._record(lane, probe, attempt, exchanges)
            self._on_probe()
        return results[key]

    def has_tried(self, lane: Lane, probe: Probe, attempt: int) -> bool:
        return (probe.id, attempt) in self._results[lane.key, probe.family]

    def forget(self, lane: Lane, family: str) -> None:
        self._results.pop((lane.key, family), None)

    async def _record(self, lane: Lane, probe: Probe, attempt: int, exchanges: list[Exchange]) -> Result:
        trial = Trial(
            route=lane.key,
            family=probe.family,
            probe=probe.id,
            attempt=attempt,
            digest=judged_digest(probe.family, exchanges),
        )
        for earlier in range(attempt):
            result = self._results[lane.key, probe.family].get((probe.id, earlier))
            if result and result.digest == trial.digest:
                trial.same_as = result.offset
                self.journal.append(trial)
                return result
        terms = _terms(lane, probe, exchanges)
        terms.warning_header = self._warning_header
        assessment = assess_safely(probe.family, exchanges, terms)
        trial.evidence = Evidence(
            id=f"{lane.key} {probe.id}" + (f" #{attempt}" if attempt else ""),
            route=lane.key,
            family=probe.family,
            features=list(probe.features),
            exchanges=exchanges,
            terms=terms,
            findings=assessment.findings,
            unread=assessment.unread,
        )
        if self._sdk_check and attempt == 0 and self._sdk_check.applies(probe, exchanges[0].client):
            trial.sdk_notes = await asyncio.to_thread(self._sdk_check.notes, probe, exchanges[0].client)
        return _result(trial, self.journal.append(trial))


def assess_safely(family: str, exchanges: Sequence[Exchange], terms: Terms) -> Assessment:
    """A fault of ours becomes an `error` cell. It must neither end the sweep nor accuse the gateway."""
    try:
        return assess(family, exchanges, terms)
    except Exception as error:
        logging.getLogger(__name__).debug("judging failed", exc_info=True)
        return Assessment([blocked("error", "rig", f"judging failed: {error!r}")])


def _terms(lane: Lane, probe: Probe, exchanges: list[Exchange]) -> Terms:
    terms = Terms(
        model=lane.route.model,
        model_refuses=[
            feature
            for feature, patterns in probe.refused_by_models.items()
            if any(fnmatchcase(lane.route.model, pattern) for pattern in patterns)
        ],
        owners=dict(probe.owners),
        fault=probe.script.fault or "",
        canaries=list(probe.canaries),
        then=probe.then or "",
        passes_key=lane.route.passes_key,
    )
    if not set(probe.features).isdisjoint(lane.route.passes_on):
        terms.canaries, terms.passes_key = [], True
    # The owners of a reply's paths hold only for the dialect that it was planned in.
    is_rerouted = any(call.dialect != lane.forwarded for call in exchanges[0].backend)
    if is_rerouted and probe.family in ("reply", "stream"):
        terms.owners = {path: owner for path, owner in terms.owners.items() if not path.startswith("events")}
    return terms


def _result(trial: Trial, offset: int) -> Result:
    assert trial.evidence is not None
    return Result.of(trial.evidence.findings, offset, trial.digest, trial.sdk_notes)
