"""Chat messages, as requests and replies share them."""

from sweep.conversation import Author, Event, Json, Media, Reasoning, Refusal, Setting, Text, ToolCall, Where
from sweep.dialects.chat.contract import REASONING_KEYS
from sweep.dialects.openai_shared.reading import fill_file, mark_cache, mark_detail, read_parts
from sweep.dialects.reading import call_from_text, fill_from_url, media_bytes, opaque
from sweep.dialects.shapes import MALFORMED, Notes

REASONING_TEXTS = ("reasoning_content", "reasoning", "reasoning_text")
REASONING_LISTS = ("thinking_blocks", "reasoning_details")
_AUDIO_TYPES = {"wav": "audio/wav", "mp3": "audio/mpeg"}


def read_content(content: Json, author: Author, at: Where, notes: Notes) -> list[Event]:
    return read_parts(content, author, at, notes, _part)


def _part(part: dict[str, Json], author: Author, at: Where, notes: Notes) -> Event:
    kind = part["type"]
    if kind == "text":
        return Text(author=author, at=at, text=part.get("text") or "")
    if kind == "refusal":
        return Refusal(author=author, at=at, text=part.get("refusal") or "")
    if kind == MALFORMED:
        return opaque(part, author, at)
    fields, inner = part.get(kind) or {}, (*at, kind)
    media = Media(author=author, at=at, kind="document")
    if kind == "image_url":
        media.kind = "image"
        if fields.get("url") is not None:
            fill_from_url(media, fields["url"], (*inner, "url"), notes)
        mark_detail(fields, media, inner)
    elif kind == "input_audio":
        media.kind, media.media_type = "audio", _AUDIO_TYPES.get(fields.get("format") or "")
        media.data = media_bytes(fields.get("data") or "", (*inner, "data"), notes)
    else:
        fill_file(media, fields, inner, notes)
    return media


def read_assistant(message: dict[str, Json], at: Where, notes: Notes) -> list[Event]:
    events = [] if REASONING_KEYS.keys().isdisjoint(message) else read_reasoning(message, at)
    said = read_content(message.get("content"), "assistant", (*at, "content"), notes)
    if said and message.get("annotations"):
        said[-1].traits["citations"] = Setting(message["annotations"], (*at, "annotations"))
    events += said
    if message.get("refusal"):
        events.append(Refusal(author="assistant", at=(*at, "refusal"), text=message["refusal"]))
    if message.get("audio"):
        events.append(opaque({**message["audio"], "type": "audio"}, "assistant", (*at, "audio")))
    for index, entry in enumerate(message.get("tool_calls") or ()):
        events.append(read_call(entry, (*at, "tool_calls", index)))
    if legacy := message.get("function_call"):
        events.append(
            call_from_text(legacy.get("name"), legacy.get("arguments"), None, (*at, "function_call"))
        )
    return events


def read_call(entry: dict[str, Json], at: Where) -> Event:
    kind = entry.get("type")
    if kind == MALFORMED:
        return opaque(entry, "assistant", at)
    if kind == "custom":
        custom = entry.get("custom") or {}
        name, text = custom.get("name") or "", custom.get("input") or ""
        call = ToolCall(
            author="assistant", at=at, name=name, arguments=text, id=entry.get("id"), freeform=True
        )
    else:
        function = entry.get("function") or {}
        call = call_from_text(function.get("name"), function.get("arguments"), entry.get("id"), at)
    mark_cache(entry, call, at)
    google = (entry.get("extra_content") or {}).get("google")
    specific = entry.get("provider_specific_fields")
    for key, fields in (("provider_specific_fields", specific), ("extra_content", google)):
        if type(fields) is dict and (signature := _first_text(fields, "thought_signature")):
            call.traits["signature"] = Setting(signature, (*at, key), foreign=True)
    return call


def read_reasoning(message: dict[str, Json], at: Where) -> list[Event]:
    """Extensions repeat one another, so the text is taken once: from the blocks if they hold any."""
    blocks = _reasoning_blocks(message, at)
    if not any(block.text for block in blocks):
        key = next((key for key in (*REASONING_TEXTS, "thinking") if _first_text(message, key)), None)
        if key:
            blocks.insert(0, Reasoning(author="assistant", at=(*at, key), text=message[key], foreign=True))
    return [*blocks]


def _reasoning_blocks(message: dict[str, Json], at: Where) -> list[Reasoning]:
    for key in (*REASONING_LISTS, "thinking"):
        value = message.get(key)
        entries = value if type(value) is list else [value]
        blocks = [
            Reasoning(
                author="assistant",
                at=(*at, key),
                text=_first_text(entry, "thinking", "text", "summary", "content"),
                signature=_first_text(entry, "signature", "data") or None,
                redacted=bool(_first_text(entry, "data")),
                foreign=True,
            )
            for entry in entries
            if type(entry) is dict
        ]
        if blocks := [block for block in blocks if block.text or block.signature]:
            return blocks
    return []


def _first_text(fields: dict[str, Json], *keys: str) -> str:
    return next((fields[key] for key in keys if type(fields.get(key)) is str and fields[key]), "")
