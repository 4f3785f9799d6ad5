"""Input and output items."""

from sweep.conversation import (
    Author,
    Event,
    Json,
    Media,
    Reasoning,
    Refusal,
    Setting,
    Text,
    ToolCall,
    ToolResult,
    Where,
)
from sweep.dialects.openai_shared.reading import fill_file, mark_detail, read_parts
from sweep.dialects.reading import author_of, call_from_text, fill_from_url, hollow, opaque, same_names, take
from sweep.dialects.shapes import MALFORMED, Notes

_CALL_TRAITS = same_names("namespace async")


def read_item(item: dict[str, Json], at: Where, notes: Notes) -> list[Event]:
    kind = item.get("type") or "message"
    if kind == "message":
        author = author_of(item.get("role"))
        events = read_content(item.get("content"), author, (*at, "content"), notes) or [hollow(author, at)]
        if item.get("phase"):
            events[0].traits["phase"] = Setting(item["phase"], (*at, "phase"))
        return events
    if kind in ("function_call", "custom_tool_call"):
        return [_call(item, at)]
    if kind in ("function_call_output", "custom_tool_call_output"):
        parts = read_content(item.get("output"), "tool", (*at, "output"), notes)
        name = None if item.get("call_id") else item.get("name")
        return [ToolResult(author="tool", at=at, parts=parts, call_id=item.get("call_id"), name=name)]
    if kind == "reasoning":
        return _reasoning(item, at)
    if kind == MALFORMED:
        return [opaque(item, _author_of_unreadable(item.get("value")), at)]
    # A reference is nothing but its id. Any other item may be given a new one.
    noise = () if kind == "item_reference" else ("id", "status")
    return [opaque({key: item[key] for key in item if key not in noise}, "assistant", at)]


def _author_of_unreadable(item: Json) -> Author:
    kind = str(item.get("type")) if type(item) is dict else ""
    return "user" if kind.endswith(("output", "result")) or kind.startswith("input") else "assistant"


def _call(item: dict[str, Json], at: Where) -> ToolCall:
    name, call_id = item.get("name") or "", item.get("call_id")
    if item["type"] == "function_call":
        call = call_from_text(name, item.get("arguments"), call_id, at)
    else:
        text = item.get("input") or ""
        call = ToolCall(author="assistant", at=at, name=name, arguments=text, id=call_id, freeform=True)
    take(item, _CALL_TRAITS, at, call.traits)
    if item.get("caller") and item["caller"] != {"type": "direct"}:
        call.traits["caller"] = Setting(item["caller"], (*at, "caller"))
    return call


def text_of(part: dict[str, Json]) -> str:
    """Also of a part of the wrong type: the contract reports that, and the text has still arrived."""
    if part.get("type") == MALFORMED and type(part.get("value")) is dict:
        part = part["value"]
    text = part.get("refusal" if part.get("type") == "refusal" else "text")
    return text if type(text) is str else ""


def _reasoning(item: dict[str, Json], at: Where) -> list[Event]:
    texts = {
        key: [
            (text, (*at, key, index))
            for index, part in enumerate(item.get(key) or ())
            if (text := text_of(part))
        ]
        for key in ("summary", "content")
    }
    summary, content = texts["summary"], texts["content"]
    repeated = "".join(text for text, _ in summary) == "".join(text for text, _ in content)
    said = summary if repeated else summary + content
    events = [Reasoning(author="assistant", at=where, text=text) for text, where in said or [("", at)]]
    events[-1].signature = item.get("encrypted_content") or None
    return [*events]


def read_content(content: Json, author: Author, at: Where, notes: Notes) -> list[Event]:
    return read_parts(content, author, at, notes, _part)


def _part(part: dict[str, Json], author: Author, at: Where, notes: Notes) -> Event:
    kind = part["type"]
    if kind in ("input_text", "output_text"):
        text = Text(author=author, at=at, text=part.get("text") or "")
        if part.get("annotations"):
            text.traits["citations"] = Setting(part["annotations"], (*at, "annotations"))
        return text
    if kind == "refusal":
        return Refusal(author=author, at=at, text=part.get("refusal") or "")
    if kind == "input_file":
        media = Media(author=author, at=at, kind="document", url=part.get("file_url"))
        fill_file(media, part, at, notes)
    elif kind in ("input_image", "input_audio"):
        key = "image_url" if kind == "input_image" else "audio_url"
        media = Media(author=author, at=at, kind="image" if kind == "input_image" else "audio")
        media.file_id = part.get("file_id")
        if part.get(key):
            fill_from_url(media, part[key], (*at, key), notes)
        elif not media.file_id:
            notes.breach("contract.media", "names no file", at)
    else:
        return opaque(part, author, at)
    mark_detail(part, media, at)
    return media
