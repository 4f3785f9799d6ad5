import json
import sys
from pathlib import Path

import pytest

from sweep.agents.keeping import READINGS, GivesUp
from sweep.agents.programs import load_agents
from sweep.agents.retreats import lesser_body
from sweep.agents.verdicts import AGENTS, agent_verdicts
from sweep.agents.withholding import withheld
from sweep.drivers.selection import select
from sweep.errors import InputError
from sweep.plan.loops import Habits, Retreat
from sweep.run.replay import replay
from sweep.store.folder import load_run, read_evidence
from sweep.store.records import Call, Exchange, Message
from sweep.traffic.profiles import load_profiles
from tests.sweeps.harness import RELAY, arguments, invoke, sweep
from tests.traffic.written import all_text

SAMPLES = Path(__file__).parent.parent / "samples"
STAND_IN = Path(__file__).with_name("stand_in_agent.py")


def own_probes(tmp_path, *, agent=("", ""), profile=("", "")):
    folder = tmp_path / "probes"
    (folder / "agents" / "mine").mkdir(parents=True)
    (folder / "profiles").mkdir()
    text = (SAMPLES / "agent-1.toml").read_text().replace("PYTHON", sys.executable)
    (folder / "agents/mine/agent.toml").write_text(text.replace("SCRIPT", str(STAND_IN)).replace(*agent))
    (folder / "profiles/mine.json").write_text((SAMPLES / "profile-2.json").read_text().replace(*profile))
    return folder


def sweep_mine(tmp_path, *faults, runs=1, **edits):
    flags = ["--probe-folder", own_probes(tmp_path, **edits), "--feature", "mine", "--runs", runs]
    run = sweep(tmp_path / "run", *faults, family="profile agent", flags=flags)
    return run, next(each for each in agent_verdicts(run) if each.agent == "mine")


@pytest.mark.parametrize(
    ("fault", "why"),
    [
        ("pairs_results_by_order", "under the wrong calls (parallel results came back in the other order)"),
        ("gives_two_calls_one_id", "the backend refuses a turn: the request repeats a call id"),
    ],
)
def test_a_loop_breaks_where_single_requests_come_through(tmp_path, fault, why):
    [found] = agent_verdicts(sweep(tmp_path, fault, family="profile", flags=["--runs", 1]))
    assert found.verdict == "broken" and why in found.why[0].text
    assert replay(tmp_path).changes == []


@pytest.mark.parametrize(
    ("fault", "verdict", "statuses"),
    [
        ("refuses_context_management", "degraded", [400, 200, 200, 200, 200]),
        ("refuses_system_turns", "degraded", [422, 422, 200, 200, 200, 200]),
        ("fails_on_system_turns", "broken", [500]),
        ("quotes_the_prompt", "broken", [422, 422, 422]),
    ],
)
def test_claude_code_asks_again_with_less_after_a_refusal(tmp_path, fault, verdict, statuses):
    [found] = agent_verdicts(sweep(tmp_path, fault, family="profile", flags=["--runs", 1]))
    assert found.verdict == verdict
    reason = (found.why or found.lost)[0]
    assert ("must ask again with less" in reason.text) == (verdict == "degraded")
    [evidence] = read_evidence(tmp_path, [reason.cause.evidence])
    *calls, _ = evidence.exchanges
    assert [each.client.status for each in calls] == statuses
    assert ("context-management" in calls[-1].client.request.headers["anthropic-beta"]) == (len(calls) == 1)


def test_a_system_turn_that_is_given_up_opens_the_users_turn():
    turns = [{"role": "user", "content": "Hello."}, {"role": "system", "content": "Be brief."}]
    texts = [{"type": "text", "text": text} for text in ("Be brief.", "Hello.")]
    lesser = lesser_body({"messages": turns}, Retreat(system_turns=True))
    assert lesser == {"messages": [{"role": "user", "content": texts}]}


def test_a_real_agent_confirms_and_none_of_its_text_is_stored(tmp_path):
    _, found = sweep_mine(tmp_path)
    assert (found.verdict, found.check) == ("works", "confirmed")
    assert "marmalade" not in all_text(tmp_path / "run")


def test_the_answer_decides_and_not_the_exit_status(tmp_path):
    run, found = sweep_mine(tmp_path, "loses_the_end_of_the_answer", runs=3)
    assert {cell.family: cell.runs for cell in run.cells if cell.causes} == {"profile": 3, "agent": 1}
    assert (found.verdict, found.check) == ("broken", "confirmed")
    assert "does not reach the agent whole" in found.real[0].text


def test_an_error_is_stored_without_the_prompt_that_it_quotes(tmp_path):
    _, found = sweep_mine(tmp_path, "quotes_the_prompt")
    assert "Cannot parse" in found.real[0].text
    assert "marmalade" not in all_text(tmp_path / "run")


def test_a_prompt_that_went_into_the_backends_cache_is_not_stored():
    sides = {"request": Message(body="marmalade"), "response": Message(body="{}")}
    call = Call(path="/", dialect="gemini", status=200, cached="marmalade", **sides)
    assert "marmalade" not in repr(withheld(Exchange(client=call, backend=[call])))


def test_a_profile_with_a_limit_that_the_agent_lacks_is_contradicted(tmp_path):
    _, found = sweep_mine(tmp_path, profile=("64", "8"))
    assert (found.check, "call id of over 8 bytes" in found.why[0].text) == ("contradicted", True)


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        (("[loops.usual]", '[loops.usual]\nmodel = "blind"'), "with no gateway too"),
        (("[loops.usual]", 'seconds = 0.05\n[loops.usual]\nmodel = "asleep"'), "had not finished"),
    ],
)
def test_our_own_trouble_is_never_the_gateways(tmp_path, edit, reason):
    flags = ["--probe-folder", own_probes(tmp_path, agent=edit), "--feature", "mine"]
    invoke(*arguments(tmp_path / "run", family="agent", flags=flags))
    [cell] = load_run(tmp_path / "run").cells
    assert cell.outcome == "error" and reason in cell.reason


@pytest.mark.parametrize(("names", "verdict"), [(["own"], "broken"), (["other"], "works")])
def test_the_agents_own_model_name_is_sent_where_the_route_takes_it(tmp_path, names, verdict):
    words = ["{{ program }}", "-S", str(RELAY), "{{ port }}", "{{ upstream }}", "key", "minds_the_name_own"]
    (tmp_path / "gateway.toml").write_text(
        f'format = 1\nversion = "1"\nprogram.command = {json.dumps(words)}\n'
        f'backends.anthropic = {{ clients = ["anthropic"], agent_models = {json.dumps(names)} }}'
    )
    probes = own_probes(tmp_path, profile=('"request": ', '"model": "own", "request": '))
    flags = [
        "--gateway",
        tmp_path,
        "--program",
        f"{tmp_path.name}={sys.executable}",
        "--probe-folder",
        probes,
    ]
    flags += ["--family", "profile", "--family", "agent", "--feature", "mine", "--runs", 1, "--no-sdk-notes"]
    invoke("run", *flags, "--out", tmp_path / "run")
    found = next(each for each in agent_verdicts(load_run(tmp_path / "run")) if each.agent == "mine")
    assert (found.verdict, found.check) == (verdict, "confirmed")


def test_a_manifest_that_takes_agents_names_takes_all_that_its_clients_send():
    loops = [each for each in load_profiles() if each.loop]
    for name in ("litellm", "switchyard", "llm-rosetta", "claude-code-router"):
        routes = [
            each for each in select(gateways=[name], driver="process")[0].gateway.routes if each.agent_models
        ]
        assert routes
        for route in routes:
            assert {each.loop.model for each in loops if each.dialect == route.client} <= {
                *route.agent_models
            }


def test_each_shipped_loop_has_its_real_agent():
    loops = {(each.feature, each.dialect) for each in load_profiles() if each.loop}
    assert loops == {(each.feature, each.dialect) for each in load_agents()}
    assert {(name.partition(".")[0], dialect) for name, dialect in loops} == {
        (agent.name, agent.client) for agent in AGENTS.values()
    }


@pytest.mark.parametrize(
    ("edits", "load", "said"),
    [
        ({"profile": ('"request": "one"', '"request": "on"')}, load_profiles, "did you mean 'one'"),
        ({"profile": ('"look", "arg', '"lock", "arg')}, load_profiles, "did you mean 'look'"),
        ({"agent": ("{{ url }}", "{{ uri }}")}, load_agents, "a template may use url"),
        ({"agent": ("answer.at", 'files."../x" = ""\nanswer.at')}, load_agents, "under the agent's HOME"),
    ],
)
def test_a_mistake_is_named_with_its_cure(tmp_path, edits, load, said):
    with pytest.raises(InputError, match=said):
        load(own_probes(tmp_path, **edits))


def read(style, *events):
    stream = "".join(f"data: {json.dumps(event)}\n\n" for event in events).encode()
    return READINGS[style](stream, Habits(reads=style))


def test_of_two_blocks_with_one_index_only_the_last_is_kept():
    starts = [
        {"type": "content_block_start", "index": 0, "content_block": {"type": "tool_use", "id": name}}
        for name in "ab"
    ]
    kept = read(
        "closed-blocks", {"type": "message_start"}, *starts, {"type": "content_block_stop", "index": 0}
    )
    assert [block["id"] for block in kept["content"]] == ["b"]


def test_an_item_counts_only_if_it_was_done_and_the_response_completed():
    call = {"type": "function_call", "name": "n", "arguments": "{}", "call_id": "c"}
    done = {"type": "response.output_item.done", "item": call}
    end = {"type": "response.completed", "response": {"output": [call]}}
    assert (read("done-items", end), read("done-items", done, end)) == ({"output": []}, {"output": [call]})
    with pytest.raises(GivesUp):
        read("done-items", done)
