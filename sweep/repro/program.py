"""The frame of every script: the mock, the client, and a reading of payloads that knows no dialect.

A script gets the definitions that it uses, as they stand here. So only the standard library of Python 3.8.
"""

from __future__ import annotations

import argparse
import http.client
import json
import re
import sys
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer
from typing import Any, Callable, Iterator, NamedTuple  # noqa: UP035
from urllib.parse import urlsplit


class CannotTell(Exception):
    pass


class Seen(NamedTuple):
    """A request that reached the mock, or an answer that reached the client."""

    body: str
    status: int = 0
    headers: dict[str, str] = {}
    broke_off: bool = False


def documents(text: str) -> list[Any]:
    """A JSON body, or the events of a stream."""
    with suppress(ValueError):
        return [json.loads(text)]
    found = []
    for line in re.split(r"[\r\n]+", text):
        with suppress(ValueError):
            found.append(json.loads(re.sub(r"^data:", "", line)))
    return found


def leaves(value: Any, marks: str = "", path: str = "") -> Iterator[tuple[str, Any]]:
    """Each value and its place, such as `role=user type=text /messages/content/text`.

    Places are in lower case and have no underscores, so that both spellings of a key are one.
    """
    if isinstance(value, dict) and value:
        marks += "".join(f"{key}={value[key]} " for key in ("role", "type", "thought") if key in value)
        for key, inner in value.items():
            yield from leaves(inner, marks, f"{path}/{key}")
    elif isinstance(value, list):
        for inner in value:
            yield from leaves(inner, marks, path)
    elif value is not None:
        yield (marks + path).lower().replace("_", ""), value


def serve(case: dict[str, Any], host: str, port: int, calls: list[Any], answers: list[Any]) -> Any:
    """The mock backend. It notes each call, and gives the first of `answers`."""

    class Mock(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            while "chunked" in self.headers.get("transfer-encoding", ""):
                size = int(self.rfile.readline().split(b";")[0], 16)
                body += self.rfile.read(size + 2)[:size]
                if not size:
                    break
            if self.path == "/token":  # a cloud's OAuth endpoint
                token = json.dumps({"access_token": "made-up", "token_type": "Bearer", "expires_in": 3600})
                answer: Any = {
                    "status": 200,
                    "headers": {"content-type": "application/json"},
                    "body": [token],
                }
            elif self.command == "POST" and re.search(case["backend_path"], self.path.partition("?")[0]):
                calls.append((self.path, body.decode(errors="replace")))
                answer = answers[0]
            else:
                self.send_error(404)
                return
            self.send_response(answer["status"])
            for header in {
                **answer["headers"],
                "transfer-encoding": "chunked",
                "connection": "close",
            }.items():
                self.send_header(*header)
            self.end_headers()
            for piece in filter(
                None, (text.encode(answer.get("encoding", "utf-8")) for text in answer["body"])
            ):
                self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))
            self.wfile.write(b"" if answer.get("breaks_off") else b"0\r\n\r\n")

        do_GET = do_POST

        def log_message(self, *_: Any) -> None:
            pass

    class Server(ThreadingHTTPServer):
        server_bind = TCPServer.server_bind  # no lookup of our name, which takes 35 s on some Macs

    server = Server((host, port), Mock)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


def send(url: str, headers: dict[str, str], body: Any) -> Seen:
    parts = urlsplit(url)
    connect = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
    connection = connect(parts.netloc, timeout=60)
    path, chunked = url.partition(parts.netloc)[2], "transfer-encoding" in headers
    connection.request("POST", path, json.dumps(body).encode(), headers, encode_chunked=chunked)
    response = connection.getresponse()
    try:
        got, broke_off = response.read(), False
    except (http.client.IncompleteRead, ConnectionError) as error:
        got, broke_off = getattr(error, "partial", b""), True
    named = {name.lower(): value for name, value in response.getheaders()}
    return Seen(got.decode(errors="replace"), response.status, named, broke_off)


def to_judge(case: dict[str, Any], calls: list[Any], got: Seen) -> Seen:
    """What the check looks at, unless something else than the fault went wrong."""
    if case["look_at"] == "the status":
        if calls or got.status >= 300:
            return got
    elif calls and case["look_at"] == "the forwarded request":
        return Seen(calls[-1][1])
    elif calls:
        path, body = calls[-1]
        asked = dict(leaves(documents(body))).get(
            "/stream", "stream" in path.lower() or case["streams_unasked"]
        )
        if asked != case["backend_streams"] or ("alt=sse" in path) != case["backend_asked_for_sse"]:
            raise CannotTell("the gateway now asks the backend for another framing than the mock has")
        if got.status < 300 or case["look_at"] == "the error":
            return got
    reached = "reached" if calls else "did not reach"
    raise CannotTell(f"the request {reached} the mock, and the client got {got.status}: {got.body[:300]!r}")


def main(case: dict[str, Any], is_fixed: Callable[[Seen], bool], follow_up: Any = None) -> int:
    parser = argparse.ArgumentParser(
        description="Exits 1 while the fault shows, 0 if not, 2 if it cannot tell."
    )
    parser.add_argument("--gateway", required=True, metavar="URL", help="such as http://127.0.0.1:8080")
    parser.add_argument("--mock-port", required=True, type=int, metavar="N", help="where it has its backend")
    parser.add_argument("--mock-host", default="127.0.0.1", help="the mock's address, if not %(default)s")
    parser.add_argument(
        "--model", default=case["model"], help="the model to ask for, if not the recorded one"
    )
    parser.add_argument("--header", action="append", default=[], metavar="NAME:VALUE", help="such as a key")
    options = parser.parse_args()
    mock = f"{options.mock_host}:{options.mock_port}"
    headers = {name: value.replace("{mock}", mock) for name, value in case["headers"].items()}
    answers = list(case["answers"])
    calls: list[Any] = []
    try:
        if not re.match(r"https?://[^/]", options.gateway):
            raise CannotTell("--gateway must begin with http:// or https://")
        headers.update((h.partition(":")[0].lower(), h.partition(":")[2].strip()) for h in options.header)
        url = options.gateway.rstrip("/") + case["path"].replace("{model}", options.model)
        request = {key: options.model if key == "model" else value for key, value in case["request"].items()}
        serve(case, options.mock_host, options.mock_port, calls, answers)
        got = send(url, headers, request)
        if follow_up:
            to_judge({**case, "look_at": "the answer"}, calls, got)
            del calls[:], answers[0]
            got = send(url, headers, follow_up(request, json.loads(got.body)))
        seen = to_judge(case, calls, got)
        fixed = is_fixed(seen)
    except Exception as error:  # Python's own exit status for it would say that the fault shows
        print(
            f"CANNOT TELL: {ascii(error) if not isinstance(error, CannotTell) else ascii(str(error))[1:-1]}"
        )
        return 2
    print(f"{case['look_at']}: {seen.status or ''} {seen.body[:4000]!a}", file=sys.stderr)
    print(("FIXED, no longer so: " if fixed else "FAULT: ") + ascii(case["fault"])[1:-1])
    return 0 if fixed else 1
