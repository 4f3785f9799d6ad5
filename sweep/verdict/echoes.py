"""The rules by which a failing cause only echoes another of its route."""

from collections.abc import Iterator, Sequence

from sweep.store.records import (
    RATED_FAMILIES,
    FindingRecord,
    Outcome,
)
from sweep.verdict.attempt import wording
from sweep.verdict.failures import Failure, group_of, last_name, words_of

ALSO_DIRECT = "on the direct route too"
"""The `detail` of a fallback's finding that the second backend's own route answers for."""
CONTENT_OF_A_ROUND = ("tool_result.", "tool_use.input.")
"""Features so named vary what a call or a result says, in a tool round that they bring along."""
_ADDED_ON_PURPOSE = ("cache", "tool.cache", "reasoning.signature", "signature")
"""Nothing that is lost turns into one of these."""
_OF_A_RESULT = ("result.call_id", "result.content")
_OF_THE_TEXT = ("garbled", "held-back", "callers-mixed")
_NO_TEXT = ("event.present", "text.assistant")
_GONE_WHOLE = ("event.present", "tool.present", "control.value")
_ROUND_TRIP_FIELDS = {"signature": "reasoning.signature", "result": "result.call_id"}


def origin_of(
    failure: Failure,
    failures: Sequence[Failure],
    plain: Sequence[Failure],
    kin: Sequence[Failure],
    beside: Sequence[Failure],
) -> Failure | None:
    """What it is a trace of. Of the route's `failures`, `kin` are of its kind and `beside` of its attempt."""
    return (
        _stands_in_for(failure, beside)
        or _seen_in_one_turn(failure, failures)
        or _refused_as_a_request(failure, failures)
        or _inherited_from(failure, kin)
        or _lost_with_its_round(failure, kin)
        or _only_carried(failure, kin)
        or _no_stream_works(failure, plain)
        or _no_text_comes(failure, plain)
        or _never_forwarded(failure, failures)
    )


def _stands_in_for(failure: Failure, beside: Sequence[Failure]) -> Failure | None:
    """The loss that an invention is the other half of: one feature brings about both, in one attempt."""
    finding, trigger = failure.finding, set(failure.cause.trigger)
    if finding.outcome != Outcome.INVENTED or finding.field in _ADDED_ON_PURPOSE:
        return None
    for other in beside if failure.cell.family in RATED_FAMILIES else ():
        is_akin = group_of(other.finding) == group_of(finding)
        outcome, theirs = other.finding.outcome, set(other.cause.trigger)
        is_loss = outcome in (Outcome.DROPPED, Outcome.ALTERED) or (outcome == Outcome.INVALID and is_akin)
        is_together = theirs <= trigger or (trigger < theirs and is_akin)
        # A setting that is always added is no trace of one that is always missing.
        is_setting = group_of(finding) == "controls" and outcome == Outcome.INVALID
        if is_loss and is_together and not is_setting:
            return other
    return None


def _seen_in_one_turn(failure: Failure, failures: Sequence[Failure]) -> Failure | None:
    """A round trip is a request, a reply and a request, so it meets the defects of each again."""
    finding = failure.finding
    if failure.cell.family != "round-trip":
        return None
    field = (
        "call" if finding.rule == "no-second-turn" else _ROUND_TRIP_FIELDS.get(finding.field, finding.field)
    )
    if finding.outcome == Outcome.INVALID and field == "call.name":
        field = "tool.name"
    is_filler = finding.outcome == Outcome.INVENTED and field.startswith("text.")
    for family in ("reply", "request"):
        for other in (each for each in failures if each.cell.family == family and not each.cell.sent_by):
            is_alike = (other.finding.outcome, other.finding.field) == (finding.outcome, field)
            is_same_filler = is_filler and finding.target_value == other.finding.target_value
            if is_alike and (is_same_filler or other.trigger <= failure.carried):
                return other
    return None


def without_a_fallback(failure: Failure, failures: Sequence[Failure]) -> Failure | None:
    """A fallback meets the gateway's usual faults again. One of another route stands for itself here."""
    if failure.finding.detail == ALSO_DIRECT:
        return failure
    faults = (each for each in failures if each.cell.family == "fault" and not each.cell.sent_by)
    stream = failure.cell.feature.startswith("stream.")
    alike = (each for each in faults if each.cell.feature.startswith("stream.") == stream)
    return next((each for each in alike if each.finding.rule == failure.finding.rule), None)


def _refused_as_a_request(failure: Failure, failures: Sequence[Failure]) -> Failure | None:
    """An answer that was never played, since the request for it is refused as in its own cell."""
    if failure.side != "answer" or failure.finding.outcome != Outcome.REJECTED:
        return None
    refused = (each for each in failures if each.finding.outcome == Outcome.REJECTED)
    said = words_of(failure.finding)
    return next(
        (each for each in refused if each.cell.family == "request" and words_of(each.finding) == said), None
    )


def _inherited_from(failure: Failure, kin: Sequence[Failure]) -> Failure | None:
    """The cell that is charged with it. Where there is none, the heir itself is."""
    cell = failure.cell
    if not failure.is_heir:
        return None
    charged = [
        each
        for each in kin
        if each.cell.family == cell.family and each.cell is not cell and not each.is_heir
        if cell.sent_by or not each.cell.sent_by
    ]
    needed = (
        e for e in charged if e.carried <= failure.carried or cell.feature.startswith(f"{e.cell.feature}.")
    )
    alike = (each for each in charged if wording(each.finding) == wording(failure.finding))
    return next(needed, None) or next(alike, None)


def _lost_with_its_round(failure: Failure, kin: Sequence[Failure]) -> Failure | None:
    """A further call or result is lost whole, whatever it says: a probe of plain ones shows the same."""
    cell, finding = failure.cell, failure.finding
    is_whole = cell.family == "request" and finding.field in ("call", "result")
    if not (is_whole and cell.feature.startswith(CONTENT_OF_A_ROUND)):
        return None
    calls = (each for each in _charged_alike(failure, kin) if each.cell.feature.startswith("tool_use."))
    return next((each for each in calls if not each.cell.feature.startswith(CONTENT_OF_A_ROUND)), None)


def _only_carried(failure: Failure, kin: Sequence[Failure]) -> Failure | None:
    """Its feature only brings a result along, and one that is about results fails in the same words."""
    cell, finding = failure.cell, failure.finding
    if cell.family != "request" or finding.field not in _OF_A_RESULT or cell.feature.startswith("tool_"):
        return None
    alike = _charged_alike(failure, kin)
    return next((each for each in alike if each.cell.feature.startswith("tool_result")), None)


def _charged_alike(failure: Failure, kin: Sequence[Failure]) -> Iterator[Failure]:
    """Request features that fail by themselves, in the same words."""
    for other in (each for each in kin if each.cell.family == "request" and not each.cause.combination):
        if not other.is_heir and wording(other.finding) == wording(failure.finding):
            yield other


def _no_stream_works(failure: Failure, plain: Sequence[Failure]) -> Failure | None:
    """Where the plain stream never comes, a streamed probe of another family shows nothing of its own."""
    cell = failure.cell
    if (
        cell.family == "stream"
        or not cell.feature.startswith("stream")
        or failure.finding.outcome == Outcome.LEAKED
    ):
        return None
    for other in (each for each in plain if each.cell.family == "stream" and each.finding.blocking):
        if cell.family in ("fault", "transport") or words_of(other.finding) == words_of(failure.finding):
            return other
    return None


def _no_text_comes(failure: Failure, plain: Sequence[Failure]) -> Failure | None:
    """Where the plain answer loses its text, no framing, pace or crowd is to blame for that."""
    cell = failure.cell
    if cell.family != "transport" or failure.finding.rule not in _OF_THE_TEXT:
        return None
    family = "stream" if cell.feature.startswith("stream") else "reply"
    lost = (each for each in plain if (each.finding.rule, each.finding.field) == _NO_TEXT)
    return next((each for each in lost if each.cell.family == family), None)


def _never_forwarded(failure: Failure, failures: Sequence[Failure]) -> Failure | None:
    """A malformed field is served without complaint, since the gateway drops a sound one too."""
    if (failure.cell.family, failure.finding.rule) != ("malformed", "made-up-success"):
        return None
    name = failure.cell.feature.removeprefix("stream.").partition(".")[0]
    sound = (each for each in failures if (each.cell.family, each.cell.feature) == ("request", name))
    dropped = (each for each in sound if each.cause.outcome == Outcome.DROPPED and not each.cause.combination)
    return next((each for each in dropped if each.finding.rule in _GONE_WHOLE), None)


def only_stood_by(failure: Failure, kin: Sequence[Failure]) -> bool:
    """Whether its feature came through whole, in a payload that is invalid for another cell's reason."""
    cell, finding = failure.cell, failure.finding
    if finding.outcome != Outcome.INVALID or cell.family not in RATED_FAMILIES:
        return False
    others = [each for each in kin if each.cell.family == cell.family and each.cell is not cell]
    if cell.feature not in failure.cause.trigger:
        return any(each.cell.feature in failure.cause.trigger for each in others)
    is_about_text = finding.owner != cell.feature and group_of(finding) == "text"
    return is_about_text and any(each.order < failure.order and failure.repeats(each) for each in others)


def fails_without_it(failure: Failure, kin: Sequence[Failure]) -> bool:
    """Whether an answer without its feature is damaged in the same way, and another cell says so."""
    cell, finding = failure.cell, failure.finding
    if cell.family not in RATED_FAMILIES or failure.side == "request" or failure.cause.plain:
        return False
    for other in kin:
        if other.cell.family != cell.family or other.cell is cell or cell.feature in other.carried:
            continue
        is_same = bool(finding.source_value) and _change(finding) == _change(other.finding)
        # Probes of several features end for one reason, and the plainest answers for it.
        is_same_stop = finding.field == "stop" and other.order < failure.order
        needs = set(other.cause.trigger) - {finding.owner}
        is_owners = other.cell.feature == finding.owner and (not needs or bool(needs & failure.carried))
        if other.cause.plain or (is_same and (is_same_stop or is_owners)):
            return True
    return False


def _change(finding: FindingRecord) -> tuple[str, str, str]:
    return last_name(finding.source_path), finding.source_value, finding.target_value
