"""Valid requests that a plain translation turns into a 400, each beside the translations that mend it."""

import pytest

import sweep
from tests.backends.test_rules import HELLO, SCHEMA, chat, function, gemini, messages, tool
from tests.backends.test_vendor_refusals import BOUNDED, CLOSED, answering, declaring

GO_ON = {"role": "user", "content": "Go on."}
BEGUN = {"role": "assistant", "content": "In short,"}
SPACED = BEGUN | {"content": "In short, "}
UNION = {"type": "object", "anyOf": [SCHEMA, {"type": "object", "properties": {"zip": {"type": "string"}}}]}
MERGED = {"type": "object", "properties": {"city": {"type": "string"}, "zip": {"type": "string"}}}
DANGLING = CLOSED | {"properties": {"at": {"$ref": "#/$defs/hour"}}, "required": ["at"]}
DEFINED = DANGLING | {"$defs": {"hour": {"type": "integer"}}}
BUDGET = {
    "thinking": {"type": "enabled", "budget_tokens": 1024},
    "output_config": {"effort": "low"},
    "max_tokens": 2000,
}
FORCED = {"tools": [tool()], "tool_choice": {"type": "any"}, "max_tokens": 2000}
JSON_MODE = {"type": "json_object"}
THOUGHT = {"role": "assistant", "content": [{"type": "thinking", "thinking": "Tides.", "signature": "c2ln"}]}
SUMMARY = {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Tides."}]}


def responses(*items, **more):
    return {"model": "m", "max_output_tokens": 99, "input": list(items or [HELLO])} | more


def named(name):
    return {"type": "object", "properties": {name: {"type": "string"}}, "required": [name]}


def marked(*ttls):
    marks = [{"cache_control": {"type": "ephemeral", "ttl": ttl}} if ttl else {} for ttl in ttls]
    blocks = [{"type": "text", "text": f"Page {number}."} | mark for number, mark in enumerate(marks)]
    return messages(messages=[{"role": "user", "content": blocks}])


def failed(content):
    use = {"type": "tool_use", "id": "c1", "name": "look", "input": {}}
    result = {"type": "tool_result", "tool_use_id": "c1", "content": content, "is_error": True}
    turns = [{"role": "assistant", "content": [use]}, {"role": "user", "content": [result]}]
    return messages(messages=[HELLO, *turns])


def strict(schema):
    return chat(
        tools=[{"type": "function", "function": {"name": "look", "parameters": schema, "strict": True}}]
    )


def offering(schema):
    return responses(tools=[{"type": "function", "name": "look", "parameters": schema, "strict": False}])


def thinking(**config):
    return gemini({"thinkingConfig": config})


def choices(*values):
    return {"type": "string", "enum": list(values)}


def losses(source, target, client, backend, model=None):
    options = {"target_model": model} if model else {}
    judgement = sweep.check(source, target, source_dialect=client, target_dialect=backend, **options)
    return [(each.outcome, each.rule) for each in judgement.findings if each.is_loss]


REFUSED = ("invalid", "backend.refuses")
AUTO = {"functionCallingConfig": {"mode": "AUTO"}}


@pytest.mark.parametrize(
    ("backend", "refused", "taken"),
    [
        ("anthropic-api", marked(*["5m"] * 5), marked(*["5m"] * 4)),
        ("anthropic-api", marked("5m", "1h"), marked("1h", "5m")),
        ("anthropic-api", failed(""), failed("No tide.")),
        ("gemini-api", declaring(SCHEMA | {"required": ["zip"]}), declaring(SCHEMA | {"required": ["city"]})),
        ("gemini-api", gemini(toolConfig=AUTO), declaring(SCHEMA) | {"toolConfig": AUTO}),
        ("gemini-3", thinking(thinking_budget=0, thinking_level="low"), thinking(thinkingLevel="low")),
        ("vertex-gemini", gemini({"maxOutputTokens": 128000}), gemini({"maxOutputTokens": 65535})),
        ("openai", chat(tools=[function(schema=SCHEMA | {"required": None})]), chat(tools=[function()])),
        ("openai", strict(DANGLING), strict(DEFINED)),
        ("openai-responses-api", responses(user="u" * 65), responses(user="u" * 64)),
        (
            "openai-responses-api",
            offering(SCHEMA | {"properties": {"a": {"type": "array"}}}),
            offering(SCHEMA),
        ),
        (
            "openai-responses-api",
            responses(SUMMARY | {"id": "rs_1"}, HELLO, store=False),
            responses(SUMMARY, HELLO, store=False),
        ),
        (
            "openai-responses-api",
            responses(SUMMARY | {"id": "rs_1"}, HELLO, store=False),
            responses(SUMMARY | {"id": "rs_1"}, HELLO),
        ),
        ("strict-chat", chat(messages=[HELLO | {"role": "system"}]), chat()),
    ],
)
def test_the_backend_refuses_one_and_takes_its_neighbour(backend, refused, taken):
    source = {"model": "m", "messages": [HELLO]}
    counts = [losses(source, each, "ollama", backend).count(REFUSED) for each in (refused, taken)]
    assert counts == [1, 0]


@pytest.mark.parametrize(
    ("client", "backend", "source", "plain", "mended"),
    [
        (
            "openai-chat",
            "anthropic-api",
            chat(messages=[HELLO, BEGUN]),
            messages(messages=[HELLO, BEGUN]),
            [
                messages(),
                messages(messages=[HELLO, BEGUN, GO_ON]),
                messages(messages=[HELLO, BEGUN | {"role": "user"}]),
            ],
        ),
        (
            "openai-chat",
            "anthropic-api",
            chat(tools=[function(schema=UNION)]),
            messages(tools=[tool(schema=UNION)]),
            [messages(tools=[tool(schema=MERGED)])],
        ),
        (
            "openai-chat",
            "anthropic-api",
            chat(tools=[function(schema=named("at[]"))]),
            messages(tools=[tool(schema=named("at[]"))]),
            [messages(tools=[tool(schema=named("at__"))])],
        ),
        (
            "openai-chat",
            "anthropic-api",
            chat(
                tools=[function()], tool_choice="required", reasoning_effort="low", max_completion_tokens=2000
            ),
            messages(**FORCED | BUDGET),
            [
                messages(**FORCED),
                messages(**FORCED | BUDGET | {"tool_choice": {"type": "auto"}}),
                messages(**FORCED, thinking={"type": "adaptive"}, output_config={"effort": "low"}),
            ],
        ),
        (
            "openai-chat",
            "anthropic-api",
            chat(temperature=0.5, reasoning_effort="low", max_completion_tokens=2000),
            messages(temperature=0.5, **BUDGET),
            [messages(**BUDGET), messages(temperature=1, **BUDGET)],
        ),
        (
            "openai-chat",
            "anthropic-api",
            chat(
                response_format={"type": "json_schema", "json_schema": {"name": "answer", "schema": BOUNDED}}
            ),
            answering(BOUNDED),
            [answering(CLOSED)],
        ),
        (
            "openai-chat",
            "gemini-api",
            chat(tools=[function(schema={"type": "object", "properties": {"at": choices("", "noon")}})]),
            declaring(choices("", "noon")),
            [declaring(choices("noon")), declaring(choices(None, "noon")), declaring({"type": "string"})],
        ),
        (
            "anthropic",
            "anthropic-api",
            marked(*["5m"] * 4, ""),
            marked(*["5m"] * 5),
            [marked(*["5m"] * 4, "")],
        ),
        (
            "anthropic",
            "openai",
            messages(messages=[HELLO, THOUGHT, GO_ON]),
            chat(messages=[HELLO, {"role": "assistant"}, GO_ON]),
            [
                chat(messages=[HELLO, GO_ON]),
                *(chat(messages=[HELLO, BEGUN | {"content": text}, GO_ON]) for text in ("", "...")),
            ],
        ),
        (
            "openai-chat",
            "openai-responses-api",
            chat(
                messages=[{"role": "system", "content": "Use JSON."}, HELLO],
                response_format=JSON_MODE,
                max_completion_tokens=99,
            ),
            responses(instructions="Use JSON.", text={"format": JSON_MODE}),
            [
                responses({"role": "system", "content": "Use JSON."}, HELLO, text={"format": JSON_MODE}),
                responses(
                    HELLO,
                    GO_ON | {"content": "Reply as JSON."},
                    instructions="Use JSON.",
                    text={"format": JSON_MODE},
                ),
                responses(
                    HELLO | {"content": "Hello.\n\nReply as JSON."},
                    instructions="Use JSON.",
                    text={"format": JSON_MODE},
                ),
            ],
        ),
    ],
)
def test_a_plain_translation_is_refused_and_a_mended_one_loses_nothing(
    client, backend, source, plain, mended
):
    assert REFUSED in losses(source, plain, client, backend)
    assert [losses(source, each, client, backend) for each in mended] == [[]] * len(mended)


def test_a_model_that_takes_a_prefill_takes_none_that_ends_in_whitespace():
    def judged(asked, sent):
        pair = chat(messages=[HELLO, asked]), messages(messages=[HELLO, sent])
        return losses(*pair, "openai-chat", "anthropic-api", "claude-sonnet-4-5")

    assert (judged(SPACED, SPACED), judged(SPACED, BEGUN), judged(BEGUN, BEGUN)) == ([REFUSED], [], [])


def test_a_prefill_that_a_client_of_claudes_own_dialect_sent_is_its_own():
    turns = [{"role": each["role"], "content": [{"text": each["content"]}]} for each in (HELLO, BEGUN)]
    target = {"messages": turns, "inferenceConfig": {"maxTokens": 9}}
    assert losses(messages(messages=[HELLO, BEGUN]), target, "anthropic", "bedrock") == []
    assert losses(chat(messages=[HELLO, BEGUN]), target, "openai-chat", "bedrock") == [REFUSED]


def test_a_flaw_excuses_no_change_to_another_tool():
    source = chat(tools=[function(schema=UNION), function("find", MERGED)])
    target = messages(tools=[tool(schema=MERGED), tool("find", SCHEMA)])
    assert losses(source, target, "openai-chat", "anthropic-api") == [("dropped", "schema.keyword")]
