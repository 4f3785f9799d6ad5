"""A Messages request in the neutral form."""

from sweep.conversation import Json, Request, Setting, Tool, Where
from sweep.dialects.anthropic import contract
from sweep.dialects.anthropic.places import FIELDS
from sweep.dialects.anthropic.read_blocks import read_content
from sweep.dialects.links import check_request
from sweep.dialects.reading import (
    author_of,
    cache_setting,
    check_json_schema,
    hollow,
    noted,
    same_names,
    take,
)
from sweep.dialects.shapes import Notes

_OUTPUT_CONTROLS = {"effort": "reasoning_effort", "task_budget": "task_budget"}
_THINKING_CONTROLS = {
    "budget_tokens": "reasoning_budget",
    "display": "reasoning_display",
    "block_binding": "reasoning_binding",
}
_MODES = {"disabled": "off", "adaptive": "adaptive", "between_tools": "between_tools"}
_TOOL_TRAITS = same_names("strict defer_loading eager_input_streaming allowed_callers input_examples")
_TURN_TRAITS = {"output_config": "turn_config", "clear_at": "clear_at"}


def read_request(body: Json) -> Request:
    notes = Notes()
    body = contract.REQUEST.admit(body, (), notes) or {}
    request = Request(model=body.get("model") or "")
    request.events = read_content(body.get("system"), "system", ("system",), notes)
    for index, message in enumerate(body.get("messages") or ()):
        at: Where = ("messages", index)
        author = author_of(message.get("role"))
        events = read_content(message.get("content"), author, (*at, "content"), notes) or [hollow(author, at)]
        if author == "system":
            take(message, _TURN_TRAITS, at, events[0].traits)
        request.events += events
    request.tools = [
        read_tool(tool, ("tools", index), notes) for index, tool in enumerate(body.get("tools") or ())
    ]
    _read_controls(body, request.controls, notes)
    check_request(request, notes)
    return noted(request, notes)


def read_tool(entry: dict[str, Json], at: Where, notes: Notes) -> Tool:
    kind = entry.get("type") or "custom"
    tool = Tool(name=entry.get("name") or "", at=at)
    if kind == "custom":
        tool.description, tool.schema = entry.get("description") or "", entry.get("input_schema")
        tool.schema_keys = ("input_schema",)
        take(entry, _TOOL_TRAITS, at, tool.traits)
        if tool.schema is not None and tool.schema.get("type") != "object":
            notes.breach("contract.schema", "must have the type object", (*at, "input_schema"), tool.schema)
        else:
            check_json_schema(tool.schema, (*at, "input_schema"), notes)
    else:
        tool.kind = kind
        settings = {key: entry[key] for key in entry if key not in ("type", "name", "cache_control")}
        if settings:
            tool.traits["settings"] = Setting(settings, at)
    if entry.get("cache_control"):
        tool.traits["cache"] = cache_setting(entry["cache_control"], (*at, "cache_control"))
    return tool


def _read_controls(body: dict[str, Json], controls: dict[str, Setting], notes: Notes) -> None:
    FIELDS.read(body, controls)
    if body.get("metadata"):
        take(body["metadata"], {"user_id": "user_id"}, ("metadata",), controls)
    if body.get("cache_control"):
        controls["cache"] = cache_setting(body["cache_control"], ("cache_control",))
    if body.get("tool_choice"):
        _read_choice(body["tool_choice"], controls)
    if body.get("thinking"):
        read_thinking(body["thinking"], controls)
        budget, limit = body["thinking"].get("budget_tokens"), body.get("max_tokens")
        if type(budget) is int and limit and budget >= limit:
            notes.breach("contract.limit", "must be below max_tokens", ("thinking", "budget_tokens"), budget)
    config = body.get("output_config") or {}
    take(config, _OUTPUT_CONTROLS, ("output_config",), controls)
    output = config.get("format") or body.get("output_format")
    if output:
        at: Where = ("output_config", "format") if config.get("format") else ("output_format",)
        controls["output_format"] = Setting({"type": "schema", "schema": output.get("schema")}, at)
        check_json_schema(output.get("schema"), (*at, "schema"), notes)


def read_thinking(
    thinking: dict[str, Json],
    controls: dict[str, Setting],
    *,
    foreign: bool = False,
    at: Where = ("thinking",),
) -> None:
    take(thinking, _THINKING_CONTROLS, at, controls, foreign=foreign)
    mode = _MODES.get(str(thinking.get("type")))
    if mode:
        controls["reasoning_mode"] = Setting(mode, (*at, "type"), foreign)


def _read_choice(choice: dict[str, Json], controls: dict[str, Setting]) -> None:
    forced = choice["type"] == "tool"
    value = {"mode": "any", "names": [choice.get("name") or ""]} if forced else {"mode": choice["type"]}
    controls["tool_choice"] = Setting(value, ("tool_choice",))
    disabled = choice.get("disable_parallel_tool_use")
    if type(disabled) is bool and choice["type"] != "none":
        controls["parallel_tool_calls"] = Setting(not disabled, ("tool_choice", "disable_parallel_tool_use"))
