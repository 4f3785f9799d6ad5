"""Sweeps of the stand-in, with the mock answering as each backend would."""

import pytest

from sweep.report.scores import Scoreboard
from sweep.rig.caches import Caches
from sweep.store.folder import read_evidence
from sweep.store.records import FAILURES
from tests.sweeps.harness import cell_of, sweep, unclean


def narrow(out, *faults, backend, family, features):
    flags = ["--runs", 1, *(word for feature in features.split() for word in ("--feature", feature))]
    return sweep(out, *faults, route=f"anthropic:{backend}", family=family, flags=flags)


def failing(run):
    return {(cell.family, cell.feature): cell.outcome for cell in run.cells if cell.outcome in FAILURES}


def rules(cell):
    return {cause.finding.rule for cause in cell.causes}


@pytest.mark.parametrize("backend", ["vllm", "deepseek", "strict-chat", "llama-cpp", "gemini-3", "codex"])
def test_a_translator_that_knows_the_backend_has_no_failing_cell(tmp_path, backend):
    flags = ["--runs", 1, "--strength", 1]
    run = sweep(
        tmp_path, route=f"anthropic:{backend}", family="request stream round-trip profile", flags=flags
    )
    assert {cell.backend for cell in run.cells} == {backend}
    assert set(unclean(run).values()) == {"no-equivalent"}


@pytest.mark.parametrize("backend", ["gemini", "gemini-3", "openai-responses", "codex", "ollama", "deepseek"])
def test_nor_has_it_one_for_a_chat_client_in_any_default_family(tmp_path, backend):
    run = sweep(tmp_path, route=f"openai-chat:{backend}", family="", flags=["--runs", 1])
    assert failing(run) == {}
    assert sum(cell.outcome == "preserved" for cell in run.cells) > len(run.cells) / 2


def test_a_quirk_is_sent_on_the_default_route_and_counted_beside_the_rate(tmp_path):
    run = narrow(tmp_path, backend="openai-chat", family="reply", features="stop_reason.unknown tool_use")
    quirk, board = cell_of(run, "stop_reason.unknown"), Scoreboard(run)
    [score] = board.scores.values()
    assert (quirk.sent_by, cell_of(run, "tool_use").sent_by) == ("Together AI", "")
    assert "As Together AI sends it" in board.about(quirk)
    assert (score.counts(["quirks"]).planned, score.rated.planned) == (1, len(run.cells) - 1)


def test_a_key_that_the_backend_refuses_fails_aloud_and_only_there(tmp_path):
    options = {"family": "request", "features": "max_tokens"}
    run = narrow(tmp_path / "a", "sends_the_old_max_tokens", backend="openai-chat", **options)
    cell = cell_of(run, "max_tokens")
    assert (cell.outcome, cell.causes[0].finding.loud) == ("invalid", True)
    assert not failing(narrow(tmp_path / "b", "sends_the_old_max_tokens", backend="vllm", **options))


def test_usage_that_is_never_asked_for_does_not_come_and_is_charged_once(tmp_path):
    features = "stream usage.cache_read_input_tokens"
    run = narrow(tmp_path, "never_asks_for_usage", backend="vllm", family="request stream", features=features)
    assert not failing(run)  # the cell that asks for usage was not among these
    assert rules(cell_of(run, "usage.cache_read_input_tokens")) == {"backend.withheld"}
    streams = [call for each in read_evidence(tmp_path) for call in each.exchanges[0].backend if call.stream]
    assert streams and not any("prompt_tokens" in call.response.body for call in streams)
    run = sweep(
        tmp_path / "all",
        "never_asks_for_usage",
        route="anthropic:vllm",
        family="stream",
        flags=["--runs", 1, "--strength", 1],
    )
    assert failing(run) == {("stream", "usage.trailing_chunk"): "dropped"}


def test_thoughts_that_are_never_asked_for_are_charged_to_the_request(tmp_path):
    features = "thinking.budget_tokens thinking"
    run = narrow(
        tmp_path, "never_asks_for_thoughts", backend="gemini", family="request reply", features=features
    )
    assert failing(run) == {("request", "thinking.budget_tokens"): "dropped"}
    assert rules(cell_of(run, "thinking")) == {"backend.withheld"}


def test_each_backend_streams_in_its_own_way(tmp_path):
    for backend, key in (("vllm", '"reasoning":'), ("deepseek", '"reasoning_content":')):
        narrow(tmp_path / backend, backend=backend, family="stream", features="thinking")
        bodies = [each.exchanges[0].backend[0].response.body for each in read_evidence(tmp_path / backend)]
        assert any(key in body for body in bodies), backend


def test_no_call_comes_without_a_tool(tmp_path):
    run = narrow(tmp_path, "never_offers_tools", backend="vllm", family="reply", features="tool_use")
    assert (failing(run), rules(cell_of(run, "tool_use"))) == ({}, {"backend.withheld"})


@pytest.mark.parametrize(
    ("fault", "backend", "lenient", "feature"),
    [
        ("never_returns_reasoning", "deepseek", "vllm", "thinking"),
        ("never_returns_signatures", "gemini-3", "gemini", "tool_use.signature"),
    ],
)
def test_turn_two_must_hold_what_the_backend_needs(tmp_path, fault, backend, lenient, feature):
    run = narrow(tmp_path / "a", fault, backend=backend, family="round-trip", features=feature)
    assert failing(run) == {("round-trip", feature): "invalid"}
    assert not failing(narrow(tmp_path / "b", fault, backend=lenient, family="round-trip", features=feature))


def test_refusing_the_assistants_own_turn_fails_though_the_backend_has_no_place(tmp_path):
    options = {"backend": "openai-chat", "family": "request", "features": "thinking.history"}
    run = narrow(tmp_path, "refuses_thinking_in_history", **options)
    assert failing(run) == {("request", "thinking.history"): "rejected"}


def test_what_was_cached_counts_as_forwarded(tmp_path):
    options = {"backend": "gemini", "family": "request reply", "features": "system tool_use"}
    assert unclean(narrow(tmp_path, "caches_all_but_the_last_turn", **options)) == {}
    calls = [call for each in read_evidence(tmp_path) for call in each.exchanges[0].backend]
    assert all(call.cached and "systemInstruction" not in call.request.body for call in calls)


@pytest.mark.parametrize("path", ["/v1beta/cachedContents", "/v1beta/models/m:cachedContents?key=k"])
def test_the_cache_is_listed_filled_and_read(path):
    caches = Caches()
    assert caches.answer("GET", path, b"") == {}
    stored = caches.answer("POST", path, b'{"displayName": "d", "contents": ["ref1234567890"]}')
    assert (stored["name"], stored["displayName"]) == ("cachedContents/ref1234567890x0", "d")
    assert caches.answer("GET", f"/v1beta/{stored['name']}", b"") == stored
    assert caches.answer("GET", "/v1beta/models", b"") is None


def test_a_route_that_the_mock_lacks_is_named_even_where_no_cell_suffers(tmp_path):
    run = narrow(tmp_path, "calls_an_unknown_route", backend="vllm", family="request", features="system")
    assert unclean(run) == {}
    assert ["POST /v1/moderations" in note for note in run.gateways[0].notes] == [True]


@pytest.mark.parametrize(
    ("backend", "outcome"), [("deepseek", "no-equivalent"), ("openai-chat", "preserved")]
)
def test_the_clients_own_field_that_another_vendor_refuses_earns_no_tick(tmp_path, backend, outcome):
    flags = ["--runs", 1, "--feature", "output_config.format", "--feature", "stop_sequences"]
    run = sweep(tmp_path, route=f"openai-chat:{backend}", flags=flags)
    assert cell_of(run, "output_config.format").outcome == outcome
    assert cell_of(run, "stop_sequences").outcome == "preserved"
