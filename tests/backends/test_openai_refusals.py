"""Requests that fit OpenAI's types, and that a real backend answers with a 400."""

import pytest

import sweep

HELLO = {"role": "user", "content": "Hello."}
SOURCE = {"model": "m", "max_tokens": 99, "messages": [HELLO]}
OPEN = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
CLOSED = OPEN | {"additionalProperties": False}
PDF = "data:application/pdf;base64,aGk="


def chat(*messages, **more):
    return {"model": "m", "messages": [HELLO, *messages]} | more


def responses(*items, **more):
    return {"model": "m", "input": [HELLO, *items], "store": False, "stream": True} | more


def part(kind, **held):
    return chat({"role": "user", "content": [{"type": kind, kind: held}]})


def tool(schema, strict=True):
    return chat(
        tools=[{"type": "function", "function": {"name": "f", "parameters": schema, "strict": strict}}]
    )


def said(kind):
    return responses({"role": "assistant", "content": [{"type": kind, "text": "Hi."}]})


def refusals(target, backend):
    judgement = sweep.check(SOURCE, target, source_dialect="anthropic", target_dialect=backend)
    return [
        each for each in judgement.findings if (each.outcome, each.rule) == ("invalid", "backend.refuses")
    ]


@pytest.mark.parametrize(
    ("backend", "refused", "taken"),
    [
        ("openai", chat({"role": "assistant", "content": "Hi.", "tool_calls": []}), chat()),
        ("openai", chat({"role": "assistant", "content": None}), chat({"role": "assistant", "content": ""})),
        ("openai", part("file", file_data=PDF), part("file", file_id="file-1")),
        (
            "openai",
            part("file", filename="a", file_data="data:text/plain;base64,aGk="),
            part("file", filename="a", file_data=PDF),
        ),
        ("openai", part("image_url", url=PDF), part("image_url", url="data:image/png;base64,aGk=")),
        ("openai", tool(OPEN), tool(OPEN, strict=False)),
        ("openai", tool(CLOSED | {"required": []}), tool(CLOSED)),
        ("openai", tool(OPEN | {"anyOf": [OPEN]}, strict=False), tool(CLOSED)),
        ("openai", chat(prompt_cache_key="k" * 65), chat(prompt_cache_key="k" * 64)),
        ("openai-responses-api", said("input_text"), said("output_text")),
        ("codex", responses({"type": "reasoning"}), responses({"type": "reasoning", "summary": []})),
        (
            "deepseek",
            chat({"role": "developer", "content": "Hi."}),
            chat({"role": "system", "content": "Hi."}),
        ),
        ("vllm", chat(tools=[]), chat()),
    ],
)
def test_the_backend_refuses_one_and_takes_its_like(backend, refused, taken):
    assert refusals(refused, backend)
    assert not refusals(taken, backend)
    assert not refusals(refused, "openai-chat" if "messages" in refused else "openai-responses")
