"""Whole requests of agents, and cells against a real backend. Neither enters a rate."""

from sweep.agents.verdicts import LOOP_MARK, PROFILE
from sweep.report.causes import described, subject
from sweep.report.escaping import Markdown, clipped, code, compose, joined, markdown
from sweep.report.frames import pd
from sweep.report.layout import first_few, fraction, markdown_table
from sweep.report.scores import Scoreboard
from sweep.store.records import FAILURES, Cell

_FIELDS_SHOWN, _MESSAGE_LENGTH = 12, 110
_MARKS = {"preserved": "✓", "no-equivalent": "○"}


def subjects_of(cell: Cell) -> dict[str, list[str]]:
    """What went wrong, by outcome, worst first."""
    subjects: dict[str, list[str]] = {}
    for cause in cell.causes:
        if cause.outcome in FAILURES:
            known, name = subjects.setdefault(cause.outcome, []), subject(cause).removeprefix("controls.")
            known += [name] if name not in ("", cell.feature, *known) else []
    return subjects


def _what_is_lost(cell: Cell) -> Markdown:
    messages = {str(cause.outcome): clipped(cause.finding.message, _MESSAGE_LENGTH) for cause in cell.causes}
    lines = [
        compose("**{}** {}", outcome, first_few(list(map(code, names)), _FIELDS_SHOWN) or messages[outcome])
        for outcome, names in subjects_of(cell).items()
    ]
    return joined(lines, "; ") if lines else markdown(_MARKS.get(cell.outcome, cell.outcome))


def whole_requests_table(board: Scoreboard, column: str) -> Markdown:
    """The tool loops are left to the agents' verdicts."""
    rows = [
        {"profile": described(board, cell), "route": score.pair.title, "what is lost": _what_is_lost(cell)}
        for score in board.scores_of(column)
        for cell in board.cells[score.route.key]
        if cell.family == PROFILE and LOOP_MARK not in cell.feature and score.measured
    ]
    return markdown_table(pd.DataFrame(rows, dtype=object))


def _accepted(cells: list[Cell]) -> str:
    """A live cell's reason opens with what the backend made of the forwarded request."""
    verdicts = [cell.reason.partition(" ")[0] for cell in cells]
    return fraction(verdicts.count("accepted"), verdicts.count("accepted") + verdicts.count("refused"))


def apart_table(board: Scoreboard, family: str, limit: int) -> Markdown:
    """A row a route, with the first `limit` cells that were not preserved."""
    rows = []
    for key, score in board.scores.items():
        if family not in score.families:
            continue
        counts = score.families[family]
        cells = [cell for cell in board.cells[key] if cell.family == family]
        failed = [cell for cell in cells if cell.outcome in FAILURES]
        lines = [compose("{}: {}", code(cell.feature), _what_is_lost(cell)) for cell in failed[:limit]]
        more = [f"and {len(failed) - limit} more"] if len(failed) > limit else []
        rows.append(
            {
                "gateway": score.label,
                "route": score.pair.title,
                "preserved": fraction(counts.preserved, counts.judged),
                **({"accepted by the backend": _accepted(cells)} if family == "live" else {}),
                "no-equivalent": counts.of("no-equivalent"),
                "not measured": counts.planned - counts.judged - counts.of("no-equivalent"),
                "what is lost": joined([*lines, *more], "<br>"),
            }
        )
    return markdown_table(pd.DataFrame(rows, dtype=object))
