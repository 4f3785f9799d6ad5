"""The faithful stand-in between two hops, at which a reported bug is re-enacted.

client -> front hop -> tests/sweeps/relay.py -> back hop -> backend

python -m tests.reported.stand_in PORT UPSTREAM UPSTREAM_KEY ROUTE ERRORS [BATCH_FOLDER ID]

The file ERRORS is written if a hook raises by mistake, which a sweep would take for a crash.
"""

import socket
import subprocess
import sys
import time
import uuid
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import urlsplit

from tests.sweeps.translator.servers import SERVERS

from . import tagged_relay, wire
from .corpus import read_batch
from .hooks import Hooks
from .tagged_relay import TAG


@dataclass
class Call:
    """`request` is the client's, untouched. The two hooks of a bug share `memory`.

    A hook that sets `is_watched` to False stops the client's departure from being passed on.
    """

    request: wire.Request
    client: socket.socket
    memory: dict = field(default_factory=dict)
    is_watched: bool = True

    @property
    def asked(self):
        return self.request.json


class StandIn:
    def __init__(self, route, upstream, key, hooks=None, port=0, patience=0, on_error=print):
        self.hooks, self.upstream, self.calls = hooks or Hooks(), urlsplit(upstream), {}
        self.back = wire.Hop(self._back, on_error=on_error)
        client, backend = route.split(":")
        backend = self.hooks.speaks or backend
        with socket.create_server(("127.0.0.1", 0)) as spare:
            relay_port = spare.getsockname()[1]
        origin = self.upstream._replace(netloc=self.back.address).geturl()
        dialect, _ = SERVERS.get(backend, (backend, None))
        words = [patience, relay_port, origin, key, *([f"backend={backend}"] if dialect != client else [])]
        command = [sys.executable, "-S", tagged_relay.__file__, *map(str, words)]
        self.relay = subprocess.Popen(command, stdin=subprocess.PIPE)
        self.relay_address = f"127.0.0.1:{relay_port}"
        while not _listens(relay_port):
            if self.relay.poll() is not None:
                raise RuntimeError("the relay did not start")
            time.sleep(0.01)
        self.front = wire.Hop(self._front, port, on_error)

    def _front(self, request, client):
        call = Call(request, client)

        def send(request):
            tag = uuid.uuid4().hex
            self.calls[tag] = call
            try:
                tagged = replace(request, headers=request.headers | {TAG: tag})
                return wire.send(self.relay_address, tagged, client if call.is_watched else None)
            finally:
                del self.calls[tag]

        return self.hooks.front(call, replace(request, headers=dict(request.headers)), send)

    def _back(self, request, relay):
        if not (call := self.calls.get(request.headers.pop(TAG))):
            raise wire.Left

        def send(request):
            return wire.send(self.upstream.netloc, request, relay if call.is_watched else None)

        return self.hooks.back(call, request, send)

    def stop(self):
        self.relay.communicate()
        self.front.stop()
        self.back.stop()


def _listens(port):
    with socket.socket() as attempt:
        return attempt.connect_ex(("127.0.0.1", port)) == 0


def main(port, upstream, key, route, errors, folder=None, report_id=None):
    hooks = folder and next(each.hooks for each in read_batch(Path(folder)) if each.id == report_id)
    StandIn(route, upstream, key, hooks, int(port), on_error=Path(errors).write_text).relay.wait()


if __name__ == "__main__":
    main(*sys.argv[1:])
