"""`fault`, `malformed` and `credential`, each shown to fail. The faithful relay shows that they can pass."""

import pytest

from tests.sweeps.harness import only, sweep, unclean

PLAINEST = "status.400 status.429 retry-after status.500 broken_json stream.error_event stream.cut"
PLAIN_STATUSES = ("status.400", "status.429", "retry-after", "status.500")


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ("hides_errors", dict.fromkeys(PLAIN_STATUSES, "altered")),
        ("turns_400_into_500", {"status.400": "altered"}),
        ("drops_retry_after", {"retry-after": "dropped"}),
        ("finishes_cut_streams", {"stream.cut": "altered", "stream.error_event": "altered"}),
        ("finishes_after_an_error_event", {"stream.error_event": "altered"}),
        ("cools_down_after_429", {}),
    ],
)
def test_the_client_must_learn_of_a_failure(tmp_path, fault, expected):
    assert unclean(sweep(tmp_path, fault, family="fault", flags=only(PLAINEST))) == expected


def test_a_backend_that_was_down_leaves_no_trace_elsewhere(tmp_path):
    features = "connection.refused connection.reset stream.connection.closed client_key"
    run = sweep(tmp_path, family="fault credential", flags=only(features))
    assert unclean(run) == run.gateways[0].restarts == {}
    assert not any(tally.noise for tally in run.routes[0].tallies.values())


@pytest.mark.parametrize(
    ("fault", "outcome"), [("hides_errors", "altered"), ("turns_400_into_500", "crashed")]
)
def test_a_malformed_request_must_get_a_4xx(tmp_path, fault, outcome):
    features = "messages.missing tools.name.missing max_tokens.wrong_type"
    run = sweep(tmp_path, fault, family="malformed", flags=only(f"body.truncated {features}"))
    assert unclean(run) == dict.fromkeys(features.split(), outcome)


def test_a_refusal_must_be_in_the_clients_shape(tmp_path):
    run = sweep(tmp_path, "blanks_errors", family="malformed", flags=["--runs", 1])
    assert unclean(run) == {"error_shape": "invalid"}


@pytest.mark.parametrize(
    ("fault", "leaked"),
    [
        ("forwards_client_key", {"client_key"}),
        ("keeps_body_key", {"api_key.next_caller"}),
        ("quotes_backend_key", {"backend_key.error"}),
        ("shows_key_in_header", {"backend_key.response_header", "backend_key.connection_error"}),
        ("shows_key_on_side_routes", {"backend_key.health", "backend_key.models"}),
        ("shows_key_when_unreachable", {"backend_key.connection_error"}),
        ("follows_redirects", {"backend_key.redirect"}),
    ],
)
def test_a_leak_shows_in_its_own_cell(tmp_path, fault, leaked):
    run = sweep(tmp_path, fault, family="credential reply")
    failing = {feature: outcome for feature, outcome in unclean(run).items() if outcome != "no-equivalent"}
    assert failing == dict.fromkeys(leaked, "leaked")


@pytest.mark.parametrize(
    "route", ["anthropic:anthropic", "openai-chat:openai-chat", "anthropic:openai-responses"]
)
def test_every_fault_and_malformed_feature_can_fail(tmp_path, route):
    faults = ("answers_every_failure_with_an_empty_success", "takes_any_body")
    run = sweep(tmp_path, *faults, family="fault malformed", route=route, flags=["--runs", 1])
    apart = (
        "error_shape",
        "stream.no_restart",
        "error.kind",
        "stream.error_event.kind",
        "stream.error_event.overflow",
        "stream.error_event.text_before",
        "stream.garbled_event.text_before",
        "finish_reason.error",
        "no_choices",
        "only_content.image_generation",
        "stream.only_content.image_generation",
    )
    assert {cell.outcome for cell in run.cells if cell.feature not in apart} == {"altered"}


@pytest.mark.parametrize("route", ["anthropic:anthropic", "openai-chat:openai-chat"])
def test_the_clients_key_leaks_and_its_extra_keys_are_notes(tmp_path, route):
    run = sweep(tmp_path, "forwards_all_that_it_gets", family="credential", route=route, flags=["--runs", 1])
    extra = {c.feature for c in run.cells if c.feature.startswith("header.")} | {"api_key", "extra_headers"}
    assert {cell.feature for cell in run.cells if cell.outcome == "leaked"} == {"client_key"}
    noted = {cell.feature for cell in run.cells for c in cell.causes if c.finding.rule == "passed-through"}
    assert noted == extra
