"""A loss that only some style of answer brings about is charged to that style, and to no other feature."""

import pytest

from sweep.store.records import FAILURES
from tests.sweeps.harness import only, sweep

FAULTS = {
    "ignores_arguments_beside_a_name": """tool_use.whole tool_use.together tool_use.in_finish chunks.one
        tool_use.name.repeated tool_use.index.repeated tool_use.index.absent tool_use.together.in_finish""",
    "ignores_the_delta_of_the_finish": "chunks.content_in_finish",
    "gives_each_chunk_an_id": "envelope.id",
    "leaves_out_the_time": "envelope",
    "needs_a_space_after_data": "framing.no_space",
}


def test_each_fault_shows_in_the_cells_of_the_styles_that_set_it_off(tmp_path):
    run = sweep(tmp_path, *FAULTS, route="openai-chat:openai-chat", family="stream", flags=["--runs", 1])
    failing = {cell.feature for cell in run.cells if cell.outcome in FAILURES}
    assert failing == {feature for features in FAULTS.values() for feature in features.split()}


CHAT, TO_CHAT = "openai-chat:openai-chat", "anthropic:openai-chat"
RESPONSES = "openai-responses:openai-responses"
CASES = [
    (
        TO_CHAT,
        "stream",
        {
            "stops_where_a_delta_lacks": "chunks.no_delta",
            "keeps_the_first_usage": "usage.twice",
            "reads_one_field_of_a_delta": "tool_use.with_text thinking.with_call",
            "takes_no_reasoning_after_text": "thinking.late",
            "gathers_calls_by_their_ids": "tool_use.id.changing",
        },
    ),
    (TO_CHAT, "stream", {"skips_chunks_with_no_list_of_choices": "usage.no_choices"}),
    (TO_CHAT, "stream", {"finishes_after_one_call": "tool_use.together.in_finish"}),
    ("openai-chat:anthropic", "stream", {"keeps_the_opening_input_count": "usage.growing"}),
    (
        "anthropic:openai-responses",
        "stream",
        {"stops_at_an_empty_delta": "events.empty_deltas", "skips_finished_items": "events.no_deltas"},
    ),
    (
        "anthropic:gemini",
        "stream",
        {"skips_candidates_without_content": "chunks.empty_finish stop_reason.prohibited_content"},
    ),
    ("gemini:gemini", "round-trip", {"reads_no_signature_in_a_stream": "tool_use.signature.streamed"}),
    (RESPONSES, "round-trip", {"reads_no_signature_in_a_stream": "thinking.streamed"}),
    (CHAT, "round-trip", {"reads_no_signature_in_a_stream": "tool_use.extra_content.streamed"}),
    (CHAT, "round-trip", {"knows_only_openais_keys": "tool_use.extra_content thinking.details"}),
    (TO_CHAT, "reply", {"knows_only_openais_keys": "thinking.reasoning_content thinking.reasoning_key"}),
    (CHAT, "reply", {"takes_an_empty_answer_for_a_failure": "stop_reason.refusal.empty thinking.only.ended"}),
    (TO_CHAT, "fault", {"skips_chunks_without_a_choice": "stream.error_chunk.no_choices"}),
    (TO_CHAT, "fault", {"answers_for_a_backend_with_no_choices": "no_choices"}),
    (
        TO_CHAT,
        "fault",
        {
            "stops_without_a_finish": """stream.no_finish stream.no_finish.tool_use stream.error_event.done
                stream.error_event.after_thinking stream.connection.aborted.tool_use"""
        },
    ),
    (
        "anthropic:openai-responses",
        "fault",
        {"reads_an_error_only_at_the_top": "stream.error_event.nested"},
    ),
    ("anthropic:gemini", "fault", {"reads_only_events": "stream.error_event.unframed"}),
    (
        "anthropic:anthropic",
        "fault",
        {
            "answers_every_stream_with_200": """stream.status.403 stream.status.404 stream.status.503
                stream.error.framed""",
            "stops_without_a_finish": "stream.error_event.thinking",
        },
    ),
    (CHAT, "fault", {"answers_every_stream_with_200": "stream.insufficient_quota"}),
]


@pytest.mark.parametrize(("route", "family", "faults"), CASES, ids=[" ".join(case[2]) for case in CASES])
def test_a_misreading_shows_in_the_cells_of_the_answers_that_set_it_off(tmp_path, route, family, faults):
    features = " ".join(faults.values())
    run = sweep(tmp_path, *faults, route=route, family=family, flags=["--runs", 1, *only(features)])
    assert {cell.feature for cell in run.cells if cell.outcome in FAILURES} == set(features.split())
