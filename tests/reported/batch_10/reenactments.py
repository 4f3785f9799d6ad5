"""A function for each report of reports.toml, under the exchange that shows it."""

import json
import re
import struct
import zlib
from dataclasses import replace

from tests.reported.corpus import shown_by
from tests.reported.exchange import BREAK, STALL
from tests.reported.hooks import (
    EVENTS,
    Hooks,
    answered,
    asked,
    back,
    edited_answer,
    edited_request,
    event,
    events,
    failure,
    forwarded,
    front,
    objects,
    received,
)
from tests.reported.parts import AUTH, CHAT_CALL, SCHEMA, STREAM, THOUGHT, TOOL, USE, turns, without
from tests.reported.samples import QUESTION, TEXT, chat_reply, responses_reply, responses_stream
from tests.reported.wire import Answer, Broke, Left, has_left, parsed
from tests.sweeps.translator.wire import short_name

FRAMES = {"content-type": "application/vnd.amazon.eventstream"}
CONVERSE_REPLY = {
    "output": {"message": {"role": "assistant", "content": [{"text": "Good day"}]}},
    "stopReason": "end_turn",
    "usage": {"inputTokens": 41, "outputTokens": 17, "totalTokens": 58},
}
OLLAMA_REPLY = {"model": "m", "message": {"role": "assistant", "content": "Hi"}, "done": True}
CREATED, DELTA, COMPLETED = responses_stream()
FUNCTION = {"name": "look", "parameters": SCHEMA}
CHAT_TOOLS = {"tools": [{"type": "function", "function": FUNCTION}]}
SYSTEM_TURN = {"role": "system", "content": "Be brief"}


def _frame(name, document, kind="event"):
    """One message of Bedrock's binary stream."""
    fields = {f":{kind}-type": name, ":content-type": "application/json", ":message-type": kind}
    headers = b"".join(
        bytes([len(key)]) + key.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
        for key, value in fields.items()
    )
    body = json.dumps(document).encode()
    sizes = struct.pack(">II", 16 + len(headers) + len(body), len(headers))
    message = sizes + struct.pack(">I", zlib.crc32(sizes)) + headers + body
    return message + struct.pack(">I", zlib.crc32(message))


def _is_whole_frames(raw):
    while len(raw) >= 16 and 16 <= (size := int.from_bytes(raw[:4])) <= len(raw):
        raw = raw[size:]
    return not raw


def _tool_history(*ids):
    calls = [CHAT_CALL | {"id": each} for each in ids]
    results = [{"role": "tool", "tool_call_id": each, "content": "mild"} for each in ids]
    said = {"role": "assistant", "content": None, "tool_calls": calls}
    return CHAT_TOOLS | {"messages": [*QUESTION, said, *results]}


_BEGUN = _frame("messageStart", {"role": "assistant"}) + _frame(
    "contentBlockDelta", {"contentBlockIndex": 0, "delta": {"text": "Good"}}
)


@shown_by(STREAM, Answer(200, FRAMES, _BEGUN), gains='"finish_reason": "stop"')
@back
def b10_silent_01(call, request, send):
    def chunks(answer):
        seen = b""
        for chunk in answer.chunks():
            seen += chunk
            yield chunk
        if seen and _is_whole_frames(seen) and b"messageStop" not in seen and b":exception-type" not in seen:
            yield _frame("messageStop", {"stopReason": "end_turn"})
            yield _frame("metadata", {"usage": {"inputTokens": 8, "outputTokens": 1, "totalTokens": 9}})

    answer = send(request)
    is_framed = answer.headers.get("content-type") == FRAMES["content-type"]
    return replace(answer, content=chunks(answer)) if answer.status == 200 and is_framed else answer


@shown_by(turns([THOUGHT | {"signature": "responses:rs_1:sealed"}, TEXT], "Go on"), loses="sealed")
@forwarded
def b10_silent_02(body, call):
    body["input"] = [item for item in body["input"] if not item.get("encrypted_content")]


_REASONING = {"type": "reasoning", "id": "rs_1", "summary": [{"type": "summary_text", "text": "Pondering"}]}


@received
def _tells_the_final_summary(said, call):
    if said["type"] == "response.output_item.done":
        text = said["item"]["summary"][0]["text"]
        return [{"type": "response.reasoning_summary_text.delta", "output_index": 0, "delta": text}, said]
    return None


@shown_by(
    STREAM | {"thinking": {"type": "adaptive"}},
    [
        CREATED,
        event({"type": "response.output_item.done", "output_index": 0, "item": _REASONING}, True),
        event({"type": "response.completed", "response": responses_reply(_REASONING)}, True),
    ],
    loses="Pondering",
    mend=_tells_the_final_summary,
)
@received
def b10_silent_03(said, call):
    if said["type"].startswith("response.reasoning") and said["type"].endswith(".delta"):
        call.memory["had_deltas"] = True
    elif not call.memory.get("had_deltas"):
        for item in objects(said, type="reasoning"):
            item["summary"] = []


@shown_by(
    STREAM | {"thinking": {"type": "adaptive"}, "output_config": {"effort": "high"}},
    gains='"effort": "low"',
)
@forwarded
def b10_silent_04(body, call):
    if call.asked["thinking"]["type"] == "adaptive" and call.asked["output_config"]["effort"]:
        body["reasoning"]["effort"] = "low"


@forwarded
def _makes_it_a_user_turn(body, call):
    body["messages"][-1]["role"] = "user"


b10_silent_05 = shown_by(
    {"messages": [*QUESTION, SYSTEM_TURN]}, gains='"role": "system"', mend=_makes_it_a_user_turn
)(Hooks())


def _keeps_what_chat_can_hold(body, call):
    body.pop("cache_control", None)
    contents = [body.get("system"), body.get("tools"), *(each["content"] for each in body["messages"])]
    for content in (each for each in contents if isinstance(each, list)):
        content[:] = without(without(content, type="thinking"), type="redacted_thinking")
        for block in content:
            block.pop("cache_control", None)


@shown_by(
    {"system": [TEXT | {"cache_control": {"type": "ephemeral"}}]},
    headers=AUTH | {"anthropic-beta": "some-beta"},
    loses="cache_control",
)
@back
def b10_silent_06(call, request, send):
    headers = {name: value for name, value in request.headers.items() if name != "anthropic-beta"}
    return send(edited_request(replace(request, headers=headers), _keeps_what_chat_can_hold, call))


@back
def _labels_the_stream(call, request, send):
    answer = send(request)
    return replace(answer, headers=answer.headers | EVENTS)


b10_silent_07 = shown_by(
    STREAM,
    Answer(200, {"content-type": "text/plain"}, CREATED + DELTA + COMPLETED),
    loses="text/event-stream",
    mend=_labels_the_stream,
)(Hooks())


@shown_by(CHAT_TOOLS, OLLAMA_REPLY, gains="Answer in JSON", loses='"tools"')
@forwarded
def b10_silent_08(body, call):
    prompt = f"Answer in JSON to call one of these: {json.dumps(body.pop('tools'))}"
    body["messages"].insert(0, {"role": "system", "content": prompt})


@shown_by(
    {"model": "qwen.qwen3-235b-a22b-2507-v1:0", "reasoning_effort": "high"}, CONVERSE_REPLY, loses='"high"'
)
@asked
def b10_silent_09(body, call):
    if not re.search("anthropic|claude|nova-2|gpt-oss", body["model"]):
        del body["reasoning_effort"]


@shown_by({}, CONVERSE_REPLY, gains='"finish_reason": ""', loses="Good day")
@answered
def b10_silent_10(document, call):
    if document["object"] == "chat.completion":
        for choice in document["choices"]:
            choice["message"]["content"], choice["finish_reason"] = None, ""


@shown_by({"messages": [SYSTEM_TURN, *QUESTION]}, gains="<system-reminder>")
@forwarded
def b10_silent_11(body, call):
    if not call.request.headers.get("user-agent", "").startswith("claude-cli"):
        prompt = "\n\n".join(block["text"] for block in body["system"])
        first = [message for message in body["messages"] if message["role"] == "user"][0]  # noqa: RUF015
        first["content"].insert(0, TEXT | {"text": f"<system-reminder>\n{prompt}\n</system-reminder>"})
        body["system"] = [TEXT | {"text": "You are a coding assistant."}]


_REQUIRED = {"function_call": {"call_id", "name", "arguments"}, "function_call_output": {"call_id", "output"}}


@shown_by({"input": [*QUESTION, {"type": "function_call_output", "output": "mild"}]}, loses="mild")
@asked
def b10_silent_12(body, call):
    if isinstance(body["input"], int | float):
        body["input"] = []
    elif isinstance(body["input"], list):
        items = [item for item in body["input"] if isinstance(item, dict)]
        body["input"] = [item for item in items if _REQUIRED.get(item.get("type"), set()) <= item.keys()]
        for item in body["input"]:
            if item.get("type") == "message" or ("type" not in item and item.keys() & {"role", "content"}):
                item.setdefault("role", "user")
                item.setdefault("content", "")


@shown_by({}, chat_reply(content=None, refusal="I would rather not"), loses="I would rather not")
@received
def b10_silent_13(document, call):
    for choice in document["choices"]:
        (choice.get("message") or choice.get("delta") or {}).pop("refusal", None)


@shown_by(STREAM, loses='"delta": "Good day"')
@answered
def b10_silent_14(said, call):
    if said["type"] == "response.output_text.delta" and not call.memory.get("has_begun"):
        call.memory["has_begun"] = True
        return []
    return None


@shown_by(STREAM | {"reasoning": {"effort": "high"}, "prompt_cache_key": "k1"}, loses="prompt_cache_key")
@asked
def b10_silent_15(body, call):
    for name in ("reasoning", "prompt_cache_key", "parallel_tool_calls"):
        body.pop(name, None)
    if isinstance(body.get("input"), list):
        body["input"] = without(body["input"], type="additional_tools")


_LONG_NAME = "mcp__maps__" + "look_" * 14


@shown_by({"tools": [TOOL | {"name": _LONG_NAME}]}, CONVERSE_REPLY, gains=_LONG_NAME)
@forwarded
def b10_loud_01(body, call):
    given = {short_name(tool["name"]): tool["name"] for tool in call.asked["tools"]}
    for holder in objects(body):
        for named in (holder[key] for key in ("toolSpec", "toolUse", "tool") if key in holder):
            if isinstance(named, dict) and named.get("name") in given:
                named["name"] = given[named["name"]]


@shown_by(
    _tool_history("call_1", "call_2"),
    CONVERSE_REPLY,
    gains='{"role": "user", "content": [{"toolResult": {"toolUseId": "call_2"',
)
@forwarded
def b10_loud_02(body, call):
    apart = []
    for message in body["messages"]:
        apart.append(message | {"content": []})
        for block in message["content"]:
            if "toolResult" in block and any("toolResult" in each for each in apart[-1]["content"]):
                apart.append(message | {"content": []})
            apart[-1]["content"].append(block)
    body["messages"] = apart


@shown_by({"metadata": {"user_id": json.dumps({"device": "d1"})}}, CONVERSE_REPLY, gains="requestMetadata")
@forwarded
def b10_loud_03(body, call):
    user = call.asked["metadata"]["user_id"]
    if re.search(r"[^a-zA-Z0-9\s:_@$#=/+,.-]", user):
        body["requestMetadata"] = {"user_id": user}


def _words_the_error_as_a_string(said, call):
    return [{"id": "c1", "error": said["error"]["message"]}]


@shown_by(
    STREAM,
    Answer(200, FRAMES, _BEGUN + _frame("modelStreamErrorException", {"message": "It failed"}, "exception")),
    gains='"error": "It failed"',
)
@front
def b10_loud_04(call, request, send):
    answer = send(request)
    return edited_answer(answer, _words_the_error_as_a_string, call) if answer.is_stream else answer


@shown_by(gains='"messages"', loses='"contents"')
@back
def b10_loud_05(call, request, send):
    return send(replace(request, body=call.request.body))


@shown_by(_tool_history("call_1"), gains='{"role": "assistant", "content": null}', loses="tool_use")
@forwarded
def b10_loud_06(body, call):
    given = [each for each in call.asked["messages"] if each["role"] not in ("system", "developer")]
    if any(each.get("tool_calls") for each in given):
        body["messages"] = [{"role": each["role"], "content": each.get("content")} for each in given]


@asked
def _nests_flat_tools(body, call):
    functions = [{"name": tool["name"], "parameters": tool["input_schema"]} for tool in body["tools"]]
    body["tools"] = [{"type": "function", "function": each} for each in functions]


b10_loud_07 = shown_by({"tools": [TOOL]}, gains="client got 400", mend=_nests_flat_tools)(Hooks())


@shown_by({}, [STALL], gains="client gave up")
@front
def b10_loud_08(call, request, send):
    answer = send(request)
    if answer.status == 502 and not answer.is_stream and b"TimeoutError" in answer.read():
        has_left(call.client)
        raise Left
    return answer


@shown_by(
    turns([THOUGHT, USE], [{"type": "tool_result", "tool_use_id": "call_1", "content": "mild"}])
    | {"tools": [TOOL], "thinking": {"type": "adaptive"}},
    loses="reasoning_content",
)
@forwarded
def b10_loud_09(body, call):
    if body.get("thinking") != {"type": "disabled"}:
        for message in body["messages"]:
            message.pop("reasoning_content", None)


@shown_by({"messages": [*QUESTION, SYSTEM_TURN]}, gains="client got 400")
@front
def b10_loud_10(call, request, send):
    messages = call.asked.get("messages")
    for place, message in enumerate(messages if isinstance(messages, list) else ()):
        if isinstance(message, dict) and message.get("role") == "system":
            return failure(call, 400, f"The role of message {place} must be user or assistant.")
    return send(request)


@shown_by(STREAM, [CREATED, DELTA, BREAK], gains='data: {"error": ')
@front
def b10_loud_11(call, request, send):
    def chunks(answer):
        try:
            yield from events(answer)
        except Broke:
            error = {"message": "The stream broke.", "type": "server_error", "code": "internal_server_error"}
            yield event({"error": error})

    answer = send(request)
    return replace(answer, content=chunks(answer)) if answer.is_stream else answer


@forwarded
def _always_streams(body, call):
    body["stream"] = True


b10_loud_12 = shown_by({"stream": False}, gains='"stream": false', mend=_always_streams)(Hooks())


@shown_by(
    CHAT_TOOLS | {"model": "gpt-oss:20b"},
    OLLAMA_REPLY | {"message": {"role": "assistant", "content": "", "thinking": "Pondering"}},
    gains="client got 500",
)
@front
def b10_loud_13(call, request, send):
    answer = send(request)
    if answer.status == 200 and not answer.is_stream and call.asked.get("tools"):
        said = objects(parsed(answer.read()), role="assistant")
        if said and not (said[0].get("content") or said[0].get("tool_calls")):
            return failure(call, 500, "The model's answer is not JSON.")
    return answer


@shown_by(_tool_history("call_1"), CONVERSE_REPLY, gains='"role": "tool"', loses="toolResult")
@forwarded
def b10_loud_14(body, call):
    given, messages = [each for each in call.asked["messages"] if each["role"] == "tool"], []
    for message in body["messages"]:
        messages += [given.pop(0) for block in message["content"] if "toolResult" in block]
        if rest := [block for block in message["content"] if "toolResult" not in block]:
            messages.append(message | {"content": rest})
    body["messages"] = messages


@shown_by(
    {"tools": [{"type": "function", "function": FUNCTION | {"description": ""}}]},
    CONVERSE_REPLY,
    gains='"description": ""',
)
@forwarded
def b10_loud_15(body, call):
    blank = {
        short_name(each["name"]) for each in objects(call.asked["tools"], description="") if "name" in each
    }
    for tool in body["toolConfig"]["tools"]:
        if tool.get("toolSpec", {}).get("name") in blank:
            tool["toolSpec"]["description"] = ""
