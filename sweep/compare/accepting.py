"""A file of accepted losses, written from a run: one narrow entry a cause."""

import glob
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import tomlkit
from tomlkit.items import AoT

from sweep.compare.accepted import FORMAT_VERSION, AcceptedLoss, Coverage, load_accepted, staleness
from sweep.compare.setbacks import steady_causes
from sweep.store.records import MEASURED, Cause, Cell, Run
from sweep.textfiles import read_text

NO_REASON = "No reason given yet."


@dataclass(frozen=True)
class Acceptance:
    """`removed` are the entries whose losses are gone, and `narrowed` those that gave way to narrow ones."""

    text: str
    added: list[AcceptedLoss]
    removed: list[AcceptedLoss]
    narrowed: list[AcceptedLoss]


def _literal(name: str) -> str:
    """A gateway chooses the names of the fields that it invents, and must not choose a wildcard."""
    return glob.escape(name) if "*" in name or "?" in name else name


def _keys(cell: Cell, cause: Cause, reason: str) -> dict[str, str]:
    finding = cause.finding
    return {
        "gateway": _literal(cell.gateway),
        "route": f"{cell.client}:{cell.backend}",
        "family": cell.family,
        "feature": _literal(cell.feature),
        "outcome": str(cause.outcome),
        "field": _literal(finding.field),
        "rule": _literal(finding.rule),
        **({"detail": finding.detail} if finding.detail else {}),
        "reason": reason,
    }


def _is_replaced(entry: AcceptedLoss, cells: list[Cell]) -> bool:
    """A wide entry gives way to narrow ones, unless the run could not measure some of its cells."""
    accepts = any(entry.accepts(cell, cause) for cell in cells for cause in steady_causes(cell))
    return entry.is_wide and accepts and all(cell.outcome in MEASURED for cell in cells)


def acceptance(run: Run, earlier: Path | None) -> Acceptance:
    """What `earlier` says of cells that the run did not measure stays as it is, and so do its comments."""
    before = Coverage(load_accepted(earlier) if earlier else [], run.cells)
    entries = [entry for entry, _ in before.cells_of]
    gone = [bool(cells and staleness(entry, cells)) for entry, cells in before.cells_of]
    replaced = [_is_replaced(entry, cells) for entry, cells in before.cells_of]
    stays = [not any(pair) for pair in zip(gone, replaced, strict=True)]
    narrow = Coverage([entry for entry in compress(entries, stays) if not entry.is_wide], run.cells)
    added = {
        tuple(keys.items()): keys
        for cell in sorted(run.cells, key=lambda c: (c.gateway, c.client, c.backend, c.family, c.feature))
        for cause in steady_causes(cell)
        if not narrow.reason(cell, cause)
        for keys in [_keys(cell, cause, before.reason(cell, cause) or NO_REASON)]
    }
    document = tomlkit.parse(read_text(earlier) if earlier else "")
    document["format"] = FORMAT_VERSION
    if not isinstance(document.get("loss", tomlkit.aot()), AoT):  # inline tables allow no [[loss]] after them
        document["loss"] = document.pop("loss").unwrap()
    for index in reversed(range(len(stays))):
        if not stays[index]:
            del document["loss"][index]
    if not any(stays):
        document.pop("loss", None)
    parts = [tomlkit.dumps(document), *(tomlkit.dumps({"loss": [keys]}) for keys in added.values())]
    text = "\n\n".join(part.strip() for part in parts) + "\n"
    new = [AcceptedLoss.model_validate(keys) for keys in added.values()]
    return Acceptance(text, new, [*compress(entries, gone)], [*compress(entries, replaced)])
