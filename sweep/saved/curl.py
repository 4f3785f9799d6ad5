"""A curl command, from a browser, a manual or a log. No variable is expanded and no file is opened."""

import re
from collections.abc import Iterator

from sweep.conversation import Json
from sweep.saved.literals import read_literal
from sweep.saved.window import Unreadable, Window

_DATA = ("-d", "--data", "--data-raw", "--data-binary", "--data-ascii", "--json")
_PIECE = re.compile(
    r"""(?P<gap>(?:[ \t]|[\\^`][ \t]*\n)++)|\$'(?P<escaped>(?:[^'\\]++|\\.)*+)'|'(?P<single>[^']*+)'"""
    r"""|\^"(?P<windows>(?:\^\\\^\\|\^?\\\^"|\^[^"]|[^^])*+)\^"|"(?P<double>(?:[^"\\]++|\\.)*+)"|\\(?P<one>.)"""
    r"""|(?P<bare>(?:[^\s'"\\|;$^]|\$(?!')|\^(?!["\n]))++)""",
    re.DOTALL,
)
_ESCAPE = re.compile(r"\\(u[\da-fA-F]{4}|U000[\da-fA-F]{5}|x[\da-fA-F]{2}|[0-7]{1,3}|.)", re.DOTALL)
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", "\\": "\\", "'": "'", '"': '"'}
_VARIABLE = re.compile(r"(?<!\\)\$[{(A-Za-z_]")
_PYTHON_BODY = re.compile(r"'\{'\w")


def read_curl(window: Window, start: int) -> tuple[Json, int]:
    """The call as `{"url", "headers", "body"}`, and where the command ends."""
    call: dict[str, Json] = {"url": "", "headers": {}}
    flag, end = "", start
    for word, has_variable, end in _words(window, start):
        if flag in _DATA and _PYTHON_BODY.match(window.text, end) and not word:
            # Some loggers put a Python value between quotes, and escape nothing.
            body, end = read_literal(window, end + 1)
            extra = body.pop("extra_body") if isinstance(body.get("extra_body"), dict) else {}
            return call | {"body": body | extra}, end + window.text.startswith("'", end)
        if word.partition("=")[0] in _DATA and "=" in word:
            flag, _, word = word.partition("=")
        if flag in _DATA and word != "@-":  # a here-document follows, and is read as any value
            if has_variable or word.startswith("@"):
                raise Unreadable("curl takes its body from a variable or a file; give the body itself")
            call["body"] = word
        elif flag in ("-H", "--header"):
            name, _, value = word.partition(":")
            call["headers"][name] = value.strip()
        elif not call["url"] and re.match(r"https?://|[\w.${}]+(:\d+)?/", word):
            call["url"] = word
        flag = word
    return call, end


def _words(window: Window, at: int) -> Iterator[tuple[str, bool, int]]:
    """Each word, whether a shell would expand it, and its end."""
    pieces: list[str] = []
    has_variable = False
    while at < len(window.text) or window.grow():
        if not pieces and _PYTHON_BODY.match(window.text, at):
            yield "", False, at
        match = _PIECE.match(window.text, at)
        if match is None and window.text[at] in "'\"$^":
            if window.grow():
                continue
            raise Unreadable("a curl command with a quote that is not closed; copy all of it")
        if match is None:
            break
        kind = match.lastgroup or ""
        if kind != "gap":
            pieces.append(_unquoted(kind, match[kind]))
            has_variable |= kind in ("double", "bare") and bool(_VARIABLE.search(match[kind]))
        elif pieces:
            yield "".join(pieces), has_variable, at
            pieces, has_variable = [], False
        at = match.end()
    yield "".join(pieces), has_variable, at


def _unquoted(kind: str, text: str) -> str:
    if kind == "escaped":
        return _ESCAPE.sub(_character, text)
    if kind == "windows":
        text = re.sub(r"\^(.)", r"\1", text, flags=re.DOTALL)
    return re.sub(r'\\([\\"$`])', r"\1", text) if kind in ("double", "windows") else text


def _character(match: re.Match[str]) -> str:
    code = match[1]
    if code[0] in "01234567":
        return chr(int(code, 8))
    return chr(int(code[1:], 16)) if len(code) > 1 else _ESCAPED.get(code, match[0])
