"""`cachedContents`: the start of a conversation, stored first and named in later requests."""

from sweep.conversation import Json
from sweep.dialects.record import LISTED_AT_TEXT, ContentCache
from sweep.dialects.shapes import snake_case

_NEVER = "2099-01-01T00:00:00Z"
_HELD = ("systemInstruction", "tools", "toolConfig")


def _spelled(body: dict[str, Json], key: str) -> str:
    return key if key in body else snake_case(key)


def _describe(name: str, stored: dict[str, Json]) -> Json:
    times = {"createTime": LISTED_AT_TEXT, "updateTime": LISTED_AT_TEXT, "expireTime": _NEVER}
    said = {
        key: stored[found] for key in ("model", "displayName") if (found := _spelled(stored, key)) in stored
    }
    return {"name": f"cachedContents/{name}", **said, **times, "usageMetadata": {"totalTokenCount": 1024}}


def _named_in(body: dict[str, Json]) -> str:
    name = body.get(_spelled(body, "cachedContent"))
    return name.rpartition("/")[2] if type(name) is str else ""


def _is_filler(contents: Json) -> bool:
    """A request must have contents, even where the whole conversation is stored."""
    match contents:
        case [{"parts": [{"text": str(text)}]}]:
            return text.isspace()
    return not contents


def _joined(body: dict[str, Json], stored: dict[str, Json]) -> dict[str, Json]:
    turns = [stored.get("contents") or [], [] if _is_filler(body.get("contents")) else body["contents"]]
    held = {found: stored[found] for key in _HELD if stored.get(found := _spelled(stored, key))}
    own = {
        key: value
        for key, value in body.items()
        if value is not None and key != _spelled(body, "cachedContent")
    }
    contents = [turn for part in turns for turn in (part if type(part) is list else [part])]
    return held | own | {"contents": contents}


CONTENT_CACHE = ContentCache("cachedContents", _describe, _named_in, _joined)
