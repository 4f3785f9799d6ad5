"""Rates, gateway by dialect pair: the tables that open the matrix, and the README's headline."""

from dataclasses import dataclass

import pandas as pd

from sweep.report.escaping import Markdown, compose, joined
from sweep.report.layout import DASH, fraction, markdown_table, percent, share
from sweep.report.scores import Pair, Score, Scoreboard, dialect_order, short_name, total_tally

HEADLINE_PAIRS = 4


@dataclass(frozen=True)
class Spot:
    """A gateway on a dialect pair: its routes there, or else a word on why it has none."""

    scores: list[Score]
    absence: str = ""


def spot(board: Scoreboard, column: str, pair: Pair) -> Spot:
    here = [score for score in board.pairs.get(pair, []) if score.column == column]
    if here:
        return Spot(sorted(here, key=lambda score: score.rerouted))
    for score in board.scores_of(column):
        if (score.route.client, score.route.backend) == (pair.client, pair.backend):
            return Spot([], f"sends {short_name(score.pair.forwarded)}")
    return Spot([], "not swept" if f"{pair.client}:{pair.backend}" in board.gateways[column].offers else "")


def rated_pairs(board: Scoreboard) -> list[Pair]:
    """By client, each client's own dialect last."""
    pairs = [pair for pair, scores in board.pairs.items() if any(score.rated.judged for score in scores)]
    return sorted(pairs, key=lambda pair: (dialect_order(pair.client), pair.order))


def _rate(score: Score) -> Markdown:
    rated = score.rated
    if not rated.judged:
        return compose("*{}*", rated.absence)
    text = compose(
        "**{}** {}", percent(rated.preserved, rated.judged), fraction(rated.preserved, rated.judged)
    )
    flag = Markdown("**not working**<br>" * bool(score.refusal))
    return compose("{}{} · {}{}", flag, text, rated.silent, Markdown("<br>*incomplete*" * rated.incomplete))


def _spot_text(place: Spot) -> Markdown:
    if not place.scores:
        return compose("*{}*", place.absence) if place.absence else Markdown(DASH)
    lines = [
        compose("set to {}: {}", short_name(score.route.backend), _rate(score))
        if score.rerouted
        else _rate(score)
        for score in place.scores
    ]
    return joined(lines, "<br>")


def client_tables(board: Scoreboard) -> dict[str, Markdown]:
    """For each client dialect, its gateways against the forwarded dialects."""
    tables, pairs = {}, rated_pairs(board)
    for client in dict.fromkeys(pair.client for pair in pairs):
        own = [pair for pair in pairs if pair.client == client]
        present = {score.column for pair in own for score in board.pairs[pair]}
        rows = [column for column in board.measured_columns if column in present]
        frame = pd.DataFrame(
            [[row, *(_spot_text(spot(board, row, pair)) for pair in own)] for row in rows],
            columns=["gateway", *map(_pair_heading, own)],
        )
        tables[short_name(client)] = markdown_table(frame)
    return tables


def anchor(pair: Pair) -> str:
    """The id that GitHub gives the pair's heading."""
    return "".join(c for c in pair.title.lower().replace(" ", "-") if c.isalnum() or c in "-_")


def _pair_heading(pair: Pair) -> Markdown:
    remark = "" if pair.translates else "<br>same dialect"
    return compose("[→ {}](#{}){}", short_name(pair.backend), Markdown(anchor(pair)), Markdown(remark))


def core_loss_share(board: Scoreboard, column: str) -> str:
    tally = total_tally(score for score in board.scores_of(column) if score.pair.translates)
    return share(tally.lossy_core, tally.translations)


def headline_table(board: Scoreboard) -> Markdown:
    """The translating pairs on which most gateways were measured."""

    def entrants(pair: Pair) -> int:
        return len({score.column for score in board.pairs[pair] if score.rated.judged})

    def brief(place: Spot) -> str:
        if not place.scores:
            return place.absence or DASH
        rated = place.scores[0].rated
        if not rated.judged:
            return rated.absence
        text = f"{fraction(rated.preserved, rated.judged)} · {rated.silent}"
        return "not working: " * bool(place.scores[0].refusal) + text + " (incomplete)" * rated.incomplete

    popular = sorted(rated_pairs(board), key=lambda pair: (not pair.translates, -entrants(pair)))
    pairs = sorted(popular[:HEADLINE_PAIRS], key=lambda pair: pair.order)
    rows = [
        [
            f"{board.gateways[column].name} {board.gateways[column].version}",
            *(brief(spot(board, column, pair)) for pair in pairs),
        ]
        for column in board.measured_columns
        if any(spot(board, column, pair).scores for pair in pairs)
    ]
    frame = pd.DataFrame(rows, columns=["gateway", *(pair.title for pair in pairs)])
    return markdown_table(frame, left=1)
