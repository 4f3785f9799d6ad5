"""The mock that stands in front of a real backend.

A probe costs one real call. The answer is kept, and a gateway's retry or a rerun gets the same bytes, so
that a model's changing answers cannot make a steady loss look flaky. Smoke tests never leave the mock.
"""

import asyncio
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager

from sweep.errors import RigError
from sweep.plan.probe import Script
from sweep.rig.answers import UNSCRIPTED, Answer
from sweep.rig.mock import Mock
from sweep.store.bodies import bytes_of
from sweep.store.records import Breakdown, Call, Exchange
from sweep.traffic.backend import ANSWER_SECONDS, Backend, BackendDown
from sweep.traffic.live_probes import MOST_TOKENS

_STREAM_TYPES = ("text/event-stream", "application/x-ndjson")


class LiveMock(Mock):
    slowest_answer = ANSWER_SECONDS + MOST_TOKENS / 10

    def __init__(self, models: Sequence[str], backend: Backend) -> None:
        super().__init__(models)
        self._backend = backend
        self._asking = asyncio.Lock()
        self._kept: Answer | None = None

    @asynccontextmanager
    async def playing(self, script: Script, earlier: Iterable[Exchange]) -> AsyncIterator[None]:
        """One attempt at a time, on all gateways. A backend that is down ends the run."""
        async with self._backend.turn:
            self._check_backend()
            calls = (call for exchange in earlier for call in exchange.backend) if script.live else ()
            self._kept = next(
                (_as_answer(call) for call in calls if call.status and not call.breakdown), None
            )
            yield
        self._check_backend()

    async def answer(self, call: Call, script: Script) -> Answer:
        if not script.live:
            return await super().answer(call, script)
        async with self._asking:
            try:
                if call.dialect != self._backend.dialect:
                    spoken = self._backend.dialect
                    raise BackendDown(
                        f"the gateway spoke {call.dialect}, and the live backend speaks {spoken}"
                    )
                self._kept = self._kept or await self._ask(call)
            except BackendDown as down:
                call.break_down(Breakdown.RIG, str(down))
                return await super().answer(call, UNSCRIPTED)
            return self._kept

    async def _ask(self, call: Call) -> Answer:
        real = await self._backend.ask(call)
        stream = real.content_type in _STREAM_TYPES
        writes = real.chunks if stream else [b"".join(real.chunks)]
        return Answer(real.status, writes, {"content-type": real.content_type}, stream)

    def _check_backend(self) -> None:
        if self._backend.trouble:
            raise RigError(f"{self._backend.trouble}. No cell was written")


def _as_answer(call: Call) -> Answer:
    body = bytes_of(call.response)
    writes = [event + b"\n\n" for event in body.split(b"\n\n")[:-1]] if call.stream else []
    is_whole = b"".join(writes) == body and bool(writes)
    return Answer(call.status, writes if is_whole else [body], call.response.headers, call.stream)
