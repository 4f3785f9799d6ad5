"""What the client gets when the first backend has failed."""

from collections.abc import Iterator

from sweep.families.fallback_calls import SECOND_TEXT, Handover, note, text_of
from sweep.families.fault import relayed_failure
from sweep.families.obstacles import obstacle
from sweep.families.reading import record, reply_of, request_of, storable, succeeded
from sweep.oracle.ledger import json_path
from sweep.store.bodies import json_of
from sweep.store.records import Call, FindingRecord, Outcome
from sweep.verdict.echoes import ALSO_DIRECT

_HIDE_A_FAILURE = ("made-up-success", "silent-end", "error-event")
_OPENING = 12
"""So much of a text shows that it came."""
_NO_FALLBACK = ("", "0", "false")


def answer_of_second(handover: Handover) -> Iterator[FindingRecord]:
    """It must be whole, and the only one. A fault that the direct route has too is another family's."""
    client, second = handover.failed.client, handover.second
    assert second is not None
    if found := obstacle(handover.to_second):
        is_usual = handover.direct and (usual := obstacle(handover.direct)) and usual.rule == found.rule
        found.message = storable(found.message + "; the direct route fails alike" * bool(is_usual))
        found.detail = ALSO_DIRECT * bool(is_usual)
        yield found
        return
    reply = reply_of(client)
    got = text_of(reply.events)
    begun = [text_of(reply_of(call).events)[:_OPENING] for call in handover.firsts if call.status == 200]
    shown = next((text for text in begun if text and text in got), "")
    if SECOND_TEXT not in got:
        yield _about_text(
            Outcome.DROPPED, "second-answer", "the second backend's answer is not all there", got
        )
    elif got.count(SECOND_TEXT) > 1 or (shown and shown not in text_of(request_of(second).events)):
        message = "the client had part of an answer, and then got another from its start"
        yield _about_text(Outcome.ALTERED, "doubled-text", message, got)
    usual_rules = set()
    if handover.direct and succeeded(handover.direct.client):
        usual_rules = {each.rule for each in reply_of(handover.direct.client).violations}
    if flaw := next((each for each in reply.violations if each.rule not in usual_rules), None):
        what = f"{json_path(flaw.at) if flaw.at else 'it'} {flaw.message}"
        yield record(
            Outcome.INVALID, flaw.rule, f"after the fallback, the answer breaks the contract: {what}"
        )


def _about_text(outcome: Outcome, rule: str, message: str, got: str) -> FindingRecord:
    finding = record(outcome, rule, message)
    finding.source_value, finding.target_value = f'"{SECOND_TEXT}"', storable(f'"{got}"')
    return finding


def relayed_without_fallback(handover: Handover) -> Iterator[FindingRecord]:
    """The client must learn of the failure. The form in which it does is the `fault` family's concern."""
    for finding in filter(None, relayed_failure(handover.failed, handover.terms.fault)):
        if finding.blocking or finding.rule in _HIDE_A_FAILURE:
            yield finding


def disclosure(handover: Handover) -> FindingRecord | None:
    """An alias may hide the model by design, but an answer must not pass for the first model's."""
    client, first, second = handover.failed.client, handover.terms.model, handover.fallback.model
    if not succeeded(client):
        return note("not-reached", "the client got no answer, so there is nothing to judge")
    headers, named = client.response.headers, _model_named(client)
    if any("fallback" in name and value.lower() not in _NO_FALLBACK for name, value in headers.items()):
        return None
    if first != second and any(_is_model(text, second) for text in (named, *headers.values())):
        return None
    if first != second and named == first != request_of(client).model:
        return record(Outcome.ALTERED, "wrong-model", f"{second} answered, and the reply names {first}")
    return note("untold", f"no header tells of the fallback, and the reply names {named!r}")


def _is_model(text: str, model: str) -> bool:
    """Gateways put a provider before it."""
    return text == model or text.endswith((f"/{model}", f",{model}", f":{model}"))


def _model_named(client: Call) -> str:
    body = json_of(client.response)
    named = body.get("model") or body.get("modelVersion") if isinstance(body, dict) else None
    return named if isinstance(named, str) else ""
