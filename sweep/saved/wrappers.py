"""A body inside what a tool wrote around it: a HAR entry, a trace, a batch line, an SDK's options."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from sweep.conversation import Json
from sweep.dialects import DIALECTS
from sweep.dialects.jsontext import BROKEN, parse
from sweep.saved.documents import Document, documents
from sweep.saved.window import Unreadable

_BODY_FIELDS = ("body", "json_data", "body_raw", "params")
_PAYLOAD_FIELDS = frozenset(key for dialect in DIALECTS.values() for key in dialect.marks.request_keys)


@dataclass(frozen=True, slots=True)
class Wrapped:
    """`body` is as it stood there, parsed or as text, and None if it was left out. `dialect` is a label."""

    body: Json
    url: str = ""
    method: str = "POST"
    dialect: Json = None
    headers: dict[str, str] = field(default_factory=dict)

    def parsed(self) -> Json:
        """Raises `Unreadable`."""
        if not isinstance(self.body, str):
            return self.body
        if (value := parse(self.body)) is not BROKEN:
            return value
        found = list(documents([self.body], "the body"))
        if len(found) != 1 or found[0].problem:
            problem = next((each.problem for each in found if each.problem), "not one JSON value")
            raise Unreadable(f"in the body: {problem}")
        return found[0].value


def entries(document: Document) -> Iterator[Document]:
    """Those of a HAR, or else the document itself."""
    log = document.value.get("log") if isinstance(document.value, dict) else None
    if isinstance(log, dict) and isinstance(log.get("entries"), list):
        yield from (Document(f"entry {number}", entry) for number, entry in enumerate(log["entries"], 1))
    else:
        yield document


def unwrap(value: Json, side: str = "request") -> Wrapped | None:
    """None for what is no wrapper. Of an exchange, it takes one `side`. Raises `Unreadable`."""
    if isinstance(value, str) and value.lstrip().startswith("{"):
        return Wrapped(value)
    if not isinstance(value, dict) or not _PAYLOAD_FIELDS.isdisjoint(value):
        return None
    if isinstance(request := value.get("request"), dict):
        message = value[side] if isinstance(value.get(side), dict) else {}
        url = request.get("url") or value.get("path") or value.get("url") or ""
        method = request.get("method") or value.get("method") or "POST"
        inner = _message(message) if _PAYLOAD_FIELDS.isdisjoint(request) else Wrapped(message)
        return replace(inner, url=str(url).strip(), method=str(method).strip().upper())
    return _message(value) if any(name in value for name in (*_BODY_FIELDS, "url")) else None


def _message(message: dict[str, Json]) -> Wrapped:
    body = next((message[name] for name in _BODY_FIELDS if message.get(name) is not None), None)
    if isinstance(content := message.get("postData") or message.get("content"), dict):
        body = content.get("text") or None
    if isinstance(body, dict) and isinstance(message.get("extra_json"), dict):
        body = body | message["extra_json"]
    url = str(message.get("url") or message.get("path") or "")
    return Wrapped(body, url, dialect=message.get("dialect"), headers=_headers(message.get("headers") or {}))


def _headers(headers: Json) -> dict[str, str]:
    try:
        pairs = headers.items() if isinstance(headers, dict) else [(h["name"], h["value"]) for h in headers]
        return {name.lower(): str(value) for name, value in pairs}
    except (KeyError, TypeError, AttributeError):
        raise Unreadable("each of its headers needs a name and a value") from None
