"""A Messages stream: its grammar, and the reply that the vendor's SDK would assemble from it."""

from dataclasses import dataclass, field

from sweep.conversation import Event, Json, Reply, Setting, ToolCall, Where
from sweep.dialects.anthropic import contract
from sweep.dialects.anthropic.read_blocks import read_block
from sweep.dialects.anthropic.read_reply import read_ending, read_usage
from sweep.dialects.framing import json_object, server_sent_events
from sweep.dialects.jsontext import BROKEN, parse
from sweep.dialects.links import check_reply
from sweep.dialects.reading import error_reply, merge_usage, note_envelope, noted, read_failure
from sweep.dialects.shapes import MALFORMED, Notes
from sweep.frames import is_exception

# By delta: the blocks that take it, and the key of its fragment.
_FRAGMENTS = {
    "text_delta": (("text",), "text"),
    "thinking_delta": (("thinking",), "thinking"),
    "input_json_delta": (("tool_use", "server_tool_use", "mcp_tool_use"), "partial_json"),
    "signature_delta": (("thinking",), "signature"),
    "citations_delta": (("text",), "citation"),
    "compaction_delta": (("compaction",), "content"),
}
_UNTYPED = "is absent, so Anthropic's Node SDK passes over the event"
_OPENED_EMPTY = {"text": ("text",), "thinking": ("thinking", "signature"), "tool_use": ("input",)}


@dataclass(slots=True)
class _Block:
    start: dict[str, Json]
    at: Where
    is_open: bool = True
    fragments: dict[str, list[Json]] = field(default_factory=dict)

    def events(self, notes: Notes) -> list[Event]:
        block = dict(self.start)
        unfinished = None
        for key, pieces in self.fragments.items():
            if key == "signature":
                block[key] = pieces[-1]
            elif key == "citation":
                block["citations"] = [*(block.get("citations") or ()), *pieces]
            elif key != "partial_json":
                opening = block.get(key)
                block[key] = (opening if type(opening) is str else "") + "".join(pieces)
            elif text := "".join(pieces):
                block["input"] = parse(text)
                if block["input"] is BROKEN:
                    block["input"] = unfinished = text
        self._note_opening(notes)
        events = read_block(block, "assistant", self.at, notes)
        if unfinished and type(events[0]) is ToolCall:
            events[0].malformed = True
        return events

    def _note_opening(self, notes: Notes) -> None:
        """Agents build a block from its deltas alone. Only a call that code made comes whole."""
        if self.start.get("caller") not in (None, {"type": "direct"}):
            return
        for key in _OPENED_EMPTY.get(self.start["type"], ()):
            is_restated = {"signature": "signature", "input": "partial_json"}.get(key) in self.fragments
            if self.start.get(key) and not is_restated:
                message = "comes in no delta, and clients read only those"
                notes.snag("deltas", "stream.undelivered", message, (*self.at, key), self.start[key])


class _Assembly:
    def __init__(self) -> None:
        self.notes = Notes()
        self.reply = Reply()
        self.blocks: list[_Block] = []
        self.by_index: dict[int | None, _Block] = {}
        self.usage: dict[str, Json] = {}
        self.usage_at: Where = ()
        self.ending: dict[str, Json] = {}
        self.ending_at: Where = ()
        self.started = self.stopped = False

    def feed(self, index: int, name: str, data: str) -> None:
        if name == "ping" or data == "[DONE]":
            return
        notes, at = self.notes, (index,)
        event = json_object(data, index, notes)
        if event is None:
            return
        if is_exception(name):  # as a cloud ends a stream that it wraps in frames
            self.reply.error = self.reply.error or read_failure(event, at)
            return
        kind = event.get("type", name)
        if kind == "ping":
            return
        if kind == "error" or name == "error":
            self.reply.error = self.reply.error or error_reply(event, notes, at).error
        elif type(kind) is str and kind.startswith("response."):
            notes.breach("stream.framing", "is an event of another API", at, kind)
            return
        elif type(kind) is not str or kind not in contract.EVENTS:
            notes.unread.append(Setting(event, at))
            return
        elif self.stopped or self.reply.error:
            if self.stopped or kind != "message_stop":
                notes.breach("stream.after-end", "follows the end of the stream", at, kind)
            return
        else:
            if not self.started and kind != "message_start":
                notes.breach("stream.opening", "comes before message_start", at, kind)
                self.started = True
            if "type" not in event:
                notes.snag("fields", "reply.envelope", _UNTYPED, (*at, "type"))
            getattr(self, kind)(contract.EVENTS[kind].admit(event, at, notes), at)
        if name != kind:
            notes.breach(
                "stream.framing", "needs an event name equal to its type, or the SDK skips it", at, name
            )

    def message_start(self, event: dict[str, Json], at: Where) -> None:
        if self.started:
            self.notes.breach("stream.opening", "is a message_start that is not the first event", at)
        self.started = True
        message = event.get("message") or {}
        self.usage_at = (*at, "message", "usage")
        merge_usage(self.usage, message.get("usage") or {})
        note_envelope(message, "id model", (*at, "message"), self.notes)
        opening = Reply()
        read_usage(opening, self.usage, self.usage_at)
        self.reply.opening_input = opening.usage.get("input", Setting(0, self.usage_at))
        for position, block in enumerate(message.get("content") or ()):
            self.blocks.append(_Block(block, (*at, "message", "content", position), is_open=False))

    def content_block_start(self, event: dict[str, Json], at: Where) -> None:
        index = event.get("index")
        if index is not None and index != len(self.blocks):
            self.notes.breach("stream.index", f"must be {len(self.blocks)}", (*at, "index"), index)
        if self.ending.get("stop_reason"):
            self.notes.breach("stream.after-end", "opens a block after the stop reason", at)
        block = _Block(event.get("content_block") or {"type": MALFORMED}, (*at, "content_block"))
        self.blocks.append(block)
        self.by_index[index] = block

    def _open_block(self, event: dict[str, Json], at: Where) -> _Block | None:
        block = self.by_index.get(event.get("index"))
        if block is None or not block.is_open:
            self.notes.breach("stream.not-open", "is for a block that is not open", at, event.get("index"))
        return block

    def content_block_delta(self, event: dict[str, Json], at: Where) -> None:
        block, delta = self._open_block(event, at), event.get("delta")
        if block is None or delta is None:
            return
        takers, key = _FRAGMENTS[delta["type"]]
        if block.start["type"] not in takers:
            message = f"does not belong in a {block.start['type']} block"
            self.notes.breach("stream.not-open", message, (*at, "delta"), delta["type"])
        elif delta.get(key) is not None:
            block.fragments.setdefault(key, []).append(delta[key])

    def content_block_stop(self, event: dict[str, Json], at: Where) -> None:
        if block := self._open_block(event, at):
            block.is_open = False

    def message_delta(self, event: dict[str, Json], at: Where) -> None:
        self.ending, self.ending_at = event.get("delta") or {}, (*at, "delta")
        self.usage_at = (*at, "usage")
        merge_usage(self.usage, event.get("usage") or {})

    def message_stop(self, event: dict[str, Json], at: Where) -> None:
        self.stopped = True
        for index, block in self.by_index.items():
            if block.is_open:
                self.notes.breach("stream.unclosed", "ends the message while a block is open", at, index)

    def finish(self) -> Reply:
        reply, notes = self.reply, self.notes
        for block in self.blocks:
            reply.events += block.events(notes)
        if reply.error is None:
            if self.stopped or self.ending.get("stop_reason"):
                read_ending(reply, self.ending, self.ending_at, notes)
            if not self.stopped:
                notes.breach("stream.no-ending", "ends without message_stop")
                reply.cut = reply.stop is None
        read_usage(reply, self.usage, self.usage_at)
        check_reply(reply, notes)
        return noted(reply, notes)


def read_stream(raw: str | bytes) -> Reply:
    assembly = _Assembly()
    for index, (name, data) in enumerate(server_sent_events(raw)):
        assembly.feed(index, name, data)
    return assembly.finish()
