"""One cell with its evidence, for a terminal or as a bug report."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from sweep.datafiles import suggestion
from sweep.errors import InputError
from sweep.report.context import CellContext
from sweep.report.panes import Pane, marks_of, panes_of
from sweep.report.roster import noise_note, restart_note
from sweep.report.scores import Scoreboard
from sweep.report.templating import render
from sweep.report.variants import Mending, Variants
from sweep.store.folder import load_run, read_evidence
from sweep.store.records import OUTCOMES, Cause, Cell, Evidence, GatewayRecord
from sweep.verdict.defects import defects_of

_LONGEST_PANE, _CONTEXT = 120, 12


@dataclass(frozen=True)
class CellQuery:
    """Which cell. `gateway` is a name or `NAME@VERSION`; an empty `route` or `family` means any."""

    gateway: str
    feature: str
    route: str = ""
    family: str = ""


@dataclass(frozen=True)
class _Shown:
    """A pane as the lines of a diff: `-` on what was lost, `+` on what came out instead."""

    title: str
    lines: list[str]


@dataclass(frozen=True)
class _Case:
    cell: Cell
    gateway: GatewayRecord
    model: str
    cause: Cause | None
    rule: str
    panes: list[_Shown]
    control: Cell | None
    control_panes: list[_Shown]
    command: str
    noise: str
    restarts: str
    log: str
    refusal: str
    kin: list[str]
    """The other cells that its defect fails."""
    mendings: list[Mending]


def _narrowed(cells: list[Cell], wanted: str, kind: str, names: list[set[str]], folder: Path) -> list[Cell]:
    kept = [cell for cell, own in zip(cells, names, strict=True) if not wanted or wanted in own]
    if not kept:
        known = sorted({min(own, key=len) for own in names})
        cure = suggestion(wanted, known) if known else "the run has no cells"
        raise InputError(f"{folder}: no cell has the {kind} {wanted!r} here; {cure}")
    return kept


def matching_cells(board: Scoreboard, query: CellQuery, folder: Path) -> list[Cell]:
    """Worst first."""
    cells = board.cells_by_gateway()
    names = [{cell.gateway, f"{cell.gateway}@{cell.version}"} for cell in cells]
    cells = _narrowed(cells, query.gateway, "gateway", names, folder)
    names = [{cell.feature, f"{cell.family}:{cell.feature}"} for cell in cells]
    cells = _narrowed(cells, query.feature, "feature", names, folder)
    cells = _narrowed(cells, query.route, "route", [{f"{c.client}:{c.backend}"} for c in cells], folder)
    cells = _narrowed(cells, query.family, "family", [{cell.family} for cell in cells], folder)
    return sorted(cells, key=lambda cell: OUTCOMES.index(cell.outcome))


def _shown(pane: Pane, marks: Collection[int] = ()) -> _Shown:
    sign = "-" if pane.side == "source" else "+"
    lines = [f"{sign if index in marks else ' '} {line}" for index, line in enumerate(pane.lines)]
    if len(lines) <= _LONGEST_PANE:
        return _Shown(pane.title, lines or ["  (empty)"])
    near = {mark + offset for mark in marks or {_CONTEXT} for offset in range(-_CONTEXT, _CONTEXT + 1)}
    kept, skipped = [], 0
    for index, line in enumerate([*lines, ""]):
        if index in near or index == len(lines):
            kept += [f"  … {skipped} lines left out"] * bool(skipped) + [line]
            skipped = 0
        else:
            skipped += 1
    return _Shown(pane.title, kept[:-1])


def _case(board: Scoreboard, cell: Cell, folder: Path, rules: Mapping[str, str]) -> _Case:
    context, score = CellContext(board), board.scores[cell.route]
    control, cause = context.control(cell), next(iter(cell.causes), None)
    wanted = {one.evidence for one in (cell, control) if one}
    stored: dict[str, Evidence] = {evidence.id: evidence for evidence in read_evidence(folder, wanted)}

    def panes(of: Cell | None) -> list[Pane]:
        return panes_of(stored[of.evidence]) if of and of.evidence in stored else []

    own = panes(cell)
    marks = [marks_of(own, one.finding) for one in cell.causes if one.evidence == cell.evidence]
    defect = next((each for each in defects_of(board.cells[cell.route]) if each.id == cell.defect), None)
    return _Case(
        cell=cell,
        gateway=board.gateways[score.column],
        model=score.route.model,
        cause=cause,
        rule=rules.get(cause.finding.rule, "") if cause else "",
        panes=[_shown(pane, {line for each in marks for line in each[at]}) for at, pane in enumerate(own)],
        control=control,
        control_panes=[_shown(pane) for pane in panes(control) if pane.side == "target"],
        command=context.command(cell),
        noise=noise_note(score.route),
        restarts=restart_note(board.gateways[score.column]),
        refusal=score.refusal,
        kin=[f"{one.family}:{one.feature}" for one in (defect.cells if defect else ()) if one is not cell],
        mendings=Variants(board).mendings([cell]),
        log=next((one.log.strip() for one in cell.causes if one.log.strip()), ""),
    )


def explanation(folder: Path, query: CellQuery, rules: Mapping[str, str], *, markdown: bool) -> str:
    """The worst matching cell in full, and a line for each of the others."""
    board = Scoreboard(load_run(folder))
    worst, *others = matching_cells(board, query, folder)
    return render(
        "explain.md" if markdown else "explain.txt",
        case=_case(board, worst, folder, rules),
        others=others,
        provenance=board.run.provenance,
    )
