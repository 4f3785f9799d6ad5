"""A Responses stream: its grammar, and the reply that the vendor's SDK would assemble from it."""

from sweep.conversation import Json, Reply, Setting, Where
from sweep.dialects.framing import json_object, server_sent_events
from sweep.dialects.jsontext import BROKEN, parse
from sweep.dialects.reading import note_envelope, noted, read_failure
from sweep.dialects.responses import contract, snags
from sweep.dialects.responses.read_items import text_of
from sweep.dialects.responses.read_reply import add_item, note_response, read_ending
from sweep.dialects.shapes import MALFORMED, Notes

Slot = tuple[str, int]
"""A text within an item: the key that holds it, and its index where that is a list."""

_LISTS = {"message": ("content",), "reasoning": ("summary", "content")}
_STRINGS = {"function_call": "arguments", "custom_tool_call": "input"}


def texts_of(item: dict[str, Json]) -> dict[Slot, str]:
    kind = item["type"]
    if kind in _STRINGS:
        return {(_STRINGS[kind], 0): item.get(_STRINGS[kind]) or ""}
    return {
        (key, index): text_of(part)
        for key in _LISTS.get(kind, ())
        for index, part in enumerate(item.get(key) or ())
    }


def _same(slot: Slot, left: str, right: str) -> bool:
    if left == right:
        return True
    if slot[0] != "arguments":
        return False
    parsed = parse(left or "{}")
    return parsed is not BROKEN and parsed == parse(right or "{}")


class StreamedItem:
    def __init__(self, item: dict[str, Json], at: Where) -> None:
        self.item, self.at = item, at
        self.is_open = True
        self.ids = [Setting(item.get("id"), (*at, "id"))]
        self.fragments = {slot: [text] for slot, text in texts_of(item).items()}
        self.part_types: dict[Slot, str] = {}
        self.closed: set[Slot] = set()
        self.disagreed = False

    def agree(self, slot: Slot, stated: str, at: Where, notes: Notes) -> None:
        streamed = "".join(self.fragments.get(slot, ()))
        # A reasoning part that was never opened may arrive whole, with no deltas.
        whole = self.item["type"] == "reasoning" and slot not in self.fragments
        if self.disagreed or whole or _same(slot, streamed, stated):
            return
        self._disagree("does not agree with the deltas", at, stated, notes)
        if len(notes.violations) == 1 and len(streamed) < len(stated) and _is_within(streamed, stated):
            notes.breach("stream.undelivered", "holds text that no delta delivered", at, stated)

    def agree_whole(self, item: dict[str, Json], at: Where, notes: Notes) -> None:
        """Hold a later statement of the whole item against what came before it."""
        if self.is_open or item["type"] in _STRINGS:  # in the final output, only a call's id is looked at
            self.ids.append(Setting(item.get("id"), (*at, "id")))
        for key in ("type", "call_id", "name"):
            if self.item.get(key) and self.item[key] != item.get(key):
                self._disagree(f"has another {key} than the item that was streamed", at, item.get(key), notes)
        # Agents keep an item as its done event has it.
        for key in () if self.is_open else ("name", "namespace"):
            if item.get(key) and not self.item.get(key):
                self._disagree(f"has the {key} that the item's done event lacks", at, item[key], notes)
        stated = texts_of(item)
        for slot in {**self.fragments, **stated}:
            self.agree(slot, stated.get(slot, ""), at, notes)

    def _disagree(self, message: str, at: Where, value: Json, notes: Notes) -> None:
        if not self.disagreed:
            notes.breach("stream.disagreement", message, at, value)
        self.disagreed = True

    def so_far(self) -> dict[str, Json]:
        """The item as a client holds it when the stream ends without a final output."""
        if not self.is_open:
            return self.item
        item = dict(self.item)
        lists: dict[str, list[Json]] = {}
        for (key, index), fragments in sorted(self.fragments.items()):
            text = "".join(fragments)
            if key in _STRINGS.values():
                item[key] = text
            elif text:
                kind = self.part_types.get((key, index), "output_text")
                lists.setdefault(key, []).append(
                    {"type": kind, "refusal" if kind == "refusal" else "text": text}
                )
        return item | lists


def _is_within(short: str, long: str) -> bool:
    remaining = iter(long)
    return all(character in remaining for character in short)


_ENDINGS = ("completed", "incomplete", "failed")
# By the middle of an event's name: the items that take it, where its text goes, and the key of that text.
_TEXTS = {
    "output_text": (("message",), "content", "text"),
    "refusal": (("message",), "content", "refusal"),
    "content_part": (("message", "reasoning"), "content", "part"),
    "reasoning_text": (("reasoning",), "content", "text"),
    "reasoning_summary_text": (("reasoning",), "summary", "text"),
    "reasoning_summary_part": (("reasoning",), "summary", "part"),
    "function_call_arguments": (("function_call",), "arguments", "arguments"),
    "custom_tool_call_input": (("custom_tool_call",), "input", "input"),
}
_STEPS = {name: name.removeprefix("response.").rpartition(".")[::2] for name in contract.EVENTS}


class _Assembly:
    def __init__(self) -> None:
        self.notes = Notes()
        self.reply = Reply()
        self.items: list[StreamedItem] = []
        self.by_index: dict[int | None, StreamedItem] = {}
        self.started = self.is_done = False
        self.sequence = -1
        self.ending: tuple[str, dict[str, Json], Where] | None = None

    def feed(self, index: int, name: str, data: str) -> None:
        notes, at = self.notes, (index,)
        event = None if name == "ping" or data == "[DONE]" or not data else json_object(data, index, notes)
        self.is_done = self.is_done or data == "[DONE]"
        if event is None:
            return
        kind = event.get("type")
        if kind == "error" or (kind is None and event.get("error")):
            self.reply.error = self.reply.error or read_failure(event.get("error") or event, at)
        elif type(kind) is not str:
            notes.breach("contract.required", "is required", (*at, "type"))
        elif kind.startswith(("message_", "content_block_")):
            notes.breach("stream.framing", "is an event of another API", at, kind)
        elif kind not in contract.EVENTS:
            if not kind.startswith(contract.PROGRESS_EVENTS):
                notes.unread.append(Setting(event, at))
        elif self.ending or (self.reply.error and kind != "response.failed"):
            notes.breach("stream.after-end", "follows the end of the stream", at, kind)
        else:
            if self.is_done:
                notes.breach("stream.after-end", "follows [DONE], where OpenAI's SDKs stop reading", at, kind)
            if name and name != kind and name != "message":
                notes.breach("stream.framing", "has an event name that is not its type", at, name)
            self._step(kind, contract.EVENTS[kind].admit(event, at, notes), at)

    def _step(self, kind: str, event: dict[str, Json], at: Where) -> None:
        subject, step = _STEPS[kind]
        if self.started == (step == "created") and step != "failed":
            message = "is a second response.created" if self.started else "comes before response.created"
            self.notes.breach("stream.opening", message, at, kind)
        self.started = True
        if (number := event.get("sequence_number")) is not None:
            if number <= self.sequence:
                self.notes.breach("stream.index", "must rise", (*at, "sequence_number"), number)
            self.sequence = number
        is_of_a_text = subject not in ("", "output_item")
        note_envelope(event, "sequence_number" + " item_id" * is_of_a_text, at, self.notes)
        if not subject:
            note_response(event.get("response") or {}, (*at, "response"), self.notes)
            if step in _ENDINGS:
                self.ending = (step, event.get("response") or {}, (*at, "response"))
        elif subject != "output_item":
            self._text(subject, step, event, at)
        elif step == "added":
            self._add(event, at)
        elif (item := self._open_item(event, at)) and event.get("item"):
            snags.note_streamed_item(event["item"], (*at, "item"), self.notes, is_done=True)
            item.agree_whole(event["item"], (*at, "item"), self.notes)
            item.item, item.at, item.is_open = event["item"], (*at, "item"), False

    def _add(self, event: dict[str, Json], at: Where) -> None:
        index = event.get("output_index")
        if index is not None and index != len(self.items):
            self.notes.breach("stream.index", f"must be {len(self.items)}", (*at, "output_index"), index)
        item = StreamedItem(event.get("item") or {"type": MALFORMED}, (*at, "item"))
        if item.item["type"] == "message":
            note_envelope(item.item, "content", item.at, self.notes)  # the SDK appends the parts to it
        snags.note_streamed_item(item.item, item.at, self.notes, is_done=False)
        self.items.append(item)
        self.by_index[index] = item

    def _open_item(self, event: dict[str, Json], at: Where) -> StreamedItem | None:
        item = self.by_index.get(event.get("output_index"))
        if item is None or not item.is_open:
            self.notes.breach(
                "stream.not-open", "is for an item that is not open", at, event.get("output_index")
            )
        elif (named := event.get("item_id")) and named != (item.item.get("id") or named):
            self.notes.breach("stream.not-open", "is not the id of the open item", (*at, "item_id"), named)
        return item

    def _text(self, subject: str, step: str, event: dict[str, Json], at: Where) -> None:
        item = self._open_item(event, at)
        if item is None:
            return
        takers, holder, key = _TEXTS[subject]
        if item.item["type"] not in takers:
            self.notes.breach(
                "stream.not-open", f"does not belong in a {item.item['type']} item", at, subject
            )
            return
        position = event.get(f"{holder}_index") if holder in ("content", "summary") else 0
        slot: Slot = (holder, position or 0)
        if step == "added":
            self._add_part(item, slot, event.get("part") or {}, at)
        elif step == "done":
            stated = text_of(event.get("part") or {}) if key == "part" else event.get(key) or ""
            item.agree(slot, stated, at, self.notes)
            item.closed.add(slot)
        else:
            if slot in item.closed or (slot not in item.fragments and item.item["type"] == "message"):
                self.notes.breach("stream.not-open", "is for a part that is not open", at, position)
            elif slot not in item.fragments and holder == "summary":
                message = "is for a summary part that was not added, so OpenAI's Node SDK raises"
                self.notes.snag("items", "stream.not-open", message, at)
            item.fragments.setdefault(slot, []).append(event.get("delta") or "")

    def _add_part(self, item: StreamedItem, slot: Slot, part: dict[str, Json], at: Where) -> None:
        if slot in item.part_types or (slot[1] and (slot[0], slot[1] - 1) not in item.fragments):
            self.notes.breach("stream.index", "must be the next index of its item", at, slot[1])
        item.fragments[slot] = [text_of(part)]
        item.part_types[slot] = part.get("type") or "output_text"

    def _output(self) -> list[tuple[dict[str, Json], Where]]:
        streamed = [(item.so_far(), item.at) for item in self.items]
        if self.ending is None or self.ending[0] == "failed":
            return streamed
        _, response, at = self.ending
        final = [(item, (*at, "output", index)) for index, item in enumerate(response.get("output") or ())]
        if any(item.is_open for item in self.items):
            self.notes.breach("stream.unclosed", "ends the response while an item is open", at[:1])
        if len(final) != len(streamed):
            message = f"has {len(final)} items where {len(streamed)} were streamed"
            self.notes.breach("stream.disagreement", message, (*at, "output"))
            return max(final, streamed, key=len)
        for item, (stated, where) in zip(self.items, final, strict=True):
            item.agree_whole(stated, where, self.notes)
            snags.note_final_item(item.item, stated, where, self.notes)
        return final

    def finish(self) -> Reply:
        reply, notes = self.reply, self.notes
        for item, at in self._output():
            add_item(reply, item, at, notes)
        if len(self.by_index) == len(self.items):  # else the indices are at fault, and mix the items up
            snags.note_ids([item.ids for item in self.items], notes)
        if self.ending:
            step, response, at = self.ending
            announced = reply.error
            read_ending(reply, response, at, notes, step)
            reply.error = announced or reply.error
            if response.get("status") not in (None, step, *(("incomplete",) if step == "completed" else ())):
                notes.breach("stream.disagreement", f"is not {step}", (*at, "status"), response["status"])
        elif reply.error is None:
            notes.breach("stream.no-ending", "ends without response.completed, incomplete or failed")
            reply.cut = True
        return noted(reply, notes)


def read_stream(raw: str | bytes) -> Reply:
    assembly = _Assembly()
    for index, (name, data) in enumerate(server_sent_events(raw)):
        assembly.feed(index, name, data)
    return assembly.finish()
