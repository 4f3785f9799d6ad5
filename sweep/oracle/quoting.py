"""What a finding shows of each side: a path, and the value that stands there on the wire.

The rules compare neutral values, which the wire may spell otherwise, split up or add together.
"""

from contextlib import suppress
from typing import NamedTuple

from sweep.conversation import (
    Event,
    Failure,
    Json,
    Media,
    Opaque,
    Reasoning,
    Refusal,
    Reply,
    Request,
    Setting,
    Text,
    Tool,
    ToolCall,
    ToolResult,
    Where,
)
from sweep.dialects.jsontext import dump, parse
from sweep.oracle.sequences import shared_start
from sweep.oracle.values import same_json

Placed = Event | Tool | Setting | Failure

_ABSENT = object()
_MOST_NODES, _EXCERPT, _CONTEXT = 200, 60, 20


class Quote(NamedTuple):
    """`meant` is the neutral value, where the wire has it only in pieces: in deltas, or as a sum."""

    at: Where = ()
    value: Json = None
    meant: Json = None


def quotes(
    source: Request | Reply, one: Placed | None, target: Request | Reply, other: Placed | None
) -> tuple[Quote, Quote]:
    """The two never show the same value."""
    was, now = _quote(source, one), _quote(target, other)
    if was.value is None or not same_json(was.value, now.value):
        return was, now
    if not same_json(_meaning(one), _meaning(other)):
        wider = _around(source, was), _around(target, now)
        if not same_json(wider[0].value, wider[1].value):
            return wider
    return was, now._replace(value=None)


def remark(was: Quote, now: Quote) -> str:
    """For the message: what no one place on the wire shows."""
    texts = ["" if each.meant is None else dump(each.meant) for each in (was, now)]
    if texts[0] == texts[1]:
        return ""
    start = max(shared_start(*texts) - _CONTEXT, 0) if max(map(len, texts)) > _EXCERPT else 0
    said = [
        f"{_excerpt(text, start)} in the {side}"
        for text, side in zip(texts, ("source", "target"), strict=True)
        if text
    ]
    return f" (in all, {' and '.join(said)})"


def _excerpt(text: str, start: int) -> str:
    return "…" * bool(start) + text[start : start + _EXCERPT] + "…" * (len(text) > start + _EXCERPT)


def _quote(payload: Request | Reply, thing: Placed | None) -> Quote:
    meant = _meaning(thing)
    if thing is None or not thing.at:
        return Quote()
    if meant is None or payload.wire is None:  # one that was never on a wire has only its meaning
        return Quote(thing.at, meant)
    found = _at(payload, thing.at)
    if found is _ABSENT:
        return Quote(thing.at)
    if same_json(found, meant):
        return Quote(thing.at, found)
    if inner := _within(found, meant):
        return Quote((*thing.at, *inner.at), inner.value)
    if type(meant) is int and type(found) is int:
        return _around(payload, Quote(thing.at, found, meant))
    is_piece = type(thing.at[0]) is int and (isinstance(thing, Event) or _is_in_pieces(found, meant))
    return Quote(thing.at, None, meant) if is_piece else Quote(thing.at, found)


def _is_in_pieces(found: Json, meant: Json) -> bool:
    """A call's input or a signature, whose place is the first of its deltas."""
    return type(found) is dict and not found.keys() <= (meant.keys() if type(meant) is dict else set())


def _around(payload: Request | Reply, quote: Quote) -> Quote:
    if len(quote.at) < 2 or payload.wire is None:
        return quote
    return Quote(quote.at[:-1], _at(payload, quote.at[:-1]), quote.meant)


def _at(payload: Request | Reply, at: Where) -> Json:
    value = payload.wire
    with suppress(LookupError, TypeError):
        for depth, step in enumerate(at):
            if type(value) is str:
                return _ABSENT
            value = value[payload.spellings.get(at[: depth + 1], step)]
        return value
    return _ABSENT


def _within(whole: Json, meant: Json) -> Quote | None:
    """The one place inside a block that holds the value, as it is or as JSON text."""
    pending, found = [Quote((), whole)], []
    for at, value, _ in pending:
        is_encoded = type(value) is str and type(meant) is dict and same_json(parse(value), meant)
        if at and (is_encoded or same_json(value, meant)):
            found.append(Quote(at, value))
        elif type(value) in (dict, list) and len(pending) < _MOST_NODES:
            items = value.items() if type(value) is dict else enumerate(value)
            pending += [Quote((*at, step), item) for step, item in items]
    return found[0] if len(found) == 1 else None


def _meaning(thing: Placed | None) -> Json:
    if isinstance(thing, Setting | Opaque):
        return thing.value
    if isinstance(thing, Text | Refusal | Reasoning):
        return thing.text
    if isinstance(thing, ToolCall):
        return {"name": thing.name, "arguments": thing.arguments}
    if isinstance(thing, ToolResult):
        return [_meaning(part) for part in thing.parts]
    if isinstance(thing, Media):
        return (
            thing.url or thing.file_id or f"{thing.media_type or thing.kind}, {len(thing.data or b'')} bytes"
        )
    if isinstance(thing, Tool):
        return thing.name or thing.kind
    return thing.message if isinstance(thing, Failure) else None
