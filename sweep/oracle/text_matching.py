"""Finds the source's texts within the target's passages, where merges, moves and faults hide them."""

import base64
import re
from collections import defaultdict, deque
from dataclasses import dataclass, replace

from sweep.conversation import Event, Media, Text, ToolCall, ToolResult
from sweep.oracle.matches import Match, State
from sweep.oracle.passages import Passage, Spoken, letters_of, same_spacing
from sweep.oracle.sequences import shared_start

_WINDOW = 6
"""How many passages of a gap are searched for one text."""
_FEW = 32
"""Up to this many leftover passages, all of them are searched."""
_REACH = 20_000
"""How far into a stretch of text a dump is looked for."""
_DUMPED_BLOCK = re.compile(r"""["'](text|content|type)["']:""")


def matches_of_equal_passages(source: Passage, target: Passage) -> list[Match]:
    texts = [block.text for block in source.blocks]
    others = [block.text for block in target.blocks]
    if texts == others:
        pairs = enumerate(zip(source.blocks, target.blocks, strict=True))
        return [Match(one, [other], (target.index, source.span(number)[0])) for number, (one, other) in pairs]
    joined = (len(others) == 1 and _joins(texts, others[0])) or (len(texts) == 1 and _joins(others, texts[0]))
    matches = []
    faulty_until = -1
    for number, block in enumerate(source.blocks):
        start, end = source.span(number)
        kept = joined or (source.letters and same_spacing(source, number, target, start))
        # Neighbours share a joint, and one fault there is one finding.
        state: State = "same" if kept or start == faulty_until else "respaced"
        faulty_until = end if state == "respaced" else -1
        matches.append(Match(block, target.blocks_in(start, end), (target.index, start), state))
    return matches


def _joins(pieces: list[str], whole: str) -> bool:
    return any(separator.join(pieces) == whole for separator in ("\n", "", "\n\n", " "))


@dataclass(slots=True)
class _Block:
    passage: Passage
    number: int
    event: Spoken
    letters: str
    matched: bool = False


class TextMatcher:
    def __init__(self, sources: list[Passage], targets: list[Passage]) -> None:
        self.blocks = [
            _Block(passage, number, block, passage.letters[slice(*passage.span(number))])
            for passage in sources
            for number, block in enumerate(passage.blocks)
        ]
        self.targets = targets
        self.matches: list[Match] = []
        self.by_gap: defaultdict[int, list[Passage]] = defaultdict(list)
        for passage in targets:
            self.by_gap[passage.gap].append(passage)
        self.reached: defaultdict[int, int] = defaultdict(int)
        self.holders: defaultdict[int, list[tuple[Match, int]]] = defaultdict(list)
        self.explained: set[int] = set()
        self.free: dict[int, list[tuple[int, int]]] = {}

    def _pending(self) -> list[_Block]:
        return [block for block in self.blocks if not block.matched and block.letters]

    def _nearby(self, gap: int) -> list[Passage]:
        passages = self.by_gap[gap]
        start = 0 if len(passages) <= _WINDOW else self.reached[gap]
        return passages[start : start + _WINDOW]

    def _anywhere(self) -> list[Passage]:
        """The first passage is where a hoisted text goes."""
        return self.targets if len(self.targets) <= _FEW else self.targets[:1]

    def _record(self, event: Event, passage: Passage, start: int, end: int, state: State) -> None:
        passage.take(start, end)
        match = Match(event, passage.blocks_in(start, end), (passage.index, start), state)
        self.matches.append(match)
        self.holders[passage.index].append((match, end))
        if len(self.by_gap[passage.gap]) > _WINDOW and passage in (nearby := self._nearby(passage.gap)):
            self.reached[passage.gap] += nearby.index(passage)

    def _found(self, block: _Block, passage: Passage, start: int) -> None:
        block.matched = True
        state: State = "same" if same_spacing(block.passage, block.number, passage, start) else "respaced"
        self._record(block.event, passage, start, start + len(block.letters), state)

    def match_intact(self) -> None:
        """Texts whose letters are all there: next in a passage, as one elsewhere, or inside one."""
        if not self.targets:
            return
        for block in self._pending():
            self._match_next(block, self._nearby(block.passage.gap))
        whole: defaultdict[str, deque[Passage]] = defaultdict(deque)
        for passage in self.targets:
            if passage.is_free(0, len(passage.letters)):
                whole[passage.letters].append(passage)
        for block in self._pending():
            queue = whole[block.letters]
            while queue and not block.matched:
                if (passage := queue.popleft()).is_free(0, len(passage.letters)):
                    self._found(block, passage, 0)
        for block in self._pending():
            self._match_next(block, self._anywhere())
        self.reached.clear()
        for block in self._pending():
            passages = self._nearby(block.passage.gap) + self._anywhere()
            for passage in sorted(
                dict.fromkeys(passages), key=lambda passage: passage.voice != block.passage.voice
            ):
                if (start := passage.find(block.letters)) >= 0:
                    self._found(block, passage, start)
                    break

    def _match_next(self, block: _Block, passages: list[Passage]) -> None:
        # Reasoning that was left out must not claim the first words of an answer.
        passages = [passage for passage in passages if type(passage.blocks[0]) is type(block.event)]
        for passage in sorted(passages, key=lambda passage: passage.voice != block.passage.voice):
            start, end = passage.cursor, passage.cursor + len(block.letters)
            if passage.letters.startswith(block.letters, start) and passage.is_free(start, end):
                self._found(block, passage, start)
                return

    def match_dump(self, event: Event, gap: int) -> bool:
        """Whether an event that is no text has been written out in one."""
        traces = _traces(event) if self.targets else []
        for passage in dict.fromkeys(self._nearby(gap) + self._anywhere()) if traces else ():
            if passage.index in self.explained:
                # One dump may hold many events.
                start = max((passage.letters.find(trace, 0, _REACH) for trace in traces), default=-1)
                spans = [(start, start)] if start >= 0 else []
            else:
                spans = [
                    span
                    for span in self._free(passage)
                    if any(passage.letters.find(trace, *span) >= 0 for trace in traces)
                ]
            if spans:
                self._record(event, passage, *spans[0], "dumped")
                self.explained.add(passage.index)
                return True
        return False

    def _free(self, passage: Passage) -> list[tuple[int, int]]:
        """Until a dump is found in it, a passage's free stretches stay as they are."""
        if passage.index not in self.free:
            self.free[passage.index] = [
                (start, min(end, start + _REACH)) for start, end in passage.free_spans()[:_FEW]
            ]
        return self.free[passage.index]

    def match_changed(self) -> None:
        """Pair the texts that are left with the free stretches of their voice in their gap."""
        spans: defaultdict[object, deque[tuple[Passage, int, int]]] = defaultdict(deque)
        for passage in self.targets:
            spans[passage.gap, passage.voice] += [
                (passage, start, end) for start, end in passage.free_spans()
            ]
        blocks: defaultdict[object, deque[_Block]] = defaultdict(deque)
        for block in self._pending():
            blocks[block.passage.gap, block.passage.voice].append(block)
        for key, waiting in blocks.items():
            free = spans[key]
            while waiting and free:
                if len(waiting) > len(free) and _likeness(waiting[1], free[0]) > _likeness(
                    waiting[0], free[0]
                ):
                    waiting.popleft()
                elif len(free) > len(waiting) and _likeness(waiting[0], free[1]) > _likeness(
                    waiting[0], free[0]
                ):
                    free.popleft()
                else:
                    block = waiting.popleft()
                    block.matched = True
                    self._record(block.event, *free.popleft(), "changed")

    def unmatched(self) -> list[tuple[Spoken, int]]:
        """With their gaps. Whitespace between two blocks is a joint, and cannot go missing."""
        lost = [
            block
            for block in self.blocks
            if not block.matched and (block.letters or not block.passage.letters)
        ]
        return [(block.event, block.passage.gap) for block in lost]

    def additions(self) -> list[Event]:
        """The words of the target that stand for nothing, unless they only wrap a text that is at fault."""
        added: list[Event] = []
        for passage in self.targets:
            spans = passage.free_spans() if passage.letters else [(0, 0)]
            if spans and passage.index not in self.explained and not self._blame_holder(passage, spans):
                start, end = spans[0]
                added.append(replace(passage.blocks_in(start, end)[0], text=passage.text_in(start, end)))  # type: ignore[call-arg]
        return added

    def _blame_holder(self, passage: Passage, spans: list[tuple[int, int]]) -> bool:
        holders = self.holders[passage.index]
        if not holders:
            return False
        extra = "".join(passage.letters[start:end] for start, end in spans)
        if passage.letters[0] in "[{" and _DUMPED_BLOCK.search(extra):
            # A text that has kept a block of its own only stands beside the dump.
            blocks = set(map(passage.span, range(len(passage.blocks))))
            if inside := [match for match, end in holders if (match.position[1], end) not in blocks]:
                inside[0].state = "dumped"
                return True
        for match, _ in holders:
            # A demoted system text may be allowed where words around it are not.
            if type(match.source) is not type(passage.blocks[0]) or (
                match.source.author not in (passage.blocks[0].author, "system")
            ):
                return True
        edges = {offset for span in spans for offset in span if not passage.is_break(offset)}
        for match, end in holders:
            if match.position[1] in edges or end in edges:
                match.state = "changed"
                return True
        return False


def _likeness(block: _Block, span: tuple[Passage, int, int]) -> int:
    letters = span[0].letters[span[1] : span[2]]
    return shared_start(block.letters, letters) + shared_start(block.letters[::-1], letters[::-1])


def _traces(event: Event) -> list[str]:
    """What a text would hold if the event had been written out in it."""
    if isinstance(event, Media):
        traces = [event.url, event.file_id, base64.b64encode((event.data or b"")[:48]).decode().rstrip("=")]
    elif isinstance(event, ToolCall):
        traces = [event.name]
    elif isinstance(event, ToolResult):
        traces = [event.call_id, *(letters_of(part.text) for part in event.parts if type(part) is Text)]
    else:
        traces = []
    return [trace for trace in traces if trace]
