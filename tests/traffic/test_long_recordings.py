import json
import tracemalloc
from itertools import count

import pytest

from sweep.errors import InputError
from sweep.traffic import loading
from sweep.traffic.loading import load_requests
from tests.sweeps.harness import sweep
from tools.bench.recordings import recording_lines

IMAGE = {"type": "image", "source": {"type": "url", "url": "https://host.invalid/a.png"}}


def turns(number, change=lambda turn, body: None):
    messages = []
    for turn in range(1, number + 1):
        messages.append({"role": "user", "content": [{"type": "text", "text": f"Question {turn}"}]})
        body = {"model": "m", "max_tokens": 9, "system": "Be brief.", "messages": messages}
        change(turn, body)
        yield json.dumps(body) + "\n"
        messages.append({"role": "assistant", "content": f"Answer {turn}"})


def saved(folder, lines, name="agent.jsonl"):
    (folder / name).write_text("".join(lines))
    return folder / name


def numbers(loaded):
    return [int(sample.name.removeprefix("line-")) for sample in loaded.samples]


def test_turns_that_add_nothing_are_skipped_and_counted(tmp_path):
    path, said = saved(tmp_path, turns(30)), []
    assert numbers(load_requests([path], said.append)) == [1, 2, 30]
    assert "Of 30 recorded requests, 27 were skipped" in said[0]
    assert numbers(load_requests([path], print, is_wanted="line-9".__eq__)) == [1, 2, 9, 30]


@pytest.mark.parametrize(
    "news",
    [
        lambda body: body["messages"][-1]["content"].append(IMAGE),
        lambda body: body["messages"][-1]["content"][0].update(text="Tromsø"),
        lambda body: body["messages"][-1]["content"][0].update(text=""),
        lambda body: body["messages"][-1]["content"][0].update(cache_control={"type": "ephemeral"}),
        lambda body: body.update(max_tokens=64000),
        lambda body: body.update(stream=True),
        lambda body: body.update(tools=[{"name": "t", "input_schema": {"type": "object"}}]),
    ],
)
def test_the_turn_that_brings_something_is_swept(tmp_path, news):
    path = saved(tmp_path, turns(30, lambda turn, body: turn == 17 and news(body)))
    assert {17} <= set(numbers(load_requests([path], print))) <= {1, 2, 17, 18, 19, 30}


def test_a_key_that_a_skipped_turn_gives_away_leaves_those_that_are_swept(tmp_path):
    def change(turn, body):
        text = {1: "It is planted9137x", 12: "OPENAI_KEY=planted9137x"}.get(turn, "Go on")
        body["messages"][-1]["content"][0]["text"] = text

    loaded = load_requests([saved(tmp_path, turns(12, change))], print)
    assert "It is [scrubbed]" in str(loaded.samples[0].body)
    assert "planted" not in str(loaded.samples)


def test_memory_is_far_less_than_the_file(tmp_path):
    path = saved(tmp_path, recording_lines(120))
    tracemalloc.start()
    try:
        assert len(load_requests([path], print).samples) < 8
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 3
    finally:
        tracemalloc.stop()


def test_the_budget_ends_the_reading_and_what_was_read_is_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(loading.time, "monotonic", count().__next__)
    said = []
    loaded = load_requests([saved(tmp_path, turns(30))], said.append, deadline=20)
    assert 2 < numbers(loaded)[-1] < 15
    assert "budget" in loaded.unread
    assert "lines so far" in said[0]


def test_the_limits_are_stated(tmp_path, monkeypatch):
    path = saved(tmp_path, turns(3))
    monkeypatch.setattr(loading, "MOST_KEPT_MEGABYTES", 0)
    with pytest.raises(InputError, match="at line-1, the requests to sweep pass the limit"):
        load_requests([path], print)
    monkeypatch.setattr(loading, "MOST_GIGABYTES", 0)
    with pytest.raises(InputError, match="larger than the limit of 0 GB"):
        load_requests([path], print)


def test_two_files_are_both_swept_and_the_run_says_what_was_skipped(tmp_path):
    first = saved(tmp_path, turns(9), "a.jsonl")
    second = saved(tmp_path, turns(1, lambda turn, body: body.update(temperature=0.3)), "b.jsonl")
    run = sweep(
        tmp_path / "run", "drops_temperature", family="", flags=["--probes", first, "--probes", second]
    )
    outcomes = {cell.feature: cell.outcome for cell in run.cells}
    assert outcomes == dict.fromkeys(("a-line-1", "a-line-2", "a-line-9"), "preserved") | {
        "b-line-1": "dropped"
    }
    assert any("6 were skipped" in note for note in run.gateways[0].notes)
