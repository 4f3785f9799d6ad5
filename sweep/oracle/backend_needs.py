"""What a backend needs in a request, and what it sends only when it is asked to."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, pairwise, takewhile
from typing import NamedTuple

from sweep.backends.rules import Rules
from sweep.backends.schema import Need
from sweep.backends.sending import asks_for_usage, shows_reasoning
from sweep.conversation import Event, Reasoning, Request, Setting, Text, ToolCall, ToolResult
from sweep.oracle.fact_matching import Contents
from sweep.oracle.finding import Finding
from sweep.oracle.ledger import Ledger

NEEDS, UNASKED = "backend.needs", "backend.unasked"
WITHHELD = "backend.withheld"
_FIELDS = {
    "reasoning-back": "reasoning",
    "call-signature": "reasoning.signature",
    "system-first": "text.late_system",
    "results-together": "result",
}
_MISPLACED = {
    "system-first": "is not the first message",
    "results-together": "stands in another turn than the result before it",
}
_ASKING = ("reasoning_budget", "reasoning_mode", "reasoning_effort")


class Demand(NamedTuple):
    """A need, and an event of a request that it bears on: a turn's first call, a system text or a result."""

    need: Need
    event: Event
    is_met: bool
    is_leading: bool = False
    """Whether it is a system text that only others of its kind come before."""

    @property
    def field(self) -> str:
        return "text.system" if self.is_leading else _FIELDS[self.need.what]


def demands(rules: Rules, contents: Contents) -> Iterator[Demand]:
    events = contents.request.events
    for need in rules.needs:
        if need.what == "system-first":
            systems = (event for event in events if event.author == "system")
            leading = set(map(id, takewhile(lambda event: event.author == "system", events)))
            later = (each for each in systems if each.at[1:2] not in ((), (0,)))
            yield from (Demand(need, each, False, id(each) in leading) for each in later)
        elif need.what == "results-together":
            pairs = (pair for pair in pairwise(events) if all(type(each) is ToolResult for each in pair))
            yield from (Demand(need, later, False) for first, later in pairs if first.at[:2] != later.at[:2])
        elif need.what == "call-signature":
            asked = [
                index for index, event in enumerate(events) if type(event) is Text and event.author == "user"
            ]
            calls = (_first_call(turn) for turn in _turns(events[max(asked, default=0) :]))
            yield from (Demand(need, call, "signature" in call.traits) for call in calls if call)
        elif need.what == "reasoning-back":
            # An empty text under the right key meets it, and reads as no reasoning at all.
            takes = [fact for fact in rules.takes if "reasoning" in fact.fields]
            holders = {item.at[:2] for fact in takes for item in contents.by_key(fact)}
            for turn in _turns(events):
                if call := _first_call(turn):
                    has_own = any(type(event) is Reasoning and not event.foreign for event in turn)
                    yield Demand(need, call, has_own or call.at[:2] in holders)


def report_needs(ledger: Ledger, rules: Rules, source: Contents, target: Contents) -> None:
    _report_stored(ledger, rules, source, target)
    _report_unstreamed(ledger, rules, source, target)
    for demand in demands(rules, target) if rules.needs else ():
        original = ledger.counterparts.get(id(demand.event))
        if not isinstance(original, Event):
            continue
        if demand.need.what in _MISPLACED:
            is_own = any(each.event is original for each in demands(rules, source))
            if not (is_own and ledger.same_dialect):
                what = "is in more than one message" if demand.is_leading else _MISPLACED[demand.need.what]
                _refuse(ledger, demand, ledger.path(original), original, what)
        elif given := _given(ledger, demand, original):
            if not demand.is_met:
                _refuse(ledger, demand, *given, "is absent")
        elif not ledger.same_dialect or demand.is_met:
            _report_not_given(ledger, demand, original)


def _report_stored(ledger: Ledger, rules: Rules, source: Contents, target: Contents) -> None:
    """A client of the backend's own dialect that leaves it unsaid meets the same refusal directly."""
    need = next((need for need in rules.needs if need.what == "store-off"), None)
    if need and "store" not in target.body and not (ledger.same_dialect and "store" not in source.body):
        message = f"is absent, so the backend would refuse the request: {need.about}"
        ledger.add("invalid", NEEDS, "controls.store", message)


def _report_unstreamed(ledger: Ledger, rules: Rules, source: Contents, target: Contents) -> None:
    """A gateway for a backend that only streams has to gather a plain reply itself."""
    need = next((need for need in rules.needs if need.what == "stream-on"), None)
    if not need or target.holds("stream", True) or (ledger.same_dialect and not source.holds("stream", True)):
        return
    message = f"is not asked for, so the backend would refuse the request: {need.about}"
    ledger.add("invalid", NEEDS, "stream", message)


def excuse_others_reasoning(ledger: Ledger, rules: Rules) -> None:
    """Another vendor's reasoning may be left out for a backend that takes back only its own."""
    need = next((need for need in rules.needs if need.what == "own-reasoning"), None)
    if need is None or ledger.same_dialect:
        return
    extension = ledger.target_traits.signature_extension
    others = {
        ledger.path(event)
        for event in ledger.missing
        if isinstance(event, Reasoning)
        and not (event.signature and (ledger.same_signatures or extension in event.at))
    }
    for index, finding in enumerate(ledger.findings):
        if finding.outcome == "dropped" and finding.path in others:
            ledger.findings[index] = finding.excused(NEEDS, f"it is not the backend's own: {need.about}")


def report_unasked(ledger: Ledger, rules: Rules, source: Contents, target: Contents) -> None:
    asked, forwarded = source.request, target.request
    for fact in (fact for fact in rules.sends if fact.comes == "asked"):
        message = f"is not asked for, though the client expects it: {fact.about}"
        if fact.part == "stream-usage":
            stream = forwarded.controls.get("stream")
            if stream and stream.value and not asks_for_usage(target.body) and _expects_usage(ledger, source):
                native = "stream_options.include_usage"
                ledger.add("dropped", UNASKED, "usage", message, native=native)
        elif fact.part == "reasoning-text" and rules.reasons(forwarded) and not shows_reasoning(forwarded):
            is_charged = any(each.is_loss and "controls.reasoning" in each.field for each in ledger.findings)
            if not is_charged and (key := _asks_to_see_reasoning(ledger, asked)):
                path, place = f"controls.{key}", ledger.place("controls.reasoning_display")
                ledger.findings[:] = [each for each in ledger.findings if each.path != path]
                ledger.add("dropped", UNASKED, "reasoning", message, path, asked.controls[key], None, place)


def _expects_usage(ledger: Ledger, source: Contents) -> bool:
    stream = source.request.controls.get("stream")
    return not (ledger.same_dialect and stream and stream.value) or asks_for_usage(source.body)


def _asks_to_see_reasoning(ledger: Ledger, request: Request) -> str:
    """The control that does, in a dialect where reasoning is shown without a word about that."""
    traits, controls = ledger.source_traits, request.controls
    mode = controls.get("reasoning_mode")
    if (
        not traits.shows_reasoning_unasked
        or "reasoning_display" in controls
        or (mode and mode.value == "off")
    ):
        return ""
    keys = _ASKING[:2] if traits.effort_is_apart_from_reasoning else _ASKING
    return next((key for key in keys if key in controls), "")


def _turns(events: list[Event]) -> list[list[Event]]:
    return [list(run) for author, run in groupby(events, lambda event: event.author) if author == "assistant"]


def _first_call(turn: list[Event]) -> ToolCall | None:
    return next((event for event in turn if isinstance(event, ToolCall)), None)


def _given(ledger: Ledger, demand: Demand, call: Event) -> tuple[str, Event | Setting] | None:
    """Where the client gave what is needed."""
    if demand.need.what == "call-signature":
        signature = call.traits.get("signature")
        return (f"{ledger.path(call)}.signature", signature) if signature else None
    turn = next((run for run in _turns(ledger.source.events) if any(each is call for each in run)), [])
    thought = next((event for event in turn if isinstance(event, Reasoning) and event.text), None)
    return (ledger.path(thought), thought) if thought else None


def _refuse(ledger: Ledger, demand: Demand, path: str, source: Event | Setting, what: str) -> None:
    ledger.findings[:] = [finding for finding in ledger.findings if finding.path != path]
    message = f"{what}, so the backend would refuse the request: {demand.need.about}"
    ledger.add("invalid", NEEDS, demand.field, message, path, source, demand.event)


def _report_not_given(ledger: Ledger, demand: Demand, call: Event) -> None:
    """No fault of the gateway's, whether it makes up a stand-in or lets the backend refuse."""

    def is_stand_in(finding: Finding) -> bool:
        return finding.outcome == "invented" and finding.field == demand.field

    path = f"{ledger.path(call)}.{demand.field.rpartition('.')[2]}"
    forced = {"outcome": "no-equivalent", "rule": NEEDS, "path": path}
    if found := next(filter(is_stand_in, ledger.findings), None) if demand.is_met else None:
        message = f"{found.message}, and the backend forces it: {demand.need.about}"
        ledger.findings[ledger.findings.index(found)] = replace(found, **forced, message=message)  # type: ignore[arg-type]
    elif not demand.is_met:
        message = f"is not in the client's request either, and the backend would refuse: {demand.need.about}"
        ledger.add("no-equivalent", NEEDS, demand.field, message, path, call, demand.event)
