"""What Gemini and Converse may be sent in place of what the client said, each beside the nearest loss."""

import json

import pytest

from sweep.backends.rules import rules_for_call
from sweep.dialects.gemini.caching import CONTENT_CACHE
from sweep.oracle.backend_rules import judge_for_backend
from sweep.oracle.fact_matching import Contents
from tests.backends.test_fairness import losses
from tests.backends.test_rules import HELLO, chat, found, gemini, messages, tool

TEXTS = [{"type": "text", "text": "Mild."}, {"type": "text", "text": "A light swell."}]
FINDS = [
    {"type": "search_result", "source": "https://tides.example/may", "title": "May", "content": TEXTS[:1]}
]


def with_result(content, response):
    use = {"type": "tool_use", "id": "c1", "name": "look", "input": {}}
    result = {"type": "tool_result", "tool_use_id": "c1", "content": content}
    turns = [HELLO, {"role": "assistant", "content": [use]}, {"role": "user", "content": [result]}]
    target = gemini()
    target["contents"] += [
        {"role": "model", "parts": [{"functionCall": {"name": "look", "args": {}}}]},
        {"role": "user", "parts": [{"functionResponse": {"name": "look", "response": {"output": response}}}]},
    ]
    return messages(messages=turns), target


@pytest.mark.parametrize(
    ("content", "response", "is_loss"),
    [
        (TEXTS, TEXTS, False),
        (TEXTS, [{"text": "Mild."}, {"text": "A light swell."}], False),
        (FINDS, FINDS, False),
        (FINDS, "May\nhttps://tides.example/may\nMild.", False),
        (TEXTS, json.dumps(TEXTS), True),
        (FINDS, json.dumps(FINDS), True),
        (TEXTS, TEXTS[::-1], True),
        (TEXTS, TEXTS[:1], True),
        (FINDS, "From the archive\nMild.", True),
    ],
)
def test_a_response_may_hold_a_results_blocks_as_json_but_not_as_a_string(content, response, is_loss):
    assert bool(losses(*with_result(content, response), "gemini-api")) == is_loss


def with_property(said, given):
    one, other = (
        {"type": "object", "properties": {"at": {"type": "string"} | each}} for each in (said, given)
    )
    declared = [{"functionDeclarations": [{"name": "look", "parameters": other}]}]
    return messages(tools=[tool(schema=one)]), gemini(tools=declared)


@pytest.mark.parametrize("backend", ["gemini-api", "gemini-3", "vertex-gemini"])
def test_a_keyword_that_gemini_documents_nowhere_may_be_left_out(backend):
    path, examples = "tools[0].schema.properties.at", {"examples": ["noon"]}
    assert found(*with_property(examples, {}), backend) == [("no-equivalent", "disputed", f"{path}.examples")]
    lost = losses(*with_property(examples | {"maxLength": 9}, {}), backend)
    assert lost == [("dropped", "schema.keyword", f"{path}.maxLength")]
    assert [each[0] for each in losses(*with_property(examples, examples), backend)] == ["invalid"]


def test_a_keyword_may_be_told_in_the_description_beside_it():
    said = {"format": "date-time", "description": "When."}
    told = found(*with_property(said, {"description": "When. (format: date-time)"}), "gemini-api")
    assert told == [("no-equivalent", "stand-in", "tools[0].schema.properties.at.format")]
    assert not losses(*with_property({"format": "uri"}, {"description": "Format: uri"}), "gemini-api")
    for description in ("When.", "When. (format: date)", "Format: date-time"):
        assert losses(*with_property(said, {"description": description}), "gemini-api")


def test_whitespace_may_be_left_where_a_block_is_gone():
    clip = {"type": "input_audio", "input_audio": {"data": "UklGRg==", "format": "wav"}}
    source = chat(messages=[{"role": "user", "content": [{"type": "text", "text": "Hello."}, clip]}])

    def lost(source, text):
        target = messages(messages=[{"role": "user", "content": text}])
        return losses(source, target, "anthropic-api", "openai-chat")

    assert not lost(source, "Hello.\n")
    assert lost(source, "\nHello.")
    assert lost(chat(), "Hello.\n")


def test_a_blank_turn_beside_a_stored_conversation_is_no_part_of_it():
    stored = gemini()
    for text, count in ((" ", 1), ("And then?", 2)):
        body = {
            "contents": [{"role": "user", "parts": [{"text": text}]}],
            "cachedContent": "cachedContents/a",
        }
        assert len(CONTENT_CACHE.joined(body, stored)["contents"]) == count


def test_gemini_may_need_a_long_name_shortened():
    def outcomes(name):
        declared = [{"functionDeclarations": [{"name": name[:50], "parameters": tool()["input_schema"]}]}]
        return [
            each[:2] for each in found(messages(tools=[tool(name)]), gemini(tools=declared), "gemini-api")
        ]

    assert outcomes("n" * 70) == [("no-equivalent", "disputed")]
    assert outcomes("n" * 64) == [("altered", "tool.name")]


def test_gemini_3_may_get_a_level_for_a_budget_and_one_candidate():
    budget = messages(thinking={"type": "enabled", "budget_tokens": 2048})
    level = gemini({"thinkingConfig": {"thinkingLevel": "low", "includeThoughts": True}})
    assert not losses(budget, level, "gemini-3")
    assert losses(budget, level, "gemini-api")
    assert not losses(chat(n=2), gemini(), "gemini-3", "openai-chat")
    assert losses(chat(n=2), gemini(), "gemini-api", "openai-chat")


def converse(**config):
    turns = [{"role": "user", "content": [{"text": "Hello."}]}]
    return {"messages": turns, "inferenceConfig": {"maxTokens": 9} | config}


def test_converse_has_claudes_limits():
    both = chat(temperature=0.25, top_p=0.5)
    assert losses(both, converse(temperature=0.25, topP=0.5), "bedrock", "openai-chat")[0][0] == "invalid"
    assert not losses(both, converse(temperature=0.25), "bedrock", "openai-chat")
    for source, path in ((chat(service_tier="flex"), "service_tier"), (chat(stop=["\n"]), "stop_sequences")):
        disputed = [("no-equivalent", "disputed", f"controls.{path}")]
        assert found(source, converse(), "bedrock", "openai-chat") == disputed
        assert losses(source, converse(), "bedrock", "openai-chat", target_model="amazon.nova-pro-v1:0")


def test_claude_4_6_has_no_effort_xhigh():
    source, target = chat(reasoning_effort="xhigh"), messages(output_config={"effort": "xhigh"})
    refused = [("invalid", "refuses", "controls.reasoning_effort")]
    assert losses(source, target, "anthropic-api", "openai-chat") == refused
    assert not losses(source, target, "anthropic-api", "openai-chat", target_model="claude-opus-4-7")
    assert not losses(target, target, "anthropic-api")


def test_gemini_takes_no_turn_without_parts():
    source = chat(messages=[HELLO, {"role": "assistant", "content": ""}, HELLO])
    [hello] = gemini()["contents"]

    def lost(*turns):
        return losses(source, gemini(contents=[hello, *turns, hello]), "gemini-api", "openai-chat")

    assert [each[:2] for each in lost({"role": "model", "parts": []})] == [("invalid", "refuses")]
    assert not lost({"role": "model", "parts": [{"text": ""}]})
    assert not lost()


def test_a_librarys_lost_keyword_is_quoted_from_its_place():
    source, target = with_property({"maxLength": 9}, {})
    asked = {
        "model": "m",
        "events": [{"type": "text", "author": "user", "text": "Hello."}],
        "tools": [{"name": "look", "schema": source["tools"][0]["input_schema"]}],
        "controls": {"max_tokens": 9},
    }
    contents = Contents.of("neutral", asked), Contents.of("gemini", target)
    [lost] = judge_for_backend("neutral", *contents, rules_for_call("gemini", "gemini", "")).losses
    assert (lost.source_path, lost.source_value) == ("$.tools[0].schema.properties.at.maxLength", 9)
