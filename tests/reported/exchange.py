"""A hand-made call, played against a scripted backend, which shows that a re-enactment does something."""

import contextlib
import json
import select
import socket
import threading
from dataclasses import dataclass, field

from . import samples, wire
from .hooks import EVENTS, JSON, Hooks

BREAK, STALL, PAUSE = "the connection breaks", "nothing more comes", "the client is waited for"
"""Steps of a script, beside bytes."""
WAIT = 1.0
"""Seconds after which something that has not happened is taken never to happen."""


@dataclass
class Exchange:
    """`request` adds to a plain request of the client's dialect.

    `answer` is the backend's: a `wire.Answer`, a JSON object, a list of steps, or a function from the request
    to an answer. The default is a plain one.
    With the bug, and not without it, the transcript has `gains` and lacks `loses`.
    `mend` is what the report asks for, where the faithful stand-in may not go so far. No sweep uses it.
    """

    request: dict = field(default_factory=dict)
    answer: object = None
    gains: str = ""
    loses: str = ""
    method: str = "POST"
    path: str = ""
    headers: dict = field(default_factory=lambda: {"authorization": "Bearer client-key"})
    client_leaves: bool = False
    mend: Hooks = field(default_factory=Hooks)

    def holds(self, transcript):
        """True or False for each of `gains` and `loses` that is set."""
        checks = ((self.gains, self.gains in transcript), (self.loses, self.loses not in transcript))
        return {result for text, result in checks if text}


class Stage:
    """A backend that follows an exchange's script, and a client that makes its call."""

    def __init__(self):
        self.backend = wire.Hop(self._answer)

    def play(self, exchange, route, address):
        """The transcript: a line for each thing that the backend or the client saw."""
        client, backend = route.split(":")
        path, body = samples.request(client, exchange.request)
        self.script = exchange.answer or samples.answer(backend, body.get("stream", False))
        self.lines, self.heard, self.over = [], threading.Event(), threading.Event()
        self.client_leaves = exchange.client_leaves
        raw = json.dumps(body).encode() if exchange.method == "POST" else b""
        self._call(
            address, wire.Request(exchange.method, exchange.path or path, JSON | exchange.headers, raw)
        )
        if exchange.client_leaves:
            self.over.wait(3 * WAIT)
        return "\n".join(self.lines)

    def _call(self, address, request):
        # `send` gives up when its caller leaves, which makes a time limit of a socket pair.
        near, far = socket.socketpair()
        timer = threading.Timer(3 * WAIT, far.close)
        timer.start()
        body = b""
        try:
            answer = wire.send(address, request, near)
            self.lines.append(f"client got {answer.status} {answer.headers}")
            for chunk in answer.chunks():
                body += chunk
                self.heard.set()
                if self.client_leaves:
                    answer.content.close()
        except wire.Broke:
            self.lines.append("client's connection broke")
        except wire.Left:
            self.lines.append("client gave up")
        finally:
            timer.cancel()
            near.close()
            far.close()
        self.lines.append(f"client read {body.decode(errors='replace')}")

    def _answer(self, request, gateway):
        self.lines.append(f"backend got {request.path} {request.headers} {request.body.decode()}")
        if callable(self.script):
            return self.script(request)
        if isinstance(self.script, wire.Answer):
            return self.script
        if isinstance(self.script, dict):
            return wire.Answer(200, JSON, json.dumps(self.script).encode())
        if self.script[0] == STALL:
            wire.has_left(gateway)
        if self.script[0] in (BREAK, STALL):
            raise wire.Broke
        return wire.Answer(200, EVENTS, self._steps(self.script, gateway, self.lines, self.heard, self.over))

    def _steps(self, script, gateway, lines, heard, over):
        with contextlib.ExitStack() as ending:
            ending.callback(over.set)
            for step in script:
                if step == BREAK:
                    raise wire.Broke
                if step == PAUSE:
                    lines.append("client heard the start" if heard.wait(WAIT) else "client heard nothing")
                elif step == STALL:
                    lines.append("backend was let go" if _is_let_go(gateway) else "backend was held")
                else:
                    yield step


def _is_let_go(gateway):
    """Keeps talking, since some gateways notice a client's departure only when they write to it."""
    with contextlib.suppress(OSError):
        for _ in range(20):
            if select.select([gateway], [], [], WAIT / 20)[0]:
                break
            gateway.sendall(b"3\r\n:\n\n\r\n")
        else:
            return False
    return True
