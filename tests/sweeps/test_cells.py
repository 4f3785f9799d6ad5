"""Planted faults in requests, replies, streams and round trips, and the cells that they become."""

import pytest

from sweep.dialects import RECORDED_DIALECTS
from sweep.families import FAMILIES, FEATURE_FAMILIES
from sweep.store.folder import read_evidence
from sweep.store.records import Terms
from tests.sweeps.harness import (
    FEW,
    SAMPLE,
    STOP_SEQUENCES,
    TEMPERATURE,
    TOP_K,
    cell_of,
    each,
    only,
    sweep,
    unclean,
    verdicts,
)

CUT_SHORT = "stop_reason.max_tokens thinking.only"
PAIRS = ["--strength", 2]
QWEN = ["--model", "qwen3"]


def is_withheld(cell):
    """OpenAI's Chat models show no reasoning."""
    return cell.backend == "openai-chat" and {c.finding.rule for c in cell.causes} == {"backend.withheld"}


@pytest.mark.parametrize("dialect", RECORDED_DIALECTS)
def test_a_faithful_relay_is_preserved_in_every_cell(tmp_path, dialect):
    run = sweep(tmp_path, route=f"{dialect}:{dialect}", family=" ".join(FEATURE_FAMILIES), flags=PAIRS)
    assert {cell.outcome for cell in run.cells if not is_withheld(cell)} == {"preserved"}
    assert {cell.family for cell in run.cells} == set(FEATURE_FAMILIES) - {"fallback"}
    tally = run.routes[0].tallies["request"]
    assert tally.covered == tally.feasible > 0
    assert tally.lossy == 0 < tally.translations


@pytest.mark.parametrize(
    ("fault", "family", "features", "outcome"),
    [
        ("drops_temperature", "request", TEMPERATURE, "dropped"),
        ("drops_stop_sequences", "request", STOP_SEQUENCES, "dropped"),
        ("drops_is_error", "request", "tool_result.is_error", "dropped"),
        ("drops_strict", "request", "tools.strict", "dropped"),
        ("clamps_top_k", "request", TOP_K, "altered"),
        ("adds_a_user_id", "request", "nothing-invented", "invented"),
        ("refuses_top_k", "request", TOP_K, "rejected"),
        ("fails_on_top_k", "request", TOP_K, "crashed"),
        ("answers_top_k_itself", "request", TOP_K, "dropped"),
        ("ends_length_as_end", "reply", CUT_SHORT, "altered"),
        ("starts_twice", "stream", "text", "invalid"),
    ],
)
def test_a_fault_shows_in_its_own_cell_and_no_other(tmp_path, fault, family, features, outcome):
    run = sweep(tmp_path, fault, family=family)
    assert unclean(run) == each(features, outcome)
    assert {(cell.reproduced, cell.runs) for cell in run.cells if cell.outcome == outcome} == {(5, 5)}


def test_late_system_turns_must_keep_their_role_for_a_model_that_takes_them(tmp_path):
    run = sweep(tmp_path, "demotes_late_system_turns", flags=["--model", "claude-opus-4-8"])
    features = "system.mid_conversation system.mid_conversation.list system.after_result"
    assert unclean(run) == each(features, "altered")


def test_a_blanked_done_marker_fails_the_streams_that_hold_one(tmp_path):
    run = sweep(tmp_path, "stops_at_done_marker", family="stream")
    assert unclean(run) == {"text.done_marker": "altered", "framing.extra_done": "invalid"}


def test_a_refusal_that_names_a_model_which_lacks_the_feature_is_right(tmp_path):
    flags = only("stop_sequences seed temperature")
    run = sweep(tmp_path, "refuses_for_the_model", route="openai-chat:openai-chat", flags=flags)
    assert unclean(run) == {"stop_sequences": "no-equivalent", "seed": "rejected"}


def test_a_warning_discloses_only_what_it_names():
    evidence = next(each for each in read_evidence(SAMPLE) if each.id.endswith("temperature"))
    evidence.terms = Terms(warning_header="x-warnings")

    def is_disclosed(warning):
        evidence.exchanges[0].client.response.headers["x-warnings"] = warning
        FAMILIES["request"].judge(evidence)
        return evidence.findings[0].disclosed

    assert is_disclosed("Temperature is not supported")
    assert not is_disclosed("max_tokens was set to 8192")


def test_a_missing_cache_count_is_dropped(tmp_path):
    run = sweep(tmp_path, "forgets_cache_reads", family="reply", route="openai-chat:openai-chat", flags=QWEN)
    assert unclean(run) == {
        "usage.cache_read_input_tokens": "dropped",
        "usage.prompt_cache_hit_tokens": "dropped",
    }


def test_a_call_id_must_return_as_issued(tmp_path):
    run = sweep(
        tmp_path, "sanitizes_call_ids", family="round-trip", route="openai-chat:openai-chat", flags=QWEN
    )
    assert unclean(run) == {
        "tool_use.id.punctuation": "altered",
        "tool_use.id.punctuation.streamed": "altered",
    }


def test_a_signature_must_return(tmp_path):
    run = sweep(tmp_path, "drops_signatures_of_history", family="round-trip")
    features = "thinking thinking.signature thinking.signature.long thinking.second_block"
    assert unclean(run) == each(f"{features} thinking.streamed tool_use.second_round", "dropped")


def test_a_one_in_two_fault_is_flaky(tmp_path):
    run = sweep(tmp_path, "drops_temperature_every_other_time", flags=FEW)
    cell = cell_of(run, "temperature")
    assert unclean(run) == {"temperature": "flaky"}
    assert 0 < cell.reproduced < cell.runs == 5
    assert cell.trigger == ["temperature"]


def test_a_fault_that_needs_load_is_flaky(tmp_path):
    found = unclean(sweep(tmp_path, "drops_temperature_under_load", flags=PAIRS))
    assert found in ({"temperature": "flaky"}, each(TEMPERATURE, "flaky"))  # zero goes in one probe only


def test_a_drop_that_needs_three_features_is_found_while_a_fourth_is_refused(tmp_path):
    run = sweep(tmp_path, "drops_stop_beside_system_and_user_id", "refuses_top_k", flags=["--strength", 3])
    cell = cell_of(run, "stop_sequences")
    assert unclean(run) == {"stop_sequences": "dropped"} | each(TOP_K, "rejected")
    assert cell.trigger == ["metadata.user_id", "stop_sequences", "system"]
    assert cell.causes[0].combination
    tally = run.routes[0].tallies["request"]
    assert 0.8 * tally.feasible < tally.covered < tally.feasible


def test_the_features_of_a_trigger_repeat_it(tmp_path):
    features = ["--feature", "metadata.user_id", "--feature", "stop_sequences", "--feature", "system"]
    run = sweep(tmp_path, "drops_stop_beside_system_and_user_id", flags=features)
    assert unclean(run) == {"stop_sequences": "dropped"}
    assert len(run.cells) < 8


def test_an_implied_feature_can_be_asked_for(tmp_path):
    run = sweep(tmp_path, family="reply", flags=["--feature", "usage"])
    assert cell_of(run, "usage").outcome == "preserved"


def test_a_refused_combination_hides_only_its_own_pair(tmp_path):
    run = sweep(tmp_path, "refuses_top_k_beside_system", flags=PAIRS)
    assert unclean(run) == {"system": "rejected", "top_k": "rejected"}
    assert cell_of(run, "top_k").trigger == ["system", "top_k"]
    tally = run.routes[0].tallies["request"]
    assert 0 < tally.feasible - tally.covered <= 4  # with `system`, and with the features that need it


@pytest.mark.parametrize(("fault", "outcome"), [("drops_tools", "dropped"), ("refuses_tools", "rejected")])
def test_a_feature_inside_a_lost_one_is_not_cleared(tmp_path, fault, outcome):
    run = sweep(tmp_path, fault, flags=only("tools.strict temperature"))
    assert cell_of(run, "tools").outcome == cell_of(run, "tools.strict").outcome == outcome
    assert cell_of(run, "temperature").outcome == "preserved"


def test_features_that_only_stand_beside_a_fault_are_not_charged(tmp_path):
    run = sweep(tmp_path, "drops_unnamed_tools_when_one_is_forced", flags=PAIRS)
    # Each cell is that of the tool that was lost, and neither choice is charged.
    assert {name: cell_of(run, name).trigger for name in unclean(run)} == {
        "tools.multiple": ["tool_choice.tool", "tools.multiple"],
        "tools": ["tools", "tools.name.long.used"],
    }


def test_concurrency_changes_no_cell(tmp_path):
    faults = ("drops_temperature", "refuses_top_k_beside_system", "ends_length_as_end", "starts_twice")
    flags = only("temperature top_k system tools stop_reason.max_tokens tool_use.parallel")
    serial, concurrent = (
        sweep(
            tmp_path / str(width),
            *faults,
            family="request reply stream",
            flags=[*flags, "--concurrency", width],
        )
        for width in (1, 16)
    )
    assert unclean(serial)
    assert verdicts(serial) == verdicts(concurrent)


def test_doubled_and_late_calls_reach_no_other_cell(tmp_path):
    run = sweep(tmp_path, "drops_temperature", "calls_twice_and_again_late", family="request round-trip")
    assert unclean(run) == each(TEMPERATURE, "dropped")


def test_a_call_that_lost_its_number_is_judged_alone(tmp_path):
    run = sweep(tmp_path, "replaces_every_text", flags=["--runs", 2, *FEW])
    assert cell_of(run, "messages").outcome == "altered"
    assert cell_of(run, "temperature").outcome == "preserved"
    assert all(len(evidence.exchanges[0].backend) == 1 for evidence in read_evidence(tmp_path))
