"""The mock as a gateway sees it."""

import asyncio
import json

import aiohttp
import psutil
import pytest
from anthropic.types import ModelInfo
from google.genai.types import Model as GeminiModel
from ollama import ListResponse
from openai.types import Model

from sweep.conversation import Reply, Setting, Text
from sweep.dialects import DIALECTS, WIRE_DIALECTS
from sweep.drivers.interface import Upstream
from sweep.plan.probe import Script
from sweep.rig.mock import Mock


def script(text):
    usage = {"input": Setting(3), "output": Setting(2)}
    return Script(reply=Reply(events=[Text(author="assistant", text=text)], stop=Setting("end"), usage=usage))


def with_mock(scenario):
    async def run():
        mock = Mock(["a-model"])
        await mock.listen(dict.fromkeys(("backend", "spare", "redirect"), Upstream("127.0.0.1", 0)))
        try:
            async with aiohttp.ClientSession(f"http://127.0.0.1:{mock.upstreams['backend'].port}") as session:
                return await scenario(mock, session)
        finally:
            await mock.close()

    return asyncio.run(run())


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("dialect", WIRE_DIALECTS)
def test_it_answers_in_the_dialect_that_it_is_called_in(dialect, stream):
    async def scenario(mock, session):
        path = DIALECTS[dialect].endpoint.fill_path(DIALECTS[dialect].endpoint.path, "a-model", stream)
        with mock.expecting(1234567890, script("Fair winds."), alone=False):
            async with session.post(path, json={"stream": stream, "text": "ref1234567890"}) as response:
                return await response.read()

    raw, reader = with_mock(scenario), DIALECTS[dialect].reader
    reply = reader.stream(raw) if stream else reader.reply(json.loads(raw))
    assert ([event.text for event in reply.events], reply.violations) == (["Fair winds."], [])


def test_a_gemini_stream_is_one_json_array_unless_events_are_asked_for():
    async def scenario(mock, session):
        with mock.expecting(1234567890, script("Send data: now, and more."), alone=True):
            response = await session.post("/v1beta/models/m:streamGenerateContent", json={})
            return await response.json()

    chunks = with_mock(scenario)
    texts = [part.get("text", "") for chunk in chunks for part in chunk["candidates"][0]["content"]["parts"]]
    assert "".join(texts) == "Send data: now, and more."


def test_a_call_goes_to_its_own_attempt_and_a_late_one_to_none():
    async def scenario(mock, session):
        with (
            mock.expecting(1111111111, script("one"), alone=True) as first,
            mock.expecting(2222222222, script("two"), alone=False) as second,
        ):
            for text in ("ref2222222222", "ref3333333333"):
                await (await session.post("/v1/messages", json={"text": text})).read()
        return first.calls, second.calls

    first, second = with_mock(scenario)
    assert first == []
    assert [json.loads(call.request.body) for call in second] == [{"text": "ref2222222222"}]


@pytest.mark.parametrize(
    ("path", "headers", "name_in"),
    [
        ("/v1/models", {}, lambda body: Model.model_validate(body["data"][0]).id),
        ("/v1/models", {"anthropic-version": "1"}, lambda body: ModelInfo.model_validate(body["data"][0]).id),
        ("/v1beta/models", {}, lambda body: GeminiModel(name=body["models"][0]["name"]).name),
        ("/api/tags", {}, lambda body: ListResponse.model_validate(body).models[0].model),
    ],
)
def test_it_lists_models_as_each_vendor_does(path, headers, name_in):
    async def scenario(mock, session):
        return await (await session.get(path, headers=headers)).json()

    assert name_in(with_mock(scenario)).endswith("a-model")


def test_it_listens_only_where_it_is_told_to():
    async def scenario(mock, session):
        ports = {upstream.port for upstream in mock.upstreams.values()}
        return {c.laddr.ip for c in psutil.Process().net_connections() if c.laddr.port in ports}

    assert with_mock(scenario) == {"127.0.0.1"}
