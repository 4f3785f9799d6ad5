"""The table of impacts, and that no rule is missing from it."""

import ast
from fnmatch import fnmatchcase
from pathlib import Path

import pytest

import sweep
from sweep.oracle.rules import RULES
from sweep.store.records import FAILURES, FindingRecord, Outcome
from sweep.verdict.impact import FAILED_OUTRIGHT, TABLE, impact_of

SILENT = {outcome.name for outcome in FAILURES if outcome not in FAILED_OUTRIGHT}


def rules_of_families():
    """Where the outcome alone does not say that a finding breaks."""
    for path in Path(sweep.__file__).parent.glob("families/**/*.py"):
        for call in (node for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.Call)):
            named = {keyword.arg: keyword.value for keyword in call.keywords}
            outcome, rule = [*call.args, None, None][:2]
            outcome, rule = named.get("outcome", outcome), named.get("rule", rule)
            if getattr(outcome, "attr", "") in SILENT and isinstance(rule, ast.Constant):
                yield rule.value


def test_every_rule_has_a_row():
    of_families = set(rules_of_families())
    assert "made-up-success" in of_families
    general = [pattern for row in TABLE if row.rules != "*" for pattern in row.rules.split()]
    missing = sorted(r for r in {*RULES, *of_families} if not any(fnmatchcase(r, each) for each in general))
    assert not missing, (
        f"{missing} have no impact. In TABLE of sweep/verdict/impact.py, add each name to the row that says "
        'what the user meets, or add Row(BREAKS, "why", "the-rule"). Then run `make oracle-docs`.'
    )


@pytest.mark.parametrize(
    ("family", "outcome", "rule", "field", "impact"),
    [
        ("request", "rejected", "rejected", "", "breaks"),
        ("stream", "invalid", "stream.index", "stream", "breaks"),
        ("stream", "invalid", "stream.role", "stream", "changes"),
        ("credential", "leaked", "key-redirected", "", "breaks"),
        ("request", "altered", "result.link", "result.call_id", "breaks"),
        ("reply", "dropped", "event.present", "call", "breaks"),
        ("request", "invalid", "contract.shape", "controls.user_id", "breaks"),
        ("request", "dropped", "event.present", "text.system", "changes"),
        ("request", "dropped", "event.present", "media.image", "changes"),
        ("request", "dropped", "schema.keyword", "tool.schema", "changes"),
        ("request", "dropped", "result.error", "result.is_error", "changes"),
        ("request", "altered", "control.tool-choice", "controls.tool_choice", "changes"),
        ("request", "dropped", "cache.breakpoint", "cache", "costs"),
        ("reply", "altered", "usage.count", "usage.input", "costs"),
        ("request", "dropped", "control.value", "controls.prompt_cache_key", "costs"),
        ("malformed", "crashed", "error-status", "", "costs"),
        ("malformed", "crashed", "died", "", "breaks"),
        ("request", "invented", "control.value", "controls.prompt_cache_key", "cosmetic"),
        ("request", "dropped", "control.value", "controls.user_id", "cosmetic"),
        ("reply", "invented", "event.empty", "text.assistant", "cosmetic"),
        ("unheard-of", "dropped", "unheard-of", "", "changes"),
        ("unheard-of", "crashed", "unheard-of", "", "breaks"),
    ],
)
def test_impact(family, outcome, rule, field, impact):
    assert impact_of(FindingRecord(outcome=Outcome(outcome), rule=rule, field=field), family) == impact
