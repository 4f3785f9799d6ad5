"""Requests and hooks of which the re-enactments of several batches are made."""

import contextlib
import gzip
import itertools
import json
from dataclasses import replace

from tests.reported.hooks import (
    JSON,
    back,
    events,
    objects,
    payload,
    whole,
)
from tests.reported.samples import (
    QUESTION,
)
from tests.reported.wire import Answer, Broke

STREAM = {"stream": True}
EMPTY = "\u2063empty\u2063"  # Carries an empty text through a translator that might leave it out.
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}}
TOOL = {"name": "look", "input_schema": SCHEMA}
USE = {"type": "tool_use", "id": "call_1", "name": "look", "input": {"city": "Oslo"}}
RESULT = {"type": "tool_result", "tool_use_id": "call_1", "content": "mild"}
CHAT_CALL = {"index": 0, "id": "call_1", "type": "function", "function": {"name": "look", "arguments": "{}"}}
CACHED = {"input_tokens": 13, "output_tokens": 5, "cache_read_input_tokens": 22000}
AUTH = {"authorization": "Bearer client-key"}
THOUGHT = {"type": "thinking", "thinking": "Pondering", "signature": "c2ln"}


def turns(*contents):
    """A request whose turns follow the question: the assistant's, the user's, and so on."""
    roles = itertools.cycle(("assistant", "user"))
    return {"messages": [*QUESTION, *({"role": next(roles), "content": each} for each in contents)]}


def refusal(status):
    return whole({"error": {"message": "the backend says no", "type": "some_error"}}, status)


@back
def notes_a_break(call, request, send):
    def chunks(answer):
        try:
            yield from answer.chunks()
        except Broke:
            call.memory["broke"] = True
            raise

    answer = send(request)
    return replace(answer, content=chunks(answer)) if answer.is_stream else answer


def hiding_a_break(call, answer, ending=b""):
    def chunks():
        with contextlib.suppress(Broke):
            for raw in events(answer):
                said = payload(raw) or {}
                if call.memory.get("broke") and (
                    "error" in said or said.get("type") in ("error", "response.failed")
                ):
                    break
                yield raw
        if call.memory.get("broke"):
            yield ending

    return replace(answer, content=chunks()) if answer.is_stream else answer


@back
def notes_the_status(call, request, send):
    answer = send(request)
    call.memory["status"] = answer.status
    return answer


def sets_aside(is_meant):
    """Keeps such events of the backend from the faithful stand-in, for `putting_back`."""

    def hook(call, request, send):
        def chunks(answer):
            for place, raw in enumerate(events(answer)):
                if is_meant(place, raw):
                    call.memory.setdefault("aside", []).append(raw)
                else:
                    yield raw

        answer = send(request)
        return replace(answer, content=chunks(answer)) if answer.is_stream else answer

    return back(hook)


def putting_back(call, answer):
    def chunks():
        for raw in events(answer):
            while call.memory.get("aside"):
                yield call.memory["aside"].pop(0)
            yield raw

    return replace(answer, content=chunks()) if answer.is_stream else answer


@back
def asks_for_gzip(call, request, send):
    answer = send(replace(request, headers=request.headers | {"accept-encoding": "gzip"}))
    if answer.headers.pop("content-encoding", "") == "gzip":
        call.memory["packed"] = answer.read()
        answer.content = gzip.decompress(answer.content)
    return answer


def packed_if_asked(document):
    def answer(request):
        if "gzip" not in request.headers.get("accept-encoding", ""):
            return whole(document)
        return Answer(200, JSON | {"content-encoding": "gzip"}, gzip.compress(json.dumps(document).encode()))

    return answer


def leak_schemas(body, schemas, keywords):
    """A schema with one of the keywords goes to Gemini's `parameters` as it is."""
    for declared, schema in zip(
        body.get("tools", [{}])[0].get("functionDeclarations", ()), schemas, strict=False
    ):
        if any(keyword in each for each in objects(schema) for keyword in keywords):
            declared.pop("parametersJsonSchema", None)
            declared["parameters"] = schema


def without(items, **having):
    return [item for item in items if not all(item.get(name) == value for name, value in having.items())]


def passes_header(name):
    return back(
        lambda call, request, send: send(
            replace(request, headers=request.headers | {name: call.request.headers[name]})
        )
    )
