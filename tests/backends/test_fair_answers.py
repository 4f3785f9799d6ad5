"""Answers that a gateway's maintainer would not accept as a fault, each beside the nearest real one."""

import json

import pytest

from sweep.families import FAMILIES
from sweep.store.records import Evidence, Exchange, Hops, Terms
from tests.backends.test_fairness import call, completion, judged, message
from tests.backends.test_rules import chat, messages

ARGUMENTS = {"name": "look", "arguments": "{}"}
ASKING = {"openai-responses": {"model": "m", "input": "Hello"}, "openai-chat": chat()}
CALLING = {
    "openai-responses": {
        "status": "completed",
        "output": [{"type": "function_call", "call_id": "call_1", **ARGUMENTS}],
    },
    "openai-chat": completion(
        {"tool_calls": [{"id": "call_1", "type": "function", "function": ARGUMENTS}]}, finish="tool_calls"
    ),
}


@pytest.mark.parametrize(
    ("backend", "found"), [("openai-responses", []), ("openai-chat", [("altered", "stop")])]
)
def test_a_library_may_keep_a_plain_stop_but_not_make_one(backend, found):
    event = {"type": "tool_call", "author": "assistant", "id": "call_1", "name": "look", "arguments": {}}
    client = call("neutral", {"events": []}, {"events": [event], "stop": "end"})
    assert judged("reply", (client, call(backend, ASKING[backend], CALLING[backend]))) == found


@pytest.mark.parametrize(("said", "found"), [("\n", []), ("Hm.", [("invented", "reasoning")])])
def test_reasoning_without_text_may_be_joined(said, found):
    sealed = [{"type": "reasoning", "id": name, "summary": [], "encrypted_content": name} for name in "ab"]
    backend = call("openai-responses", {"input": "Hi."}, {"status": "completed", "output": sealed})
    client = call("openai-chat", chat(), completion({"content": None, "reasoning_content": said}))
    assert judged("reply", (client, backend)) == found


@pytest.mark.parametrize(
    ("withheld", "found"), [({"events[0]": "reasoning-text"}, []), ({}, [("altered", "stop")])]
)
def test_an_answer_of_which_all_was_withheld_accuses_nobody(withheld, found):
    backend = call("openai-chat", chat(), completion({"content": None}, finish="length"))
    backend.withheld = withheld
    assert judged("reply", (call("anthropic", messages(), message()), backend)) == found


@pytest.mark.parametrize(("thought", "found"), [(True, []), (False, [("invented", "reasoning")])])
def test_a_stream_may_keep_more_than_its_plain_twin_but_not_make_it_up(thought, found):
    def answer(*, thinks, stream):
        said = {"role": "assistant", "content": "Hi."} | ({"reasoning_content": "Hm."} if thinks else {})
        made = call("openai-chat", chat(), completion(said))
        if stream:
            chunk = completion() | {"choices": [{"index": 0, "delta": said, "finish_reason": "stop"}]}
            made.stream, made.response.body = True, f"data: {json.dumps(chunk)}\n\n"
        return made

    streamed = answer(thinks=True, stream=True), answer(thinks=thought, stream=True)
    plain = answer(thinks=False, stream=False), answer(thinks=thought, stream=False)
    assert judged("stream", streamed, plain) == found


def test_a_signature_under_a_key_of_the_second_hops_own_is_lost_by_neither_hop():
    thought = {"type": "thinking", "thinking": "Hm.", "signature": "c2lnbmVk"}
    between = completion({"content": None, "reasoning_content": "Hm.", "thinking_blocks": [thought]})
    exchange = Exchange(
        client=call("anthropic", messages(), message(thought | {"signature": ""})),
        middle=[call("openai-chat", chat(), between)],
        backend=[call("anthropic", messages(), message(thought))],
    )
    terms = Terms(backend="anthropic", hops=Hops(first="a", middle="openai-chat", second="b", alias="m"))
    evidence = Evidence(id="", route="", family="reply", features=[], exchanges=[exchange], terms=terms)
    FAMILIES["reply"].judge(evidence)
    assert [(f.outcome, f.field, f.hop) for f in evidence.findings] == [
        ("no-equivalent", "reasoning.signature", "middle")
    ]


@pytest.mark.parametrize(("switch", "found"), [(False, []), (True, [("dropped", "call")])])
def test_a_second_call_cannot_come_where_the_gateway_forbade_it(switch, found):
    calls = [{"id": f"call_{name}", "type": "function", "function": ARGUMENTS} for name in "ab"]
    asked = chat() | {"tools": [{"type": "function", "function": {"name": "look"}}]}
    sent = asked | {"parallel_tool_calls": switch}
    backend = call("openai-chat", sent, completion({"tool_calls": calls}, finish="tool_calls"))
    client = call("openai-chat", asked, completion({"tool_calls": calls[:1]}, finish="tool_calls"))
    assert judged("reply", (client, backend)) == found


@pytest.mark.parametrize(("family", "found"), [("round-trip", []), ("reply", [("dropped", "usage")])])
def test_usage_that_was_not_asked_for_is_no_loss_of_a_round_trip(family, found):
    answer = CALLING["openai-chat"]
    first, result = (
        call("openai-chat", chat(), answer),
        {"role": "tool", "tool_call_id": "call_1", "content": "A."},
    )
    first.withheld = {"usage": "stream-usage"}
    asked = chat() | {"tools": [{"type": "function", "function": {"name": "look"}}]}
    again = chat() | {"messages": [*chat()["messages"], answer["choices"][0]["message"], result]}
    second = call("openai-chat", again, completion())
    assert judged(family, (call("openai-chat", asked, answer), first), (second, second)) == found


@pytest.mark.parametrize(("content", "found"), [([], []), ("42", [("altered", "")])])
def test_a_bad_request_that_only_the_mock_would_take_is_no_made_up_success(content, found):
    def saying(content):
        return {"messages": [{"role": "user", "content": content}]}

    client = call("openai-chat", chat() | saying(42), completion())
    backend = call("anthropic", messages() | saying(content), message())
    assert judged("malformed", (client, backend)) == found


@pytest.mark.parametrize(("limit", "found"), [(0, []), (64, [("altered", "")])])
def test_a_negative_limit_that_becomes_zero_would_be_refused_by_the_backend(limit, found):
    client = call("anthropic", messages() | {"max_tokens": -1}, message())
    backend = call("openai-chat", chat() | {"max_completion_tokens": limit}, completion())
    backend.path = "/v1/chat/completions"
    assert judged("malformed", (client, backend)) == found
