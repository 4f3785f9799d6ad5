"""`request`: the forwarded request must mean what the client's did."""

from collections.abc import Sequence

from sweep.families.as_backend import contents_of, own_turns, rules_at
from sweep.families.downloads import inline_fetched, refusal_to_fetch
from sweep.families.family import Family, Stage
from sweep.families.fine_points import compare_fine_points
from sweep.families.obstacles import obstacle_to_translation
from sweep.families.reading import Assessment, assessment_of, forwarded
from sweep.oracle.backend_needs import UNASKED
from sweep.oracle.backend_rules import judge_for_backend, passed_on
from sweep.oracle.finding import Judgement
from sweep.store.records import LOG, Exchange, Outcome, Terms
from sweep.verdict.row_charges import MODEL_REFUSES

_STREAM_TYPES = ("event-stream", "ndjson")
_OTHER_LEVEL = (Outcome.ALTERED, "controls.reasoning_effort")


def judge_request(exchange: Exchange, terms: Terms) -> Judgement:
    client, backend = exchange.client, forwarded(exchange)
    assert backend is not None
    source, target = contents_of(client), contents_of(backend)
    inline_fetched(source.request, target.request)
    rules = rules_at(backend, terms)
    judgement = judge_for_backend(client.dialect, source, target, rules)
    strict_unasked = rules.dialect.traits.strict_unasked
    fine = compare_fine_points(source.request, target.request, terms.owners, strict_unasked=strict_unasked)
    findings = [*judgement.findings, *fine]
    # A client chooses its fields for its vendor's own API, and knows of no other backend.
    if terms.owners and not rules.backend.default:
        judged = {each.path for each in findings}
        findings += [f for f in passed_on(client.dialect, source, target, rules) if f.path not in judged]
    return Judgement(findings, judgement.unread)


def assess_request(exchanges: Sequence[Exchange], terms: Terms) -> Assessment:
    if finding := refusal_to_fetch(exchanges[0]) or obstacle_to_translation(exchanges[0], terms):
        if finding.outcome is Outcome.REJECTED:
            finding.own_turns = own_turns(exchanges[0].client, terms.owners)
        return Assessment([finding])
    client = exchanges[0].client
    assessment = assessment_of(judge_request(exchanges[0], terms), terms.owners, exchanges[0])
    # A server that is its own backend counts tokens unasked, and has shown what it refuses.
    is_logged = any(call.upstream == LOG for call in exchanges[0].backend)
    for each in assessment.findings if is_logged else ():
        each.loud = False
    if terms.owners or is_logged:
        # Among features, the usage of a stream is one of the `stream` family's.
        assessment.findings[:] = [f for f in assessment.findings if (f.rule, f.field) != (UNASKED, "usage")]
    for each in assessment.findings:
        # A model takes only some levels, and a gateway that knows which is right to choose one of them.
        if (each.outcome, each.field) == _OTHER_LEVEL and each.owner in terms.model_refuses:
            each.outcome, each.rule = Outcome.NO_EQUIVALENT, MODEL_REFUSES
    content_type = client.response.headers.get("content-type", "")
    if client.stream == any(kind in content_type for kind in _STREAM_TYPES):
        # How the gateway talks to its backend is its own affair while the client gets what it asked for.
        assessment.findings[:] = [each for each in assessment.findings if each.field != "controls.stream"]
    return assessment


FAMILY = Family(name="request", rated=True, stage=Stage.TRANSLATIONS, assess=assess_request)
