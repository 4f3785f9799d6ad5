"""`transport`: what no body shows. Each probe's `check` says what is done and judged."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from urllib.parse import unquote

from sweep.backends.registry import backend_at, backend_named
from sweep.backends.sending import asks_for_usage
from sweep.conversation import Reasoning, Text
from sweep.dialects import DIALECTS
from sweep.dialects.framing import server_sent_events
from sweep.dialects.jsontext import parse
from sweep.families.as_backend import rules_at
from sweep.families.errors import about
from sweep.families.family import Caller, Family, Stage, send_once
from sweep.families.hosted import flaws_for_host, listed, misplaced_key
from sweep.families.model_names import compare_names, under_each_name
from sweep.families.obstacles import is_refusal, obstacle
from sweep.families.reading import Assessment, forwarded, record, reply_of, request_of, succeeded
from sweep.families.reply import judge_reply
from sweep.oracle.judge import compare_requests
from sweep.plan.probe import TOKEN, Probe
from sweep.store.bodies import json_of
from sweep.store.records import Call, Exchange, FindingRecord, Observed, Outcome, Terms

CROWD = 3
_OF_NAMES = ("newer-models", "refusing-models", "abler-models", "unknown-model")
_IMITATES_NOBODY = "OpenAI"
"""The other vendors also serve a dialect that is not their own."""
_ANOTHER_CALLER = re.compile(rf"(?!{TOKEN})ref\d{{10}}")
_WORTH_TELLING = re.compile("ratelimit|request-id")
_MODEL_NAME = re.compile(r'"model(?:Version)?":\s*"([^"]*)"')

Findings = Iterator[FindingRecord]


async def _steps(caller: Caller, probe: Probe, plain: Probe) -> list[Exchange]:
    if probe.check in _OF_NAMES:
        return await under_each_name(caller, probe, plain)
    endpoint = DIALECTS[caller.dialect].endpoint
    match probe.check:
        case "beta-query":
            return [await caller.visit(f"{endpoint.path}?beta=true", probe, probe.body)]
        case "json-array":
            path = endpoint.fill_path(endpoint.path, "{model}", True).partition("?")[0]
            return [await caller.visit(path, probe, probe.body)]
        case "answer-headers":
            [first] = await send_once(caller, probe, plain)
            if obstacle(first) or not _hidden_header(first):
                return [first]
            body = json.dumps(json.loads(plain.body) | {"stream": not probe.stream}).encode()
            return [first, await caller.successor().send(body, probe.script, stream=not probe.stream)]
        case "promptness":
            return [await caller.watch(probe)]
        case "leaving" | "leaving-early":
            return [await caller.leave(probe)]
        case "isolation":
            [first] = await send_once(caller, probe, plain)
            if obstacle(first):
                return [first]
            crowd = await caller.crowd(probe, CROWD)
            return [first, *crowd, await caller.successor().send(plain.body, plain.script)]
    return await send_once(caller, probe, plain)


def _assess(exchanges: Sequence[Exchange], terms: Terms) -> Assessment:
    if terms.check in _OF_NAMES:
        return Assessment(compare_names(exchanges, terms))
    first = exchanges[0]
    if first.observed is Observed.CALL_ENDED:
        return Assessment()
    if first.observed is Observed.CALL_WENT_ON:
        return Assessment([record(Outcome.DROPPED, "call-goes-on", first.observed.value)])
    if terms.check == "isolation" and (mixed := next(_mixed_up(exchanges), None)):
        return Assessment([mixed])
    if terms.check == "json-array" and first.backend and succeeded(first.client):
        return Assessment(list(_json_array(first.client)))
    if terms.check == "no-key":
        return Assessment(list(_without_a_key(first)))
    if finding := obstacle(first):
        return Assessment([finding])
    return Assessment(list(_CHECKS.get(terms.check, _framing)(exchanges, terms)))


def _without_a_key(exchange: Exchange) -> Findings:
    """It may be served, or refused."""
    if not is_refusal(exchange.client) and (finding := obstacle(exchange)):
        yield finding


def _calls(exchange: Exchange) -> tuple[Call, Call]:
    backend = forwarded(exchange)
    assert backend is not None
    return exchange.client, backend


def _headers(exchanges: Sequence[Exchange], terms: Terms) -> Findings:
    client, backend = _calls(exchanges[0])
    endpoint, got = DIALECTS[backend.dialect].endpoint, backend.request.headers
    if endpoint.needs_json_type and "json" not in got.get("content-type", ""):
        yield about("content-type", Outcome.INVALID, "header", "the request is not declared to be JSON")
    if host := rules_at(backend, terms).backend.host:
        yield from flaws_for_host(client, backend, host)
        return
    usual = endpoint.fill_path(endpoint.path, terms.model, backend.stream).partition("?")[0]
    if not backend.path.partition("?")[0].endswith(usual.rpartition("/")[2]):
        return  # another host of the same models, which takes these in the body
    if (auth := rules_at(backend, terms).backend.auth) and not backend_at(backend.path):
        yield from misplaced_key(backend, auth)
    for name in endpoint.required_headers:
        if name not in got:
            yield about(name, Outcome.INVALID, "header", f"the backend requires the header {name}")
    for name in (name for name in endpoint.feature_headers if name not in endpoint.required_headers):
        if not (lost := sorted(listed(client, name) - listed(backend, name))):
            continue
        if backend_named(terms.backend or backend.dialect).dialect == backend.dialect:
            yield about(name, Outcome.DROPPED, "header", f"{name}: {lost[0]} did not reach the backend")
        else:
            message = f"{terms.backend} only imitates this API, and is not known to take {name}"
            yield about(name, Outcome.NO_EQUIVALENT, "header", message)


def _model(exchanges: Sequence[Exchange], terms: Terms) -> Findings:
    _, backend = _calls(exchanges[0])
    meant = backend_named(terms.backend or backend.dialect)
    vendor = DIALECTS[meant.dialect].vendor
    if meant.default and vendor == _IMITATES_NOBODY and DIALECTS[backend.dialect].vendor != vendor:
        message = f"it is asked for at {backend.path.partition('?')[0]}, which {vendor}'s API does not have"
        yield about("path", Outcome.INVALID, "no-such-path", message)
        return
    body = json_of(backend.request)
    named = body.get("model") if isinstance(body, dict) else None
    host = rules_at(backend, terms).backend.host
    if host and (served := host.model_in(backend.path)):
        named = served  # a cloud goes by the path, whatever the body says
    in_path = None if host else DIALECTS[backend.dialect].endpoint.model_in(backend.path)
    if named == terms.model or re.search(rf"/{re.escape(terms.model)}[:/]", unquote(backend.path)):
        return
    if seen := in_path or named:
        yield about("model", Outcome.ALTERED, "model", f"the backend sees {seen!r}, not {terms.model!r}")
    else:
        yield about("model", Outcome.DROPPED, "model", "the backend is told no model")


def _framing(exchanges: Sequence[Exchange], terms: Terms) -> Findings:
    client, backend = _calls(exchanges[0])
    framing = DIALECTS[client.dialect].endpoint.framing
    wanted = framing.value.partition(";")[0] if client.stream else "application/json"
    declared = client.response.headers.get("content-type", "").partition(";")[0].strip().lower()
    if declared != wanted:
        message = f"the answer's content type is {declared or 'missing'}, not {wanted}"
        yield about("content-type", Outcome.INVALID, "content-type", message)
    # How a whole stream fares is for the `stream` family to say.
    if not (got := _text(client)) or not (_text(backend).startswith(got) or _text(backend) in got):
        form = "a stream" if client.stream else "a plain reply"
        yield record(Outcome.ALTERED, "garbled", f"read as {form}, the answer's text is {got!r}")


def _json_array(client: Call) -> Findings:
    if not isinstance(json_of(client.response), list):
        message = f"the stream is no JSON array: {client.response.body[:60]!r}"
        yield about("content-type", Outcome.INVALID, "content-type", message)


def _text(call: Call) -> str:
    return "".join(event.text for event in reply_of(call).events if isinstance(event, Text))


def _reasons(call: Call) -> bool:
    return any(isinstance(event, Reasoning) and event.text for event in reply_of(call).events)


def _answer_model(exchanges: Sequence[Exchange], terms: Terms) -> Findings:
    """The client's name for it will do, and so will the backend's, or one that a chain's hops use."""
    client, backend = _calls(exchanges[0])
    between = (each.body for call in exchanges[0].middle for each in (call.request, call.response))
    behind = " ".join((backend.response.body, *between))
    for name in _MODEL_NAME.findall(client.response.body):
        is_asked = bool(name) and name in client.request.body + unquote(client.path)
        if not (is_asked or any(each in name for each in (terms.model, *_MODEL_NAME.findall(behind)))):
            message = f"the answer names the model {name!r}, and it came from {terms.model!r}"
            yield about("model", Outcome.ALTERED, "answer-model", message)
            return


def _answer_headers(exchanges: Sequence[Exchange], terms: Terms) -> Findings:
    """These are about the gateway's own account, so it may hide them: in streams and plain answers alike."""
    first, *others = exchanges
    if not (told := _hidden_header(first)):
        return
    if any(not obstacle(other) and not _hidden_header(other) for other in others):
        form = "plain answer" if first.client.stream else "stream"
        message = f"{told.string} reaches the client only with a {form}"
        yield about(told[0], Outcome.DROPPED, "answer-header", message)
    else:
        message = f"{told.string} is kept from the client, which may be by design"
        yield about(told[0], Outcome.NO_EQUIVALENT, "answer-header", message)


def _hidden_header(exchange: Exchange) -> re.Match[str] | None:
    """A gateway may give a value another name."""
    client, backend = _calls(exchange)
    got = client.response.headers.values()
    hidden = (name for name, value in backend.response.headers.items() if value not in got)
    return next(filter(None, map(_WORTH_TELLING.search, hidden)), None)


def _unasked_usage(exchanges: Sequence[Exchange], terms: Terms) -> Findings:
    client, backend = _calls(exchanges[0])
    if backend.dialect == client.dialect and not asks_for_usage(json_of(backend.request)):
        return  # some servers send it unasked, and the client would have met that without the gateway
    chunks = (parse(data) for _, data in server_sent_events(client.response.body))
    if any(isinstance(each, dict) and each.get("usage") and not each.get("choices") for each in chunks):
        message = "a client that did not ask for usage gets a chunk of it, which has no first choice to read"
        yield about("usage", Outcome.INVALID, "unasked-usage", message)


def _promptness(exchanges: Sequence[Exchange], terms: Terms) -> Findings:
    if exchanges[0].observed is not Observed.HELD_BACK:
        return
    client, backend = _calls(exchanges[0])
    if _reasons(backend) and not _reasons(client):
        yield record(Outcome.NO_EQUIVALENT, "held-back", "the reasoning never arrives, so it cannot be late")
    else:
        yield record(Outcome.ALTERED, "held-back", Observed.HELD_BACK.value)


def _mixed_up(exchanges: Sequence[Exchange]) -> Findings:
    """Each caller's own number is stored as `TOKEN`, so any other is another caller's."""
    for exchange in exchanges:
        if _ANOTHER_CALLER.search(exchange.client.response.body):
            yield record(Outcome.ALTERED, "callers-mixed", "a caller got part of another's answer")
        if any(_ANOTHER_CALLER.search(call.request.body) for call in exchange.backend):
            yield record(Outcome.ALTERED, "callers-mixed", "a request was forwarded with part of another's")


def _isolation(exchanges: Sequence[Exchange], terms: Terms) -> Findings:
    """A caller in a crowd must lose no more than one alone. A gateway may turn some of them away."""
    alone, *crowd, _ = exchanges
    for exchange in (each for each in crowd if each.backend):
        if finding := obstacle(exchange):
            yield finding
            return
        if more := [said for kind, said in _losses(exchange).items() if kind not in _losses(alone)]:
            yield record(Outcome.ALTERED, "callers-mixed", f"only beside other callers: {more[0]}")
            return


def _losses(exchange: Exchange) -> dict[tuple[str, str], str]:
    client, backend = _calls(exchange)
    asked = compare_requests(request_of(client), request_of(backend), client.dialect, backend.dialect)
    return {(each.rule, each.field): each.message for each in (*asked.losses, *judge_reply(exchange).losses)}


_CHECKS: dict[str, Callable[[Sequence[Exchange], Terms], Findings]] = {
    "taken": lambda exchanges, terms: iter(()),  # an obstacle is all that it looks for
    "headers": _headers,
    "model": _model,
    "answer-model": _answer_model,
    "answer-headers": _answer_headers,
    "unasked-usage": _unasked_usage,
    "promptness": _promptness,
    "isolation": _isolation,
}

FAMILY = Family(
    name="transport",
    stage=Stage.CONNECTIONS,
    steps=_steps,
    assess=_assess,
    needs_answer=lambda terms: terms.check not in (*_OF_NAMES, "headers", "model"),
)
