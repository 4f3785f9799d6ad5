"""The stand-in's translation between dialects, written from the vendors' SDK types.

It imports only the standard library, and nothing of `sweep`, so that it is an independent check on it.
A request goes through the shape of Anthropic's Messages, and an answer through the pieces of `pieces.py`.
What Messages has no place for travels under the key `more`, or in a block of a type of its own.

A client's module has    read_request, write_reply, write_stream and write_error.
A backend's module has   path, key_headers, tool_name, write_request, read_reply and read_stream,
                         and `cut` if its stream is not made of lines.
"""

import json
from dataclasses import replace

from . import anthropic, chat, converse, gemini, ollama, responses
from .pieces import Call, Failure, Refused, Stop
from .servers import SERVERS
from .wire import error_message, flattened, for_claude, narrowed

CLIENTS = {"anthropic": anthropic, "openai-chat": chat}
BACKENDS = {
    "anthropic": anthropic,
    "openai-chat": chat,
    "openai-responses": responses,
    "gemini": gemini,
    "ollama": ollama,
    "bedrock-converse": converse,
}
_UNREADABLE = (ValueError, LookupError, TypeError, AttributeError)


def client_of(path):
    return "openai-chat" if path.partition("?")[0].endswith("/chat/completions") else "anthropic"


def dialect_of(backend):
    return SERVERS.get(backend, (backend,))[0]


def _lines(chunks):
    return (line for chunk in chunks for line in chunk.splitlines())


class Translation:
    """One call. `path` and `body` are what the backend is to get. Raises `Refused` for a bad request."""

    def __init__(self, client, backend, body):
        dialect, adapt = SERVERS.get(backend, (backend, None))
        self.client, self.backend, self.asked = CLIENTS[client], BACKENDS[dialect], body
        try:
            request = self.client.read_request(body)
            if dialect in ("anthropic", "bedrock-converse") and client != "anthropic":
                request = for_claude(request)
            if dialect != "bedrock-converse":
                request = narrowed(request) if dialect == "anthropic" else flattened(request)
            self.path, self.body = self.backend.path(request), self.backend.write_request(request)
            if adapt:
                adapt(self.body, request)
        except _UNREADABLE as error:
            raise Refused(f"the request cannot be read: {error!r}") from None
        self.is_stream = bool(request.get("stream"))
        offered = [tool["name"] for tool in request.get("tools", ())]
        self.names = {self.backend.tool_name(name): name for name in offered}

    def reply(self, status, raw):
        """The client's status and body for a whole answer of the backend."""
        if status != 200:
            return self._error(status, error_message(raw))
        try:
            pieces = [self._named(piece) for piece in self.backend.read_reply(json.loads(raw))]
            return 200, self.client.write_reply(pieces, self.asked)
        except _UNREADABLE as error:
            return self._error(502, f"the backend's answer cannot be read: {error!r}")

    def gathered(self, chunks):
        """The same, from a backend that only streams."""
        pieces = list(self._pieces(_lines(chunks)))
        if isinstance(pieces[-1], Failure):
            return self._error(502, pieces[-1].message)
        return 200, self.client.write_reply(pieces, self.asked)

    def stream(self, chunks):
        """The client's events, each as soon as the backend's lines allow."""
        lines = getattr(self.backend, "cut", _lines)(chunks)
        return self.client.write_stream(self._pieces(lines), self.asked)

    def _pieces(self, lines):
        """Has a `Stop`, or ends in a `Failure`: a stream that broke must not look finished."""
        has_stopped = False
        try:
            for piece in self.backend.read_stream(lines):
                yield self._named(piece)
                has_stopped = has_stopped or isinstance(piece, Stop)
                if isinstance(piece, Failure):
                    return
        except (*_UNREADABLE, OSError) as error:
            yield Failure(f"the backend's stream cannot be read: {error!r}")
        else:
            if not has_stopped:
                yield Failure("the backend's stream ended early")

    def _named(self, piece):
        is_call = isinstance(piece, Call)
        return replace(piece, name=self.names.get(piece.name, piece.name)) if is_call else piece

    def _error(self, status, message):
        return status, self.client.write_error(status, message)
