"""The gate, cause by cause: against a baseline, against accepted losses, and in `sweep accept`."""

import json
import tomllib
from pathlib import Path

import pytest

from sweep.compare.gate import Gate, load_gate
from sweep.store.records import MEASURED, Cause, FindingRecord
from tests.report.runs import HOSTILE, cell, run_of, save, sweep

SAMPLE = Path(__file__).parents[1] / "samples" / "accepted-2.toml"


def cause(field, outcome="dropped", rule="kept", detail="", *, flaky=False, trigger=("agent",), warns=False):
    return Cause(
        outcome="flaky" if flaky else outcome,
        finding=FindingRecord(outcome=outcome, rule=rule, field=field, detail=detail, message=field),
        trigger=list(trigger),
        reproduced=2 if flaky else 5,
        runs=5,
        evidence="",
        disclosed=warns,
    )


def failing(*causes, feature="agent", family="profile"):
    causes = sorted(causes, key=lambda each: MEASURED.index(each.outcome))
    made = cell(feature, causes[0].outcome if causes else "preserved", family=family)
    made.causes = causes
    return made


def changes(old, new):
    return Gate(run_of(old), None).diff(run_of(new)).comparison.changes


A, B = cause("a"), cause("b")
KEYWORD = cause("tool.schema", rule="schema.keyword", detail="minLength")
OTHER_KEYWORD = cause("tool.schema", rule="schema.keyword", detail="pattern")
SOME_KEYWORD = cause("tool.schema", rule="schema.keyword")
WITH_X, WITH_Y = cause("a", trigger=("agent", "x")), cause("a", trigger=("agent", "y"))


@pytest.mark.parametrize(
    ("old", "new", "worse"),
    [
        ([A], [A, B], True),
        ([A], [B], True),
        ([A], [cause("a", rule="other")], True),
        ([A, cause("c", "altered")], [A, B], True),
        ([cause("c", "leaked")], [B], True),
        ([A], [cause("", "crashed")], True),
        ([A], [cause("", "rejected")], True),
        ([A, cause("b", flaky=True)], [A, B], True),
        ([A, cause("b", "no-equivalent")], [A, B], True),
        ([A, cause("b", warns=True)], [A, B], True),
        ([KEYWORD], [KEYWORD, OTHER_KEYWORD], True),
        ([KEYWORD], [OTHER_KEYWORD], True),
        ([SOME_KEYWORD], [KEYWORD, OTHER_KEYWORD], True),
        ([WITH_X], [A], True),
        ([WITH_X], [WITH_X, WITH_Y], True),
        ([SOME_KEYWORD], [KEYWORD], False),
        ([A], [WITH_X], False),
        ([A, B], [A], False),
        ([A, B], [A, cause("b", flaky=True)], False),
        ([A], [A, cause("b", flaky=True)], False),
        ([A], [cause("a", warns=True)], False),
    ],
)
def test_a_cell_is_worse_by_any_one_cause(old, new, worse):
    assert any(change.gates for change in changes([failing(*old)], [failing(*new)])) == worse


@pytest.mark.parametrize("before", [[], [A]])
@pytest.mark.parametrize(("x_was", "kind"), [(None, "newly"), ("not-run", "newly"), ("preserved", "worse")])
def test_a_trigger_that_the_baseline_never_measured_is_newly_measured(before, x_was, kind):
    old = [failing(*before, family="request"), *([cell("x", x_was)] if x_was else [])]
    new = [failing(*before, cause("b", trigger=("agent", "x")), family="request"), cell("x")]
    change = changes(old, new)[0]
    assert (change.kind == "newly-measured", change.gates) == (kind == "newly", kind == "worse")


def test_a_feature_that_falls_with_what_it_depends_on_is_worse():
    parent = cause("tools", trigger=["tools"])
    new = [failing(parent, feature=name, family="request") for name in ("tools", "tools.strict")]
    assert [change.gates for change in changes([cell("tools.strict")], new)] == [False, True]


def test_a_program_is_not_cleared_by_the_pin_of_its_launcher():
    old, new = run_of([cell("seed")]), run_of([cell("seed", "dropped")], probes="more")
    for run in (old, new):
        run.gateways[0].pin, run.gateways[0].selector = "same", ["--program", "alpha=start.sh"]
    assert Gate(old, None).diff(new).worse


@pytest.mark.parametrize("other", [OTHER_KEYWORD, cause("text.system"), cause("tool.schema", "invalid")])
def test_an_entry_accepts_only_its_own_cause(other):
    gate = load_gate(None, SAMPLE)
    assert not gate.diff(run_of([failing(KEYWORD)])).worse
    (change,) = gate.diff(run_of([failing(KEYWORD, other)])).comparison.changes
    assert (change.gates, change.causes) == (True, (other,))
    assert other.finding.field in change.note


def test_with_a_baseline_only_the_new_causes_need_entries():
    gate = Gate(run_of([failing(A)]), load_gate(None, SAMPLE).accepted)
    assert not gate.diff(run_of([failing(A, KEYWORD)])).worse
    assert gate.diff(run_of([failing(A, B, KEYWORD)])).worse
    assert [each.why for each in gate.diff(run_of([failing(A)])).stale] == [
        "its cells no longer have that cause"
    ]


@pytest.mark.parametrize(("head", "worse"), [("", False), ("format = 1", False), ("format = 2", True)])
def test_format_1_accepts_a_whole_cell_with_a_warning(tmp_path, head, worse):
    (tmp_path / "a.toml").write_text(
        f'{head}\n[[loss]]\nfeature = "agent"\noutcome = "dropped"\nreason = "r"'
    )
    gate = load_gate(None, tmp_path / "a.toml")
    text, is_worse = gate.check(run_of([failing(A, B, cause("c", "invented"))]))
    assert is_worse == worse
    assert f"it covers {2 if worse else 3} causes of one cell: dropped a (kept), dropped b (kept)" in text
    assert "Warning" not in gate.check(run_of([failing(A)]))[0]


def accepted(tmp_path, cells, text=None):
    file = tmp_path / "accepted.toml"
    if text is not None:
        file.write_text(text)
    result = sweep("accept", save(tmp_path / "run", cells), "-o", file)
    assert result.exit_code == 0, result.output
    assert not load_gate(None, file).diff(run_of(cells)).worse
    return file


@pytest.mark.parametrize("field", ["*", "items[0]", "", HOSTILE])
def test_accept_passes_its_run_and_no_other_cause(tmp_path, field):
    file = accepted(tmp_path, [failing(cause(field), KEYWORD, cause("b", flaky=True)), cell("seed")])
    assert len(tomllib.loads(file.read_text())["loss"]) == 2
    assert sweep("accept", tmp_path / "run").stdout == file.read_text()
    for other in (B, OTHER_KEYWORD):
        assert load_gate(None, file).diff(run_of([failing(cause(field), other)])).worse


ENTRIES = [
    {"feature": "elsewhere", "reason": "not swept"},
    {"feature": "agent", "outcome": "dropped", "reason": "wide"},
    {"feature": "agent", "field": "b", "reason": "narrow"},
    {"feature": "seed", "reason": "fixed since"},
]
LINES = [[f"{key} = {json.dumps(value)}" for key, value in entry.items()] for entry in ENTRIES]


@pytest.mark.parametrize(
    "text",
    [
        "".join("\n".join(["[[loss]]", *lines, ""]) for lines in LINES),
        "loss = [" + ", ".join("{" + ", ".join(lines) + "}" for lines in LINES) + "]",
    ],
)
def test_accept_keeps_reasons_comments_and_what_it_did_not_measure(tmp_path, text):
    cells = [failing(A, B), cell("seed"), cell("top_p", "dropped")]
    once = accepted(tmp_path, cells, f"# Ours.\n{text}").read_text()
    assert "# Ours." in once
    assert [(each.get("field"), each["reason"]) for each in tomllib.loads(once)["loss"]] == [
        (None, "not swept"),
        ("b", "narrow"),
        ("a", "wide"),
        ("top_p", "No reason given yet."),
    ]
    assert accepted(tmp_path, cells).read_text() == once


@pytest.mark.parametrize(("outcome", "text"), [("dropped", "[[loss"), ("could-not-start", "format = 1")])
def test_accept_leaves_the_file_alone_on_bad_input(tmp_path, outcome, text):
    (tmp_path / "a.toml").write_text(text)
    result = sweep("accept", save(tmp_path / "run", [cell("seed", outcome)]), "-o", tmp_path / "a.toml")
    assert (result.exit_code, (tmp_path / "a.toml").read_text()) == (2, text)
