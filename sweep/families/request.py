"""`request`: the forwarded request must mean what the client's did."""

from collections.abc import Sequence

from sweep.families.downloads import inline_fetched, refusal_to_fetch
from sweep.families.family import Family, Stage
from sweep.families.obstacles import obstacle_to_translation
from sweep.families.reading import Assessment, assessment_of, forwarded, request_of
from sweep.oracle.judge import compare_requests
from sweep.store.records import Exchange, Terms

_STREAM_TYPES = ("event-stream", "ndjson")


def assess_request(exchanges: Sequence[Exchange], terms: Terms) -> Assessment:
    client, backend = exchanges[0].client, forwarded(exchanges[0])
    if finding := refusal_to_fetch(exchanges[0]) or obstacle_to_translation(exchanges[0], terms):
        return Assessment([finding])
    assert backend is not None
    # A client that speaks the backend's dialect has chosen its fields for that model itself.
    model = "" if client.dialect == backend.dialect else terms.model
    source, target = request_of(client), request_of(backend)
    inline_fetched(source, target)
    judgement = compare_requests(source, target, client.dialect, backend.dialect, target_model=model)
    assessment = assessment_of(judgement, terms.owners, exchanges[0])
    content_type = client.response.headers.get("content-type", "")
    if client.stream == any(kind in content_type for kind in _STREAM_TYPES):
        # How the gateway talks to its backend is its own affair while the client gets what it asked for.
        assessment.findings[:] = [each for each in assessment.findings if each.field != "controls.stream"]
    return assessment


FAMILY = Family(name="request", rated=True, stage=Stage.TRANSLATIONS, assess=assess_request)
