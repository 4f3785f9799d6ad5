"""A text of any length, of which only the lines at hand are held."""

import io
import json
import re
from collections.abc import Iterable, Iterator
from typing import IO

MOST_MEGABYTES = 256
"""Of one value, which is held whole."""
_MOST = MOST_MEGABYTES * 2**20
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_MARGIN = re.compile(r"\ufeff+|[\w.-]{1,64} +\| ")  # the second is Docker Compose's


class Unreadable(ValueError):
    """The message names the cause and the cure."""


class TooLarge(Unreadable):
    def __init__(self) -> None:
        super().__init__(f"one value is larger than the limit of {MOST_MEGABYTES} MB; save it as JSON Lines")


def lines_of(stream: IO[bytes] | io.BufferedReader) -> Iterator[str]:
    """Bytes that are not UTF-8 are kept as surrogates, so that they spoil only their own line."""
    buffered = io.BufferedReader(stream, 2**16)  # type: ignore[type-var]
    encoding = json.detect_encoding(buffered.peek(4)[:4])
    text = io.TextIOWrapper(
        buffered, encoding, "surrogateescape" if encoding.startswith("utf-8") else "replace"
    )
    return iter(lambda: text.readline(_MOST + 1), "")


def undecorated(line: str) -> str:
    """Without what a terminal added."""
    line = _COLOUR.sub("", line) if "\x1b" in line else line
    margin = _MARGIN.match(line)
    return line[margin.end() :] if margin else line


class Window:
    """`text` ends where a line does. All before `at` has been read, and `line` is the number there."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._lines = iter(lines)
        self.text, self.at, self.line = "", 0, 1

    def next_line(self) -> str:
        """From `at` to the end of its line. Empty at the end of the text."""
        if self.at == len(self.text):
            self.text, self.at = "", 0
            self.grow()
        return self.text[self.at : self.text.find("\n", self.at) + 1 or None]

    def grow(self) -> bool:
        """Doubles what is unread, so that trying a value again and again stays linear. False at the end."""
        added, size, unread = [], 0, len(self.text) - self.at
        for line in self._lines:
            added.append(undecorated(line) or "\n")
            size += len(line)
            if unread + size > _MOST:
                raise TooLarge
            if size >= unread:
                break
        self.text += "".join(added)
        return bool(added)

    def advance(self, to: int) -> None:
        self.line += self.text.count("\n", self.at, to)
        self.at = to
