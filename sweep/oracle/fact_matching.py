"""The things in a request that a backend's fact is about."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import translate
from functools import cache, cached_property, reduce
from operator import getitem
from typing import NamedTuple

from sweep.backends.schema import RequestFact
from sweep.conversation import Event, Json, Reasoning, Request, Setting, Tool, ToolCall, ToolResult, Where
from sweep.dialects import DIALECTS
from sweep.dialects.reading import SCHEMA_LISTS, SCHEMA_MAPS, SCHEMA_VALUES
from sweep.dialects.shapes import snake_case
from sweep.oracle.fields import field_of, field_of_tool
from sweep.oracle.layouts import LAYOUTS
from sweep.oracle.schema_flaws import FLAWS, flaws_in
from sweep.oracle.values import same_json


class Item(NamedTuple):
    """`field` and `path` are as in a finding, and empty for what is known only by its place on the wire."""

    at: Where
    value: Json
    field: str = ""
    path: str = ""
    foreign: bool = False


class Contents:
    """A request, as read and as it was on the wire."""

    def __init__(self, request: Request, body: Json) -> None:
        self.request, self.body = request, body

    @classmethod
    def of(cls, dialect: str, body: Json) -> "Contents":
        return cls(DIALECTS[dialect].reader.request(body), body)

    @cached_property
    def items(self) -> list[Item]:
        return list(_items(self.request))

    @cached_property
    def _fields(self) -> set[str]:
        return {item.field for item in self.items}

    def by_field(self, fact: RequestFact) -> list[Item]:
        if fact.layouts:
            return self._by_layout(fact)
        if fact.flaws:
            return [item for name in fact.flaws for item in self._by_flaw(name)]
        if not fact.fields or fact.keywords or self._fields.isdisjoint(fact.fields):
            return []
        return [item for item in self.items if item.field in fact.fields and fits(fact, item.value)]

    def _by_layout(self, fact: RequestFact) -> list[Item]:
        faults = [fault for each in fact.layouts for fault in LAYOUTS[each].find(self.request)]
        found = {(each.at, None if isinstance(each, Setting) else field_of(each)) for each in faults}
        return (
            [item for item in self.items if found & {(item.at, item.field), (item.at, None)}] if found else []
        )

    def _by_flaw(self, name: str) -> Iterator[Item]:
        """The path of each is that of all which its mending may change."""
        for index, tool in enumerate(self.request.tools):
            for flaw in flaws_in(tool.schema, name):
                steps = () if FLAWS[name].reshapes else flaw.at
                inner = "".join(f"[{step}]" if type(step) is int else f".{step}" for step in steps)
                at = (*tool.at, *tool.schema_keys, *flaw.at)
                yield Item(at, flaw.value, "tool.schema", f"tools[{index}].schema{inner}")

    def by_key(self, fact: RequestFact) -> list[Item]:
        found = [each for key in fact.keys for each in _walk(self.body, key.split("."), ())]
        if fact.keywords:
            found = [each for schema in found for each in keywords_in(schema, fact.keywords)]
        if fact.flaws:
            found = [
                Item((*schema.at, *flaw.at), flaw.value)
                for schema in found
                for name in fact.flaws
                for flaw in flaws_in(schema.value, name)
            ]
        if fact.lacks:
            found = [each for schema in found for each in _lacking(schema, fact.lacks)]
        return [item._replace(at=self._as_read(item.at)) for item in found if fits(fact, item.value)]

    def holds(self, key: str, value: Json) -> bool:
        return any(same_json(item.value, value) for item in _walk(self.body, key.split("."), ()))

    def unknown(self, fact: RequestFact) -> list[Item]:
        if not fact.unknown_keys:
            return []
        unread = [Item(each.at, each.value) for each in self.request.unread]
        foreign = [item for item in self.items if item.foreign and item.at]
        if fact.unknown_keys == "all":
            return [item for item in foreign + unread if not fact.under or is_at(item.at, fact.under)]
        controls = [item for item in foreign if item.field.startswith("controls.")]
        return controls + [item for item in unread if len(item.at) == 1]

    def about(self, fact: RequestFact) -> list[Item]:
        """With `keys`, those say where the fields stand."""
        return [*(self.by_key(fact) if fact.keys else self.by_field(fact)), *self.unknown(fact)]

    def _as_read(self, at: Where) -> Where:
        """Readers note a place under one spelling of its keys."""
        read: Where = ()
        for step in at:
            spelled = (w for w, key in self.request.spellings.items() if key == step and w[:-1] == read)
            read = next(spelled, (*read, step))
        return read


def is_at(at: Where, keys: Sequence[str]) -> bool:
    """Whether a place is at, or inside, one of these paths."""
    return any(_begins_with(at, key.split(".")) for key in keys)


def _begins_with(at: Where, pattern: list[str]) -> bool:
    if not pattern:
        return True
    if pattern[0] == "**":
        return any(_begins_with(at[skipped:], pattern[1:]) for skipped in range(len(at) + 1))
    return bool(at) and _is_step(at[0], pattern[0]) and _begins_with(at[1:], pattern[1:])


def _is_step(step: str | int, pattern: str) -> bool:
    """Snake case stands for camel case, where the pattern is in that."""
    return pattern in ("*", str(step)) or step == snake_case(pattern)


def fits(fact: RequestFact, value: Json) -> bool:
    if type(value) is dict and (fact.values or fact.other_than):
        value = value.get("mode") or value.get("type")
    if fact.values and not any(same_json(value, each) for each in fact.values):
        return False
    if fact.longer_than is not None and not (type(value) in (str, list) and len(value) > fact.longer_than):
        return False
    if fact.empty and value != []:
        return False
    if fact.without and (type(value) is not dict or any(value.get(key) is not None for key in fact.without)):
        return False
    if not all(any(_walk(value, [key], ())) for key in fact.having):
        return False
    if fact.above is not None and not (type(value) in (int, float) and value > fact.above):
        return False
    texts = value if type(value) is list else [value]
    if fact.matching and not any(type(each) is str and re.fullmatch(fact.matching, each) for each in texts):
        return False
    return not any(same_json(value, each) for each in fact.other_than)


def _walk(body: Json, pattern: list[str], start: Where) -> Iterator[Item]:
    """A null is taken for absent."""
    pending = [(body, 0, start)]
    for value, depth, at in pending:
        if depth == len(pattern):
            if value is not None:
                yield Item(at, value)
            continue
        wanted = pattern[depth]
        if type(value) is dict and wanted[:1] != "*" and "=" not in wanted and not _has_key(value, wanted):
            continue
        children = value.items() if type(value) is dict else enumerate(value) if type(value) is list else ()
        if wanted == "**":
            pending.append((value, depth + 1, at))
            pending += [(child, depth, (*at, step)) for step, child in children]
        elif wanted == "*":
            pending += [(child, depth + 1, (*at, step)) for step, child in children]
        elif "=" in wanted:
            pending += [(child, depth + 1, (*at, s)) for s, child in children if _has(child, wanted)]
        else:
            pending += [(child, depth + 1, (*at, s)) for s, child in children if _is_step(s, wanted)]


def _has_key(node: dict[str, Json], pattern: str) -> bool:
    return pattern in node or snake_case(pattern) in node


def _has(node: Json, pair: str) -> bool:
    key, _, wanted = pair.partition("=")
    held = node.get(key) if type(node) is dict else None
    return held is (wanted == "true") if wanted in ("true", "false") else held == wanted


def keywords_in(schema: Item, wanted: Sequence[str]) -> Iterator[Item]:
    pending, names = [schema], _any_of(tuple(wanted))
    for at, node, *_ in pending:
        for keyword, value in node.items() if type(node) is dict else ():
            if names.fullmatch(keyword):
                yield Item((*at, keyword), value)
            elif keyword in SCHEMA_MAPS and type(value) is dict:
                pending += [Item((*at, keyword, name), member) for name, member in value.items()]
            elif keyword in SCHEMA_LISTS and type(value) is list:
                pending += [Item((*at, keyword, index), option) for index, option in enumerate(value)]
            elif keyword in SCHEMA_VALUES:
                pending.append(Item((*at, keyword), value))


@cache
def _any_of(patterns: tuple[str, ...]) -> re.Pattern[str]:
    """Each is a step as `_is_step` takes it, or a shell's pattern."""
    steps = (re.escape(name) for each in patterns for name in (each, snake_case(each)))
    return re.compile("|".join((*steps, *map(translate, patterns))) or "(?!)")


def _lacking(schema: Item, keyword: str) -> Iterator[Item]:
    if keyword == "type":
        yield from [schema] * (type(schema.value) is dict and not schema.value.get("type"))
        return
    for at, kind, *_ in keywords_in(schema, ["type"]):
        place = at[len(schema.at) : -1]
        node = reduce(getitem, place, schema.value)
        if keyword == "items":
            is_lacking = kind == "array" and keyword not in node
        elif keyword == "properties":
            is_lacking = kind == "object" and not place and keyword not in node
        else:
            is_lacking = "object" in (kind if type(kind) is list else [kind]) and _is_open(node, keyword)
        if is_lacking:
            yield Item(at[:-1], node)


def _is_open(node: Json, keyword: str) -> bool:
    if keyword == "additionalProperties":
        return node.get(keyword) is not False
    names, required = node.get("properties"), node.get("required")
    return type(names) is dict and any(type(required) is not list or name not in required for name in names)


def _items(request: Request) -> Iterator[Item]:
    for name, setting in request.controls.items():
        yield Item(setting.at, setting.value, f"controls.{name}", f"controls.{name}", setting.foreign)
    if (choice := request.controls.get("tool_choice")) and _lists_tools(choice.value):
        yield Item(choice.at, choice.value, "controls.tool_choice.names", "controls.tool_choice")
    for index, tool in enumerate(request.tools):
        yield from _of_tool(tool, f"tools[{index}]")
    has_begun = False
    for index, event in enumerate(request.events):
        has_begun = has_begun or event.author != "system"
        yield from _of_event(event, f"events[{index}]", is_late=has_begun and event.author == "system")


def _lists_tools(choice: Json) -> bool:
    """One forced tool is no list."""
    return "names" in choice and (len(choice["names"]) > 1 or choice["mode"] == "auto")


def _of_tool(tool: Tool, path: str) -> Iterator[Item]:
    yield Item(tool.at, tool.name or tool.kind, field_of_tool(tool), path)
    yield Item((*tool.at, "name"), tool.name, "tool.name", f"{path}.name")
    for name, trait in tool.traits.items():
        yield Item(trait.at, trait.value, f"tool.{name}", f"{path}.{name}", trait.foreign)


def _of_event(event: Event, path: str, *, is_late: bool = False) -> Iterator[Item]:
    field = "text.late_system" if is_late else field_of(event)
    yield Item(event.at, None, field, path, isinstance(event, Reasoning) and event.foreign)
    renamed = {
        "signature": "reasoning.signature",
        "cache": "call.cache" if type(event) is ToolCall else "cache",
    }
    for name, trait in event.traits.items():
        yield Item(trait.at, trait.value, renamed.get(name, name), f"{path}.{name}", trait.foreign)
    for index, part in enumerate(event.parts if isinstance(event, ToolResult) else ()):
        yield from _of_event(part, f"{path}.parts[{index}]")
