"""Keeps a real agent's text out of a run: its prompts are not ours to store, and any answer may echo them."""

import hashlib
import json
import re

from sweep.agents.task import NO_CALL, NO_TOOL, RIGHT_ANSWER
from sweep.dialects import DIALECTS
from sweep.store.bodies import bytes_of, json_of
from sweep.store.records import Call, Exchange, Message

QUOTE_WORDS = 3
"""So many words in a row from a request are a quotation."""
_ERROR_LENGTH = 2000
_WORD = re.compile(r"[^\W_]+")
_ESCAPE = re.compile(r"\\+(?:[nrt]|u[0-9a-fA-F]{4})")
_OURS = frozenset(_WORD.findall(f"{RIGHT_ANSWER} {NO_CALL} {NO_TOOL}"))


def our_words(answer: str) -> str:
    """The answer, if it holds only what our backend says."""
    if RIGHT_ANSWER in answer:
        return RIGHT_ANSWER
    return answer if _OURS.issuperset(_WORD.findall(answer)) else ""


def withheld(exchange: Exchange) -> Exchange:
    """Bodies become digests. What our backend answered stays, and so does an error, less its quotations."""
    client, said = exchange.client, exchange.client.request.body
    backend = [
        _bare(call, call.response if call.status == 200 else _error(call.response.body, said), call.stream)
        for call in exchange.backend
    ]
    error = _error_in(client)
    response = _error(error, said) if error else _digest(client.response)
    return Exchange(
        client=_bare(client, response, False), backend=backend, missing_route=exchange.missing_route
    )


def _bare(call: Call, response: Message, stream: bool) -> Call:
    """Only the fields that are named here: others, such as a cache's contents, may hold a prompt."""
    kept = ("path", "dialect", "status", "failure", "breakdown", "upstream", "redirected")
    fields = {name: getattr(call, name) for name in kept}
    return Call(request=_digest(call.request), response=response, stream=stream, **fields)


def _digest(message: Message) -> Message:
    body = bytes_of(message)
    return Message(body=json.dumps({"sha256": hashlib.sha256(body).hexdigest(), "bytes": len(body)}))


def _error_in(call: Call) -> str:
    if not 200 <= call.status < 300:
        return call.response.body
    reader = DIALECTS[call.dialect].reader
    reply = reader.stream(bytes_of(call.response)) if call.stream else reader.reply(json_of(call.response))
    return reply.error.message if reply.error else ""


def _error(text: str, said: str) -> Message:
    inner = json_of(Message(body=text))
    while isinstance(inner, dict):
        inner = inner.get("error") or inner.get("message") or inner.get("detail")
    message = _unquoted((inner if isinstance(inner, str) else text)[:_ERROR_LENGTH], said)
    return Message(body=json.dumps({"error": {"message": message}}))


def _unquoted(text: str, said: str) -> str:
    text, theirs = _ESCAPE.sub(" ", text), f" {' '.join(_WORD.findall(_ESCAPE.sub(' ', said)))} "
    words = list(_WORD.finditer(text))
    kept, position = [], 0
    for start in range(len(words) - QUOTE_WORDS + 1):
        run = words[start : start + QUOTE_WORDS]
        if f" {' '.join(word[0] for word in run)} " in theirs:
            if run[0].start() >= position:
                kept += [text[position : run[0].start()], "…"]
            position = run[-1].end()
    return "".join(kept) + text[position:]
