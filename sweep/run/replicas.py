"""Shares a gateway's work among instances of it, each with a mock of its own.

The batches wait in one line, in the order of their stages, so that each instance meets the stages in that
order. A further instance joins when the machine has room and enough work is left to pay for its start.
"""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager
from typing import NamedTuple, TypeAlias

from sweep.drivers.interface import Installed, Replication, StartFailure
from sweep.run.settings import usable_cores
from sweep.run.supervisor import Supervisor
from sweep.run.tasks import cancel

MOST_UNASKED = 4
"""The rig has one thread, which more instances would only wait for."""
STARTS_WORTH, SECONDS_WORTH = 2, 10.0
"""The least work that must be left for an instance: in the time of a start, and in seconds."""
BUSY_RIG = 0.6
"""The share of a core above which the rig, and not the gateway, sets the pace."""
_LOOK_EVERY_SECONDS = 1.0

Room: TypeAlias = Callable[[], AbstractAsyncContextManager[None]]
"""Waits until the machine has room for one more instance, and holds it."""


class Batch(NamedTuple):
    """Work that one instance does from end to end."""

    weight: float
    work: Callable[[Supervisor], Awaitable[None]]


class Line:
    """The batches that no instance has taken yet."""

    def __init__(self, batches: Sequence[Batch], clock: Callable[[], float] = time.monotonic) -> None:
        self.waiting, self._clock = deque(batches), clock
        self._under_way: list[tuple[float, float]] = []
        self._latest_pace = 0.0

    async def work_next(self, supervisor: Supervisor) -> None:
        batch = self.waiting.popleft()
        self._under_way.append(taken := (self._clock(), batch.weight))
        await batch.work(supervisor)
        self._under_way.remove(taken)
        self._latest_pace = self._pace(*taken)

    @property
    def seconds_left(self) -> float:
        """By the latest batches, as stages differ much in pace. One under way gives a lower bound."""
        paces = [self._latest_pace, *(self._pace(*taken) for taken in self._under_way)]
        return max(paces) * sum(batch.weight for batch in self.waiting)

    def _pace(self, began: float, weight: float) -> float:
        return (self._clock() - began) / max(weight, 1)


def most_instances(installed: Installed, asked: int | None, *, waits: bool) -> int:
    if installed.replication is Replication.NEVER:
        return 1
    unasked = MOST_UNASKED if waits else min(usable_cores(), MOST_UNASKED)
    return asked or (unasked if installed.replication is Replication.FREELY else 1)


class Replicas:
    """`all` has a supervisor for each instance that was ever wanted. The first is made at once."""

    def __init__(
        self,
        make: Callable[[], Supervisor],
        admit: Callable[[Supervisor], Awaitable[None]],
        announce: Callable[[str], None],
    ) -> None:
        self._make, self._admit, self._announce = make, admit, announce
        self.all = [make()]

    @property
    def first(self) -> Supervisor:
        return self.all[0]

    async def work_off(self, batches: Sequence[Batch], room: Room, most: int, *, at_once: bool) -> None:
        """Leaves every instance stopped. `at_once` starts the further ones whether or not they will pay."""
        line = Line(batches)
        joined: list[asyncio.Task[None]] = []

        async def work(supervisor: Supervisor) -> None:
            while line.waiting:
                await line.work_next(supervisor)
            await supervisor.stop()

        async def join(place: int) -> None:
            while line.waiting and not (at_once or await self._would_pay(line, place)):
                pass
            async with room():
                if line.waiting and (at_once or self._is_much_left(line, place)):
                    joined.append(further[place - 1])
                    if supervisor := await self._start(len(joined)):
                        await work(supervisor)

        further = [asyncio.create_task(join(place)) for place in range(1, min(most, len(batches)))]
        try:
            await work(self.first)
            await asyncio.gather(*joined)
        finally:
            await cancel(further)

    async def _would_pay(self, line: Line, place: int) -> bool:
        spent = time.thread_time()
        await asyncio.sleep(_LOOK_EVERY_SECONDS)
        is_rig_busy = time.thread_time() - spent > BUSY_RIG * _LOOK_EVERY_SECONDS
        return self._is_much_left(line, place) and not is_rig_busy

    def _is_much_left(self, line: Line, place: int) -> bool:
        least = max(STARTS_WORTH * self.first.start_seconds, SECONDS_WORTH)
        return line.seconds_left > place * least

    async def _start(self, place: int) -> Supervisor | None:
        """One that does not start costs no cell: the others do its work."""
        if place == len(self.all):
            self.all.append(self._make())
        try:
            await self._admit(self.all[place])
        except StartFailure as failure:
            self._announce(f"instance {place + 1} did not start: {failure.reason}")
            return None
        self._announce(f"instance {place + 1} joins")
        return self.all[place]
