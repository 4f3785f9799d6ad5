"""A whole request cut down to a small one that is still valid.

Only whole parts go: optional settings, messages, blocks, tools and schema properties. The first text of the
user always stays, and a cut that would break the dialect's contract is never proposed.
"""

import json
import re
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import getitem
from typing import TypeAlias

from sweep.conversation import Json, Request, Text, Where
from sweep.dialects import DIALECTS
from sweep.plan.probe import TOKEN
from sweep.traffic.samples import Sample

Test: TypeAlias = Callable[[Json], Awaitable[bool]]

SHORT_TEXT = 60
_ALWAYS_KEPT = ("model", "stream", "messages", "input", "contents")
_LISTS_OF_PARTS = frozenset(
    ("messages", "input", "contents", "system", "content", "parts", "output", "tool_calls", "tools")
) | {"functionDeclarations", "function_declarations"}
_MAPS_OF_PARTS = ("properties", "generationConfig", "generation_config", "options", "client_metadata")
_TEXTS = ("text", "content", "description", "system", "instructions", "input", "output")
_NEEDS = {"tool_choice": "tools", "parallel_tool_calls": "tools", "context_management": "thinking"}
"""Vendors refuse the one without the other."""
_SPARED_ENDS = ((0, 0), (0, 1), (1, 0), (1, 1))
"""A run of messages may begin with a result, or end with a call, whose partner stays."""
_STEP = re.compile(r'\[(\d+)\]|\[("(?:[^"\\]|\\.)*")\]|([^.\[\]]+)')


@dataclass(frozen=True, slots=True)
class _Cut:
    removed: frozenset[Where] = frozenset()
    short_texts: bool = False


class Shrinker:
    """`whole` is the sample as a probe: it asks for `model`, and the user's texts open with the token."""

    def __init__(self, sample: Sample, model: str) -> None:
        self.sample = sample
        self._read = DIALECTS[sample.dialect].reader.request
        self.whole = json.loads(json.dumps(sample.body))
        if "{model}" not in DIALECTS[sample.dialect].endpoint.path or "model" in self.whole:
            self.whole["model"] = model
        self._anchor = _mark_user_texts(self.whole, self._read(self.whole))
        self._guesses: dict[str, Json] = {}

    async def guess(self, path: str) -> Json:
        """The smallest request that holds the JSON path. Nothing is sent."""

        async def anything(_: Json) -> bool:
            return True

        if path not in self._guesses:
            self._guesses[path] = await self.search(path, anything)
        return self._guesses[path]

    async def search(self, path: str, shows: Test) -> Json:
        """A small request for which `shows` holds, as it does for the whole."""
        pinned = {kept[:end] for kept in (_steps(path), self._anchor) for end in range(len(kept) + 1)}
        cut = _Cut(short_texts=True)
        if not await shows(self._build(cut)):
            cut = _Cut()
        for group in _groups(self.whole, ()):
            if not any(group[0][:end] in cut.removed for end in range(len(group[0]))):
                for run in _runs(group, pinned):
                    cut = await self._remove(cut, run, group, shows)
        return self._build(cut)

    async def _remove(self, cut: _Cut, run: list[Where], group: list[Where], shows: Test) -> _Cut:
        """As much of the run as can go: all of it, or else of each half."""
        for head, tail in _SPARED_ENDS if len(run) > 2 else _SPARED_ENDS[:1]:
            smaller = replace(cut, removed=cut.removed.union(run[head : len(run) - tail]))
            is_hollow = _needs_a_part(group) and smaller.removed.issuperset(group)
            if smaller != cut and not is_hollow and self._is_valid(body := self._build(smaller)):
                cut = smaller if await shows(body) else cut
                break
        left = [part for part in run if part not in cut.removed]
        for half in (left[len(left) // 2 :], left[: len(left) // 2]) if len(run) > 1 else ():
            cut = await self._remove(cut, half, group, shows) if half else cut
        return cut

    def _is_valid(self, body: Json) -> bool:
        return not self._flaws(body) - self._own_flaws

    @cached_property
    def _own_flaws(self) -> Counter[str]:
        return self._flaws(self.whole)

    def _flaws(self, body: Json) -> Counter[str]:
        request = self._read(body)
        flaws = Counter(violation.rule for violation in request.violations)
        flaws.update(key for key, needed in _NEEDS.items() if key in body and needed not in body)
        if request.events and request.events[-1].author == "assistant":
            flaws["a prefill, which some models refuse"] = 1
        return flaws

    def _build(self, cut: _Cut) -> Json:
        return _without(self.whole, (), cut)


def _mark_user_texts(body: Json, request: Request) -> Where:
    """Returns where the first one stands."""
    marked = []
    for event in request.events:
        if isinstance(event, Text) and event.author == "user" and event.text and event.at:
            with suppress(LookupError, TypeError):  # Gemini takes one object in place of a list
                _mark(body, event.at)
                marked.append(event.at)
    return marked[0] if marked else ()


def _mark(body: Json, at: Where) -> None:
    holder, key = reduce(getitem, at[:-1], body), at[-1]
    if isinstance(holder[key], dict):
        holder, key = holder[key], "text" if "text" in holder[key] else "content"
    holder[key] = TOKEN + " " + holder[key]


def _steps(path: str) -> Where:
    found = _STEP.findall(path.removeprefix("$."))
    return tuple(
        int(index) if index else json.loads(quoted) if quoted else key for index, quoted, key in found
    )


def _groups(value: Json, at: Where) -> Iterator[list[Where]]:
    """Sibling parts that may go, outermost first."""
    children: list[tuple[str | int, Json]] = []
    are_parts = False
    if isinstance(value, dict):
        children, are_parts = list(value.items()), not at or at[-1] in _MAPS_OF_PARTS
    elif isinstance(value, list):
        children, are_parts = list(enumerate(value)), at[-1] in _LISTS_OF_PARTS
    if are_parts and (group := [(*at, key) for key, _ in children if at or key not in _ALWAYS_KEPT]):
        yield group
    for key, child in children:
        yield from _groups(child, (*at, key))


def _needs_a_part(group: list[Where]) -> bool:
    """An empty list, or a tool with no parameter, is a case of its own for many gateways."""
    return isinstance(group[0][-1], int) or group[0][-2:-1] == ("properties",)


def _runs(group: list[Where], pinned: set[Where]) -> list[list[Where]]:
    """The stretches between pinned parts, the last first."""
    runs: list[list[Where]] = [[]]
    for part in group:
        if part not in pinned:
            runs[-1].append(part)
        elif isinstance(part[-1], int):
            runs.append([])
    return [run for run in reversed(runs) if run]


def _without(value: Json, at: Where, cut: _Cut) -> Json:
    if isinstance(value, list):
        return [_without(v, (*at, i), cut) for i, v in enumerate(value) if (*at, i) not in cut.removed]
    if isinstance(value, dict):
        kept = {k: _without(v, (*at, k), cut) for k, v in value.items() if (*at, k) not in cut.removed}
        for key in ("required", "propertyOrdering"):
            if isinstance(kept.get(key), list):
                kept[key] = [name for name in kept[key] if (*at, "properties", str(name)) not in cut.removed]
        return kept
    if cut.short_texts and isinstance(value, str) and at[-1] in _TEXTS and len(value) > SHORT_TEXT:
        return value[:SHORT_TEXT].rstrip() or value
    return value
