"""Payloads as people hand them over: parsed or as text, with or without HTTP headers, of unknown dialect."""

import json
import re
from dataclasses import dataclass

from sweep.conversation import Json
from sweep.dialects import DIALECTS
from sweep.dialects.detect import detect_json, detect_stream
from sweep.dialects.jsontext import BROKEN, dump, parse, parse_or_raise
from sweep.dialects.record import Framing
from sweep.errors import InputError

MOST_MEGABYTES = 64
MOST_BYTES = MOST_MEGABYTES * 2**20
MOST_LEVELS = 500

_HEADERS = re.compile(
    r"\s*(HTTP/\d[.\d]* \d{3}|[A-Z]+ \S+ HTTP/\d).*\n(\n*[\w!#$%&'*+.^`|~-]+(?<!^data)(?<!^event):.*\n)*",
    re.M,
)
_EVENT_STREAM = re.compile(r"\s*(data:|event:|id:|retry:|:)")
_SPACED_EVENT = re.compile(r"^(event:.*\n)\n+(?=data:)", re.M)


@dataclass(frozen=True, slots=True)
class Payload:
    """`kind` is None, and `dialects` empty, where the body shows neither."""

    name: str
    body: Json
    kind: str | None
    dialects: list[str]
    saved: str = ""
    """A stream with its lines numbered as in the file."""


def too_large(name: str) -> InputError:
    return InputError(f"{name}: larger than the limit of {MOST_MEGABYTES} MB; cut the payload down")


def too_deep(name: str) -> InputError:
    return InputError(f"{name}: nested deeper than the limit of {MOST_LEVELS} levels; flatten the payload")


def parse_within_limits(text: str, name: str, first_line: int = 1) -> Json:
    try:
        value = parse_or_raise(text)
    except json.JSONDecodeError as error:
        where = f"line {first_line + error.lineno - 1}, column {error.colno}"
        raise InputError(f"{name}, {where}: not valid JSON ({error.msg}); correct it there") from None
    except ValueError as error:
        reason = str(error).partition(";")[0]
        raise InputError(f"{name}, from line {first_line}: not valid JSON ({reason}); correct it") from None
    except RecursionError:
        raise too_deep(name) from None
    if len(text) > 2 * MOST_LEVELS and _is_too_deep(value, text):
        raise too_deep(name)
    return value


def _is_too_deep(value: Json, text: str) -> bool:
    if text.count("{") + text.count("[") <= MOST_LEVELS:
        return False
    level = [value]
    for _ in range(MOST_LEVELS + 1):
        level = [node for node in level if type(node) is dict or type(node) is list]
        if not level:
            return False
        level = [child for node in level for child in (node.values() if type(node) is dict else node)]
    return True


def payload_from_text(text: str, name: str, kind: str | None = None) -> Payload:
    if len(text) > MOST_BYTES:
        raise too_large(name)
    text = text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    while headers := _HEADERS.match(text):
        # Blank lines in their place keep the line numbers true.
        text = "\n" * headers.group().count("\n") + text[headers.end() :]
    if kind == "stream" or (kind is None and _is_stream(text)):
        # Editors and terminals pad lines with spaces, and trim the blank line that ends the last event.
        text = "\n".join(line.rstrip(" \t") for line in text.split("\n"))
        body = _SPACED_EVENT.sub(r"\1", text.lstrip()) + "\n\n"
        return Payload(name, body, "stream", detect_stream(text), text)
    if not text.strip():
        raise InputError(f"{name}: is empty; give a request, a reply or a stream")
    body = parse_within_limits(text, name)
    if kind is None and type(body) is list and (dialects := detect_stream(text)):
        is_lines = DIALECTS[dialects[0]].endpoint.framing is Framing.LINES
        lines = "".join(f"{dump(line)}\n" for line in body) if is_lines else text
        return Payload(name, lines, "stream", dialects)
    detected, dialects = detect_json(body) or (None, [])
    return Payload(name, body, kind or detected, dialects)


def refuse_broken_lines(source: Payload) -> None:
    """A damaged source of JSON lines would accuse its translation. Only the last line may be cut short."""
    if source.saved.lstrip().startswith("{"):
        lines = source.saved.rstrip().split("\n")
        for number, line in enumerate(lines, 1):
            is_cut = number == len(lines) and not (line.endswith("}") and line.count("{") == line.count("}"))
            if line and not is_cut:
                parse_within_limits(line, source.name, number)


def _is_stream(text: str) -> bool:
    if _EVENT_STREAM.match(text):
        return True
    first, _, rest = text.strip().partition("\n")
    line = parse(first) if rest else BROKEN
    return type(line) is dict and ("message" in line or "done" in line)
