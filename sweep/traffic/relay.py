"""Passing one HTTP request on to an upstream, and its answer back as it comes."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field

import aiohttp
from aiohttp import web
from yarl import URL

from sweep.dialects import dialect_of_path
from sweep.errors import InputError
from sweep.scrub import scrub_url
from sweep.store.bodies import message_of
from sweep.store.records import Call, Message
from sweep.traffic import encodings
from sweep.traffic.recording import CLIENT_LEFT

_ONE_HOP = frozenset(
    (
        "connection",
        "keep-alive",
        "proxy-connection",
        "te",
        "trailer",
        "transfer-encoding",
        "upgrade",
        "expect",
    )
)
_STREAM_TYPES = ("text/event-stream", "application/x-ndjson")
_CONNECT_SECONDS = 15
UNREACHABLE = "cannot reach the upstream"


def parse_upstream(text: str, option: str) -> URL:
    try:
        url = URL(text)
        is_usable = url.scheme in ("http", "https") and bool(url.host) and url.port != 0
    except ValueError:
        is_usable = False
    if not is_usable:
        raise InputError(
            f"{option} {scrub_url(text)}: not an HTTP address; write it as http://127.0.0.1:8080"
        )
    if url.user or url.password or url.query_string or url.fragment:
        raise InputError(f"{option} {scrub_url(text)}: give the address without a password or a query")
    return url


def open_session(*, read_seconds: float | None = None) -> aiohttp.ClientSession:
    """A client that adds nothing, decodes nothing and remembers nothing."""
    return aiohttp.ClientSession(
        auto_decompress=False,
        cookie_jar=aiohttp.DummyCookieJar(),
        connector=aiohttp.TCPConnector(limit=0, force_close=True),
        skip_auto_headers=("Accept", "Accept-Encoding", "User-Agent", "Content-Type"),
        timeout=aiohttp.ClientTimeout(total=None, sock_connect=_CONNECT_SECONDS, sock_read=read_seconds),
        max_field_size=2**16,
    )


def end_to_end(headers: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    return [(name, value) for name, value in headers if name.lower() not in _ONE_HOP]


def onward_headers(headers: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    return [
        (name, encodings.only_readable(value) if name.lower() == "accept-encoding" else value)
        for name, value in end_to_end(headers)
        if name.lower() not in ("host", "content-length")
    ]


def describe(error: BaseException) -> str:
    if isinstance(error, aiohttp.ClientConnectorError) and isinstance(error.os_error, ConnectionError):
        return os.strerror(error.os_error.errno or 0)
    return str(error) or type(error).__name__


@dataclass(slots=True)
class Passage:
    """What has passed so far. It can be read at any time, also after a cancellation."""

    method: str
    path: str
    request_headers: list[tuple[str, str]]
    request_body: bytes = b""
    status: int = 0
    response_headers: list[tuple[str, str]] = field(default_factory=list)
    chunks: list[bytes] = field(default_factory=list)
    failure: str = ""
    is_complete: bool = False

    def call(self) -> Call:
        request, request_problem = _message(self.request_headers, self.request_body)
        response, response_problem = _message(self.response_headers, b"".join(self.chunks))
        is_stream = response.headers.get("content-type", "").startswith(_STREAM_TYPES)
        return Call(
            method=self.method,
            path=self.path,
            dialect=dialect_of_path(self.path) or "",
            request=request,
            response=response,
            status=self.status,
            stream=is_stream or (self.status == 200 and "streamGenerateContent" in self.path),
            failure=self.failure or request_problem or response_problem,
        )


async def relay(
    request: web.BaseRequest, passage: Passage, session: aiohttp.ClientSession, upstream: URL
) -> web.StreamResponse:
    """The upstream is the only host that is ever called: a redirect goes back to the client."""
    address = URL(str(upstream).rstrip("/") + "/" + passage.path.removeprefix("/"), encoded=True)
    try:
        answer = await session.request(
            passage.method,
            address,
            headers=onward_headers(passage.request_headers),
            data=passage.request_body or None,
            allow_redirects=False,
        )
    except (aiohttp.ClientError, TimeoutError, ValueError) as error:
        passage.failure = f"{UNREACHABLE}: {describe(error)}"
        return web.json_response({"error": {"message": f"sweep record {passage.failure}"}}, status=502)
    async with answer:
        passage.status, passage.response_headers = answer.status, list(answer.headers.items())
        response = web.StreamResponse(
            status=answer.status, reason=answer.reason, headers=end_to_end(passage.response_headers)
        )
        try:
            await response.prepare(request)
            while chunk := await _next_chunk(answer, passage):
                await response.write(chunk)
        except ConnectionError:
            passage.failure = "" if passage.is_complete else CLIENT_LEFT
        if passage.failure and request.transport:
            request.transport.close()  # so that the client sees the answer break off, as it did
        return response


async def _next_chunk(answer: aiohttp.ClientResponse, passage: Passage) -> bytes:
    try:
        chunk = await answer.content.readany()
    except (aiohttp.ClientError, TimeoutError) as error:
        passage.failure = f"the upstream's answer broke off: {describe(error)}"
        return b""
    passage.chunks.append(chunk)
    passage.is_complete = answer.content.at_eof()
    return chunk


def _message(pairs: list[tuple[str, str]], body: bytes) -> tuple[Message, str]:
    headers: dict[str, str] = {}
    for name, value in ((name.lower(), value) for name, value in pairs):
        headers[name] = f"{headers[name]}, {value}" if name in headers else value
    encoding = headers.get("content-encoding", "")
    decoded = encodings.decode(body, encoding)
    problem = f"a body in the encoding {encoding!r} could not be decoded, and was left out"
    return message_of(headers, _whole_characters(decoded or b"")), problem if decoded is None and body else ""


def _whole_characters(body: bytes) -> bytes:
    """A text that broke off inside a character is still a text."""
    try:
        body.decode()
    except UnicodeDecodeError as error:
        if error.reason == "unexpected end of data":
            return body[: error.start]
    return body
