"""A Chat Completions stream: its grammar, and the reply that the vendor's SDK would assemble from it."""

from collections import defaultdict

from sweep.conversation import Event, Json, Opaque, Reasoning, Refusal, Reply, Setting, Text, ToolCall, Where
from sweep.dialects.chat import contract
from sweep.dialects.chat.read_messages import REASONING_TEXTS, read_call, read_reasoning
from sweep.dialects.chat.read_reply import note_chat_envelope, read_usage, stop_of
from sweep.dialects.framing import json_object, server_sent_events
from sweep.dialects.links import check_reply
from sweep.dialects.reading import Arrivals, error_reply, merge_usage, noted, opaque
from sweep.dialects.shapes import Notes

_LEGACY_CALL = -1


def _function_of(fragment: dict[str, Json]) -> dict[str, Json]:
    return fragment.get("function") or fragment.get("custom") or {}


class _Call:
    """The SDK joins every string of a call's fragments. Other clients take a repeated id or name once."""

    def __init__(self, slot: int, at: Where) -> None:
        self.slot, self.at, self.repeats = slot, at, 0
        self.fields: dict[str, Json] = {}
        self.pieces: defaultdict[str, list[str]] = defaultdict(list)

    def add(self, fragment: dict[str, Json]) -> None:
        for key in ("type", "extra_content"):
            if fragment.get(key):
                self.fields[key] = fragment[key]
        if fragment.get("id") and fragment["id"] != self.said("id"):
            self.pieces["id"].append(fragment["id"])
        for key, piece in _function_of(fragment).items():
            if key == "name" and piece and piece == self.said(key):
                self.repeats += 1
            elif type(piece) is str and key != "id":
                self.pieces[key].append(piece)

    def said(self, key: str) -> str:
        return "".join(self.pieces.get(key, ()))

    def is_other_than(self, fragment: dict[str, Json]) -> bool:
        """Whether the fragment opens another call, with an id and a name of its own."""
        has_heads = self.said("id") and self.said("name") and _function_of(fragment).get("name")
        return bool(has_heads and fragment.get("id") and fragment["id"] != self.said("id"))

    def event(self, notes: Notes, *, legacy: bool) -> Event:
        joined = {key: "".join(pieces) for key, pieces in self.pieces.items()}
        entry = {**self.fields, "id": joined.get("id"), "function": joined, "custom": joined}
        needed = {"id": entry["id"], "type": entry.get("type"), "name": joined.get("name")}
        for key in ("name",) if legacy else needed:
            if not needed[key]:
                notes.breach("contract.required", "is required of an assembled call", (*self.at, key))
        call = read_call(entry, self.at)
        if isinstance(call, ToolCall):
            call.repeats = self.repeats
        return call


class _Choice:
    def __init__(self, notes: Notes) -> None:
        self.notes = notes
        self.reply = Reply()
        self.arrivals = Arrivals()
        self.roles: list[str] = []
        self.calls: dict[int, _Call] = {}
        self.displaced: list[_Call] = []
        self.signed: list[Event] = []
        self.lists: dict[str, Setting] = {}

    def add(self, choice: dict[str, Json], at: Where) -> None:
        if delta := choice.get("delta"):
            self._delta(delta, (*at, "delta"))
        if choice.get("logprobs"):
            self._extend("logprobs", choice["logprobs"].get("content"), (*at, "logprobs"))
        if choice.get("finish_reason"):
            self.reply.stop = stop_of(choice["finish_reason"], at)

    def _delta(self, delta: dict[str, Json], at: Where) -> None:
        if delta.get("role"):
            self.roles.append(delta["role"])
        if self.reply.stop and any(delta.get(key) for key in ("content", "refusal", "tool_calls")):
            self.notes.breach("stream.after-end", "brings content after the finish reason", at)
        if not contract.REASONING_KEYS.keys().isdisjoint(delta):
            self._reasoning(delta, at)
        if delta.get("content"):
            self.arrivals.say(Text, delta["content"], (*at, "content"))
        if delta.get("refusal"):
            self.arrivals.say(Refusal, delta["refusal"], (*at, "refusal"))
        for position, fragment in enumerate(delta.get("tool_calls") or ()):
            self._call(
                self._index_of(fragment, (*at, "tool_calls", position)),
                fragment,
                (*at, "tool_calls", position),
            )
        if delta.get("function_call"):
            self._call(_LEGACY_CALL, {"function": delta["function_call"]}, (*at, "function_call"))
        for key in ("annotations", "audio"):
            if delta.get(key):
                self._extend(key, delta[key] if key == "annotations" else [delta[key]], (*at, key))

    def _extend(self, name: str, items: Json, at: Where) -> None:
        if type(items) is list and items:
            self.lists.setdefault(name, Setting([], at)).value.extend(items)

    def _reasoning(self, delta: dict[str, Json], at: Where) -> None:
        # A closing block may repeat the whole text beside its signature.
        plain = next((key for key in REASONING_TEXTS if type(delta.get(key)) is str and delta[key]), None)
        if plain:
            self.arrivals.say(Reasoning, delta[plain], (*at, plain))
        for block in read_reasoning(delta, at):
            assert isinstance(block, Reasoning)
            repeats = block.signature and any(type(event) is Reasoning for event in self.arrivals.events)
            if block.text and not plain and not repeats:
                self.arrivals.say(Reasoning, block.text, block.at)
            if block.signature:
                block.text = ""
                self.signed.append(block)

    def _index_of(self, fragment: dict[str, Json], at: Where) -> int:
        index: int | None = fragment.get("index")
        if index is None:
            return len(self.calls) if fragment.get("id") or not self.calls else len(self.calls) - 1
        if index not in self.calls and index != len(self.calls):
            self.notes.breach("stream.call-index", f"must be {len(self.calls)}", (*at, "index"), index)
        return index

    def _call(self, index: int, fragment: dict[str, Json], at: Where) -> None:
        call = self.calls.get(index)
        if call and call.is_other_than(fragment):
            message = "is that of an earlier call, and the SDK fuses the two"
            self.notes.breach("stream.call-index", message, (*at, "index"), index)
            self.displaced.append(self.calls.pop(index))
        if index not in self.calls:
            self.calls[index] = _Call(len(self.arrivals.events), at)
            self.arrivals.events.append(Opaque(author="assistant", kind="unfinished", value=None))
        self.calls[index].add(fragment)

    def finish(self) -> Reply:
        reply = self.reply
        for index, call in (*self.calls.items(), *enumerate(self.displaced)):
            self.arrivals.events[call.slot] = call.event(self.notes, legacy=index == _LEGACY_CALL)
        self.arrivals.deliver(reply)
        for event in (*reply.events, *(reply.arrival or ())):
            if type(event) is Reasoning:
                event.foreign = True
            elif type(event) is Text and "annotations" in self.lists:
                event.traits["citations"] = self.lists["annotations"]
        reply.events = self.signed + reply.events
        if audio := self.lists.get("audio"):
            reply.events.append(opaque({"type": "audio", **_joined(audio.value)}, "assistant", audio.at))
        if "logprobs" in self.lists:
            reply.extras["logprobs"] = self.lists["logprobs"]
        if reply.stop and self.roles != ["assistant"]:
            message = "must name the role assistant exactly once: the SDK joins the roles of all chunks"
            self.notes.breach("stream.role", message, (), "".join(self.roles[:3]))
        check_reply(reply, self.notes)
        return reply


def _joined(fragments: list[dict[str, Json]]) -> dict[str, Json]:
    keys = ("data", "transcript")
    stated = {key: value for fragment in fragments for key, value in fragment.items() if value is not None}
    return stated | {key: "".join(str(fragment.get(key) or "") for fragment in fragments) for key in keys}


def read_stream(raw: str | bytes) -> Reply:
    notes = Notes()
    choices: dict[int, _Choice] = {}
    usage: dict[str, Json] = {}
    usage_at: Where = ()
    error = None
    ended = False
    for index, (name, data) in enumerate(server_sent_events(raw)):
        if data.startswith("[DONE]"):
            ended = True
            continue
        chunk = None if name == "ping" or not data else json_object(data, index, notes)
        if chunk is None:
            continue
        if ended:
            notes.breach("stream.after-end", "follows the end of the stream", (index,))
        elif chunk.get("error"):
            error, ended = error_reply(chunk, notes, (index,)).error, True
        else:
            chunk = contract.CHUNK.admit(chunk, (index,), notes)
            note_chat_envelope(chunk, (index,), notes)
            for position, choice in enumerate(chunk.get("choices") or ()):
                number = choice.get("index") or 0
                if number not in choices:
                    choices[number] = _Choice(notes)
                choices[number].add(choice, (index, "choices", position))
            if chunk.get("usage"):
                merge_usage(usage, chunk["usage"])
                usage_at = (index, "usage")
    reply = _assemble(choices, notes, failed=error is not None)
    reply.error = error
    read_usage(reply, usage, usage_at)
    return noted(reply, notes)


def _assemble(choices: dict[int, _Choice], notes: Notes, *, failed: bool) -> Reply:
    numbers = sorted(choices)
    if numbers != list(range(len(numbers))):
        notes.breach("stream.index", "has choice indices that do not run from 0 without gaps", (), numbers)
    reply, *others = [choices[number].finish() for number in numbers] or [Reply()]
    reply.alternatives = others
    if not failed and not all(choice.stop for choice in (reply, *others)):
        notes.breach("stream.no-ending", "ends without a finish reason")
        reply.cut = reply.stop is None
    return reply
