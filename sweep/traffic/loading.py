"""Requests to sweep, from a recording, a HAR, or plain request JSON. No key survives loading."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path

from sweep.conversation import Json
from sweep.dialects import (
    DIALECTS,
    FEATURE_HEADERS,
    RECORDED_DIALECTS,
    dialect_of_path,
)
from sweep.dialects.jsontext import parse
from sweep.errors import InputError
from sweep.scrub import Scrubber, is_secret_field
from sweep.store.records import Call, Message
from sweep.traffic.documents import read_documents
from sweep.traffic.recording import as_recorded, is_recorded
from sweep.traffic.samples import Sample
from sweep.traffic.scrubbing import scrub_call

_ROUTING_FIELDS = ("api_base", "base_url")
"""Some gateways obey these, and would send the request to a real vendor in place of the mock."""
_CONVERSATION_FIELDS = {name: next(iter(DIALECTS[name].marks.request_keys)) for name in RECORDED_DIALECTS}


def load_samples(path: Path, warn: Callable[[str], None]) -> list[Sample]:
    """Each distinct request once, named after its place. What is broken is named through `warn`."""
    calls: list[tuple[str, Call]] = []
    for place, document in _entries(path, warn):
        try:
            calls += [(place, call) for call in _calls(document)]
        except (ValueError, RecursionError) as error:
            warn(f"{path}, {place}: {_reason(error)}; skipped")
    samples: dict[str, Sample] = {}
    for place, call in _scrubbed(calls, lambda place: warn(f"{path}, {place}: nested too deeply; skipped")):
        if not call.dialect or call.method != "POST":
            continue
        if sample := _sample(place, call):
            samples.setdefault(json.dumps([sample.dialect, sample.stream, sample.body]), sample)
        else:
            warn(f"{path}, {place}: the request's body is not a JSON object; skipped")
    if not samples:
        raise InputError(f"{path}: holds no request to a model; give a recording, a HAR, or a request's JSON")
    return list(samples.values())


def _reason(error: Exception) -> str:
    return "nested too deeply" if isinstance(error, RecursionError) else str(error)


def _entries(path: Path, warn: Callable[[str], None]) -> Iterator[tuple[str, Json]]:
    for place, document in read_documents(path, warn):
        log = document.get("log") if isinstance(document, dict) else None
        if isinstance(log, dict) and isinstance(log.get("entries"), list):
            yield from ((f"entry {number}", entry) for number, entry in enumerate(log["entries"], 1))
        else:
            yield place, document


def _calls(document: Json) -> list[Call]:
    """Raises `ValueError` with the reason."""
    if not isinstance(document, dict):
        raise ValueError("not a JSON object")
    if is_recorded(document):
        return [as_recorded(document)]
    if isinstance(document.get("request"), dict):
        return [_har_call(document["request"])]
    if "body" in document and not any(field in document for field in _CONVERSATION_FIELDS.values()):
        return _labelled_calls(document)
    return [_call(dialect, "", json.dumps(document)) for dialect in _dialects_of(document)]


def _call(dialect: str, path: str, body: str, headers: dict[str, str] | None = None) -> Call:
    return Call(
        dialect=dialect, path=path, request=Message(headers=headers or {}, body=body), response=Message()
    )


def _har_call(request: dict[str, Json]) -> Call:
    try:
        url, method = request["url"].strip(), request["method"].strip().upper()
        headers = {each["name"].lower(): str(each["value"]) for each in request.get("headers") or []}
        body = (request.get("postData") or {}).get("text") or ""
    except (KeyError, TypeError, AttributeError):
        raise ValueError("not a HAR entry: its request needs a url, a method and named headers") from None
    dialect = (dialect_of_path(url) if method == "POST" else None) or ""
    if dialect and not body:
        raise ValueError("the HAR holds no body for this request; export it with content")
    return _call(
        dialect if dialect in RECORDED_DIALECTS else "", url, body if isinstance(body, str) else "", headers
    )


def _labelled_calls(document: dict[str, Json]) -> list[Call]:
    """`{"dialect": ..., "body": ...}` as in a pair, or `{"url": ..., "body": ...}` as in a batch file."""
    body = parse(document["body"]) if isinstance(document["body"], str) else document["body"]
    if not isinstance(body, dict):
        raise ValueError("`body` is not a JSON object")
    path = str(document.get("url") or document.get("path") or "")
    named = document.get("dialect") or dialect_of_path(path)
    if named and named not in RECORDED_DIALECTS:
        raise ValueError(f"unknown dialect {named!r}; choose from {', '.join(RECORDED_DIALECTS)}")
    return [_call(dialect, path, json.dumps(body)) for dialect in ([named] if named else _dialects_of(body))]


def _dialects_of(body: dict[str, Json]) -> list[str]:
    """A simple request is as valid in Messages as in Chat, and is then swept as both."""
    fields = list(_CONVERSATION_FIELDS.values())
    # A field that few dialects have says the most.
    telling = min((field for field in reversed(fields) if field in body), key=fields.count, default=None)
    if telling is None:
        *first, last = (f"`{field}`" for field in dict.fromkeys(fields))
        raise ValueError(f"not a request: it has no {', '.join(first)} or {last}")
    misfits = {name: _misfit(name, body) for name, field in _CONVERSATION_FIELDS.items() if field == telling}
    best = [name for name, misfit in misfits.items() if misfit == min(misfits.values())]
    return [name for name in best if not DIALECTS[name].marks.yields_ties] or best


def _misfit(dialect: str, body: Json) -> int:
    request = DIALECTS[dialect].reader.request(body)
    settings = [*request.controls.values(), *(t for event in request.events for t in event.traits.values())]
    return len(request.violations) + len(request.unread) + sum(setting.foreign for setting in settings)


def _scrubbed(calls: list[tuple[str, Call]], too_deep: Callable[[str], None]) -> list[tuple[str, Call]]:
    """In two passes, since a key that a late entry gives away may stand in an early one."""
    scrubber = Scrubber()
    for _ in range(2):
        passed = []
        for place, call in calls:
            try:
                request_only = _call(call.dialect, call.path, call.request.body, call.request.headers)
                request_only.method = call.method
                passed.append((place, scrub_call(request_only, scrubber)))
            except RecursionError:
                too_deep(place)
        calls = passed
    return calls


def _sample(place: str, call: Call) -> Sample | None:
    body = parse(call.request.body)
    if not isinstance(body, dict):
        return None
    name = place.replace(",", "").replace(" ", "-")
    return Sample(
        feature=name,
        name=name,
        dialect=call.dialect,
        body={
            key: value
            for key, value in body.items()
            if key not in _ROUTING_FIELDS and not is_secret_field(key)
        },
        stream=DIALECTS[call.dialect].endpoint.wants_stream(call.path, body),
        headers={key: value for key, value in call.request.headers.items() if key in FEATURE_HEADERS},
    )
