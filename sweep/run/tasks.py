"""Running work side by side, so that none outlives a failure or a cancellation."""

import asyncio
import ctypes
import threading
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Sequence
from typing import Any, TypeAlias, TypeVar

Job: TypeAlias = Callable[[], Awaitable[object]]
T = TypeVar("T")


async def cancel(tasks: Sequence[asyncio.Task[Any]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


async def side_by_side(coroutines: Iterable[Coroutine[Any, Any, None]]) -> None:
    """Unlike a task group, it raises the first failure as itself."""
    tasks = [asyncio.create_task(coroutine) for coroutine in coroutines]
    try:
        await asyncio.gather(*tasks)
    finally:
        await cancel(tasks)


async def in_turns(jobs: Iterable[Job], width: int) -> None:
    """`width` jobs at a time. A job is taken only when its turn comes."""
    waiting = iter(jobs)

    async def work() -> None:
        for job in waiting:
            await job()

    await side_by_side(work() for _ in range(width))


async def in_thread(function: Callable[..., T], *arguments: object) -> T:
    """For pure computation, such as a library's building of an array: a cancellation ends the thread too."""
    running: set[int] = set()
    guard = threading.Lock()

    def compute() -> T:
        running.add(threading.get_ident())
        try:
            return function(*arguments)
        finally:
            with guard:
                running.clear()

    try:
        return await asyncio.to_thread(compute)
    except asyncio.CancelledError:
        with guard:
            for thread in running:
                stop = ctypes.py_object(asyncio.CancelledError)
                ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), stop)
        raise
