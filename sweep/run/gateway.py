"""The sweep of one gateway: install, smoke test, then its units stage by stage."""

import asyncio
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import Any

from sweep.drivers.interface import Deployment, DriverLost, StartFailure
from sweep.errors import SweepError
from sweep.families.family import Family, Stage
from sweep.plan.probe import Probe
from sweep.rig.limits import files_exhausted
from sweep.rig.live import LiveMock
from sweep.rig.masking import Masker
from sweep.rig.mock import Mock
from sweep.rig.rig import Rig
from sweep.run.account import Account
from sweep.run.listener import Listener
from sweep.run.plan import RunPlan
from sweep.run.prober import OpenRoute, Prober
from sweep.run.replicas import Batch, Replicas, Room, most_instances
from sweep.run.sdk_notes import SdkCheck
from sweep.run.search import Search
from sweep.run.settings import Settings
from sweep.run.smoke import admit, smoke_test
from sweep.run.supervisor import Supervisor
from sweep.run.tasks import Job, in_turns
from sweep.store.journal import Journal
from sweep.store.records import Evidence, GatewayRecord
from sweep.verdict.attempt import Attempt
from sweep.verdict.cases import Cases
from sweep.verdict.decide import decide

SHARE_OF_SINGLES = 0.6
"""Of a unit's work: the rest is combinations, shrinking and reruns."""
_MOCK_LACKS = ", which the mock lacks. The 404 may have started a cooldown."


@dataclass(eq=False)
class _OpenUnit:
    """`supervisor` is that of the instance which has taken it, and `share` what is done of its `weight`."""

    route: OpenRoute
    family: Family
    cases: Cases[Any]
    weight: int
    supervisor: Supervisor
    search: Search[Any] = field(init=False)
    share: float = 0.0


class GatewaySweep:
    """Whatever happens to it, its `account` holds every planned cell once it is concluded."""

    def __init__(
        self,
        deployment: Deployment,
        plan: RunPlan,
        settings: Settings,
        listener: Listener,
        sdk_check: SdkCheck | None,
        width: int,
    ) -> None:
        self.deployment, self._plan, self._settings, self._width = deployment, plan, settings, width
        gateway = deployment.gateway
        self._masker = Masker(typed=(*gateway.selector, *gateway.settings))
        self.account = account = Account(deployment, plan, settings, self._masker.text)
        self._listener, self._announce = listener, partial(listener.state, gateway.label)
        self._replicas, self._most_instances = Replicas(self._new_supervisor, self._admit, self._announce), 1
        self._journal = Journal(settings.out, gateway.name, gateway.version)
        on_probe = partial(listener.probed, gateway.label)
        self._prober = Prober(self._journal, sdk_check, gateway.warning_header, on_probe)
        self._sdk_check = sdk_check
        self._units: list[_OpenUnit] = []
        self._cited: list[str] = []
        self.has_work, self._is_open = bool(account.unit_count), False
        self.weight = sum(
            plan.weight(f, route) for route in account.routes for f in account.families_of(route)
        )
        listener.planned(gateway.label, self.weight)

    @property
    def rigs(self) -> list[Rig]:
        return [supervisor.rig for supervisor in self._replicas.all]

    async def open(self) -> None:
        """Install, start and smoke-test it, unless that is done."""
        if not self._is_open:
            self._is_open = True
            await self._guarded(self._open)

    async def first_pass(self, room: Room) -> None:
        await self._guarded(partial(self._sweep, room, in_depth=False))

    async def finish(self, room: Room) -> None:
        await self._guarded(partial(self._sweep, room, in_depth=True))
        if self.has_work:
            self._end("done")

    async def close(self) -> None:
        await asyncio.to_thread(self.deployment.close)
        for rig in self.rigs:
            await rig.close()

    def conclude(self, earlier: GatewayRecord | None) -> None:
        """`earlier` is its record in the run that was resumed."""
        for unit in list(self._units):
            self._conclude(unit)
        routes = {route for rig in self.rigs for route in rig.mock.missing_routes}
        notes = {self._masker.text(f"It called {route}{_MOCK_LACKS}") for route in routes}
        restarts = sum((supervisor.restarts for supervisor in self._replicas.all), Counter[str]())
        if earlier:
            notes |= {note for note in earlier.notes if note.endswith(_MOCK_LACKS)}
            restarts.update(earlier.restarts)
        self.account.record.notes += sorted(notes)
        self.account.record.restarts = dict(sorted(restarts.items()))

    def evidence(self) -> Iterator[Evidence]:
        """A route's attempts together, as they are stored."""
        return map(self._prober.read, sorted(self._cited, key=lambda name: name.split(" ", 2)[:2]))

    def put_away(self, *, pack: bool) -> None:
        self._journal.close()
        if pack:
            self._journal.pack()

    async def _guarded(self, work: Job) -> None:
        """One gateway's failure never stops the others. A full disk stops them all."""
        if not self.has_work:
            return
        try:
            await work()
            return
        except SweepError:
            raise
        except Exception as error:
            if limit := files_exhausted(error):
                self.account.break_down(limit)
            elif isinstance(error, StartFailure):
                self.account.fail(error.stage, error.reason, error.log)
            elif isinstance(error, DriverLost):
                self.account.break_down(f"the driver failed: {error}")
            else:
                self.account.break_down(f"the rig failed: {error!r}")
        self._end(self.account.trouble_text)

    def _end(self, text: str) -> None:
        self.has_work = False
        self._listener.ended(self.account.label)
        self._announce(text)

    def _new_supervisor(self) -> Supervisor:
        models, live = sorted({route.model for route in self.deployment.gateway.routes}), self._settings.live
        mock = LiveMock(models, live) if live else Mock(models)
        rig = Rig(mock, self._settings.timeout + mock.slowest_answer, self._masker)
        return Supervisor(self.deployment, rig, self._width, self._announce)

    async def _admit(self, supervisor: Supervisor) -> None:
        await admit(supervisor, list(dict.fromkeys(unit.route for unit in self._units)))

    async def _open(self) -> None:
        account, first = self.account, self._replicas.first
        self._announce("installing")
        installed = await asyncio.to_thread(self.deployment.install)
        account.installed(installed)
        first.can_restart = installed.driver != "attach"
        if not self._settings.live:  # one mock counts the calls against the cap
            waits = self.deployment.gateway.waits
            self._most_instances = most_instances(installed, self._settings.replicas, waits=waits)
        for note in installed.news:
            self._announce(self._masker.text(note))
        self._prober.open()
        self._prepare_sdks()
        planned = [
            OpenRoute(route, account.key(route), self._plan.plain(route), route.dialect)
            for route in account.routes
            if account.families_of(route)
        ]
        working, reasons = await smoke_test(self._prober, first, planned)
        if reasons:
            called = first.rig.mock.unknown_route
            hint = f" (it called {called}, which is no dialect's path)" if called else ""
            log = await first.log()
            account.fail_smoke(
                {key: reason + hint for key, reason in reasons.items()}, log, every=not working
            )
        if not working:
            self._end(account.trouble_text)
        for route in working:
            account.forwards(route.route, route.forwarded)
            for family in account.families_of(route.route):
                cases = self._plan.cases(family, route.route, route.forwarded)
                if cases.singles():
                    unit = _OpenUnit(route, family, cases, self._plan.weight(family, route.route), first)
                    unit.search = Search(family, cases, partial(self._send, unit), self._settings.runs)
                    self._units.append(unit)
                await asyncio.sleep(0)

    def _prepare_sdks(self) -> None:
        """Which families a `--feature` is in is not known yet."""
        if self._sdk_check and not self._settings.features:
            routes, families_of = self.account.routes, self.account.families_of
            for client in {route.client for route in routes if any(f.streamed for f in families_of(route))}:
                self._sdk_check.prepare(client)

    async def _send(self, unit: _OpenUnit, probe: Probe, *, alone: bool, planned: bool) -> Attempt:
        return await self._prober.send(
            unit.supervisor, unit.route, unit.family, probe, alone=alone, planned=planned
        )

    async def _sweep(self, room: Room, *, in_depth: bool) -> None:
        batches = [
            Batch(sum(unit.weight for unit in units), partial(self._sweep_together, units, in_depth=in_depth))
            for units in _batched(self._units)
        ]
        at_once = self._settings.replicas is not None
        await self._replicas.work_off(batches, room, self._most_instances, at_once=at_once)

    async def _sweep_together(
        self, units: list[_OpenUnit], supervisor: Supervisor, *, in_depth: bool
    ) -> None:
        """What may stick to a gateway is swept one probe at a time, and to its end."""
        is_sticky = bool(units[0].family.sticky)
        width = 1 if is_sticky else self._width
        for unit in units:
            unit.supervisor = supervisor
        await in_turns(chain.from_iterable(unit.search.singles() for unit in units), width)
        if not in_depth:  # in depth, shrinking settles most of them
            await in_turns(chain.from_iterable(unit.search.untried() for unit in units), width)
        for unit in units:
            self._advance(unit, SHARE_OF_SINGLES)
        if in_depth or is_sticky:
            await in_turns(chain(*[await unit.search.combinations() for unit in units]), width)
            for unit in units:
                await unit.search.settle()
                if self._conclude(unit) & unit.family.sticky:
                    await supervisor.stop("it kept a caller's key")

    def _advance(self, unit: _OpenUnit, share: float) -> None:
        self._listener.advanced(self.account.label, (share - unit.share) * unit.weight)
        unit.share = share

    def _conclude(self, unit: _OpenUnit) -> set[str]:
        """Returns the rules that its cells fail."""
        self._units.remove(unit)
        route, attempts = unit.route.route, self._prober.release(unit.route, unit.family)
        if not attempts:  # a stopped run has hundreds of these, and their cells stay as planned
            return set()
        decision = decide(unit.cases, attempts, self.account.planned(route, unit.family))
        self.account.enter(route, unit.family, decision)
        self._cited += decision.cited
        self._advance(unit, 1.0)
        return {cause.finding.rule for cell in decision.cells for cause in cell.causes}


def _batched(units: list[_OpenUnit]) -> Iterator[list[_OpenUnit]]:
    """By stage, then by route. Probes of connections mostly wait, so those of all routes wait together.

    Streams come last in their batch, since they wait for the SDKs to load.
    """
    batches: dict[tuple[Stage, str], list[_OpenUnit]] = {}
    for unit in sorted(units, key=lambda unit: (unit.family.stage, unit.family.streamed)):
        stage = unit.family.stage
        batches.setdefault((stage, "" if stage is Stage.CONNECTIONS else unit.route.key), []).append(unit)
    return iter(batches.values())
