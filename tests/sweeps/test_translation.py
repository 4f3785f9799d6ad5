"""Sweeps of the stand-in where it translates: clean when it is faithful, and each fault in its own cell."""

import http.client
import json
import socket
import subprocess
import sys
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import tenacity

from tests.sweeps.harness import RELAY, STOP_SEQUENCES, TOP_K, each, only, sweep, unclean

FAMILIES = "request reply stream round-trip profile malformed fault credential"
TO_CHAT, TO_GEMINI = "anthropic:openai-chat", "anthropic:gemini"
TO_RESPONSES, TO_OLLAMA = "anthropic:openai-responses", "anthropic:ollama"
FROM_CHAT = "openai-chat:anthropic"

CLAUDE_CODE = "claude-code claude-code.default-model claude-code.unknown-model"
ANTHROPIC_ONLY = """thinking.signature redacted_thinking thinking.every_round thinking.omitted
    thinking.earlier_answer cache_control.system cache_control.message cache_control.tools cache_control.ttl
    cache_control.tool_result cache_control.tool_result.block cache_control.tool_use cache_control.assistant
    cache_control.image cache_control.system.ttl cache_control.request container inference_geo diagnostics
    image.file_id document.file_id document.title
    document.content search_result citations tool_result.search_result tools.input_examples
    tools.eager_input_streaming tools.hosted.web_search tools.hosted.web_fetch tools.builtin.bash
    tools.builtin.text_editor tools.builtin.memory server_tool_use.web_search
    server_tool_use.code_execution beta.context_management"""
EFFORT = "output_config.effort output_config.effort.medium output_config.effort.high"
TOP_EFFORT = "output_config.effort.xhigh output_config.effort.max"
CUT_SHORT = "stop_reason.max_tokens stop_reason.max_tokens.empty thinking.only"
SEVERAL_CALLS = """tool_use.parallel tool_use.text_between tool_use.many
    tool_use.other_tool tool_use.repeated thinking.after_result"""
CACHE_READS = "usage.cache_read_input_tokens usage.cache_read_input_tokens.all"
SIGNATURES = "thinking.signature thinking.signature.long thinking.second_block tool_use.second_round"
LONG_NAMES = "tools.name.long tools.name.long.alike tools.name.long.used"
MEDIA_IN_RESULTS = """tool_result.image tool_result.image.alone tool_result.image.second
    tool_result.document tool_result.image.url"""
SIGNED_THINKING = "thinking thinking.signature redacted_thinking"
ANTHROPIC_ANSWERS = f"""{SIGNED_THINKING} thinking.only thinking.omitted thinking.signature.long
    thinking.multiple tool_use.text_after tool_use.text_between stop_reason.stop_sequence
    stop_reason.pause_turn stop_reason.schema_enforcement_failed stop_reason.refusal.details"""
CHAT_THINKING = "thinking thinking.only"
"""OpenAI sends none of it."""
GEMINI_ANSWERS = "text.signature tool_use.signature stop_reason.malformed_function_call"
NO_EQUIVALENT = {
    TO_CHAT: {
        "request": f"""{ANTHROPIC_ONLY} {TOP_K} {STOP_SEQUENCES} {LONG_NAMES} {MEDIA_IN_RESULTS}
            document.text document.url thinking.budget_tokens thinking.adaptive thinking.history
            thinking.display.summarized tool_use.text_after tool_result.is_error tools.defer_loading
            tools.hosted.code_execution tools.input_schema.unicode_pattern {TOP_EFFORT}
            temperature.with_effort thinking.alone""",
        "reply": f"{CHAT_THINKING} thinking.details stop_reason.unknown",
        "stream": f"{CHAT_THINKING} stop_reason.unknown",
        "round-trip": "thinking thinking.streamed",
        "profile": CLAUDE_CODE,
    },
    TO_GEMINI: {
        "request": f"""{ANTHROPIC_ONLY} {EFFORT} {MEDIA_IN_RESULTS} system.mid_conversation speed
            system.after_result metadata.user_id metadata.user_id.long tools.strict tools.defer_loading
            disable_parallel_tool_use {TOP_EFFORT} {LONG_NAMES} thinking.alone tool_choice.auto.hosted
            system.mid_conversation.list""",
        "reply": f"""{GEMINI_ANSWERS} stop_reason.language stop_reason.other stop_reason.unexpected_tool_call
            stop_reason.too_many_tool_calls stop_reason.missing_thought_signature
            stop_reason.malformed_response stop_reason.other.empty stop_reason.unexpected_tool_call.empty
            stop_reason.malformed_response.empty stop_reason.too_many_tool_calls.empty""",
        "stream": f"{GEMINI_ANSWERS} text.signature.trailing stop_reason.other",
        "profile": CLAUDE_CODE,
    },
    TO_RESPONSES: {
        "request": f"""{ANTHROPIC_ONLY} {TOP_K} {STOP_SEQUENCES} {LONG_NAMES} thinking.budget_tokens
            thinking.adaptive tool_result.is_error tools.defer_loading max_tokens.one {TOP_EFFORT}
            tools.input_schema.unicode_pattern metadata.user_id.long temperature.with_effort""",
        "profile": CLAUDE_CODE,
    },
    TO_OLLAMA: {
        "request": f"""{ANTHROPIC_ONLY} {EFFORT} document.pdf document.text document.url image.url speed
            metadata.user_id metadata.user_id.long thinking.budget_tokens service_tier.standard_only
            tool_result.document tools.hosted.code_execution tools.defer_loading
            document.pdf.alone tools.name.long.used tools.strict tool_choice.any tool_choice.tool
            tool_choice.none disable_parallel_tool_use tool_use.text_after tool_result.is_error""",
        "profile": CLAUDE_CODE,
    },
    FROM_CHAT: {
        "request": """messages.name image.detail seed frequency_penalty presence_penalty logit_bias logprobs
            top_logprobs n prompt_cache_key verbosity response_format.json_object tool_choice.allowed
            system.mid_conversation system.after_result seed.zero presence_penalty.negative verbosity.high
            tool_choice.allowed.auto output_config.effort.minimal output_config.format.description
            service_tier.flex service_tier.priority image.detail.high image.detail.original document.file_id
            audio.wav audio.mp3 modalities.audio metadata prompt_cache_retention prediction messages.refusal
            tools.custom top_p.with_temperature temperature.high stop_sequences.newline system.alone
            output_config.effort.xhigh tool_use.text_blank messages.prefill output_config.format.bounds
            tools.input_schema.bracketed_name tools.input_schema.top_union
            messages.prefill.list system.mid_conversation.list messages.refusal.part""",
        "reply": f"{ANTHROPIC_ANSWERS} usage.thinking_tokens hosted.web_search.no_call",
        "stream": f"{ANTHROPIC_ANSWERS} usage.thinking_tokens hosted.web_search.no_call",
        "round-trip": f"{SIGNED_THINKING} thinking.signature.long thinking.second_block",
    },
}


def boundary(route, family):
    return each(NO_EQUIVALENT[route].get(family, ""), "no-equivalent")


@pytest.mark.parametrize("route", NO_EQUIVALENT)
def test_a_faithful_translation_loses_only_what_has_no_place(tmp_path, route):
    run = sweep(tmp_path, route=route, family=FAMILIES, flags=["--runs", 1])
    assert {cell.forwarded for cell in run.cells} == {route.partition(":")[2]}
    assert {cell.family for cell in run.cells} >= set(FAMILIES.split()) - {"profile"}
    for family in FAMILIES.split():
        found = {c.feature: c.outcome for c in run.cells if c.family == family and c.outcome != "preserved"}
        assert found == boundary(route, family), family
    assert {tally.lossy for tally in run.routes[0].tallies.values()} == {0}


@pytest.mark.parametrize("client", ["anthropic", "openai-chat"])
def test_a_faithful_translation_to_binary_frames_has_no_failing_cell(tmp_path, client):
    run = sweep(tmp_path, route=f"{client}:bedrock-converse", family=FAMILIES, flags=["--runs", 1])
    assert set(unclean(run).values()) == {"no-equivalent"}
    kept = {f"{cell.family}:{cell.feature}" for cell in run.cells if cell.outcome == "preserved"}
    assert kept >= {"request:tool_result", "stream:framing.split_events", "fault:stream.error_event"}
    assert ("round-trip:redacted_thinking" in kept) == (client == "anthropic")


@pytest.mark.parametrize(
    ("route", "fault", "family", "features", "outcome"),
    [
        (TO_CHAT, "forgets_the_parallel_switch", "request", "disable_parallel_tool_use", "dropped"),
        (
            TO_RESPONSES,
            "weakens_required_to_auto",
            "request",
            "tool_choice.any tool_choice.hosted",
            "altered",
        ),
        (TO_GEMINI, "sends_tool_errors_as_output", "request", "tool_result.is_error", "dropped"),
        (TO_OLLAMA, "forgets_the_top_k_option", "request", TOP_K, "dropped"),
        (TO_GEMINI, "counts_cache_reads_as_fresh", "reply", CACHE_READS, "dropped"),
        (TO_OLLAMA, "ends_calls_as_end", "reply", "stop_reason.tool_use", "altered"),
        (TO_CHAT, "stops_at_done_marker", "stream", "text.done_marker", "altered"),
        (FROM_CHAT, "numbers_every_call_zero", "stream", SEVERAL_CALLS, "invalid"),
        (
            TO_CHAT,
            "returns_ids_as_sanitized",
            "round-trip",
            "tool_use.id.punctuation tool_use.id.punctuation.streamed",
            "altered",
        ),
        (TO_GEMINI, "drops_retry_after", "fault", "retry-after stream.retry-after", "dropped"),
        (TO_CHAT, "quotes_backend_key", "credential", "backend_key.error", "leaked"),
    ],
)
def test_a_fault_of_translation_shows_in_its_own_cell_and_no_other(
    tmp_path, route, fault, family, features, outcome
):
    run = sweep(tmp_path, fault, route=route, family=family, flags=["--runs", 2])
    assert unclean(run) == boundary(route, family) | each(features, outcome)


def test_reasoning_that_returns_without_its_encrypted_content_is_refused_with_store_off(tmp_path):
    run = sweep(tmp_path, "forgets_encrypted_reasoning", route=TO_RESPONSES, family="round-trip")
    assert unclean(run) == each(SIGNATURES, "dropped") | each("thinking thinking.streamed", "invalid")


@pytest.mark.parametrize(
    ("route", "cut"),
    [(TO_RESPONSES, CUT_SHORT), ("anthropic:anthropic", "stop_reason.max_tokens thinking.only")],
)
def test_a_length_limit_passed_off_as_an_end_also_leaves_cut_arguments_unexplained(tmp_path, route, cut):
    run = sweep(tmp_path, "ends_length_as_end", route=route, family="stream", flags=["--runs", 2])
    assert unclean(run) == each(cut, "altered") | {"tool_use.input.truncated": "invalid"}


def test_a_misspelled_key_is_invalid_where_the_backend_refuses_it(tmp_path):
    run = sweep(tmp_path, "misspells_stop_sequences", route=FROM_CHAT, flags=["--runs", 2])
    failing = {"stop_sequences": "invalid", "stop_sequences.string": "dropped"}
    assert unclean(run) == boundary(FROM_CHAT, "request") | failing


@pytest.mark.parametrize(("route", "outcome"), [(TO_GEMINI, "rejected"), (TO_CHAT, "no-equivalent")])
def test_a_refusal_is_a_failure_only_where_the_backend_has_a_place(tmp_path, route, outcome):
    run = sweep(tmp_path, "refuses_top_k", route=route, flags=["--runs", 2])
    assert unclean(run) == boundary(route, "request") | each(TOP_K, outcome)
    [cell] = (cell for cell in run.cells if cell.feature == "top_k")
    assert "refused by the stand-in" in cell.causes[0].finding.message


def test_tools_that_never_reach_the_backend_are_not_cleared(tmp_path):
    run = sweep(
        tmp_path,
        "drops_tools",
        route=TO_OLLAMA,
        flags=["--runs", 1, *only("tools.multiple tool_choice.none")],
    )
    assert unclean(run).get("tools.multiple") == "dropped"


@contextmanager
def stand_in_before_a_stalling_backend():
    """The backend sends one chunk of a Chat stream, and no more until the test is over."""
    is_over = threading.Event()

    class Backend(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            self.wfile.write(b"HTTP/1.0 200 OK\r\ncontent-type: text/event-stream\r\n\r\n")
            self.wfile.write(b'data: {"choices": [{"delta": {"content": "Ahoy"}}]}\n\n')
            is_over.wait()

    with HTTPServer(("127.0.0.1", 0), Backend) as backend:
        threading.Thread(target=backend.handle_request, daemon=True).start()
        with socket.create_server(("127.0.0.1", 0)) as spare:
            port = spare.getsockname()[1]
        words = [
            RELAY,
            str(port),
            f"http://127.0.0.1:{backend.server_port}",
            "sk-dummy",
            "backend=openai-chat",
        ]
        with subprocess.Popen([sys.executable, "-S", *words]) as relay:
            try:
                yield port
            finally:
                is_over.set()
                relay.kill()


@pytest.mark.parametrize("path", ["/v1/messages", "/v1/chat/completions"], ids=["translated", "relayed"])
def test_the_stand_in_passes_text_on_before_the_stream_ends(path):
    body = {"model": "m", "max_tokens": 9, "stream": True, "messages": [{"role": "user", "content": "Hi"}]}
    with (
        stand_in_before_a_stalling_backend() as port,
        # Shorter than the stand-in's own wait for the backend, after which it would send all that it has.
        closing(http.client.HTTPConnection("127.0.0.1", port, timeout=8)) as connection,
    ):
        patiently = tenacity.Retrying(stop=tenacity.stop_after_delay(30), wait=tenacity.wait_fixed(0.02))
        patiently(connection.connect)
        connection.request("POST", path, json.dumps(body))
        assert any(b"Ahoy" in line for line in connection.getresponse())


def test_the_translator_needs_only_the_standard_library():
    code = "import sys, translator; print(*{name.partition('.')[0] for name in sys.modules})"
    command = [sys.executable, "-S", "-c", f"import sys; sys.path.append('../..'); {code}"]
    loaded = subprocess.run(command, cwd=RELAY.parent, capture_output=True, text=True, check=True).stdout
    assert set(loaded.split()) - sys.stdlib_module_names == {"__main__", "translator"}
