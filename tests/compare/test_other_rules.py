from pathlib import Path

import msgspec

from sweep.compare.gate import load_gate
from sweep.run.replay import replay
from sweep.store.folder import load_run, read_evidence, save_run
from sweep.store.records import Outcome

GOLDEN = Path(__file__).parents[1] / "golden/runs"


def test_only_the_compared_routes_of_a_baseline_are_judged_again(tmp_path, monkeypatch):
    folders = [GOLDEN / "portkey", GOLDEN / "switchyard"]
    old, other = map(load_run, folders)
    for name in ("gateways", "routes", "cells"):
        getattr(old, name).extend(getattr(other, name))
    for cell in (cell for cell in old.cells if cell.causes):
        cell.outcome = Outcome.PRESERVED  # as if the old rules had been blind
    old.provenance = msgspec.structs.replace(old.provenance, rules="old")
    save_run(tmp_path, old, (each for folder in folders for each in read_evidence(folder)))
    mine, replays = replay(folders[0]), []
    monkeypatch.setattr("sweep.compare.gate.replay", lambda *a: replays.append(replay(*a)) or replays[0])
    diff = load_gate(tmp_path, None).diff(mine.run)
    assert {change.cell.gateway for change in diff.comparison.changes} == {"switchyard"}
    assert not diff.worse
    assert {name.partition("@")[0] for name in replays[0].evidence} == {"portkey"}
