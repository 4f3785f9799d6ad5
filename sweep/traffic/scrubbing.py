"""Taking keys out of whole calls. A key found in one place goes from every other, and from later calls."""

import base64
import re
from collections.abc import Iterator
from typing import TypeVar

from msgspec.structs import replace

from sweep import scrub
from sweep.dialects.jsontext import BROKEN, parse
from sweep.store.records import Call, Message
from sweep.traffic.frames import Frames, Strand

C = TypeVar("C", bound=Call)

_MEDIA = re.compile(r"(data:[^,]{0,100},)?[A-Za-z0-9+/]{20000,}+=*")


def scrub_call(call: C, scrubber: scrub.Scrubber) -> C:
    """Teaches `scrubber` the keys that it finds."""
    scrubber.learn(secrets_in_call(call))
    return replace(
        call,
        path=scrubber.text(scrub.scrub_url(call.path)),
        failure=scrubber.text(scrub.scrub_url(call.failure)),
        request=_scrub_message(call.request, scrubber),
        response=_scrub_message(call.response, scrubber),
    )


def secrets_in_call(call: Call) -> Iterator[str]:
    yield from scrub.secrets_in_url(call.path)
    yield from secrets_in_message(call.request)
    yield from secrets_in_message(call.response)


def scrub_body(body: str, scrubber: scrub.Scrubber, *, by_name: bool = True) -> str:
    """Also where a key is spelled with escapes, or cut across the events of a stream.

    `by_name` masks fields such as `api_key` too, whatever they hold.
    """
    frames = Frames(body)
    for strand in frames.strands():
        if by_name and _is_credential_field(strand):
            for holder in strand.holders:
                holder[strand.key] = scrub.MASK
        while span := next(scrubber.spans(strand.text), None):
            strand.replace(*span, scrub.MASK)
    text = frames.text()
    # A password of digits may stand in a number too, and JSON must stay JSON.
    return text if parse(clean := scrubber.text(text)) is BROKEN and parse(text) is not BROKEN else clean


def _is_credential_field(strand: Strand) -> bool:
    return isinstance(strand.key, str) and scrub.is_secret_field(strand.key) and bool(strand.text)


def secrets_in_message(message: Message) -> Iterator[str]:
    yield from scrub.secrets_in_headers(message.headers)
    frames = Frames(_text_of(message))
    for strand in frames.strands():
        if _is_credential_field(strand):
            values = (piece.removeprefix("Bearer ") for piece in strand.pieces)
            yield from filter(scrub.looks_random, values)
        if len(text := strand.text) >= scrub.SHORTEST_SECRET and not _MEDIA.fullmatch(text):
            yield from scrub.secrets_in_text(text)
    yield from scrub.secrets_in_text("?" + frames.other_lines)  # a form's body is a query string


def _scrub_message(message: Message, scrubber: scrub.Scrubber) -> Message:
    headers = {name: scrubber.text(value) for name, value in scrub.scrub_headers(message.headers).items()}
    if not message.binary:
        return Message(headers=headers, body=scrub_body(message.body, scrubber))
    raw = scrubber.text(_text_of(message)).encode("utf-8", "surrogateescape")
    return Message(headers=headers, body=base64.b64encode(raw).decode(), binary=True)


def _text_of(message: Message) -> str:
    if message.binary:
        return base64.b64decode(message.body).decode("utf-8", "surrogateescape")
    return message.body
