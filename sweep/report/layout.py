"""Data frames as Markdown or plain tables, and the small phrases that fill them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TypeVar

from sweep.report.escaping import Markdown, compose, joined, markdown
from sweep.report.frames import pd
from sweep.store.records import IMPACTS
from sweep.terminal import printable
from sweep.verdict.defects import Defect

DASH = "–"
T = TypeVar("T")


def markdown_table(frame: pd.DataFrame, *, left: int | None = None, align: str = "-:") -> Markdown:
    """The first `left` columns are aligned left and the rest by `align`. No rows, no table."""
    if frame.empty:
        return Markdown("")
    rules = ["-" if left is None or index < left else align for index in range(len(frame.columns))]
    rows: list[Sequence[object]] = [list(frame.columns), list(map(Markdown, rules))]
    rows += frame.to_numpy(object).tolist()
    return Markdown("\n".join(f"|{'|'.join(map(markdown, row))}|" for row in rows))


def plain_table(frame: pd.DataFrame) -> str:
    return aligned([frame.columns, *frame.to_numpy(object)])


def aligned(table: Iterable[Iterable[object]]) -> str:
    rows = [[printable(str(value)) for value in row] for row in table]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def fraction(above: int, below: int) -> str:
    return f"{above}/{below}" if below else DASH


def percent(above: int, below: int) -> str:
    """Rounded, but never to 0% or 100% unless it is exactly that."""
    rounded = round(100 * above / below)
    return f"{rounded if above in (0, below) else min(max(rounded, 1), 99)}%"


def share(above: int, below: int) -> str:
    return f"{above}/{below} ({percent(above, below)})" if below else DASH


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def first_few(items: Sequence[object], limit: int, separator: str = ", ") -> Markdown:
    shown = joined(items[:limit], separator)
    return compose("{} and {} more", shown, len(items) - limit) if len(items) > limit else shown


def bands(items: Sequence[T], widest: int) -> list[Sequence[T]]:
    """Cut into the fewest even runs of at most `widest`."""
    number = -(-len(items) // widest)
    return [items[len(items) * i // number : len(items) * (i + 1) // number] for i in range(number)]


def by_impact(defects: Iterable[Defect]) -> dict[str, int]:
    counts = Counter(defect.impact for defect in defects)
    return {impact.value: counts[impact] for impact in IMPACTS}


def defect_counts(defects: Iterable[Defect]) -> str:
    """As in `2 breaks, 1 costs`."""
    return ", ".join(f"{count} {impact}" for impact, count in by_impact(defects).items() if count) or "none"
