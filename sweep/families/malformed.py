"""`malformed`: a request that breaks its contract must get a 4xx."""

from collections.abc import Sequence

from sweep.conversation import Json, Media, ToolResult
from sweep.families.as_backend import contents_of, rules_at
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


def _assess(exchanges: Sequence[Exchange], terms: Terms) -> Assessment:
    judge = _refused_or_whole if terms.check == "refused-or-whole" else _finding
    finding = _shape(exchanges[0]) if terms.check == "error-shape" else judge(exchanges[0], terms)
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


def _refused_or_whole(exchange: Exchange, terms: Terms) -> FindingRecord | None:
    client, backend = exchange.client, forwarded(exchange)
    if not (backend and backend.status == 200 and succeeded(client)) or client.breakdown:
        return _finding(exchange, terms)
    if (backend.request.body + backend.cached).count(TOKEN) < client.request.body.count(TOKEN):
        return record(Outcome.DROPPED, "text-deleted", "the request was served without one of its texts")
    if "data:image/" in client.request.body and not _has_an_image(backend):
        rules = rules_at(backend, terms)
        if not any(
            "media.image" in fact.fields and not fact.narrows for fact in (*rules.refuses, *rules.ignores)
        ):
            return record(
                Outcome.DROPPED, "image-deleted", "the request was served, and its image is no image"
            )
    return None


def _has_an_image(call: Call) -> bool:
    events = request_of(call).events
    parts = (part for event in events if isinstance(event, ToolResult) for part in event.parts)
    return any(isinstance(each, Media) for each in (*events, *parts))


def _finding(exchange: Exchange, terms: Terms) -> FindingRecord | None:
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
    if backend and backend.status == 200 and (why := _refused_for_a_value(backend, terms)):
        message = f"the mock took what was forwarded, and the real backend would refuse it: {why}"
        return record(Outcome.NO_EQUIVALENT, "backend-accepts", message)
    return record(Outcome.ALTERED, "made-up-success", f"an invalid request got status {client.status}")


def _refused_for_a_value(backend: Call, terms: Terms) -> str:
    """As for a turn that was emptied. A key that it refuses in any request says nothing of this one."""
    contents = contents_of(backend)
    facts = rules_at(backend, terms).given(contents.request).refuses
    narrow = (fact for fact in facts if (fact.narrows or fact.layouts) and not fact.disputed)
    return next((fact.about for fact in narrow if contents.about(fact)), "")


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
