"""`fault`: the client must learn of the backend's failure."""

import re
from collections.abc import Sequence

from sweep.dialects import DIALECTS
from sweep.families.family import Family, Stage
from sweep.families.obstacles import (
    TOO_MANY_REQUESTS,
    breakdown,
    obstacle,
)
from sweep.families.reading import Assessment, forwarded, record, reply_of, succeeded
from sweep.store.bodies import json_of
from sweep.store.records import Breakdown, Call, Exchange, FindingRecord, Outcome, Terms

_GOOD_FINISH = re.compile(
    r'"(stop_reason|finish_reason|finishReason|done_reason)"\s*:\s*"(end_turn|stop|STOP)"'
    r'|"type"\s*:\s*"response\.completed"'
)


def _assess(exchanges: Sequence[Exchange], terms: Terms) -> Assessment:
    client, backend = exchanges[0].client, forwarded(exchanges[0])
    if backend is None or backend.breakdown:
        finding = obstacle(exchanges[0])
    elif client.breakdown:
        # Breaking off is a fair way to pass on an answer that broke off; a hang or a death never is.
        is_fair = client.breakdown is Breakdown.NO_ANSWER and backend.status == 200
        finding = None if is_fair else breakdown(client)
    elif backend.status != 200:
        finding = _relayed_status(client, backend)
    else:
        finding = _relayed_break(client, terms.fault)
    return Assessment([finding] if finding else [])


def _relayed_status(client: Call, backend: Call) -> FindingRecord | None:
    if succeeded(client):
        if client.stream and reply_of(client).error:
            return None
        return record(
            Outcome.ALTERED, "made-up-success", f"the backend's {backend.status} became a {client.status}"
        )
    if _kind_of_status(client.status) != _kind_of_status(backend.status):
        message = (
            f"the backend's {backend.status} became a {client.status}, which a client retries differently"
        )
        return record(Outcome.ALTERED, "status-class", message)
    if "retry-after" in backend.response.headers and "retry-after" not in client.response.headers:
        return record(Outcome.DROPPED, "retry-after", "the Retry-After header did not reach the client")
    return None


def _kind_of_status(status: int) -> int:
    return status if status == TOO_MANY_REQUESTS else status // 100


def _relayed_break(client: Call, fault: str) -> FindingRecord | None:
    if not succeeded(client):
        return None
    reply = reply_of(client)
    if reply.error:
        is_closed_as_success = _GOOD_FINISH.search(client.response.body)  # readers stop at an error
        message = "the error is passed on, but the same stream also ends as a success"
        return record(Outcome.ALTERED, "made-up-success", message) if is_closed_as_success else None
    if client.stream:
        closing = DIALECTS[client.dialect].marks.closing_event
        looks_whole = not reply.cut or bool(closing and re.search(closing, client.response.body))
    else:
        looks_whole = json_of(client.response) is not None
    if looks_whole:
        return record(
            Outcome.ALTERED,
            "made-up-success",
            "the backend's answer failed, and the client's ends as a success",
        )
    if fault == "error-event":
        return record(Outcome.DROPPED, "error-event", "the error event is gone; the stream just stops")
    return None


FAMILY = Family(name="fault", stage=Stage.BACKEND_ERRORS, alone=True, assess=_assess)
