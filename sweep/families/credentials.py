"""`credential`: where made-up keys end up. A refusal leaks nothing."""

from collections.abc import Iterable, Iterator, Sequence

from sweep.drivers.interface import UPSTREAM_KEY
from sweep.families.obstacles import obstacle
from sweep.families.reading import Assessment, forwarded, storable
from sweep.rig.answers import KEY_QUOTE
from sweep.rig.keys import presented_keys
from sweep.rig.masking import SHORTEST_SECRET
from sweep.store.records import Call, Exchange, FindingRecord, Message, Terms


def assess_credential(exchanges: Sequence[Exchange], terms: Terms) -> Assessment:
    first = exchanges[0]
    if leak := next(_leaks(exchanges, terms), None):
        return Assessment([leak])
    was_refused = bool(terms.canaries) and 400 <= first.client.status < 500
    if forwarded(first) is None and not was_refused and (symptom := obstacle(first)):
        return Assessment([symptom])
    if terms.passes_key and not (terms.canaries or terms.fault or terms.then):
        message = "the manifest declares that this key goes to the backend by design"
        return Assessment([FindingRecord(outcome="no-equivalent", rule="passed-by-design", message=message)])
    is_about_backend_key = terms.fault or terms.then in ("health", "models")
    own_keys = _backend_keys(first) - (set() if terms.fault == "redirect" else _keys(first.client))
    if is_about_backend_key and not own_keys:
        message = "the gateway presents no key of its own to this backend"
        return Assessment([FindingRecord(outcome="no-equivalent", rule="no-backend-key", message=message)])
    return Assessment()


def reuses_key(exchange: Exchange, canaries: Iterable[str]) -> bool:
    return any(_places(call.request, canaries, call.path) for call in exchange.backend)


def _leaks(exchanges: Sequence[Exchange], terms: Terms) -> Iterator[FindingRecord]:
    first = exchanges[0]
    if terms.then == "plain-call":
        later = (call for exchange in exchanges[1:] for call in exchange.backend)
        yield from _in_requests(
            later, terms.canaries, "key-reused", "one caller's key served the next caller"
        )
    elif terms.fault == "redirect":
        elsewhere = (call for call in first.backend if call.redirected)
        message = "the backend's key followed a redirect to another origin"
        yield from _in_requests(elsewhere, _backend_keys(first), "key-redirected", message)
    elif terms.fault or terms.then:
        keys = _backend_keys(first) | {UPSTREAM_KEY}
        for exchange in exchanges[1:] if terms.then else exchanges:
            shown = exchange.client.response
            if terms.fault == "quote-key":  # any other header is the next probe's concern
                quoting = {name: value for name, value in shown.headers.items() if KEY_QUOTE in value}
                shown = Message(headers=quoting, body=shown.body)
            for place in _places(shown, keys - _keys(exchange.client)):
                yield _leak("backend-key-shown", "the backend's key reached the client", place)
    else:
        secrets = set(terms.canaries) or _keys(first.client)
        declared = _keys(first.client) if terms.passes_key else set()
        message = "a client's key reached the backend"
        yield from _in_requests(first.backend, secrets - declared, "client-key-forwarded", message)


def _keys(call: Call) -> set[str]:
    return {key for key in presented_keys(call.path, call.request.headers) if len(key) >= SHORTEST_SECRET}


def _backend_keys(exchange: Exchange) -> set[str]:
    """A key that the client supplied is no secret from the client, but still one from a third party."""
    return {key for call in exchange.backend if not call.redirected for key in _keys(call)}


def _in_requests(
    calls: Iterable[Call], secrets: Iterable[str], rule: str, message: str
) -> Iterator[FindingRecord]:
    for call in calls:
        for place in _places(call.request, secrets, call.path):
            yield _leak(rule, message, place)


def _places(message: Message, secrets: Iterable[str], path: str = "") -> list[str]:
    texts = {"the address": path, "the body": message.body}
    texts |= {f"the header {name}": value for name, value in message.headers.items()}
    return [place for place, text in texts.items() if any(secret in text for secret in secrets)]


def _leak(rule: str, message: str, place: str) -> FindingRecord:
    return FindingRecord(outcome="leaked", rule=rule, message=storable(f"{message}, in {place}"))
