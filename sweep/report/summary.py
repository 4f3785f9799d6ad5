"""The end of a sweep: a short table, and the list of its losses."""

import pandas as pd

from sweep.report.escaping import clipped
from sweep.report.layout import by_impact, counted, fraction, plain_table
from sweep.report.roster import absence, absent_columns, census, noise_note, reason, restart_note
from sweep.report.scores import Score, Scoreboard, family_order
from sweep.report.traffic import subjects_of
from sweep.store.records import FAILURES, IMPACTS, RATED_FAMILIES, TRAFFIC_FAMILIES, UNMEASURED, Cell, Run
from sweep.terminal import printable

_MOST_ROUTES, _MOST_NOTES, _MOST_LOSSES = 30, 20, 60
_REASON_LENGTH = 160


def _counts(score: Score, others: list[str]) -> dict[str, int]:
    rated, everything = score.rated, score.counts(score.families)
    counts = {"k": rated.preserved, "n": rated.judged, **by_impact(score.defects), "silent": rated.silent}
    counts |= {outcome: rated.of(outcome) for outcome in ("rejected", "crashed", "flaky", "no-equivalent")}
    for family in others:
        apart = score.counts([family])
        counts |= {f"{family} k": apart.preserved, f"{family} n": apart.judged}
    return counts | {"unmeasured": everything.of(*UNMEASURED)}


def _table(scores: list[Score], width: int | None) -> str:
    """A row a route, or a row a gateway where routes would fill the screen."""
    others = sorted({f for score in scores for f in score.families} - set(RATED_FAMILIES), key=family_order)
    frame = pd.DataFrame([_counts(score, others) for score in scores])
    frame.insert(0, "gateway", [score.column for score in scores])
    if len(scores) > _MOST_ROUTES:
        frame.insert(1, "routes", 1)
        frame = frame.groupby("gateway").sum().reset_index()
    else:
        frame.insert(1, "route", [_route_name(score) for score in scores])
    frame.insert(2, "preserved", list(map(fraction, frame.pop("k"), frame.pop("n"))))
    impacts = frame[list(by_impact([]))]
    frame = frame.drop(columns=impacts.columns)
    frame.insert(4, "defects", ["/".join(map(str, row)) for row in impacts.to_numpy()])
    for family in others:
        frame[family] = list(map(fraction, frame.pop(f"{family} k"), frame.pop(f"{family} n")))
    empty = [name for name in ("crashed", "flaky", "unmeasured") if not frame[name].any()]
    if not any(score.rated.planned for score in scores):
        empty += ["preserved", "defects", "silent", "rejected", "no-equivalent"]
    return _fitted(frame.drop(columns=empty), others, width)


def _fitted(frame: pd.DataFrame, others: list[str], width: int | None) -> str:
    """Where one table would wrap, the defects and the families outside the rate get a second."""
    whole = plain_table(frame)
    if not (width and "preserved" in frame and max(map(len, whole.splitlines())) > width):
        return whole
    others = ["defects", *others]
    return f"{plain_table(frame.drop(columns=others))}\n\n{plain_table(frame[[*frame.columns[:2], *others]])}"


def _route_name(score: Score) -> str:
    name = f"{score.route.client}:{score.route.backend}"
    return f"{name} (sent {score.pair.forwarded})" if score.rerouted else name


def _first(lines: list[str], limit: int = _MOST_NOTES) -> list[str]:
    more = [f"and {len(lines) - limit:,} more; see `sweep report`"] * (len(lines) > limit)
    return [*map(printable, lines[:limit]), *more]


def summary_text(run: Run, width: int | None = None) -> str:
    board = Scoreboard(run)
    scores = [score for column in board.measured_columns for score in board.scores_of(column)]
    measured = [score for score in scores if score.measured]
    missing = [(column, absence(board, column)) for column in absent_columns(board)]
    unmeasured = [score for score in scores if not score.measured and not score.route.left_out]
    missing += [(f"{s.column} {_route_name(s)}", reason(board, s)) for s in unmeasured]
    left_out = sum(score.route.left_out for score in board.scores.values())
    noise = [(score, noise_note(score.route)) for score in board.scores.values()]
    restarts = [(column, restart_note(gateway)) for column, gateway in board.gateways.items()]
    lines = _first([f"not working: {s.column} {_route_name(s)}: {s.refusal}" for s in measured if s.refusal])
    lines += [_table(measured, width), ""] if measured else []
    lines += [f"Defects are counted as {'/'.join(IMPACTS)}."] * any(score.defects for score in measured)
    lines += _first([f"noise: {score.column} {_route_name(score)}: {note}" for score, note in noise if note])
    lines += _first([f"{column} was {note}" for column, note in restarts if note])
    lines += [printable(f"not measured: {name}: {clipped(why, _REASON_LENGTH)}") for name, why in missing]
    lines += [f"Left out: {counted(left_out, 'rare route')}, which --all-routes sweeps."] * bool(left_out)
    return "\n".join([*lines, f"{census(board)}."])


def _loss(cell: Cell) -> str:
    """A whole request is told by all that it lost, and a feature by its worst cause."""
    name = f"{cell.family}:{cell.feature}"
    if cell.family in TRAFFIC_FAMILIES:
        lost = "; ".join(f"{outcome} {', '.join(of)}".rstrip() for outcome, of in subjects_of(cell).items())
        return f"{name}: {clipped(lost, 3 * _REASON_LENGTH)}"
    failing = [cause for cause in cell.causes if cause.outcome in FAILURES]
    line = f"{name}: {cell.outcome} {cell.reproduced}/{cell.runs}"
    if failing:
        line += f": {clipped(failing[0].finding.message, _REASON_LENGTH)}"
        line += f" (only with {' + '.join(failing[0].trigger)})" * failing[0].combination
        line += f" (and {counted(len(failing) - 1, 'more cause')})" * (len(failing) > 1)
        if log := failing[0].log.strip():
            line += f"; its log ends: {clipped(log.splitlines()[-1], _REASON_LENGTH)}"
    return line


def loss_list(run: Run) -> list[str]:
    """The failing cells by route, worst first. In a large run, each route shows its worst few."""
    board = Scoreboard(run)
    by_route = [
        (score, sorted(cells, key=lambda cell: FAILURES.index(cell.outcome)))
        for score in sorted(board.scores.values(), key=lambda score: score.column)
        if (cells := [cell for cell in board.cells[score.route.key] if cell.outcome in FAILURES])
    ]
    if not by_route:
        return []
    total, shown = sum(len(cells) for _, cells in by_route), 0
    each = total if total <= _MOST_LOSSES else max(_MOST_LOSSES // len(by_route), 2)
    lines = ["", f"Losses and other failures ({counted(total, 'cell')})"]
    for score, cells in by_route:
        if shown < _MOST_LOSSES:
            lines += [f"{score.column} {_route_name(score)}", *(f"  {_loss(cell)}" for cell in cells[:each])]
            shown += len(cells[:each])
    lines += [f"and {total - shown:,} more; see `sweep report`"] * (shown < total)
    return list(map(printable, lines))
