"""Neither the way in which the mock writes nor a harmless tidying decides an answer's cell."""

import json

import pytest

from sweep.backends.sending import answers_of
from sweep.families import load_catalog
from sweep.plan.probe import FAULT_MESSAGE, Script
from sweep.rig.answers import PAUSE_SECONDS, UNSCRIPTED, Question
from sweep.rig.faults import play
from sweep.store.records import Exchange
from tests.sweeps.test_fair_blame import QUESTION, call, judged, reply

UNFRAMED = Script(reply=UNSCRIPTED.reply, fault="unframed-error")
CALLS = [{"id": "call_1", "type": "function", "function": {"name": "get_time", "arguments": "{}"}}]


def test_an_unframed_error_comes_by_itself_and_after_a_wait():
    text, *between, error = play(UNFRAMED, Question("gemini", {}, True, False, "m", "dummy", None)).writes
    assert text.startswith(b"data: ") and json.loads(error)["error"]["code"] == 503
    assert not any(between) and len(between) * PAUSE_SECONDS > 0.25


def test_a_stream_in_one_array_fails_after_its_text_and_not_by_its_status():
    answer = play(UNFRAMED, Question("gemini", {}, True, True, "m", "dummy", None))
    first, *_, last = json.loads(b"".join(answer.writes))
    assert answer.status == 200 and first["candidates"] and FAULT_MESSAGE in last["error"]["message"]


def said(text, calls):
    message = {"role": "assistant", "content": text} | ({"tool_calls": calls} if calls else {})
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}
    return call(reply() | {"choices": [choice]}, request=QUESTION)


@pytest.mark.parametrize(
    ("sent", "got", "calls", "is_lost"),
    [
        ("\n\n", None, CALLS, False),
        ("\n\n", "Let me look.", CALLS, True),
        ("Let me look.", None, CALLS, True),
        ("\n\n", None, None, True),
    ],
)
def test_only_blank_text_beside_a_call_may_be_left_out(sent, got, calls, is_lost):
    findings = judged("reply", Exchange(client=said(got, calls), backend=[said(sent, calls)]))
    assert any(each.field == "text.assistant" for each in findings) == is_lost


@pytest.mark.parametrize(("backend", "is_sent"), [("openai-chat", True), ("vllm", False)])
def test_spent_credit_in_a_stream_is_only_openais(backend, is_sent):
    catalog, feature = load_catalog(), "stream.insufficient_quota"
    quirks = catalog.quirks("fault", "openai-chat", "openai-chat")
    unsent, _ = answers_of("fault", backend, "openai-chat", "m", quirks, catalog.vendor_only("fault"))
    assert (feature not in unsent) == is_sent
