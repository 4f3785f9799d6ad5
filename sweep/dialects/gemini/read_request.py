"""A generateContent request in the neutral form."""

from sweep.conversation import Event, Json, Media, Request, Setting, Tool, ToolResult, Where
from sweep.dialects.gemini import contract
from sweep.dialects.gemini.places import FIELDS, GENERATION_FIELDS, TOOL_FIELDS
from sweep.dialects.gemini.read_parts import detail_of, read_parts
from sweep.dialects.gemini.read_schema import read_schema
from sweep.dialects.links import check_request
from sweep.dialects.reading import author_of, hollow, noted, take
from sweep.dialects.shapes import MALFORMED, Notes, one_of, snake_case

_HOSTED_TOOLS = {key: snake_case(key) for key in contract.HOSTED_TOOLS.split()}
_ROLES = one_of("user model")
_RESULT_ROLES = ("tool",)  # as the SDK's own guide to function calling has it
_BUDGET_MODES = {0: "off", -1: "adaptive"}
_CONFIG: Where = ("generationConfig",)


def read_request(body: Json) -> Request:
    notes = Notes()
    body = contract.REQUEST.admit(body, (), notes) or {}
    request = Request(model=body.get("model") or "", tools=_tools(body.get("tools"), notes))
    system = (body.get("systemInstruction") or {}).get("parts")
    if system != [{"text": ""}]:
        request.events = read_parts(system, "system", ("systemInstruction", "parts"), notes)
    for index, content in enumerate(body.get("contents") or ()):
        request.events += _content(content, ("contents", index), notes)
    FIELDS.read(body, request.controls)
    _read_tool_config(body.get("toolConfig") or {}, request.controls)
    if config := body.get("generationConfig"):
        _read_generation(config, request, notes)
    check_request(request, notes, by_order=True)
    return noted(request, notes)


def _content(content: dict[str, Json], at: Where, notes: Notes) -> list[Event]:
    role = content.get("role") or "user"
    author = author_of(role)
    events = read_parts(content.get("parts"), author, (*at, "parts"), notes)
    has_results = any(type(event) is ToolResult for event in events)
    if role not in _ROLES and not (role in _RESULT_ROLES and has_results):
        notes.wrong_value(_ROLES, (*at, "role"), role)
    elif has_results and role == "model":
        notes.breach("contract.value", "must be user in a turn with function responses", (*at, "role"), role)
    return events or [hollow(author, at)]


def _tools(entries: Json, notes: Notes) -> list[Tool]:
    tools = []
    for index, entry in enumerate(entries or ()):
        for position, declaration in enumerate(entry.get("functionDeclarations") or ()):
            tools.append(_function(declaration, ("tools", index, "functionDeclarations", position), notes))
        for key, settings in entry.items():
            if key in _HOSTED_TOOLS and settings is not None:
                at: Where = ("tools", index, key)
                traits = {"settings": Setting(settings, at)} if settings else {}
                tools.append(Tool(name="", kind=_HOSTED_TOOLS[key], at=at, traits=traits))
    return tools


def _function(declaration: dict[str, Json], at: Where, notes: Notes) -> Tool:
    if declaration.get("type") == MALFORMED:
        return Tool(name="", kind=MALFORMED, at=at)
    tool = Tool(name=declaration.get("name") or "", at=at, description=declaration.get("description") or "")
    if schema := _schema(declaration, "parameters", "parametersJsonSchema", at, notes):
        tool.schema, tool.schema_keys = schema.value, (str(schema.at[-1]),)
    if output := _schema(declaration, "response", "responseJsonSchema", at, notes):
        tool.traits["output_schema"] = output
    take(declaration, {"behavior": "behavior"}, at, tool.traits)
    return tool


def _schema(fields: dict[str, Json], own: str, standard: str, at: Where, notes: Notes) -> Setting | None:
    if fields.get(own) and fields.get(standard):
        notes.breach("contract.schema", f"cannot be sent together with {standard}", (*at, own))
    key = standard if fields.get(standard) else own
    if not fields.get(key):
        return None
    return Setting(read_schema(fields[key], (*at, key), notes, own_type=key == own), (*at, key))


def _read_tool_config(config: dict[str, Json], controls: dict[str, Setting]) -> None:
    TOOL_FIELDS.read(config, controls)
    calling = config.get("functionCallingConfig")
    if not calling:
        return
    at = ("toolConfig", "functionCallingConfig")
    mode = (calling.get("mode") or "auto").lower()
    if mode == "validated":
        controls["validated_calls"] = Setting(True, (*at, "mode"))
    choice: dict[str, Json] = {"mode": "auto" if mode in ("validated", "mode_unspecified") else mode}
    if calling.get("allowedFunctionNames"):
        choice["names"] = calling["allowedFunctionNames"]
    controls["tool_choice"] = Setting(choice, at)


def _read_generation(config: dict[str, Json], request: Request, notes: Notes) -> None:
    controls = request.controls
    GENERATION_FIELDS.read(config, controls)
    if modalities := config.get("responseModalities"):
        controls["modalities"] = Setting(
            [name.lower() for name in modalities], (*_CONFIG, "responseModalities")
        )
    if detail := detail_of(config.get("mediaResolution"), (*_CONFIG, "mediaResolution")):
        parts = [part for event in request.events if type(event) is ToolResult for part in event.parts]
        media = [event for event in (*request.events, *parts) if type(event) is Media]
        for event in [event for event in media if event.kind == "image"] or media:
            event.traits.setdefault("detail", detail)
        if not media:
            controls["media_resolution"] = detail
    if thinking := config.get("thinkingConfig"):
        _read_thinking(thinking, controls, notes)
    _read_output(config, controls, notes)


def _read_thinking(thinking: dict[str, Json], controls: dict[str, Setting], notes: Notes) -> None:
    at = (*_CONFIG, "thinkingConfig")
    budget, level = thinking.get("thinkingBudget"), thinking.get("thinkingLevel")
    if budget in _BUDGET_MODES:
        controls["reasoning_mode"] = Setting(_BUDGET_MODES[budget], (*at, "thinkingBudget"))
    elif budget is not None:
        controls["reasoning_budget"] = Setting(budget, (*at, "thinkingBudget"))
    if level and level != "THINKING_LEVEL_UNSPECIFIED":
        controls["reasoning_effort"] = Setting(level.lower(), (*at, "thinkingLevel"))
    if thinking.get("includeThoughts"):
        controls["reasoning_display"] = Setting("summarized", (*at, "includeThoughts"))


def _read_output(config: dict[str, Json], controls: dict[str, Setting], notes: Notes) -> None:
    schema = _schema(config, "responseSchema", "responseJsonSchema", _CONFIG, notes)
    media_type, at = config.get("responseMimeType"), (*_CONFIG, "responseMimeType")
    for index, entry in enumerate(config.get("responseFormat") or ()):
        where = (*_CONFIG, "responseFormat", index)
        if text := entry.get("text"):
            media_type, at = (text.get("mimeType") or "").lower().replace("_", "/"), where
            if stated := text.get("schema") or text.get("jsonSchema"):
                schema = Setting(read_schema(stated, where, notes, own_type=False), where)
        take(entry, {key: f"{key}_format" for key in ("audio", "image", "video")}, where, controls)
    if schema:
        controls["output_format"] = Setting({"type": "schema", "schema": schema.value}, schema.at)
        if media_type not in ("application/json", "text/x.enum"):
            notes.breach("contract.required", "must be application/json beside a schema", at, media_type)
    elif media_type == "application/json":
        controls["output_format"] = Setting({"type": "json"}, at)
    if media_type and media_type not in ("application/json", "text/plain"):
        controls["response_mime_type"] = Setting(media_type, at)
