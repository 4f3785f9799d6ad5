"""What a dialect's package says of itself. Nothing outside the package goes by a dialect's name."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import unquote

from sweep import frames
from sweep.conversation import Json, Reply, Request
from sweep.dialects.errors import Errors
from sweep.dialects.places import Places
from sweep.dialects.spellings import Spellings
from sweep.dialects.traits import Traits

if TYPE_CHECKING:
    from sweep.dialects.writing import Writer

LISTED_AT, LISTED_AT_TEXT = 1735689600, "2025-01-01T00:00:00Z"
"""When every model in a listing was made."""


class Reader(NamedTuple):
    """Never raises, whatever it is given. What breaks the contract or the grammar is in `violations`."""

    read_request: Callable[[Json], Request]
    read_reply: Callable[[Json], Reply]
    stream: Callable[[str | bytes], Reply]

    def request(self, body: Json) -> Request:
        request = self.read_request(body)
        request.wire = body
        return request

    def reply(self, body: Json) -> Reply:
        reply = self.read_reply(body)
        reply.wire = body
        return reply


class Framing(Enum):
    """How a stream is cut into events. The value is its content type."""

    EVENTS = "text/event-stream; charset=utf-8"
    LINES = "application/x-ndjson"
    FRAMES = frames.CONTENT_TYPE
    """Writers give their text, which `sweep.frames` packs for the wire. Readers take either."""


class Endpoint(NamedTuple):
    """How a dialect travels over HTTP."""

    path: str
    """The usual one. It may hold `{model}` and `{action}`."""
    path_pattern: str
    """Finds the dialect in any path, less its query."""
    actions: tuple[str, str] | None = None
    """`{action}` for a plain call and for a stream, where the path asks for one and the body does not."""
    model_pattern: str = ""
    """Finds the model in a path, where the body names none."""
    streams_unasked: bool = False
    framing: Framing = Framing.EVENTS
    framing_query: str = ""
    """Without this in its address, a stream comes as one JSON array."""
    key_header: str = "authorization"
    key_scheme: str = "Bearer "
    other_key_headers: tuple[str, ...] = ()
    key_parameter: str = ""
    needs_json_type: bool = True
    """Whether it minds the content type of a request."""
    required_headers: Mapping[str, str] = {}
    feature_headers: tuple[str, ...] = ()
    """Those that change what a body means."""
    models_path: str = "/v1/models"
    count_path: str = ""
    """Where it counts a request's tokens. It may hold `{model}`."""
    count_key: str = ""
    """Of the count, in the answer."""

    def key_headers(self, key: str) -> dict[str, str]:
        """As the vendor's own client presents a key."""
        return {self.key_header: self.key_scheme + key}

    def headers(self) -> dict[str, str]:
        return {"content-type": "application/json", **self.required_headers}

    def fill_path(self, template: str, model: str, stream: bool) -> str:
        path = template.replace("{model}", model)
        return path.replace("{action}", self.actions[stream]) if self.actions else path

    def model_in(self, path: str) -> str | None:
        found = re.search(self.model_pattern, path) if self.model_pattern else None
        return unquote(found[1]) if found else None

    def wants_stream(self, path: str, body: object) -> bool:
        if self.actions:
            return self.actions[True].partition("?")[0] in path
        flag = body.get("stream") if isinstance(body, dict) else None
        return flag is not False if self.streams_unasked else flag is True


class Marks(NamedTuple):
    """How a payload shows its dialect. Of the keys in a body, the one with the greatest weight decides."""

    request_keys: Mapping[str, int] = {}
    """The first holds the conversation."""
    reply_keys: Mapping[str, int] = {}
    claims: Callable[[dict[str, Json]], str] | None = None
    """Where its keys are those of others too: the kind of a body that is its own, or nothing."""
    stream: str = ""
    """A pattern that one of the first events matches."""
    closing_event: str = ""
    """A pattern for the event that closes a stream, where that is apart from its finish."""
    brings_text: Callable[[dict[str, Json]], bool] | None = None
    """Of a stream's event, where the reader sets text aside that it cannot place."""
    is_error: Callable[[dict[str, Json]], bool] | None = None
    """Of a body with an `error`. With None, the dialect has any such body that no other claims."""
    yields_ties: bool = False
    """A recorded request that fits another dialect as well is taken for that one."""


class ModelListing(NamedTuple):
    """The answers of `.../models` and `.../models/NAME`."""

    describe: Callable[[str], Json]
    page: Callable[[Sequence[str]], Json]
    is_meant: Callable[[str, Mapping[str, str]], bool] | None = None
    """By a call's path and headers. With None, it answers the calls that no other claims."""
    required: tuple[str, ...] = ()
    """The keys that clients rely on in each model."""


class ContentCache(NamedTuple):
    """A `collection` of routes at which a part of a request is stored, for later requests to name."""

    collection: str
    describe: Callable[[str, dict[str, Json]], Json]
    """By its new name and the body that stored it."""
    named_in: Callable[[dict[str, Json]], str]
    joined: Callable[[dict[str, Json], dict[str, Json]], dict[str, Json]]
    """A request and what it names, as the one request that the model sees."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Dialect:
    """The reader and the writer are loaded on first use, so that a command loads only what it needs."""

    name: str
    title: str
    """One word, for a report."""
    vendor: str
    endpoint: Endpoint
    places: Places
    traits: Traits
    load_reader: Callable[[], Reader]
    load_writer: Callable[[], "Writer"]
    aliases: tuple[str, ...] = ()
    can_be_client: bool = True
    is_wire: bool = True
    """It is spoken over HTTP, and so can be a backend."""
    default_model: str = ""
    """A real name, since gateways translate by what they know of a model."""
    marks: Marks = field(default_factory=Marks)
    errors: Errors = field(default_factory=Errors)
    spellings: Spellings = field(default_factory=Spellings)
    is_imitated: bool = True
    """Servers of other makers speak it too, each with quirks of its own."""
    sign: Callable[[str], str] | None = None
    """Wraps words in the envelope of a real signature. A gateway may rightly drop one of no known shape."""
    model_listing: ModelListing | None = None
    side_routes: Mapping[str, Callable[[Sequence[str]], Json]] = field(default_factory=dict)
    """By the end of a path that gateways also call: the answer of a backend that has these models."""
    content_cache: ContentCache | None = None
    sdks: Mapping[str, str] = field(default_factory=dict)
    """By language: the vendor's package, where `sweep.accumulators` can drive it."""

    def __repr__(self) -> str:
        return f"Dialect({self.name!r})"

    @cached_property
    def reader(self) -> Reader:
        return self.load_reader()

    @cached_property
    def writer(self) -> "Writer":
        return self.load_writer()

    def shares_signatures(self, other: "Dialect") -> bool:
        extension = self.traits.signature_extension
        return self is other or (bool(extension) and extension == other.traits.signature_extension)

    def with_cached(self, body: Json, cached: str) -> Json:
        """`cached` is the text of the body that stored what the request names, if anything did."""
        return self.content_cache.joined(body, json.loads(cached)) if self.content_cache and cached else body

    def place(self, field: str, model: str = "") -> str | None:
        """Where it holds a `Finding.field`, for this model. An empty model means a bare pair."""
        return self.places.of(field, model) if self.is_wire else field
