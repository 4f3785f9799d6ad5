"""The file of accepted losses: failures that a gateway's own CI knows of, each with its reason."""

from collections import defaultdict
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from pydantic import Field, PrivateAttr, field_validator

from sweep.compare.setbacks import steady_causes
from sweep.datafiles import Table, load_toml, suggestion
from sweep.families import FAMILIES
from sweep.report.causes import cause_name
from sweep.store.records import FAILURES, MEASURED, Cause, Cell, Outcome

FORMAT_VERSION = 2
_CAUSES_SHOWN = 3
_ACCEPTABLE = (*FAILURES, "no-equivalent")


class AcceptedLoss(Table):
    """`gateway`, `route`, `feature`, `field` and `rule` are globs. A key left out matches anything."""

    feature: str
    reason: str
    gateway: str = "*"
    route: str = "*"
    family: str = ""
    outcome: str = ""
    field: str | None = None
    rule: str | None = None
    detail: str | None = None
    _takes_whole_cells: bool = PrivateAttr(default=False)
    """As in format 1: `outcome` is the cell's, and every cause of that cell is accepted."""

    @field_validator("feature", "reason")
    @classmethod
    def _not_blank(cls, text: str) -> str:
        if not text.strip():
            raise ValueError("this is blank; fill it in")
        return text.strip()

    @field_validator("family")
    @classmethod
    def _known_family(cls, name: str) -> str:
        return _among(name, list(FAMILIES))

    @field_validator("outcome")
    @classmethod
    def _known_outcome(cls, name: str) -> str:
        return _among(name, list(map(str, _ACCEPTABLE)))

    def covers(self, cell: Cell) -> bool:
        return (
            _fits(cell.feature, self.feature)
            and fnmatchcase(cell.gateway, self.gateway)
            and fnmatchcase(f"{cell.client}:{cell.backend}", self.route)
            and self.family in ("", cell.family)
        )

    @property
    def is_wide(self) -> bool:
        return self.field is None and self.rule is None and self.detail is None

    def accepts(self, cell: Cell, cause: Cause | None = None) -> bool:
        """Without a cause, what is asked about is the cell's outcome."""
        if cause is None or self._takes_whole_cells:
            outcomes = (self.outcome, Outcome.FLAKY) if self.outcome else FAILURES
            return self.is_wide and cell.outcome in outcomes and self.covers(cell)
        finding = cause.finding
        outcome = finding.outcome if cause.outcome == Outcome.FLAKY else cause.outcome
        return (
            outcome in ((self.outcome,) if self.outcome else FAILURES)
            and _fits(finding.field, self.field)
            and _fits(finding.rule, self.rule)
            and self.detail in (None, finding.detail)
            and self.covers(cell)
        )

    def is_needed_by(self, cell: Cell) -> bool:
        return self.accepts(cell) or any(self.accepts(cell, cause) for cause in cell.causes)

    @property
    def name(self) -> str:
        place = (self.gateway, self.route, self.family, self.feature)
        parts = (*place, self.outcome, self.field, self.rule, self.detail)
        return " ".join(part for part in parts if part and part != "*") or "*"


def _fits(name: str, pattern: str | None) -> bool:
    """Names hold brackets, as in `items[0]`, which a pattern would read otherwise."""
    return pattern in (None, name) or fnmatchcase(name, pattern or "")


def _among(name: str, known: list[str]) -> str:
    if name not in known:
        raise ValueError(f"unknown name {name!r}; {suggestion(name, known)}")
    return name


class _File(Table):
    format: int = Field(default=1, ge=0)
    loss: list[AcceptedLoss] = Field(default_factory=list)

    @field_validator("format")
    @classmethod
    def _readable(cls, version: int) -> int:
        if version > FORMAT_VERSION:
            raise ValueError(f"{version} is newer than this release reads; upgrade gateway-sweep")
        return version


@dataclass(frozen=True)
class Remark:
    """On an entry, by its name."""

    entry: str
    why: str


def load_accepted(path: Path) -> list[AcceptedLoss]:
    file = load_toml(_File, path)
    for entry in file.loss:
        entry._takes_whole_cells = file.format < 2 and entry.is_wide
    return file.loss


class Coverage:
    """Entries against the cells of a run. A file may have thousands, so each tries only its own features."""

    def __init__(self, entries: list[AcceptedLoss], cells: list[Cell]) -> None:
        by_feature: dict[str, list[Cell]] = defaultdict(list)
        for cell in cells:
            by_feature[cell.feature].append(cell)
        self.cells_of: list[tuple[AcceptedLoss, list[Cell]]] = []
        self._entries_of: dict[int, list[AcceptedLoss]] = defaultdict(list)
        for entry in entries:
            features = [name for name in by_feature if _fits(name, entry.feature)]
            covered = [cell for name in features for cell in by_feature[name] if entry.covers(cell)]
            self.cells_of.append((entry, covered))
            for cell in covered:
                self._entries_of[id(cell)].append(entry)

    def reason(self, cell: Cell, cause: Cause | None) -> str:
        """Why it is accepted, by the narrowest entry; empty if it is not."""
        entries = sorted(self._entries_of[id(cell)], key=lambda entry: entry.is_wide)
        return next((entry.reason for entry in entries if entry.accepts(cell, cause)), "")

    def stale(self) -> list[Remark]:
        return [Remark(entry.name, why) for entry, cells in self.cells_of if (why := staleness(entry, cells))]

    def wide(self) -> list[Remark]:
        """Entries that name no cause, and accept several in one cell."""
        remarks = []
        for entry, cells in self.cells_of:
            each = ({cause_name(c) for c in steady_causes(cell) if entry.accepts(cell, c)} for cell in cells)
            names = max(map(sorted, each), key=len, default=list[str]()) if entry.is_wide else []
            if len(names) > 1:
                shown = ", ".join(names[:_CAUSES_SHOWN]) + ", …" * (len(names) > _CAUSES_SHOWN)
                remarks.append(Remark(entry.name, f"it covers {len(names)} causes of one cell: {shown}"))
        return remarks


def staleness(entry: AcceptedLoss, covered: list[Cell]) -> str:
    """Why an entry excuses nothing. One whose cells could not be measured is not known to be stale."""
    if not covered:
        return "it matches no cell of this run"
    if any(cell.outcome not in MEASURED or entry.is_needed_by(cell) for cell in covered):
        return ""
    if not entry.is_wide and any(cell.outcome in FAILURES for cell in covered):
        return "its cells no longer have that cause"
    return f"its cells are now {', '.join(sorted({cell.outcome for cell in covered}))}"
