"""`round-trip`: what the backend issued in turn one must be what it gets back in turn two."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from sweep.agents.keeping import READINGS, GivesUp
from sweep.conversation import Event, Json, Reasoning, Text, ToolCall, ToolResult
from sweep.dialects import DIALECTS
from sweep.dialects.record import Dialect
from sweep.dialects.writing import Inexpressible
from sweep.families.family import Caller, Family, Stage, send_once
from sweep.families.obstacles import blocked, obstacle
from sweep.families.reading import Assessment, forwarded, record_of, reply_of, request_of, signature_of
from sweep.families.recast_tools import never_offered, unrestored
from sweep.families.turn_two import apply_backend_rules
from sweep.oracle.finding import Finding, Outcome
from sweep.plan.loops import Habits
from sweep.plan.probe import TOKEN, Probe, Script
from sweep.store import records
from sweep.store.bodies import bytes_of, json_of
from sweep.store.records import Call, Exchange, Terms

E = TypeVar("E", bound=Event)
_THIRD_TURN = "third-turn"


def next_turn(first: Exchange) -> bytes:
    """The request that answers the calls which the client got; empty if it got none."""
    client = first.client
    if obstacle(first) or not _only(ToolCall, reply_of(client).events):
        return b""
    try:
        body = DIALECTS[client.dialect].writer.next_turn(
            json_of(client.request), _kept(client), f"{TOKEN} The tool has run."
        )
    except (GivesUp, Inexpressible, LookupError, TypeError, AttributeError):  # no agent could answer it
        return b""
    return json.dumps(body).encode()


def _kept(client: Call) -> Json:
    """Of a stream, what the dialect's agents keep."""
    if not client.stream:
        return json_of(client.response)
    habits = Habits(reads=DIALECTS[client.dialect].traits.stream_reading)
    return READINGS[habits.reads](bytes_of(client.response), habits)


async def _steps(caller: Caller, probe: Probe, plain: Probe) -> list[Exchange]:
    opening, *later = _rounds(probe.script) if probe.check == _THIRD_TURN else [probe.script]
    exchanges = await send_once(caller, replace(probe, script=opening), plain)
    for script in (*later, plain.script):
        if not (body := next_turn(exchanges[-1])):
            break
        turn = await caller.send(body, script, stream=probe.stream)
        # A late repeat of an earlier turn holds the same number.
        earlier = {call.request.body for each in exchanges for call in each.backend}
        turn.backend = [call for call in turn.backend if call.request.body not in earlier] or turn.backend
        exchanges.append(turn)
    return exchanges


def _rounds(script: Script) -> list[Script]:
    """Two answers: the events up to the first call, and the rest."""
    events = script.reply.events
    cut = 1 + next(index for index, event in enumerate(events) if isinstance(event, ToolCall))
    first, second = (replace(script.reply, events=part) for part in (events[:cut], events[cut:]))
    return [replace(script, reply=first), replace(script, reply=second, serial=1)]


def assess_round_trip(exchanges: Sequence[Exchange], terms: Terms) -> Assessment:
    if finding := never_offered(exchanges[0]):
        return Assessment([finding])
    if finding := next(filter(None, map(obstacle, exchanges)), None):
        if finding.outcome is records.Outcome.REJECTED and len(exchanges) > 1:
            finding.own_turns = sorted({*terms.owners.values()})
        return Assessment([finding])
    if len(exchanges) < (3 if terms.check == _THIRD_TURN else 2):
        return Assessment(
            [
                blocked(
                    records.Outcome.DROPPED, "no-second-turn", "the client got no call that it could answer"
                )
            ]
        )
    first, second = forwarded(exchanges[0]), forwarded(exchanges[-1])
    assert first is not None and second is not None
    client, history = exchanges[0].client, request_of(second).events
    trip = _Trip(
        issued=[e for call in map(forwarded, exchanges[:-1]) if call for e in reply_of(call).events],
        seen=[event for each in exchanges[:-1] for event in reply_of(each.client).events],
        returned=[event for event in history if event.author == "assistant"],
        results=_only(ToolResult, history),
        offered={tool.name for tool in request_of(client).tools},
        refused_names=[
            each.value for each in request_of(first).violations if each.rule == "contract.tool-name"
        ],
        seen_bytes="".join(each.client.response.body for each in exchanges[:-1]),
        client=DIALECTS[client.dialect],
        backend=DIALECTS[first.dialect],
    )
    findings = (*unrestored(exchanges[0]), *trip.findings())
    assessment = Assessment([record_of(finding, terms.owners) for finding in findings])
    apply_backend_rules(assessment, [exchanges[0], exchanges[-1]], terms)
    return assessment


def _only(kind: type[E], events: Sequence[Event]) -> list[E]:
    return [event for event in events if isinstance(event, kind)]


def _finding(outcome: Outcome, field: str, path: str, message: str, was: Json, now: Json = None) -> Finding:
    return Finding(
        outcome=outcome,
        rule="round-trip",
        field=field,
        path=path,
        message=message,
        source_value=was,
        target_value=now,
    )


@dataclass(frozen=True, slots=True)
class _Trip:
    """The assistant's turn as the backend `issued` it, as `seen` by the client, and as `returned`."""

    issued: list[Event]
    seen: list[Event]
    returned: list[Event]
    results: list[ToolResult]
    offered: set[str]
    refused_names: list[Json]
    seen_bytes: str
    client: Dialect
    backend: Dialect

    def findings(self) -> Iterator[Finding]:
        yield from self._calls()
        yield from self._text()
        for index, event in enumerate(self.issued):
            if signature := signature_of(event):
                yield from self._signed(f"events[{index}]", event, signature)
            elif isinstance(event, Reasoning):
                yield from self._unsigned_reasoning(f"events[{index}]", event)
        issued_signatures = set(map(signature_of, self.issued))
        for signature in map(signature_of, self.returned):
            if signature and signature not in issued_signatures:
                message = "turn two carries a signature that the backend never issued"
                yield _finding("invented", "signature", "", message, None, signature)

    def _calls(self) -> Iterator[Finding]:
        returned = _only(ToolCall, self.returned)
        for index, call in enumerate(self.issued):
            if not isinstance(call, ToolCall):
                continue
            path = f"events[{index}]"
            back = max(returned, key=lambda other: _likeness(call, other), default=None)
            if back is None or not any(_likeness(call, back)):
                yield _finding("dropped", "call", path, "the call did not return to the backend", call.name)
                continue
            returned.remove(back)
            yield from self._call(path, call, back)
        for extra in returned:
            message = "turn two holds a call that the backend never made"
            yield _finding("invented", "call", "", message, None, extra.name)

    def _call(self, path: str, call: ToolCall, back: ToolCall) -> Iterator[Finding]:
        unknown = [seen.name for seen in _only(ToolCall, self.seen) if seen.name not in self.offered]
        if call.name in self.refused_names:
            message = "the tool's name was forwarded as it was, and the backend would have refused turn one"
            yield _finding("invalid", "call.name", f"{path}.name", message, call.name)
        elif call.name in unknown:
            message = "the client got the tool's name as it was forwarded, not as the client gave it"
            yield _finding("altered", "call.name", f"{path}.name", message, sorted(self.offered), call.name)
        elif back.name != call.name:
            message = "the call returned under another name"
            yield _finding("altered", "call.name", f"{path}.name", message, call.name, back.name)
        if back.freeform != call.freeform:
            message = "the call returned as that of another kind of tool than the backend was offered"
            yield _finding("altered", "call.freeform", path, message, call.arguments, back.arguments)
        elif back.arguments != call.arguments:
            message = "the call returned with other arguments"
            yield _finding(
                "altered", "call.arguments", f"{path}.arguments", message, call.arguments, back.arguments
            )
        if call.id and self.backend.place("call.id") and back.id != call.id:
            outcome: Outcome = (
                "no-equivalent" if not self.client.place("call.id") else "altered" if back.id else "dropped"
            )
            yield _finding(
                outcome, "call.id", f"{path}.id", "the call id did not return as issued", call.id, back.id
            )
        elif not any(_answers(result, back) for result in self.results):
            yield _finding("dropped", "result", path, "no result in turn two answers the call", call.name)

    def _text(self) -> Iterator[Finding]:
        was, now = (
            "".join(text.text for text in _only(Text, events)) for events in (self.issued, self.returned)
        )
        if was.split() == now.split():
            return
        first = next((index for index, event in enumerate(self.issued) if isinstance(event, Text)), None)
        if first is None:
            yield _finding(
                "invented", "text.assistant", "", "turn two holds text that was never issued", None, now
            )
        else:
            message = "the text did not return as issued"
            yield _finding(
                "altered" if now else "dropped", "text.assistant", f"events[{first}]", message, was, now
            )

    def _signed(self, path: str, event: Event, signature: str) -> Iterator[Finding]:
        back = next((other for other in self.returned if signature_of(other) == signature), None)
        if back is None:
            # Only its vendor can read a signature, so withholding it from another's client is no loss.
            was_given = signature in self.seen_bytes or signature in map(signature_of, self.seen)
            is_lost = self.client is self.backend or (was_given and self.client.place("reasoning.signature"))
            outcome: Outcome = "dropped" if is_lost else "no-equivalent"
            if isinstance(event, Reasoning) and not self._has_returned(event):
                yield _finding(outcome, "reasoning", path, "the signed reasoning did not return", signature)
            else:
                yield _finding(
                    outcome, "signature", f"{path}.signature", "the signature did not return", signature
                )
        elif self.backend.traits.signs_reasoning_text and isinstance(event, Reasoning):
            text = back.text if isinstance(back, Reasoning) else None
            if text != event.text:
                message = "the signature returned with another text than it signs"
                yield _finding("altered", "reasoning", path, message, event.text, text)

    def _has_returned(self, event: Reasoning) -> bool:
        returned = _only(Reasoning, self.returned)
        return bool(returned) and event.text in "".join(back.text for back in returned)

    def _unsigned_reasoning(self, path: str, event: Reasoning) -> Iterator[Finding]:
        if not self._has_returned(event):
            has_place = self.client.place("reasoning") and self.backend.place("reasoning")
            outcome: Outcome = "dropped" if has_place else "no-equivalent"
            yield _finding(
                outcome, "reasoning", path, "the reasoning did not return to the backend", event.text
            )


def _likeness(call: ToolCall, other: ToolCall) -> tuple[bool, bool, bool]:
    return call.arguments == other.arguments, bool(call.id) and call.id == other.id, call.name == other.name


def _answers(result: ToolResult, call: ToolCall) -> bool:
    if result.call_id and call.id:
        return result.call_id == call.id
    return result.name in (None, call.name)


FAMILY = Family(
    name="round-trip",
    source="backend",
    rated=True,
    stage=Stage.TRANSLATIONS,
    steps=_steps,
    assess=assess_round_trip,
)
