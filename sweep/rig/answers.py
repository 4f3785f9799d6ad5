"""What the mock answers: a script, played in the dialect in which the mock was called."""

import json
import re
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Literal

from sweep import frames
from sweep.conversation import Event, Json, Reply, Setting, Text, Tool, ToolCall
from sweep.dialects import DIALECTS
from sweep.dialects.writing import dig, objects
from sweep.plan.probe import FREE_TEXT, UNSCRIPTED_TEXT, Script

PAUSE_SECONDS = 0.021
"""Some gateways join writes that are less than 20 ms apart."""
UNSCRIPTED = Script(
    reply=Reply(
        events=[Text(author="assistant", text=UNSCRIPTED_TEXT)],
        stop=Setting("end"),
        usage={"input": Setting(11), "output": Setting(7)},
    )
)
_EVENT_START = re.compile(rb"(\A|\r\n\r\n)data: ")
_EVENT_END = re.compile(rb"\r?\n\r?\n")
_EVENT = re.compile(rb"(?s).+?(?:\r?\n\r?\n|\Z)")
_JSON = {"content-type": "application/json"}


@dataclass(frozen=True, slots=True)
class Question:
    """A call to the mock. `key` is the one that the gateway presented.

    `as_array` is a stream that was not asked for as events, in a dialect where it must be.
    """

    dialect: str
    body: Json
    stream: bool
    as_array: bool
    model: str
    key: str
    redirect_to: str | None


@dataclass(frozen=True, slots=True)
class Answer:
    """A pause stands between two `writes`. An `ending` breaks the connection; with status 0, at once."""

    status: int
    writes: list[bytes]
    headers: dict[str, str] = field(default_factory=lambda: _JSON)
    stream: bool = False
    ending: Literal["", "close", "reset"] = ""

    def events(self) -> list[bytes]:
        """A stream, cut after each event or line."""
        whole = b"".join(self.writes)
        if frames.is_framed(whole):
            return list(frames.split(whole))
        return _EVENT.findall(whole) if _EVENT_END.search(whole) else whole.splitlines(keepends=True)


def packed(answer: Answer, *, chunks: bool = False) -> Answer:
    """The last step before the wire, for a stream of binary frames. `chunks` wraps any stream in them."""
    is_text = answer.stream and not frames.is_framed(b"".join(answer.writes))
    if not (is_text and (chunks or answer.headers.get("content-type") == frames.CONTENT_TYPE)):
        return answer
    headers = answer.headers | {"content-type": frames.CONTENT_TYPE}
    return replace(answer, writes=frames.pack_writes(answer.writes, chunks=chunks), headers=headers)


def is_repeatable(script: Script) -> bool:
    """Whether the answer depends only on dialect, model and streaming."""
    return script.fault is None and not script.calls_forwarded_tools


def json_answer(status: int, body: Json, headers: dict[str, str] | None = None) -> Answer:
    return Answer(
        status, [json.dumps(body, ensure_ascii=False).encode("utf-8", "replace")], _JSON | (headers or {})
    )


def scripted_answer(script: Script, question: Question) -> Answer:
    """Raises `Inexpressible` where the script cannot be said in the question's dialect."""
    reply = _with_forwarded_names(script.reply, question) if script.calls_forwarded_tools else script.reply
    answer = good_answer(script, reply, question)
    return _with_serial(answer, script, question) if script.serial else answer


def _with_serial(answer: Answer, script: Script, question: Question) -> Answer:
    usual, writes = DIALECTS[question.dialect].writer.reply(script.reply, question.model), answer.writes
    ids = [usual.get("id"), usual.get("responseId"), *(item["id"] for item in objects(usual.get("output")))]
    for name in filter(None, ids):
        old, new = f'"{name}"', f'"{name[:-8]}{script.serial:02}{name[-6:]}"'
        writes = [write.replace(old.encode(), new.encode()) for write in writes]
    return replace(answer, writes=writes)


def good_answer(script: Script, reply: Reply, question: Question) -> Answer:
    writer = DIALECTS[question.dialect].writer
    # A gateway may send some probes of a Chat route to another dialect, where usage has one place only.
    can_trail = DIALECTS[question.dialect].traits.usage_after_finish
    style = script.style if can_trail else replace(script.style, trailing_usage=False)
    if not question.stream:
        return json_answer(200, writer.reply(reply, question.model, style))
    writes = writer.stream(reply, question.model, style)
    if not (style.paced or style.split_events):
        writes = _joined_between_characters(writes)
    if question.as_array:
        return Answer(200, _as_json_array(writes, closed=bool(reply.stop or reply.error)), stream=True)
    return Answer(
        200, writes, {"content-type": DIALECTS[question.dialect].endpoint.framing.value}, stream=True
    )


def _joined_between_characters(writes: list[bytes]) -> list[bytes]:
    """One write, but for the splits that the writer made inside a UTF-8 character."""
    joined = [b""]
    for write in writes:
        if write and write[0] & 0xC0 == 0x80:
            joined.append(write)
        else:
            joined[-1] += write
    return joined


def _as_json_array(writes: list[bytes], *, closed: bool) -> list[bytes]:
    if not all(write.endswith(b"\r\n\r\n") or after[0] & 0xC0 == 0x80 for write, after in pairwise(writes)):
        # The writes part inside the framing of events, so the array is cut anew.
        [whole] = _as_json_array([b"".join(writes)], closed=closed)
        return [whole[: len(whole) // 2], whole[len(whole) // 2 :]]
    framed = [_EVENT_START.sub(rb"\1,\r\n", write).replace(b"\r\n\r\n", b"\n") for write in writes]
    framed[0] = b"[" + framed[0].removeprefix(b",\r\n")
    framed[-1] += b"]" if closed else b""
    return framed


def _with_forwarded_names(reply: Reply, question: Question) -> Reply:
    tools = iter(DIALECTS[question.dialect].reader.request(question.body).tools)

    def renamed(event: Event) -> Event:
        tool = next(tools, None) if isinstance(event, ToolCall) else None
        return _call_of(tool, event) if tool and isinstance(event, ToolCall) else event

    return replace(reply, events=[renamed(event) for event in reply.events])


def _call_of(tool: Tool, call: ToolCall) -> ToolCall:
    if not (isinstance(call.arguments, dict) and (text := call.arguments.get(FREE_TEXT))):
        return replace(call, name=tool.name)
    if tool.kind == "freeform":
        return replace(call, name=tool.name, arguments=text, freeform=True)
    parameters = dig(tool.schema, "properties")
    key = next(iter(parameters)) if isinstance(parameters, dict) and len(parameters) == 1 else FREE_TEXT
    return replace(call, name=tool.name, arguments={key: text})
