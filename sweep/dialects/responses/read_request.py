"""A Responses request in the neutral form."""

from sweep.conversation import Json, Request, Setting, Text, Tool, Where
from sweep.dialects.links import check_request
from sweep.dialects.openai_shared import reading as shared
from sweep.dialects.reading import is_blank, noted, take
from sweep.dialects.responses import contract
from sweep.dialects.responses.places import FIELDS
from sweep.dialects.responses.read_items import read_item
from sweep.dialects.shapes import Notes

_REASONING_CONTROLS = {
    "generate_summary": "reasoning_display",
    "summary": "reasoning_display",
    "context": "reasoning_context",
    "experimental": "reasoning_experimental",
    "mode": "reasoning_tier",
}


def read_request(body: Json) -> Request:
    notes = Notes()
    body = contract.REQUEST.admit(body, (), notes) or {}
    request = Request(model=body.get("model") or "", tools=_tools(body.get("tools"), ("tools",), notes))
    if body.get("instructions"):
        request.events.append(Text(author="system", at=("instructions",), text=body["instructions"]))
    items = body.get("input") or ()
    if type(items) is str:
        request.events.append(Text(author="user", at=("input",), text=items))
        items = ()
    for index, item in enumerate(items):
        if item.get("type") == "additional_tools":
            request.tools += _tools(item.get("tools"), ("input", index, "tools"), notes)
        else:
            request.events += read_item(item, ("input", index), notes)
    _read_controls(body, request.controls, notes)
    check_request(request, notes)
    return noted(request, notes)


def _tools(entries: Json, at: Where, notes: Notes) -> list[Tool]:
    tools = []
    for index, entry in enumerate(entries or ()):
        kind, where = entry["type"], (*at, index)
        if kind == "function":
            tools.append(shared.function_tool(entry, where, notes))
            shared.mark_cache(entry, tools[-1], where)
        elif kind == "custom":
            tools.append(shared.freeform_tool(entry, where))
        elif kind == "namespace":
            members = _tools(entry.get("tools"), (*where, "tools"), notes)
            for member in members:
                member.traits["namespace"] = Setting(entry.get("name") or "", (*where, "name"))
            if members:
                take(entry, {"description": "namespace_description"}, where, members[0].traits)
            tools += members
        else:
            settings = {key: value for key, value in entry.items() if key != "type" and not is_blank(value)}
            traits = {"settings": Setting(settings, where)} if settings else {}
            tools.append(Tool(name="", kind=kind, at=where, traits=traits))
    return tools


def _read_controls(body: dict[str, Json], controls: dict[str, Setting], notes: Notes) -> None:
    shared.read_shared_controls(body, controls)
    FIELDS.read(body, controls)
    if "message.output_text.logprobs" in (body.get("include") or ()):
        controls["logprobs"] = Setting(True, ("include",))
    if body.get("tool_choice"):
        controls["tool_choice"] = Setting(_choice(body["tool_choice"]), ("tool_choice",))
    if text := body.get("text"):
        take(text, {"verbosity": "verbosity"}, ("text",), controls)
        if output := text.get("format"):
            shared.read_format(output["type"], output, ("text", "format"), controls, notes)
    if reasoning := body.get("reasoning"):
        shared.read_effort(reasoning.get("effort"), ("reasoning", "effort"), controls)
        take(reasoning, _REASONING_CONTROLS, ("reasoning",), controls)


def _choice(choice: Json) -> dict[str, Json]:
    if type(choice) is str:
        return shared.tool_choice(choice)
    if choice["type"] == "allowed_tools":
        names = [entry["name"] for entry in choice.get("tools") or () if "name" in entry]
        return shared.tool_choice(choice.get("mode"), names)
    if choice["type"] in ("function", "custom"):
        return shared.tool_choice("required", [choice.get("name")])
    return {"mode": "any", "hosted": choice}
