"""A whole sweep: all gateways within the machine's means, under a budget and open to interruption."""

import asyncio
import platform
import signal
import threading
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

from sweep.accumulators.pool import Accumulators
from sweep.drivers.capacity import capacity_for
from sweep.drivers.interface import Deployment
from sweep.drivers.leftovers import clear_leftovers
from sweep.errors import InputError
from sweep.rig.limits import files_exhausted, raise_file_limit, room_for
from sweep.run.gateway import GatewaySweep
from sweep.run.listener import Listener
from sweep.run.plan import RunPlan
from sweep.run.replicas import MOST_UNASKED, Room
from sweep.run.sdk_notes import SdkCheck
from sweep.run.settings import Settings, usable_cores
from sweep.run.tasks import cancel, side_by_side
from sweep.store import journal
from sweep.store.folder import load_run, save_run
from sweep.store.records import MEASURED, Provenance, Run
from sweep.verdict import RULES_VERSION
from sweep.verdict.defects import with_defects

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
BUDGET_SPENT = "the budget was spent"


@dataclass(frozen=True, slots=True)
class Ending:
    """`signal` is the one that stopped the run, or 0. `breakdowns` are the rig's own failures."""

    run: Run
    signal: int
    breakdowns: list[str]

    @property
    def measured_anything(self) -> bool:
        return any(cell.outcome in MEASURED for cell in self.run.cells)


def run_sweep(
    deployments: Sequence[Deployment], settings: Settings, listener: Listener | None = None
) -> Ending:
    """Sweep, and write the run to `settings.out`. Bad input raises `InputError` before anything starts."""
    began = settings.began
    plan = RunPlan(settings)
    if (preview := plan.check([deployment.gateway for deployment in deployments])) and listener:
        listener.note(preview)
    plan.list_features([deployment.gateway for deployment in deployments])
    provenance = _provenance(settings, plan)
    with journal.exclusive_use(settings.out), ExitStack() as stack:
        terms = _terms(deployments, settings, provenance)
        # Shards are dealt by a route's place, which the rare ones would move.
        default = replace(settings, all_routes=False) if settings.shard[1] == 1 else settings
        provenance.started = journal.begin(
            settings.out,
            provenance.started,
            terms,
            resume=settings.resume,
            narrower=terms | _choices(default, provenance),
        )
        earlier = _stored_so_far(settings, provenance) if settings.resume else None
        clear_leftovers()
        accumulators = stack.enter_context(Accumulators()) if settings.sdk_notes else None
        sweep = _Sweep(deployments, plan, settings, listener or Listener(), accumulators, began)
        with _catching_signals(sweep.interrupt):
            asyncio.run(sweep.run())
            return sweep.store(provenance, earlier)


def _provenance(settings: Settings, plan: RunPlan) -> Provenance:
    index, count = settings.shard
    return Provenance(
        tool_version=version("gateway-sweep"),
        started=datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        probes=plan.digest,
        rules=RULES_VERSION,
        strength=settings.strength,
        runs=settings.runs,
        families=[family.name for family in plan.families],
        platform=f"{platform.system()} {platform.machine()}, {usable_cores()} cores, "
        f"Python {platform.python_version()}",
        shards=[f"{index}/{count}"] if count > 1 else [],
    )


def _stored_so_far(settings: Settings, provenance: Provenance) -> Run | None:
    """The run that is resumed, for what its journal lacks. A part that was killed has stored nothing."""
    try:
        stored = load_run(settings.out, like=())
    except InputError:
        return None
    return stored if stored.provenance.started == provenance.started else None


def _terms(deployments: Sequence[Deployment], settings: Settings, provenance: Provenance) -> dict[str, str]:
    gateways = {f"the gateway {each.gateway.label}": each.fingerprint for each in deployments}
    return gateways | _choices(settings, provenance)


def _choices(settings: Settings, provenance: Provenance) -> dict[str, str]:
    return {
        "the probes": provenance.probes,
        "the rules": provenance.rules,
        "--strength": str(settings.strength),
        "--runs": str(settings.runs),
        "--route": "all" if settings.all_routes else str(sorted(set(settings.routes))),
        "--family": str(provenance.families),
        "--feature": str(sorted(set(settings.features))),
        "--shard": str(settings.shard),
    }


@contextmanager
def _catching_signals(handle: Callable[[int], None]) -> Iterator[None]:
    """Until the run is stored, so that a second Ctrl-C cannot cost the report."""
    numbers = _STOP_SIGNALS if threading.current_thread() is threading.main_thread() else ()
    earlier = {number: signal.signal(number, lambda number, frame: handle(number)) for number in numbers}
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


class _Sweep:
    def __init__(
        self,
        deployments: Sequence[Deployment],
        plan: RunPlan,
        settings: Settings,
        listener: Listener,
        accumulators: Accumulators | None,
        began: float,
    ) -> None:
        self._deployments, self._plan, self._settings = deployments, plan, settings
        self._listener, self._accumulators, self._began = listener, accumulators, began
        self._gateways: list[GatewaySweep] = []
        self._signal, self._stopped = 0, ""
        self._wake: Callable[[], object] = lambda: None
        cores, by_memory, by_networks = capacity_for(deployments, usable_cores())
        jobs = settings.jobs or min(max(cores + 1, settings.replicas or 1), by_memory)
        widest = settings.concurrency or max((each.gateway.concurrency for each in deployments), default=1)
        running = min(jobs + (1 < jobs < by_memory), by_networks)
        # Those that mostly wait need no core, so they run beside the others where there is room.
        waiting = 0 if settings.jobs else MOST_UNASKED * sum(each.gateway.waits for each in deployments)
        wanted = max(running, min(running + waiting, by_memory, by_networks))
        in_all, self._widest = room_for(raise_file_limit(), wanted, widest)
        self._running = min(running, in_all)
        self._beside = in_all - self._running
        self._probing = min(jobs, self._running)

    def _width(self, deployment: Deployment) -> int:
        return min(self._settings.concurrency or deployment.gateway.concurrency, self._widest)

    def _on_loop_error(self, loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        """A mock that cannot accept a connection is heard of only here."""
        if limit := files_exhausted(context.get("exception")):
            for rig in (rig for gateway in self._gateways for rig in gateway.rigs):
                rig.mock.hit_limit(limit)
        else:
            loop.default_exception_handler(context)

    def interrupt(self, number: int) -> None:
        self._signal = self._signal or number
        self._wake()

    async def run(self) -> None:
        loop, interrupted = asyncio.get_running_loop(), asyncio.Event()
        loop.set_default_executor(ThreadPoolExecutor(4 * len(self._deployments) + 16))
        sdk_check = SdkCheck(self._accumulators) if self._accumulators else None
        self._gateways = [
            GatewaySweep(each, self._plan, self._settings, self._listener, sdk_check, self._width(each))
            for each in self._deployments
        ]
        loop.set_exception_handler(self._on_loop_error)
        self._wake = lambda: loop.call_soon_threadsafe(interrupted.set)
        work, waiting = asyncio.create_task(self._work()), asyncio.create_task(interrupted.wait())
        try:
            if not self._signal:
                await asyncio.wait(
                    (work, waiting), timeout=self._time_left(), return_when=asyncio.FIRST_COMPLETED
                )
            if work.done():
                work.result()
            else:
                self._stopped = "the run was interrupted" if self._signal else BUDGET_SPENT
                self._listener.note(f"Stopping: {self._stopped}.")
        finally:
            self._wake = lambda: None
            await cancel([work, waiting])
            await asyncio.gather(*(gateway.close() for gateway in self._gateways))
            if self._accumulators:
                self._accumulators.close()  # a worker that is being installed would hold up the exit

    def _time_left(self) -> float | None:
        """Less what stopping the gateways and writing the report will take."""
        budget = self._settings.budget
        if budget is None:
            return None
        reserve = min(budget / 3, 2 + 0.02 * sum(gateway.account.unit_count for gateway in self._gateways))
        return budget - reserve - (time.monotonic() - self._began)

    async def _work(self) -> None:
        if self._settings.budget is not None:
            await self._each(GatewaySweep.first_pass, close=False)
        await self._each(GatewaySweep.finish, close=True)

    async def _each(self, work: Callable[[GatewaySweep, Room], Awaitable[None]], *, close: bool) -> None:
        """While some gateways are probed, the next installs and starts. The slowest goes first.

        Room for a further instance of a gateway is given out once no other gateway waits for its first.
        """
        probing, running = asyncio.Semaphore(self._probing), asyncio.Semaphore(self._running)
        beside = asyncio.Semaphore(self._beside)

        @asynccontextmanager
        async def room() -> AsyncIterator[None]:
            async with running, probing:
                yield

        async def sweep(gateway: GatewaySweep) -> None:
            is_beside = bool(self._beside and gateway.deployment.gateway.waits)
            async with beside if is_beside else running:
                await gateway.open()
                if gateway.has_work:
                    async with nullcontext() if is_beside else probing:
                        await work(gateway, (lambda: beside) if is_beside else room)
                if close:
                    await gateway.close()

        # A manifest allows fewer probes in flight where the gateway is slow.
        ordered = sorted(self._gateways, key=lambda each: -each.weight / each.deployment.gateway.concurrency)
        await side_by_side(map(sweep, ordered))

    def store(self, provenance: Provenance, earlier: Run | None) -> Ending:
        records = {(each.name, each.version): each for each in earlier.gateways} if earlier else {}
        for gateway in self._gateways:
            record = gateway.account.record
            gateway.conclude(records.get((record.name, record.version)))
        accounts = [gateway.account for gateway in self._gateways]
        breakdowns = [f"{account.label}: {account.breakdown}" for account in accounts if account.breakdown]
        provenance.stopped = self._stopped or "; ".join(breakdowns) or self._settings.unread
        seconds_before = earlier.provenance.seconds if earlier else 0.0
        provenance.seconds = round(seconds_before + time.monotonic() - self._began, 1)
        if self._accumulators:
            provenance.sdks = self._accumulators.versions()
            for reason in self._accumulators.unavailable():
                self._listener.note(reason)
        run = Run(
            provenance=provenance,
            gateways=[account.record for account in accounts],
            routes=[record for account in accounts for record in account.route_records.values()],
            cells=with_defects(cell for account in accounts for cell in account.cells(self._stopped)),
            descriptions=self._plan.descriptions,
        )
        evidence = (each for gateway in self._gateways for each in gateway.evidence())
        save_run(self._settings.out, run, evidence, hurried=bool(self._stopped))
        for gateway in self._gateways:
            gateway.put_away(pack=not self._stopped)  # a stopped run must end at once
        return Ending(run, self._signal, breakdowns)
