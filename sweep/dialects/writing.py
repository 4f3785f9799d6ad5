"""What every writer offers, and what they share. A helper refuses what it cannot place, so that nothing is
left out unseen."""

import base64
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby, pairwise, takewhile, zip_longest
from typing import Protocol, TypeVar

from sweep.conversation import (
    Event,
    Json,
    Media,
    Opaque,
    Reasoning,
    Reply,
    Request,
    Setting,
    Text,
    Tool,
    ToolCall,
    ToolResult,
)
from sweep.dialects.places import Fields
from sweep.dialects.styles import ANY_FRAMING, PLAIN, STYLES, unshown, with_habits
from sweep.dialects.styles import StreamStyle as StreamStyle


class Inexpressible(Exception):
    """The dialect has no way to say something that the neutral form holds."""


class Writer(Protocol):
    """Writes all that it is given, or raises `Inexpressible`."""

    def request(self, request: Request) -> Json:
        """A request body. A Chat stream asks for usage."""

    def reply(self, reply: Reply, model: str, style: StreamStyle = PLAIN) -> Json: ...

    def stream(self, reply: Reply, model: str, style: StreamStyle) -> list[bytes]:
        """The network writes of a stream, with the vendor's separators.

        A reply with an `error` ends in the vendor's error event. One with neither `error` nor `stop`
        is cut: it breaks off after its content, with no closing event.
        """

    def error(self, status: int, message: str) -> Json:
        """The vendor's error body."""

    def next_turn(self, request: Json, reply: Json, result: str) -> Json:
        """Turn two as an agent builds it: the request, the reply verbatim, and a result for each call."""


Object = dict[str, Json]
T = TypeVar("T")

NATIVE = "native"
"""The kind of an `Opaque` or a `Tool` that a probe gives in the vendor's spelling, to be written as it is."""
CREATED = 1767225600
"""The time of every reply: a fixed one keeps the bytes the same."""


class Pending:
    """Named values that a writer must use up. As a context, it refuses those that are left."""

    def __init__(self, settings: Mapping[str, Setting]) -> None:
        self._values = {name: setting.value for name, setting in settings.items()}

    def take(self, name: str, default: Json = None) -> Json:
        return self._values.pop(name, default)

    def spelled(self, *same: str, **renamed: str) -> Object:
        """Those that are set, under their names on the wire."""
        names = {name: name for name in same} | renamed
        return {wire: self._values.pop(name) for name, wire in names.items() if name in self._values}

    def plain(self, fields: Fields) -> Object:
        """The same for the plain fields of one object."""
        return self.spelled(**{control: key for key, control in fields.controls.items()})

    def __enter__(self) -> "Pending":
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        if kind is None and self._values:
            raise Inexpressible(f"no place for {', '.join(self._values)}")


def present(**fields: Json) -> Object:
    """The fields that have a value. An empty list or object is none."""
    return {key: value for key, value in fields.items() if value is not None and value not in ([], {})}


def compact(value: Json) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def require(condition: object, what: str) -> None:
    if not condition:
        raise Inexpressible(f"no place for {what}")


def required(value: T | None, what: str) -> T:
    if value is None:
        raise Inexpressible(f"{what} is required")
    return value


def misplaced(event: Event) -> Inexpressible:
    return Inexpressible(f"no place for this {type(event).__name__} by {event.author}")


def refuse_traits(item: Event | Tool) -> None:
    require(not item.traits, ", ".join(item.traits))


def encoded(media: Media) -> str:
    return base64.b64encode(required(media.data, "inline data")).decode()


def media_url(media: Media) -> str:
    return media.url or f"data:{media.media_type};base64,{encoded(media)}"


def split_system(events: Sequence[Event]) -> tuple[list[Event], list[Event]]:
    """The leading system events, and the rest."""
    system = list(takewhile(lambda event: event.author == "system", events))
    return system, list(events[len(system) :])


def turns(events: Iterable[Event], *, results_by: str = "tool") -> Iterator[tuple[str, list[Event]]]:
    """Runs of events by one author. `results_by` is the author whose turn holds tool results."""
    for author, run in groupby(events, lambda event: results_by if event.author == "tool" else event.author):
        yield author, list(run)


def plain_text(events: Sequence[Event], *, but_for: str = "") -> str | None:
    """The text, if the events are one text with nothing attached but for that trait."""
    if len(events) == 1 and isinstance(events[0], Text) and events[0].traits.keys() <= {but_for}:
        return events[0].text
    return None


def native(event: Event) -> Object:
    """Empty for any other event."""
    return event.value if isinstance(event, Opaque) and event.kind == NATIVE else {}


def whole_messages(run: Sequence[Event]) -> Iterator[tuple[bool, list[Event]]]:
    """Runs of native messages, and of the events between them."""
    for is_whole, events in groupby(run, lambda event: "role" in native(event)):
        yield is_whole, list(events)


def call_names(events: Iterable[Event]) -> dict[str | None, str]:
    return {event.id: event.name for event in events if isinstance(event, ToolCall)}


def result_name(result: ToolResult, names: Mapping[str | None, str]) -> str:
    return required(result.name or names.get(result.call_id), "the name of the called tool")


def one_field_each(events: Sequence[Event]) -> tuple[str | None, list[Event], list[ToolCall]]:
    """An assistant turn as reasoning, content and calls, for dialects with one field for each."""
    rest = list(events)
    reasoning = None
    if rest and isinstance(first := rest[0], Reasoning):
        require(first.signature is None and not first.redacted, "a signature")
        refuse_traits(rest.pop(0))
        reasoning = first.text
    content = list(takewhile(lambda event: not isinstance(event, ToolCall), rest))
    calls = [event for event in rest if isinstance(event, ToolCall)]
    require(len(content) + len(calls) == len(rest), "content after a call")
    return reasoning, content, calls


def stop_reason(reply: Reply, spellings: Mapping[str, str]) -> str:
    stop = reply.stop.value if reply.stop else "end"
    require(stop in spellings, f"the stop class {stop}")
    return spellings[stop]


def dig(value: Json, *steps: str | int) -> Json:
    """The value at a path in a payload that may have any shape, or None."""
    for step in steps:
        try:
            value = value[step]
        except (LookupError, TypeError):
            return None
    return value


def objects(value: Json) -> list[Object]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def answered(calls: Iterable[Object], result: str) -> list[tuple[Object, str]]:
    """Each call with a result of its own, so that a swap shows."""
    return [(call, f"{result} ({index + 1})" if index else result) for index, call in enumerate(calls)]


DONE = b"data: [DONE]\n\n"
UNKNOWN_FIELD = {"served_from": {"region": "harbour-1"}}
"""Stands for a field that a vendor adds after a gateway's release."""
_MOST_PIECES = 24
_PACED_BODY_WRITES = 3
_LINES_OF_A_LIST = range(20, 50)
_PACED_CLOSING_FRAMES = 3
"""The finish, the usage and the end mark race each other, so each gets a write of its own."""
_MULTIBYTE_LEAD = re.compile(rb"[\xc2-\xf4]")


def separators_escaped(frame: bytes) -> bytes:
    """As the JSON encoders of Go and of protobuf write a Unicode line separator."""
    return frame.replace("\u2028".encode(), rb"\u2028")


def data_frame(payload: Json, separator: str = "\n\n") -> bytes:
    return f"data: {compact(payload)}{separator}".encode()


def event_frame(payload: Json) -> bytes:
    return f"event: {payload['type']}\n".encode() + data_frame(payload)


def text_pieces(text: str, style: StreamStyle = PLAIN) -> list[str]:
    """Two deltas. The second opens with a space, as a model's tokens do. A long list goes line by line."""
    if text.count("\n") in _LINES_OF_A_LIST:
        return text.splitlines(keepends=True)
    if style.small_pieces and text:
        pieces = re.findall(r"\s+|\S+", text)
        return [*pieces[:_MOST_PIECES], *filter(None, ["".join(pieces[_MOST_PIECES:])])]
    cut = text.find(" ", len(text) // 2)
    return _with_gaps([text[:cut], text[cut:]] if cut > 0 else [text], style)


def argument_pieces(text: str, style: StreamStyle) -> list[str]:
    """`text` is the arguments as JSON."""
    if style.small_pieces:
        return [*text[:_MOST_PIECES], *filter(None, [text[_MOST_PIECES:]])]
    cut = text.find("\\" if style.split_escape and "\\" in text else ":") + 1
    return _with_gaps([text[:cut], text[cut:]] if 0 < cut < len(text) else [text], style)


def _with_gaps(pieces: list[str], style: StreamStyle) -> list[str]:
    return [each for piece in pieces for each in ("", piece)] if style.empty_deltas else pieces


def without(fields: Object, *keys: str) -> Object:
    return {key: value for key, value in fields.items() if key not in keys}


def in_turns(runs: Sequence[Sequence[T]]) -> list[T]:
    """The first of each run, then the second of each, and so on."""
    return [item for layer in zip_longest(*runs) for item in layer if item is not None]


def check_style(reply: Reply, style: StreamStyle, *playable: str) -> StreamStyle:
    """The style to play. Refuses an option that the dialect cannot play, or that the reply would not show."""
    possible = {*ANY_FRAMING, *playable} - unshown(reply)
    for option in STYLES:
        require(not getattr(style, option) or option in possible, option)
    return with_habits(style, possible)


def writes(frames: Sequence[bytes], style: StreamStyle) -> list[bytes]:
    if style.extra_done:
        frames = [*frames, DONE]
    frames = [_respelled(frame, index, style) for index, frame in enumerate(frames)]
    whole = b"".join(frames)
    cuts = {0, len(whole)}
    if style.paced:
        body = max(len(frames) - _PACED_CLOSING_FRAMES, 0)
        starts = [body * part // _PACED_BODY_WRITES for part in range(_PACED_BODY_WRITES)]
        cuts |= {sum(map(len, frames[:start])) for start in (*starts, *range(body, len(frames)))}
    if style.split_character:
        lead = _MULTIBYTE_LEAD.search(whole)
        require(lead, "split_character")
        cuts |= {lead.end()} if lead else set()
    if style.split_events and frames:
        # Inside the first word of an event, in its middle, and before the last byte of its separator.
        middle = (len(frames) - 1) // 2
        start, size = sum(map(len, frames[:middle])), len(frames[middle])
        cuts |= {start + 2, start + size // 2, start + size - 1}
    return [whole[start:end] for start, end in pairwise(sorted(cuts))]


def _respelled(frame: bytes, index: int, style: StreamStyle) -> bytes:
    """The same event, in another spelling that the event stream standard allows."""
    if style.no_event_names and frame.startswith(b"event: "):
        frame = frame.partition(b"\n")[2]
    if style.empty_frames and index == 1:
        frame = b"data: \n\n" + frame
    if style.no_space:
        frame = re.sub(rb"(?m)^(data|event): ", rb"\1:", frame)
    if style.comments and index % 2 == 0:
        frame = b": keep-alive" + frame[len(frame.rstrip()) :] + frame
    return frame.replace(b"\n", b"\r\n") if style.crlf else frame
