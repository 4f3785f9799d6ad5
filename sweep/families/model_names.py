"""One request under the route's model and under other names. A gateway's table of models may be stale."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from sweep.conversation import Media
from sweep.dialects import DIALECTS
from sweep.families.errors import about
from sweep.families.family import Caller
from sweep.families.obstacles import is_refusal, obstacle
from sweep.families.reading import forwarded, record, request_of, storable
from sweep.families.request import judge_request
from sweep.oracle.backend_rules import REFUSES
from sweep.plan.probe import Probe
from sweep.store.records import Call, Exchange, FindingRecord, Outcome, Terms

RULE = "model-name"
_CONTROLS = {
    "max_tokens": "the token limit",
    "output_format": "the output format",
    **dict.fromkeys(("reasoning_effort", "reasoning_budget", "reasoning_mode"), "the reasoning setting"),
}
"""Models of one vendor spell these differently, so only their presence is compared."""


async def under_each_name(caller: Caller, probe: Probe, plain: Probe) -> list[Exchange]:
    """Where a name is turned down, the plain probe shows whether the gateway serves it at all."""
    exchanges = [await caller.send(probe.body, probe.script)]
    for name in () if obstacle(exchanges[0]) else probe.models:
        exchanges.append(await caller.under(name).send(probe.body, probe.script))
        if obstacle(exchanges[-1]):
            exchanges.append(await caller.under(name).send(plain.body, plain.script))
    return exchanges


def model_of(call: Call) -> str:
    return DIALECTS[call.dialect].endpoint.model_in(call.path) or request_of(call).model or ""


def reaches_its_model(exchange: Exchange) -> bool:
    backend = forwarded(exchange)
    return backend is not None and model_of(backend) == model_of(exchange.client)


def compare_names(exchanges: Sequence[Exchange], terms: Terms) -> list[FindingRecord]:
    """What goes wrong under the route's own model too is for the `request` family to say."""
    usual, *others = exchanges
    if finding := obstacle(usual):
        message = f"it fails under the route's own model too: {finding.message}"
        return [finding if finding.outcome is Outcome.ERROR else record(Outcome.NO_EQUIVALENT, RULE, message)]
    by_name: dict[str, list[Exchange]] = defaultdict(list)
    for exchange in others:
        by_name[model_of(exchange.client)].append(exchange)
    served = {
        n: sent[0] for n, sent in by_name.items() if reaches_its_model(sent[-1]) and not obstacle(sent[-1])
    }
    if not served:
        return [record(Outcome.NO_EQUIVALENT, RULE, "the gateway passes none of these names on")]
    first: dict[tuple[str, str], FindingRecord] = {}
    for name, exchange in served.items():
        for each in _differences(usual, exchange, terms, name):
            message = storable(f"for {name}, and not for {terms.model}: {each.message}")
            first.setdefault((each.rule, each.field), replace(each, message=message))
    return list(first.values())


def _differences(usual: Exchange, named: Exchange, terms: Terms, name: str) -> Iterator[FindingRecord]:
    if finding := obstacle(named):
        # Of a model that nobody knows, a gateway may say that it cannot tell what it takes.
        is_fair = terms.check == "unknown-model" and is_refusal(named.client)
        is_fair |= terms.check == "refusing-models" and finding.outcome is Outcome.REJECTED
        yield record(Outcome.NO_EQUIVALENT, RULE, finding.message) if is_fair else finding
        return
    for what in sorted(_carried(usual) - _carried(named)):
        yield about(what, Outcome.DROPPED, RULE, f"{what} does not reach the backend")
    if terms.check == "abler-models":
        yield from _no_longer_excused(usual, named, terms, name)
    before = _refused(usual, terms)
    for field, message in _refused(named, replace(terms, model=name)).items():
        if field not in before:
            yield replace(about(field, Outcome.INVALID, RULE, message), loud=True)


def _no_longer_excused(usual: Exchange, named: Exchange, terms: Terms, name: str) -> Iterator[FindingRecord]:
    """What the route's model refuses may be left out for it, and not for a model that takes it."""
    before = {each.field for each in judge_request(usual, terms).losses}
    for each in judge_request(named, replace(terms, model=name)).losses:
        if each.outcome in ("dropped", "altered") and each.field not in before:
            yield about(each.field, Outcome(each.outcome), RULE, each.message)


def _refused(exchange: Exchange, terms: Terms) -> dict[str, str]:
    """Older models may take what the dialect's contract forbids."""
    flaws = (each for each in judge_request(exchange, terms).losses if each.outcome == "invalid")
    return {each.field: each.message for each in flaws if each.rule.startswith((REFUSES, "contract."))}


def _carried(exchange: Exchange) -> set[str]:
    """Of what the client asked for. A gateway may carry out an output format by a tool of its own."""
    backend = forwarded(exchange)
    assert backend is not None
    asked, got = _things(exchange.client), _things(backend)
    if "the tool" in got - asked:
        got.add(_CONTROLS["output_format"])
    return asked & got


def _things(call: Call) -> set[str]:
    request = request_of(call)
    things = {_CONTROLS[name] for name in request.controls.keys() & _CONTROLS.keys()}
    things |= {"the image" for event in request.events if isinstance(event, Media)}
    return things | {"the tool" for _ in request.tools}
