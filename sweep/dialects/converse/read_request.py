"""A Converse request in the neutral form."""

from itertools import pairwise

from sweep.conversation import Event, Json, Opaque, Request, Setting, Tool, ToolResult, Where
from sweep.dialects.anthropic.read_request import read_thinking, read_tool
from sweep.dialects.converse import contract
from sweep.dialects.converse.places import ADDITIONAL, FIELDS, INFERENCE_FIELDS, MODEL_FIELDS
from sweep.dialects.converse.read_blocks import read_content
from sweep.dialects.jsontext import parse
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
from sweep.dialects.shapes import MALFORMED, Notes

Controls = dict[str, Setting]
_MOST_METADATA = 16
_PASSED_ON = same_names(f"{contract.SAMPLING_KEYS} {contract.CLAUDE_KEYS}")
_NESTED = {
    "output_config": {"effort": "reasoning_effort", "task_budget": "task_budget"},
    "inferenceConfig": {"topK": "top_k"},
    "reasoningConfig": {"maxReasoningEffort": "reasoning_effort"},
    "reasoning": {"effort": "reasoning_effort"},
}


def read_request(body: Json) -> Request:
    notes = Notes()
    body = contract.REQUEST.admit(body, (), notes) or {}
    request = Request(model=body.get("modelId") or "")
    if not (body.get("messages") or body.get("promptVariables")):
        notes.breach("contract.required", "is required", ("messages",))
    events = read_content(body.get("system"), "system", ("system",), notes, request.events)
    for index, message in enumerate(body.get("messages") or ()):
        author, at = author_of(message.get("role")), ("messages", index)
        read_content(message.get("content"), author, (*at, "content"), notes, events)
        if not message.get("content"):
            events.append(hollow(author, at))
    config, own = body.get("toolConfig") or {}, body.get(ADDITIONAL) or {}
    request.tools = _tools(config.get("tools") or (), notes)
    request.tools += [
        read_tool(tool, (ADDITIONAL, "tools", index), notes)
        for index, tool in enumerate(own.get("tools") or ())
    ]
    _mark_tools(request)
    _read_models_own(own, request.controls)
    _read_controls(body, request.controls, notes)
    check_request(request, notes)
    _check_results(events, notes)
    return noted(request, notes)


def _tools(entries: Json, notes: Notes) -> list[Tool]:
    tools: list[Tool] = []
    for index, entry in enumerate(entries):
        at: Where = ("toolConfig", "tools", index)
        if "toolSpec" in entry:
            tools.append(_function(entry["toolSpec"], (*at, "toolSpec"), notes))
        elif "systemTool" in entry:
            name = entry["systemTool"].get("name") or ""
            tools.append(Tool(name=name, kind=name or MALFORMED, at=(*at, "systemTool")))
        elif "cachePoint" not in entry:
            tools.append(Tool(name="", kind=MALFORMED, at=at))
        elif tools:
            tools[-1].traits["cache"] = cache_setting(entry["cachePoint"], (*at, "cachePoint"))
    return tools


def _function(fields: dict[str, Json], at: Where, notes: Notes) -> Tool:
    tool = Tool(name=fields.get("name") or "", description=fields.get("description") or "", at=at)
    tool.schema, tool.schema_keys = (fields.get("inputSchema") or {}).get("json"), ("inputSchema", "json")
    take(fields, {"strict": "strict"}, at, tool.traits)
    where = (*at, *tool.schema_keys)
    if tool.schema is not None and tool.schema.get("type") != "object":
        notes.breach("contract.schema", "must have the type object", where, tool.schema)
    else:
        check_json_schema(tool.schema, where, notes)
    return tool


def _mark_tools(request: Request) -> None:
    """The tools stand first in a prompt, so a cache point before all else is one on them."""
    first = request.events[0] if request.events else None
    if isinstance(first, Opaque) and first.kind == "cachePoint" and request.tools:
        request.tools[-1].traits["cache"] = cache_setting(first.value, (*first.at, "cachePoint"))
        del request.events[0]


def _read_models_own(own: dict[str, Json], controls: Controls) -> None:
    """What Bedrock hands to the model unread."""
    at: Where = (ADDITIONAL,)
    take(own, _PASSED_ON, at, controls, foreign=True)
    take(own.get("metadata") or {}, {"user_id": "user_id"}, (*at, "metadata"), controls, foreign=True)
    take(own, {"reasoning_effort": "reasoning_effort"}, at, controls)
    MODEL_FIELDS.read(own, controls)
    for key, names in _NESTED.items():
        take(own.get(key) or {}, names, (*at, key), controls)
    for key in ("reasoningConfig", "reasoning_config", "thinking"):
        read_thinking(own.get(key) or {}, controls, at=(*at, key))
    if output := (own.get("output_config") or {}).get("format"):
        value = {"type": "schema", "schema": output.get("schema")}
        controls["output_format"] = Setting(value, (*at, "output_config", "format"))
    choice, at = own.get("tool_choice") or {}, (*at, "tool_choice")
    if choice.get("type"):
        controls["tool_choice"] = Setting(_choice(choice["type"], choice), at)
    if (disabled := choice.get("disable_parallel_tool_use")) is not None:
        controls["parallel_tool_calls"] = Setting(not disabled, (*at, "disable_parallel_tool_use"), True)


def _choice(kind: str, fields: dict[str, Json]) -> Json:
    return {"mode": "any", "names": [fields.get("name") or ""]} if kind == "tool" else {"mode": kind}


def _read_controls(body: dict[str, Json], controls: Controls, notes: Notes) -> None:
    FIELDS.read(body, controls)
    INFERENCE_FIELDS.read(body.get("inferenceConfig") or {}, controls)
    for kind, fields in ((body.get("toolConfig") or {}).get("toolChoice") or {}).items():
        controls["tool_choice"] = Setting(_choice(kind, fields), ("toolConfig", "toolChoice"))
    if tier := (body.get("serviceTier") or {}).get("type"):
        name = "reserved_capacity" if tier == "reserved" else "service_tier"
        controls[name] = Setting(tier, ("serviceTier", "type"))
    if (body.get("performanceConfig") or {}).get("latency") == "optimized":
        controls["latency"] = Setting("optimized", ("performanceConfig", "latency"))
    _read_output(body.get("outputConfig") or {}, controls, notes)
    _check_metadata(body.get("requestMetadata") or {}, notes)
    if (stops := controls.get("stop_sequences")) and "" in stops.value:
        notes.breach("contract.limit", "may hold no empty sequence", stops.at, stops.value)
    budget, limit = controls.get("reasoning_budget"), controls.get("max_tokens")
    if budget and limit and type(budget.value) is int and budget.value >= limit.value:
        notes.breach("contract.limit", "must be below maxTokens", budget.at, budget.value)


def _read_output(config: dict[str, Json], controls: Controls, notes: Notes) -> None:
    take(config, {"effort": "reasoning_effort"}, ("outputConfig",), controls)
    fields = ((config.get("textFormat") or {}).get("structure") or {}).get("jsonSchema")
    if not fields or fields.get("schema") is None:
        return
    at: Where = ("outputConfig", "textFormat", "structure", "jsonSchema")
    if type(schema := parse(fields["schema"])) is not dict:
        notes.breach("contract.schema", "must be a JSON Schema as text", (*at, "schema"), fields["schema"])
        return
    controls["output_format"] = Setting({"type": "schema", "schema": schema}, (*at, "schema"))
    take(fields, {"name": "output_name", "description": "output_description"}, at, controls)
    check_json_schema(schema, (*at, "schema"), notes)


def _check_metadata(metadata: dict[str, Json], notes: Notes) -> None:
    if len(metadata) > _MOST_METADATA:
        notes.breach(
            "contract.limit", f"may hold at most {_MOST_METADATA} keys", ("requestMetadata",), metadata
        )
    for key, value in metadata.items():
        contract.METADATA_KEY.admit(key, ("requestMetadata", key), notes)
        contract.METADATA_VALUE.admit(value, ("requestMetadata", key), notes)


def _check_results(events: list[Event], notes: Notes) -> None:
    """One message holds all the results of a turn."""
    for one, other in pairwise(events):
        if type(one) is type(other) is ToolResult and one.at[:2] != other.at[:2]:
            notes.breach("contract.adjacency", "is not in the message that follows its call", other.at)
