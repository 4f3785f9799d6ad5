"""A port of the mock, which can be shut for a while."""

import asyncio
import socket
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web
from tenacity import retry, retry_if_exception_type, stop_after_delay, wait_fixed

_BACKLOG = 256


class Port:
    """Raises `OSError` if the address cannot be had."""

    def __init__(self, server: web.Server, address: tuple[str, int]) -> None:
        self._server, self._runner = server, web.ServerRunner(server, shutdown_timeout=0.05)
        self._socket = socket.create_server(address, backlog=_BACKLOG)
        self.address: tuple[str, int] = (address[0], self._socket.getsockname()[1])

    async def open(self) -> None:
        await self._runner.setup()
        await self._listen()

    async def close(self) -> None:
        await self._runner.cleanup()

    @asynccontextmanager
    async def refusing(self) -> AsyncIterator[None]:
        """As a server that is down: kept-alive connections end, and new ones are refused."""
        for site in list(self._runner.sites):
            await site.stop()
        for connection in self._server.connections:
            connection.force_close()
        await asyncio.sleep(0)
        # Bound but not listening, the port stays ours. Only Linux then refuses; others drop the call.
        keeps_port = sys.platform == "linux"
        if keeps_port:
            await self._bind()
        try:
            yield
        finally:
            if not keeps_port:
                await self._bind()
            await self._listen()

    async def _listen(self) -> None:
        await web.SockSite(self._runner, self._socket, backlog=_BACKLOG).start()

    # A process that is being started holds a copy of the old socket for a moment.
    @retry(
        retry=retry_if_exception_type(OSError), wait=wait_fixed(0.02), stop=stop_after_delay(5), reraise=True
    )
    async def _bind(self) -> None:
        self._socket.close()
        self._socket = socket.socket()
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._socket.bind(self.address)
