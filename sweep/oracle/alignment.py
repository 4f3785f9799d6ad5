"""Which event of the target stands for which event of the source.

Equal events in equal order are anchors, and cut both sides into gaps. What is left is matched from the surest
evidence to the weakest: the same thing elsewhere, a text within a merged text, a thing of the same kind in
the same gap. Only then is anything missing or added, so one fault gives one difference. Each search is in a
bounded window or by hash, which keeps the time linear.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from typing import TypeAlias

from sweep.conversation import Event, Media, Opaque, Text, ToolCall, ToolResult
from sweep.dialects.shapes import MALFORMED
from sweep.oracle.matches import Alignment, Match
from sweep.oracle.passages import SPOKEN, Passage, Spoken
from sweep.oracle.sequences import anchors, longest_rise
from sweep.oracle.text_matching import TextMatcher, matches_of_equal_passages


@dataclass(slots=True)
class Side:
    """`identity` tells whether two events other than texts are the same. `links` is by `link_results`."""

    events: list[Event]
    identity: Callable[[Event], Hashable]
    links: dict[int, ToolCall] = field(default_factory=dict)


@dataclass(slots=True)
class _Item:
    event: Event
    key: Hashable
    index: int
    gap: int = 0


_Unit: TypeAlias = Passage | _Item


def align(source: Side, target: Side) -> Alignment:
    if len(source.events) == len(target.events) and all(map(_plainly_same, source.events, target.events)):
        return Alignment(
            [Match(one, [other]) for one, other in zip(source.events, target.events, strict=True)]
        )
    sources, targets = _units(source), _units(target)
    alignment = Alignment()
    left, right = _anchor(sources, targets, alignment)
    if left or right:
        _match_the_rest(left, right, source, target, alignment)
        order = {id(event): index for index, event in enumerate(source.events)}
        alignment.matches.sort(key=lambda match: order[id(match.source)])
        alignment.missing.sort(key=lambda event: order[id(event)])
        _mark_moves(alignment.matches)
    return alignment


def _plainly_same(one: Event, other: Event) -> bool:
    if type(one) is not type(other) or one.author != other.author:
        return False
    if isinstance(one, SPOKEN) and isinstance(other, SPOKEN):
        return one.text == other.text
    if isinstance(one, ToolCall) and isinstance(other, ToolCall):
        return one.name == other.name and one.id == other.id and one.id is not None
    if isinstance(one, Media) and isinstance(other, Media):
        return one.data == other.data and one.url == other.url and one.file_id == other.file_id
    return isinstance(one, ToolResult)


def _units(side: Side) -> list[_Unit]:
    units: list[_Unit] = []
    blocks: list[Spoken] = []
    voice: object = None
    late = False
    for event in side.events:
        late = late or event.author != "system"
        # A late system turn is a voice of its own, so that a hoisted one is never an anchor.
        speaking = (type(event), event.author, late) if isinstance(event, SPOKEN) else None
        if blocks and speaking != voice:
            units.append(Passage(blocks, voice, len(units)))
            blocks = []
        voice = speaking
        if isinstance(event, SPOKEN):
            blocks.append(event)
        else:
            units.append(_Item(event, side.identity(event), len(units)))
    return [*units, Passage(blocks, voice, len(units))] if blocks else units


def _key(unit: _Unit) -> Hashable:
    return (unit.voice, unit.letters) if isinstance(unit, Passage) else unit.key


def _anchor(
    sources: list[_Unit], targets: list[_Unit], alignment: Alignment
) -> tuple[list[_Unit], list[_Unit]]:
    """Match the anchors, and give back what lies between them."""
    left: list[_Unit] = []
    right: list[_Unit] = []
    pairs = anchors([_key(unit) for unit in sources], [_key(unit) for unit in targets])
    next_i = next_j = 0
    for gap, (i, j) in enumerate([*pairs, (len(sources), len(targets))]):
        for rest, between in ((left, sources[next_i:i]), (right, targets[next_j:j])):
            for unit in between:
                unit.gap = gap
                rest.append(unit)
        if gap < len(pairs):
            one, other = sources[i], targets[j]
            if isinstance(one, Passage) and isinstance(other, Passage):
                alignment.matches += matches_of_equal_passages(one, other)
            elif isinstance(one, _Item) and isinstance(other, _Item):
                alignment.matches.append(Match(one.event, [other.event], (j, 0)))
        next_i, next_j = i + 1, j + 1
    return left, right


class _ItemMatcher:
    def __init__(self, left: Iterable[_Unit], right: Iterable[_Unit], alignment: Alignment) -> None:
        self.sources = [unit for unit in left if isinstance(unit, _Item)]
        self.targets = [unit for unit in right if isinstance(unit, _Item)]
        self.matches = alignment.matches

    def pair(
        self, key: Callable[[_Item], object], target_key: Callable[[_Item], object] | None = None
    ) -> None:
        """Pair in order the items whose keys are equal and not None."""
        if not self.sources or not self.targets:
            return
        waiting: defaultdict[object, deque[_Item]] = defaultdict(deque)
        for item in self.targets:
            waiting[(target_key or key)(item)].append(item)
        waiting.pop(None, None)
        paired = set()
        for item in self.sources:
            if queue := waiting.get(key(item)):
                other = queue.popleft()
                self.matches.append(Match(item.event, [other.event], (other.index, 0)))
                paired |= {id(item), id(other)}
        self.sources = [item for item in self.sources if id(item) not in paired]
        self.targets = [item for item in self.targets if id(item) not in paired]


def _call_by(attribute: str) -> Callable[[_Item], object]:
    def key(item: _Item) -> Hashable:
        value = getattr(item.event, attribute) if type(item.event) is ToolCall else None
        return (item.gap, value) if value else None

    return key


def _match_the_rest(
    left: list[_Unit], right: list[_Unit], source: Side, target: Side, alignment: Alignment
) -> None:
    items = _ItemMatcher(left, right, alignment)
    if items.sources and items.targets:
        items.pair(lambda item: (item.gap, item.key))
        items.pair(_call_by("id"))
        items.pair(lambda item: item.key if type(item.event) is not ToolResult else None)
        items.pair(_call_by("name"))
        items.pair(lambda item: (item.event.id, item.event.name) if type(item.event) is ToolCall else None)
        items.pair(lambda item: item.event.name if type(item.event) is ToolCall else None)
        items.pair(lambda item: item.gap if type(item.event) is ToolCall else None)
        called = {id(match.source): id(match.targets[0]) for match in alignment.matches}
        items.pair(
            lambda item: called.get(id(source.links.get(id(item.event)))),
            lambda item: id(target.links[id(item.event)]) if id(item.event) in target.links else None,
        )
        items.pair(lambda item: (item.gap, type(item.event), getattr(item.event, "kind", None)))
        items.pair(lambda item: (item.gap, type(item.event)))
    texts = TextMatcher(
        [passage for passage in left if isinstance(passage, Passage)],
        [passage for passage in right if isinstance(passage, Passage)],
    )
    texts.match_intact()
    items.sources = [item for item in items.sources if not texts.match_dump(item.event, item.gap)]
    texts.match_changed()
    alignment.matches += texts.matches
    alignment.added += texts.additions()
    # What the target's reader could not read stands for what its author lacks at that point.
    items.sources += [_Item(block, None, 0, gap) for block, gap in texts.unmatched()]
    items.pair(_spot, lambda item: _spot(item) if is_malformed(item.event) else None)
    alignment.missing += [item.event for item in items.sources]
    alignment.added += [item.event for item in items.targets]


def _spot(item: _Item) -> tuple[int, str]:
    """Most dialects send results in the user's turn."""
    return item.gap, "user" if item.event.author == "tool" else item.event.author


def is_malformed(event: Event) -> bool:
    return type(event) is Opaque and event.kind == MALFORMED


def _mark_moves(matches: list[Match]) -> None:
    """The fewest matches whose moving explains the order. A system text moves before anything else does."""
    positions = [match.position for match in matches]
    if positions == sorted(positions):
        return
    system = [match for match in matches if _is_system(match)]
    for group in (system, [match for match in matches if not _is_system(match)]):
        steady = _steady(group)
        for index, match in enumerate(group):
            match.moved = index not in steady
    for ordered, sign in ((matches, 1), (matches[::-1], -1)):
        bound = None
        for match in ordered:
            position = (sign * match.position[0], sign * match.position[1])
            if _is_system(match):
                match.moved = match.moved or (bound is not None and position < bound)
            elif not match.moved:
                bound = position


def _steady(matches: list[Match]) -> set[int]:
    """Where a text and another event have changed places, it is the text that moved."""
    forwards = longest_rise([match.position for match in matches])
    mirrored = longest_rise([(-match.position[0], -match.position[1]) for match in reversed(matches)])
    backwards = {len(matches) - 1 - index for index in mirrored}
    return min(forwards, backwards, key=lambda rise: sum(isinstance(matches[i].source, SPOKEN) for i in rise))


def _is_system(match: Match) -> bool:
    return type(match.source) is Text and match.source.author == "system"
