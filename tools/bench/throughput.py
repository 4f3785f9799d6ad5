"""Probes a second, judged and stored, against a bare replay of the same requests to the same instance.

The bare replay reads each answer and discards it, and its backend returns fixed bytes.
"""

import asyncio
import statistics
import tempfile
import time
from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from pathlib import Path

import aiohttp
from aiohttp import web

from sweep.dialects import dialect_of_path
from sweep.drivers.interface import Deployment, Instance, Upstreams
from sweep.drivers.selection import select
from sweep.families import FAMILIES, load_catalog
from sweep.families.reading import forwarded
from sweep.plan.probe import MODEL, Probe
from sweep.rig.masking import Masker
from sweep.rig.mock import Mock
from sweep.rig.rig import Rig
from sweep.run.prober import OpenRoute, Prober
from sweep.run.supervisor import Supervisor
from sweep.run.tasks import in_turns
from sweep.store.bodies import bytes_of
from sweep.store.journal import Journal, begin
from sweep.store.records import Call
from tools.bench.figures import Figure

TARGETS = {"litellm+default": (0.9, 3), "switchyard": (0.5, 15)}
"""The least ratio, and how many rounds to take the median of."""
DIALECTS = ("anthropic", "openai-chat", "openai-responses")


class SwitchableMock(Mock):
    canned: dict[str, bytes] | None = None

    async def _serve(self, upstream: str, request: web.BaseRequest) -> web.StreamResponse:
        if self.canned is None:
            return await super()._serve(upstream, request)
        await request.read()
        return web.Response(body=self.canned[dialect_of_path(request.path)], content_type="application/json")


class KeepingInstance:
    """A deployment that lets the bare replay reach the instance that it started."""

    def __init__(self, deployment: Deployment) -> None:
        self.mock_address, self._start = deployment.mock_address, deployment.start
        self.gateway = deployment.gateway

    def start(self, upstreams: Upstreams) -> Instance:
        self.instance = self._start(upstreams)
        return self.instance


def measure() -> Iterator[Figure]:
    for name, (least, rounds) in TARGETS.items():
        (deployment,) = select(gateways=[name], driver="process")
        with tempfile.TemporaryDirectory() as folder:
            try:
                deployment.install()
                rates = asyncio.run(_rates(deployment, Path(folder), rounds))
            finally:
                deployment.close()
        swept, bare = (statistics.median(each) for each in zip(*rates, strict=True))
        ratio = statistics.median(swept / bare for swept, bare in rates)
        detail = f"{swept:.0f} against {bare:.0f} a second"
        yield Figure(f"throughput on {deployment.gateway.name}", ratio, detail, at_least=least)


def _probes(deployment: Deployment) -> Iterator[tuple[OpenRoute, Probe]]:
    """The first pass of the request family, unstreamed, on the routes among three dialects."""
    for route in deployment.gateway.routes:
        if route.client in DIALECTS and route.backend in DIALECTS:
            space = load_catalog().space("request", route.client, route.backend)
            opened = OpenRoute(
                route, f"{route.client}:{route.backend}", space.probe(frozenset(), MODEL), route.backend
            )
            rows = dict.fromkeys(
                [*(space.row_of(space.alone(name)) for name in space.features), *space.rows(2)]
            )
            yield from ((opened, probe) for row in rows if not (probe := space.probe(row, MODEL)).stream)


async def _rates(deployment: Deployment, folder: Path, rounds: int) -> list[tuple[float, float]]:
    width, mock, kept = deployment.gateway.concurrency, SwitchableMock([]), KeepingInstance(deployment)
    rig, probes = Rig(mock, 60, Masker()), list(_probes(deployment))
    begin(folder, "", {}, resume=False)
    journal = Journal(folder, "bench", "0")
    prober = Prober(journal, None, "", lambda: None)
    send = partial(prober.send, Supervisor(kept, rig, width, lambda text: None))
    prober.open()
    family = FAMILIES["request"]
    sends = [partial(send, route, family, probe, alone=False, planned=True) for route, probe in probes]

    async def rate(jobs: list[Callable[[], Awaitable[object]]]) -> float:
        began = time.perf_counter()
        await in_turns(jobs, width)
        return len(jobs) / (time.perf_counter() - began)

    async def replay(session: aiohttp.ClientSession, call: Call, body: bytes) -> None:
        async with session.post(call.path, data=body, headers=call.request.headers) as response:
            await response.read()

    warm_up = [await each() for each in sends]
    exchanges = [prober.read(attempt.evidence).exchanges[0] for attempt in warm_up]
    answered = (call for each in reversed(exchanges) if (call := forwarded(each)))
    canned = {call.dialect: bytes_of(call.response) for call in answered}
    rates = []
    async with aiohttp.ClientSession(kept.instance.origin) as session:
        for _ in range(rounds):
            for opened in {opened for opened, _ in probes}:
                prober.release(opened, family)  # so that every probe is judged and stored afresh
            mock.canned = None
            swept = await rate(sends)
            mock.canned = canned
            calls = [each.client for each in exchanges]
            rates.append(
                (swept, await rate([partial(replay, session, c, bytes_of(c.request)) for c in calls]))
            )
    await rig.close()
    journal.close()
    return rates
