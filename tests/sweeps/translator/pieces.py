"""An answer, whole or streamed, as a series of pieces in no dialect."""

from dataclasses import dataclass


class Refused(Exception):
    """The client's request gets a 400."""


@dataclass
class Text:
    """Pieces in a row that have the same `block` are one text."""

    text: str
    block: object = None


@dataclass
class Refusal(Text):
    pass


@dataclass
class Thought:
    text: str = ""
    block: object = None
    signature: str = ""
    is_redacted: bool = False


@dataclass
class Call:
    block: object
    id: str
    name: str


@dataclass
class Arguments:
    """More JSON text for the call of that `block`. Those of two calls may come in turns."""

    block: object
    text: str


@dataclass
class NextChoice:
    """The pieces that follow are those of another answer to the same request."""


@dataclass
class Stop:
    """`reason` is end, length or filter. An end after a call is a stop for tools."""

    reason: str


@dataclass
class Usage:
    """`input` includes the cache's tokens, and `output` those of reasoning. The last one counts."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    reasoning: int = 0


@dataclass
class Failure:
    message: str
    status: int = 500
