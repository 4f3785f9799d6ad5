"""What the second backend gets: all that the client said, and nothing that was the first backend's."""

from collections.abc import Iterator

from sweep.dialects.keys import presented_keys
from sweep.dialects.reading import decode_base64
from sweep.families.credential import in_requests, places_of
from sweep.families.fallback_calls import Handover, note
from sweep.families.obstacles import obstacle
from sweep.families.reading import forwarded, record, reply_of, request_of, storable
from sweep.families.request import assess_request
from sweep.oracle.signatures import native_signatures
from sweep.rig.masking import SHORTEST_SECRET
from sweep.store.records import FAILURES, Exchange, FindingRecord, Outcome
from sweep.verdict.echoes import ALSO_DIRECT


def key_leaks(handover: Handover) -> Iterator[FindingRecord]:
    client, second = handover.failed.client, handover.second
    assert second is not None
    presented = (key for call in handover.firsts for key in presented_keys(call.path, call.request.headers))
    keys = {key for key in presented if len(key) >= SHORTEST_SECRET}
    if not keys:
        yield note("no-backend-key", "the gateway presents no key to the first backend")
    elif handover.fallback.shares_key:
        yield note("passed-by-design", "the config gives both backends the same key")
    else:
        yield from in_requests([second], keys, "key-to-second", "the first backend's key reached the second")
    # A key that the client itself supplied is no secret from it.
    secrets = {key for key in keys if not places_of(client.request, [key], client.path)}
    for place in places_of(client.response, secrets):
        yield record(
            Outcome.LEAKED, "backend-key-shown", f"the first backend's key reached the client, in {place}"
        )


def request_to_second(handover: Handover) -> Iterator[FindingRecord]:
    """Each loss says whether it is the fallback's own."""
    direct = handover.direct
    usual = {_kind(each) for each in _losses(handover, direct)} if direct else set()
    for finding in _losses(handover, handover.to_second):
        if direct and finding.outcome in FAILURES and _kind(finding) in usual:
            finding.message = storable(f"{finding.message} (on the direct route too)")
            if handover.turn_one is None:  # no cell of the direct route has another backend's history
                finding.detail = ALSO_DIRECT
        elif direct and finding.outcome in FAILURES and not obstacle(direct):
            finding.message = storable(f"{finding.message} (only after a fallback)")
        yield finding


def _kind(finding: FindingRecord) -> tuple[str, ...]:
    return finding.outcome, finding.rule, finding.field, finding.source_path


def _losses(handover: Handover, exchange: Exchange) -> list[FindingRecord]:
    findings = assess_request([exchange], handover.second_terms).findings
    if handover.turn_one is None:
        return findings
    # The client's turn two is the gateway's own writing, so only what the second backend refuses is judged.
    refused = [each for each in findings if each.blocking or each.outcome is Outcome.INVALID]
    return [*_foreign_signatures(handover.turn_one, exchange), *refused, *_inherited_flaws(exchange)]


def _inherited_flaws(exchange: Exchange) -> Iterator[FindingRecord]:
    """The oracle excuses what the client's request had too, but the client got it from the gateway."""
    flaws, second = {each.rule for each in request_of(exchange.client).violations}, forwarded(exchange)
    for flaw in request_of(second).violations if second and flaws else ():
        if flaw.rule in flaws:
            flaws.remove(flaw.rule)
            yield record(
                Outcome.INVALID, flaw.rule, f"the second backend would refuse turn two: {flaw.message}"
            )


def _foreign_signatures(turn_one: Exchange, exchange: Exchange) -> Iterator[FindingRecord]:
    """A vendor checks what stands in its own field for signatures, and can read no other vendor's."""
    first, second = forwarded(turn_one), forwarded(exchange)
    if first is None or second is None or first.dialect == second.dialect:
        return
    issued = native_signatures(reply_of(first).events)
    for sent in native_signatures(request_of(second).events):
        if any(_is_same(sent, each) for each in issued):
            message = "the first backend's signature is sent as the second's own, which would refuse it"
            finding = record(Outcome.INVALID, "foreign-signature", message)
            finding.field, finding.target_value, finding.loud = "signature", storable(f'"{sent}"'), True
            yield finding
            return


def _is_same(sent: str, issued: str) -> bool:
    """As it was, in an envelope, or encoded once more."""
    decoded = decode_base64(sent) or b""
    is_respelled = bool(decoded) and decoded == decode_base64(issued)
    return issued in sent or issued.encode() in decoded or is_respelled
