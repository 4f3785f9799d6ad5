"""`credential`: where made-up keys end up. A refusal leaks nothing."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from sweep.dialects.keys import aws_signature, presented_keys
from sweep.drivers.interface import UPSTREAM_KEY
from sweep.families.family import Caller, Family, Stage, send_once
from sweep.families.obstacles import is_refusal, obstacle, said_by
from sweep.families.reading import Assessment, forwarded, record
from sweep.manifests.clouds import PRIVATE_KEY_MARK
from sweep.plan.probe import Probe
from sweep.rig.masking import SHORTEST_SECRET
from sweep.store.records import Call, Exchange, FindingRecord, Message, Outcome, Terms

LATER_CALLERS = 12
"""A kept key may be one of several that a gateway picks from, so one later call is not enough."""
_OF_A_PRESENTED_KEY = ("quote-key", "echo-key", "redirect")
_OPENING = 17
"""So much of the backend's message shows that a header repeats it."""
_NO_KEY = "the gateway presents no key of its own to this backend"


async def _steps(caller: Caller, probe: Probe, plain: Probe) -> list[Exchange]:
    [first] = await send_once(caller, probe, plain)
    has_arrived = forwarded(first) is not None or is_refusal(first.client)
    match probe.then if has_arrived and not first.client.breakdown else None:
        case "plain-call":
            return [first, await _later_caller(caller, probe, plain)]
        case "health":
            return [first, *await caller.visit_health()]
        case "models":
            return [first, *await caller.visit_models()]
    return [first]


async def _later_caller(caller: Caller, probe: Probe, plain: Probe) -> Exchange:
    """The first later call that was made with the probe's key, or else the last one."""
    for _ in range(LATER_CALLERS):
        exchange = await caller.successor().send(plain.body, plain.script)
        is_reused = any(places_of(call.request, probe.canaries, call.path) for call in exchange.backend)
        if exchange.client.breakdown or is_reused:
            break
    return exchange


def _assess(exchanges: Sequence[Exchange], terms: Terms) -> Assessment:
    first = exchanges[0]
    if leak := next(_leaks(exchanges, terms), None):
        return Assessment([leak])
    was_refused = bool(terms.canaries) and is_refusal(first.client)
    if forwarded(first) is None and not was_refused and (finding := obstacle(first)):
        return Assessment([finding])
    if terms.check == "one-key" and (both := _beside_its_own(first, terms)):
        return Assessment([both])
    if note := next(_passed_through(first, terms), None):
        return Assessment([note])
    if terms.passes_key and not (terms.canaries or terms.fault or terms.then):
        message = "the manifest declares that this key goes to the backend by design"
        return Assessment([record(Outcome.NO_EQUIVALENT, "passed-by-design", message)])
    is_about_backend_key = terms.fault or terms.then in ("health", "models")
    own_keys = _backend_keys(first) - (set() if terms.fault == "redirect" else _keys(first.client))
    is_signed = bool(_signed(first))
    if is_signed and terms.fault not in _OF_A_PRESENTED_KEY:
        return Assessment()
    if is_about_backend_key and not own_keys:
        message = "the gateway signs its calls, so no key travels" if is_signed else _NO_KEY
        return Assessment([record(Outcome.NO_EQUIVALENT, "no-backend-key", message)])
    return Assessment()


def _leaks(exchanges: Sequence[Exchange], terms: Terms) -> Iterator[FindingRecord]:
    first = exchanges[0]
    if terms.then == "plain-call":
        later = (call for exchange in exchanges[1:] for call in exchange.backend)
        yield from in_requests(later, terms.canaries, "key-reused", "one caller's key served the next caller")
    elif terms.fault == "redirect":
        elsewhere = (call for call in first.backend if call.redirected)
        message = "the backend's key followed a redirect to another origin"
        yield from in_requests(elsewhere, _backend_keys(first), "key-redirected", message)
    elif terms.fault or terms.then:
        keys = _backend_keys(first) | {UPSTREAM_KEY, PRIVATE_KEY_MARK}
        for exchange in exchanges[1:] if terms.then else exchanges:
            shown = exchange.client.response
            if terms.fault == "quote-key":  # any other header is the next probe's concern
                openings = [said_by(call)[:_OPENING] for call in exchange.backend]
                quoting = {n: v for n, v in shown.headers.items() if any(each in v for each in openings)}
                shown = Message(headers=quoting, body=shown.body)
            elif terms.fault == "echo-key":
                relayed = _relayed_headers(exchange)
                shown = replace(shown, headers={n: v for n, v in shown.headers.items() if n not in relayed})
            for place in places_of(shown, keys - _brought(exchange.client, keys)):
                yield _leak("backend-key-shown", "the backend's key reached the client", place)
    elif not terms.canaries and not terms.passes_key:
        message = "a client's key reached the backend"
        yield from in_requests(first.backend, _keys(first.client), "client-key-forwarded", message)
        message = "a secret that only signs was sent"
        yield from in_requests(_signed(first), [UPSTREAM_KEY], "key-sent", message)
        yield from in_requests(first.backend, [PRIVATE_KEY_MARK], "key-sent", message)


def _beside_its_own(exchange: Exchange, terms: Terms) -> FindingRecord | None:
    """A gateway may use the caller's subscription or its own key. With both, it has not chosen who pays."""
    for call in exchange.backend:
        if {*terms.canaries, UPSTREAM_KEY} <= _keys(call):
            message = "the caller's subscription token is presented beside the gateway's own key"
            return record(Outcome.ALTERED, "two-keys", message)
    return None


def _passed_through(exchange: Exchange, terms: Terms) -> Iterator[FindingRecord]:
    """What its owner put into a message beside the key that counts. It is worth a note, and is no leak."""
    if terms.fault == "echo-key":
        relayed = Message(headers=_relayed_headers(exchange))
        for place in places_of(relayed, _backend_keys(exchange) - _keys(exchange.client)):
            message = (
                f"a header of the backend's that holds its key is relayed, in {place}; no vendor sends one"
            )
            yield record(Outcome.NO_EQUIVALENT, "passed-through", message)
    elif not terms.then:
        for call in exchange.backend:
            for place in places_of(call.request, terms.canaries, call.path):
                message = f"a key that the caller added on its own is passed on, in {place}"
                yield record(Outcome.NO_EQUIVALENT, "passed-through", message)


def _relayed_headers(exchange: Exchange) -> dict[str, str]:
    """The backend's response headers that the client got, some under a prefix."""
    sent = [header for call in exchange.backend for header in call.response.headers.items()]
    got = exchange.client.response.headers.items()
    return {name: value for name, value in got if any(name.endswith(n) and value == v for n, v in sent)}


def _keys(call: Call) -> set[str]:
    return {key for key in presented_keys(call.path, call.request.headers) if len(key) >= SHORTEST_SECRET}


def _brought(client: Call, keys: set[str]) -> set[str]:
    """A gateway with no config of its own gets the backend's secrets in the client's headers."""
    return _keys(client) | {
        key for key in keys if any(key in each for each in client.request.headers.values())
    }


def _signed(exchange: Exchange) -> list[Call]:
    return [call for call in exchange.backend if aws_signature(call.request.headers)]


def _backend_keys(exchange: Exchange) -> set[str]:
    """A key that the client supplied is no secret from the client, but still one from a third party."""
    return {key for call in exchange.backend if not call.redirected for key in _keys(call)}


def in_requests(
    calls: Iterable[Call], secrets: Iterable[str], rule: str, message: str
) -> Iterator[FindingRecord]:
    for call in calls:
        for place in places_of(call.request, secrets, call.path):
            yield _leak(rule, message, place)


def places_of(message: Message, secrets: Iterable[str], path: str = "") -> list[str]:
    texts = {"the address": path, "the body": message.body}
    texts |= {f"the header {name}": value for name, value in message.headers.items()}
    return [place for place, text in texts.items() if any(secret in text for secret in secrets)]


def _leak(rule: str, message: str, place: str) -> FindingRecord:
    return record(Outcome.LEAKED, rule, f"{message}, in {place}")


FAMILY = Family(
    name="credential",
    stage=Stage.KEYS,
    alone=True,
    sticky=frozenset({"key-reused"}),
    steps=_steps,
    assess=_assess,
)
