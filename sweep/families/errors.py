"""An error as the client got it: is it in its dialect's shape, and does it say what the backend said?"""

import re
from collections.abc import Iterator

from sweep.conversation import Json
from sweep.dialects import DIALECTS
from sweep.dialects.framing import server_sent_events
from sweep.dialects.jsontext import parse
from sweep.families.obstacles import said_by
from sweep.families.reading import payloads_of, reply_of, storable, succeeded
from sweep.plan.probe import FAULT_MESSAGE
from sweep.store.bodies import json_of
from sweep.store.records import Call, FindingRecord, Outcome

KEY_REFUSALS = (401, 403)
_ABOUT_THE_KEY = re.compile(r"(?i)auth|\bkey\b|credential|permission|forbidden|denied")
_KINDS = re.compile(r'"(code|param|type|status)":\s*"(\w+)"')
_OF_THE_SERVER = re.compile(r"(?i)(api|overloaded|server|internal\w*)_?error|internal|unavailable|5\d\d")
_OF_THE_REQUEST = re.compile(r"(?i)invalid|bad_?request|context|too_large|4\d\d")


def about(field: str, outcome: Outcome, rule: str, message: str) -> FindingRecord:
    """The field makes one cause of what shows with many kinds of failure."""
    return FindingRecord(outcome=outcome, rule=rule, field=field, message=storable(message))


def misshapen(client: Call) -> FindingRecord | None:
    """Of an error status, or of the error event in a stream."""
    dialect = DIALECTS[client.dialect]
    if succeeded(client):
        flaw = _flaw_of_event(client) if client.stream else ""
    elif _fits(body := json_of(client.response), model := dialect.writer.error(client.status, _MESSAGE)):
        return _unmarked(body, model)
    else:
        shown = " ".join(client.response.body[:200].split()) or "an empty body"
        flaw = f"the error is not in {dialect.vendor}'s shape: {shown}"
    return about("error", Outcome.INVALID, "error-shape", flaw) if flaw else None


def is_readable(flaw: FindingRecord | None) -> bool:
    """Of what `misshapen` found: whether the vendor's SDKs still find the error's message and kind."""
    return flaw is None or flaw.field == _MARK


def mistyped(client: Call, backend_status: int = 0) -> FindingRecord | None:
    """Of a well-shaped error status, where the vendor has a closed set of kinds. The backend's may stay."""
    errors = DIALECTS[client.dialect].errors
    kind, fitting = _error_of(client).get(errors.kind_key), errors.fitting(client.status)
    if not fitting or kind in (*fitting, *errors.fitting(backend_status)):
        return None
    message = f"status {client.status} has error.{errors.kind_key} {kind!r}, not {fitting[0]!r}"
    return about("error.type", Outcome.INVALID, "error-type", message)


def untyped(client: Call, backend: Call) -> FindingRecord | None:
    """Of an error event, which the AI SDK cannot read without its kind. Any kind will do."""
    key = DIALECTS[client.dialect].errors.kind_key
    if not key or _names_a_kind(client, key):
        return None
    if backend.dialect == client.dialect and not _names_a_kind(backend, key):
        return None
    return about("error.type", Outcome.INVALID, "error-type", f"the error event has no error.{key}")


def _names_a_kind(call: Call, key: str) -> bool:
    reply = reply_of(call)
    node = reply.wire
    for step in reply.error.at if reply.error else ():
        node = node.get(step) if isinstance(node, dict) else None
    return isinstance(node, dict) and isinstance(node.get(key), str)


def lost_message(client: Call, backend: Call, fault: str) -> FindingRecord | None:
    """An overflow may be put in the words of the client's vendor, and a refused key in any that say so."""
    sent, wanted = (DIALECTS[call.dialect].errors for call in (backend, client))
    words = [sent.overflow_words if fault == "overflow" else FAULT_MESSAGE.rstrip(".")]
    if words[0] not in backend.response.body:
        return None
    if fault == "overflow":
        words += [wanted.overflow_words, *filter(None, [wanted.codes.get(fault)])]
    if any(each.lower() in client.response.body.lower() for each in words):
        return None
    said = error.message if succeeded(client) and (error := reply_of(client).error) else said_by(client)
    if backend.status in KEY_REFUSALS and _ABOUT_THE_KEY.search(said):
        return None
    message = f"the backend's message is gone; the client reads {said!r}"
    return about("error.message", Outcome.DROPPED, "error-message", message)


def lost_code(client: Call, backend: Call, fault: str) -> FindingRecord | None:
    code = DIALECTS[client.dialect].errors.codes.get(fault)
    if not code or _error_of(backend).get("code") != code or (got := _error_of(client).get("code")) == code:
        return None
    return about("error.code", Outcome.DROPPED, "error-code", f"error.code is {got!r}, not {code!r}")


def lost_kind(client: Call, backend: Call) -> FindingRecord | None:
    """Within one dialect, the words on which a program branches. It looks for each under its own key."""
    at = backend.response.body.find(FAULT_MESSAGE)
    error = backend.response.body[backend.response.body.rfind("\n", 0, at) + 1 :].partition("\n")[0]
    got = list(_errors_in(client))
    for key, word in _KINDS.findall(error):
        # A `response.failed` has no place for a type, and names it as its code.
        keys = ("type", "code") if key == "type" and succeeded(client) else (key,)
        if word != "error" and not any(each.get(name) == word for each in got for name in keys):
            where = "is not where a client reads it" if word in client.response.body else "is gone"
            message = f"error.{key} was {word!r}, and {where}"
            return about(f"error.{key}", Outcome.DROPPED, "error-kind", message)
    return None


def blames_the_server(client: Call) -> FindingRecord | None:
    """Of an error event. It does if one of its words says so, and none blames the request."""
    words = [str(error.get(key)) for error in _errors_in(client) for key in ("type", "code", "status")]
    word = next(filter(_OF_THE_SERVER.fullmatch, words), None)
    if word is None or any(map(_OF_THE_REQUEST.search, words)):
        return None
    message = f"the backend refused the request, and the client's error event says {word!r}"
    return about("error.type", Outcome.INVALID, "error-type", message)


def _errors_in(call: Call) -> Iterator[dict[str, Json]]:
    """The `error` of the body, of an event or of the response in one, and an event that is the error."""
    for payload in payloads_of(call) if succeeded(call) else [json_of(call.response)]:
        for holder in (payload, payload.get("response")) if isinstance(payload, dict) else ():
            if isinstance(holder, dict):
                yield holder["error"] if isinstance(holder.get("error"), dict) else {}
                yield holder if holder.get("type") == "error" and succeeded(call) else {}


def is_in_own_shape(call: Call) -> bool:
    """Whether an error has all the keys that its vendor gives one."""
    return _has_keys(json_of(call.response), DIALECTS[call.dialect].writer.error(call.status, _MESSAGE))


_MESSAGE = "any text"
_MARK = "error.mark"


def _fits(body: Json, model: Json) -> bool:
    """The message is text, and stands where the vendor puts it."""
    if not isinstance(model, dict):
        return isinstance(body, str)
    if not isinstance(body, dict):
        return False
    inner = next(key for key, value in model.items() if value == _MESSAGE or isinstance(value, dict))
    return _fits(body.get(inner), model[inner])


def _unmarked(body: Json, model: Json) -> FindingRecord | None:
    """An envelope may have constants beside the error that it wraps."""
    if not (isinstance(body, dict) and isinstance(model, dict) and isinstance(model.get("error"), dict)):
        return None
    for key, mark in model.items():
        if key != "error" and body.get(key) != mark:
            message = f"the error is readable, but its envelope lacks {key}: {mark!r}"
            return about(_MARK, Outcome.INVALID, "error-shape", message)
    return None


def _has_keys(body: Json, model: Json) -> bool:
    if not isinstance(model, dict):
        return True
    return isinstance(body, dict) and all(key in body and _has_keys(body[key], model[key]) for key in model)


def _error_of(call: Call) -> dict[str, Json]:
    body = json_of(call.response)
    error = body.get("error") if isinstance(body, dict) else None
    return error if isinstance(error, dict) else {}


def _flaw_of_event(client: Call) -> str:
    reply, name = reply_of(client), DIALECTS[client.dialect].errors.event_name
    if reply.error is None:
        return ""
    if flaw := next((each for each in reply.violations if each.at == reply.error.at), None):
        return f"in the error event, {flaw.message}"
    events = server_sent_events(client.response.body)
    if name and not any(found == name and isinstance(parse(data), dict) for found, data in events):
        return f"the error event is not named {name!r}, so the vendor's SDKs pass over it"
    return ""
