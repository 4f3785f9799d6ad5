"""The rules about a tool result: its link, its error flag and its content."""

import json
import re
from collections import defaultdict, deque
from collections.abc import Hashable

from sweep.conversation import Event, Json, Media, Setting, Text, ToolCall, ToolResult
from sweep.dialects.jsontext import BROKEN, dump, parse
from sweep.oracle.alignment import Side, align, is_malformed
from sweep.oracle.blocks import (
    compare_block,
    compare_media,
    inline_documents,
    report_missing,
    report_text_state,
)
from sweep.oracle.fields import field_of
from sweep.oracle.ledger import Ledger
from sweep.oracle.matches import Match
from sweep.oracle.passages import letters_of
from sweep.oracle.values import same_json, same_json_text

_ERROR_WORD = re.compile(r"error|fail", re.IGNORECASE)
_ORIGIN_WORD = re.compile(r"tool|result|call|function|attach", re.IGNORECASE)
_LONGEST_MARK, _LONGEST_LABEL = 40, 100


def _text(result: ToolResult) -> str:
    return "".join([part.text for part in result.parts if type(part) is Text])


def _identity(event: Event) -> Hashable:
    return (
        (event.data, event.url, event.file_id)
        if isinstance(event, Media)
        else dump(getattr(event, "value", None))
    )


class ResultRules:
    def __init__(self, ledger: Ledger, source_links: dict[int, ToolCall], target_links: dict[int, ToolCall]):
        self.ledger, self.source_links, self.target_links = ledger, source_links, target_links
        self.part_matches: list[Match] = []
        self.differing: list[tuple[ToolResult, ToolResult]] = []
        self.missing: list[tuple[Event, ToolResult]] = []
        self.added: list[tuple[Event, ToolResult]] = []

    def compare(self, source: ToolResult, target: ToolResult) -> None:
        self._link(source, target)
        if _text(source) == _text(target):
            self._flag_and_content(source, target)
        else:
            self.differing.append((source, target))

    def finish(self, added: list[Event]) -> None:
        """Settle what takes all results to see. A file that was moved out of a result leaves `added`."""
        for source, target in self._not_swapped():
            self._flag_and_content(source, target)
        if self.missing:
            self._moved_media(added)
        for part, _ in self.added:
            self.ledger.invented("event.invented", field_of(part), part)

    def _link(self, source: ToolResult, target: ToolResult) -> None:
        ledger = self.ledger
        call, other = self.source_links.get(id(source)), self.target_links.get(id(target))
        if call is None or other is None:
            return
        if ledger.counterparts.get(id(other), call) is not call and not _twins(call, other):
            self._mislinked(source, target, "ties the result to another call")
        elif target.name and target.name != other.name and (source.name or call.name) == call.name:
            self._mislinked(source, target, "names another tool than its call does")
        elif (
            ledger.target_traits.results_need_name
            and not target.name
            and (source.name or not ledger.same_dialect)
        ):
            link = Setting(source.call_id or source.name, source.at)
            path = f"{ledger.path(source)}.call_id"
            if target.call_id not in (None, "", other.id) and (native := ledger.place("result.call_id")):
                what = "is lost: it names no tool, and its call does not have its id"
                kept = Setting(target.call_id, target.at)
                ledger.add("dropped", "result.link", "result.call_id", what, path, link, kept, native)
            else:
                ledger.absent("result.link", "result.call_id", path, link)

    def _mislinked(self, source: ToolResult, target: ToolResult, what: str) -> None:
        path = f"{self.ledger.path(source)}.call_id"
        links = (
            Setting(source.call_id or source.name, source.at),
            Setting(target.name or target.call_id, target.at),
        )
        self.ledger.add("altered", "result.link", "result.call_id", what, path, *links)

    def _not_swapped(self) -> list[tuple[ToolResult, ToolResult]]:
        """Results that have only changed places among their calls are one fault of linking."""
        if len(self.differing) < 2:
            return self.differing
        lost = {letters_of(_text(source)) for source, _ in self.differing}
        swapped = [
            (source, target)
            for source, target in self.differing
            if letters_of(_text(target)) in lost and not self._same_text(source, target)
            if letters_of(_text(target)) != letters_of(_text(source))
        ]
        if len(swapped) < 2:
            return self.differing
        source, target = swapped[0]
        path = f"{self.ledger.path(source)}.call_id"
        self.ledger.add(
            "altered",
            "result.link",
            "result.call_id",
            "gives a call the result of another",
            path,
            source,
            target,
        )
        settled = {id(source) for source, _ in swapped}
        return [pair for pair in self.differing if id(pair[0]) not in settled]

    def _same_text(self, source: ToolResult, target: ToolResult) -> bool:
        """Whether the texts are equal as JSON, with or without Gemini's wrapper."""
        one, other = _text(source), _text(target)
        if one == other or same_json_text(one, other) or _same_object(source, target):
            return True
        if _spells(other, source) or _spells(one, target):
            return True
        # A text must go under some key, and any will do. A key of the source's own is content.
        if source.structured is None and list((target.structured or {}).values()) == [one]:
            return True
        for wrapped, plain in ((source, target), (target, source)):
            if wrapped.structured and len(wrapped.structured) == 1:
                [value] = wrapped.structured.values()
                texts = [part.text for part in plain.parts if type(part) is Text]
                if _is_list_of(value, texts) or (wrapped.is_error and value == {"message": "".join(texts)}):
                    return True
                if type(value) in (int, float) and same_json(value, parse(_text(plain))):
                    return True
        return False

    def _flag_and_content(self, source: ToolResult, target: ToolResult) -> None:
        ledger = self.ledger
        one, other = _text(source), _text(target)
        settled = one != other and self._same_text(source, target)
        if source.is_error and not target.is_error:
            settled = settled or (one != other and _marks_error(one, other, source))
            flag = Setting(True, source.at)
            ledger.absent("result.error", "result.is_error", f"{ledger.path(source)}.is_error", flag)
        elif target.is_error and not source.is_error and not _same_object(source, target):
            what = "marks a result that did not fail"
            flags = Setting(False, source.at), Setting(True, target.at)
            ledger.add(
                "altered", "result.error", "result.is_error", what, f"{ledger.path(source)}.is_error", *flags
            )
        self._parts(source, target, skip_text=settled)

    def _parts(self, source: ToolResult, target: ToolResult, *, skip_text: bool) -> None:
        ledger = self.ledger
        sides = []
        for parts in (inline_documents(ledger, source.parts, target.parts), target.parts):
            kept = [part for part in parts if type(part) is not Text or (part.text and not skip_text)]
            if len(kept) > 1 and (
                ledger.source_traits.result_media_after_text or ledger.target_traits.result_media_after_text
            ):
                kept.sort(key=lambda part: type(part) is not Text)
            sides.append(Side(kept, _identity))
        alignment = align(*sides)
        self.part_matches += alignment.matches
        dumped = any(
            match.state == "dumped" and type(match.source) is not Text for match in alignment.matches
        )
        for match in alignment.matches:
            part, other = match.source, match.targets[0]
            ledger.counterparts[id(other)] = part
            if type(part) is not Text or type(other) is not Text:
                compare_block(ledger, match)
            elif match.state != "same" and not dumped:
                report_text_state(ledger, match, "result.content")
            if match.moved and not dumped:
                ledger.add(
                    "altered", "event.order", field_of(part), "has moved", ledger.path(part), part, other
                )
        self.missing += [(part, target) for part in alignment.missing if not (dumped and type(part) is Text)]
        self.added += [(part, target) for part in alignment.added if not is_malformed(part)]

    def _moved_media(self, added: list[Event]) -> None:
        ledger = self.ledger
        spare: defaultdict[Hashable, deque[Media]] = defaultdict(deque)
        for event in added:
            if isinstance(event, Media):
                spare[_identity(event)].append(event)
        turns = _turn_numbers(ledger.target.events) if spare else {}
        claimed = set()
        for part, result in self.missing:
            if not (isinstance(part, Media) and spare[_identity(part)]):
                report_missing(ledger, part, field_of(part))
                continue
            moved = spare[_identity(part)].popleft()
            claimed.add(id(moved))
            ledger.counterparts[id(moved)] = part
            self.part_matches.append(Match(part, [moved]))
            compare_media(ledger, part, moved)
            if moved.author == "user" and turns[id(moved)] == turns[id(result)]:
                self._report_move(part, moved)
                if not ledger.place("result.media"):
                    claimed |= self._labels(result, moved, added)
            else:
                ledger.add(
                    "altered",
                    "media.place",
                    "result.media",
                    "has moved to another turn",
                    ledger.path(part),
                    part,
                    moved,
                )
        added[:] = [event for event in added if id(event) not in claimed]

    def _labels(self, result: ToolResult, moved: Media, added: list[Event]) -> set[int]:
        """A file that had to move may leave a short note in its result, and have one beside it."""
        source = self.ledger.counterparts.get(id(result))
        said = _text(source) if type(source) is ToolResult else ""
        if left := next((p for p, owner in self.added if owner is result and _is_label(p, said)), None):
            self.added = [pair for pair in self.added if pair[0] is not left]
        beside = (event for event in added if event.author == "user" and event.at[:2] == moved.at[:2])
        return {id(event) for event in beside if _is_label(event, said)}

    def _report_move(self, part: Media, moved: Media) -> None:
        self.ledger.degraded(
            "media.place",
            "result.media",
            "has moved to the next user turn",
            self.ledger.path(part),
            part,
            moved,
        )


def _is_label(event: Event, said: str) -> bool:
    """It says where a file came from or went, and does not repeat what the tool said."""
    if type(event) is not Text or len(event.text) > _LONGEST_LABEL or not _ORIGIN_WORD.search(event.text):
        return False
    return not (said and said in event.text)


def _turn_numbers(events: list[Event]) -> dict[int, int]:
    """Events have one number as long as the assistant does not speak between them."""
    numbers, turn = {}, 0
    for event in events:
        turn += event.author == "assistant"
        numbers[id(event)] = turn
    return numbers


def _twins(one: ToolCall, other: ToolCall) -> bool:
    return one.name == other.name and same_json(one.arguments, other.arguments)


def _whole(result: ToolResult) -> Json:
    return parse(_text(result)) if result.structured is None else result.structured


def _same_object(source: ToolResult, target: ToolResult) -> bool:
    """A result that is a JSON object may be Gemini's response as it stands, whatever its keys."""
    if source.structured is None and target.structured is None:
        return False
    one, other = _whole(source), _whole(target)
    return one is not BROKEN and other is not BROKEN and same_json(one, other)


def _is_list_of(value: Json, texts: list[str]) -> bool:
    """Gemini's response is JSON, so it may hold the texts bare or as text parts."""
    return value in (texts, *([{**kind, "text": text} for text in texts] for kind in ({}, {"type": "text"})))


def _spells(text: str, result: ToolResult) -> bool:
    """Whether the text is the parts of a result in a row, with its JSON values spelled in any way."""
    parts = [part for part in result.parts if type(part) is Text]
    if not any(part.is_json for part in parts):
        return False
    for part in parts:
        text, said = text.lstrip(), part.text.strip()
        if text.startswith(said):
            text = text[len(said) :]
            continue
        try:
            value, end = json.JSONDecoder().raw_decode(text)
        except (ValueError, RecursionError):
            return False
        if not (part.is_json and (value == part.text or same_json(value, parse(said)))):
            return False
        text = text[end:]
    return not text.strip()


def _marks_error(text: str, marked: str, result: ToolResult) -> bool:
    """Whether `marked` is the text with nothing added but a short mark of failure."""
    parsed = parse(marked) if marked.startswith("{") else None
    if type(parsed) is dict and any(_ERROR_WORD.search(key) for key in parsed):
        said = [value for value in parsed.values() if type(value) is not bool]
        if len(said) == 1 and (said[0] == text or same_json_text(text, dump(said[0]))):
            return True
    opening = marked[: _LONGEST_MARK + 1].partition("{")[0]
    if _ERROR_WORD.search(opening) and _spells(marked[len(opening) :], result):
        return True
    before, found, after = marked.partition(text) if text else (marked, "-", "")
    mark = before + after
    return bool(found and len(mark) <= _LONGEST_MARK and _ERROR_WORD.search(mark))
