"""A stand-in gateway: a faithful one, with the faults of `faults/` that it is told to have.

python relay.py PORT UPSTREAM UPSTREAM_KEY [backend=DIALECT] [FAULT ...]

It translates where `backend` names another dialect than the client's, and otherwise relays.
"""

import http.client
import json
import re
import select
import socket
import sys
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import faults
import translator
from translator.wire import bearer, error_message

PORT, UPSTREAM, KEY, *CHOSEN = sys.argv[1:]
FAULTS = [getattr(faults, name) for name in CHOSEN if "=" not in name]
BACKEND = dict(word.split("=", 1) for word in CHOSEN if "=" in word).get("backend")
FEATURE_HEADERS = ("anthropic-version", "anthropic-beta", "openai-beta")
SIDE_ROUTE = re.compile(r"/count_tokens|:countTokens|/input_tokens|/responses/|/no-such")
GEMINI_STATUSES = {
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    429: "RESOURCE_EXHAUSTED",
}
FRAMES = "application/vnd.amazon.eventstream"
STREAM_TYPES = ("text/event-stream", "application/x-ndjson", FRAMES)


class Answer:
    """`content` is bytes, or an iterator of them that is passed on as it comes. `body` waits for it all."""

    def __init__(self, status, content, headers=None, source=None):
        self.status, self.content, self.source = status, content, source
        self.headers = {"content-type": "application/json"} if headers is None else headers

    @property
    def is_stream(self):
        return not isinstance(self.content, bytes)

    @property
    def body(self):
        if self.is_stream:
            self.content = b"".join(self.content)
        return self.content

    @body.setter
    def body(self, content):
        self.content = content


@dataclass
class Call:
    """`body` is the client's parsed request, which faults change in place.

    Each of `edits` changes a translated request in place, just before it is sent. `features` are the
    client's headers that a backend of its own dialect gets.
    """

    handler: BaseHTTPRequestHandler
    body: dict
    path: str
    headers: dict
    origin: str = UPSTREAM
    key: str = KEY
    backend: str | None = BACKEND
    edits: list = field(default_factory=list)
    features: dict = field(default_factory=dict)
    watches_client: bool = True

    @property
    def client(self):
        return translator.client_of(self.path)

    def error(self, status, message="refused by the stand-in"):
        if self.path.startswith("/api/"):
            body = {"error": message}
        elif "/v1beta/" in self.path:
            name = GEMINI_STATUSES.get(status, "INTERNAL" if status >= 500 else "INVALID_ARGUMENT")
            body = {"error": {"code": status, "message": message, "status": name}}
        else:
            body = translator.CLIENTS[
                "openai-chat" if "/responses" in self.path else self.client
            ].write_error(status, message)
        return Answer(status, json.dumps(body).encode())

    def answer(self, body):
        return Answer(200, json.dumps(body).encode())

    def send(self):
        """The backend's answer, in the client's dialect."""
        try:
            is_same = translator.dialect_of(self.backend) in (None, self.client)
            return self._relay() if is_same else self._translate()
        except (OSError, http.client.HTTPException) as error:
            return self.error(502, f"the backend cannot be reached: {type(error).__name__}")

    def _relay(self):
        presented = translator.gemini.key_headers if "/v1beta/" in self.path else bearer
        answer = self._post(self.path, self.body, presented(self.key) | self.features)
        if answer.status < 400:
            return answer
        keys, usual = keys_of(parsed(answer.body)), keys_of(parsed(self.error(500).body))
        if keys >= usual and ("error.message" in keys) == ("error.message" in usual):
            return answer
        return self._reworded(answer, answer.status)

    def _reworded(self, answer, status):
        error = self.error(status, error_message(answer.body))
        body, said = parsed(error.body), parsed(answer.body)
        if "error.code" in keys_of(body) & keys_of(said) and isinstance(said["error"]["code"], str):
            body["error"]["code"] = said["error"]["code"]
        return Answer(status, json.dumps(body).encode(), answer.headers | error.headers)

    def _translate(self):
        if SIDE_ROUTE.search(self.path):
            return self.error(404, "no such route")
        try:
            translation = translator.Translation(self.client, self.backend, self.body)
        except translator.Refused as refusal:
            return self.error(400, str(refusal))
        for edit in self.edits:
            edit(translation.body)
        answer = self._post(translation.path, translation.body, translation.backend.key_headers(self.key))
        said = None if answer.is_stream else parsed(answer.body)
        if answer.status >= 400 or ("error" in keys_of(said) and said["error"]):
            return self._reworded(answer, answer.status if answer.status >= 400 else 502)
        if answer.status == 200 and translation.is_stream:
            chunks = answer.content if answer.is_stream else [answer.body]
            return Answer(
                200, translation.stream(chunks), answer.headers | {"content-type": "text/event-stream"}
            )
        if answer.is_stream and translation.body.get("stream"):
            with hanging_up_with(self.handler.connection, answer.source):
                status, body = translation.gathered(answer.content)
        else:
            status, body = translation.reply(answer.status, answer.body)
        headers = answer.headers | {"content-type": "application/json"}
        return Answer(status, json.dumps(body).encode(), headers)

    def _post(self, path, body, key_headers):
        connection = http.client.HTTPConnection(urlsplit(self.origin).netloc, timeout=10)
        headers = {"content-type": "application/json"} | key_headers | self.headers
        method = self.handler.command
        connection.request(method, path, json.dumps(body).encode() if method == "POST" else None, headers)
        if self.watches_client and has_left(self.handler.connection, connection.sock):
            connection.close()
            raise ConnectionAbortedError("the client left")
        source = connection.sock
        response = connection.getresponse()
        kept = ("content-type", "retry-after", "location", "request-id", "x-request-id")
        headers = {name: response.headers[name] for name in kept if name in response.headers}
        headers |= {name: value for name, value in response.headers.items() if "ratelimit" in name}
        chunks = whole_lines(connection, response)
        is_stream = headers.get("content-type", "").startswith(STREAM_TYPES)
        return Answer(response.status, chunks if is_stream else b"".join(chunks), headers, source)


def parsed(raw):
    try:
        return json.loads(raw)
    except ValueError:
        return None


def keys_of(error):
    """Those of an error body, and of the object in it."""
    if not isinstance(error, dict):
        return set()
    inner = error.get("error")
    return {*error, *(f"error.{key}" for key in (inner if isinstance(inner, dict) else ()))}


def has_left(client, backend):
    """Waits for the backend's answer, unless the client hangs up first."""
    if client.fileno() < 0:
        return False
    ready, _, _ = select.select([client, backend], [], [], backend.gettimeout())
    if not ready:
        raise TimeoutError("the backend does not answer")
    return backend not in ready and client in ready and not client.recv(1, socket.MSG_PEEK)


@contextmanager
def hanging_up_with(client, backend):
    """Ends the backend's call if the client leaves while a stream is gathered for it."""
    over, ending = socket.socketpair()

    def watch():
        with over, suppress(OSError, ValueError):
            if has_left(client, over):
                backend.shutdown(socket.SHUT_RDWR)

    threading.Thread(target=watch, daemon=True).start()
    with ending:
        yield


def listing(handler):
    if handler.path.startswith(("/v1beta/", "/api/")):
        return {"models": [{"name": "models/any"}]}
    if "anthropic-version" in handler.headers:
        model = {"id": "any", "type": "model", "display_name": "Any", "created_at": "2025-01-01T00:00:00Z"}
        return {"data": [model], "has_more": False, "first_id": "any", "last_id": "any"}
    return {"object": "list", "data": [{"id": "any", "object": "model", "created": 0, "owned_by": "nobody"}]}


def whole_lines(connection, response):
    """What has arrived, up to its last line break, so that no chunk parts a key or a character."""
    rest = b""
    try:
        while chunk := response.read1():
            if response.headers["content-type"] == FRAMES:
                yield chunk
                continue
            lines, line_break, rest = (rest + chunk).rpartition(b"\n")
            yield lines + line_break
        yield rest
    except http.client.IncompleteRead as error:
        raise ConnectionResetError("the backend broke off") from error
    finally:
        connection.close()


def forward(call):
    for name in ("api_key", "extra_headers"):
        call.body.pop(name, None)
    answer, key = call.send(), call.key.encode()
    if answer.is_stream:
        answer.content = (chunk.replace(key, b"[masked]") for chunk in answer.content)
    else:
        answer.body = answer.body.replace(key, b"[masked]")
    return call.error(502, "redirected") if answer.status == 307 else answer


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        if SIDE_ROUTE.search(self.path):
            return self.pass_on(Call(self, {}, self.path, {}))
        shown = {"key": KEY} if faults.shows_key_on_side_routes in FAULTS else {}
        body = listing(self) if self.path.endswith(("/models", "/api/tags")) else {"status": "ok"}
        if faults.lists_bare_names in FAULTS:
            body = {"data": ["any"], "path": self.path}
        return self.reply(Answer(200, json.dumps(body | shown).encode()))

    def do_POST(self):
        call = Call(self, {}, self.path, {})
        try:
            call.body = json.loads(self.read_body())
        except ValueError:
            if faults.takes_any_body not in FAULTS:
                return self.reply(call.error(400, "not JSON"))
        call.features = {name: self.headers[name] for name in FEATURE_HEADERS if name in self.headers}
        return self.pass_on(call)

    def read_body(self):
        if "transfer-encoding" not in self.headers:
            return self.rfile.read(int(self.headers["content-length"]))
        chunks = []
        while chunk := self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]:
            chunks.append(chunk)
        return b"".join(chunks)

    def pass_on(self, call):
        step = forward
        for fault in FAULTS:
            step = lambda call, fault=fault, inner=step: fault(call, inner)  # noqa: E731
        return self.reply(step(call))

    def reply(self, answer):
        if answer is None:
            self.close_connection = True
            return
        self.send_response(answer.status)
        size = {"transfer-encoding": "chunked"} if answer.is_stream else {"content-length": len(answer.body)}
        for name, value in (answer.headers | size).items():
            self.send_header(name, value)
        self.end_headers()
        if not answer.is_stream:
            self.wfile.write(answer.body)
            return
        for chunk in filter(None, answer.content):
            self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
        self.wfile.write(b"0\r\n\r\n")

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = socket.SOMAXCONN

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


socket.getfqdn = str  # http.server looks its own name up, which takes 35 s on some Macs
Server(("127.0.0.1", int(PORT)), Handler).serve_forever()
