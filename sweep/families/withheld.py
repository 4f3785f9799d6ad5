"""An answer of which the backend withheld a part, because the forwarded request did not allow it."""

import re
from collections.abc import Mapping

import msgspec

from sweep.backends.sending import asks_for_usage
from sweep.conversation import ToolCall
from sweep.families.as_backend import rules_at
from sweep.families.reading import Assessment, body_of, forwarded, owner_of, reply_of, request_of, storable
from sweep.oracle.backend_needs import UNASKED, WITHHELD
from sweep.oracle.fields import field_of_tool
from sweep.store.records import ANSWER_FAMILIES, Call, Exchange, FindingRecord, Outcome, Terms

_SHAPE_THE_ANSWER = {"n", "modalities", "context_compaction"}
_CAN_BE_FUNCTIONS = {"tool.freeform", "tool.namespace"}
"""In a round trip, the mock calls a tool as it was forwarded."""
_EVENT = re.compile(r"events\[(\d+)\]")


def withheld_in(exchange: Exchange, family: str) -> dict[str, str]:
    """Usage does not go back in a later turn, so it is nothing to a round trip."""
    withheld = backend.withheld if (backend := forwarded(exchange)) else {}
    return {path: part for path, part in withheld.items() if path != "usage" or family in ANSWER_FAMILIES}


def terms_of_the_rest(terms: Terms, withheld: Mapping[str, str]) -> Terms:
    """With the owners of what was really sent, in which the later events have moved up."""
    gone = [int(found[1]) for path in withheld if (found := _EVENT.fullmatch(path))]
    owners = dict(terms.owners)
    for path in (path.removesuffix(".text") for path in withheld if path.endswith(".text")):
        owners[path] = owner_of(f"{path}.signature", owners)
    moved = {}
    for path, owner in owners.items():
        if not (found := _EVENT.match(path)):
            moved[path] = owner
        elif (index := int(found[1])) not in gone:
            moved[f"events[{index - sum(each < index for each in gone)}]{path[found.end() :]}"] = owner
    return msgspec.structs.replace(terms, owners=moved)


def mark_withheld(
    assessment: Assessment, withheld: Mapping[str, str], exchange: Exchange, terms: Terms
) -> None:
    """What could not have come neither accuses nor clears. The request's cells hold the loss of the asking.

    Usage is the exception: no feature of a request asks for it, so its own is charged here.
    """
    findings, backend = assessment.findings, forwarded(exchange)
    assert backend is not None
    facts = rules_at(backend, terms).sends

    def why(part: str) -> str:
        return next((f": {fact.about}" for fact in facts if fact.part == part), "")

    def could_not_come(part: str, owner: str = "") -> FindingRecord:
        message = storable(f"the backend would not have sent this for the forwarded request{why(part)}")
        return FindingRecord(
            outcome=Outcome.NO_EQUIVALENT, rule=WITHHELD, field=part, message=message, owner=owner
        )

    if part := _essential_part(withheld, backend):
        findings[:] = [msgspec.structs.replace(could_not_come(part), blocking=True)]
    if any(finding.blocking for finding in findings):
        return
    owned: dict[str, str] = {}
    for path, part in withheld.items():
        inside = {owner for key, owner in terms.owners.items() if key.startswith((f"{path}.", f"{path}["))}
        owned |= dict.fromkeys(sorted(inside | {owner_of(path, terms.owners)}), part)
    if "usage" in withheld:
        findings[:] = [finding for finding in findings if finding.field.partition(".")[0] != "usage"]
        client, owner = exchange.client, owner_of("usage", terms.owners)
        owned.pop(owner, None)
        if client.dialect != backend.dialect or not client.stream or asks_for_usage(body_of(client)):
            findings.append(_usage_unasked(owner, why("stream-usage")))
    findings += [could_not_come(part, owner) for owner, part in owned.items() if owner]


def _essential_part(withheld: Mapping[str, str], backend: Call) -> str:
    """Without its calls, or with nothing left in it, the answer is another probe's."""
    if "calls" in withheld.values():
        return "calls"
    part = next((part for path, part in withheld.items() if _EVENT.fullmatch(path)), "")
    return part if part and not reply_of(backend).events else ""


def never_asked_for(exchange: Exchange, terms: Terms, family: str) -> FindingRecord | None:
    """A hosted tool's work, a second choice and the like come only if the request for them was forwarded."""
    wishes, backend = _wishes(exchange.client), forwarded(exchange)
    if backend is None:
        return None
    if family not in ANSWER_FAMILIES:
        wishes -= _CAN_BE_FUNCTIONS
    if wishes and (lost := wishes - _wishes(backend)):
        why = f"the request for {min(lost)} was not forwarded"
    elif _has_forbidden_calls(exchange.client, backend, terms):
        why = "the forwarded request allows one call at a time"
    else:
        return None
    message = f"the backend would not have sent this: {why}"
    return FindingRecord(
        outcome=Outcome.NO_EQUIVALENT, rule=WITHHELD, message=storable(message), blocking=True
    )


def _has_forbidden_calls(client: Call, backend: Call, terms: Terms) -> bool:
    """The mock plays several calls even where the gateway has switched parallel calls off."""
    if "parallel_tool" not in backend.request.body or not _is_serial(backend) or _is_serial(client):
        return False
    is_ignored = any(
        "controls.parallel_tool_calls" in fact.fields for fact in rules_at(backend, terms).ignores
    )
    return not is_ignored and sum(isinstance(event, ToolCall) for event in reply_of(backend).events) > 1


def _is_serial(call: Call) -> bool:
    switch = request_of(call).controls.get("parallel_tool_calls")
    return switch is not None and switch.value is False and not switch.foreign


def _wishes(call: Call) -> set[str]:
    request = request_of(call)
    kinds = set(map(field_of_tool, request.tools)) - {"tool"}
    kinds |= {"tool.namespace" for tool in request.tools if "namespace" in tool.traits}
    return kinds | (request.controls.keys() & _SHAPE_THE_ANSWER)


def _usage_unasked(owner: str, why: str) -> FindingRecord:
    return FindingRecord(
        outcome=Outcome.DROPPED,
        rule=UNASKED,
        field="usage",
        message=storable(f"usage is not asked for, though the client expects it{why}"),
        owner=owner,
        native="stream_options.include_usage",
    )
