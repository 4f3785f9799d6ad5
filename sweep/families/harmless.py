"""What a gateway may do to an answer on purpose, at no cost to the client."""

from sweep.backends.sending import IN_PLACE_OF_CALLS
from sweep.conversation import Json, Opaque, Reasoning, Text, ToolCall
from sweep.dialects import DIALECTS
from sweep.families.reading import Assessment, forwarded, reply_of
from sweep.plan.probe import UNSCRIPTED_TEXT
from sweep.store.records import Call, Exchange, Outcome


def clear_harmless(assessment: Assessment, exchange: Exchange) -> None:
    _clear_filter_notice(assessment, exchange)
    _clear_wrapped_container(assessment, exchange)
    _clear_plain_stop(assessment, exchange)
    _clear_joint(assessment, exchange)
    _clear_side_call(assessment, exchange)
    _clear_blank_text(assessment, exchange)


def _clear_blank_text(assessment: Assessment, exchange: Exchange) -> None:
    """Whitespace that is all the text beside a call may go, or move. Anthropic would refuse it back."""
    rules = ("event.present", "event.invented")
    found = [f for f in assessment.findings if f.rule in rules and f.field == "text.assistant"]
    if not found or (backend := forwarded(exchange)) is None:
        return
    source, target = reply_of(backend).events, reply_of(exchange.client).events
    was, now = ("".join(e.text for e in events if isinstance(e, Text)) for events in (source, target))
    if was.isspace() and now in ("", was) and any(isinstance(event, ToolCall) for event in source):
        assessment.findings[:] = [each for each in assessment.findings if each not in found]


def _clear_side_call(assessment: Assessment, exchange: Exchange) -> None:
    """A gateway may ask the model to sum up its reasoning. The mock's words come back, and cost tokens."""
    findings = assessment.findings
    added = [f for f in findings if (f.rule, f.field) == ("event.invented", "reasoning")]
    if not added or (backend := forwarded(exchange)) is None:
        return
    source, target = reply_of(backend), reply_of(exchange.client)
    mocks = {UNSCRIPTED_TEXT, IN_PLACE_OF_CALLS, *(e.text for e in source.events if isinstance(e, Text))}
    summaries = [each for each in added if each.target_value.strip('"') in mocks]
    was, now = (each.usage["input"].value if "input" in each.usage else 0 for each in (source, target))
    if not (summaries and _thoughts(backend) and now > was > 0):
        return
    findings[:] = [each for each in findings if each not in summaries]
    for each in (f for f in findings if (f.outcome, f.rule) == (Outcome.ALTERED, "usage.count")):
        each.outcome = Outcome.NO_EQUIVALENT
        each.message += ", after a further call that the gateway made for a summary"


def _clear_plain_stop(assessment: Assessment, exchange: Exchange) -> None:
    """A library may keep the plain stop of a backend that has no word for calls: its caller has the calls."""
    client, backend = exchange.client, forwarded(exchange)
    changed = [f for f in assessment.findings if (f.outcome, f.rule) == (Outcome.ALTERED, "stop.class")]
    if not changed or backend is None or DIALECTS[client.dialect].is_wire:
        return
    source, target = reply_of(backend).stop, reply_of(client).stop
    is_unsaid = not DIALECTS[backend.dialect].traits.names_stop_for_calls
    if is_unsaid and source and target and (source.value, target.value) == ("tool", "end"):
        assessment.findings[:] = [each for each in assessment.findings if each not in changed]


def _clear_joint(assessment: Assessment, exchange: Exchange) -> None:
    """Blocks of reasoning that have no text may be joined with whitespace, as any blocks may."""
    added = [f for f in assessment.findings if (f.rule, f.field) == ("event.invented", "reasoning")]
    if not added or (backend := forwarded(exchange)) is None:
        return
    if len(_thoughts(backend)) > 1 and "".join(_thoughts(exchange.client)).isspace():
        assessment.findings[:] = [each for each in assessment.findings if each not in added]


def _thoughts(call: Call) -> list[str]:
    return [event.text for event in reply_of(call).events if isinstance(event, Reasoning)]


def _clear_wrapped_container(assessment: Assessment, exchange: Exchange) -> None:
    """A container may get a new id for routing, as a response may."""
    changed = [f for f in assessment.findings if (f.outcome, f.field) == (Outcome.ALTERED, "item")]
    backend = forwarded(exchange)
    if changed and backend and _items(backend) == _items(exchange.client):
        assessment.findings[:] = [
            each for each in assessment.findings if each not in changed or each.rule != "event.present"
        ]


def _items(call: Call) -> list[Json]:
    values = (event.value for event in reply_of(call).events if isinstance(event, Opaque))
    return [v | {"container_id": bool(v.get("container_id"))} if type(v) is dict else v for v in values]


def _clear_filter_notice(assessment: Assessment, exchange: Exchange) -> None:
    """Words about the filter may stand in the refusal field, or where the backend said nothing."""
    added = [f for f in assessment.findings if (f.outcome, f.rule) == (Outcome.INVENTED, "event.invented")]
    if not added or (backend := forwarded(exchange)) is None:
        return
    source, target = reply_of(backend), reply_of(exchange.client)
    if not all(reply.stop and reply.stop.value == "filter" for reply in (source, target)):
        return
    has_text = any(isinstance(event, Text) and event.text for event in source.events)
    fields = ("refusal",) if has_text else ("refusal", "text.assistant")
    assessment.findings[:] = [f for f in assessment.findings if f not in added or f.field not in fields]
