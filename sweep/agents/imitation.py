"""Plays an agent from its profile: each turn is built from what the gateway really answered."""

import json
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import reduce
from operator import getitem

from sweep.agents.ending import Ending, Send
from sweep.agents.keeping import READINGS, GivesUp
from sweep.agents.retreats import REFUSALS, lesser_body, lesser_headers
from sweep.agents.task import FILES, MISSING, RIGHT_ANSWER, script_for
from sweep.conversation import Event, Json, Request, Text, ToolCall, ToolResult
from sweep.dialects.record import Dialect
from sweep.dialects.writing import Inexpressible, Object, compact
from sweep.plan.loops import FileTool, Imitation, Retreat
from sweep.plan.probe import Probe
from sweep.store.bodies import bytes_of, json_of
from sweep.store.records import Exchange

MOST_TURNS = 4
_NOT_FOUND = "There is no such file."
_SOME_ID, _SOME_NAME = "some_id", "some_name"


class _Stopped(Exception):
    """The last exchange says why."""


class Imitator:
    def __init__(self, probe: Probe, loop: Imitation, dialect: Dialect, send: Send) -> None:
        self._probe, self._loop, self._dialect, self._send = probe, loop, dialect, send
        self._exchanges: list[Exchange] = []
        self._trouble = ""
        self._retreats: tuple[Retreat, ...] = ()
        """Those that it has made."""

    async def run(self) -> list[Exchange]:
        for body, stream in self._loop.before:
            await self._call(body, stream)
        try:
            answer = await self._turns(json.loads(self._probe.body))
        except _Stopped:
            answer = ""
        except GivesUp as reason:
            answer, self._trouble = "", f"the agent gives up on an answer: {reason}"
        ending = Ending(answer=answer, trouble=self._trouble)
        return [*self._exchanges, ending.exchange(self._probe.features[0], self._dialect.name)]

    async def _turns(self, body: Object) -> str:
        swapped = body
        for _ in range(MOST_TURNS):
            kept, said = await self._ask(body)
            calls = [event for event in said if isinstance(event, ToolCall)]
            if not calls:
                answer = _text_of(said)
                if RIGHT_ANSWER in answer and self._loop.habits.results == "either-order":
                    self._trouble = "parallel results came back in the other order"
                    answer = _text_of((await self._ask(swapped))[1])
                return answer
            results = [self._result(call) for call in calls]
            body = self._next(body, kept, results, backwards=False)
            swapped = self._next(swapped, kept, results, backwards=True)
        return ""

    async def _call(self, body: str, stream: bool, model: str = "") -> Exchange:
        script = script_for(self._loop.tool, self._dialect, json.loads(body))
        headers = reduce(lesser_headers, self._retreats, dict(self._probe.headers))
        exchange = await self._send(body.encode(), script, stream=stream, headers=headers, model=model)
        self._exchanges.append(exchange)
        return exchange

    async def _answer(self, body: Object, stream: bool) -> Exchange:
        sent, retreats = reduce(lesser_body, self._retreats, body), self._loop.habits.retreats
        exchange = await self._call(compact(sent), stream, self._loop.model)
        if exchange.client.status in REFUSALS and self._retreats != retreats:
            self._retreats = retreats[: len(self._retreats) + 1]
            return await self._answer(body, stream)
        if exchange.client.breakdown or not 200 <= exchange.client.status < 300:
            raise _Stopped
        return exchange

    async def _ask(self, body: Object) -> tuple[Json, list[Event]]:
        habits, reader = self._loop.habits, self._dialect.reader
        stream = bytes_of((await self._answer(body, True)).client.response)
        kept: Json
        try:
            if reader.stream(stream).error:
                raise GivesUp("the stream holds an error")
            kept = READINGS[habits.reads](stream, habits)
        except GivesUp:
            if habits.bad_stream == "stop":
                raise
            plain = {key: value for key, value in body.items() if key != "stream"}
            kept = json_of((await self._answer(plain, False)).client.response)
        return kept, reader.reply(kept).events

    def _result(self, call: ToolCall) -> ToolResult:
        name = _file_read(self._loop.tool, call)
        trouble = _refusal(self._loop.tool, call) or ("" if name else "a call came with unusable arguments")
        self._trouble = self._trouble or trouble
        text = trouble or FILES.get(name, _NOT_FOUND)
        is_error = text not in FILES.values() and self._loop.habits.marks_errors
        parts: list[Event] = [Text(author="tool", text=text)]
        return ToolResult(author="tool", parts=parts, call_id=call.id, name=call.name, is_error=is_error)

    def _next(self, body: Object, kept: Json, results: Sequence[ToolResult], *, backwards: bool) -> Object:
        """The dialect lays out the turn, and each result is then written in its place."""
        dialect = self._dialect
        try:
            following: Object = deepcopy(dialect.writer.next_turn(body, kept, "-"))
            places = _results_in(dialect, following)[-len(results) :]
            for place, result in zip(places, results[::-1] if backwards else results, strict=True):
                _at(following, place).update(self._written(result, _at(following, place)))
        except (Inexpressible, LookupError, TypeError, AttributeError, ValueError):
            raise GivesUp("its calls cannot be answered") from None
        return following

    def _written(self, result: ToolResult, laid_out: Object) -> Object:
        """An agent echoes any id and name. Our writers bar some, so they are given stand-ins."""
        call = ToolCall(author="assistant", name=_SOME_NAME, arguments={}, id=_SOME_ID)
        events = [Text(author="user", text="-"), call, replace(result, call_id=_SOME_ID, name=_SOME_NAME)]
        body = self._dialect.writer.request(Request(events=events, model="-"))
        written = _at(body, _results_in(self._dialect, body)[0])
        echoed = _filled(written, {_SOME_ID: result.call_id, _SOME_NAME: result.name})
        return echoed | {key: laid_out[key] for key in ("type",) if key in laid_out}


def _filled(fields: Object, values: Mapping[str, Json]) -> Object:
    def fill(value: Json) -> Json:
        if isinstance(value, dict):
            return _filled(value, values)
        return values.get(value, value) if isinstance(value, str) else value

    return {key: fill(value) for key, value in fields.items()}


def _results_in(dialect: Dialect, body: Json) -> list[ToolResult]:
    return [event for event in dialect.reader.request(body).events if isinstance(event, ToolResult)]


def _at(body: Json, event: Event) -> Object:
    found: Object = reduce(getitem, event.at, body)
    return found


def _text_of(events: Sequence[Event]) -> str:
    return "".join(event.text for event in events if isinstance(event, Text))


def _file_read(tool: FileTool, call: ToolCall) -> str:
    given = call.arguments.get(tool.argument) if isinstance(call.arguments, dict) else call.arguments
    return next((name for name in (*FILES, MISSING) if given == tool.call.replace("{file}", name)), "")


def _refusal(tool: FileTool, call: ToolCall) -> str:
    if call.name != tool.name:
        return "a call came under a name that the agent has no tool for"
    if call.freeform == bool(tool.argument):
        return "a call came as another kind of call than its tool takes"
    if tool.longest_call_id and len((call.id or "").encode(errors="replace")) > tool.longest_call_id:
        return f"the agent's tool refuses a call id of over {tool.longest_call_id} bytes"
    return ""
