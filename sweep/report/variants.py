"""What a variant's setting mends and what it costs, from the cells that were measured with and without it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sweep.report.causes import described
from sweep.report.escaping import Markdown, clipped
from sweep.report.frames import pd
from sweep.report.layout import counted, first_few, markdown_table
from sweep.report.scores import Score, Scoreboard, short_name
from sweep.store.records import FAILURES, IMPACTS, MEASURED, TRAFFIC_FAMILIES, Cell, Outcome

_FAILED_REQUESTS = (Outcome.INVALID, Outcome.REJECTED, Outcome.CRASHED)
_NAMED, _LONGEST_SETTING = 4, 100


@dataclass(frozen=True)
class Mending:
    """On one route, `variant` cures the cells that are `mended`, and does worse on those in `costs`.

    `compared` cells were measured both ways. `settings` are those that only the variant has.
    """

    variant: Score
    settings: list[str]
    mended: list[Cell]
    costs: list[Cell]
    compared: int

    @property
    def price(self) -> str:
        if self.variant.refusal:
            return f"a route that is not working: {self.variant.refusal}"
        if not self.costs:
            return f"nothing in the {counted(self.compared, 'cell')} measured both ways"
        return first_few([f"{_name(cell)} ({cell.impact or cell.outcome})" for cell in self.costs], _NAMED)

    @property
    def sentence(self) -> str:
        how = [
            *self.settings,
            *[f"which sends {short_name(self.variant.pair.forwarded)}"] * self.variant.rerouted,
        ]
        return f"{self.variant.column}{f' ({first_few(how, _NAMED)})' * bool(how)}; that costs {self.price}"

    @property
    def data(self) -> dict[str, object]:
        names = {"mended": list(map(_name, self.mended)), "costs": list(map(_name, self.costs))}
        return {"variant": self.variant.column, "settings": self.settings, **names, "compared": self.compared}


class Variants:
    """A variant is a column `NAME+VARIANT` at the version of the column `NAME`."""

    def __init__(self, board: Scoreboard) -> None:
        self._board = board
        self._of: dict[str, list[Mending]] = {}

    def mendings(self, cells: Iterable[Cell]) -> list[Mending]:
        """Of the variants that mend any of these cells of one route."""
        failing = [cell for cell in cells if cell.outcome in FAILURES]
        if not failing:
            return []
        route, names = failing[0].route, set(map(_name, failing))
        if route not in self._of:
            score = self._board.scores[route]
            others = (other for other in self._board.scores.values() if _is_variant(other, score))
            self._of[route] = [self._compare(score, other) for other in others]
        return [each for each in self._of[route] if not names.isdisjoint(map(_name, each.mended))]

    def _compare(self, plain: Score, variant: Score) -> Mending:
        board = self._board
        before, after = (_measured(board.cells[score.route.key]) for score in (plain, variant))
        both = [(before[name], after[name]) for name in before if name in after]
        own, usual = (board.gateways[score.column].settings for score in (variant, plain))
        costs = [now for was, now in both if _is_worse(was, now)]
        return Mending(
            variant=variant,
            settings=[_news(setting, usual) for setting in own if setting not in usual],
            mended=[was for was, now in both if _is_mended(was, now)],
            costs=sorted(costs, key=_harm),
            compared=len(both),
        )


def mended_table(board: Scoreboard, column: str) -> Markdown:
    variants = Variants(board)
    rows = [
        {
            "route": score.pair.title,
            "cells": first_few(
                [described(board, c) for c in sorted(mending.mended, key=_harm)], _NAMED, "<br>"
            ),
            "mended by": mending.variant.column,
            "which costs": mending.price,
        }
        for score in board.scores_of(column)
        for mending in variants.mendings(board.cells[score.route.key])
    ]
    return markdown_table(pd.DataFrame(rows))


def _news(setting: str, usual: Sequence[str]) -> str:
    """Of a whole config file, only the words that the usual settings lack."""
    if len(setting) <= _LONGEST_SETTING:
        return setting
    (name, _, text), known = setting.partition(": "), set(" ".join(usual).split())
    new = " ".join(word for word in text.split() if word not in known)
    return f"{name}: {clipped(new, _LONGEST_SETTING)}" if new else f"a shorter {name}"


def _is_variant(other: Score, score: Score) -> bool:
    one, two = score.route, other.route
    is_same_route = (one.version, one.client, one.backend) == (two.version, two.client, two.backend)
    return is_same_route and two.gateway.startswith(f"{one.gateway}+")


def _measured(cells: Sequence[Cell]) -> dict[str, Cell]:
    return {_name(cell): cell for cell in cells if cell.outcome in MEASURED}


def _is_mended(was: Cell, now: Cell) -> bool:
    """Also if a failed request now works: without what has no place, or with an agent's lesser losses."""
    if was.outcome not in _FAILED_REQUESTS:
        return was.outcome in FAILURES and now.outcome == Outcome.PRESERVED
    is_whole = was.family in TRAFFIC_FAMILIES
    return now.outcome not in FAILURES or (is_whole and _harm(now) > _harm(was))


def _is_worse(was: Cell, now: Cell) -> bool:
    """A feature that has no place in the dialect that the variant sends is lost to its user too."""
    if was.outcome == Outcome.PRESERVED:
        return now.outcome != Outcome.PRESERVED and not now.echo
    return not now.echo and _harm(now) < _harm(was)


def _harm(cell: Cell) -> int:
    return IMPACTS.index(cell.impact) if cell.impact else len(IMPACTS)


def _name(cell: Cell) -> str:
    return f"{cell.family}:{cell.feature}"
