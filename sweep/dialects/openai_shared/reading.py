"""What Chat Completions and Responses have in common for their contracts and readers."""

from collections.abc import Callable
from typing import TypeAlias

from sweep.conversation import Author, Event, Json, Media, Reply, Setting, Text, Tool, Where
from sweep.dialects.openai_shared import FIELDS
from sweep.dialects.reading import (
    cache_setting,
    check_json_schema,
    count,
    fill_from_url,
    media_bytes,
    media_kind,
    same_names,
    sniff_media_type,
    take,
)
from sweep.dialects.shapes import ANY, Matching, Notes, Obj, one_of

PartReader: TypeAlias = Callable[[dict[str, Json], Author, Where, Notes], Event]

EFFORT = one_of("none minimal low medium high xhigh max")
DETAIL = one_of("auto low high original")
FILLED = Matching(r"(?s).+", "contract.call-id")
CACHE_MARKS = {
    "prompt_cache_breakpoint": Obj({"mode!": one_of("explicit"), "ttl": one_of("30m 12h")}),
    "cache_control": dict,
}
SCHEMA_FORMAT = {
    "name!": Matching(r"[a-zA-Z0-9_-]{1,64}", "contract.value"),
    "schema": dict,
    "description": str,
    "strict": bool,
}
REQUEST_FIELDS = {
    **FIELDS.shapes,
    "model": str,
    "user": str,
    "safety_identifier": str,
    "stream_options": dict,
    "cache_control": dict,
    "top_k": ANY,
}

_FORMAT_CONTROLS = {"name": "output_name", "description": "output_description", "strict": "output_strict"}
_CHOICE_MODES = {"required": "any"}
_TOOL_TRAITS = same_names("strict defer_loading allowed_callers async output_schema")


def read_shared_controls(body: dict[str, Json], controls: dict[str, Setting]) -> None:
    FIELDS.read(body, controls)
    if body.get("top_k") is not None:
        controls["top_k"] = Setting(body["top_k"], ("top_k",), foreign=True)
    if body.get("cache_control"):
        controls["cache"] = cache_setting(body["cache_control"], ("cache_control",), foreign=True)
    user, identifier = body.get("user"), body.get("safety_identifier")
    if identifier:
        controls["user_id"] = Setting(identifier, ("safety_identifier",))
    if user and user != identifier:
        controls["second_user_id" if identifier else "user_id"] = Setting(user, ("user",))


def read_effort(effort: Json, at: Where, controls: dict[str, Setting], *, foreign: bool = False) -> None:
    if effort == "none":
        controls["reasoning_mode"] = Setting("off", at, foreign)
    elif effort:
        controls["reasoning_effort"] = Setting(effort, at, foreign)


def read_format(
    kind: str, spec: dict[str, Json], at: Where, controls: dict[str, Setting], notes: Notes
) -> None:
    if kind == "json_object":
        controls["output_format"] = Setting({"type": "json"}, at)
    elif kind == "json_schema":
        controls["output_format"] = Setting({"type": "schema", "schema": spec.get("schema")}, at)
        take(spec, _FORMAT_CONTROLS, at, controls)
        check_json_schema(spec.get("schema"), (*at, "schema"), notes)


def tool_choice(mode: str | None, names: list[Json] | None = None) -> dict[str, Json]:
    choice: dict[str, Json] = {"mode": _CHOICE_MODES.get(mode or "", mode)}
    if names:
        choice["names"] = [name if type(name) is str else "" for name in names]
    return choice


def function_tool(spec: dict[str, Json], at: Where, notes: Notes) -> Tool:
    name, description = spec.get("name") or "", spec.get("description") or ""
    tool = Tool(name=name, at=at, description=description, schema=spec.get("parameters"))
    take(spec, _TOOL_TRAITS, at, tool.traits)
    check_json_schema(tool.schema, (*at, "parameters"), notes)
    return tool


def freeform_tool(spec: dict[str, Json], at: Where) -> Tool:
    tool = Tool(
        name=spec.get("name") or "", kind="freeform", at=at, description=spec.get("description") or ""
    )
    take(spec, _TOOL_TRAITS, at, tool.traits)
    form = spec.get("format") or {}
    if form.get("type") == "grammar":
        grammar = form.get("grammar") or form
        value = {"syntax": grammar.get("syntax"), "definition": grammar.get("definition")}
        tool.traits["grammar"] = Setting(value, (*at, "format"))
    return tool


def mark_cache(fields: dict[str, Json], holder: Event | Tool, at: Where) -> None:
    if fields.get("prompt_cache_breakpoint"):
        mark = fields["prompt_cache_breakpoint"]
        holder.traits["cache"] = cache_setting(mark, (*at, "prompt_cache_breakpoint"))
    elif fields.get("cache_control"):
        holder.traits["cache"] = cache_setting(fields["cache_control"], (*at, "cache_control"), foreign=True)


def read_parts(content: Json, author: Author, at: Where, notes: Notes, read_part: PartReader) -> list[Event]:
    """Content is a string, or a list of parts that may each end a cached prefix."""
    if type(content) is str:
        return [Text(author=author, at=at, text=content)] if content else []
    events = []
    for index, part in enumerate(content or ()):
        event = read_part(part, author, (*at, index), notes)
        mark_cache(part, event, event.at)
        events.append(event)
    return events


def mark_detail(fields: dict[str, Json], media: Media, at: Where) -> None:
    if fields.get("detail") not in (None, "auto"):
        media.traits["detail"] = Setting(fields["detail"], (*at, "detail"))


def fill_file(media: Media, fields: dict[str, Json], at: Where, notes: Notes) -> None:
    media.filename, media.file_id = fields.get("filename"), fields.get("file_id")
    data = fields.get("file_data")
    if data and data.startswith("data:"):
        fill_from_url(media, data, (*at, "file_data"), notes)
        media.kind = media_kind(media.media_type)
    elif data:
        media.data = media_bytes(data, (*at, "file_data"), notes)
        media.media_type = sniff_media_type(media.data)
    elif not media.file_id and not media.url:
        notes.breach("contract.media", "names no file", at)


def read_usage(reply: Reply, usage: dict[str, Json], at: Where, inward: str, outward: str) -> None:
    """`inward` and `outward` are the dialect's keys for the two totals."""
    count(reply.usage, "input", usage.get(inward), (*at, inward))
    count(reply.usage, "output", usage.get(outward), (*at, outward))
    if details := usage.get(key := f"{inward}_details"):
        count(reply.usage, "cache_read", details.get("cached_tokens"), (*at, key, "cached_tokens"))
        count(reply.usage, "cache_write", details.get("cache_write_tokens"), (*at, key, "cache_write_tokens"))
    if details := usage.get(key := f"{outward}_details"):
        count(reply.usage, "reasoning", details.get("reasoning_tokens"), (*at, key, "reasoning_tokens"))
    if usage.get("total_tokens") is not None:
        reply.stated_total = Setting(usage["total_tokens"], (*at, "total_tokens"))
