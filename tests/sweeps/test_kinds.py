"""Faults that the plainest probes do not set off, each in the cells that are there for it."""

import pytest

from sweep.store.folder import read_evidence
from sweep.store.records import FAILURES
from tests.sweeps.harness import arguments, cell_of, invoke, only, sweep

CHAT, MESSAGES = "openai-chat:openai-chat", "anthropic:anthropic"
TO_RESPONSES, RESPONSES = "anthropic:openai-responses", "openai-responses:openai-responses"
CASES = [
    (
        CHAT,
        "request",
        {
            "reads_only_strings": """messages.prefill.list content.list.last tool_use.text_list
                system.mid_conversation.list""",
            "skips_single_characters": "content.short",
        },
    ),
    (
        "openai-chat:anthropic",
        "request",
        {"keeps_empty_texts": "messages.user.empty content.empty_part system.empty.list"},
    ),
    (
        MESSAGES,
        "request",
        {"knows_no_betas": "beta.mcp_servers beta.fallbacks beta.resumption beta.tools.advisor"},
    ),
    (MESSAGES, "request", {"knows_no_mcp_blocks": "beta.mcp_tool_use"}),
    (CHAT, "reply", {"never_flushes_a_short_answer": "text.character text.word"}),
    (TO_RESPONSES, "fault", {"blames_itself_for_a_refusal": "stream.error_event.overflow"}),
    (CHAT, "fault", {"answers_a_refusal_with_a_502": "stream.error_event.overflow"}),
    ("openai-chat:gemini", "fault", {"takes_any_200_for_an_answer": "error_in_200 stream.error_in_200"}),
    ("openai-chat:gemini", "transport", {"adds_a_bearer_token": "required_headers"}),
    (CHAT, "transport", {"leaves_out_the_scheme": "required_headers"}),
    ("openai-chat:anthropic", "transport", {"gives_the_key_a_scheme": "required_headers"}),
    ("openai-chat:anthropic", "transport", {"gives_every_claude_a_temperature": "model.no_sampling"}),
    ("anthropic:codex", "request", {"leaves_out_empty_properties": "tools.input_schema.absent"}),
    (
        RESPONSES,
        "request",
        {"stores_nothing": "store.false", "sorts_every_key": "output_config.format.order"},
    ),
    (TO_RESPONSES, "request", {"leaves_strict_unsaid": "tools.strict.default"}),
    (
        "openai-chat:vllm",
        "request",
        {"knows_only_openais_sampling": "extension.min_p extension.repetition_penalty"},
    ),
    ("openai-chat:anthropic", "malformed", {"keeps_only_the_text_of_results": "tool_result.image_url"}),
    ("anthropic:openai-chat", "transport", {"knows_only_the_newest_model": "model.older.sampling"}),
    (
        CHAT,
        "transport",
        {
            "knows_only_the_newest_model": """model.older.sampling model.older.prediction model.audio
                model.search""",
            "needs_a_length": "chunked.request",
        },
    ),
    (CHAT, "request", {"stores_nothing": "store.true"}),
    ("openai-chat:gemini", "transport", {"gives_results_the_old_role": "model.newer.history"}),
    ("openai-chat:anthropic", "request", {"keeps_blank_texts": "tool_use.text_blank"}),
    (MESSAGES, "request", {"takes_only_text_beside_results": "image.after_result"}),
    ("anthropic:deepseek", "stream", {"stops_at_a_comment": "framing.comments"}),
    (
        "anthropic:openai-chat",
        "request",
        {
            "tidies_schemas": """tools.input_schema.empty tools.input_schema.absent
                tools.input_schema.bare_array tools.input_schema.array_of_any"""
        },
    ),
    (
        "anthropic:openai-responses",
        "request",
        {
            "marks_results_with_a_key_of_its_own": "tool_use.input.empty",
            "keeps_a_limit_of_one": "max_tokens.one",
        },
    ),
    (
        "openai-chat:anthropic",
        "request",
        {
            "sends_both_sampling_values": "top_p.with_temperature",
            "budgets_without_regard_to_the_limit": "output_config.effort.small_limit",
        },
    ),
    (
        "anthropic:openai-chat",
        "transport",
        {"goes_by_a_stale_table": "model.newer.tools model.newer.settings model.unknown.settings"},
    ),
    (CHAT, "transport", {"refuses_tools_for_other_models": "model.newer.tools"}),
    (TO_RESPONSES, "transport", {"gives_every_model_the_temperature": "model.always_reasoning"}),
    ("anthropic:deepseek", "request", {"empties_bare_schemas": "tools.input_schema.absent"}),
    (TO_RESPONSES, "request", {"passes_every_pattern_on": "tools.input_schema.unicode_pattern"}),
    (TO_RESPONSES, "fault", {"leaves_images_out_of_answers": "only_content.image_generation"}),
    (TO_RESPONSES, "stream", {"reads_only_the_deltas": "events.only_final_output"}),
    ("openai-chat:gemini", "fault", {"leaves_images_out_of_answers": "stream.only_content.image"}),
    ("anthropic:gemini", "reply", {"crashes_on_an_ending_without_parts": "stop_reason.other.empty"}),
    ("openai-responses:openai-responses", "fault", {"flattens_error_events": "stream.error_event.raised"}),
    ("gemini:gemini", "stream", {"has_older_types": "fields.safetyRatings fields.remarks"}),
    (MESSAGES, "credential", {"adds_the_callers_token": "header.authorization.subscription"}),
    ("openai-chat:gemini", "request", {"gives_each_result_a_turn": "tool_use.parallel"}),
    ("openai-responses:openai-responses", "transport", {"drops_feature_headers": "openai-beta"}),
    (
        CHAT,
        "reply",
        {
            "empties_structured_answers": "output_config.format",
            "mislays_answers_to_results": "text.after_result",
        },
    ),
    (MESSAGES, "round-trip", {"remembers_only_the_last_round": "tool_use.second_round"}),
    (
        "openai-chat:anthropic",
        "request",
        {"ignores_claudes_limits": "system.alone temperature.high stop_sequences.newline"},
    ),
    (
        "anthropic:openai-chat",
        "round-trip",
        {"undoes_no_renaming_in_streams": "tools.name.long.streamed tool_use.id.punctuation.streamed"},
    ),
    (TO_RESPONSES, "stream", {"follows_items_by_their_ids": "events.no_openings events.changing_ids"}),
    (
        RESPONSES,
        "fault",
        {"fails_only_after_text": "stream.response.failed.early stream.error_event.tool_use"},
    ),
    ("gemini:gemini", "stream", {"takes_a_chunk_for_reasoning_alone": "thinking.with_call"}),
    (MESSAGES, "fault", {"asks_again_after_an_error_event": "stream.error_event stream.error_event.early"}),
    (
        "anthropic:gemini",
        "fault",
        {"ends_a_stream_of_nothing_well": "stream.cut.first stream.connection.aborted.first"},
    ),
    (RESPONSES, "endpoint", {"refuses_earlier_responses": "previous_response_id"}),
    (
        RESPONSES,
        "stream",
        {
            "opens_a_stream_under_its_own_id": "events.no_start",
            "stops_at_a_rate_limit_event": "events.unknown.first",
        },
    ),
    (CHAT, "reply", {"needs_every_field_of_a_reply": "stop_reason.max_tokens.no_message usage.no_output"}),
    ("openai-chat:anthropic", "malformed", {"skips_tools_it_cannot_read": "tools.function.missing"}),
    ("openai-chat:anthropic", "round-trip", {"answers_a_custom_tool_as_a_function": "tool_use.custom"}),
    (CHAT, "fault", {"sends_only_the_error": "stream.error_event.text_before"}),
    (CHAT, "fault", {"takes_a_422_for_an_answer": "status.422"}),
    (MESSAGES, "endpoint", {"guesses_a_refused_count": "count_tokens.refused"}),
    (
        CHAT,
        "fault",
        {
            "ends_every_answer_well": "finish_reason.error stream.finish_reason.error",
            "skips_what_is_no_json": "stream.garbled_event",
            "forgets_the_kind_of_an_error": "error.kind stream.error_event.kind",
        },
    ),
    (
        CHAT,
        "transport",
        {
            "names_another_model": "model.answer stream.model.answer",
            "forgets_the_headers_of_plain_answers": "rate_limit_headers.openai request_id_header",
            "always_asks_for_usage": "stream.usage_unasked",
        },
    ),
    (
        CHAT,
        "malformed",
        {
            "deletes_blocks_it_does_not_know": "content.unknown_block",
            "crashes_on_broken_histories": "tool_use.input.not_json tool_result.missing",
        },
    ),
]


@pytest.mark.parametrize(("route", "family", "faults"), CASES, ids=[" ".join(case[2]) for case in CASES])
def test_a_fault_shows_in_the_cells_that_set_it_off(tmp_path, route, family, faults):
    features = " ".join(faults.values())
    run = sweep(tmp_path, *faults, route=route, family=family, flags=["--runs", 1, *only(features)])
    assert {cell.feature for cell in run.cells if cell.outcome in FAILURES} == set(features.split())


def test_a_loss_in_a_streamed_gemini_request_is_charged_to_the_stream(tmp_path):
    flags = ["--runs", 1, "--strength", 2, *only("stream.path top_k")]
    run = sweep(tmp_path, "drops_settings_of_a_stream", route="gemini:gemini", flags=flags)
    assert {cell.feature for cell in run.cells if cell.outcome in FAILURES} == {"stream.path"}


@pytest.mark.parametrize(
    ("faults", "outcome"),
    [
        ((), "preserved"),
        (("serves_one_model",), "no-equivalent"),
        (("refuses_tools_for_other_models",), "no-equivalent"),
    ],
)
def test_a_gateway_need_not_serve_a_model_that_it_does_not_know(tmp_path, faults, outcome):
    run = sweep(tmp_path, *faults, route=CHAT, family="transport", flags=only("model.unknown.tools"))
    assert [cell.outcome for cell in run.cells] == [outcome]


@pytest.mark.parametrize(("route", "flags"), [(CHAT, ["--model", "mine"]), ("anthropic:vllm", [])])
def test_no_other_model_is_asked_for_where_the_name_is_set(tmp_path, route, flags):
    flags = [*flags, *only("model.newer.tools")]
    result = invoke(*arguments(tmp_path, route=route, family="transport", flags=flags))
    assert result.exit_code == 2 and "no feature 'model.newer.tools'" in result.output
    assert "needs --command without --model" in result.output


def test_a_fault_that_leaves_the_gateway_stuck_fails_its_own_cell_and_no_other(tmp_path):
    flags = ["--runs", 1, *only("connection.reset status.400 stream.cut")]
    run = sweep(tmp_path, "keeps_a_dead_connection", route=CHAT, family="fault", flags=flags)
    failing = {cell.feature: cell.causes[0].finding.rule for cell in run.cells if cell.outcome != "preserved"}
    assert failing == {"connection.reset": "stuck"}


def test_only_a_vendor_is_probed_for_its_headers(tmp_path):
    flags = only("request_id_header")
    result = invoke(*arguments(tmp_path, route="openai-chat:vllm", family="transport", flags=flags))
    assert result.exit_code == 2 and "no feature 'request_id_header'" in result.output
    assert "needs a dialect's default backend" in result.output


@pytest.mark.parametrize(
    ("route", "fault", "words"),
    [
        ("anthropic:openai-chat", "always_sends_stream_options", "only for a stream"),
        (TO_RESPONSES, "always_sends_stream_options", "no include_usage"),
        ("anthropic:codex", "streams_only_for_a_stream", "stream must be set to true"),
        ("anthropic:codex", "sends_a_lone_text_as_a_string", "only as a list"),
    ],
)
def test_a_plain_request_that_the_backend_would_refuse_is_invalid(tmp_path, route, fault, words):
    run = sweep(tmp_path, fault, route=route, flags=["--runs", 1, *only("messages")])
    [cause] = (cause for cell in run.cells for cause in cell.causes if cause.outcome in FAILURES)
    assert (cause.outcome, words in cause.finding.message) == ("invalid", True)


def test_a_feature_that_shares_a_probe_is_also_sent_in_a_stream(tmp_path):
    run = sweep(tmp_path, "drops_the_region_of_a_stream", flags=["--runs", 1, "--strength", 2])
    failing = {cell.feature: cell.trigger for cell in run.cells if cell.outcome != "preserved"}
    assert failing == {"inference_geo": ["inference_geo", "stream"]}


@pytest.mark.parametrize(("backend", "outcome"), [("openai-chat", "invalid"), ("deepseek", "preserved")])
def test_only_a_backend_that_has_the_api_may_be_called_in_another_dialect(tmp_path, backend, outcome):
    run = sweep(
        tmp_path, "backend=anthropic", route=f"anthropic:{backend}", family="transport", flags=only("model")
    )
    assert [cell.outcome for cell in run.cells] == [outcome]


def test_a_server_that_stores_nothing_need_not_be_asked_to(tmp_path):
    run = sweep(
        tmp_path, "stores_nothing", route="openai-chat:vllm", flags=["--runs", 1, *only("store.true")]
    )
    assert cell_of(run, "store.true").outcome == "no-equivalent"


def test_a_style_is_also_played_with_calls(tmp_path):
    flags = ["--runs", 1, "--strength", 2]
    run = sweep(
        tmp_path, "needs_a_call_in_the_last_chunk", route="anthropic:gemini", family="stream", flags=flags
    )
    assert ["chunks.bare_finish", "tool_use"] in [
        cell.trigger for cell in run.cells if cell.outcome in FAILURES
    ]


@pytest.mark.parametrize(("backend", "is_signed"), [("gemini-3", True), ("gemini", False)])
def test_only_gemini_3_signs_an_answer_unasked(tmp_path, backend, is_signed):
    flags = ["--runs", 1, *only("thinking")]
    run = sweep(tmp_path, route=f"anthropic:{backend}", family="reply stream", flags=flags)
    bodies = [each.exchanges[0].backend[0].response.body for each in read_evidence(tmp_path)]
    assert {"thoughtSignature" in body for body in bodies if '"thought"' in body} == {is_signed}
    assert {cell.outcome for cell in run.cells} == {"preserved"}
