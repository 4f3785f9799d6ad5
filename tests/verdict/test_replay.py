"""Stored runs judged again: by `replay`, and by `diff` where the rules differ."""

import shutil
from dataclasses import replace

import pytest

from sweep.families import FAMILIES
from sweep.families.reading import Assessment
from sweep.store.folder import load_run
from tests.sweeps.harness import arguments, invoke, sweep, unclean

FEW = ["--feature", "temperature", "--feature", "top_k"]


def sweep_by_old_rules(folder, monkeypatch, assess, *faults):
    with monkeypatch.context() as old:
        old.setitem(FAMILIES, "request", replace(FAMILIES["request"], assess=assess))
        old.setattr("sweep.run.sweep.RULES_VERSION", "0")
        return sweep(folder, *faults, flags=FEW)


def broken(exchanges, terms):
    raise KeyError("a fault of ours")


def test_a_replay_equals_a_fresh_decision_and_mends_errors(tmp_path, monkeypatch):
    fresh = sweep(tmp_path / "fresh", "drops_temperature", flags=[*FEW, "--runs", 1])
    old = sweep_by_old_rules(tmp_path / "old", monkeypatch, broken, "drops_temperature")
    assert {cell.outcome for cell in old.cells} == {"error"}
    assert invoke("replay", tmp_path / "old", "--out", tmp_path / "again").exit_code == 0
    again = load_run(tmp_path / "again")
    assert again.cells == fresh.cells
    assert counts_of(again) == counts_of(fresh)


def counts_of(run):
    tally = run.routes[0].tallies["request"]
    return tally.translations, tally.lossy, tally.lossy_core


def test_resuming_mends_errors(tmp_path, monkeypatch):
    with monkeypatch.context() as faulty:
        faulty.setitem(FAMILIES, "request", replace(FAMILIES["request"], assess=broken))
        assert set(unclean(sweep(tmp_path, "drops_temperature", flags=FEW)).values()) == {"error"}
    assert unclean(sweep(tmp_path, "drops_temperature", flags=[*FEW, "--resume"])) == {
        "temperature": "dropped"
    }


@pytest.mark.parametrize("has_journal", [True, False])
def test_new_rules_neither_break_nor_blind_a_gate(tmp_path, monkeypatch, has_journal):
    old = tmp_path / "old"
    assert not unclean(sweep_by_old_rules(old, monkeypatch, lambda *_: Assessment(), "drops_temperature"))
    if not has_journal:
        shutil.rmtree(old / "journal")
    same = invoke(*arguments(tmp_path / "same", "drops_temperature", flags=[*FEW, "--baseline", old]))
    sweep(tmp_path / "worse", "drops_temperature", "clamps_top_k", flags=FEW)
    worse = invoke("diff", old, tmp_path / "worse")
    assert (same.exit_code, worse.exit_code) == (0, 1)
    assert "top_k" in worse.stdout and "temperature" not in worse.stdout
