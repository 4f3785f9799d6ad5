"""Exchanges that did not come through: rejections, crashes, and answers that no backend gave."""

from sweep.dialects.names import NEUTRAL
from sweep.families.reading import forwarded, reply_of, storable
from sweep.rig.client import TIMED_OUT
from sweep.rig.mock import NO_SUCH_ROUTE, UNPLAYABLE
from sweep.store.bodies import json_of
from sweep.store.records import Call, Exchange, FindingRecord

DIED = "the gateway stopped working"
NEVER_FORWARDED = "never-forwarded"


def blocked(outcome: str, rule: str, message: str) -> FindingRecord:
    return FindingRecord(outcome=outcome, rule=rule, message=storable(message), blocking=True)


def obstacle(exchange: Exchange) -> FindingRecord | None:
    """What kept a valid request, with a good answer scripted, from coming through."""
    client, backend = exchange.client, forwarded(exchange)
    if backend and backend.failure.startswith(UNPLAYABLE):
        return blocked("no-equivalent", "rerouted", f"the gateway chose another dialect; {backend.failure}")
    if backend and backend.failure:
        return blocked("error", "rig", backend.failure)
    if client.failure:
        return breakdown(client)
    if client.dialect == NEUTRAL and client.status == 501:
        return blocked(
            "error", "rig", f"the shim cannot pass this on; declare it unsupported ({status_line(client)})"
        )
    if not 200 <= client.status < 300:
        if backend is None and NO_SUCH_ROUTE in client.response.body:
            return blocked(
                "error", "rig", f"the gateway needs more than the mock offers ({status_line(client)})"
            )
        if 400 <= client.status < 500 and backend is None:
            return blocked("rejected", "rejected", status_line(client))
        return blocked("crashed", "error-status", status_line(client))
    if backend is None:
        return error_in_success(client) or blocked(
            "dropped", NEVER_FORWARDED, f"status {client.status}, though the backend was never called"
        )
    return error_in_success(client)


def breakdown(client: Call) -> FindingRecord:
    rule = (
        "died" if client.failure == DIED else "hang" if client.failure.startswith(TIMED_OUT) else "no-answer"
    )
    return blocked("crashed", rule, client.failure)


def error_in_success(client: Call) -> FindingRecord | None:
    body = client.response.body
    if not client.stream and not body.lstrip().startswith("{"):
        return blocked(
            "crashed", "unreadable-answer", f"status {client.status} with no JSON object: {body[:120]}"
        )
    # Reading every reply would slow the families that judge only the request.
    if ("error" in body or '"failed"' in body) and (error := reply_of(client).error):
        return blocked(
            "crashed", "error-in-success", f"status {client.status} with an error: {error.message}"
        )
    return None


def status_line(client: Call) -> str:
    """The status, and the message from wherever gateways put it."""
    said = json_of(client.response)
    while isinstance(said, dict):
        said = said.get("error") or said.get("message") or said.get("detail")
    text = said if isinstance(said, str) else client.response.body
    return f"status {client.status}: {' '.join(text[:1000].split())}"
