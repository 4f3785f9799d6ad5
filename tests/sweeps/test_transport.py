"""`transport` and `endpoint`, each feature shown to fail. The faithful relay shows that they can pass."""

import asyncio
import json
from types import SimpleNamespace

import pytest

from sweep.families import FAMILIES, load_catalog
from sweep.families.endpoint import NO_SUCH_PATH
from sweep.plan.probe import MODEL
from sweep.rig.watching import before_round_trips, shows_text
from sweep.store.records import Call, Exchange, Message, Terms
from tests.sweeps.harness import sweep


def rules(run):
    return {cell.feature: {cause.finding.rule for cause in cell.causes} for cell in run.cells if cell.causes}


def each(rule, names):
    return {name: {rule} for name in names.split()}


def test_a_swapped_model_and_lost_headers_show_in_their_own_cells(tmp_path):
    run = sweep(tmp_path, "swaps_the_model", "drops_feature_headers", family="transport", flags=["--runs", 1])
    headers = "required_headers anthropic-beta anthropic-beta.several stream.anthropic-beta"
    unserved = each(
        "model-name",
        "model.newer.tools model.newer.settings model.newer.history "
        "model.unknown.tools model.unknown.settings model.no_sampling",
    )
    assert rules(run) == each("model", "model stream.model") | each("header", headers) | unserved


@pytest.mark.parametrize(("backend", "outcome"), [("anthropic", "dropped"), ("deepseek", "no-equivalent")])
def test_a_beta_flag_is_owed_only_to_a_backend_whose_own_dialect_has_it(backend, outcome):
    def call(more):
        request = Message(headers={"content-type": "application/json", "anthropic-version": "1", **more})
        answer = Message(body="{}")
        return Call(path="/v1/messages", dialect="anthropic", request=request, response=answer, status=200)

    exchange = Exchange(client=call({"anthropic-beta": "flag"}), backend=[call({})])
    [finding] = FAMILIES["transport"].assess([exchange], Terms(backend=backend, check="headers")).findings
    assert (finding.field, finding.outcome) == ("anthropic-beta", outcome)


def test_a_wrong_content_type_and_a_shared_buffer_show_in_their_own_cells(tmp_path):
    faults = ("calls_everything_text", "shares_a_buffer")
    run = sweep(tmp_path, *faults, family="transport", flags=["--runs", 1, "--concurrency", 1])
    framed = "content_type content_type.stream_false stream.content_type stream.no_charset chunked"
    assert rules(run) == (
        each("content-type", f"{framed} gzip stream.gzip content_type.charset query.beta")
        | each("callers-mixed", "concurrent stream.concurrent")
    )


def test_a_gateway_that_waits_for_the_whole_answer_is_seen_without_a_long_wait(tmp_path, monkeypatch):
    monkeypatch.setattr("sweep.rig.rig.FIRST_WAIT", 0.05)
    run = sweep(tmp_path, "waits_for_the_whole_answer", family="transport", flags=["--runs", 2])
    kinds = ("", ".tools", ".output_format", ".thinking", ".reasoning.signed")
    held = each("held-back", " ".join(f"stream.promptness{kind}" for kind in kinds))
    assert rules(run) == held | each(
        "call-goes-on", "client_leaves stream.client_leaves stream.client_leaves.early"
    )


def test_a_compressed_answer_that_is_passed_on_undeclared_is_unreadable(tmp_path):
    flags = ["--runs", 1, "--feature", "gzip", "--feature", "stream.gzip", "--feature", "error.gzip"]
    run = sweep(tmp_path, "offers_gzip_and_cannot_read_it", family="transport fault", flags=flags)
    assert rules(run) == {
        "gzip": {"unreadable-answer"},
        "stream.gzip": {"garbled"},
        "error.gzip": {"error-message"},
    }


def test_a_missing_key_must_not_be_a_server_error(tmp_path):
    flags = ["--runs", 1, "--feature", "key.missing", "--feature", "model"]
    run = sweep(tmp_path, "fails_without_a_key", family="transport", flags=flags)
    assert rules(run) == each("error-status", "key.missing")


def test_events_in_place_of_an_array_are_invalid(tmp_path):
    flags = ["--runs", 1, "--feature", "stream.json_array"]
    run = sweep(tmp_path, "always_asks_for_events", family="transport", route="gemini:gemini", flags=flags)
    assert rules(run) == each("content-type", "stream.json_array")


@pytest.mark.parametrize(("trips_needed", "expected"), [(2, True), (99, False)])
def test_what_is_only_late_is_given_whole_round_trips(trips_needed, expected):
    trips = []

    async def round_trip():
        trips.append(await asyncio.sleep(0))

    assert asyncio.run(before_round_trips(lambda: len(trips) >= trips_needed, round_trip, 60)) is expected


@pytest.mark.parametrize(
    ("kind", "delta", "expected"),
    [("output_text", "Hi", True), ("output_text", "", False), ("function_call_arguments", "{", False)],
)
def test_text_in_a_delta_without_its_index_has_come(kind, delta, expected):
    events = [
        {"type": "response.output_item.added", "output_index": 0, "item": {"type": "message"}},
        {"type": f"response.{kind}.delta", "delta": delta},
    ]
    so_far = "".join(f"data: {json.dumps(event)}\n\n" for event in events) + 'data: {"ty'
    assert shows_text("openai-responses", so_far.encode()) is expected


@pytest.mark.parametrize(("elsewhere", "rule"), [(200, "not-offered"), (404, "token-count")])
def test_a_web_page_at_the_counting_path_is_no_endpoint_if_any_path_has_it(elsewhere, rule):
    async def visit(path, probe, body):
        status, page = elsewhere if path == NO_SUCH_PATH else 200, Message(body="<html></html>")
        call = Call(path=path, dialect="anthropic", request=Message(), response=page, status=status)
        return Exchange(client=call)

    family, space = FAMILIES["endpoint"], load_catalog().space("endpoint", "anthropic", "anthropic")
    probe = space.probe(space.alone("count_tokens.tools"), MODEL)
    visits = asyncio.run(family.steps(SimpleNamespace(dialect="anthropic", visit=visit), probe, probe))
    assert [each.rule for each in family.assess(visits, Terms(check=probe.check)).findings] == [rule]


def test_every_endpoint_feature_can_fail(tmp_path):
    faults = ("lists_bare_names", "counts_nothing", "forgets_stored_responses")
    run = sweep(
        tmp_path, *faults, family="endpoint", route="openai-responses:openai-responses", flags=["--runs", 1]
    )
    follow_ups = "previous_response_id previous_response_id.tool_result stream.previous_response_id"
    assert rules(run) == (
        each("token-count", "count_tokens count_tokens.system count_tokens.tools")
        | each("not-offered", "count_tokens.refused")
        | each("model-listing", "models")
        | each("stored-response", follow_ups)
        | each("error-status", "responses.retrieve responses.retrieve.unknown")
    )


def test_a_count_of_less_than_the_request_is_a_loss(tmp_path):
    run = sweep(tmp_path, "drops_tools", family="endpoint", flags=["--runs", 1])
    assert rules(run) == each("token-count", "count_tokens.tools")


def test_an_endpoint_that_is_not_offered_is_no_failure(tmp_path):
    run = sweep(tmp_path, family="endpoint", route="anthropic:openai-chat")
    assert rules(run) == each("not-offered", "count_tokens count_tokens.system count_tokens.tools")
    assert {cell.outcome for cell in run.cells} == {"no-equivalent", "preserved"}
