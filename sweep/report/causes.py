"""Cells grouped by what went wrong, so that one bug reads as one bug."""

import re
from dataclasses import dataclass

import pandas as pd

from sweep.report.escaping import Markdown, clipped, code, compose, joined
from sweep.report.layout import first_few, markdown_table
from sweep.report.scores import Scoreboard
from sweep.store.records import FAILURES, TRAFFIC_FAMILIES, Cause, FindingRecord

_MESSAGE_LENGTH, _VALUE_LENGTH = 110, 28
_LOG_LINES, _LOG_LENGTH = 6, 600


@dataclass(frozen=True)
class CauseTable:
    """The first rows of one gateway's table, and how many there are in all."""

    column: str
    table: Markdown
    shown: int
    total: int


def subject(cause: Cause) -> str:
    """What the fault is about. A refusal has no field, so its trigger tells it from other refusals."""
    return cause.finding.field or " + ".join(cause.trigger)


def cause_name(cause: Cause) -> str:
    """Its outcome and all that tells it from the other causes of its cell."""
    finding = cause.finding
    return " ".join(
        filter(None, (finding.outcome, finding.field, f"({finding.rule})", finding.detail.strip()))
    )


def _example(finding: FindingRecord) -> str:
    """The message without the field that the row already names, and the values where they tell more."""
    message = re.sub(rf"^{re.escape(finding.field)} (?=(is|has) )", "", finding.message)
    if finding.outcome == "invented" and finding.target_value:
        return f"{message}: {clipped(finding.target_value, 2 * _VALUE_LENGTH)}"
    was, now = (clipped(value, _VALUE_LENGTH) for value in (finding.source_value, finding.target_value))
    return (
        f"{message}: {was} → {now}"
        if finding.outcome == "altered" and was and now and was != now
        else message
    )


def causes_frame(board: Scoreboard) -> pd.DataFrame:
    rows = [
        (
            score.column,
            score.pair.title,
            f"{key} {cell.family} {cell.feature}",
            cause.finding.outcome,
            cause.finding.rule,
            "malformed input" if cell.family == "malformed" else subject(cause),
            _example(cause.finding),
            cell.family,
            " + ".join(cause.trigger) if cause.combination else "",
        )
        for key, score in board.scores.items()
        for cell in board.cells[key]
        for cause in cell.causes
        if cell.family not in TRAFFIC_FAMILIES and cause.outcome in FAILURES
    ]
    names = ["column", "pair", "cell", "outcome", "rule", "subject", "message", "family", "combination"]
    return pd.DataFrame(rows, columns=names, dtype=object)


def _grouped(frame: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    groups = frame.groupby(["column", *keys]).agg(
        cells=("cell", "nunique"), pairs=("pair", _distinct), message=("message", "first")
    )
    return groups.reset_index().sort_values(["column", "cells"], ascending=[True, False], kind="stable")


def _distinct(values: "pd.Series[str]") -> list[str]:
    return list(dict.fromkeys(values))


def _listings(groups: pd.DataFrame, shown: dict[str, "pd.Series[str]"], limit: int) -> list[CauseTable]:
    table = pd.DataFrame(shown, dtype=object).assign(
        cells=groups["cells"], routes=groups["pairs"].map(lambda pairs: first_few(pairs, 2)).astype(object)
    )
    return [
        CauseTable(str(column), markdown_table(rows.head(limit)), min(limit, len(rows)), len(rows))
        for column, rows in table.groupby(groups["column"])
    ]


def _column(groups: pd.DataFrame, values: list[Markdown]) -> "pd.Series[str]":
    return pd.Series(values, index=groups.index, dtype=object)


def _fault(groups: pd.DataFrame) -> "pd.Series[str]":
    pairs = zip(groups["outcome"], groups["subject"], strict=True)
    return _column(groups, [compose("{} {}", outcome, code(about)) for outcome, about in pairs])


def cause_listings(frame: pd.DataFrame, limit: int) -> list[CauseTable]:
    groups = _grouped(frame, ["outcome", "rule", "subject"])
    examples = groups["message"].map(lambda message: clipped(message, _MESSAGE_LENGTH))
    return _listings(groups, {"fault": _fault(groups), "example": examples}, limit)


def combination_listings(frame: pd.DataFrame, limit: int) -> list[CauseTable]:
    groups = _grouped(frame[frame["combination"] != ""], ["combination", "family", "outcome", "subject"])
    needs = [joined(map(code, names.split(" + ")), " + ") for names in groups["combination"]]
    shown = {"needs together": _column(groups, needs), "family": groups["family"], "fault": _fault(groups)}
    return _listings(groups, shown, limit)


def sdk_table(board: Scoreboard) -> Markdown:
    notes = pd.DataFrame(
        [
            (score.column, f"{note.sdk} {note.version}", f"{key} {cell.feature}", note.message)
            for key, score in board.scores.items()
            for cell in board.cells[key]
            for note in cell.sdk_notes
        ],
        columns=["gateway", "SDK", "cell", "message"],
    )
    groups = notes.groupby(["gateway", "SDK"]).agg(cells=("cell", "nunique"), example=("message", "first"))
    groups["example"] = groups["example"].map(lambda message: clipped(message, _MESSAGE_LENGTH))
    return markdown_table(groups.reset_index())


def crash_logs(board: Scoreboard, limit: int) -> dict[str, dict[str, str]]:
    """For each gateway, the ends of its first `limit` distinct logs, by a cell that has each."""
    logs: dict[str, dict[str, str]] = {}
    for cell in board.cells_by_gateway():
        for log in (cause.log.strip() for cause in cell.causes if cause.log.strip()):
            own = logs.setdefault(board.scores[cell.route].column, {})
            end = "\n".join(log.splitlines()[-_LOG_LINES:])[-_LOG_LENGTH:]
            if len(own) < limit and end not in own.values():
                own.setdefault(f"{cell.client}:{cell.backend} {cell.family}:{cell.feature}", end)
    return logs
