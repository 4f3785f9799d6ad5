"""`request`, `reply` and `stream`: the oracle compares what went in with what came out."""

from collections.abc import Mapping, Sequence

from sweep.families.obstacles import obstacle
from sweep.families.reading import Assessment, forwarded, record_of, reply_of, request_of, storable
from sweep.oracle.finding import Finding, Judgement
from sweep.oracle.judge import compare_replies, compare_requests
from sweep.store.records import Exchange, FindingRecord, Terms

MODEL_REFUSES = "model-refuses"
_STREAM_TYPES = ("event-stream", "ndjson")
_NOT_THE_MESSAGE = ("unread.verbatim", "text.whitespace")


def assess_request(exchanges: Sequence[Exchange], terms: Terms) -> Assessment:
    client, backend = exchanges[0].client, forwarded(exchanges[0])
    if symptom := _obstacle(exchanges[0], terms):
        return Assessment([symptom])
    assert backend is not None
    # A client that speaks the backend's dialect has chosen its fields for that model itself.
    model = "" if client.dialect == backend.dialect else terms.model
    judgement = compare_requests(
        request_of(client), request_of(backend), client.dialect, backend.dialect, target_model=model
    )
    assessment = _assessment(judgement, terms.owners, exchanges[0])
    content_type = client.response.headers.get("content-type", "")
    if client.stream == any(kind in content_type for kind in _STREAM_TYPES):
        # How the gateway talks to its backend is its own affair while the client gets what it asked for.
        assessment.findings[:] = [each for each in assessment.findings if each.field != "controls.stream"]
    return assessment


def _obstacle(exchange: Exchange, terms: Terms) -> FindingRecord | None:
    symptom = obstacle(exchange)
    if symptom and symptom.outcome == "rejected" and terms.model_refuses and terms.model in symptom.message:
        symptom.rule = MODEL_REFUSES
    return symptom


def assess_reply(exchanges: Sequence[Exchange], terms: Terms) -> Assessment:
    """A second exchange is the stream's plain twin."""
    if symptom := _obstacle(exchanges[0], terms):
        return Assessment([symptom])
    judgement = _judge_reply(exchanges[0])
    assessment = _assessment(judgement, terms.owners, exchanges[0])
    if len(exchanges) > 1 and not judgement.losses:
        assessment.findings.extend(_differences_from_twin(exchanges[0], exchanges[1]))
    return assessment


def _judge_reply(exchange: Exchange) -> Judgement:
    backend = forwarded(exchange)
    assert backend is not None
    client = exchange.client
    return compare_replies(reply_of(backend), reply_of(client), backend.dialect, client.dialect)


def _differences_from_twin(streamed: Exchange, plain: Exchange) -> list[FindingRecord]:
    """Each may be excused against the backend's answer, and yet the two may differ."""
    if obstacle(plain) or _judge_reply(plain).losses:
        return []
    dialect = streamed.client.dialect
    differences = compare_replies(reply_of(plain.client), reply_of(streamed.client), dialect, dialect).losses
    return [
        FindingRecord(
            outcome="altered",
            rule="stream-differs",
            field=storable(finding.field),
            message=storable(
                f"the stream assembles to another message than the plain reply: {finding.message}"
            ),
        )
        for finding in differences
        if finding.rule not in _NOT_THE_MESSAGE
    ]


def _assessment(judgement: Judgement, owners: Mapping[str, str], exchange: Exchange) -> Assessment:
    findings = list(judgement.findings)
    if exchange.client.dialect != exchange.backend[-1].dialect:
        findings += [
            _signature_left_out(finding)
            for finding in findings
            if finding.outcome == "dropped" and f"{finding.path}.signature" in owners
        ]
    symptoms = [record_of(finding, owners) for finding in findings]
    return Assessment(symptoms, [storable(path) for path in judgement.unread])


def _signature_left_out(drop: Finding) -> Finding:
    """So that the signature's cell does not share the fate of its block."""
    return Finding(
        outcome="no-equivalent",
        rule="reasoning.signature",
        field="reasoning.signature",
        message="the signature went with its block; only its own vendor can read it",
        path=f"{drop.path}.signature",
        source_path=drop.source_path,
    )
