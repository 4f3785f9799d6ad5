"""What `sweep choose` prints: a ranking as text, or as JSON. Quick to import."""

import shlex
from collections.abc import Iterator, Sequence

from sweep.agents.verdicts import Verdict
from sweep.choice.ranking import Choice
from sweep.choice.standings import Flaw, Standing
from sweep.report.advice import cause_text, harm_text, label, setting_text, verdict_text, why_first
from sweep.report.descriptions import description
from sweep.report.escaping import clipped
from sweep.store.records import Run
from sweep.terminal import printable

_OF_THE_FIRST, _OF_THE_REST, _LONGEST_NOTE = 5, 1, 110


def choices_data(run: Run, choices: Sequence[Choice]) -> list[dict[str, object]]:
    return [
        {
            "gateway": choice.gateway.name,
            "version": choice.gateway.version,
            "library": choice.gateway.shimmed,
            "rank": choice.rank,
            "tied": choice.tied,
            "verdict": choice.verdict,
            "defects": [_flaw_data(run, flaw) for flaw in choice.flaws],
            "needs": list(map(_standing_data, choice.standings)),
            "settings": choice.gateway.settings,
        }
        for choice in choices
    ]


def _flaw_data(run: Run, flaw: Flaw) -> dict[str, object]:
    cell = flaw.cell
    return {
        "id": flaw.id,
        "impact": flaw.impact,
        "fatal": flaw.fatal,
        "backend": cell.backend,
        "family": cell.family,
        "feature": cell.feature,
        "description": description(run, cell.family, cell.feature),
        "outcome": flaw.cause.outcome,
        "message": flaw.cause.finding.message,
    }


def _standing_data(standing: Standing) -> dict[str, object]:
    names = ("need", "backend", "verdict", "no_place", "note", "check", "working_loops")
    return {name: getattr(standing, name) for name in names} | {"defects": [f.id for f in standing.flaws]}


def choices_text(run: Run, choices: Sequence[Choice], question: str, source: str) -> str:
    """`source` is the RUN that `sweep explain` takes."""
    lines = [f"{question}, as swept on {run.provenance.started[:10]}", "", why_first(choices)]
    seen = [choice for choice in choices if choice.count(Verdict.UNMEASURED) < len(choice.standings)]
    for choice in seen:
        lines += ["", *_entry(run, choice)]
    unseen: dict[str, list[str]] = {}
    for choice in choices[len(seen) :]:
        trouble = choice.gateway.trouble
        why = f"could not start ({trouble.stage})" if trouble else choice.standings[0].note
        unseen.setdefault(clipped(why, _LONGEST_NOTE), []).append(label(choice, choices))
    lines += [""] * bool(unseen) + [f"unmeasured, {why}: {', '.join(names)}" for why, names in unseen.items()]
    if flaw := next((flaw for choice in choices for flaw in choice.flaws), None):
        cell, owner = flaw.cell, next(choice for choice in choices if choice.flaws)
        words = [source, label(owner, choices), cell.feature, "--family", cell.family]
        command = shlex.join(["sweep", "explain", *words, "--route", f"{cell.client}:{cell.backend}"])
        lines += ["", "--json lists every defect. To see the bytes of one:", f"  {command}"]
    return "\n".join(map(printable, lines))


def _entry(run: Run, choice: Choice) -> Iterator[str]:
    gateway, standings = choice.gateway, choice.standings
    verdict = verdict_text(standings[0]) if len(standings) == 1 else choice.verdict
    harm = f"; defects: {harm_text(choice)}" if choice.verdict is Verdict.DEGRADED else ""
    name = f"{gateway.name} {gateway.version}" + " (a library)" * gateway.shimmed
    yield f"{f'{choice.rank}' + ('=' if choice.tied else '.'):<3} {name}: {verdict}{harm}"
    if setting := setting_text(run, gateway):
        yield f"    setting: {setting}"
    backends = dict.fromkeys(standing.backend for standing in standings)
    has_backends = len(backends) > 1
    for backend in backends:
        own = [standing for standing in standings if standing.backend == backend]
        parts = [f"{each.need}: " * (len(own) > 1) + verdict_text(each) for each in own if len(standings) > 1]
        parts += dict.fromkeys(clipped(each.note, _LONGEST_NOTE) for each in own if each.note)
        if parts:
            yield "    " + f"to {backend}: " * has_backends + "; ".join(parts)
    shown = choice.flaws[: _OF_THE_FIRST if choice.rank == 1 else _OF_THE_REST]
    for flaw in shown:
        cell = flaw.cell
        yield f"    - {flaw.impact}{f' (to {cell.backend})' * has_backends}: {cause_text(flaw.cause)}"
        yield f"      {cell.family}:{cell.feature}  {description(run, cell.family, cell.feature)}".rstrip()
    if len(choice.flaws) > len(shown):
        yield f"    and {len(choice.flaws) - len(shown)} more"
