"""Each kind of fact, through the Python API and `sweep check`."""

import json
from pathlib import Path

import pytest

import sweep
from sweep.backends.sending import without
from sweep.conversation import Reasoning, Reply, Text
from sweep.dialects import DIALECTS
from tests.sweeps.harness import invoke

SAMPLE = Path(__file__).parents[1] / "samples/backend-1.toml"
HELLO = {"role": "user", "content": "Hello."}
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}}


def messages(**more):
    return {"model": "m", "max_tokens": 9, "messages": [HELLO]} | more


def chat(**more):
    return {"model": "m", "max_completion_tokens": 9, "messages": [HELLO]} | more


def gemini(config=None, **more):
    contents = [{"role": "user", "parts": [{"text": "Hello."}]}]
    return {"contents": contents, "generationConfig": {"maxOutputTokens": 9, **(config or {})}} | more


def tool(name="look", schema=SCHEMA):
    return {"name": name, "input_schema": schema}


def function(name="look", schema=SCHEMA):
    return {"type": "function", "function": {"name": name, "parameters": schema}}


def found(source, target, backend, client="anthropic", **options):
    judgement = sweep.check(source, target, source_dialect=client, target_dialect=backend, **options)
    return [(each.outcome, each.rule.removeprefix("backend."), each.path) for each in judgement.findings]


def test_a_refused_key_is_invalid_and_loud_and_a_bare_pair_is_as_before():
    target = {"model": "gpt-5.1", "max_tokens": 9, "messages": [HELLO]}
    [finding] = sweep.check(messages(), target, source_dialect="anthropic", target_dialect="openai").findings
    assert (finding.outcome, finding.target_path, finding.loud) == ("invalid", "$.max_tokens", True)
    assert found(messages(), target, "openai-chat") == found(messages(), target, "vllm") == []
    assert found(messages(), target | {"model": "gpt-4o"}, "openai") == []
    assert found(messages(), target, "openai", target_model="gpt-4o") == []


def test_the_codex_backend_must_be_told_to_store_nothing():
    unsaid = {"model": "m", "input": [HELLO], "stream": True}
    off, on = unsaid | {"store": False}, unsaid | {"store": True}
    source = {"model": "m", "messages": [HELLO], "stream": True}
    assert found(source, unsaid, "codex", "openai-chat") == [("invalid", "needs", "")]
    assert found(source, off, "codex", "openai-chat") == []
    assert found(unsaid, unsaid, "codex", "openai-responses") == []
    assert found(off, on, "codex", "openai-responses") == [("invalid", "refuses", "controls.store")]


def test_a_refused_field_may_be_left_out_or_be_the_clients_own_but_not_be_written():
    source, path = messages(stop_sequences=["x"]), "controls.stop_sequences"
    assert found(source, chat(), "openai") == [("no-equivalent", "refuses", path)]
    assert found(source, chat(stop=["x"]), "openai") == [("invalid", "refuses", path)]
    assert found(source, chat(), "openai-chat") == [("dropped", "control.value", path)]
    assert found(chat(stop=["x"]), chat(stop=["x"]), "openai", "openai-chat") == []
    assert found(chat(stop=["x"]), chat(), "openai", "openai-chat") == [("no-equivalent", "refuses", path)]


def test_a_fact_holds_only_when_its_condition_does():
    source, thinking = messages(temperature=0.3), {"output_config": {"effort": "low"}}
    assert found(source, chat(temperature=0.3), "openai") == []
    assert found(source, chat(), "openai")[0][0] == "dropped"
    assert found(source | thinking, chat(reasoning_effort="low"), "openai")[0][0] == "no-equivalent"
    assert (
        found(source | thinking, chat(reasoning_effort="low", temperature=0.3), "openai")[0][0] == "invalid"
    )


def test_an_unknown_key_is_refused_by_one_backend_and_a_place_at_another():
    source, path = messages(top_k=5), "controls.top_k"
    assert found(source, chat(top_k=5), "openai") == [("invalid", "refuses", path)]
    assert found(source, chat(top_k=5), "vllm") == []
    assert found(source, chat(), "vllm") == [("dropped", "control.value", path)]
    nested = chat(messages=[HELLO | {"mood": "calm"}])
    assert found(messages(), nested, "openai") == []
    assert found(messages(), nested, "strict-chat")[0][:2] == ("invalid", "refuses")


@pytest.mark.parametrize("key", ["functionDeclarations", "function_declarations"])
def test_a_keyword_is_refused_in_one_field_only_and_not_as_a_propertys_name(key):
    def verdict(schema, field):
        target = gemini(tools=[{key: [{"name": "look", field: schema}]}])
        return found(messages(tools=[tool(schema=schema)]), target, "gemini-api")

    closed = SCHEMA | {"additionalProperties": False}
    assert verdict(closed, "parameters") == [("invalid", "refuses", "tools[0].schema")]
    assert verdict(closed, "parametersJsonSchema") == []
    assert verdict({"type": "object", "properties": {"additionalProperties": SCHEMA}}, "parameters") == []


def test_an_ignored_keyword_may_be_left_out_and_no_other():
    source = messages(tools=[tool(schema=SCHEMA | {"additionalProperties": False, "required": ["city"]})])
    target = {"model": "m", "messages": [HELLO], "stream": False, "options": {"num_predict": 9}}
    assert sorted(found(source, target | {"tools": [function()]}, "ollama-server")) == [
        ("dropped", "schema.keyword", "tools[0].schema.required"),
        ("no-equivalent", "ignores", "tools[0].schema.additionalProperties"),
    ]


@pytest.mark.parametrize("forwarded", ["n" * 70, "n" * 64])
def test_a_disputed_fact_neither_accuses_nor_clears(forwarded):
    source, target = messages(tools=[tool("n" * 70)]), chat(tools=[function(forwarded)])
    [finding] = sweep.check(source, target, source_dialect="anthropic", target_dialect="openai").findings
    assert (finding.outcome, finding.rule) == ("no-equivalent", "backend.disputed")
    assert "the SDK says so" in finding.message


def test_a_disputed_control_leaves_the_rate_whether_it_is_sent_or_not():
    for config in ({}, {"responseLogprobs": True}):
        verdicts = found(chat(logprobs=True), gemini(config), "gemini-api", "openai-chat")
        assert verdicts == [("no-equivalent", "disputed", "controls.logprobs")]


def history(*blocks, result="Mild."):
    call = {"type": "tool_use", "id": "c1", "name": "look", "input": {}}
    answer = {"type": "tool_result", "tool_use_id": "c1", "content": result}
    turns = [HELLO, {"role": "assistant", "content": [*blocks, call]}, {"role": "user", "content": [answer]}]
    return messages(messages=turns, tools=[tool()])


def gemini_history(role="user", response=None, **signed):
    call = {"functionCall": {"name": "look", "args": {}}, **signed}
    answer = {"functionResponse": {"name": "look", "response": {"output": "Mild."}, **(response or {})}}
    body = gemini(tools=[{"functionDeclarations": [{"name": "look", "parametersJsonSchema": SCHEMA}]}])
    body["contents"] += [{"role": "model", "parts": [call]}, {"role": role, "parts": [answer]}]
    return body


def test_what_a_backend_takes_is_no_breach():
    assert found(history(), gemini_history("function"), "gemini")[0][0] == "invalid"
    assert found(history(), gemini_history("function"), "gemini-api") == []
    assert found(history(), gemini_history("function"), "gemini-api", target_model="gemini-3.6-flash")


def test_content_without_a_place_may_not_be_deleted_nor_put_where_the_model_lacks_one():
    data = {"media_type": "image/png", "data": "iVBORw0KGgo="}
    image = {"type": "image", "source": {"type": "base64", **data}}
    source, path = history(result=[{"type": "text", "text": "Mild."}, image]), "events[2].parts[1]"
    inside = gemini_history(
        response={"parts": [{"inlineData": {"mimeType": "image/png", "data": data["data"]}}]}
    )
    assert found(source, inside, "gemini-api") == [("invalid", "refuses", path)]
    assert [each[0] for each in found(source, gemini_history(), "gemini-api")] == ["dropped"]
    assert all(each[2] != path for each in found(source, inside, "gemini-3"))


def test_reasoning_that_the_client_gave_must_go_back_where_it_is_needed():
    def target(**said):
        call = {"id": "c1", "type": "function", "function": {"name": "look", "arguments": "{}"}}
        turns = [{"role": "assistant", "tool_calls": [call], **said}, {"role": "tool", "tool_call_id": "c1"}]
        return chat(messages=[HELLO, turns[0], turns[1] | {"content": "Mild."}], tools=[function()])

    source = history({"type": "thinking", "thinking": "Look it up.", "signature": ""})
    assert found(source, target(), "deepseek") == [("invalid", "needs", "events[1]")]
    assert found(source, target(reasoning="Look it up."), "deepseek") == [("invalid", "needs", "events[1]")]
    assert found(source, target(reasoning_content="Look it up."), "deepseek") == []
    assert [each[0] for each in found(source, target(reasoning_content=""), "deepseek")] == ["dropped"]
    assert [each[0] for each in found(source, target(), "vllm")] == ["no-equivalent"]
    assert [each[0] for each in found(history(), target(), "deepseek")] == ["no-equivalent"]


def test_a_needed_signature_must_go_back_and_a_forced_stand_in_is_no_invention():
    signed, stand_in = (
        gemini_history(thoughtSignature="c2lnbmVk"),
        gemini_history(thoughtSignature="c2tpcA=="),
    )
    assert found(signed, gemini_history(), "gemini-3", "gemini") == [
        ("invalid", "needs", "events[1].signature")
    ]
    assert found(history(), stand_in, "gemini-3") == [("no-equivalent", "needs", "events[1].signature")]
    assert found(history(), stand_in, "gemini-api")[0][0] == "invented"


def test_a_system_turn_only_at_the_start():
    late, source = [HELLO, {"role": "system", "content": "Be brief."}], messages()
    source["messages"] = late
    assert found(source, chat(messages=late), "strict-chat") == [("invalid", "needs", "events[1]")]
    assert [each[0] for each in found(source, chat(messages=late[::-1]), "strict-chat")] == ["no-equivalent"]
    assert [each[0] for each in found(source, chat(), "strict-chat")] == ["dropped"]
    assert found(source, chat(messages=late), "vllm") == []


def test_not_asking_for_what_the_client_expects_is_a_drop():
    asking = {"stream": True, "stream_options": {"include_usage": True}}
    assert found(messages(stream=True), chat(stream=True), "vllm") == [("dropped", "unasked", "")]
    assert found(messages(stream=True), chat(**asking), "vllm") == []
    assert found(chat(stream=True), chat(stream=True), "vllm", "openai-chat") == []
    source = messages(max_tokens=9, thinking={"type": "enabled", "budget_tokens": 2048})
    budget = {"thinkingBudget": 2048}
    expected = [("dropped", "unasked", "controls.reasoning_budget")]
    assert found(source, gemini({"thinkingConfig": budget}), "gemini-api") == expected
    assert found(source, gemini({"thinkingConfig": budget | {"includeThoughts": True}}), "gemini-api") == []


def test_check_takes_a_shipped_backend_a_file_or_one_of_a_folder(tmp_path):
    (tmp_path / "backends").mkdir()
    (tmp_path / "backends/house.toml").write_text(SAMPLE.read_text())
    files = [tmp_path / "a.json", tmp_path / "b.json"]
    for file, body in zip(files, (gemini({"seed": 1}), chat(seed=1)), strict=True):
        file.write_text(json.dumps(body))
    assert invoke("check", *files, "--to", "vllm").exit_code == 0
    for flags in (["--to", SAMPLE], ["--to", "house", "--probe-folder", tmp_path]):
        result = invoke("check", *files, *flags)
        assert (result.exit_code, "it answers a seed with a 400" in result.output) == (1, True)
    result = invoke("check", *files, "--to", "deepsek")
    assert (result.exit_code, "did you mean 'deepseek'" in result.output) == (2, True)


def test_a_pair_may_name_a_backend(tmp_path):
    source, body = {"dialect": "anthropic", "body": messages(top_k=5)}, chat(top_k=5)
    names = ("openai", "openai-chat", "vllm", "vlm")
    pairs = [
        {"kind": "request", "source": source, "target": {"dialect": name, "body": body}} for name in names
    ]
    (tmp_path / "pairs.jsonl").write_text("\n".join(map(json.dumps, pairs)))
    lines = invoke("check", "--pairs", tmp_path / "pairs.jsonl", "--json").stdout.splitlines()
    assert [json.loads(line)["verdict"] for line in lines] == ["loss", "no-equivalent", "clean", "error"]


@pytest.mark.parametrize(("backend", "outcome"), [("openai", "no-equivalent"), ("vllm", "dropped")])
def test_an_unknown_key_may_be_left_out_only_for_a_backend_that_refuses_it(backend, outcome):
    source = chat(chat_template_kwargs={"enable_thinking": False})
    assert [each[0] for each in found(source, chat(), backend, "openai-chat")] == [outcome]


@pytest.mark.parametrize(
    ("choice", "is_right"),
    [("required", True), ({"type": "web_search"}, True), ({"type": "function", "name": "web_search"}, False)],
)
def test_a_forced_search_stays_a_forced_search(choice, is_right):
    search = {"type": "web_search_20250305", "name": "web_search"}
    source = messages(max_tokens=99, tools=[search], tool_choice={"type": "tool", "name": "web_search"})
    target = {"model": "m", "max_output_tokens": 99, "input": [HELLO], "tools": [{"type": "web_search"}]}
    findings = found(source, target | {"tool_choice": choice}, "openai-responses")
    assert all(outcome == "no-equivalent" for outcome, *_ in findings) is is_right


@pytest.mark.parametrize(("backend", "outcome"), [("openai", "no-equivalent"), ("vllm", "dropped")])
def test_top_k_must_reach_a_chat_backend_that_takes_it(backend, outcome):
    assert [each[0] for each in found(chat(top_k=40), chat(), backend, "openai-chat")] == [outcome]


@pytest.mark.parametrize(
    ("backend", "outcome", "rule"),
    [
        ("openai", "no-equivalent", "refuses"),
        ("strict-chat", "no-equivalent", "refuses"),
        ("vllm", "no-equivalent", "ignores"),
        ("deepseek", "dropped", "control.reasoning"),
    ],
)
def test_a_servers_own_switch_must_reach_only_a_backend_that_takes_it(backend, outcome, rule):
    source = chat(thinking={"type": "disabled"})
    assert found(source, chat(), backend, "openai-chat") == [(outcome, rule, "controls.reasoning_mode")]
    assert found(source, source, backend, "openai-chat") == []
    off = chat(reasoning_effort="none")
    assert found(off, chat(), backend, "openai-chat", target_model="gpt-5")[0][0] == "dropped"


def test_only_its_own_reasoning_must_return_to_a_backend_that_signs_it():
    said = {"role": "assistant", "content": "Hi."}
    thought = {"type": "thinking", "thinking": "A greeting.", "signature": "c2lnbmVkIGJ5IGl0"}
    turns = [HELLO, said, HELLO]
    own = messages(messages=[HELLO, said | {"content": [thought, {"type": "text", "text": "Hi."}]}, HELLO])
    relayed = chat(messages=[HELLO, said | {"thinking_blocks": [thought]}, HELLO])
    item = {"type": "reasoning", "id": "rs_1", "summary": [{"type": "summary_text", "text": "A greeting."}]}
    responses = {"model": "m", "max_output_tokens": 99, "input": turns}
    others = responses | {"input": [HELLO, item, said, HELLO]}
    target, roomy = messages(messages=turns), {"max_tokens": 99}
    excused, lost = [("no-equivalent", "needs", "events[1]")], [("dropped", "event.present", "events[1]")]
    assert found(others, target | roomy, "anthropic-api", "openai-responses") == excused
    assert found(own | roomy, responses, "openai-responses-api") == excused
    assert found(others, target | roomy, "anthropic", "openai-responses") == lost
    assert found(own, target, "anthropic-api") == lost
    assert found(relayed, target, "anthropic-api", "openai-chat") == lost


def test_what_a_model_has_no_parameter_for_is_no_loss():
    assert found(chat(seed=7), chat(), "deepseek", "openai-chat")[0][:2] == ("no-equivalent", "ignores")
    assert found(messages(stop_sequences=[*"abcde"]), chat(stop=[*"abcde"]), "deepseek") == []
    off, least = messages(thinking={"type": "disabled"}), {"thinkingConfig": {"thinkingLevel": "minimal"}}
    assert found(off, gemini(least), "gemini-3") == [("no-equivalent", "disputed", "controls.reasoning_mode")]


def test_compaction_in_the_other_vendors_shape_is_not_invented():
    plain = {"model": "m", "max_output_tokens": 99, "input": [HELLO]}
    source = plain | {"context_management": [{"type": "compaction", "compact_threshold": 200000}]}
    target = messages(max_tokens=99, context_management={"edits": [{"type": "compact_20260112"}]})
    assert [each[0] for each in found(source, target, "anthropic", "openai-responses")] == ["no-equivalent"]
    assert [each[0] for each in found(plain, target, "anthropic", "openai-responses")] == ["invented"]


@pytest.mark.parametrize("dialect", ["openai-responses", "gemini"])
def test_a_signature_is_still_sent_where_the_text_of_reasoning_is_withheld(dialect):
    thought = Reasoning(author="assistant", text="Tides follow the moon.", signature="c2lnbmVkIGhlcmU=")
    rest, _ = without(Reply(events=[thought, Text(author="assistant", text="At six.")]), {"reasoning-text"})
    written = json.dumps(DIALECTS[dialect].writer.reply(rest, "model"))
    assert "c2lnbmVkIGhlcmU=" in written
    assert "moon" not in written
