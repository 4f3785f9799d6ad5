"""The rules about what surrounds an answer: its id, its opening count and the fields that clients need.

A bare pair is not held to them, since people cut these fields from what they save.
"""

from sweep.conversation import Reply, Setting, Violation, Where
from sweep.dialects.record import Dialect
from sweep.oracle.fields import field_of
from sweep.oracle.finding import Finding, Outcome
from sweep.oracle.ledger import Ledger, json_path

_OUTCOMES: dict[str, Outcome] = {"reply.envelope": "dropped", "stream.undelivered": "dropped"}


def compare_envelopes(
    source: Reply, target: Reply, source_dialect: Dialect, target_dialect: Dialect
) -> list[Finding]:
    ledger = Ledger(source, target, source_dialect, target_dialect)
    if (changed := _changed_id(target)) and not (ledger.same_dialect and _changed_id(source)):
        ledger.add("altered", "stream.id", "stream", "changes its id", "envelope.id", target.ids[0], changed)
    one, other = source.opening_input, target.opening_input
    if one and one.value and other and one.value != other.value:
        what = f"was {one.value} when the stream opened, and is {other.value}"
        outcome: Outcome = "altered" if other.value else "dropped"
        ledger.add(outcome, "usage.count", "usage.input", what, "envelope.usage", one, other)
    excused = set(map(_keys, source.lacking)) if ledger.same_dialect else set()
    lacking = {_keys(at): at for at in reversed(target.lacking) if _keys(at) not in excused}
    if places := [*lacking.values()][::-1]:
        what = f"lacks {', '.join(map(json_path, places))}, which the vendor's types promise"
        ledger.add(
            "dropped", "reply.envelope", "envelope", what, "envelope.fields", target=Setting(None, places[0])
        )
    for part, snags in target.snags.items():
        _report_snags(ledger, f"envelope.{part}", snags, source.snags.get(part, []))
    return ledger.findings


def _report_snags(ledger: Ledger, path: str, snags: list[Violation], sources: list[Violation]) -> None:
    """Each kind once. Within one dialect, what the backend sent may be passed on."""
    seen = {_kind(each) for each in sources} if ledger.same_dialect else set()
    for snag in snags:
        if _kind(snag) not in seen:
            seen.add(_kind(snag))
            outcome = _OUTCOMES.get(snag.rule, "invalid")
            field = "stream" if snag.rule.startswith("stream.") else "envelope"
            what = f"trips a client: {json_path(snag.at)} {snag.message}"
            ledger.add(outcome, snag.rule, field, what, path, target=Setting(snag.value, snag.at))


def _kind(snag: Violation) -> tuple[str, Where]:
    return snag.message, _keys(snag.at)[-1:]


def report_split(
    source: Reply, target: Reply, source_dialect: Dialect, target_dialect: Dialect
) -> list[Finding]:
    """An answer that is spread over several choices has not arrived, not even the part that stands first."""
    ledger = Ledger(source, target, source_dialect, target_dialect)
    if not source.alternatives and any(choice.events for choice in target.alternatives):
        what = f"is in an answer that is spread over {len(target.alternatives) + 1} choices"
        for event in source.events:
            ledger.add("altered", "reply.split", field_of(event), what, ledger.path(event), event)
    return ledger.findings


def _changed_id(reply: Reply) -> Setting | None:
    return next((each for each in reply.ids if each.value != reply.ids[0].value), None)


def _keys(at: Where) -> Where:
    return tuple(step for step in at if type(step) is str)
