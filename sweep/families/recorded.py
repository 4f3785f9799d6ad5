"""`recorded`: the user's own requests, whole. What the client did wrong is not the gateway's."""

import re
from collections.abc import Sequence

from sweep.families.family import Family, Stage
from sweep.families.obstacles import TOO_MANY_REQUESTS, blocked, obstacle, said_by
from sweep.families.reading import Assessment, reply_of, request_of, storable, succeeded
from sweep.families.request import assess_request
from sweep.store.bodies import json_of
from sweep.store.records import Call, Exchange, FindingRecord, Outcome, Terms

_STORED_AT_THE_VENDOR = ("previous_response_id", "conversation", "cachedContent")
_DETAIL_LENGTH = 36
_LAST_KEYWORD = re.compile(r"(properties)\.[^.]*$|([^.]*?)(\[\d+\])*$")


def assess_whole_request(exchanges: Sequence[Exchange], terms: Terms) -> Assessment:
    client, finding = exchanges[0].client, obstacle(exchanges[0])
    # A gateway that only asks us to wait has not looked at the request.
    is_blamed = finding and finding.outcome is not Outcome.ERROR and client.status != TOO_MANY_REQUESTS
    if finding and is_blamed and (flaw := _flaw_of(client)):
        message = f"{flaw}, so the gateway is not blamed for {finding.message}"
        return Assessment([blocked(Outcome.NO_EQUIVALENT, "invalid-source", message)])
    assessment = assess_request(exchanges, terms)
    for finding in assessment.findings:
        finding.detail = _detail(finding, client)
    return assessment


def _flaw_of(client: Call) -> str:
    if violations := request_of(client).violations:
        return f"the request itself is invalid ({violations[0].rule}: {violations[0].message})"
    body = json_of(client.request)
    stored = [key for key in _STORED_AT_THE_VENDOR if isinstance(body, dict) and body.get(key)]
    return f"the request's {stored[0]} names something that no gateway here has stored" if stored else ""


def _detail(finding: FindingRecord, client: Call) -> str:
    """Two refusals differ in the gateway's own words, and two schema keywords by name."""
    if not finding.blocking:
        keyword = _LAST_KEYWORD.search(finding.source_path) if finding.rule.startswith("schema.") else None
        return keyword[1] or keyword[2] if keyword else ""
    error = reply_of(client).error if succeeded(client) else None
    words = error.message if error else "" if client.status < 300 else said_by(client)
    return storable(re.sub(r"\S*\d\S*", "", words)[:_DETAIL_LENGTH].strip())


FAMILY = Family(
    name="recorded",
    stage=Stage.WHOLE_REQUESTS,
    by_default=False,
    samples=lambda traffic, route: traffic.recorded,
    assess=assess_whole_request,
)
