"""The file of accepted losses: failures that a gateway's own CI knows of, each with its reason."""

from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from pydantic import Field, field_validator

from sweep.datafiles import Table, load_toml, suggestion
from sweep.store.records import FAILURES, FAMILIES, MEASURED, TRAFFIC_FAMILIES, Cell

FORMAT_VERSION = 1
_ACCEPTABLE = (*FAILURES, "no-equivalent")


class Entry(Table):
    """`gateway`, `route` and `feature` are glob patterns. A key that is left out matches anything."""

    feature: str
    reason: str
    gateway: str = "*"
    route: str = "*"
    family: str = ""
    outcome: str = ""

    @field_validator("feature", "reason")
    @classmethod
    def _not_blank(cls, text: str) -> str:
        if not text.strip():
            raise ValueError("this is blank; fill it in")
        return text.strip()

    @field_validator("family")
    @classmethod
    def _known_family(cls, name: str) -> str:
        return _among(name, [*FAMILIES, *TRAFFIC_FAMILIES])

    @field_validator("outcome")
    @classmethod
    def _known_outcome(cls, name: str) -> str:
        return _among(name, list(map(str, _ACCEPTABLE)))

    def covers(self, cell: Cell) -> bool:
        return (
            fnmatchcase(cell.feature, self.feature)
            and fnmatchcase(cell.gateway, self.gateway)
            and fnmatchcase(f"{cell.client}:{cell.backend}", self.route)
            and self.family in ("", cell.family)
        )

    def accepts(self, cell: Cell) -> bool:
        outcomes = (self.outcome, "flaky") if self.outcome else FAILURES
        return cell.outcome in outcomes and self.covers(cell)

    @property
    def name(self) -> str:
        parts = (self.gateway, self.route, self.family, self.feature, self.outcome)
        return " ".join(part for part in parts if part not in ("", "*")) or "*"


def _among(name: str, known: list[str]) -> str:
    if name not in known:
        raise ValueError(f"unknown name {name!r}; {suggestion(name, known)}")
    return name


class _File(Table):
    format: int = FORMAT_VERSION
    loss: list[Entry] = Field(default_factory=list)

    @field_validator("format")
    @classmethod
    def _readable(cls, version: int) -> int:
        if version > FORMAT_VERSION:
            raise ValueError(f"{version} is newer than this release reads; upgrade gateway-sweep")
        return version


@dataclass(frozen=True)
class Stale:
    entry: str
    why: str


def load_accepted(path: Path) -> list[Entry]:
    return load_toml(_File, path).loss


def stale_entries(entries: list[Entry], cells: list[Cell]) -> list[Stale]:
    """Entries that excuse nothing. One whose cells could not be measured is not known to be stale."""
    stale = []
    for entry in entries:
        covered = [cell for cell in cells if entry.covers(cell)]
        if not covered:
            stale.append(Stale(entry.name, "it matches no cell of this run"))
        elif all(cell.outcome in MEASURED and not entry.accepts(cell) for cell in covered):
            outcomes = ", ".join(sorted({cell.outcome for cell in covered}))
            stale.append(Stale(entry.name, f"its cells are now {outcomes}"))
    return stale
