"""The oracle: a payload against its translation."""

from dataclasses import replace
from typing import Literal, TypeAlias

from sweep.collecting import collection_paused
from sweep.conversation import Event, Failure, Json, Refusal, Reply, Request, Setting, Text
from sweep.dialects import dialect_named
from sweep.dialects.record import Dialect
from sweep.oracle.breaches import report_breaches
from sweep.oracle.controls import compare_controls
from sweep.oracle.credentials import report_leaks
from sweep.oracle.endings import compare_errors, compare_stops, compare_usage, itemize_lost_ending
from sweep.oracle.events import compare_events
from sweep.oracle.finding import Judgement
from sweep.oracle.ledger import Ledger
from sweep.oracle.tools import compare_tools
from sweep.oracle.unread import compare_unread, list_unread

Kind: TypeAlias = Literal["request", "reply", "stream"]
KINDS: tuple[Kind, ...] = ("request", "reply", "stream")


def judge(
    kind: str,
    source_dialect: str,
    source_body: Json,
    target_dialect: str,
    target_body: Json,
    *,
    target_model: str = "",
) -> Judgement:
    """Bodies are parsed JSON, or raw text or bytes for a stream. No `target_model` means a bare pair."""
    with collection_paused():
        return _judge(kind, source_dialect, source_body, target_dialect, target_body, target_model)


def _judge(
    kind: str,
    source_dialect: str,
    source_body: Json,
    target_dialect: str,
    target_body: Json,
    target_model: str,
) -> Judgement:
    source, target = dialect_named(source_dialect).reader, dialect_named(target_dialect).reader
    if kind == "request":
        requests = source.request(source_body), target.request(target_body)
        return compare_requests(*requests, source_dialect, target_dialect, target_model=target_model)
    if kind == "reply":
        replies = source.reply(source_body), target.reply(target_body)
    elif kind == "stream":
        replies = source.stream(source_body), target.stream(target_body)
    else:
        raise ValueError(f"unknown kind {kind!r}; use one of {', '.join(KINDS)}")
    return compare_replies(*replies, source_dialect, target_dialect, itemized=False)


def compare_requests(
    source: Request, target: Request, source_dialect: str, target_dialect: str, *, target_model: str = ""
) -> Judgement:
    ledger = Ledger(
        source, target, dialect_named(source_dialect), dialect_named(target_dialect), target_model
    )
    return judge_requests_in(ledger)


def judge_requests_in(ledger: Ledger) -> Judgement:
    source, target = ledger.source, ledger.target
    assert isinstance(source, Request) and isinstance(target, Request)
    compare_tools(ledger, source, target)
    compare_events(ledger, source.events, target.events)
    compare_controls(ledger, source, target)
    return _conclude(ledger)


def compare_replies(
    source: Reply, target: Reply, source_dialect: str, target_dialect: str, *, itemized: bool = True
) -> Judgement:
    """Either side may have been a plain reply or a stream.

    A missing ending is one fault. `itemized` also lists what went with it, for a caller that takes silence
    about a field to mean that it arrived.
    """
    dialects = dialect_named(source_dialect), dialect_named(target_dialect)
    ledger = _compare_choices(source, target, *dialects)
    if source.arrival and ledger.findings:
        # A relay that keeps the order of the chunks is as faithful as one that keeps the assembled order.
        as_arrived = _compare_choices(replace(source, events=source.arrival), target, *dialects)
        ledger = min(ledger, as_arrived, key=lambda candidate: len(candidate.findings))
    compare_errors(ledger, source, target)
    compare_usage(ledger, source, target)
    if itemized:
        itemize_lost_ending(ledger, source, target)
    if source.alternatives or target.alternatives:
        _compare_alternatives(ledger, source.alternatives, target.alternatives)
    return _conclude(ledger)


def _conclude(ledger: Ledger) -> Judgement:
    has_unread = ledger.source.unread or ledger.target.unread
    if has_unread:
        compare_unread(ledger)
    if ledger.target.violations:
        report_breaches(ledger)
    report_leaks(ledger)
    return Judgement(ledger.findings, list_unread(ledger) if has_unread else [])


def _compare_choices(
    source: Reply, target: Reply, source_dialect: Dialect, target_dialect: Dialect
) -> Ledger:
    if "stop_details" in source.extras or "stop_details" in target.extras:
        source, target = _with_explanation(source, target), _with_explanation(target, source)
    ledger = Ledger(source, target, source_dialect, target_dialect)
    # An error body has no room for what a stream had delivered before it failed.
    if target.events or not target.error or _is_event(target.error):
        compare_events(ledger, source.events, target.events)
    compare_stops(ledger, source, target)
    for key, setting in source.extras.items():
        name, other = f"extras.{key}", target.extras.get(key)
        if other is None or ledger.same_dialect:
            ledger.setting("reply.extra", name, name, setting, other)
    if "stop_details" in target.extras and "stop_details" not in source.extras:
        _report_explanation(ledger, target.extras["stop_details"])
    return ledger


def _is_event(error: Failure) -> bool:
    return bool(error.at) and type(error.at[0]) is int


def _report_explanation(ledger: Ledger, details: Setting) -> None:
    """A source may have messages of its own about an ending, which an explanation may pass on."""
    explanation = details.value.get("explanation")
    said = "".join(event.text for event in ledger.source.events if isinstance(event, Text | Refusal))
    if type(explanation) is str and explanation not in said and not ledger.source_traits.explains_endings:
        ledger.invented("event.invented", "refusal", Setting(explanation, (*details.at, "explanation")))


def _with_explanation(reply: Reply, other: Reply) -> Reply:
    """Anthropic's explanation of a refusal is refusal text, where the other side says it."""
    details = reply.extras.get("stop_details")
    explanation = details.value.get("explanation") if details else None
    if not details or not _says(other.events, explanation) or "stop_details" in other.extras:
        return reply
    extras = {key: setting for key, setting in reply.extras.items() if key != "stop_details"}
    said = (
        []
        if _says(reply.events, explanation)
        else [Refusal(author="assistant", at=details.at, text=explanation or "")]
    )
    return replace(reply, events=[*reply.events, *said], extras=extras)


def _says(events: list[Event], text: Json) -> bool:
    return any(isinstance(event, Text | Refusal) and event.text == text for event in events)


def _compare_alternatives(ledger: Ledger, sources: list[Reply], targets: list[Reply]) -> None:
    for index, (source, target) in enumerate(zip(sources, targets, strict=False)):
        findings = _compare_choices(source, target, ledger.source_dialect, ledger.target_dialect).findings
        prefix = f"alternatives[{index}]"
        ledger.findings += [
            replace(finding, path=finding.path and f"{prefix}.{finding.path}") for finding in findings
        ]
    counts = Setting(len(sources) + 1), Setting(len(targets) + 1)
    if len(sources) > len(targets):
        ledger.absent("reply.extra", "alternatives", f"alternatives[{len(targets)}]", counts[0])
    elif len(targets) > len(sources):
        ledger.invented("reply.extra", "alternatives", counts[1])
