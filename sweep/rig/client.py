"""The client: one bounded HTTP call, recorded whatever comes of it."""

import asyncio
import io

import aiohttp
from yarl import URL

from sweep.rig.limits import files_exhausted
from sweep.rig.wire import Oversize, plain_headers, read_body
from sweep.store.bodies import bytes_of, message_of
from sweep.store.records import Breakdown, Call

ANSWER_LIMIT = 32 * 1024 * 1024
"""Beyond the size of the request, which an error may quote."""
SECONDS_PER_BYTE = 1e-6
"""A large request is given a second more for each megabyte."""


class Client:
    """Use it inside a running event loop."""

    def __init__(self, timeout: float) -> None:
        self.timeout = timeout
        # A gateway may close an idle connection just as we reuse it, so ours are not idle for long.
        self._reusing = _session(aiohttp.TCPConnector(limit=0, keepalive_timeout=0.5))
        self._fresh = _session(aiohttp.TCPConnector(limit=0, force_close=True))
        self._session = self._reusing

    async def close(self) -> None:
        await self._reusing.close()
        await self._fresh.close()

    async def send(self, origin: str, call: Call, body: bytearray | None = None) -> None:
        """Send the call's request, and fill in its answer or its failure. `body` grows as that arrives."""
        headers: dict[str, str] = {}
        request, body = bytes_of(call.request), bytearray() if body is None else body
        sent = dict(call.request.headers)
        is_chunked = sent.pop("transfer-encoding", "") == "chunked"  # aiohttp writes the header itself
        timeout = self.timeout + int(len(request) * SECONDS_PER_BYTE)
        try:
            async with (
                asyncio.timeout(timeout),
                self._session.request(
                    call.method,
                    URL(origin + call.path, encoded=True),
                    headers=sent,
                    chunked=is_chunked or None,
                    data=io.BytesIO(request) if len(request) > 2**20 else request or None,
                    allow_redirects=False,
                ) as response,
            ):
                call.status, headers = response.status, plain_headers(response.headers)
                await read_body(response.content, body, ANSWER_LIMIT + 4 * len(request))
                if response.status >= 400:
                    response.close()  # some servers hang up after an error without saying so
        except TimeoutError:
            call.break_down(Breakdown.HANG, f"no complete answer within {timeout:g} s")
        except Oversize as error:
            call.break_down(Breakdown.NO_ANSWER, str(error))
        except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError) as error:
            what = "the answer broke off" if call.status else "no HTTP answer"
            call.break_down(Breakdown.NO_ANSWER, f"{what} ({type(error).__name__})")
            if limit := files_exhausted(error):
                call.break_down(Breakdown.LIMIT, limit)
            elif not call.status:
                self._session = self._fresh  # it may be one that closes kept-alive connections unannounced
        finally:  # a client that leaves keeps what it got
            headers.pop("date", None)  # it would make every rerun differ
            call.response = message_of(headers, bytes(body))


def _session(connector: aiohttp.TCPConnector) -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=connector,
        timeout=aiohttp.ClientTimeout(total=None),
        cookie_jar=aiohttp.DummyCookieJar(),
        skip_auto_headers=("accept-encoding",),
        headers={"user-agent": "gateway-sweep"},
    )
