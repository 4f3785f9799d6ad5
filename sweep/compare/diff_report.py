"""A comparison as terminal text, Markdown or JSON."""

from __future__ import annotations

import json
from collections import Counter
from dataclasses import asdict, dataclass

from sweep.compare import changes as kinds
from sweep.compare.accepted import Remark
from sweep.compare.changes import Change, Comparison
from sweep.report.escaping import clipped, code
from sweep.report.frames import pd
from sweep.report.layout import counted, markdown_table, plain_table
from sweep.report.templating import render

JSON_FORMAT = 1
MOST_MARKDOWN_ROWS = 200
"""In a section; a job summary on GitHub holds 1 MiB."""
_NOTE_LENGTH = 160
_ACCEPTED, _WORSE = "accepted", "worse"
_TITLES = {
    kinds.NEW_LOSS: "New losses",
    _WORSE: "Changed for the worse",
    kinds.UNMEASURED: "No longer measured",
    kinds.FIXED: "Fixed",
    kinds.CHANGED: "Changed outcomes",
    kinds.FLAKY: "Flaky, which does not gate",
    _ACCEPTED: "Accepted losses",
    kinds.METHOD: "From other probes or rules, with the gateway unchanged",
    kinds.NEWLY_MEASURED: "Newly measured",
}


@dataclass(frozen=True)
class Diff:
    comparison: Comparison
    stale: list[Remark]
    wide: list[Remark]

    @property
    def gating(self) -> int:
        return sum(change.gates for change in self.comparison.changes)

    @property
    def worse(self) -> bool:
        """Runs with no cell in common vouch for nothing, so they never pass."""
        return bool(self.gating) or not self.comparison.compared

    @property
    def verdict(self) -> str:
        compared = self.comparison.compared
        if self.gating:
            return f"Worse: {counted(self.gating, 'cell')}, of {compared:,} compared."
        if not compared:
            return "Nothing could be compared: the runs have no gateway, route and feature in common."
        return f"Nothing got worse in {counted(compared, 'cell')}."


def _section_of(change: Change) -> str:
    if change.accepted:
        return _ACCEPTED
    if change.origin == kinds.METHOD:
        return kinds.METHOD
    return _WORSE if change.kind == kinds.CHANGED and change.worse else change.kind


def _cell_rows(changes: list[Change]) -> pd.DataFrame:
    return pd.DataFrame(
        [
            {
                "gateway": change.cell.gateway,
                "route": f"{change.cell.client}:{change.cell.backend}",
                "family": change.cell.family,
                "feature": change.cell.feature,
                "change": change.new if change.old == kinds.ABSENT else f"{change.old} → {change.new}",
                "note": clipped(change.accepted or change.note, _NOTE_LENGTH),
            }
            for change in changes
        ]
    )


def _folded_rows(changes: list[Change]) -> pd.DataFrame:
    """Whole gateways come and go together, so such cells are counted rather than listed."""
    rows = _cell_rows(changes).assign(
        now=[change.new for change in changes], gates=["yes" if c.gates else "no" for c in changes]
    )
    groups = rows.groupby(["gateway", "now", "gates", "note"], sort=False)
    folded = groups.agg(cells=("feature", "size"), routes=("route", _routes)).reset_index()
    return folded[["gateway", "routes", "cells", "now", "gates", "note"]]


def _routes(routes: pd.Series[str]) -> str:
    names = list(dict.fromkeys(routes))
    return names[0] if len(names) == 1 else counted(len(names), "route")


def _sections(diff: Diff, markdown: bool) -> list[dict[str, object]]:
    sections: list[dict[str, object]] = []
    for name, title in _TITLES.items():
        changes = [change for change in diff.comparison.changes if _section_of(change) == name]
        if not changes:
            continue
        rows = (_folded_rows if name in (kinds.UNMEASURED, kinds.NEWLY_MEASURED) else _cell_rows)(changes)
        if name == kinds.NEWLY_MEASURED:
            rows = rows.drop(columns=["gates", "note"])
        shown = rows.head(MOST_MARKDOWN_ROWS).astype(object)
        if "feature" in shown:
            shown["feature"] = pd.Series(map(code, shown["feature"]), dtype=object)
        sections.append(
            {
                "title": title,
                "cells": len(changes),
                "table": markdown_table(shown) if markdown else plain_table(rows).split("\n"),
                "left_out": len(rows) - len(shown),
            }
        )
    return sections


def _change_data(change: Change) -> dict[str, object]:
    place = ("gateway", "version", "client", "backend", "family", "feature")
    facts = ("kind", "old", "new", "worse", "gates", "origin", "accepted", "note")
    keys = ("outcome", "field", "rule", "detail")
    causes = [{key: getattr(cause.finding, key) for key in keys} for cause in change.causes]
    data = {name: getattr(change.cell, name) for name in place} | {n: getattr(change, n) for n in facts}
    return data | {"causes": causes}


def diff_text(diff: Diff, form: str) -> str:
    """`form` is `text`, `md` or `json`."""
    comparison = diff.comparison
    if form == "json":
        data = {
            "format": JSON_FORMAT,
            "worse": diff.worse,
            "compared": comparison.compared,
            "counts": Counter(change.kind for change in comparison.changes),
            "method": comparison.method,
            "pins": [asdict(pin) for pin in comparison.pins],
            "changes": [_change_data(change) for change in comparison.changes],
            "stale": [asdict(entry) for entry in diff.stale],
            "wide": [asdict(entry) for entry in diff.wide],
        }
        return json.dumps(data, indent=1) + "\n"
    return render(
        "diff.md" if form == "md" else "diff.txt",
        diff=diff,
        sections=_sections(diff, markdown=form == "md"),
        unclear=sorted({c.cell.gateway for c in comparison.changes if c.origin == kinds.EITHER}),
    )
