"""The sweep's end of the relay: it keeps spare connections open, and joins each one used to its upstream."""

import asyncio
import threading
from collections.abc import Sequence

from sweep.drivers.docker.relay_program import Stream, splice_to
from sweep.drivers.interface import Upstream
from sweep.drivers.ports import LOOPBACK

SPARE_CONNECTIONS = 8
RETRY_SECONDS = 0.1


class Tunnel:
    def __init__(self, relay_port: int, greeting: str, upstreams: Sequence[Upstream]) -> None:
        self._relay_port, self._greeting, self._upstreams = relay_port, f"{greeting}\n".encode(), upstreams
        self._in_use: set[asyncio.Task[None]] = set()
        self._closed = asyncio.Event()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._serve())

    async def _serve(self) -> None:
        keepers = [asyncio.create_task(self._keep_one_spare()) for _ in range(SPARE_CONNECTIONS)]
        await self._closed.wait()
        for keeper in keepers:
            keeper.cancel()

    async def _keep_one_spare(self) -> None:
        while True:
            try:
                index, stream = await self._wait_for_a_call()
            except (OSError, EOFError):
                await asyncio.sleep(RETRY_SECONDS)
                continue
            task = asyncio.create_task(splice_to(*self._upstreams[index], stream))
            self._in_use.add(task)
            task.add_done_callback(self._in_use.discard)

    async def _wait_for_a_call(self) -> tuple[int, Stream]:
        reader, writer = await asyncio.open_connection(LOOPBACK, self._relay_port)
        try:
            writer.write(self._greeting)
            return (await reader.readexactly(1))[0], (reader, writer)
        except BaseException:
            writer.close()
            raise

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._closed.set)
        self._thread.join()
