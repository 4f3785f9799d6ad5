"""The rules about what surrounds an answer: its id, its opening count and the fields that clients need.

A bare pair is not held to them, since people cut these fields from what they save.
"""

from sweep.conversation import Reply, Setting, Where
from sweep.dialects.record import Dialect
from sweep.oracle.fields import field_of
from sweep.oracle.finding import Finding, Outcome
from sweep.oracle.ledger import Ledger, json_path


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
    return ledger.findings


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
