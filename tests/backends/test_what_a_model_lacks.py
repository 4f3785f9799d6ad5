"""What a Chat, Responses or Ollama backend lacks is no gateway's loss. Each stands beside a real one."""

import pytest

from sweep.families import FAMILIES
from sweep.families.obstacles import obstacle_to_translation
from sweep.store.records import Evidence, Exchange, Hops, Terms
from tests.backends.test_fairness import call, losses
from tests.backends.test_rules import HELLO, chat, messages

SEARCH = {"input": "Hello.", "tools": [{"type": "web_search"}]}


@pytest.mark.parametrize(
    ("backend", "client", "asked", "said", "is_right"),
    [
        ("deepseek", "openai-chat", chat(verbosity="low"), "No support for ['verbosity'].", True),
        ("openai", "openai-chat", chat(verbosity="low"), "No support for ['verbosity'].", False),
        ("deepseek", "openai-chat", chat(verbosity="low"), "Bad request for deepseek-v4-pro.", False),
        ("deepseek", "openai-chat", chat(n=2), "No support for `n`.", True),
        ("deepseek", "openai-chat", chat(n=2), "Something went wrong.", False),
        ("deepseek", "anthropic", messages(container="c"), "No container here.", True),
        ("ollama", "openai-chat", chat(store=False), "No support for ['store'].", True),
        ("openai", "openai-chat", chat(thinking={"type": "disabled"}), "No support for thinking.", True),
        ("deepseek", "openai-chat", chat(thinking={"type": "disabled"}), "No support for thinking.", False),
        ("openai", "openai-chat", chat(reasoning_effort="minimal"), 'No level "minimal".', True),
        ("openai", "openai-chat", chat(reasoning_effort="low"), 'No level "low".', False),
        ("vllm", "openai-responses", SEARCH, "No web_search here.", True),
        ("vllm", "openai-responses", SEARCH, "None of the expected tags: 'mcp', 'web_search'", False),
    ],
)
def test_a_refusal_is_right_where_it_names_what_the_backend_lacks(backend, client, asked, said, is_right):
    exchange = Exchange(client=call(client, asked, {"error": {"message": said}}, 400))
    rule = obstacle_to_translation(exchange, Terms(backend=backend)).rule
    assert rule == ("model-refuses" if is_right else "rejected")


def beside_hello(part):
    return chat(messages=[{"role": "user", "content": [{"type": "text", "text": "Hello."}, part]}])


IMAGE = beside_hello({"type": "image_url", "image_url": {"url": "https://example.com/a.png"}})
CLIP = beside_hello({"type": "input_audio", "input_audio": {"data": "UklG", "format": "wav"}})
OLLAMA = {"model": "m", "messages": [HELLO], "stream": False, "options": {"num_predict": 9}}


@pytest.mark.parametrize(
    ("backend", "asked", "forwarded", "lacking", "having"),
    [
        ("vllm", IMAGE, chat(), "qwen3-32b", "qwen3-vl-32b"),
        ("openai", CLIP, chat(), "gpt-5.1", "gpt-audio"),
        ("openai", chat(prediction={"type": "content", "content": "Hi."}), chat(), "gpt-5.1", "gpt-4.1"),
        ("ollama-server", chat(reasoning_effort="low"), OLLAMA, "qwen3", "gpt-oss"),
    ],
)
def test_only_a_model_that_has_a_thing_can_lose_it(backend, asked, forwarded, lacking, having):
    assert not losses(asked, forwarded, backend, "openai-chat", target_model=lacking)
    assert losses(asked, forwarded, backend, "openai-chat", target_model=having)


def test_deepseek_has_its_own_key_for_a_user():
    assert not losses(chat(user="crew"), chat(user_id="crew"), "deepseek", "openai-chat")
    assert losses(chat(user="crew"), chat(user_id="crew"), "openai", "openai-chat")


@pytest.mark.parametrize(
    ("texts", "rule"),
    [(['{"type": "note"}', "It is calm."], "event.invented"), (['{"text": "It is calm."}'], "event.dumped")],
)
def test_a_text_beside_a_dump_is_not_dumped(texts, rule):
    asked = messages(messages=[{"role": "user", "content": "It is calm."}])
    forwarded = chat(messages=[{"role": "user", "content": [{"type": "text", "text": t} for t in texts]}])
    assert [each[1] for each in losses(asked, forwarded, "openai")] == [rule]


def test_a_first_hop_is_not_alone_to_blame_for_a_stop_sequence_that_it_passed_on():
    stops = list("abcde")
    exchange = Exchange(
        client=call("anthropic", messages(stop_sequences=stops), {}),
        middle=[call("openai-chat", chat(stop=stops), {})],
        backend=[call("anthropic", messages(stop_sequences=stops[:4]), {})],
    )
    terms = Terms(backend="anthropic", hops=Hops(first="a", middle="openai-chat", second="b", alias="m"))
    evidence = Evidence(id="", route="", family="request", features=[], exchanges=[exchange], terms=terms)
    FAMILIES["request"].judge(evidence)
    assert [(each.outcome, each.hop) for each in evidence.findings] == [("dropped", "both")]
