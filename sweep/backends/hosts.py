"""The `[host]` table of a backend file: how a cloud serves a dialect otherwise than its vendor does."""

import re
from collections.abc import Iterable
from functools import cache
from typing import Annotated, Literal, Self
from urllib.parse import parse_qs, unquote

from pydantic import Field, JsonValue, model_validator

from sweep.backends.sources import KeyPath, Sourced, Words

MESSAGE, STATUS = "{message}", "{status}"
BEARER, AWS_SIGNATURE = "bearer", "aws-signature"
_WILDCARDS = {"*": "[^/]+", "{model}": "(?P<model>.+?)"}

_Path = Annotated[str, Field(pattern=r"^/[^\s?]*(\?[\w-]+(&[\w-]+)*)?$")]
_Status = Annotated[int, Field(ge=400, le=599)]
_Header = Annotated[str, Field(pattern=r"^[a-z0-9_-]+$")]
_Way = Annotated[str, Field(pattern=r"^\??[a-z0-9_-]+$")]


class ErrorShape(Sourced):
    """For these `statuses`, or for all. In the texts of `body`, `{message}` and `{status}` are filled in."""

    statuses: tuple[_Status, ...] = ()
    body: dict[str, JsonValue]
    headers: dict[_Header, dict[_Status, Annotated[str, Field(pattern=r"^[ -~]+$")]]] = {}
    """Each with its value by status."""

    @model_validator(mode="after")
    def _hold_the_message(self) -> Self:
        if MESSAGE not in repr(self.body):
            raise ValueError(f"body: it has no place for the message; put {MESSAGE} into one of its texts")
        return self


class Auth(Sourced):
    """The `ways` in which a vendor takes a key: `bearer`, the name of a header, or `?name` in the query."""

    ways: tuple[_Way, ...] = Field(min_length=1)
    refuses: tuple[_Way, ...] = ()
    """A key presented so fails the call, even beside one that is presented well."""


class Flags(Sourced):
    """The beta flags that a client lists in `header`: where the host reads them, and which it `takes`."""

    header: _Header
    in_header: bool = False
    in_body: KeyPath | None = None
    takes: tuple[Words, ...] = ()

    @model_validator(mode="after")
    def _have_a_place(self) -> Self:
        if self.takes and not (self.in_header or self.in_body):
            raise ValueError("the flags that it takes have no place; add `in_header` or `in_body`")
        return self


class Host(Sourced):
    """A path may have any prefix. `*` is one step, and after a `?` stand the parameters that it needs."""

    paths: tuple[_Path, ...] = Field(min_length=1)
    stream_paths: tuple[_Path, ...] = ()
    """If there are any, the path alone says whether a call is streamed."""
    count_paths: tuple[_Path, ...] = ()
    """Where it counts tokens, and answers as the dialect does."""
    auth: tuple[_Way, ...] = ()
    """The ways in which it takes a key: `aws-signature`, or those of `Auth`."""
    needs_keys: tuple[Words, ...] = ()
    refuses_keys: tuple[Words, ...] = ()
    """At the top of a body. Unlike those of `[[refuses]]`, not even a client's own may be passed on."""
    framing: Literal["dialect", "aws-chunks"] = "dialect"
    flags: Flags | None = None
    errors: tuple[ErrorShape, ...] = ()

    @model_validator(mode="after")
    def _name_one_model(self) -> Self:
        for path in (*self.paths, *self.stream_paths, *self.count_paths):
            if path.count("{") != path.count("{model}") or path.count("{") > 1:
                raise ValueError(f"{path}: only {{model}} may stand in braces, once; use * for other steps")
        return self

    @property
    def path_pattern(self) -> str:
        """A regular expression for its paths, which finds them with their escapes too."""
        patterns = (_pattern(each).pattern for each in (*self.paths, *self.stream_paths))
        return "|".join(patterns).replace("?P<model>", "").replace(":", "(:|%3[aA])")

    def serves(self, path: str) -> bool:
        """Whatever its query."""
        return _found((*self.paths, *self.stream_paths), path) is not None

    def streams_at(self, path: str) -> bool:
        return _found(self.stream_paths, path) is not None

    def counts_at(self, path: str) -> bool:
        return _found(self.count_paths, path) is not None

    def model_in(self, path: str) -> str | None:
        found = _found((*self.paths, *self.stream_paths), path)
        return found[1].groupdict().get("model") if found else None

    def missing_parameters(self, path: str) -> list[str]:
        found, given = _found((*self.paths, *self.stream_paths), path), parse_qs(path.partition("?")[2])
        needed = found[0].partition("?")[2].split("&") if found else []
        return [name for name in needed if name and name not in given]

    def error_shape(self, status: int) -> ErrorShape | None:
        shapes = self.errors if status >= 400 else ()
        return next((shape for shape in shapes if not shape.statuses or status in shape.statuses), None)


def _found(templates: Iterable[str], path: str) -> tuple[str, re.Match[str]] | None:
    bare = unquote(path.partition("?")[0])
    return next(((each, match) for each in templates if (match := _pattern(each).search(bare))), None)


@cache
def _pattern(template: str) -> re.Pattern[str]:
    pieces = re.split(r"(\*|\{model\})", template.partition("?")[0])
    return re.compile("".join(_WILDCARDS.get(piece) or re.escape(piece) for piece in pieces) + "$")
