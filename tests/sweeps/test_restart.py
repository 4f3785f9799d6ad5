"""A broken stream that is asked for again, judged from stored calls."""

import pytest

from sweep.families import FAMILIES
from sweep.store.records import Call, Exchange, Message, Observed, Terms


def call(body):
    request = Message(body=body)
    return Call(path="/", dialect="openai-chat", request=request, response=Message(), status=200, stream=True)


@pytest.mark.parametrize(
    ("observed", "bodies", "rules"),
    [
        (Observed.PASSED_ON, ["ask", "ask"], ["restarted"]),
        (Observed.PASSED_ON, ["ask"], []),
        (Observed.PASSED_ON, ["ask", "ask, and go on from here"], []),
        (Observed.HELD_BACK, ["ask", "ask"], []),
    ],
)
def test_only_the_same_request_after_output_is_a_restart(observed, bodies, rules):
    exchange = Exchange(client=call("ask"), backend=list(map(call, bodies)), observed=observed)
    assessment = FAMILIES["fault"].assess([exchange], Terms(check="no-restart", fault="abort"))
    assert [finding.rule for finding in assessment.findings] == rules
