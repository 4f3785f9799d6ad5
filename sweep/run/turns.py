"""Who may talk to a gateway when: several probes together or one alone, and none while it asks us to wait."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager


class Turns:
    def __init__(self, width: int) -> None:
        self.width = width
        self._in_flight = 0
        self._door = asyncio.Lock()
        self._left = asyncio.Event()
        self._quiet_until = 0.0

    def slow_down(self, seconds: float) -> None:
        """The calls that were turned away together halve the width once."""
        if time.monotonic() >= self._quiet_until:
            self.width = max(1, self.width // 2)
        self._quiet_until = max(self._quiet_until, time.monotonic() + seconds)

    def forget_wait(self) -> None:
        self._quiet_until = 0.0

    @property
    def wait(self) -> float:
        return max(0.0, self._quiet_until - time.monotonic())

    async def wait_out(self) -> None:
        while self.wait:
            await asyncio.sleep(self.wait)

    @asynccontextmanager
    async def together(self) -> AsyncIterator[None]:
        async with self._door:
            await self._until_fewer_than(lambda: self.width)
            self._in_flight += 1
        try:
            yield
        finally:
            self._in_flight -= 1
            self._left.set()

    @asynccontextmanager
    async def alone(self) -> AsyncIterator[None]:
        """Waits for those in flight, and keeps the door shut meanwhile."""
        async with self._door:
            await self._until_fewer_than(lambda: 1)
            yield

    async def _until_fewer_than(self, most: Callable[[], int]) -> None:
        while self._in_flight >= most():
            self._left.clear()
            await self._left.wait()
