"""In a whole loop, the earlier turns show whose reasoning a request holds."""

import json

import pytest

from sweep.families.profile import _losses
from sweep.store.records import Call, Exchange, Message, Terms

HELLO, SAID = {"role": "user", "content": "Hello."}, {"role": "assistant", "content": "Hi."}
SIGNATURE = "c2lnbmVkIGJ5IGl0"


def call(dialect, request, reply):
    asked, answered = (Message(body=json.dumps(body)) for body in (request, reply))
    return Call(path="/", dialect=dialect, request=asked, response=answered, status=200)


@pytest.mark.parametrize(("returned", "outcome"), [(SIGNATURE, "dropped"), ("b3RoZXJz", "no-equivalent")])
def test_reasoning_that_comes_back_under_the_backends_signature_must_reach_it(returned, outcome):
    item = {"type": "reasoning", "id": "rs_1", "summary": [{"type": "summary_text", "text": "A greeting."}]}
    tools = [{"type": "function", "name": "look", "parameters": {"type": "object"}}]
    asked = {
        "model": "m",
        "input": [HELLO, item | {"encrypted_content": returned}, SAID, HELLO],
        "tools": tools,
    }
    issued = {"content": [{"type": "thinking", "thinking": "A greeting.", "signature": SIGNATURE}]}
    backend = call("anthropic", {"model": "m", "max_tokens": 9, "messages": [HELLO, SAID, HELLO]}, issued)
    turn = Exchange(client=call("openai-responses", asked, {"output": []}), backend=[backend])
    findings = _losses([turn], Terms(backend="anthropic"))
    assert [each.outcome for each in findings if each.source_path.startswith("$.input[1]")] == [outcome]
