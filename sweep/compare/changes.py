"""What changed between two runs, and whether it is worse."""

from collections.abc import Iterator
from dataclasses import dataclass

from sweep.store.records import FAILURES, LOSSES, MEASURED, Cell, GatewayRecord, Provenance, Run

NEW_LOSS, FIXED, CHANGED, FLAKY = "new-loss", "fixed", "changed", "flaky"
UNMEASURED, NEWLY_MEASURED = "no-longer-measured", "newly-measured"
GATEWAY, METHOD, EITHER = "gateway", "method", "either"
ABSENT = "absent"
"""In place of an outcome, where a run has no such cell."""

STEADY_FAILURES = tuple(outcome for outcome in FAILURES if outcome != "flaky")
_UNPINNED = {"--command", "--attach"}
_CellKey = tuple[str, str, str, str]


@dataclass(frozen=True, kw_only=True)
class Change:
    """`cell` is the newer one, if there is one. `origin` says what can have caused the change."""

    kind: str
    cell: Cell
    old: str
    new: str
    worse: bool = False
    origin: str = GATEWAY
    note: str = ""
    accepted: str = ""

    @property
    def gates(self) -> bool:
        return self.worse and self.origin != METHOD and not self.accepted


@dataclass(frozen=True)
class PinChange:
    gateway: str
    old: str
    new: str


@dataclass(frozen=True)
class Comparison:
    """`method` lists how probes and rules differ. `compared` counts the cells that both runs planned."""

    changes: list[Change]
    pins: list[PinChange]
    method: list[str]
    compared: int


def _faults(cell: Cell) -> set[str]:
    steady = [cause.finding for cause in cell.causes if cause.outcome in STEADY_FAILURES]
    return {f"{finding.outcome} {finding.field or finding.rule}" for finding in steady}


def _same_outcome(old: Cell, new: Cell) -> tuple[str, bool, str] | None:
    if new.outcome not in STEADY_FAILURES:
        return None
    added, removed = _faults(new) - _faults(old), _faults(old) - _faults(new)
    if added:
        return CHANGED, True, f"now also {', '.join(sorted(added))}"
    if old.disclosed != new.disclosed and new.outcome in LOSSES:
        return CHANGED, old.disclosed, "now with a warning" if new.disclosed else "now with no warning"
    return (CHANGED, False, f"no longer {', '.join(sorted(removed))}") if removed else None


def _between_measured(old: Cell, new: Cell) -> tuple[str, bool, str] | None:
    """The kind of change, whether it is worse, and a note; None where nothing changed."""
    if old.outcome == new.outcome:
        return _same_outcome(old, new)
    notes = [
        tense + cell.causes[0].finding.message for tense, cell in (("", new), ("was: ", old)) if cell.causes
    ]
    note = next(iter(notes), "")
    steady = [cell.outcome in STEADY_FAILURES for cell in (old, new)]
    if "flaky" in (old.outcome, new.outcome) and not any(steady):
        return FLAKY, False, note
    if new.outcome == "preserved":
        return FIXED, False, note
    if steady == [False, True] and old.outcome != "flaky":
        return NEW_LOSS, True, note
    return CHANGED, MEASURED.index(new.outcome) < MEASURED.index(old.outcome), note


def _key(cell: Cell) -> _CellKey:
    return cell.client, cell.backend, cell.family, cell.feature


def _columns(run: Run) -> dict[tuple[str, str], dict[_CellKey, Cell]]:
    columns: dict[tuple[str, str], dict[_CellKey, Cell]] = {(g.name, g.version): {} for g in run.gateways}
    for cell in sorted(run.cells, key=_key):
        columns[cell.gateway, cell.version][_key(cell)] = cell
    return columns


def _paired(old: Run, new: Run) -> Iterator[tuple[GatewayRecord | None, GatewayRecord | None]]:
    """By name and version, or else by name. Two runs of one gateway each are compared whatever its names."""
    if len(old.gateways) == len(new.gateways) == 1:
        yield old.gateways[0], new.gateways[0]
        return
    matched = []
    for gateway in new.gateways:
        namesakes = [other for other in reversed(old.gateways) if other.name == gateway.name]
        matched.append(max(namesakes, key=lambda other: other.version == gateway.version, default=None))
        yield matched[-1], gateway
    yield from ((gateway, None) for gateway in old.gateways if gateway not in matched)


def _method_changes(old: Provenance, new: Provenance) -> list[str]:
    terms = {"probes": "probe set", "rules": "rules", "strength": "covering strength"}
    return [
        f"{label} {getattr(old, name)} → {getattr(new, name)}"
        for name, label in terms.items()
        if getattr(old, name) != getattr(new, name)
    ]


def _pin_change(old: GatewayRecord, new: GatewayRecord) -> PinChange | None:
    if old.name != new.name:
        return PinChange(new.name, f"{old.name} {old.version}", f"{new.name} {new.version}")
    if old.version != new.version:
        return PinChange(new.name, old.version, new.version)
    if old.pin and new.pin and old.pin != new.pin:
        return PinChange(new.name, f"{old.version} ({old.pin})", f"{new.version} ({new.pin})")
    if old.settings != new.settings:
        return PinChange(new.name, old.version, f"{new.version} (other settings)")
    return None


def _origin(old: GatewayRecord, new: GatewayRecord, method_changed: bool) -> str:
    if not method_changed:
        return GATEWAY
    pinned = bool(new.pin) and not _UNPINNED & {*old.selector, *new.selector}
    unchanged = pinned and old.pin == new.pin and old.identity == new.identity and not _pin_change(old, new)
    return METHOD if unchanged else EITHER


def _vanished(cell: Cell, old: GatewayRecord, new: GatewayRecord | None) -> Change:
    """A cell that the new run did not plan: only worse if the gateway is to blame."""
    route, worse, note = f"{cell.client}:{cell.backend}", False, "not in the new run"
    if new and new.trouble:
        worse, note = True, f"{new.trouble.stage}: {new.trouble.reason}"
    elif new and route in old.offers and route not in new.offers and not _UNPINNED & {*new.selector}:
        worse, note = True, "the route is no longer offered"
    return Change(kind=UNMEASURED, cell=cell, old=cell.outcome, new=ABSENT, worse=worse, note=note)


def _cell_change(old: Cell | None, new: Cell, origin: str) -> Change | None:
    was = old.outcome if old else ABSENT
    if old is None or was not in MEASURED:
        measured = new.outcome in MEASURED
        return Change(kind=NEWLY_MEASURED, cell=new, old=was, new=new.outcome) if measured else None
    if new.outcome not in MEASURED:
        return Change(kind=UNMEASURED, cell=new, old=was, new=new.outcome, worse=True, note=new.reason)
    found = _between_measured(old, new)
    if found is None:
        return None
    kind, worse, note = found
    return Change(kind=kind, cell=new, old=was, new=new.outcome, worse=worse, origin=origin, note=note)


def compare(old: Run, new: Run) -> Comparison:
    method = _method_changes(old.provenance, new.provenance)
    old_columns, new_columns = _columns(old), _columns(new)
    changes: list[Change | None] = []
    pins, compared = [], 0
    for before, after in _paired(old, new):
        old_cells = old_columns[before.name, before.version] if before else {}
        new_cells = new_columns[after.name, after.version] if after else {}
        origin = _origin(before, after, bool(method)) if before and after else GATEWAY
        pins.append(_pin_change(before, after) if before and after else None)
        compared += len(old_cells.keys() & new_cells.keys())
        changes += [_cell_change(old_cells.get(key), cell, origin) for key, cell in new_cells.items()]
        changes += [
            _vanished(cell, before, after)
            for key, cell in old_cells.items()
            if before and key not in new_cells and cell.outcome in MEASURED
        ]
    return Comparison(list(filter(None, changes)), list(filter(None, pins)), method, compared)


def against_nothing(run: Run) -> Comparison:
    """With no baseline every failure is new, and a cell that could not be measured is worse."""
    kinds = dict.fromkeys(STEADY_FAILURES, NEW_LOSS) | {"flaky": FLAKY}
    kinds |= dict.fromkeys(("could-not-start", "not-run", "error"), UNMEASURED)
    changes = [
        Change(
            kind=kinds[cell.outcome],
            cell=cell,
            old=ABSENT,
            new=cell.outcome,
            worse=cell.outcome != "flaky",
            note=cell.causes[0].finding.message if cell.causes else cell.reason,
        )
        for cell in run.cells
        if cell.outcome in kinds
    ]
    return Comparison(changes, [], [], len(run.cells))
