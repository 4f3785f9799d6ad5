"""The values in a text, one at a time: JSON, Python literals and curl commands, bare or in a log."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from sweep.conversation import Json
from sweep.dialects.jsontext import BROKEN, parse
from sweep.errors import InputError
from sweep.saved.curl import read_curl
from sweep.saved.literals import read_literal
from sweep.saved.window import TooLarge, Unreadable, Window, lines_of

MOST_LEVELS = 500
TOO_DEEP = f"nested deeper than the limit of {MOST_LEVELS} levels; flatten the payload"

_NOTHING = re.compile(r"[\s,]*+(?:(?:```|~~~)[\w-]*\s*)?")
_OPENS_AS_JSON = re.compile(r"""[\s,]*+(?=[{"]|\[(?![\w :.,+/-]+\] *[^\s,]))""")
_IN_A_LOG = re.compile(
    r"""(?:\[\s*)?\{\s*(?:["']|$)|\[\s*$"""
    r"""|(?<![\w/-])curl(?:\.exe)?(?= +(?:['"^\\$-]|http|localhost))"""
)
_PYTHON = re.compile(r"'|True|False|None")
_TYPOGRAPHY = re.compile("[\\xa0\\u2018\\u2019\\u201c\\u201d]")
_UNDECODED = re.compile("[\udc80-\udcff]")


@dataclass(frozen=True, slots=True)
class Document:
    """A `value` and its `text`, or else a `problem`. `is_prose` where nothing looks like a value."""

    place: str
    value: Json = None
    text: str = ""
    problem: str = ""
    is_prose: bool = False


def read_documents(path: Path, on_line: Callable[[int], None] = lambda size: None) -> Iterator[Document]:
    """`on_line` hears the length of each line that is read."""

    def counted(lines: Iterable[str]) -> Iterator[str]:
        for line in lines:
            on_line(len(line))
            yield line

    try:
        with path.open("rb") as file:
            yield from items(documents(counted(lines_of(file)), str(path)))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def items(found: Iterable[Document]) -> Iterator[Document]:
    """With the items of an array in its place."""
    is_first = True
    for document in found:
        value = document.value
        if type(value) is list and (not value or any(type(item) is dict for item in value)):
            lead = "" if is_first else f"{document.place}, "
            yield from (Document(f"{lead}item {number}", item) for number, item in enumerate(value, 1))
        else:
            yield document
        is_first = is_first and document.is_prose


def documents(lines: Iterable[str], name: str) -> Iterator[Document]:
    """A broken value spoils no other."""
    window, last_line, on_this_line = Window(lines), 0, 0
    try:
        while line := window.next_line():
            number = window.line
            if document := _next(window, line):
                last_line, on_this_line = number, on_this_line + 1 if number == last_line else 1
                is_later = on_this_line > 1 and not document.problem
                yield (
                    replace(document, place=f"line {number}, value {on_this_line}") if is_later else document
                )
    except TooLarge as error:
        raise InputError(f"{name}, line {window.line}: {error}") from None


def _next(window: Window, line: str) -> Document | None:
    """Reads on from `line`, the rest of the line at hand."""
    place, line_end = f"line {window.line}", window.at + len(line)
    value = parse(line) if line.startswith("{") and line.endswith(("}", "}\n")) else BROKEN
    text, end = line, line_end
    if value is BROKEN:
        opening = _OPENS_AS_JSON.match(line)
        found = opening or _IN_A_LOG.search(line)
        if found is None:
            is_rest = window.at > 0 and window.text[window.at - 1] != "\n"
            window.advance(line_end)
            problem = "not valid JSON (it holds no value); correct it there"
            return (
                None
                if is_rest or _NOTHING.fullmatch(line)
                else Document(place, problem=problem, is_prose=True)
            )
        start = window.at + (found.end() if opening else found.start())
        try:
            value, end = _value(window, start)
        except TooLarge:
            raise
        except (ValueError, RecursionError) as error:
            return _broken(window, line, error, is_bare=bool(opening))
        if window.text.startswith("curl", start) and "body" not in value:
            window.advance(end)
            return Document(place, problem="a curl command with no body", is_prose=True)
        text = window.text[start:end]
        if not opening and window.text.startswith('"', end):  # a logger's closing quote
            end += 1
    window.advance(end)
    if not text.isascii() and _UNDECODED.search(text):
        return Document(place, problem="not valid UTF-8; save it as UTF-8")
    return Document(place, value, text)


def _value(window: Window, start: int) -> tuple[Json, int]:
    if window.text.startswith("curl", start):
        return read_curl(window, start)
    while True:
        try:
            return _decode(window.text, start)
        except json.JSONDecodeError as error:
            is_pythonic = _PYTHON.match(window.text, error.pos)
            if is_pythonic and window.text[start] != '"':
                return read_literal(window, start)
            if error.pos < len(window.text) or not window.grow():
                raise


def _broken(window: Window, line: str, error: Exception, *, is_bare: bool) -> Document:
    """Passes over the value, with the indented lines that belong to it."""
    first, place, problem = window.line, f"line {window.line}", str(error)
    lines_in = 0
    if isinstance(error, json.JSONDecodeError):
        lines_in = window.text.count("\n", window.at, error.pos)
    window.advance(window.at + len(line))
    while line.rstrip().endswith(("{", "[", ",", "\\")) and (later := window.next_line()):
        if later[0] not in ' \t\n}]"' or (is_bare and later.startswith(" {") and line.startswith(" ")):
            break
        window.advance(window.at + len(later))
    if isinstance(error, json.JSONDecodeError):
        last = max(first, window.line - window.text.endswith("\n", 0, window.at))
        place = f"line {min(first + lines_in, last)}"
        column = f" at column {error.colno}" if first + lines_in <= last else ""
        problem = f"not valid JSON ({error.msg.removesuffix(' at')}{column}); correct it there"
    elif not isinstance(error, Unreadable):
        reason = problem.partition(";")[0]
        problem = TOO_DEEP if isinstance(error, RecursionError) else f"not valid JSON ({reason}); correct it"
    if _TYPOGRAPHY.search(line):
        problem += " (it has curly quotes or no-break spaces, as a word processor or a web page puts in)"
    return Document(place, problem=problem)


def _refuse_constant(name: str) -> Json:
    raise ValueError(f"{name} is not a JSON value")


_decode = json.JSONDecoder(parse_constant=_refuse_constant).raw_decode
