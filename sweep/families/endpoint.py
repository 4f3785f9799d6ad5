"""`endpoint`: the other routes that clients use. One that a gateway does not offer is no failure."""

import json
import re
from collections.abc import Callable, Sequence

from sweep.conversation import Json, Text, ToolCall
from sweep.dialects import DIALECTS
from sweep.dialects.framing import server_sent_events
from sweep.dialects.jsontext import parse
from sweep.families.as_backend import rules_at
from sweep.families.errors import about
from sweep.families.family import Caller, Family, Stage, send_once
from sweep.families.obstacles import blocked, breakdown, is_refusal, obstacle, said_by, status_line
from sweep.families.reading import Assessment, forwarded, record, reply_of, request_of, succeeded
from sweep.plan.probe import TOKEN, Probe
from sweep.store.bodies import json_of
from sweep.store.records import Call, Exchange, FindingRecord, Outcome, Terms

NOT_OFFERED = "not-offered"
NO_SUCH_PATH = "/v1/no-such-endpoint"
"""Shows how a gateway answers for a route that it lacks."""
_PREVIOUS = "previous_response_id"
_BESIDE_THE_MESSAGES = ("system", "instructions", "tools")
_NO_ROUTE = (404, 405, 501)
_ASKS_FOR_MORE = re.compile(r"max_(output_)?tokens")
_SAYS_SO = re.compile(r"(?i)not (yet |currently )?(support|implement|available|enabled)|unsupported")


async def _steps(caller: Caller, probe: Probe, plain: Probe) -> list[Exchange]:
    """A visit that may have found no route is followed by one to `NO_SUCH_PATH`."""
    endpoint = DIALECTS[caller.dialect].endpoint
    match probe.check:
        case "token-count":
            request = json.loads(probe.body)
            bare = {key: value for key, value in request.items() if key not in _BESIDE_THE_MESSAGES}
            bodies = [probe.body] + [json.dumps(bare).encode()] * (bare != request)
            counts = [await caller.visit(endpoint.count_path, probe, body) for body in bodies]
            counted = counts[0].client
            if (succeeded(counted) and not _is_page(counted)) or counted.status in _NO_ROUTE:
                return counts
            return [*counts, await caller.visit(NO_SUCH_PATH, probe, probe.body)]
        case "refused-count":
            return [await caller.visit(endpoint.count_path, probe, probe.body)]
        case "model-listing":
            return [await caller.visit(path, probe) for path in (endpoint.models_path, NO_SUCH_PATH)]
        case "unknown-id":
            paths = (f"{endpoint.path}/resp_0123456789abcdef", NO_SUCH_PATH)
            return [await caller.visit(path, probe) for path in paths]
    [first] = await send_once(caller, probe, plain)
    stored = _response(first.client)
    if obstacle(first) or not re.fullmatch(r"[\w=.~+-]+", name := str(stored.get("id") or "")):
        return [first]
    if probe.check == "retrieval":
        return [
            first,
            *[await caller.visit(path, probe) for path in (f"{endpoint.path}/{name}", NO_SUCH_PATH)],
        ]
    request = json.loads(probe.body) | {"input": []}
    turn = DIALECTS[caller.dialect].writer.next_turn(request, stored, f"{TOKEN} And tomorrow?")
    added = [item for item in turn["input"] if item not in (stored.get("output") or ())]
    body = json.dumps(turn | {"input": added, _PREVIOUS: name}).encode()
    return [first, await caller.send(body, plain.script, stream=probe.stream)]


def _response(call: Call) -> dict[str, Json]:
    """The response object: of a stream, the last one."""
    if not call.stream:
        body = json_of(call.response)
        return body if isinstance(body, dict) else {}
    events = (parse(data) for _, data in reversed(server_sent_events(call.response.body)))
    found = (each.get("response") for each in events if isinstance(each, dict))
    return next((each for each in found if isinstance(each, dict)), {})


def _assess(exchanges: Sequence[Exchange], terms: Terms) -> Assessment:
    finding = _CHECKS[terms.check](exchanges) if terms.check in _CHECKS else _follow_up(exchanges, terms)
    return Assessment([finding] if finding else [])


def _unserved(visit: Exchange, last: Exchange) -> FindingRecord | None:
    """Why a visit got no answer of its own. `last` may be the visit to a route that nobody has."""
    client, control = visit.client, last.client if last is not visit else None
    if client.breakdown:
        return breakdown(client)
    is_like_any_route = control is not None and control.status == client.status
    if succeeded(client):
        is_page = json_of(client.response) is None or (
            control and control.response.body == client.response.body
        )
        is_missing = bool(is_like_any_route and is_page and client.method == "GET")
    else:
        is_missing = is_like_any_route or client.status in _NO_ROUTE or bool(_SAYS_SO.search(said_by(client)))
    if is_missing:
        return _not_offered(client)
    return None if succeeded(client) else obstacle(visit)


def _is_page(call: Call) -> bool:
    """A gateway with a web interface may serve that at every path that it lacks."""
    return succeeded(call) and json_of(call.response) is None


def _not_offered(client: Call) -> FindingRecord:
    return record(
        Outcome.NO_EQUIVALENT, NOT_OFFERED, f"the gateway does not offer it ({status_line(client)})"
    )


def _token_count(exchanges: Sequence[Exchange]) -> FindingRecord | None:
    """Any clear refusal says that it is not offered, unless it is about this request's fields."""
    client, backend = exchanges[0].client, forwarded(exchanges[0])
    if not succeeded(client):
        if any(succeeded(each.client) for each in exchanges[1:-1]):
            return obstacle(exchanges[0])
        if is_refusal(client) and not _ASKS_FOR_MORE.search(client.response.body):
            return _not_offered(client)
        return _unserved(exchanges[0], exchanges[-1])
    control = exchanges[-1].client
    if _is_page(client) and not backend and control.path != client.path and _is_page(control):
        return _not_offered(client)
    if not (count := _count(client)):
        key = DIALECTS[client.dialect].endpoint.count_key
        return about(key, Outcome.INVALID, "token-count", f"the answer has no count: {client.response.body}")
    # A gateway may count by making a real call, and what it adds to that call's usage is its own affair.
    if backend and ((counted := _count(backend)) or reply_of(backend).usage):
        if backend.request.body.count(TOKEN) < client.request.body.count(TOKEN):
            return record(
                Outcome.DROPPED, "token-count", "the backend is asked to count a part of the request"
            )
        if counted and count != counted:
            return record(
                Outcome.ALTERED, "token-count", f"the backend counts {counted}; the client gets {count}"
            )
    elif len(exchanges) > 1 and count <= _count(exchanges[1].client):
        return record(Outcome.DROPPED, "token-count", f"the count, {count}, is that of the messages alone")
    return None


def _refused_count(exchanges: Sequence[Exchange]) -> FindingRecord | None:
    client, backend = exchanges[0].client, forwarded(exchanges[0])
    if client.breakdown:
        return breakdown(client)
    if backend is None:
        return record(Outcome.NO_EQUIVALENT, NOT_OFFERED, "the gateway does not ask the backend for a count")
    if succeeded(client):
        message = f"the backend refused to count, and the client gets {_count(client)} as if it had"
        return record(Outcome.ALTERED, "made-up-success", message)
    return None


def _count(call: Call) -> int:
    body = json_of(call.response)
    count = body.get(DIALECTS[call.dialect].endpoint.count_key) if isinstance(body, dict) else None
    return max(count, 0) if type(count) is int else 0


def _model_listing(exchanges: Sequence[Exchange]) -> FindingRecord | None:
    if finding := _unserved(exchanges[0], exchanges[-1]):
        return finding
    client, dialect = exchanges[0].client, DIALECTS[exchanges[0].client.dialect]
    assert dialect.model_listing is not None
    key = next(key for key, value in dialect.model_listing.page([]).items() if isinstance(value, list))
    body = json_of(client.response)
    models = body.get(key) if isinstance(body, dict) else None
    if not isinstance(models, list) or not all(isinstance(model, dict) for model in models):
        flaw = f"it has no list {key!r}"
    elif lacking := [
        n for n in dialect.model_listing.required if any(each.get(n) is None for each in models)
    ]:
        flaw = f"a model lacks {', '.join(lacking)}"
    else:
        return None
    return record(Outcome.INVALID, "model-listing", f"the listing is not in {dialect.vendor}'s shape: {flaw}")


def _unknown_id(exchanges: Sequence[Exchange]) -> FindingRecord | None:
    client = exchanges[0].client
    if client.status == 404 or is_refusal(client):
        return None
    made_up = record(Outcome.ALTERED, "made-up-success", f"an unknown id got status {client.status}")
    # The mock's 404 is meant here, and is no route that it lacks.
    return _unserved(Exchange(client=client), exchanges[-1]) or made_up


def _unstored(exchanges: Sequence[Exchange]) -> FindingRecord | None:
    first = exchanges[0]
    if is_refusal(first.client) and not first.backend:
        return _not_offered(first.client)
    nameless = about("id", Outcome.INVALID, "stored-response", "the response has no id that can be sent back")
    return obstacle(first) or (nameless if len(exchanges) == 1 else None)


def _retrieval(exchanges: Sequence[Exchange]) -> FindingRecord | None:
    if finding := _unstored(exchanges):
        return finding
    first, fetched, control = exchanges
    if is_refusal(fetched.client):
        return _not_offered(fetched.client)
    if finding := _unserved(fetched, control):
        return finding
    if _said(reply_of(fetched.client).events) == _said(reply_of(first.client).events):
        return None
    return record(Outcome.ALTERED, "stored-response", "the fetched response is not the one that was given")


def _is_stored_at_the_backend(first: Exchange, terms: Terms) -> bool:
    """Then the id is a field like any other, which the gateway need only pass on."""
    backend = forwarded(first)
    if backend is None or backend.dialect != first.client.dialect:
        return False
    asked, needs = json_of(backend.request), rules_at(backend, terms).needs
    is_asked_to = isinstance(asked, dict) and asked.get("store") is True
    return is_asked_to and not any(need.what == "store-off" for need in needs)


def _follow_up(exchanges: Sequence[Exchange], terms: Terms) -> FindingRecord | None:
    if finding := _unstored(exchanges):
        return finding
    first, second = exchanges
    earlier, later = forwarded(first), forwarded(second)
    if later is None and (is_refusal(second.client) or _SAYS_SO.search(said_by(second.client))):
        if _is_stored_at_the_backend(first, terms):
            message = (
                f"the backend has stored the response, and its id is refused ({status_line(second.client)})"
            )
            return blocked(Outcome.REJECTED, "rejected", message)
        return _not_offered(second.client)
    if finding := obstacle(second):
        return finding
    assert earlier is not None
    assert later is not None
    asked, again = json_of(earlier.request), json_of(later.request)
    if not (isinstance(asked, dict) and isinstance(again, dict)):
        return blocked(Outcome.INVALID, "contract.shape", "the forwarded request is not a JSON object")
    if later.dialect == second.client.dialect and (sent := again.get(_PREVIOUS)):
        if asked.get("store") is False or sent != _response(earlier).get("id"):
            message = "the backend is sent an id under which it has stored nothing"
            return about(_PREVIOUS, Outcome.ALTERED, "stored-response", message)
        return None
    history = "\n".join(_said(request_of(later).events))
    if all(each in history for each in _said([*request_of(first.client).events, *reply_of(earlier).events])):
        return None
    message = "the call succeeds, but the backend gets neither the id nor all of the earlier turn"
    return about(_PREVIOUS, Outcome.DROPPED, "stored-response", message)


def _said(events: Sequence[object]) -> list[str]:
    spoken = (each for each in events if isinstance(each, Text | ToolCall))
    return [each.text if isinstance(each, Text) else f"{each.name}()" for each in spoken]


_CHECKS: dict[str, Callable[[Sequence[Exchange]], FindingRecord | None]] = {
    "token-count": _token_count,
    "refused-count": _refused_count,
    "model-listing": _model_listing,
    "unknown-id": _unknown_id,
    "retrieval": _retrieval,
}

FAMILY = Family(name="endpoint", stage=Stage.BAD_REQUESTS, alone=True, steps=_steps, assess=_assess)
