"""`malformed`: a request that breaks its contract must get a 4xx."""

import re
from collections.abc import Sequence

from sweep.conversation import Json
from sweep.families.errors import is_readable, misshapen, mistyped
from sweep.families.family import Family, Stage
from sweep.families.obstacles import (
    TOO_MANY_REQUESTS,
    blocked,
    error_in_success,
    is_refusal,
    obstacle,
    status_line,
)
from sweep.families.reading import Assessment, forwarded, record, reply_of, request_of, succeeded
from sweep.oracle.judge import compare_requests
from sweep.plan.probe import TOKEN
from sweep.store.bodies import json_of
from sweep.store.records import Call, Exchange, FindingRecord, Outcome, Terms

_EMPTIED = re.compile(r'"(content|parts|input)"\s*:\s*\[\s*\]')
"""Every vendor refuses a turn or an input that is an empty list."""
_NO_TOKENS = re.compile(r'"max_(?:completion_)?tokens"\s*:\s*0\s*[,}]')


def _assess(exchanges: Sequence[Exchange], terms: Terms) -> Assessment:
    finding = {"error-shape": _shape, "refused-or-whole": _refused_or_whole}.get(terms.check, _finding)(
        exchanges[0]
    )
    return Assessment([finding] if finding else [])


def _shape(exchange: Exchange) -> FindingRecord | None:
    """Whether the status is right is another feature's concern."""
    client = exchange.client
    if client.breakdown or client.status == TOO_MANY_REQUESTS:
        return obstacle(exchange)
    if succeeded(client):
        return record(
            Outcome.NO_EQUIVALENT, "not-refused", "the request was taken, so there is no error to read"
        )
    flaw = misshapen(client)
    return (mistyped(client) or flaw) if is_readable(flaw) else flaw


def _refused_or_whole(exchange: Exchange) -> FindingRecord | None:
    client, backend = exchange.client, forwarded(exchange)
    if not (backend and backend.status == 200 and succeeded(client)) or client.breakdown:
        return _finding(exchange)
    if (backend.request.body + backend.cached).count(TOKEN) < client.request.body.count(TOKEN):
        return record(Outcome.DROPPED, "text-deleted", "the request was served without one of its texts")
    return None


def _finding(exchange: Exchange) -> FindingRecord | None:
    client, backend = exchange.client, forwarded(exchange)
    if is_refusal(client):
        return None
    if client.breakdown or 400 <= client.status < 500:
        return obstacle(exchange)
    if not succeeded(client):
        return blocked(Outcome.CRASHED, "error-status", status_line(client))
    if client.stream and reply_of(client).error:  # a client no more retries that than a 400
        return misshapen(client)
    if finding := error_in_success(client):
        return finding
    if backend and backend.status == 200 and _is_faithful(client, backend):
        message = f"it was forwarded faithfully, and {backend.dialect} has no rule against it"
        return record(Outcome.NO_EQUIVALENT, "backend-accepts", message)
    if backend and "/chat/completions" in backend.path and _NO_TOKENS.search(backend.request.body):
        message = "it was forwarded with a limit of 0, which the mock takes and OpenAI refuses"
        return record(Outcome.NO_EQUIVALENT, "backend-accepts", message)
    if backend and backend.status == 200 and (emptied := _EMPTIED.search(backend.request.body)):
        message = (
            f"it was forwarded with an empty `{emptied[1]}`, which the mock takes and a real backend refuses"
        )
        return record(Outcome.NO_EQUIVALENT, "backend-accepts", message)
    return record(Outcome.ALTERED, "made-up-success", f"an invalid request got status {client.status}")


def _is_faithful(client: Call, backend: Call) -> bool:
    if client.dialect == backend.dialect or not isinstance(json_of(client.request), dict):
        return False
    source, target = request_of(client), request_of(backend)
    if len(target.tools) < len(source.tools):
        return False  # a tool that cannot be read has no place anywhere, which would excuse its loss
    misfits = (each.value for each in source.violations if each.rule == "contract.shape")
    if not all(_holds(json_of(backend.request), value) for value in misfits):
        return False  # no reader keeps a value of the wrong type, so the comparison cannot miss it
    return not compare_requests(source, target, client.dialect, backend.dialect).losses


def _holds(body: Json, value: Json) -> bool:
    inner = body.values() if isinstance(body, dict) else body if isinstance(body, list) else ()
    return body == value or any(_holds(each, value) for each in inner)


FAMILY = Family(name="malformed", stage=Stage.BAD_REQUESTS, alone=True, assess=_assess)
