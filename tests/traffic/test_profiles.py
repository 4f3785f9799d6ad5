import asyncio
import json
import shutil
from pathlib import Path

import pytest

from sweep.conversation import ToolCall, ToolResult
from sweep.dialects import DIALECTS
from sweep.errors import InputError
from sweep.plan.probe import TOKEN
from sweep.traffic.frames import compact
from sweep.traffic.profiles import load_profiles
from sweep.traffic.samples import Sample
from sweep.traffic.shrinking import Shrinker

SAMPLES = {sample.name: sample for sample in load_profiles() if not sample.loop}
OBSERVED_KILOBYTES = {
    "claude-code/turn-1": 49.6,
    "claude-code/turn-2": 49.9,
    "codex/default-model": 49.2,
    "codex/other-model": 41.4,
    "gemini-cli/routing": 3.4,
    "gemini-cli/turn-2": 39.0,
    "opencode/title": 2.4,
    "opencode/turn-1": 21.3,
}


def guess(sample, path):
    return asyncio.run(Shrinker(sample, "m").guess(path))


@pytest.mark.parametrize("name", SAMPLES)
def test_a_profile_is_valid_wholly_read_and_of_the_real_size(name):
    sample = SAMPLES[name]
    whole = Shrinker(sample, "m").whole
    request = DIALECTS[sample.dialect].reader.request(whole)
    assert (request.unread, request.violations) == ([], [])
    assert len(compact(whole)) / 1000 == pytest.approx(OBSERVED_KILOBYTES[name], rel=0.05)
    assert "{filler" not in compact(whole)


def test_a_users_profile_is_added_and_a_mistake_in_it_is_named(tmp_path):
    (tmp_path / "profiles").mkdir()
    path = tmp_path / "profiles" / "mine.json"
    profile = {"observed": "Mine 1", "dialect": "openai-responses"}
    path.write_text(json.dumps(profile | {"requests": {"one": {"body": {"input": "{filler 300}"}}}}))
    *shipped, mine = (sample for sample in load_profiles(tmp_path) if not sample.loop)
    assert (len(shipped), mine.name) == (len(SAMPLES), "mine/one")
    assert len(mine.body["input"]) in (299, 300)
    path.write_text(json.dumps(profile | {"request": {}}))
    with pytest.raises(InputError, match=r"mine\.json.*did you mean 'requests'"):
        load_profiles(tmp_path)


def test_a_profile_of_format_1_has_no_number_and_opens_whole(tmp_path):
    (tmp_path / "profiles").mkdir()
    shutil.copy(Path(__file__).parents[1] / "samples/profile-1.json", tmp_path / "profiles/mine.json")
    title, one = (sample for sample in load_profiles(tmp_path) if sample.feature == "mine")
    assert (title.name, title.stream, title.headers) == ("mine/title", False, {"x-app": "mine"})
    assert title.body == {"messages": [{"role": "user", "content": "Name this."}], "max_tokens": 99}
    assert (one.name, one.stream, len(one.body["messages"][0]["content"])) == ("mine/one", True, 80)


@pytest.mark.parametrize("name", SAMPLES)
def test_every_event_and_tool_has_a_small_valid_request(name):
    sample, read = SAMPLES[name], DIALECTS[SAMPLES[name].dialect].reader.request
    whole = read(sample.body)
    for part in (*whole.events, *whole.tools[:2]):
        path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in part.at).lstrip(".")
        small = guess(sample, path)
        assert read(small).violations == []
        assert type(part) in map(type, (*read(small).events, *read(small).tools))
        assert TOKEN in compact(small)
        assert len(compact(small)) < 900, path


def test_a_part_that_stands_alone_in_place_of_a_list_is_swept_as_it_is():
    body = {"contents": [{"parts": {"text": "Hi"}}]}
    assert guess(Sample(feature="f", name="f", dialect="gemini", body=body, stream=False), "") == body


def test_a_schema_keeps_only_the_property_concerned():
    small = guess(SAMPLES["claude-code/turn-2"], "tools[4].input_schema.properties.count.exclusiveMinimum")
    [tool] = small["tools"]
    assert (list(tool["input_schema"]["properties"]), tool["input_schema"]["required"]) == (["count"], [])


def test_a_result_deep_in_a_long_conversation_keeps_its_call_alone():
    messages = [{"role": "user", "content": "Begin."}]
    for number in range(120):
        call = {"type": "tool_use", "id": f"c{number}", "name": "t", "input": {}}
        result = {"type": "tool_result", "tool_use_id": f"c{number}", "content": "x", "is_error": True}
        messages += [{"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}]
    body = {"max_tokens": 9, "messages": messages}
    sample = Sample(feature="f", name="f", dialect="anthropic", body=body, stream=False)
    _, call, result = (
        DIALECTS["anthropic"].reader.request(guess(sample, "messages[102].content[0].is_error")).events
    )
    assert (type(call), type(result), call.id) == (ToolCall, ToolResult, "c50")
