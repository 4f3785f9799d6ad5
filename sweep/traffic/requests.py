"""The request in one saved value, and its dialect."""

from dataclasses import dataclass

from sweep.conversation import Json
from sweep.dialects import DIALECTS, RECORDED_DIALECTS, dialect_of_path
from sweep.saved.wrappers import Wrapped, unwrap
from sweep.traffic.recording import as_recorded, is_recorded

_CONVERSATION_FIELDS = {name: next(iter(DIALECTS[name].marks.request_keys)) for name in RECORDED_DIALECTS}


@dataclass(frozen=True, slots=True)
class SavedRequest:
    """A call that is not to a model has no `dialects`."""

    call: Wrapped
    dialects: list[str]
    body: dict[str, Json]


def request_in(value: Json) -> SavedRequest:
    """Raises `ValueError` with the reason."""
    call = unwrap(value)
    if call is None and not isinstance(value, dict):
        raise ValueError("not a JSON object")
    call = call or Wrapped(value)
    named = call.dialect or dialect_of_path(call.url)
    if is_recorded(value):
        named = as_recorded(value).dialect
    elif call.dialect and named not in RECORDED_DIALECTS:
        raise ValueError(f"unknown dialect {named!r}; choose from {', '.join(RECORDED_DIALECTS)}")
    is_from_a_log_of_all_calls = isinstance(value, dict) and "request" in value and bool(call.url)
    if call.method != "POST" or (named not in RECORDED_DIALECTS and (named or is_from_a_log_of_all_calls)):
        return SavedRequest(call, [], {})
    if call.body is None:
        raise ValueError("it holds no body for this request; export it with content")
    if not isinstance(body := call.parsed(), dict):
        raise ValueError("the request's body is not a JSON object")
    return SavedRequest(call, [named] if named else _dialects_of(body), body)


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
