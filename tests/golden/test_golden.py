"""Stored attempts, judged through to cells, must get the verdicts of `verdicts.txt`."""

import re
from functools import cache

import pytest

from tests.golden.corpus import EXPECTED, RUNS, Verdicts, judge, moves, rewrite, unpacked


@cache
def judged(folder):
    return judge([folder])


@pytest.mark.parametrize("folder", RUNS, ids=lambda folder: folder.name)
def test_stored_attempts_get_the_expected_verdicts(folder):
    moved = moves(Verdicts.read(EXPECTED), judged(folder))
    assert not moved, f"If these are right, raise RULES_VERSION and run `make golden`:\n{moved}"


def test_the_file_was_written_under_todays_rules_version():
    assert Verdicts.read(EXPECTED).rules == judged(RUNS[0]).rules, "the version moved: run `make golden`"


def test_the_file_has_every_run_and_no_other():
    assert list(Verdicts.read(EXPECTED).runs) == [folder.name for folder in RUNS] != []


def test_the_corpus_is_small_keeps_its_journals_and_names_no_local_path():
    files = [path for folder in RUNS for path in folder.rglob("*") if path.is_file()]
    assert sum(path.stat().st_size for path in files) < 600_000
    assert all(any(folder.glob("journal/*.trials.zst")) for folder in RUNS)
    for path in files:
        content = unpacked(path) if path.suffix == ".zst" else path.read_bytes()
        assert not re.search(rb"/(tmp|root|home|work|Users|usr|opt|var)\\*/", content), path


BEFORE = Verdicts("1", {"a": ["request: 2 preserved"]})
MOVED = {"a": ["request: 1 preserved", "  top_k: dropped"]}


def test_verdicts_cannot_be_rewritten_under_the_same_rules_version(tmp_path):
    BEFORE.write(path := tmp_path / "verdicts.txt")
    with pytest.raises(SystemExit, match=r"(?s)top_k: dropped.*still 1"):
        rewrite(path, Verdicts("1", MOVED))
    assert Verdicts.read(path) == BEFORE


@pytest.mark.parametrize("now", [Verdicts("2", MOVED), Verdicts("1", BEFORE.runs | {"b": ["reply"]})])
def test_a_new_rules_version_or_a_new_run_is_written(tmp_path, now):
    BEFORE.write(path := tmp_path / "verdicts.txt")
    rewrite(path, now)
    assert Verdicts.read(path) == now
