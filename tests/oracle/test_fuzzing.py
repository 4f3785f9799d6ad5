"""No JSON and no bytes make a reader, a rule or the printing raise."""

import json
import os
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sweep.dialects import WIRE_DIALECTS
from sweep.oracle.judge import KINDS, judge
from sweep.oracle.rules import RULES
from sweep.oracle.wording import describe_all, json_line
from tests.oracle.conversations import GONE, edited, places, written
from tests.oracle.sdk_samples import sdk_samples

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "300"))
ODD_VALUES = (
    GONE,
    None,
    True,
    0,
    -1,
    1.5,
    10**30,
    "",
    " ",
    "x",
    "\ud800",
    "{",
    "data:",
    [],
    {},
    [None],
    [[]],
    [{}],
    {"type": []},
)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(["messages", "contents", "input", "type", "error", "choices", "role"]), inner
        )
    ),
    max_leaves=8,
)


def survives(kind, one, source, other, target):
    judgement = judge(kind, one, source, other, target)
    assert {finding.rule for finding in judgement.findings} <= RULES.keys()
    assert json.loads(json_line({}, judgement))["verdict"] == judgement.verdict
    assert len(describe_all(judgement)) >= len(judgement.findings)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(JSON, st.binary(max_size=40), st.sampled_from(WIRE_DIALECTS), st.sampled_from(WIRE_DIALECTS))
def test_arbitrary_json_and_bytes(value, raw, one, other):
    survives("request", one, value, other, value)
    survives("reply", one, value, other, value)
    survives("stream", one, raw, other, f"data: {json.dumps(value)}\n\n")
    survives("stream", one, json.dumps(value), other, b"data: " + raw + b"\n\n")


def mangled(draw, body):
    if isinstance(body, str):
        lines = body.replace("\r\n", "\n").split("\n")
        index = draw.choice([index for index, line in enumerate(lines) if line.endswith("}")])
        head, brace, rest = lines[index].partition("{")
        lines[index] = head + json.dumps(mangled(draw, json.loads(brace + rest)))
        return "\n".join(lines)
    for _ in range(draw.randint(1, 3)):
        if spots := list(places(body)):
            new = draw.choice(ODD_VALUES) if draw.random() < 0.7 else draw.choice(spots)[1]
            body = edited(body, draw.choice(spots)[0], new)
    return body


@pytest.mark.parametrize("kind", KINDS)
def test_real_payloads_with_odd_values_anywhere(kind):
    draw = random.Random(kind)
    groups = [list(written(kind, seed).items()) for seed in range(12)]
    typed = [(dialect, body) for dialect, of_kind, body in sdk_samples() if of_kind == kind]
    for _ in range(ROUNDS):
        group = [draw.choice(typed)] if typed and draw.random() < 0.5 else draw.choice(groups)
        (one, source), (other, target) = draw.choice(group), draw.choice(group)
        broken = mangled(draw, target)
        survives(kind, one, source, other, broken)
        survives(kind, other, broken, one, source)
        survives(kind, other, broken, draw.choice(WIRE_DIALECTS), broken)
