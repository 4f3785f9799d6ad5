"""MATRIX.md, and the headline that the README takes from it."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from sweep.report import causes, overview, pairs, roster, traffic, variants
from sweep.report.scores import Scoreboard
from sweep.report.templating import render
from sweep.store.records import MEASURED, UNMEASURED

OVERVIEW_IMAGE = "MATRIX.svg"
SIZE_LIMIT = 300_000
"""Bytes. Larger pages are slow on GitHub, which then stops rendering them at all."""


@dataclass(frozen=True)
class _Detail:
    rows: int
    terse: bool = False
    same_dialect_features: bool = True


_DETAILS = (
    _Detail(40),
    _Detail(20),
    _Detail(10),
    _Detail(10, terse=True),
    _Detail(5, terse=True),
    _Detail(3, terse=True, same_dialect_features=False),
)


def matrix_page(board: Scoreboard, local_builds: Mapping[str, str]) -> str:
    """The most detailed page that fits the size limit. The page says what it left out."""
    outcomes = Counter(cell.outcome for cell in board.run.cells)
    faults = causes.causes_frame(board)
    swept = [p for p, scores in board.pairs.items() if any(s.has_features for s in scores)]
    common = {
        "provenance": board.run.provenance,
        "census": roster.census(board),
        "planned": len(board.run.cells),
        "outcomes": ", ".join(
            f"{outcomes[name]:,} {name}" for name in (*reversed(MEASURED), *UNMEASURED) if outcomes[name]
        ),
        "image": OVERVIEW_IMAGE,
        "overview": overview.client_tables(board),
        "measured": roster.measured_table(board),
        "built": roster.local_build_notes(board),
        "agents": traffic.agents_table(board),
        "agent_losses": traffic.agent_losses(board),
        "sdk_notes": causes.sdk_table(board),
        "mended": variants.mended_table(board),
        "noise": roster.noise_notes(board),
        "settings": roster.settings(board),
        "local_page": roster.LOCAL_BUILDS_PAGE if local_builds else "",
        "absent_names": roster.absent_columns(board),
        "absent": roster.absent_table(board, local_builds),
        "absent_routes": roster.absent_routes_table(board),
    }
    sections: dict[bool, list[pairs.Section]] = {}
    for detail in _DETAILS:
        if detail.terse not in sections:
            sections[detail.terse] = [pairs.section(board, pair, terse=detail.terse) for pair in swept]
        page = render(
            "matrix.md",
            **common,
            detail=detail,
            sections=sections[detail.terse],
            causes=causes.cause_listings(faults, detail.rows),
            logs=causes.crash_logs(board, detail.rows // 3),
            combinations=causes.combination_listings(faults, detail.rows),
            recorded=traffic.apart_table(board, "recorded", detail.rows),
            live=traffic.apart_table(board, "live", detail.rows),
        )
        if len(page.encode()) < SIZE_LIMIT:
            break
    return page


def headline(board: Scoreboard) -> str:
    return render(
        "headline.md",
        table=overview.headline_table(board),
        census=roster.census(board),
        provenance=board.run.provenance,
        image=OVERVIEW_IMAGE,
    )
