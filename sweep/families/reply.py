"""`reply`: the client's answer must mean what the backend's did."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import get_args

from sweep.conversation import Reasoning, Reply, Setting, StopClass, ToolCall, Violation
from sweep.dialects import DIALECTS
from sweep.dialects.gemini import USUAL_SIGNATURE
from sweep.dialects.reading import ending_class
from sweep.dialects.record import Framing
from sweep.families.family import Family, Stage
from sweep.families.obstacles import blocked, is_refusal, obstacle_to_translation
from sweep.families.reading import Assessment, assessment_of, forwarded, payloads_of, reply_of, request_of
from sweep.oracle.backend_needs import WITHHELD
from sweep.oracle.envelopes import compare_envelopes, report_split
from sweep.oracle.finding import Finding, Judgement
from sweep.oracle.judge import compare_replies
from sweep.oracle.remarks import REMARK, compare_remarks
from sweep.store.records import Call, Exchange, FindingRecord, Outcome, Terms

_OF_THE_ENVELOPE = (
    *("contract.required", "stream.role", "stream.disagreement", "stream.undelivered"),
    *("stream.after-end", "stream.opening", "stream.not-open"),
)
"""A translator writes the client's envelope itself, so the backend's breach of these excuses nothing."""


def assess_reply(exchanges: Sequence[Exchange], terms: Terms) -> Assessment:
    if finding := _would_have_called(exchanges[0]):
        return Assessment([finding])
    if finding := obstacle_to_translation(exchanges[0], terms):
        return Assessment([_told_as_an_error(finding, exchanges[0])])
    return assessment_of(judge_reply(exchanges[0], terms.owners), terms.owners, exchanges[0])


def _would_have_called(exchange: Exchange) -> FindingRecord | None:
    """A gateway may carry out an output schema by a tool of its own. A real model would have called that."""
    backend = forwarded(exchange)
    if not backend or '"tools"' not in backend.request.body or '"tools"' in exchange.client.request.body:
        return None
    asked = request_of(exchange.client)
    if asked.tools or "output_format" not in asked.controls or not request_of(backend).tools:
        return None
    message = "the gateway asked for the format as a tool's call, and the mock answered with text"
    return blocked(Outcome.NO_EQUIVALENT, WITHHELD, message)


def _told_as_an_error(obstacle: FindingRecord, exchange: Exchange) -> FindingRecord:
    """An ending that the client's dialect has no word for, or a blocked prompt, may become an error."""
    client, backend = exchange.client, forwarded(exchange)
    if (
        not backend
        or backend.dialect == client.dialect
        or obstacle.rule not in ("error-status", "error-in-success")
    ):
        return obstacle
    source = reply_of(backend)
    stop = source.stop
    is_unclassed = stop is not None and stop.value not in get_args(StopClass)
    is_blocked = stop is not None and stop.value == "filter" and not source.events and is_refusal(client)
    if not (is_unclassed or is_blocked) or client.status == 500:  # which is how an exception looks
        return obstacle
    return blocked(Outcome.NO_EQUIVALENT, "stop.class", f"the ending is told as an error: {obstacle.message}")


def judge_reply(exchange: Exchange, owned: Collection[str] = ()) -> Judgement:
    """Of the envelope, only the `owned` paths are judged: one fault there would else stand in every probe."""
    client, backend = exchange.client, forwarded(exchange)
    assert backend is not None
    source, target = reply_of(backend), reply_of(client)
    if backend.dialect != client.dialect:
        source = _as_meant(source)
    elif any(isinstance(event, ToolCall) and not event.id for event in source.events):
        source.violations.append(Violation("contract.call-id", "is absent"))  # an empty one is no worse
    if client.response.frames:  # they are stored decoded, but no client's dialect has them
        target = replace(target, violations=[Violation("stream.framing", "is in Amazon's binary frames")])
    if not source.usage:
        target = replace(target, usage={}, stated_total=None)  # a gateway may count for itself
    judgement = compare_replies(source, target, backend.dialect, client.dialect)
    sides = source, target, DIALECTS[backend.dialect], DIALECTS[client.dialect]
    around = [each for each in (*compare_envelopes(*sides), *_mislabelled(client)) if each.path in owned]
    if backend.dialect == client.dialect and any(path.startswith(REMARK) for path in owned):
        around += compare_remarks(payloads_of(backend), payloads_of(client), owned)
    findings = [each for each in judgement.findings if not _is_emptied_reasoning(each, source)]
    findings = [each for each in findings if not _is_usual_signature_left_out(each)]
    if _has_no_order(backend, client):
        findings = [each for each in findings if each.rule != "event.order"]
    return Judgement([*findings, *report_split(*sides), *around], judgement.unread)


def _has_no_order(backend: Call, client: Call) -> bool:
    """Reasoning, text and calls in fields of one message have none, and a library's list prescribes none."""
    is_in_fields = DIALECTS[backend.dialect].traits.one_text_field and not backend.stream
    return is_in_fields and not DIALECTS[client.dialect].is_wire


def _as_meant(source: Reply) -> Reply:
    """Chat servers end calls with `stop`, as OpenAI does a forced one. Other clients need it said."""
    stop = source.stop
    if stop and stop.value == "end":
        stop = Setting(ending_class(source.events), stop.at)
    violations = [each for each in source.violations if each.rule not in _OF_THE_ENVELOPE]
    return replace(source, stop=stop, violations=violations)


def _is_emptied_reasoning(finding: Finding, source: Reply) -> bool:
    """A block that had only a signature is not made up for having lost it."""
    is_empty_block = (finding.rule, finding.field) == ("event.empty", "reasoning")
    return is_empty_block and any(type(e) is Reasoning and not (e.text or e.redacted) for e in source.events)


def _is_usual_signature_left_out(finding: Finding) -> bool:
    """No feature owns it, so it would turn the cell of the text or call that it stands on."""
    return finding.outcome == "no-equivalent" and finding.source_value == USUAL_SIGNATURE


def _mislabelled(client: Call) -> list[Finding]:
    dialect, stated = DIALECTS[client.dialect], client.response.headers.get("content-type", "")
    is_events = client.stream and dialect.is_wire and dialect.endpoint.framing is Framing.EVENTS
    if not is_events or "text/event-stream" in stated.lower():
        return []
    message = f"the stream's content type is {stated or 'absent'}, and clients wait for text/event-stream"
    return [
        Finding(
            outcome="altered", rule="stream.framing", field="stream", message=message, path="envelope.type"
        )
    ]


FAMILY = Family(name="reply", source="backend", rated=True, stage=Stage.TRANSLATIONS, assess=assess_reply)
