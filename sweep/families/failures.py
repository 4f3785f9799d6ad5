"""`fault` and `malformed`: the client must learn of the failure."""

import re
from collections.abc import Sequence

from sweep.dialects.names import ANTHROPIC, CHAT
from sweep.families.obstacles import blocked, breakdown, error_in_success, obstacle, status_line
from sweep.families.reading import Assessment, forwarded, reply_of, request_of, storable, succeeded
from sweep.oracle.judge import compare_requests
from sweep.store.bodies import json_of
from sweep.store.records import Call, Exchange, FindingRecord, Terms

_CLOSING_EVENTS = {
    ANTHROPIC: re.compile(r'"type"\s*:\s*"message_stop"'),
    CHAT: re.compile(r"^data: ?\[DONE\]", re.MULTILINE),
}
_GOOD_FINISH = re.compile(
    r'"(stop_reason|finish_reason|finishReason|done_reason)"\s*:\s*"(end_turn|stop|STOP)"'
    r'|"type"\s*:\s*"response\.completed"'
)
_TOO_MANY_REQUESTS = 429


def assess_fault(exchanges: Sequence[Exchange], terms: Terms) -> Assessment:
    client, backend = exchanges[0].client, forwarded(exchanges[0])
    if backend is None or backend.failure:
        symptom = obstacle(exchanges[0])
    elif client.failure:
        # Breaking off is a fair way to pass on an answer that broke off; a hang or a death never is.
        symptom = breakdown(client)
        symptom = None if symptom.rule == "no-answer" and backend.status == 200 else symptom
    elif backend.status != 200:
        symptom = _relayed_status(client, backend)
    else:
        symptom = _relayed_break(client, terms.fault)
    return Assessment([symptom] if symptom else [])


def _loss(outcome: str, rule: str, message: str) -> FindingRecord:
    return FindingRecord(outcome=outcome, rule=rule, message=storable(message))


def _relayed_status(client: Call, backend: Call) -> FindingRecord | None:
    if succeeded(client):
        if client.stream and reply_of(client).error:
            return None
        return _loss("altered", "made-up-success", f"the backend's {backend.status} became a {client.status}")
    if _kind_of_status(client.status) != _kind_of_status(backend.status):
        message = (
            f"the backend's {backend.status} became a {client.status}, which a client retries differently"
        )
        return _loss("altered", "status-class", message)
    if "retry-after" in backend.response.headers and "retry-after" not in client.response.headers:
        return _loss("dropped", "retry-after", "the Retry-After header did not reach the client")
    return None


def _kind_of_status(status: int) -> int:
    return status if status == _TOO_MANY_REQUESTS else status // 100


def _relayed_break(client: Call, fault: str) -> FindingRecord | None:
    if not succeeded(client):
        return None
    reply = reply_of(client)
    if reply.error:
        is_closed_as_success = _GOOD_FINISH.search(client.response.body)  # readers stop at an error
        message = "the error is passed on, but the same stream also ends as a success"
        return _loss("altered", "made-up-success", message) if is_closed_as_success else None
    if client.stream:
        closing = _CLOSING_EVENTS.get(client.dialect)
        looks_whole = not reply.cut or bool(closing and closing.search(client.response.body))
    else:
        looks_whole = json_of(client.response) is not None
    if looks_whole:
        return _loss(
            "altered", "made-up-success", "the backend's answer failed, and the client's ends as a success"
        )
    if fault == "error-event":
        return _loss("dropped", "error-event", "the error event is gone; the stream just stops")
    return None


def assess_malformed(exchanges: Sequence[Exchange], terms: Terms) -> Assessment:
    client, backend = exchanges[0].client, forwarded(exchanges[0])
    if client.failure:
        return Assessment([breakdown(client)])
    if 400 <= client.status < 500:
        return Assessment()
    if not succeeded(client):
        return Assessment([blocked("crashed", "error-status", status_line(client))])
    if symptom := error_in_success(client):
        return Assessment([symptom])
    if backend and backend.status == 200 and _is_faithful(client, backend):
        message = f"it was forwarded faithfully, and {backend.dialect} has no rule against it"
        return Assessment([_loss("no-equivalent", "backend-accepts", message)])
    return Assessment([_loss("altered", "made-up-success", f"an invalid request got status {client.status}")])


def _is_faithful(client: Call, backend: Call) -> bool:
    if client.dialect == backend.dialect or not isinstance(json_of(client.request), dict):
        return False
    source, target = request_of(client), request_of(backend)
    return not compare_requests(source, target, client.dialect, backend.dialect).losses
