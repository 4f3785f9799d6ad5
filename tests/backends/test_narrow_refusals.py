"""A refusal reaches as far as the backend's does, and a fault is charged to the plainest feature."""

import pytest

from tests.backends.test_mended_refusals import REFUSED, choices, losses
from tests.backends.test_rules import HELLO, chat, function, messages
from tests.backends.test_vendor_refusals import declaring
from tests.plan.probing import space_of


def with_parameter(schema):
    return chat(tools=[function(schema={"type": "object", "properties": {"at": schema}})])


@pytest.mark.parametrize(
    ("texts", "is_refused"),
    [(["\n", "Go on."], False), (["", "Go on."], True), (["\n"], True), (["\n", " "], True)],
)
def test_claude_takes_whitespace_only_beside_words(texts, is_refused):
    blocks = [{"type": "text", "text": text} for text in texts]
    turns = [HELLO, {"role": "assistant", "content": "Hi."}, {"role": "user", "content": blocks}]
    found = losses(chat(messages=turns), messages(messages=turns), "openai-chat", "anthropic-api")
    assert (REFUSED in found) == is_refused


@pytest.mark.parametrize(
    ("schema", "expected"),
    [
        ({"type": "object", "properties": {"extra": True}}, [("invalid", "contract.schema")]),
        ({"type": "object", "properties": {"additionalProperties": False}}, [("invalid", "contract.schema")]),
        ({"type": "object", "properties": {"hour": {"type": "string"}}, "additionalProperties": False}, []),
    ],
)
def test_a_boolean_is_no_schema_in_geminis_own_type(schema, expected):
    assert losses(with_parameter(schema), declaring(schema), "openai-chat", "gemini") == expected


def test_a_disputed_null_does_not_excuse_the_loss_of_its_enum():
    source = with_parameter({"type": ["string", "null"], "enum": ["noon", None]})
    kept, lost = choices("noon") | {"nullable": True}, {"type": "string", "nullable": True}
    assert losses(source, declaring(kept), "openai-chat", "gemini-api") == []
    assert losses(source, declaring(lost), "openai-chat", "gemini-api") == [("dropped", "schema.keyword")]


@pytest.mark.parametrize(
    ("client", "feature", "plainer"),
    [
        ("anthropic", "tools.name.long.used", {"tool_choice.tool", "tool_result"}),
        ("openai-chat", "extension.call_as_received", {"tool_result"}),
    ],
)
def test_a_probe_builds_on_the_features_whose_faults_it_would_meet(client, feature, plainer):
    space = space_of("request", client)
    assert all(space.alone(each) < space.alone(feature) for each in plainer)
