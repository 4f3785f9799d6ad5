"""What the readers of all dialects share."""

import binascii
from collections.abc import Mapping
from typing import Literal, TypeAlias, TypeVar
from urllib.parse import unquote_to_bytes

from sweep.conversation import (
    Author,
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
    ToolCall,
    Where,
)
from sweep.dialects.jsontext import BROKEN, dump, parse
from sweep.dialects.shapes import MALFORMED, Notes

MediaKind: TypeAlias = Literal["image", "document", "audio", "video"]
Payload = TypeVar("Payload", Request, Reply)

_URL_SAFE = str.maketrans("-_", "+/", "\r\n")
_MAGIC = (
    (b"\x89PNG", "image/png"),
    (b"\xff\xd8\xff", "image/jpeg"),
    (b"GIF8", "image/gif"),
    (b"%PDF", "application/pdf"),
)
_AUTHORS: dict[str, Author] = {
    "system": "system",
    "developer": "system",
    "assistant": "assistant",
    "model": "assistant",
}
_ENVELOPE_TYPES = {
    **dict.fromkeys(("id", "model"), ("a string", str)),
    **dict.fromkeys(("created", "created_at"), ("a number", int, float)),
}
_MEDIA_KINDS: dict[str, MediaKind] = {"image": "image", "audio": "audio", "video": "video"}


def noted(payload: Payload, notes: Notes) -> Payload:
    payload.unread, payload.violations, payload.spellings = notes.unread, notes.violations, notes.spellings
    payload.wire = notes.events
    if isinstance(payload, Reply):
        payload.ids, payload.lacking, payload.snags = notes.ids, notes.lacking, notes.snags
    return payload


def note_envelope(fields: Json, promised: str, at: Where, notes: Notes, *, id_key: str = "") -> None:
    """`promised` are keys that say nothing of the answer, but without which a typed client cannot read it."""
    if type(fields) is dict:
        notes.lacking += [(*at, key) for key in promised.split() if fields.get(key) in (None, "")]
        if fields.get(id_key):
            notes.ids.append(Setting(fields[id_key], (*at, id_key)))
        for key in promised.split():
            if key in _ENVELOPE_TYPES and fields.get(key) not in (None, ""):
                name, *kinds = _ENVELOPE_TYPES[key]
                if type(fields[key]) not in kinds:
                    message = f"is not {name}, so the AI SDK refuses the answer"
                    notes.snag("fields", "reply.envelope", message, (*at, key), fields[key])


def author_of(role: str | None) -> Author:
    """Also for a role that the dialect forbids: the contract reports that, and once is enough."""
    return _AUTHORS.get(role or "", "user")


def is_blank(value: Json) -> bool:
    return value is None or (not value and type(value) in (str, list, dict))


def take(
    fields: dict[str, Json],
    names: Mapping[str, str],
    at: Where,
    into: dict[str, Setting],
    *,
    foreign: bool = False,
) -> None:
    """Copy the fields that `names` lists, under their neutral names."""
    if names.keys().isdisjoint(fields):
        return
    for key, value in fields.items():
        if key in names and not is_blank(value):
            into[names[key]] = Setting(value, (*at, key), foreign)


def same_names(keys: str) -> dict[str, str]:
    return {key: key for key in keys.split()}


def cache_setting(mark: Json, at: Where, *, foreign: bool = False) -> Setting:
    ttl = mark.get("ttl") if type(mark) is dict else None
    value = {"type": "ephemeral"} if ttl in (None, "5m") else {"type": "ephemeral", "ttl": ttl}
    return Setting(value, at, foreign)


def opaque(item: dict[str, Json], author: Author, at: Where) -> Opaque:
    kind = item.get("type")
    if kind == MALFORMED:
        return Opaque(author=author, at=at, kind=MALFORMED, value=item.get("value"))
    return Opaque(author=author, at=at, kind=str(kind), value=item)


def hollow(author: Author, at: Where) -> Text:
    return Text(author=author, at=at, text="", hollow=True)


def decode_base64(text: str) -> bytes | None:
    """Either alphabet, padded or not."""
    try:
        return binascii.a2b_base64(text, strict_mode=True)
    except ValueError:
        plain = text.translate(_URL_SAFE).rstrip("=")
    try:
        return binascii.a2b_base64(plain + "=" * (-len(plain) % 4), strict_mode=True)
    except ValueError:
        return None


def media_bytes(text: str, at: Where, notes: Notes) -> bytes:
    data = decode_base64(text)
    if data is None:
        notes.breach("contract.media", "must be base64", at, text)
        return text.encode(errors="replace")
    return data


def sniff_media_type(data: bytes) -> str | None:
    if data[:4] == b"RIFF" and data[8:12] == b"WEBP":
        return "image/webp"
    return next((media_type for magic, media_type in _MAGIC if data.startswith(magic)), None)


def media_kind(media_type: str | None) -> MediaKind:
    return _MEDIA_KINDS.get((media_type or "").partition("/")[0].lower(), "document")


def fill_from_url(media: Media, url: str, at: Where, notes: Notes) -> None:
    """A data URL gives bytes and a media type; any other stays a URL."""
    if url[:5].lower() != "data:":
        media.url = url
        if "://" not in url[:16]:
            notes.breach("contract.media", "must be a URL or a data URL", at, url)
        return
    header, _, payload = url[5:].partition(",")
    media.media_type = header.partition(";")[0] or None
    if header.endswith(";base64"):
        media.data = media_bytes(payload, at, notes)
    else:
        media.data = unquote_to_bytes(payload.encode(errors="replace"))


def call_from_text(name: str | None, arguments: str | None, call_id: str | None, at: Where) -> ToolCall:
    """A call whose arguments came as JSON text. No text at all means no arguments."""
    parsed = parse(arguments) if arguments else {}
    malformed = parsed is BROKEN
    return ToolCall(
        author="assistant",
        at=at,
        name=name or "",
        arguments=arguments if malformed else parsed,
        id=call_id,
        malformed=malformed,
        blank=not arguments,
    )


def read_failure(error: Json, at: Where) -> Failure:
    message = error.get("message") if type(error) is dict else error
    if type(message) is str:
        return Failure(message, at)
    return Failure("" if is_blank(error) else dump(error), at)


def error_reply(body: dict[str, Json], notes: Notes, at: Where = ()) -> Reply:
    """The error envelope of every vendor but Ollama: an object with a message."""
    error = body.get("error")
    if type(error) is not dict or type(error.get("message")) is not str:
        notes.breach("contract.shape", "must be an object with a message", (*at, "error"), error)
    return noted(Reply(error=read_failure(error or body, (*at, "error"))), notes)


def count(usage: dict[str, Setting], name: str, value: int | None, at: Where, foreign: bool = False) -> None:
    if value is not None:
        usage[name] = Setting(value, at, foreign)


def merge_usage(into: dict[str, Json], update: dict[str, Json]) -> None:
    """In a stream, the last value of each field wins."""
    for key, value in update.items():
        if type(value) is dict and type(into.get(key)) is dict:
            into[key] = into[key] | {name: item for name, item in value.items() if item is not None}
        elif value is not None:
            into[key] = value


def ending_class(events: list[Event]) -> str:
    """The stop class where a dialect has one word for both the end of a turn and a call."""
    return "tool" if any(type(event) is ToolCall for event in events) else "end"


SCHEMA_MAPS = frozenset(
    {"properties", "patternProperties", "dependentSchemas", "$defs", "definitions", "defs"}
)
SCHEMA_LISTS = frozenset({"anyOf", "oneOf", "allOf", "prefixItems"})
SCHEMA_VALUES = frozenset(
    {"items", "additionalProperties", "not", "if", "then", "else", "contains", "propertyNames"}
    | {"additionalItems", "unevaluatedItems", "unevaluatedProperties"}
)
TYPE_NAMES = ("string", "object", "integer", "number", "boolean", "array", "null")


def check_json_schema(schema: Json, at: Where, notes: Notes) -> None:
    """Type names are JSON Schema's own, in lower case."""
    pending = [schema]
    for node in pending:
        if type(node) is not dict:
            continue
        for keyword, value in node.items():
            if keyword == "type":
                if value not in TYPE_NAMES and not _is_type_list(value):
                    notes.breach(
                        "contract.schema", "holds a type that JSON Schema does not define", at, value
                    )
                    return
            elif type(value) is dict:
                if keyword in SCHEMA_MAPS:
                    pending += value.values()
                elif keyword in SCHEMA_VALUES:
                    pending.append(value)
            elif keyword in SCHEMA_LISTS and type(value) is list:
                pending += value


def _is_type_list(value: Json) -> bool:
    return type(value) is list and all(name in TYPE_NAMES for name in value)


_RANKS: dict[type, int] = {Reasoning: 0, Text: 1, Refusal: 2}


class Arrivals:
    """Assembles a message that has one field for each kind of content, from fragments as they arrive."""

    def __init__(self) -> None:
        self.events: list[Event] = []
        self._fragments: dict[int, list[str]] = {}

    def say(self, kind: type[Text] | type[Reasoning] | type[Refusal], text: str, at: Where) -> None:
        if not self.events or type(self.events[-1]) is not kind:
            self.events.append(kind(author="assistant", at=at, text=""))
        self._fragments.setdefault(len(self.events) - 1, []).append(text)

    def deliver(self, reply: Reply) -> None:
        """Give the reply one text of each kind, and then the rest."""
        for index, fragments in self._fragments.items():
            event = self.events[index]
            assert isinstance(event, Text | Reasoning | Refusal)
            event.text = "".join(fragments)
        ranks = [_RANKS.get(type(event), len(_RANKS)) for event in self.events]
        if ranks == sorted(ranks):
            reply.events = self.events
            return
        reply.arrival = self.events
        for kind in (Reasoning, Text, Refusal):
            said = [event for event in self.events if isinstance(event, Text | Reasoning | Refusal)]
            if said := [event for event in said if type(event) is kind]:
                text = "".join(event.text for event in said)
                reply.events.append(kind(author="assistant", at=said[0].at, text=text))
        reply.events += [event for event in self.events if type(event) not in _RANKS]
