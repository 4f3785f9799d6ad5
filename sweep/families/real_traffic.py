"""`profile`, `recorded` and `live`. What the client or the real backend did wrong is not the gateway's."""

from collections.abc import Sequence

from sweep.families.obstacles import blocked, obstacle, status_line
from sweep.families.reading import Assessment, forwarded, record_of, reply_of, request_of, succeeded
from sweep.families.translation import assess_reply, assess_request
from sweep.oracle.judge import compare_requests
from sweep.store.bodies import json_of
from sweep.store.records import Call, Exchange, Terms

_STORED_AT_THE_VENDOR = ("previous_response_id", "conversation", "cachedContent")


def assess_whole_request(exchanges: Sequence[Exchange], terms: Terms) -> Assessment:
    symptom = obstacle(exchanges[0])
    if symptom and symptom.outcome != "error" and (flaw := _flaw_of(exchanges[0].client)):
        return _excused("invalid-source", f"{flaw}, so the gateway is not blamed for {symptom.message}")
    return assess_request(exchanges, terms)


def _flaw_of(client: Call) -> str:
    if violations := request_of(client).violations:
        return f"the request itself is invalid ({violations[0].rule}: {violations[0].message})"
    body = json_of(client.request)
    stored = [key for key in _STORED_AT_THE_VENDOR if isinstance(body, dict) and body.get(key)]
    return f"the request's {stored[0]} names something that no gateway here has stored" if stored else ""


def assess_live(exchanges: Sequence[Exchange], terms: Terms) -> Assessment:
    client, backend = exchanges[0].client, forwarded(exchanges[0])
    if backend is None or backend.failure:
        return assess_reply(exchanges, terms)
    if not backend.status:
        return Assessment([blocked("error", "rig", "the gateway hung up before the backend had answered")])
    if not succeeded(backend):
        return _refusal(client, backend, terms)
    answer, symptom = reply_of(backend), obstacle(exchanges[0])
    if answer.error or answer.cut:
        return _excused("backend-failed", "the backend's own answer broke off, or held an error")
    if symptom and answer.violations:
        flaw = f"the backend's own answer is invalid ({answer.violations[0].message})"
        return _excused("invalid-source", f"{flaw}, so the gateway is not blamed for {symptom.message}")
    assessment = assess_reply(exchanges, terms)
    # Servers add fields of their own, such as timings, which are no part of the dialect.
    return Assessment(
        [each for each in assessment.findings if each.rule != "unread.verbatim"], assessment.unread
    )


def acceptance(exchange: Exchange) -> str:
    """What the real backend made of the forwarded request."""
    backend = forwarded(exchange)
    if backend is None or not backend.status:
        return "nothing was forwarded to the backend"
    return (
        "accepted by the backend" if succeeded(backend) else f"refused by the backend, {status_line(backend)}"
    )


def _refusal(client: Call, backend: Call, terms: Terms) -> Assessment:
    """A backend may refuse a valid request too, for a feature that it lacks."""
    judgement = compare_requests(
        request_of(client), request_of(backend), client.dialect, backend.dialect, target_model=terms.model
    )
    breaches = [record_of(finding, {}) for finding in judgement.findings if finding.outcome == "invalid"]
    if breaches:
        return Assessment(breaches)
    return _excused("backend-refused", f"the backend refused a valid request with {status_line(backend)}")


def _excused(rule: str, message: str) -> Assessment:
    return Assessment([blocked("no-equivalent", rule, message)])
