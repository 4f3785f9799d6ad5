"""The one payload in a file that a person saved. What came off the wire is read strictly, in `payloads`."""

import re
from dataclasses import replace

from sweep.conversation import Json
from sweep.dialects import DIALECTS, WIRE_DIALECTS, dialect_of_path
from sweep.dialects.detect import detect_json, detect_stream
from sweep.dialects.jsontext import dump
from sweep.dialects.record import Framing
from sweep.errors import InputError
from sweep.oracle.payloads import Payload, payload_from_text, without_headers
from sweep.saved.documents import Document, documents, items
from sweep.saved.streams import saved_events
from sweep.saved.window import Unreadable, undecorated
from sweep.saved.wrappers import entries, unwrap

_FENCE = re.compile(r"[ \t]*(```|~~~)[\w-]*\s*")
_PLACES_SHOWN = 4


def payload_from_saved(text: str, name: str, kind: str | None = None) -> Payload:
    lines = map(undecorated, re.split(r"\r\n|\r|\n", text))
    text = without_headers("\n".join("" if _FENCE.fullmatch(line) else line for line in lines))
    if kind in (None, "stream") and (events := saved_events(text)):
        return payload_from_text(events, name, "stream")
    try:
        plain = payload_from_text(text, name, kind)
    except InputError:
        if found := _search(text, name, kind):
            return found
        raise
    return plain if _is_recognized(plain) else _search(text, name, kind) or plain


def _is_recognized(payload: Payload) -> bool:
    if payload.kind != "stream":
        return bool(payload.dialects)
    if not payload.saved or not payload.body.strip():
        return True
    is_lines = bool(payload.dialects) and DIALECTS[payload.dialects[0]].endpoint.framing is Framing.LINES
    return str(payload.body).startswith(('{"',) if is_lines else ("data:", "event:", "id:", "retry:", ":"))


def _search(text: str, name: str, kind: str | None) -> Payload | None:
    found = [each for each in documents(re.findall(r".*\n|.+", text), name) if not each.is_prose]
    if broken := next((each for each in found if each.problem), None):
        raise InputError(f"{name}, {broken.place}: {broken.problem}")
    found = [entry for document in items(found) for entry in entries(document)]
    values = [each.value for each in found]
    are_events = kind in (None, "stream") and (len(values) > 1 or kind) and all(map(_is_event, values))
    if are_events and (stream := payload_from_text(dump(values), name)).kind == "stream":
        return stream
    payloads: dict[str, tuple[str, Payload]] = {}
    for document in found:
        if payload := _payload(document, f"{name}, {document.place}", kind):
            payloads.setdefault(dump(payload.body), (document.place, replace(payload, name=name)))
    if len(payloads) > 1:
        shown = [f"a {payload.kind} at {place}" for place, payload in payloads.values()][:_PLACES_SHOWN]
        raise InputError(f"{name}: holds {len(payloads)} payloads ({', '.join(shown)}); keep one of them")
    return next((payload for _, payload in payloads.values()), None)


def _is_event(value: Json) -> bool:
    """A whole reply has marks of a stream too, but never stands among events."""
    if type(value) is not dict or (unwrap(value) and "type" not in value):
        return False
    detected = detect_json(value)
    is_whole = value.get("object") in ("chat.completion", "response") or value.get("type") == "message"
    has_mark = "type" in value or detected or detect_stream(dump(value))
    return bool(has_mark) and not is_whole and (not detected or detected[0] != "request")


def _payload(document: Document, place: str, kind: str | None) -> Payload | None:
    """None for a value that is no payload, or none of the kind."""
    wants_answer = kind in ("reply", "stream")
    try:
        wrapped = unwrap(document.value, "response" if wants_answer else "request")
        if wrapped is None:
            payload = payload_from_text(dump(document.value), place)
        elif wrapped.body is None or wrapped.method != "POST":
            return None
        elif isinstance(wrapped.body, str) and (events := saved_events(wrapped.body)):
            payload = payload_from_text(events, place, "stream")
        elif isinstance(wrapped.body, str) and kind == "stream":
            payload = payload_from_text(wrapped.body, place)
        else:
            payload = payload_from_text(dump(wrapped.parsed()), place)
    except Unreadable as error:
        raise InputError(f"{place}: {error}") from None
    if not payload.dialects or kind not in (None, payload.kind):
        return None
    named = wrapped and (wrapped.dialect or dialect_of_path(wrapped.url))
    return replace(payload, dialects=[str(named)]) if named in WIRE_DIALECTS else payload
