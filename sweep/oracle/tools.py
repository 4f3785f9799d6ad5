"""The rules about the tools that a request offers."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Hashable

from sweep.conversation import Request, Setting, Tool
from sweep.dialects.shapes import MALFORMED
from sweep.oracle.block_traits import compare_breakpoints
from sweep.oracle.fields import field_of_tool
from sweep.oracle.ledger import Ledger
from sweep.oracle.schemas import compare_schemas

_OWN_KINDS = ("function", "freeform")


def _namespace(tool: Tool) -> str:
    return str(tool.traits["namespace"].value) if "namespace" in tool.traits else ""


def _parameters(tool: Tool) -> tuple[str, ...]:
    properties = tool.schema.get("properties") if type(tool.schema) is dict else None
    return tuple(sorted(properties)) if type(properties) is dict else ()


# From the surest evidence that two tools are one, to the weakest.
_KEYS: tuple[Callable[[Tool], Hashable], ...] = (
    lambda tool: (tool.kind, tool.name, _namespace(tool)),
    lambda tool: tool.name or None,
    lambda tool: field_of_tool(tool) if tool.kind not in (*_OWN_KINDS, MALFORMED) else None,
    lambda tool: tool.description or None,
    lambda tool: tool.name[:32] or None,
    lambda tool: _parameters(tool) if tool.kind in _OWN_KINDS else None,
)


def compare_tools(ledger: Ledger, source: Request, target: Request) -> None:
    if not source.tools and not target.tools:
        return
    pairs, missing, added = _pair(source.tools, target.tools)
    for one, other in pairs:
        ledger.counterparts[id(other)] = one
        _compare(ledger, one, other)
    if is_narrowed(ledger, source, target):
        return
    if not target.tools and any(tool.kind == "function" for tool in missing):
        names = Setting([tool.name or tool.kind for tool in missing], missing[0].at[:1])
        message = "is absent, and so are all the others" if len(missing) > 1 else "is absent"
        ledger.add("dropped", "tool.present", "tool", message, "tools", names, native=ledger.place("tool"))
    else:
        for tool in missing:
            _report_missing(ledger, tool)
    for tool in added:
        if tool.kind != MALFORMED:
            ledger.invented("tool.present", field_of_tool(tool), tool)


def is_narrowed(ledger: Ledger, source: Request, target: Request) -> bool:
    """Whether a choice among some tools was carried out by offering only those: one fault, of the choice."""
    wanted, given = source.controls.get("tool_choice"), target.controls.get("tool_choice")
    if not wanted or len(target.tools) >= len(source.tools) or (given and "names" in given.value):
        return False
    if wanted.value["mode"] == "none":
        return not target.tools and given is None
    allowed = {ledger.renamed.get(name, name) for name in wanted.value.get("names", ())}
    return bool(allowed) and allowed == {tool.name for tool in target.tools}


def _pair(sources: list[Tool], targets: list[Tool]) -> tuple[list[tuple[Tool, Tool]], list[Tool], list[Tool]]:
    if [(tool.kind, tool.name) for tool in sources] == [(tool.kind, tool.name) for tool in targets]:
        return list(zip(sources, targets, strict=True)), [], []
    pairs = []
    for key in _KEYS:
        waiting: defaultdict[Hashable, deque[Tool]] = defaultdict(deque)
        for tool in targets:
            waiting[key(tool)].append(tool)
        waiting.pop(None, None)
        pairs += [(tool, queue.popleft()) for tool in sources if (queue := waiting.get(key(tool)))]
        paired = {id(tool) for pair in pairs for tool in pair}
        sources, targets = ([tool for tool in side if id(tool) not in paired] for side in (sources, targets))
    # What the target's reader could not read stands for whatever is left.
    unreadable = [
        tool for tool in targets if tool.kind == MALFORMED or (tool.kind in _OWN_KINDS and not tool.name)
    ]
    pairs += zip(sources, unreadable, strict=False)
    paired = {id(tool) for _, tool in pairs}
    return pairs, sources[len(unreadable) :], [tool for tool in targets if id(tool) not in paired]


def _report_missing(ledger: Ledger, tool: Tool) -> None:
    name, path = field_of_tool(tool), ledger.path(tool)
    if name == "tool.hosted.other" and ledger.same_dialect:
        ledger.add("dropped", "tool.present", name, "is absent", path, tool, native=tool.kind)
    else:
        ledger.absent("tool.present", name, path, tool)


def excuse_for_renaming(ledger: Ledger, name: str, new_name: str, in_namespace: bool) -> str | None:
    if in_namespace and not ledger.place("tool.namespace") and name in new_name:
        return "is prefixed with its namespace"
    pattern = ledger.target_traits.model_tool_name or ledger.target_traits.tool_name
    if pattern and not re.fullmatch(pattern, name) and not ledger.same_dialect:
        return "is shortened or respelled, being one that the target refuses"
    return None


def _compare(ledger: Ledger, source: Tool, target: Tool) -> None:
    if source.kind not in _OWN_KINDS or source.kind != target.kind:
        _compare_kinds(ledger, source, target)
        if source.kind not in _OWN_KINDS or target.kind not in _OWN_KINDS:
            return
    if source.name != target.name:
        _report_name(ledger, source, target)
    if source.description != target.description:
        _compare_descriptions(ledger, source, target)
    if source.kind == target.kind:
        strict = "strict" in target.traits and target.traits["strict"].value is True
        schemas = (Setting(tool.schema, (*tool.at, *tool.schema_keys)) for tool in (source, target))
        compare_schemas(ledger, "tool.schema", f"{ledger.path(source)}.schema", *schemas, closed=strict)
    if source.traits or target.traits:
        _compare_traits(ledger, source, target)


def _compare_descriptions(ledger: Ledger, source: Tool, target: Tool) -> None:
    """What a tool loses on the way, its namespace or its grammar, may be told in its description."""
    recast = source.kind != target.kind or (_namespace(source) and not ledger.place("tool.namespace"))
    if not (recast and source.description in target.description):
        one, other = (
            Setting(tool.description, (*tool.at, "description")) if tool.description else None
            for tool in (source, target)
        )
        ledger.setting(
            "tool.description", "tool.description", f"{ledger.path(source)}.description", one, other
        )


def _report_name(ledger: Ledger, source: Tool, target: Tool) -> None:
    ledger.renamed[source.name] = target.name
    names = Setting(source.name, (*source.at, "name")), Setting(target.name, (*target.at, "name"))
    path = f"{ledger.path(source)}.name"
    if excuse := excuse_for_renaming(ledger, source.name, target.name, bool(_namespace(source))):
        ledger.add("no-equivalent", "tool.name", "tool.name", excuse, path, *names)
    else:
        ledger.changed("tool.name", "tool.name", path, *names)


def _compare_kinds(ledger: Ledger, source: Tool, target: Tool) -> None:
    name, path = field_of_tool(source), ledger.path(source)
    if target.kind == "function" and not ledger.same_dialect:
        ledger.degraded("tool.present", name, "has become a function", path, source, target)
    elif name != field_of_tool(target) or (
        ledger.same_dialect and (source.kind, source.name) != (target.kind, target.name)
    ):
        ledger.add("altered", "tool.present", name, "has become another kind of tool", path, source, target)
    else:
        _compare_traits(ledger, source, target)


def _compare_traits(ledger: Ledger, source: Tool, target: Tool) -> None:
    for trait in {**source.traits, **target.traits}:
        one, other = (_stated(tool.traits.get(trait)) for tool in (source, target))
        if one is None and other is None:
            continue
        name, path = f"tool.{trait}", f"{ledger.path(source)}.{trait}"
        if trait == "cache" and one and other:
            compare_breakpoints(ledger, name, path, one, other)
        elif trait == "output_schema" and one and other:
            compare_schemas(ledger, name, path, one, other)
        elif trait in ("settings", "allowed_callers") and not ledger.same_dialect:
            if one:
                ledger.boundary("tool.trait", name, "is in another vendor's terms", path, one, other)
        elif trait == "settings" and one and not other:
            ledger.add("dropped", "tool.trait", name, "is absent", path, one, native=source.kind)
        else:
            ledger.setting("cache.breakpoint" if trait == "cache" else "tool.trait", name, path, one, other)


def _stated(setting: Setting | None) -> Setting | None:
    """A default says nothing."""
    return None if setting is None or setting.value is False or setting.value == ["direct"] else setting
