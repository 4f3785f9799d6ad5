"""What a finding says of a result that is tied to no call."""

import pytest

from sweep import check


@pytest.mark.parametrize(
    ("kept", "said"), [({"tool_call_id": "c1"}, "does not have its id"), ({}, "is absent")]
)
def test_an_id_that_stays_on_the_result_alone_is_not_called_absent(kept, said):
    def body(call, link):
        turns = [
            {"role": "assistant", "content": "", "tool_calls": [call]},
            {"role": "tool", "content": "7", **link},
        ]
        return {"model": "m", "stream": False, "messages": [{"role": "user", "content": "Count."}, *turns]}

    asked = {"id": "c1", "type": "function", "function": {"name": "count", "arguments": "{}"}}
    source = body(asked, {"tool_call_id": "c1"})
    target = body({"function": {"name": "count", "arguments": {}}}, kept)
    found = check(source, target, source_dialect="openai-chat", target_dialect="ollama").findings
    [link] = [each for each in found if each.rule == "result.link"]
    assert link.outcome == "dropped" and said in link.message
