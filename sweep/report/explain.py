"""One cell with its evidence, for a terminal or as a bug report."""

import shlex
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from sweep.errors import InputError
from sweep.report.context import CellContext
from sweep.report.panes import Pane, marks_of, panes_of, values_of
from sweep.report.roster import noise_note, restart_note
from sweep.report.scores import Scoreboard
from sweep.report.setups import setup_of
from sweep.report.templating import render
from sweep.report.variants import Mending, Variants
from sweep.store.folder import load_run, read_evidence
from sweep.store.records import OUTCOMES, Cause, Cell, Evidence, GatewayRecord, Run
from sweep.verdict.defects import defects_of

_LONGEST_PANE, _CONTEXT = 120, 12


@dataclass(frozen=True)
class CellQuery:
    """Which cell. `gateway` is a name or `NAME@VERSION`; an empty `route` or `family` means any.

    `cause` is a number from 1 or a defect's id; empty means the one that decides the cell.
    """

    gateway: str
    feature: str
    route: str = ""
    family: str = ""
    cause: str = ""


@dataclass(frozen=True)
class _Shown:
    """A pane as the lines of a diff: `-` on what was lost, `+` on what came out instead.

    Between the hops of a chain, `~` is on either.
    """

    title: str
    lines: list[str]


@dataclass(frozen=True)
class _Case:
    cell: Cell
    about: str
    gateway: GatewayRecord
    model: str
    middle: str
    cause: Cause | None
    values: dict[str, str]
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

    @property
    def destination(self) -> str:
        """The backend, and the dialect that it was sent where its name does not say that."""
        backend, forwarded = self.cell.backend, self.cell.forwarded
        return backend if forwarded in ("", backend) else f"{backend} (as {forwarded})"


def _narrowed(cells: list[Cell], wanted: str, kind: str, names: list[set[str]], folder: Path) -> list[Cell]:
    kept = [cell for cell, own in zip(cells, names, strict=True) if not wanted or wanted in own]
    if not kept:
        from sweep.datafiles import suggestion  # pydantic, which it loads, would take a third of a second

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
    names = [{f"{cell.client}:{cell.backend}", board.scores[cell.route].route.name} for cell in cells]
    cells = _narrowed(cells, query.route, "route", names, folder)
    cells = _narrowed(cells, query.family, "family", [{cell.family} for cell in cells], folder)
    return sorted(cells, key=lambda cell: OUTCOMES.index(cell.outcome))


def _shown(pane: Pane, marks: Collection[int] = ()) -> _Shown:
    sign = {"source": "-", "middle": "~"}.get(pane.side, "+")
    lines = [f"{sign if index in marks else ' '} {line}" for index, line in enumerate(pane.lines)]
    if len(lines) <= _LONGEST_PANE:
        return _Shown(pane.title, lines)
    near = {mark + offset for mark in marks or {_CONTEXT} for offset in range(-_CONTEXT, _CONTEXT + 1)}
    kept, skipped = [], 0
    for index, line in enumerate([*lines, ""]):
        if index in near or index == len(lines):
            kept += [f"  … {skipped} lines left out"] * bool(skipped) + [line]
            skipped = 0
        else:
            skipped += 1
    return _Shown(pane.title, kept[:-1])


class Selection:
    """The worst cell that matches a query, one of its causes, and the bytes of that and of its control."""

    def __init__(self, folder: Path, query: CellQuery) -> None:
        self.board = Scoreboard(_part_of_run(folder, query))
        self.cell, *self.others = matching_cells(self.board, query, folder)
        self.cause = _chosen_cause(self.cell, query.cause)
        self.context = CellContext(self.board)
        self.control = self.context.control(self.cell)
        own = (self.cause or self.cell).evidence
        wanted = {own, self.control.evidence if self.control else ""}
        self.stored = {evidence.id: evidence for evidence in read_evidence(folder, wanted)}
        self.evidence: Evidence | None = self.stored.get(own)

    def command(self, with_paths: Callable[[str], str] = str) -> str:
        """`with_paths` puts back the local folders that a run stores only by name."""
        return shlex.join(map(with_paths, shlex.split(self.context.command(self.cell, self.cause))))


def _part_of_run(folder: Path, query: CellQuery) -> Run:
    """The feature everywhere, and its worst cell's route with the variants. All, to word a mistake."""
    feature = query.feature.partition(":")[2] or query.feature
    run = load_run(folder, like=[{"feature": feature}])
    try:
        worst = matching_cells(Scoreboard(run), query, folder)[0]
    except InputError:
        return load_run(folder)
    route = {"version": worst.version, "client": worst.client, "backend": worst.backend}
    run.cells += (cell for cell in load_run(folder, like=[route]).cells if cell.feature != feature)
    return run


def _chosen_cause(cell: Cell, wanted: str) -> Cause | None:
    for number, cause in enumerate(cell.causes, 1):
        if wanted in ("", str(number), cause.defect):
            return cause
    if wanted:
        known = ", ".join(f"{n} ({one.defect or one.outcome})" for n, one in enumerate(cell.causes, 1))
        cure = f"choose from {known}" if known else "it has none, so leave --cause out"
        raise InputError(
            f"--cause: {cell.family}:{cell.feature} on {cell.route} has no cause {wanted!r}; {cure}"
        )
    return None


def _case(chosen: Selection, rules: Mapping[str, str], command: str) -> _Case:
    board, cell, cause, control = chosen.board, chosen.cell, chosen.cause, chosen.control
    score = board.scores[cell.route]
    own = panes_of(chosen.evidence) if chosen.evidence else []
    marks = marks_of(own, cause.finding) if cause else [[] for _ in own]
    kept = panes_of(chosen.stored[control.evidence]) if control and control.evidence else []
    defects = {each.id: each for each in defects_of(board.cells[cell.route])}
    kin = defects[cause.defect].cells if cause and cause.defect in defects else ()
    return _Case(
        cell=cell,
        about=board.about(cell),
        gateway=board.gateways[score.column],
        model=score.route.model,
        middle=score.route.middle,
        cause=cause,
        values=values_of(cause.finding) if cause else {},
        rule=rules.get(cause.finding.rule, "") if cause else "",
        panes=[_shown(pane, lines) for pane, lines in zip(own, marks, strict=True)],
        control=control,
        control_panes=[_shown(pane) for pane in kept if pane.side == "target"],
        command=command,
        noise=noise_note(score.route),
        restarts=restart_note(board.gateways[score.column]),
        refusal=score.refusal,
        kin=[f"{one.family}:{one.feature}" for one in kin if one is not cell],
        mendings=Variants(board).mendings([cell]),
        log=next((one.log.strip() for one in (cause, *cell.causes) if one and one.log.strip()), ""),
    )


def explanation(chosen: Selection, rules: Mapping[str, str], command: str) -> str:
    """The cause in full, and a line for each other cause and each other cell that matched."""
    return render("explain.txt", case=_case(chosen, rules, command), others=chosen.others)


def bug_report(chosen: Selection, rules: Mapping[str, str], script: str, why_no_script: str) -> str:
    case = _case(chosen, rules, chosen.command())
    return render(
        "explain.md",
        case=case,
        setup=setup_of(case.gateway),
        script=script,
        why_no_script=why_no_script,
        provenance=chosen.board.run.provenance,
    )
