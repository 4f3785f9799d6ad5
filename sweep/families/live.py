"""`live`: a real backend's answers. What that backend did wrong is not the gateway's."""

from collections.abc import Sequence

from sweep.drivers.interface import Route
from sweep.families.family import Family, Stage, Traffic
from sweep.families.obstacles import blocked, obstacle, status_line
from sweep.families.reading import Assessment, forwarded, record_of, reply_of, request_of, storable, succeeded
from sweep.families.reply import assess_reply
from sweep.oracle.judge import compare_requests
from sweep.plan.probe import MODEL
from sweep.store.records import Call, Exchange, Outcome, Terms
from sweep.traffic.live_probes import STREAMED, live_requests
from sweep.traffic.samples import Sample


def _samples(traffic: Traffic, route: Route) -> list[Sample]:
    bodies = live_requests(route.client, MODEL) if route.backend == traffic.live else {}
    return [
        Sample(feature=name, name=name, dialect=route.client, body=body, stream=name.endswith(STREAMED))
        for name, body in bodies.items()
    ]


def assess_live(exchanges: Sequence[Exchange], terms: Terms) -> Assessment:
    client, backend = exchanges[0].client, forwarded(exchanges[0])
    if backend is None or backend.breakdown:
        return assess_reply(exchanges, terms)
    if not backend.status:
        return Assessment(
            [blocked(Outcome.ERROR, "rig", "the gateway hung up before the backend had answered")]
        )
    if not succeeded(backend):
        return _refusal(client, backend, terms)
    answer, finding = reply_of(backend), obstacle(exchanges[0])
    if answer.error or answer.cut:
        return _excused("backend-failed", "the backend's own answer broke off, or held an error")
    if finding and answer.violations:
        flaw = f"the backend's own answer is invalid ({answer.violations[0].message})"
        return _excused("invalid-source", f"{flaw}, so the gateway is not blamed for {finding.message}")
    assessment = assess_reply(exchanges, terms)
    # Servers add fields of their own, such as timings, which are no part of the dialect.
    return Assessment(
        [each for each in assessment.findings if each.rule != "unread.verbatim"], assessment.unread
    )


def _acceptance(exchanges: Sequence[Exchange]) -> str:
    """What the real backend made of the forwarded request."""
    backend = forwarded(exchanges[0])
    if backend is None or not backend.status:
        return "nothing was forwarded to the backend"
    return storable(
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
    return Assessment([blocked(Outcome.NO_EQUIVALENT, rule, message)])


FAMILY = Family(
    name="live",
    stage=Stage.WHOLE_REQUESTS,
    by_default=False,
    alone=True,
    live=True,
    samples=_samples,
    assess=assess_live,
    remark=_acceptance,
)
