"""A ranking in words: why the first is first, and what each gateway loses. Quick to import."""

import os
from collections.abc import Sequence

from sweep.agents.verdicts import Check, Verdict
from sweep.choice.ranking import FELT, Choice
from sweep.choice.standings import Standing
from sweep.report.escaping import clipped
from sweep.store.records import Cause, GatewayRecord, Impact, Run

_HARMS = {
    Impact.BREAKS: "break calls",
    Impact.CHANGES: "change what the model sees or does",
    Impact.COSTS: "cost money or falsify accounts",
}
_LONGEST_MESSAGE, _LONGEST_VALUE, _CONTEXT, _NAMED = 200, 40, 12, 4


def cause_text(cause: Cause) -> str:
    """The finding, with the values where they tell more."""
    finding = cause.finding
    message = clipped(finding.message, _LONGEST_MESSAGE)
    values = [finding.source_value, finding.target_value]
    shared = len(os.path.commonprefix(values))  # noqa: RUF071  (texts, not paths)
    start = shared - _CONTEXT if shared > _LONGEST_VALUE - _CONTEXT else 0  # show where they part
    was, now = (clipped("…" * bool(start) + value[start:], _LONGEST_VALUE) for value in values)
    if finding.outcome == "invented" and now:
        return f"{message}: {now}"
    return (
        f"{message}: {was} → {now}"
        if finding.outcome == "altered" and was and now and was != now
        else message
    )


def harm_text(choice: Choice) -> str:
    """As in `2 breaks, 1 costs`."""
    return ", ".join(f"{count} {impact}" for impact, count in zip(FELT, choice.harm, strict=True) if count)


def verdict_text(standing: Standing) -> str:
    if standing.no_place:
        return "no place in the backend"
    loops = ", ".join(standing.working_loops)
    checked = {Check.CONFIRMED: " (the real agent agrees)", Check.CONTRADICTED: " (the real agent disagrees)"}
    return standing.verdict + f", except in the loop {loops}" * bool(loops) + checked.get(standing.check, "")


def setting_text(run: Run, gateway: GatewayRecord) -> str:
    """What tells a variant `NAME+VARIANT` from `NAME`: its own note, or else its own settings."""
    name, _, variant = gateway.name.partition("+")
    plain = next((g for g in run.gateways if (g.name, g.version) == (name, gateway.version)), None)
    if not variant or not plain:
        return ""
    own = [note for note in gateway.notes if note not in plain.notes]
    return clipped(
        " ".join(own or [s for s in gateway.settings if s not in plain.settings]), _LONGEST_MESSAGE
    )


def why_first(choices: Sequence[Choice]) -> str:
    first = choices[0]
    leaders = [choice for choice in choices if choice.rank == 1]
    if first.verdict is Verdict.UNMEASURED:
        return "No choice: no gateway was measured for all of this."
    if first.verdict is Verdict.BROKEN:
        return "No choice: every gateway that was measured is broken for this."
    if all(standing.no_place for choice in leaders for standing in choice.standings):
        return "No choice: the backend has no place for this, so no gateway can carry it."
    names = [label(choice, choices) for choice in leaders]
    listed = names[: _NAMED - 1] if len(names) > _NAMED else names[:-1]
    last = f"{len(names) - len(listed)} more" if len(names) > _NAMED else names[-1]
    who = f"{', '.join(listed)} and {last} tie for first: each" if listed else f"{last} is first: it"
    how = (
        f"is degraded (defects: {harm_text(first)})"
        if first.flaws
        else "works, with no defect in what you need"
    )
    rest = choices[len(leaders) :]
    if not rest or rest[0].verdict is Verdict.UNMEASURED:
        return f"{who} {how}. No other gateway was measured for all of this."
    return f"{who} {how}. The next, {label(rest[0], choices)}, {_worse(first, rest[0])}."


def label(choice: Choice, choices: Sequence[Choice]) -> str:
    gateway = choice.gateway
    is_alone = sum(other.gateway.name == gateway.name for other in choices) == 1
    return gateway.name if is_alone else f"{gateway.name}@{gateway.version}"


def _worse(first: Choice, other: Choice) -> str:
    if other.verdict is Verdict.BROKEN:
        return "is broken"
    counts = zip(FELT, first.harm, other.harm, strict=True)
    impact, fewer, more = next(each for each in counts if each[1] != each[2])
    return f"has more defects that {_HARMS[impact]}: {more} against {fewer}"
