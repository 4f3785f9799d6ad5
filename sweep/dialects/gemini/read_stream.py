"""A streamGenerateContent stream, as events or as one JSON array: its grammar and its reply."""

import json
import re
from collections.abc import Iterator

from sweep.conversation import Event, Json, Reasoning, Reply, Text, ToolCall, Where
from sweep.dialects.framing import json_object, server_sent_events, stream_text
from sweep.dialects.gemini import contract
from sweep.dialects.gemini.read_parts import read_part
from sweep.dialects.gemini.read_reply import read_ending, read_feedback, read_usage
from sweep.dialects.jsontext import parse
from sweep.dialects.reading import error_reply, merge_usage, note_envelope, noted
from sweep.dialects.shapes import Notes

_DECODER = json.JSONDecoder()
_SEPARATOR = re.compile(r"\s*[\[,]\s*")
_PATH_STEP = re.compile(r"\.([^.\[]+)|\[(\d{1,6})\]|\['([^']*)'\]")


class _Candidate:
    def __init__(self, notes: Notes) -> None:
        self.notes = notes
        self.events: list[Event] = []
        self.fragments: dict[int, list[str]] = {}
        self.fields: dict[str, Json] = {}
        self.at: Where = ()
        self.open_call: ToolCall | None = None

    def add(self, candidate: dict[str, Json], at: Where) -> None:
        for index, part in enumerate((candidate.get("content") or {}).get("parts") or ()):
            if not any(part.values()) and "functionCall" not in part:
                continue
            if self.fields.get("finishReason"):
                self.notes.breach("stream.after-end", "brings content after the finish reason", at)
            self._part(part, (*at, "content", "parts", index))
        if not self.fields.get("finishReason") or candidate.get("finishReason"):
            self.at = at
        self.fields.update((key, value) for key, value in candidate.items() if value)

    def _part(self, part: dict[str, Json], at: Where) -> None:
        call = part.get("functionCall")
        if call is not None and self.open_call and not call.get("name"):
            self._continue(self.open_call, call)
            return
        event = read_part(part, "assistant", at, self.notes)
        last = self.events[-1] if self.events else None
        if isinstance(event, Text | Reasoning) and type(last) is type(event) and not _is_signed(last):
            assert isinstance(last, Text | Reasoning)
            self.fragments.setdefault(len(self.events) - 1, [last.text]).append(event.text)
            last.traits.update(event.traits)
            if isinstance(last, Reasoning) and isinstance(event, Reasoning):
                last.signature = event.signature
            return
        self.events.append(event)
        if type(event) is ToolCall and call and (call.get("willContinue") or call.get("partialArgs")):
            self._continue(event, call)

    def _continue(self, call: ToolCall, fragment: dict[str, Json]) -> None:
        for argument in fragment.get("partialArgs") or ():
            _place_argument(call.arguments, argument)
        self.open_call = call if fragment.get("willContinue") else None

    def finish(self) -> Reply:
        for index, fragments in self.fragments.items():
            event = self.events[index]
            assert isinstance(event, Text | Reasoning)
            event.text = "".join(fragments)
        reply = Reply(events=self.events)
        read_ending(reply, self.fields, self.at, self.notes)
        return reply


def _is_signed(event: Event | None) -> bool:
    return isinstance(event, Reasoning) and event.signature is not None


def _place_argument(arguments: Json, argument: dict[str, Json]) -> None:
    """Put one streamed value at its JSON path. The pieces of a string are joined."""
    steps = [
        int(index) if index else name or quoted
        for name, index, quoted in _PATH_STEP.findall(argument.get("jsonPath") or "")
    ]
    keys = ("stringValue", "numberValue", "boolValue")
    value = next((argument[key] for key in keys if argument.get(key) is not None), None)
    holder = arguments
    for depth, step in enumerate(steps):
        if type(holder) is list and step == len(holder):
            holder.append(None)
        elif type(holder) is dict and type(step) is str:
            holder.setdefault(step, None)
        elif not (type(holder) is list and type(step) is int and step < len(holder)):
            return
        if depth == len(steps) - 1:
            holder[step] = holder[step] + value if type(holder[step]) is type(value) is str else value
        elif holder[step] is None:
            holder[step] = [] if type(steps[depth + 1]) is int else {}
        holder = holder[step]


def _array_items(text: str) -> Iterator[Json]:
    """As far as they go, in an array that may be cut short."""
    position = 0
    while separator := _SEPARATOR.match(text, position):
        try:
            item, position = _DECODER.raw_decode(text, separator.end())
        except (ValueError, RecursionError):
            return
        yield item


def _chunks(raw: str | bytes, notes: Notes) -> Iterator[tuple[int, Json]]:
    text = stream_text(raw)
    if text.lstrip().startswith("["):
        notes.events = dict(enumerate(_array_items(text)))
        yield from notes.events.items()
        return
    # The Python SDK needs no blank line after the last event, and takes an error as bare JSON after it.
    events = server_sent_events(text + "\n\n")
    for index, (name, data) in enumerate(events):
        if data == "[DONE]":
            notes.snag("framing", "stream.framing", "is [DONE], on which Google's Node SDK raises", (index,))
        is_chunk = data not in ("", "[DONE]") and name != "ping"
        if is_chunk and (chunk := json_object(data, index, notes)) is not None:
            if name:
                message = "has an event name, so Google's Node SDK passes over it"
                notes.snag("framing", "stream.framing", message, (index,), name)
            yield index, chunk
    tail = text.rstrip().rpartition("\n\n")[2]
    if tail.startswith("{") and type(failure := parse(tail)) is dict and failure.get("error"):
        notes.events[len(events)] = failure
        yield len(events), failure
    elif events and text.rpartition("\n\n")[2].strip():
        message = "has no blank line after it, so Google's Node SDK raises"
        notes.snag("framing", "stream.framing", message, (len(events) - 1,))


def read_stream(raw: str | bytes) -> Reply:
    notes = Notes()
    candidates: dict[int, _Candidate] = {}
    envelope = Reply()
    usage: dict[str, Json] = {}
    usage_at: Where = ()
    for index, chunk in _chunks(raw, notes):
        if envelope.error:
            notes.breach("stream.after-end", "follows the end of the stream", (index,))
        elif type(chunk) is dict and chunk.get("error"):
            envelope.error = error_reply(chunk, notes, (index,)).error
        elif chunk := contract.REPLY.admit(chunk, (index,), notes):
            for position, candidate in enumerate(chunk.get("candidates") or ()):
                number = candidate.get("index") or 0
                if number not in candidates:
                    candidates[number] = _Candidate(notes)
                candidates[number].add(candidate, (index, "candidates", position))
            note_envelope(chunk, "", (index,), notes, id_key="responseId")
            read_feedback(envelope, chunk, (index,))
            if chunk.get("usageMetadata"):
                merge_usage(usage, chunk["usageMetadata"])
                usage_at = (index, "usageMetadata")
    reply, *others = [candidates[number].finish() for number in sorted(candidates)] or [Reply()]
    reply.alternatives, reply.error, reply.stop = others, envelope.error, envelope.stop or reply.stop
    if reply.stop is None and reply.error is None:
        notes.breach("stream.no-ending", "ends without a finish reason")
        reply.cut = True
    read_usage(reply, usage, usage_at)
    return noted(reply, notes)
