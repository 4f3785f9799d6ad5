"""Whether a request adds anything to those before it. An agent sends its whole conversation at every turn."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from itertools import pairwise

from sweep.conversation import Json
from sweep.dialects import DIALECTS
from sweep.dialects.jsontext import dump
from sweep.traffic.samples import Sample

VALUES_OF_A_SETTING = 8
"""A setting that takes more values than this is a counter or an id."""
_KINDS = frozenset(
    ("type", "role", "status", "media_type", "mime_type", "mimeType", "detail", "ttl", "phase")
)
_DATA = frozenset(("input", "args", "arguments", "response"))
"""Below a turn, these hold a tool's own fields."""
_MOVING = ("cache_control",)
_SORTS_OF_TEXT = [
    re.compile(pattern)
    for pattern in (r"\A\s*\Z", r"\A\s*[\[{]", r"\Adata:", r"\Ahttps?:", r"[\0-\b\x0e-\x1f]", r"[^\0-\x7f]")
] + [re.compile("[\U00010000-\U0010ffff]"), re.compile("[\ud800-\udfff]")]


@dataclass(frozen=True, slots=True)
class _Turn:
    """`kind` stands for its role and its blocks, `shape` for all its fields, and `words` for what it says."""

    kind: int
    shape: frozenset[Hashable]
    words: int


@dataclass(frozen=True, slots=True)
class News:
    """`continues` if an earlier request's conversation opens this one's."""

    is_new: bool
    continues: bool


class Novelty:
    """Keeps hashes and shapes, not texts. `on_unseen` is called once with the JSON of each distinct part."""

    def __init__(self, on_unseen: Callable[[str], None]) -> None:
        self._on_unseen = on_unseen
        self._turns: dict[int, _Turn] = {}
        self._last: list[tuple[Json, _Turn]] = []
        self._shapes: dict[frozenset[Hashable], frozenset[Hashable]] = {}
        self._settings: dict[int, frozenset[Hashable]] = {}
        self._values: defaultdict[str, set[Json]] = defaultdict(set)
        self._seen: defaultdict[Hashable, set[Hashable]] = defaultdict(set)
        self._conversations: set[int] = set()

    def of(self, sample: Sample) -> News:
        field = next(iter(DIALECTS[sample.dialect].marks.request_keys))
        conversation = sample.body.get(field)
        is_list = isinstance(conversation, list)
        turns = self._turns_of(conversation if isinstance(conversation, list) else [conversation])
        traits: set[Hashable] = {is_list, *sample.headers.items()}
        traits.update(*{turn.shape for turn in turns})
        kinds = [0, *(turn.kind for turn in turns), 0]
        traits.update(pairwise(kinds))
        for name, value in sample.body.items():
            if name not in (field, "model"):
                traits |= self._setting(name, value)
        # What was carried beside other settings may yet be lost beside these.
        seen = self._seen[sample.dialect, sample.stream, frozenset(sample.body)]
        is_new = not seen.issuperset(traits)
        seen |= traits
        opening, continues = hash(sample.dialect), False
        for turn in turns:
            continues = continues or opening in self._conversations
            opening = hash((opening, turn.words))
        self._conversations.add(opening)
        return News(is_new, continues)

    def _turns_of(self, values: list[Json]) -> list[_Turn]:
        """Comparing with the request before is far quicker than hashing."""
        turns = [
            turn if value == old else self._turn(value)
            for value, (old, turn) in zip(values, self._last, strict=False)
        ]
        turns += map(self._turn, values[len(turns) :])
        self._last = list(zip(values, turns, strict=True))
        return turns

    def _turn(self, value: Json) -> _Turn:
        key = hash(text := dump(value))
        if key not in self._turns:
            self._on_unseen(text)
            shape = frozenset(_shape(value, ""))
            kind = hash(frozenset(trait for trait in shape if trait[1] == "is"))
            self._turns[key] = _Turn(kind, self._shapes.setdefault(shape, shape), hash(tuple(_words(value))))
        return self._turns[key]

    def _setting(self, name: str, value: Json) -> frozenset[Hashable]:
        key = hash(text := dump({name: value}))
        if key not in self._settings:
            self._on_unseen(text)
            tools = map(hash, map(dump, value)) if name == "tools" and isinstance(value, list) else ()
            self._settings[key] = frozenset([*_shape(value, f"${name}"), *tools, *self._chosen(value, name)])
        return self._settings[key]

    def _chosen(self, value: Json, path: str) -> Iterator[Hashable]:
        if isinstance(value, dict):
            for name, child in value.items():
                yield from self._chosen(child, f"{path}.{name}")
        elif len(text := dump(value)) < 80 and len(self._values[path]) < VALUES_OF_A_SETTING:
            self._values[path].add(text)
            yield path, text


def _shape(value: Json, path: str, name: str = "") -> Iterator[tuple[str, str, Hashable]]:
    if isinstance(value, dict):
        is_data = name in _DATA or "*" in path
        kind = "" if is_data or not isinstance(value.get("type"), str) else value["type"]
        yield path, "object", bool(value)
        for key, child in value.items():
            yield from _shape(
                child, f"{path}.*" if is_data else f"{path}:{kind}.{key}", "" if is_data else key
            )
    elif isinstance(value, list):
        yield path, "list", min(len(value), 2)
        for child in value:
            yield from _shape(child, f"{path}[]")
    elif isinstance(value, str) and name in _KINDS:
        yield path, "is", value
    elif isinstance(value, str):
        yield path, "size", max(len(str(len(value))), 3)
        yield from ((path, "text", n) for n, sort in enumerate(_SORTS_OF_TEXT) if sort.search(value))
    else:
        yield path, type(value).__name__, value if isinstance(value, bool) else None


def _words(value: Json) -> Iterator[str]:
    """Alike for a text and a block that holds it, as agents change the one into the other to mark it."""
    if isinstance(value, dict):
        for name, child in value.items():
            yield from () if name == "type" or name in _MOVING else _words(child)
    elif isinstance(value, list):
        for child in value:
            yield from _words(child)
    elif isinstance(value, str):
        yield value
