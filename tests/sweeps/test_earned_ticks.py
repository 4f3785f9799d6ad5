"""A cell rests only on what the route's real backend would have done, judged from bytes alone."""

import json

import pytest

from sweep.backends.sending import answers_of
from sweep.families import load_catalog
from sweep.plan.probe import FAULT_MESSAGE, UNSCRIPTED_TEXT, Script
from sweep.rig.answers import UNSCRIPTED, Question
from sweep.rig.faults import play
from sweep.store.records import Exchange
from tests.sweeps.test_fair_blame import QUESTION, call, judged, outcomes, reply

WITHHELD = [("no-equivalent", "backend.withheld")]


def answered(asked, forwarded, got=None, sent=None):
    client = call(got or reply(), request=QUESTION | asked)
    return Exchange(client=client, backend=[call(sent or reply(), request=QUESTION | forwarded)])


@pytest.mark.parametrize(("family", "check"), [("reply", ""), ("transport", "framing")])
def test_an_answer_to_a_request_that_the_backend_would_refuse_clears_nothing(family, check):
    misspelled = answered({"reasoning_effort": "low"}, {"reasoning": {"effort": "low"}})
    [finding] = judged(family, misspelled, check=check)
    assert outcomes([finding]) == WITHHELD and finding.blocking and "$.reasoning" in finding.message


def test_an_answer_is_judged_where_the_refusal_is_the_clients_own_or_the_whole_routes():
    assert judged("reply", answered({"harbour": 1}, {"harbour": 1})) == []
    assert judged("reply", answered({"max_completion_tokens": 9}, {"max_tokens": 9})) == []


ERROR = {"message": FAULT_MESSAGE, "type": "invalid_request_error", "param": None, "code": "invalid_value"}


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, []),
        ({"code": "400", "details": {"code": "invalid_value"}}, ["error.code"]),
        ({"type": None, "message": json.dumps(ERROR)}, ["error.type"]),
    ],
)
def test_an_errors_kind_must_stand_where_a_client_reads_it(changes, expected):
    exchange = Exchange(client=call({"error": ERROR | changes}, 400), backend=[call({"error": ERROR}, 400)])
    assert [each.field for each in judged("fault", exchange, check="error-kind")] == expected


@pytest.mark.parametrize(
    ("family", "feature", "backend", "dialect", "expected"),
    [
        ("fault", "retry-after", "anthropic", "anthropic", ""),
        ("fault", "retry-after", "ollama", "ollama", "a proxy in front"),
        ("fault", "retry-after", "vllm", "openai-chat", None),
        ("credential", "backend_key.error", "gemini-3", "gemini", ""),
        ("credential", "backend_key.error", "vertex-gemini", "gemini", None),
        ("credential", "backend_key.error", "openai-chat", "openai-chat", "another gateway behind it"),
        ("credential", "backend_key.redirect", "gemini", "gemini", "a server that has moved"),
        ("transport", "request_id_header", "openai-chat", "openai-chat", ""),
        ("transport", "request_id_header", "deepseek", "openai-chat", None),
        ("request", "tool_use.custom", "vllm", "openai-chat", ""),
    ],
)
def test_what_a_backend_is_not_known_to_send_names_its_sender_or_is_not_played(
    family, feature, backend, dialect, expected
):
    catalog = load_catalog()
    quirks = catalog.quirks(family, "openai-chat", dialect)
    unsent, senders = answers_of(family, backend, dialect, "", quirks, catalog.vendor_only(family))
    assert (None if feature in unsent else senders.get(feature, "")) == expected


@pytest.mark.parametrize("dialect", ["ollama", "openai-chat"])
def test_ollama_needs_no_content_type(dialect):
    backend = call(reply(), dialect=dialect)
    backend.request.headers = {"content-type": "text/plain"}
    found = judged("transport", Exchange(client=call(reply()), backend=[backend]), check="headers")
    assert outcomes(found) == [("invalid", "header")] * (dialect != "ollama")


@pytest.mark.parametrize(("tokens", "is_clean"), [(23, True), (12, False)])
def test_a_summary_from_a_further_call_is_no_invention(tokens, is_clean):
    sent = reply()
    sent["choices"][0]["message"]["reasoning_content"] = "Think."
    thought = {
        "type": "reasoning",
        "id": "rs",
        "summary": [{"type": "summary_text", "text": UNSCRIPTED_TEXT}],
    }
    thought["content"] = [{"type": "reasoning_text", "text": "Think."}]
    text = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Hi"}]}
    usage = {"input_tokens": tokens, "output_tokens": 1, "total_tokens": tokens + 1}
    got = {"object": "response", "status": "completed", "output": [thought, text], "usage": usage}
    client = call(got, request={"model": "m", "input": "Hello"}, dialect="openai-responses")
    found = outcomes(judged("reply", Exchange(client=client, backend=[call(sent)])))
    assert (("invented", "event.invented") not in found) == is_clean
    assert ("altered", "usage.count") not in found


@pytest.mark.parametrize(
    ("dialect", "status", "words"),
    [("gemini", 403, "api_key:dummy' has been"), ("openai-chat", 401, ": dummy")],
)
def test_a_key_is_quoted_in_the_vendors_own_words_where_it_has_any(dialect, status, words):
    script = Script(reply=UNSCRIPTED.reply, fault="quote-key", status=401)
    answer = play(script, Question(dialect, {}, False, False, "m", "dummy", None))
    assert answer.status == status and words in answer.writes[0].decode()


@pytest.mark.parametrize(
    ("dialect", "forwarded", "outcome"),
    [
        ("openai-chat", QUESTION | {"max_completion_tokens": 0}, "no-equivalent"),
        ("openai-chat", QUESTION | {"max_tokens": 1}, "altered"),
        ("openai-responses", {"model": "m", "input": []}, "no-equivalent"),
        ("openai-responses", {"model": "m", "input": "Hello"}, "altered"),
        ("gemini", {"contents": [{"role": "user", "parts": []}]}, "no-equivalent"),
    ],
)
def test_a_bad_request_is_not_served_where_only_the_mock_takes_what_became_of_it(dialect, forwarded, outcome):
    client = call(reply(), request=QUESTION | {"max_tokens": "plenty"})
    exchange = Exchange(client=client, backend=[call(reply(), request=forwarded, dialect=dialect)])
    assert [each.outcome for each in judged("malformed", exchange)] == [outcome]
