"""generateContent requests, and the parts that replies share with them."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from sweep.conversation import Event, Json, Media, Reasoning, Request, Text, Tool, ToolCall, ToolResult
from sweep.dialects.gemini.places import FIELDS, GENERATION_FIELDS, TOOL_FIELDS
from sweep.dialects.writing import (
    NATIVE,
    Object,
    Pending,
    call_names,
    encoded,
    misplaced,
    native,
    plain_text,
    present,
    refuse_traits,
    require,
    required,
    result_name,
    split_system,
    turns,
)

_ROLES = {"user": "user", "assistant": "model", "tool": "user"}
_BUDGET_OF_MODE = {"off": 0, "adaptive": -1}
_BOUNDS = {"minimum", "maximum", "minItems", "maxItems", "minLength", "maxLength", "pattern"}
_OPENAPI_KEYWORDS = {"type", "description", "enum", "items", "properties", "required", "anyOf", *_BOUNDS}


def write_request(request: Request) -> Json:
    system, rest = split_system(request.events)
    names = call_names(rest)
    contents = [
        {"role": required(_ROLES.get(author), "a user or model turn"), "parts": [part(e, names) for e in run]}
        for author, run in turns(rest)
    ]
    with Pending(request.controls) as controls:
        controls.take("stream")  # the path states it
        return present(
            systemInstruction=present(parts=[part(event, names) for event in system]),
            contents=contents,
            tools=list(_tools(request.tools)),
            toolConfig=_tool_config(controls.take("tool_choice")) | controls.plain(TOOL_FIELDS),
            generationConfig=_generation_config(controls),
            **controls.plain(FIELDS),
        )


def part(event: Event, names: Mapping[str | None, str]) -> Object:
    with Pending(event.traits) as traits:
        written = _bare_part(event, names) | traits.spelled(signature="thoughtSignature")
        if isinstance(event, Media) and (detail := traits.take("detail")):
            written["mediaResolution"] = {"level": f"MEDIA_RESOLUTION_{detail.upper()}"}
        return written


def _bare_part(event: Event, names: Mapping[str | None, str]) -> Object:
    match event:
        case _ if native(event):
            return native(event)
        case Text():
            return {"text": event.text}
        case Media(url=None):
            return {"inlineData": {"mimeType": event.media_type, "data": encoded(event)}}
        case Media():
            return {"fileData": present(mimeType=event.media_type, fileUri=event.url)}
        case Reasoning(redacted=False):
            return present(text=event.text, thought=True, thoughtSignature=event.signature)
        case ToolCall(freeform=False):
            return {"functionCall": present(id=event.id, name=event.name) | {"args": event.arguments}}
        case ToolResult():
            return {"functionResponse": _function_response(event, names)}
    raise misplaced(event)


def _function_response(result: ToolResult, names: Mapping[str | None, str]) -> Object:
    texts = [event for event in result.parts if not isinstance(event, Media)]
    text = required(plain_text(texts), "a result of one text") if texts else ""
    return present(
        id=result.call_id,
        name=result_name(result, names),
        response={"error" if result.is_error else "output": text},
        parts=[part(event, names) for event in result.parts if isinstance(event, Media)],
    )


def _is_openapi(schema: Json) -> bool:
    """Whether the older schema fields, which most clients use, can hold it."""
    if not isinstance(schema, dict) or not schema.keys() <= _OPENAPI_KEYWORDS:
        return False
    if isinstance(schema.get("type"), list) or (
        schema.get("type") == "object" and not schema.get("properties")
    ):
        return False
    inner = [*schema.get("properties", {}).values(), *schema.get("anyOf", ())]
    inner += [schema["items"]] if "items" in schema else []
    return all(isinstance(value, str) for value in schema.get("enum", ())) and all(map(_is_openapi, inner))


def _tools(tools: Sequence[Tool]) -> Iterator[Object]:
    for is_native, run in groupby(tools, lambda tool: tool.kind == NATIVE):
        if is_native:
            yield from (tool.schema for tool in run)
        else:
            yield {"functionDeclarations": [_declaration(tool) for tool in run]}


def _declaration(tool: Tool) -> Object:
    refuse_traits(tool)
    require(tool.kind == "function", f"a {tool.kind} tool")
    key = "parameters" if _is_openapi(tool.schema) else "parametersJsonSchema"
    return present(name=tool.name, description=tool.description or None, **{key: tool.schema})


def _tool_config(choice: Json) -> Object:
    if choice is None:
        return {}
    require(choice["mode"] == "any" or not choice.get("names"), "allowed tools that may go unused")
    config = present(mode=choice["mode"].upper(), allowedFunctionNames=choice.get("names"))
    return {"functionCallingConfig": config}


def _generation_config(controls: Pending) -> Object:
    config = controls.plain(GENERATION_FIELDS)
    if output_format := controls.take("output_format"):
        config["responseMimeType"] = "application/json"
        if schema := output_format.get("schema"):
            config["responseSchema" if _is_openapi(schema) else "responseJsonSchema"] = schema
    return config | present(thinkingConfig=_thinking_config(controls))


def _thinking_config(controls: Pending) -> Object:
    mode, budget = controls.take("reasoning_mode"), controls.take("reasoning_budget")
    if mode and budget is None:
        budget = required(_BUDGET_OF_MODE.get(mode), "a thinking budget")
    level = controls.take("reasoning_effort")
    require(level is None or budget is None, "a thinking level beside a budget")
    return present(
        thinkingBudget=budget,
        thinkingLevel=level and level.upper(),
        includeThoughts=True if controls.take("reasoning_display") else None,
    )
