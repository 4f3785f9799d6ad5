"""Which hop of a chain a finding comes from.

A chain is judged from end to end, as a gateway is, so that what one hop undoes of the other's work is no
loss. Each leg is then judged by itself, by the same rules, and only says where a finding arose. The `near`
leg is the one that a payload crosses first: the first hop for a request, and the second for an answer.
"""

import re
from collections.abc import Callable, Sequence
from enum import Enum, auto

from msgspec.structs import replace

from sweep.backends.sending import asks_for_usage
from sweep.conversation import Violation
from sweep.dialects import DIALECTS
from sweep.families.as_backend import rules_at
from sweep.families.obstacles import error_in_success, is_refusal, said_by
from sweep.families.reading import (
    Assessment,
    body_of,
    reply_of,
    request_of,
    signature_of,
    storable,
    succeeded,
)
from sweep.store.bodies import json_of
from sweep.store.records import (
    ANSWER_FAMILIES,
    FAILURES,
    RATED_FAMILIES,
    TRAFFIC_FAMILIES,
    Breakdown,
    Call,
    Evidence,
    Exchange,
    FindingRecord,
    Hop,
    Hops,
    Observed,
    Outcome,
    Terms,
)

NO_PLACE_BETWEEN = "chain.no-place"
_GONE_OR_CHANGED = (Outcome.DROPPED, Outcome.ALTERED)
_OF_LEAVING = (Observed.CALL_ENDED, Observed.CALL_WENT_ON)
_OF_PACE = (Observed.PASSED_ON, Observed.HELD_BACK, Observed.REFUSED)
_NO_ROLE = "stream.role"
"""A breach that garbles nothing: every answer is the assistant's."""
_REASONING_CONTROL = "controls.reasoning"
_TASK = "task."

Assess = Callable[[Sequence[Exchange], Terms], Assessment]


class Direction(Enum):
    """In which direction the thing travels that a family judges."""

    TO_BACKEND = auto()
    TO_CLIENT = auto()
    THERE_AND_BACK = auto()


def name_hops(assessment: Assessment, evidence: Evidence, assess: Assess) -> None:
    """Gives each failure its hop, excuses what the middle had no place for, and lists what was undone."""
    terms, direction = evidence.terms, _direction(evidence)
    assert terms.hops is not None
    legs = _Legs(evidence.exchanges, terms, assess)
    if direction is not Direction.THERE_AND_BACK:
        assessment.undone.extend(_undone(assessment.findings, legs, direction, terms.hops))
    for finding in (each for each in assessment.findings if each.outcome in FAILURES):
        hop = _hop_of(finding, legs, direction, terms)
        middle = legs.between[-1].dialect if legs.between else terms.hops.middle
        if hop is Hop.MIDDLE:
            what = finding.message.partition("; the target has")[0]
            finding.message = f"{what}; {middle} has no place for it between the hops"
            finding.outcome, finding.rule = Outcome.NO_EQUIVALENT, NO_PLACE_BETWEEN
            finding.native, finding.loud = "", False
        finding.hop, finding.message = hop, storable(f"{_title(hop, terms.hops)}: {finding.message}")


def _direction(evidence: Evidence) -> Direction:
    if (
        evidence.family in ANSWER_FAMILIES
        or evidence.terms.fault
        or evidence.exchanges[0].observed in _OF_PACE
    ):
        return Direction.TO_CLIENT
    is_loop = evidence.family in (*RATED_FAMILIES, *TRAFFIC_FAMILIES) and len(evidence.exchanges) > 1
    return Direction.THERE_AND_BACK if is_loop or evidence.family == "round-trip" else Direction.TO_BACKEND


def _title(hop: Hop, hops: Hops) -> str:
    return {
        Hop.FIRST: f"first hop ({hops.first})",
        Hop.SECOND: f"second hop ({hops.second})",
        Hop.BOTH: "both hops together",
        Hop.MIDDLE: "middle dialect",
    }[hop]


class _Legs:
    """`between` has the last middle call of each exchange that got so far."""

    def __init__(self, exchanges: Sequence[Exchange], terms: Terms, assess: Assess) -> None:
        self.exchanges, self._terms, self._assess = exchanges, terms, assess
        self.between = [each.middle[-1] for each in exchanges if each.middle]
        self._findings: dict[Hop, list[FindingRecord]] = {}

    def findings(self, hop: Hop) -> list[FindingRecord]:
        """Of that hop, as if it stood alone. A failed task would show on both, so it is left out."""
        if hop not in self._findings:
            self._findings[hop] = [each for each in self._judge(hop) if not each.rule.startswith(_TASK)]
        return self._findings[hop]

    def _judge(self, hop: Hop) -> list[FindingRecord]:
        hops, terms = self._terms.hops, replace(self._terms, hops=None)
        assert hops is not None
        if hop is Hop.FIRST:
            terms = replace(terms, backend=hops.middle, model=hops.alias, model_refuses=[])
            return self._assess(list(map(_first_leg, self.exchanges)), terms).findings
        if not self.exchanges[0].middle:
            return []
        # A visit to the first hop's own pages, or the note that ends an agent's task, crosses nothing.
        return self._assess(
            [_second_leg(each) if each.middle else each for each in self.exchanges], terms
        ).findings

    @property
    def translates_back(self) -> bool:
        """Whether both ends speak one dialect, and the middle another."""
        ends = {
            call.dialect for each in self.exchanges if each.middle for call in (each.client, *each.backend)
        }
        return len(ends) == 1 and self.between[-1].dialect not in ends

    def is_garbled(self, direction: Direction, path: str = "") -> bool:
        """Whether the far hop was given what its dialect forbids, in the part that `path` lies in."""
        call = self.between[-1]
        given = reply_of(call) if direction is Direction.TO_CLIENT else request_of(call)
        breaches = (each for each in given.violations if each.rule != _NO_ROLE)
        part = re.match(r"\$\.(\w+)", path)
        return any(not part or each.at[:1] == (part[1],) for each in breaches)


def _first_leg(exchange: Exchange) -> Exchange:
    """The second hop stands as its backend. If that held an answer back, the first had none to pass on."""
    observed = exchange.observed if exchange.observed_between is Observed.PASSED_ON else None
    if exchange.observed_between in _OF_LEAVING:
        observed = exchange.observed_between
    calls = [replace(call, breakdown=None) for call in exchange.middle]
    return Exchange(client=exchange.client, backend=calls, observed=observed)


def _second_leg(exchange: Exchange) -> Exchange:
    call = exchange.middle[-1]
    client = replace(
        call, stream=DIALECTS[call.dialect].endpoint.wants_stream(call.path, json_of(call.request))
    )
    observed = exchange.observed_between or exchange.observed
    if observed is Observed.CALL_ENDED:  # the first hop did hang up, so the rest is the second's
        observed = exchange.observed
    elif observed is Observed.CALL_WENT_ON:
        observed = Observed.CALL_ENDED
    return Exchange(
        client=client, backend=exchange.backend, missing_route=exchange.missing_route, observed=observed
    )


def _order(direction: Direction) -> tuple[Hop, Hop]:
    """The near hop, and the far one."""
    return (Hop.SECOND, Hop.FIRST) if direction is Direction.TO_CLIENT else (Hop.FIRST, Hop.SECOND)


def _hop_of(finding: FindingRecord, legs: _Legs, direction: Direction, terms: Terms) -> Hop:
    if not legs.between:
        return Hop.FIRST
    if finding.blocking and (hop := _who_stopped(legs.exchanges)):
        return hop
    if finding.rule.startswith(_TASK):
        return _of_a_task(finding, legs)
    if _is_unasked_usage(finding, legs.between[0], terms):
        return Hop.FIRST
    headers = DIALECTS[legs.between[0].dialect].endpoint.feature_headers
    if (finding.outcome, finding.rule) == (Outcome.DROPPED, "header") and finding.field not in headers:
        return Hop.MIDDLE
    if direction is Direction.THERE_AND_BACK and not (finding.source_path or finding.target_path):
        return _of_a_round_trip(finding, legs)
    if not (finding.source_path or finding.target_path or finding.field):
        showing = (hop for hop in _order(direction) if any(_is_same(finding, f) for f in legs.findings(hop)))
        hop = next(showing, Hop.BOTH)
        if terms.fault == "refuse-invalid" and any(_is_same(finding, f) for f in legs.findings(Hop.FIRST)):
            # The first hop has changed the bad request, so the second answers only for taking one still bad.
            return Hop.BOTH if hop is Hop.SECOND and legs.is_garbled(Direction.TO_BACKEND) else Hop.FIRST
        is_handed_on = direction is Direction.TO_BACKEND and hop is Hop.SECOND and legs.is_garbled(direction)
        return Hop.BOTH if is_handed_on else hop
    if direction is not Direction.THERE_AND_BACK:
        return _of_a_payload(finding, legs, direction)
    # An agent's loop has findings in both ways, and the near leg of each shares its source.
    is_answer = not _is_in_a_request(finding.source_path, legs.exchanges[0].client) and any(
        _is_same(finding, each) and each.source_path == finding.source_path
        for each in legs.findings(Hop.SECOND)
    )
    return _of_a_payload(finding, legs, Direction.TO_CLIENT if is_answer else Direction.TO_BACKEND)


def _is_in_a_request(path: str, client: Call) -> bool:
    """Where both legs speak one dialect, a request's paths are the same on both too."""
    body = body_of(client)
    return isinstance(body, dict) and any(_is_inside(path, f"$.{key}") for key in body)


def _who_stopped(exchanges: Sequence[Exchange]) -> Hop | None:
    """For the call that did not come through, if one did not."""
    for exchange in exchanges:
        client = exchange.client
        if client.method != "POST" or (
            succeeded(client) and exchange.backend and not error_in_success(client)
        ):
            continue
        if not exchange.middle:
            return Hop.FIRST
        call = _second_leg(exchange).client
        if client.breakdown is Breakdown.DIED:
            return Hop.SECOND if call.breakdown else Hop.FIRST
        if not call.status and not call.breakdown:  # it hung up before the second could answer
            return Hop.FIRST
        if succeeded(call) and exchange.backend and not error_in_success(call):
            breaches = _new(reply_of(call).violations, reply_of(exchange.backend[-1]).violations)
            return Hop.BOTH if breaches else Hop.FIRST
        if exchange.backend:
            return None if exchange.backend[-1].status != 200 else Hop.SECOND
        breaches = _new(request_of(call).violations, request_of(client).violations)
        if is_refusal(call) and _names_a_flaw(call, client, breaches):
            return Hop.FIRST
        return Hop.BOTH if breaches else Hop.SECOND
    return None


def _names_a_flaw(refused: Call, client: Call, breaches: Sequence[Violation]) -> bool:
    """The second hop is right to refuse what is invalid, or a key that the first made up."""
    clients_own = {each.at[-1:] for each in request_of(client).unread}
    places = {each.at[-1:] for each in request_of(refused).unread} - clients_own
    places |= {each.at[-1:] for each in breaches}
    keys = (key for place in places for key in place if isinstance(key, str))
    return any(re.search(rf"\b{re.escape(key)}\b", said_by(refused)) for key in keys)


def _new(made: Sequence[Violation], given: Sequence[Violation]) -> list[Violation]:
    """A hop does not answer for a breach in what it made of a payload that had one."""
    return [] if given else list(made)


def _is_unasked_usage(finding: FindingRecord, call: Call, terms: Terms) -> bool:
    """The second hop is right to send a stream no usage that the first did not ask for."""
    if finding.field.partition(".")[0] != "usage" or not call.stream or asks_for_usage(body_of(call)):
        return False
    facts = rules_at(call, replace(terms, backend=call.dialect)).sends
    return any(fact.part == "stream-usage" for fact in facts) and not reply_of(call).usage


def _of_a_payload(finding: FindingRecord, legs: _Legs, direction: Direction) -> Hop:
    near, far = _order(direction)
    earlier = [each for each in legs.findings(near) if _shares_source(finding, each)]
    later = [each for each in legs.findings(far) if _shares_target(finding, each)]
    is_later = any(each.outcome in FAILURES for each in later)
    if any(legs.is_garbled(direction, each.source_path) for each in later):
        far = Hop.BOTH
    outcomes = {each.outcome for each in earlier}
    if finding.outcome in (Outcome.INVALID, Outcome.INVENTED):
        if finding.outcome in outcomes or not outcomes.isdisjoint(_GONE_OR_CHANGED):
            return near
        # A request that the backend would refuse stays a failure, though the middle began it.
        return far if is_later and not earlier else Hop.BOTH
    if Outcome.DROPPED in outcomes:
        return near
    if not outcomes.isdisjoint((Outcome.ALTERED, Outcome.LEAKED, Outcome.CRASHED)):
        return Hop.BOTH if is_later else near
    if Outcome.INVALID in outcomes:  # it was sent on in a form that the far hop need not know
        # A control under its right key is known to the far hop, whatever its value.
        is_known = all(each.rule.startswith("contract.") for each in earlier)
        return Hop.BOTH if is_later and is_known and finding.field.startswith("controls.") else near
    # A signature that has no place can ride only under a key of one hop's own, which the other need not know.
    if is_later and not (finding.field == "reasoning.signature" and Outcome.NO_EQUIVALENT in outcomes):
        return far
    if Outcome.NO_EQUIVALENT in outcomes:
        return Hop.MIDDLE
    # Within one dialect even an unknown field must arrive. Neither leg owes that, as each translates.
    is_unowed = finding.outcome is Outcome.DROPPED and not later and legs.translates_back
    call = legs.between[-1]
    between = call.response if direction is Direction.TO_CLIENT else call.request
    had_a_place = finding.source_value.startswith('"') and finding.source_value in between.body
    return Hop.MIDDLE if is_unowed and not had_a_place else Hop.BOTH


def _of_a_round_trip(finding: FindingRecord, legs: _Legs) -> Hop:
    """The second hop's round trip has the first's inside it, so the first is asked first."""
    first, second = (
        {each.outcome for each in legs.findings(hop) if _is_about(finding, each)}
        for hop in (Hop.FIRST, Hop.SECOND)
    )
    if not first.isdisjoint(FAILURES):
        return Hop.FIRST
    if not second.isdisjoint(FAILURES):
        return Hop.BOTH if first or _keeps_a_signature_back(legs.exchanges) else Hop.SECOND
    return Hop.MIDDLE if (first or second) and finding.outcome in _GONE_OR_CHANGED else Hop.BOTH


def _of_a_task(finding: FindingRecord, legs: _Legs) -> Hop:
    """One hop answers for it only if that hop alone lost the thing that the task went wrong on."""
    losing = {
        hop
        for hop in (Hop.FIRST, Hop.SECOND)
        for each in legs.findings(hop)
        if each.outcome in FAILURES and each.field == finding.field
    }
    return losing.pop() if len(losing) == 1 and finding.field else Hop.BOTH


def _keeps_a_signature_back(exchanges: Sequence[Exchange]) -> bool:
    """The second hop may hand one on under a key of its own, which the first need not know."""
    first, last = exchanges[0], exchanges[-1]
    if first is last or not (first.backend and first.middle and last.middle):
        return False
    issued = filter(None, map(signature_of, reply_of(first.backend[-1]).events))
    given, returned = first.middle[-1].response.body, last.middle[-1].request.body
    return any(signature in given and signature not in returned for signature in issued)


def _is_same(finding: FindingRecord, other: FindingRecord) -> bool:
    return (finding.outcome, finding.rule, finding.field) == (other.outcome, other.rule, other.field)


def _is_about(finding: FindingRecord, other: FindingRecord) -> bool:
    """Whether both are about one kind of thing. The controls of reasoning turn into each other."""
    if (finding.outcome is Outcome.INVENTED) != (other.outcome is Outcome.INVENTED):
        return False
    fields = finding.field, other.field
    is_reasoning = all(field.startswith(_REASONING_CONTROL) for field in fields)
    return is_reasoning or (fields[0] == fields[1] and bool(fields[0] or finding.rule == other.rule))


def _is_inside(path: str, outer: str) -> bool:
    return path == outer or path.startswith((f"{outer}.", f"{outer}["))


def _shares_source(finding: FindingRecord, near: FindingRecord) -> bool:
    """The near leg has the same source as the whole, so its paths and owners can be compared."""
    if finding.outcome is Outcome.INVENTED or not (finding.source_path and near.source_path):
        return _is_about(finding, near)
    if _is_about(finding, near):
        return _is_inside(finding.source_path, near.source_path) or _is_inside(
            near.source_path, finding.source_path
        )
    return (finding.source_path == near.source_path and finding.owner == near.owner) or (
        bool(finding.owner) and finding.owner in near.hides
    )


def _shares_target(finding: FindingRecord, far: FindingRecord) -> bool:
    """The far leg has the same target as the whole. What is absent there is known by its kind and value."""
    if finding.target_path and far.target_path:
        return finding.target_path == far.target_path and (
            _is_about(finding, far) or finding.rule == far.rule
        )
    values = finding.source_value, far.source_value
    is_one_of_many = finding.field.partition(".")[0] not in ("controls", "usage", "stop", "envelope")
    return _is_about(finding, far) and not (
        is_one_of_many and all(values) and values[0] != values[1] and "[" not in values[0]
    )


def _undone(
    whole: Sequence[FindingRecord], legs: _Legs, direction: Direction, hops: Hops
) -> list[FindingRecord]:
    """What the near hop lost, and the far one put right."""
    near, far = _order(direction)
    if any(each.blocking for each in (*whole, *legs.findings(near))):
        return []
    return [
        replace(
            each,
            hop=near,
            message=storable(f"{_title(near, hops)}: {each.message}; the {far} hop undoes that"),
        )
        for each in legs.findings(near)
        if each.outcome in _GONE_OR_CHANGED
        and each.source_path
        and not any(_shares_source(found, each) or _is_about(found, each) for found in whole)
    ]
