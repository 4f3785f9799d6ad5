"""Requests that Claude and Gemini answer with a 400, each beside the nearest that they take."""

import pytest

import sweep
from tests.backends.test_rules import HELLO, chat, gemini, gemini_history, messages, tool

OBJECT = {"type": "object", "properties": {"at": {"type": "integer"}}}
CLOSED = OBJECT | {"additionalProperties": False}
BOUNDED = CLOSED | {"properties": {"at": {"type": "integer", "minimum": 1}}}
UNION = {"anyOf": [{"required": ["at"]}]}
IMAGE = {"type": "image", "source": {"type": "url", "url": "https://tides.example/may.png"}}
THINKING = {"thinking": {"type": "adaptive"}}
JSON_MODE = {"responseMimeType": "application/json"}


def answering(schema):
    return messages(output_config={"format": {"type": "json_schema", "schema": schema}})


def choosing(mode):
    return messages(tools=[tool()], tool_choice={"type": mode, "disable_parallel_tool_use": True})


def showing(is_error):
    use = {"type": "tool_use", "id": "c1", "name": "look", "input": {}}
    result = {"type": "tool_result", "tool_use_id": "c1", "content": [IMAGE], "is_error": is_error}
    turns = [{"role": "assistant", "content": [use]}, {"role": "user", "content": [result]}]
    return messages(messages=[HELLO, *turns])


def calling(*ids):
    turns = [HELLO]
    for each in ids:
        use = {"type": "tool_use", "id": each, "name": "look", "input": {}}
        result = {"type": "tool_result", "tool_use_id": each, "content": "Calm."}
        turns += [{"role": "assistant", "content": [use]}, {"role": "user", "content": [result]}]
    return messages(messages=turns)


def converse(schema=OBJECT, temperature=1):
    return {
        "messages": [{"role": "user", "content": [{"text": "Hello."}]}],
        "toolConfig": {"tools": [{"toolSpec": {"name": "look", "inputSchema": {"json": schema}}}]},
        "inferenceConfig": {"temperature": temperature},
        "additionalModelRequestFields": THINKING,
    }


def declaring(at, config=None):
    declared = {"name": "look", "parameters": {"type": "object", "properties": {"at": at}}}
    return gemini(config, tools=[{"functionDeclarations": [declared]}])


def budget(tokens):
    return gemini({"thinkingConfig": {"thinkingBudget": tokens}})


@pytest.mark.parametrize(
    ("backend", "refused", "taken"),
    [
        ("anthropic-api", messages(tools=[tool(schema=OBJECT | UNION)]), messages(tools=[tool()])),
        ("anthropic-api", messages(temperature=0.5, **THINKING), messages(temperature=1.0, **THINKING)),
        ("anthropic-api", choosing("none"), choosing("auto")),
        ("anthropic-api", calling("c1", "c1"), calling("c1", "c2")),
        ("anthropic-api", showing(True), showing(False)),
        ("anthropic-api", answering(OBJECT), answering(CLOSED)),
        ("anthropic-api", answering(BOUNDED), answering(CLOSED)),
        ("bedrock", converse(OBJECT | UNION), converse()),
        ("bedrock", converse(temperature=0.5), converse()),
        ("gemini-api", declaring({"type": "array"}), declaring({"type": "array", "items": {}})),
        ("gemini-api", gemini_history(response={"name": ""}), gemini_history()),
        ("gemini-api", declaring({"type": "string"}, JSON_MODE), gemini(JSON_MODE)),
        ("gemini-api", budget(24577), budget(24576)),
    ],
)
def test_what_the_vendor_refuses_is_invalid(backend, refused, taken):
    def rules(target):
        judgement = sweep.check(chat(), target, source_dialect="openai-chat", target_dialect=backend)
        return [each.rule for each in judgement.findings if each.outcome == "invalid"]

    assert (rules(refused), rules(taken)) == (["backend.refuses"], [])
