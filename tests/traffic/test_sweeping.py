import json
from dataclasses import replace

import pytest

from sweep.dialects import DIALECTS
from sweep.families import FAMILIES
from sweep.families.reading import Assessment
from sweep.run.replay import replay
from sweep.store.folder import load_run, read_evidence, save_run
from sweep.traffic.profiles import load_profiles
from tests.sweeps.harness import arguments, cell_of, invoke, sweep, unclean
from tests.traffic.written import all_text

AGENT = next(sample.body for sample in load_profiles() if sample.name == "claude-code/turn-2")
UNTHINKING = {key: value for key, value in AGENT.items() if key != "thinking"}
"""While Claude thinks, it refuses a temperature."""


def sweep_requests(tmp_path, bodies, *faults, flags=()):
    path = tmp_path / "requests.jsonl"
    path.write_text("".join(json.dumps({"dialect": "anthropic", "body": body}) + "\n" for body in bodies))
    return sweep(tmp_path / "run", *faults, family="", flags=["--probes", path, *flags])


def witness(folder, cause):
    evidence = next(each for each in read_evidence(folder) if each.id == cause.evidence)
    body = json.loads(evidence.exchanges[0].client.request.body)
    assert DIALECTS["anthropic"].reader.request(body).violations == []
    return body


@pytest.mark.parametrize(
    ("dialect", "agent"),
    [("anthropic", "claude-code"), ("openai-responses", "codex"), ("gemini", "gemini-cli")],
)
def test_a_faithful_relay_preserves_its_agent(tmp_path, dialect, agent):
    run = sweep(tmp_path, family="profile", route=f"{dialect}:{dialect}")
    assert {(cell.feature.partition(".")[0], cell.outcome) for cell in run.cells} == {(agent, "preserved")}
    assert len(run.cells) > 1


def test_each_loss_has_a_small_witness_of_its_own(tmp_path):
    bodies = [AGENT, UNTHINKING | {"temperature": 0.3, "stop_sequences": ["END"]}]
    run = sweep_requests(tmp_path, bodies, "drops_temperature", "drops_stop_sequences")
    assert {cell.family for cell in run.cells} == {"recorded"}
    assert unclean(run) == {"line-2": "dropped"}
    causes = cell_of(run, "line-2").causes
    assert [(cause.reproduced, cause.runs) for cause in causes] == [(5, 5), (5, 5)]
    extras = [
        set(witness(tmp_path / "run", c)) - {"model", "max_tokens", "messages", "stream"} for c in causes
    ]
    assert extras == [{"stop_sequences"}, {"temperature"}]


@pytest.mark.parametrize(
    ("fault", "outcome", "needed"),
    [
        ("refuses_top_k_beside_system", "rejected", {"top_k", "system"}),
        ("drops_stop_beside_system_and_user_id", "dropped", {"stop_sequences", "system", "metadata"}),
    ],
)
def test_a_fault_that_its_path_does_not_explain_is_searched_for(tmp_path, fault, outcome, needed):
    run = sweep_requests(tmp_path, [AGENT | {"top_k": 4, "stop_sequences": ["END"]}], fault)
    [cause] = run.cells[0].causes
    body = witness(tmp_path / "run", cause)
    assert (cause.outcome, cause.reproduced) == (outcome, 5)
    assert set(body) - {"model", "max_tokens", "messages", "stream"} == needed
    assert len(json.dumps(body)) < 700


def test_a_replay_takes_a_cause_away_and_brings_it_back(tmp_path, monkeypatch):
    folder = tmp_path / "run"
    [stored] = sweep_requests(tmp_path, [UNTHINKING | {"temperature": 0.3}], "drops_temperature").cells
    assert replay(folder).changes == []
    with monkeypatch.context() as lenient:
        blind = replace(FAMILIES["recorded"], assess=lambda exchanges, terms: Assessment())
        lenient.setitem(FAMILIES, "recorded", blind)
        cleared = replay(folder)
    [cell] = cleared.run.cells
    assert (stored.outcome, cell.outcome, cell.causes) == ("dropped", "preserved", [])
    save_run(tmp_path / "cleared", cleared.run, cleared.evidence.values())
    [again] = replay(tmp_path / "cleared").run.cells
    assert (again.outcome, again.causes[0].finding.field) == ("dropped", "controls.temperature")


def test_a_loss_that_comes_and_goes_is_flaky(tmp_path):
    bodies = [UNTHINKING | {"temperature": value} for value in (0.3, 0.4)]
    run = sweep_requests(tmp_path, bodies, "drops_temperature_every_other_time")
    assert sorted((cell.outcome, cell.runs) for cell in run.cells) == [("flaky", 5), ("preserved", 1)]


def test_the_recordings_own_fault_is_not_the_gateways(tmp_path):
    invalid = AGENT | {"temperature": 7}
    run = sweep_requests(tmp_path, [invalid, invalid | {"top_k": 4}], "refuses_top_k")
    assert unclean(run) == {"line-2": "no-equivalent"}
    assert cell_of(run, "line-2").causes[0].finding.rule == "invalid-source"


def test_keys_in_a_har_reach_no_file_and_a_broken_line_is_named(tmp_path):
    body = AGENT | {"system": "planted-header-9137 planted-query-9137", "api_key": "planted-body-9137"}
    request = {
        "method": "POST",
        "url": "https://example.invalid/v1/messages?key=planted-query-9137",
        "headers": [{"name": "X-Api-Key", "value": "planted-header-9137"}],
        "postData": {"text": json.dumps(body)},
    }
    path = tmp_path / "calls.har"
    path.write_text(json.dumps({"log": {"entries": [{"request": {}}, {"request": request}]}}))
    result = invoke(*arguments(tmp_path / "run", family="profile", flags=["--probes", path]))
    assert "calls.har, entry 1" in result.stderr
    assert {cell.feature for cell in load_run(tmp_path / "run").cells} >= {"claude-code", "entry-2"}
    written = all_text(tmp_path / "run")
    assert "[scrubbed] [scrubbed]" in written
    assert "planted-" not in written + result.output


def test_requests_that_no_route_takes_are_an_error(tmp_path):
    path = tmp_path / "request.json"
    path.write_text('{"input": "Hi"}')
    result = invoke(*arguments(tmp_path / "run", family="", flags=["--probes", path]))
    assert (result.exit_code, "no chosen route takes openai-responses" in result.stderr) == (2, True)
