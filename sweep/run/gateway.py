"""The sweep of one gateway: install, smoke test, then its units stage by stage."""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, groupby
from typing import Any

from sweep.drivers.interface import Deployment, DriverLost, StartFailure
from sweep.errors import SweepError
from sweep.families.family import Family
from sweep.rig.limits import files_exhausted
from sweep.rig.live import LiveMock
from sweep.rig.masking import Masker
from sweep.rig.mock import Mock
from sweep.rig.rig import Rig
from sweep.run.account import Account
from sweep.run.listener import Listener
from sweep.run.plan import RunPlan
from sweep.run.prober import OpenRoute, Prober
from sweep.run.sdk_notes import SdkCheck
from sweep.run.search import Search
from sweep.run.settings import Settings
from sweep.run.smoke import smoke_test
from sweep.run.supervisor import Supervisor
from sweep.run.tasks import Job, in_turns
from sweep.store.journal import Journal
from sweep.store.records import Evidence
from sweep.verdict.cases import Cases
from sweep.verdict.decide import decide


@dataclass(frozen=True, eq=False)
class _OpenUnit:
    route: OpenRoute
    family: Family
    cases: Cases[Any]
    search: Search[Any]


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
        self.deployment, self._plan, self._runs, self._width = deployment, plan, settings.runs, width
        gateway = deployment.gateway
        masker = Masker(typed=(*gateway.selector, *gateway.settings))
        self.account = Account(deployment, plan, settings, masker.text)
        self._announce = partial(listener.state, gateway.label)
        self._unit_done = partial(listener.unit_done, gateway.label)
        models = sorted({route.model for route in gateway.routes})
        mock = LiveMock(models, settings.live) if settings.live else Mock(models)
        self.rig = Rig(mock, settings.timeout + mock.slowest_answer, masker)
        self._supervisor = Supervisor(deployment, self.rig, width, self._announce)
        self._journal = Journal(settings.out, gateway.name, gateway.version)
        on_probe = partial(listener.probed, gateway.label)
        self._prober = Prober(
            self._supervisor, self.rig, self._journal, sdk_check, gateway.warning_header, on_probe
        )
        self._units: list[_OpenUnit] = []
        self._cited: list[str] = []
        self.has_work, self._is_open = bool(self.account.unit_count), False
        listener.planned(gateway.label, self.account.unit_count)

    async def open(self) -> None:
        """Install, start and smoke-test it, unless that is done."""
        if not self._is_open:
            self._is_open = True
            await self._guarded(self._open)

    async def first_pass(self) -> None:
        await self._guarded(partial(self._sweep, in_depth=False))

    async def finish(self) -> None:
        await self._guarded(partial(self._sweep, in_depth=True))
        if self.has_work:
            self.has_work = False
            self._announce("done")

    async def close(self) -> None:
        await asyncio.to_thread(self.deployment.close)
        await self.rig.close()

    def conclude(self) -> None:
        for unit in list(self._units):
            self._conclude(unit)
        for route in sorted(self.rig.mock.missing_routes):
            note = f"It called {route}, which the mock lacks. The 404 may have started a cooldown."
            self.account.record.notes.append(self.rig.masker.text(note))
        self.account.record.restarts = dict(sorted((+self._supervisor.restarts).items()))

    def evidence(self) -> Iterator[Evidence]:
        return map(self._prober.read, self._cited)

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
        self.has_work = False
        self._announce(self.account.trouble_text)

    async def _open(self) -> None:
        account = self.account
        self._announce("installing")
        installed = await asyncio.to_thread(self.deployment.install)
        account.installed(installed)
        self._supervisor.can_restart = installed.driver != "attach"
        for note in account.record.notes:
            self._announce(note)
        self._prober.open()
        planned = [
            OpenRoute(route, account.key(route), self._plan.plain(route), route.dialect)
            for route in account.routes
            if account.families_of(route)
        ]
        working, reasons = await smoke_test(self._prober, planned)
        if reasons:
            called = self.rig.mock.unknown_route
            hint = f" (it called {called}, which is no dialect's path)" if called else ""
            log = await self._supervisor.log()
            account.fail_smoke(
                {key: reason + hint for key, reason in reasons.items()}, log, every=not working
            )
        if not working:
            self.has_work = False
            self._announce(account.trouble_text)
        for route in working:
            account.forwards(route.route, route.forwarded)
            for family in account.families_of(route.route):
                cases = self._plan.cases(family, route.route, route.forwarded)
                if cases.singles():
                    search = Search(family, cases, partial(self._prober.send, route, family), self._runs)
                    self._units.append(_OpenUnit(route, family, cases, search))
            await asyncio.sleep(0)

    async def _sweep(self, *, in_depth: bool) -> None:
        in_order = sorted(self._units, key=lambda unit: unit.family.stage)
        for _, stage in groupby(in_order, key=lambda unit: unit.family.stage):
            units = list(stage)
            # What may stick to a gateway is swept a route at a time, and to its end.
            for batch in [[unit] for unit in units] if units[0].family.sticky else [units]:
                await self._sweep_together(batch, in_depth=in_depth or bool(units[0].family.sticky))
        await self._supervisor.stop()

    async def _sweep_together(self, units: list[_OpenUnit], *, in_depth: bool) -> None:
        width = 1 if units[0].family.sticky else self._width
        await in_turns(chain.from_iterable(unit.search.singles() for unit in units), width)
        if in_depth:
            await in_turns(chain(*[await unit.search.combinations() for unit in units]), width)
            for unit in units:
                await unit.search.settle()
                if self._conclude(unit) & unit.family.sticky:
                    await self._supervisor.stop("it kept a caller's key")

    def _conclude(self, unit: _OpenUnit) -> set[str]:
        """Returns the rules that its cells fail."""
        self._units.remove(unit)
        route, attempts = unit.route.route, self._prober.release(unit.route, unit.family)
        decision = decide(unit.cases, attempts, self.account.planned(route, unit.family))
        self.account.enter(route, unit.family, decision)
        self._cited += decision.cited
        self._unit_done()
        return {cause.finding.rule for cell in decision.cells for cause in cell.causes}
