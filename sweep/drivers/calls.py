"""Single HTTP calls for health checks and seeding: no proxy, no redirect, and limits on time and size."""

import http.client
import socket
import threading
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from email.message import Message
from urllib.parse import quote, urlsplit

from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_exponential

from sweep.manifests.installers import Cancelled

ANSWER_BYTES = 4_000_000
_URL_PUNCTUATION = "%/:=&?~+!$,;'@()*[]"


class NotYet(Exception):
    """What is waited for has not happened. The message says what was seen instead."""


@dataclass(frozen=True)
class Response:
    status: int
    headers: Message
    body: bytes


def call(
    method: str,
    url: str,
    headers: Mapping[str, str] | None = None,
    body: bytes | None = None,
    seconds: float = 5,
) -> Response:
    """Raises `NotYet` where no whole answer comes."""
    parts = urlsplit(url)
    kind = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
    target = quote(parts.path + (f"?{parts.query}" if parts.query else ""), safe=_URL_PUNCTUATION)
    try:
        with closing(kind(parts.netloc, timeout=seconds)) as connection:
            connection.connect()
            deadline = threading.Timer(seconds, _cut, [connection.sock])  # a drip never times a read out
            deadline.start()
            try:
                connection.request(method, target, body, dict(headers or {}))
                with connection.getresponse() as response:
                    return Response(response.status, response.headers, response.read(ANSWER_BYTES))
            finally:
                deadline.cancel()
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise NotYet(f"{method} {parts.path} got no answer: {error}") from None


def _cut(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)


def check_health(url: str) -> None:
    status = call("GET", url).status
    if not 200 <= status < 300:
        raise NotYet(f"GET {urlsplit(url).path} answered {status}")


def wait_until(check: Callable[[], object], seconds: float, cancelled: threading.Event) -> None:
    """Repeat `check` while it raises `NotYet`, and raise the last of those when the time is up."""

    def pause(length: float) -> None:
        if cancelled.wait(length):
            raise Cancelled

    Retrying(
        retry=retry_if_exception_type(NotYet),
        stop=stop_after_delay(seconds),
        wait=wait_exponential(multiplier=0.02, exp_base=1.2, max=0.5),
        sleep=pause,
        reraise=True,
    )(check)
