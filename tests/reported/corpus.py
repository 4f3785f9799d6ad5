"""A batch is a folder with reports.toml, and reenactments.py with a function for each report's id."""

import runpy
import tomllib
from dataclasses import dataclass
from pathlib import Path

from .exchange import Exchange
from .hooks import Hooks

HERE = Path(__file__).parent
MADE_UP = HERE / "made_up"
"""Bugs that nobody reported. They check the tools, and are in no score."""


@dataclass
class Report:
    """`symptom` is silent or loud. `note` says where we depart from the report, or why it is missed."""

    id: str
    address: str
    summary: str
    symptom: str
    query: str
    rank: int
    route: str
    folder: Path
    exchange: Exchange
    hooks: Hooks
    note: str = ""


def shown_by(*request, **exchange):
    """Gives a re-enactment the exchange that shows it."""
    return lambda hooks: (Exchange(*request, **exchange), hooks)


def batches():
    return sorted(path.parent for path in HERE.glob("batch_*/reports.toml"))


def read_batch(folder):
    records = tomllib.loads((folder / "reports.toml").read_text(encoding="utf-8"))["report"]
    code = runpy.run_path(str(folder / "reenactments.py"))
    return [
        Report(**record, folder=folder, exchange=code[record["id"]][0], hooks=code[record["id"]][1])
        for record in records
    ]
