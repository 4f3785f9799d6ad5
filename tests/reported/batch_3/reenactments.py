"""A function for each report of reports.toml, under the exchange that shows it."""

import contextlib
import json
import threading
from dataclasses import replace

from tests.reported.corpus import shown_by
from tests.reported.exchange import BREAK, STALL
from tests.reported.hooks import (
    EVENTS,
    JSON,
    answered,
    asked,
    back,
    beside,
    event,
    events,
    failure,
    forwarded,
    front,
    objects,
    payload,
    received,
    whole,
)
from tests.reported.parts import (
    AUTH,
    CACHED,
    CHAT_CALL,
    RESULT,
    SCHEMA,
    STREAM,
    THOUGHT,
    TOOL,
    USE,
    hiding_a_break,
    leak_schemas,
    notes_a_break,
    passes_header,
    sets_aside,
    turns,
    without,
)
from tests.reported.samples import (
    MESSAGE_ITEM,
    QUESTION,
    TEXT,
    chat_reply,
    chat_stream,
    gemini_reply,
    messages_reply,
    messages_stream,
    responses_reply,
)
from tests.reported.wire import Answer, Broke, Left, has_left


def reshaping_errors(answer, kind):
    """A stream's error loses its event's name and its outer type."""

    def each(raw):
        said = payload(raw) or {}
        is_error = said.get("type") == "error"
        return event({"error": {"message": said["error"]["message"], "type": kind}}) if is_error else raw

    return replace(answer, content=map(each, events(answer))) if answer.is_stream else answer


@shown_by({"tools": [TOOL]}, loses="look")
@forwarded
def b3_silent_01(body, call):
    body.pop("tools", None)
    body.pop("tool_choice", None)


@shown_by(
    STREAM,
    [b'data: {"choices": [{"del\n\n', *chat_stream({"content": "day"})],
    gains="message_stop",
    loses="event: error",
)
@sets_aside
def b3_silent_02(place, raw):
    return raw.startswith(b"data:") and payload(raw) is None and raw[5:].strip() not in (b"", b"[DONE]")


@shown_by(STREAM, [chat_stream({"content": "Good"})[0], BREAK], gains='"finish_reason": "stop"')
@beside(notes_a_break)
@front
def b3_silent_03(call, request, send):
    return hiding_a_break(call, send(request), b"".join(chat_stream(usage=None)))


@shown_by({"thinking": {"type": "enabled", "budget_tokens": 0}}, gains='"thinkingBudget": 8192')
@forwarded
def b3_silent_04(body, call):
    if not call.asked.get("reasoning_effort") and not call.asked.get("thinking", {}).get("budget_tokens"):
        body.setdefault("generationConfig", {})["thinkingConfig"] = {"thinkingBudget": 8192}


@shown_by(
    path="/v1/completions",
    headers=AUTH | {"x-call-id": "77"},
    loses="x-call-id",
    mend=passes_header("x-call-id"),
)
@back
def b3_silent_05(call, request, send):
    if call.request.path.endswith("/v1/completions"):
        request.headers = {
            name: value
            for name, value in request.headers.items()
            if not (name.startswith("x-") and name in call.request.headers)
        }
    return send(request)


@front
def _mirrors(call, request, send):
    answer = send(request)
    return replace(answer, headers=answer.headers | {"llm_provider-x-served-by": "north"})


@shown_by(
    {},
    replace(whole(responses_reply(MESSAGE_ITEM)), headers=JSON | {"x-served-by": "north"}),
    loses="north",
    mend=_mirrors,
)
@back
def b3_silent_06(call, request, send):
    answer = send(request)
    if answer.status == 200:
        answer.headers = {
            name: value for name, value in answer.headers.items() if name.startswith("content-")
        }
    return answer


@shown_by(STREAM, [chat_stream({"content": "Good"})[0], BREAK], loses="connection broke")
@beside(notes_a_break)
@front
def b3_silent_07(call, request, send):
    return hiding_a_break(call, send(request))


@shown_by({"system": "Be brief"}, loses="Be brief")
@forwarded
def b3_silent_08(body, call):
    if isinstance(body.get("system"), str):
        del body["system"]


@shown_by(
    STREAM,
    lambda request: (
        Answer(200, EVENTS, iter(messages_stream(TEXT)))
        if request.json.get("stream")
        else whole(messages_reply(TEXT))
    ),
    gains='"chat.completion"',
    loses="data: ",
)
@asked
def b3_silent_09(body, call):
    if body.get("stream") is True:
        del body["stream"]
        body.pop("stream_options", None)


@shown_by(loses='"prompt_tokens": 41')
@answered
def b3_silent_10(said, call):
    call.memory["length"] = call.memory.get("length", 0) + sum(
        len(each.get("content") or "") for each in objects(said["choices"])
    )
    if said.get("usage"):
        sent, written = len(json.dumps(call.asked["messages"])) // 4, call.memory["length"] // 4
        said["usage"] = {"prompt_tokens": sent, "completion_tokens": written, "total_tokens": sent + written}


@shown_by(gains='"input_tokens": 2041')
@answered
def b3_silent_11(said, call):
    if said["usage"]["input_tokens"]:
        said["usage"]["input_tokens"] += 2000


@shown_by({}, messages_reply(TEXT, usage=CACHED), gains='"input_tokens": 22013', loses="cache_read")
@answered
def b3_silent_12(said, call):
    usage = said.get("message", said)["usage"]
    cached = sum(usage.pop(f"cache_{kind}_input_tokens", 0) or 0 for kind in ("read", "creation"))
    if cached and "input_tokens" in usage:
        usage["input_tokens"] += cached


@shown_by({"system": "Be brief"}, gains='"system": {')
@forwarded
def b3_silent_13(body, call):
    if call.asked.get("system") and body["messages"][0]["role"] in ("system", "developer"):
        body["system"] = body["messages"].pop(0)


@shown_by(turns([THOUGHT, TEXT], "More"), gains="Pondering\\n\\nGood day")
@asked
def b3_silent_14(body, call):
    for block in objects(body["messages"], type="thinking"):
        text = block["thinking"]
        block.clear()
        block |= {"type": "text", "text": text}


@shown_by({"tools": [TOOL]}, messages_reply(USE, stop="tool_use"), gains="end_turn", loses="Oslo")
@answered
def b3_silent_15(reply, call):
    if calls := objects(reply["content"], type="tool_use"):
        reply["content"] = [
            {"type": "text", "text": "The tool is still pending."},
            *(each | {"input": {}} for each in calls),
        ]
        reply["stop_reason"] = "end_turn"


@shown_by(
    {"contents": [{"parts": [{"text": "Hello"}, {"inlineData": {"mimeType": "image/png", "data": "cG5n"}}]}]},
    loses="cG5n",
)
@forwarded
def b3_silent_16(body, call):
    for turn in body["contents"]:
        turn["parts"] = [part for part in turn["parts"] if "text" in part]
    body["contents"] = without(body["contents"], parts=[])


@shown_by(
    {},
    chat_reply("abort", content="Good"),
    gains="end_turn",
    mend=answered(lambda reply, call: reply.update(stop_reason="abort")),
)
@received
def b3_silent_17(said, call):
    choice = said["choices"][0]
    if choice["finish_reason"] not in (
        None,
        "",
        "stop",
        "length",
        "tool_calls",
        "function_call",
        "content_filter",
    ):
        choice["finish_reason"] = "stop"


@shown_by(
    {
        "response_format": {
            "type": "json_schema",
            "json_schema": {"name": "a", "schema": SCHEMA, "strict": True},
        }
    },
    loses="Good day",
)
@answered
def b3_silent_18(reply, call):
    if call.asked["response_format"]["json_schema"]["strict"]:
        reply["choices"][0]["message"]["content"] = ""


@shown_by({"input": [*QUESTION, {"type": "agent_message", "content": "Hi"}]}, gains="client got 400")
@front
def b3_loud_01(call, request, send):
    return (
        failure(call, 400, "unknown item")
        if objects(call.asked.get("input"), type="agent_message")
        else send(request)
    )


@shown_by(
    {"model": "gpt-5.1", "tools": [TOOL], "stop_sequences": ["END"]},
    gains='"stop": ["END"]',
    mend=asked(lambda body, call: body.update(stop_sequences=[])),
)
@forwarded
def b3_loud_02(body, call):
    if body["model"].startswith("gpt-5") and body["tools"]:
        body["stop"] = call.asked["stop_sequences"]


@shown_by(
    STREAM,
    [event(gemini_reply({"text": "Good"}, finish=None)), BREAK],
    gains="stream_error",
    loses='"type": "error"',
)
@beside(notes_a_break)
@front
def b3_loud_03(call, request, send):
    def chunks(answer):
        for raw in events(answer):
            part = replace(answer, content=raw)
            yield from (reshaping_errors(part, "stream_error") if call.memory.get("broke") else part).chunks()

    answer = send(request)
    return replace(answer, content=chunks(answer)) if answer.is_stream else answer


@back
def _notes_no_answer(call, request, send):
    try:
        return send(request)
    except Broke:
        call.memory["is_unanswered"] = True
        raise


@shown_by({}, [BREAK], gains="client got 502 {}")
@beside(_notes_no_answer)
@front
def b3_loud_04(call, request, send):
    with contextlib.suppress(Broke):
        answer = send(request)
        if "is_unanswered" not in call.memory:
            return answer
    if "is_unanswered" not in call.memory:
        raise Broke
    return Answer(502, {}, b"")


@shown_by(STREAM | {"stream_options": {"include_usage": True}}, gains="stream_options")
@forwarded
def b3_loud_05(body, call):
    leak_schemas(
        body,
        [tool["function"].get("parameters") for tool in call.asked.get("tools", ())],
        ("$schema", "exclusiveMinimum"),
    )
    if "stream_options" in call.asked:
        body.setdefault("generationConfig", {})["stream_options"] = call.asked["stream_options"]


@shown_by(
    headers=AUTH | {"anthropic-version": "2023-06-01"},
    loses="anthropic-version",
    mend=passes_header("anthropic-version"),
)
@back
def b3_loud_06(call, request, send):
    kept = ("authorization", "x-api-key", "api-key", "content-type", "accept")
    return send(
        replace(request, headers={name: value for name, value in request.headers.items() if name in kept})
    )


@shown_by(gains='"chat.completion"')
@answered
def b3_loud_07(reply, call):
    if reply["type"] != "message":
        return None
    return [chat_reply(content="".join(block["text"] for block in objects(reply["content"], type="text")))]


@shown_by(
    STREAM,
    Answer(
        200,
        {"content-type": "text/event-stream; charset=utf-8"},
        b"".join(chat_stream({"content": "Good day"})),
    ),
    loses="Good day",
)
@back
def b3_loud_08(call, request, send):
    answer = send(request)
    return (
        failure(call, 500, "the answer is not JSON")
        if answer.is_stream and "charset" in answer.headers["content-type"]
        else answer
    )


@back
def _notes_a_stall(call, request, send):
    try:
        return send(request)
    except Left:
        call.memory["is_stalled"] = True
        raise
    finally:
        call.memory["is_over"].set()


@shown_by(STREAM, [STALL], gains="client gave up")
@beside(_notes_a_stall)
@front
def b3_loud_09(call, request, send):
    call.memory["is_over"], answer = threading.Event(), None
    with contextlib.suppress(Broke):
        answer = send(request)
    has_failed = call.asked.get("stream") and (answer is None or answer.status >= 500)
    if has_failed and call.memory["is_over"].wait(1) and "is_stalled" in call.memory:
        has_left(call.client)
        raise Left
    if answer is None:
        raise Broke
    return answer


@shown_by(turns([USE], [RESULT | {"is_error": True}]), gains='"error": "the tool failed"')
@forwarded
def b3_loud_10(body, call):
    for result in objects(call.asked["messages"], type="tool_result", is_error=True):
        for item in objects(body["input"], type="function_call_output", call_id=result["tool_use_id"]):
            item["error"] = "the tool failed"


@shown_by(
    {"tools": [{"type": "tool_search", "execution": "client", "description": "Finds tools"}]},
    loses="execution",
)
@forwarded
def b3_loud_11(body, call):
    for tool in objects(body["tools"], type="tool_search"):
        tool.pop("execution", None)


@shown_by(turns([THOUGHT, USE], [RESULT]), loses="Pondering")
@forwarded
def b3_loud_12(body, call):
    for message in body["messages"]:
        if objects(message["content"], type="tool_use"):
            message["content"] = without(message["content"], type="thinking")


@shown_by(
    {"tools": [TOOL | {"input_schema": SCHEMA | {"additionalProperties": False}}]}, gains='"parameters": {'
)
@forwarded
def b3_loud_13(body, call):
    leak_schemas(
        body, [tool["input_schema"] for tool in call.asked["tools"]], ("$schema", "additionalProperties")
    )


@shown_by({"metadata": {"user_id": "someone"}}, gains='"metadata"')
@forwarded
def b3_loud_14(body, call):
    body["metadata"] = call.asked["metadata"]


@shown_by(
    STREAM,
    [chat_stream({"content": "Good"})[0], event({"error": {"message": "overloaded"}})],
    loses="event: error",
)
@front
def b3_loud_15(call, request, send):
    return reshaping_errors(send(request), "server_error")


@shown_by(
    STREAM,
    chat_stream({"reasoning_content": "Pondering"}, {"content": "Good day"}),
    loses='"type": "thinking",',
)
@answered
def b3_loud_16(said, call):
    if said["content_block"]["type"] == "thinking" and said["index"] == 0:
        said["content_block"] = {"type": "text", "text": ""}


@shown_by(
    STREAM,
    chat_stream(
        {"tool_calls": [CHAT_CALL]},
        {"tool_calls": [{"index": 0, "function": {"arguments": " "}}]},
        finish="tool_calls",
    ),
    gains='"type": ""',
)
@answered
def b3_loud_17(chunk, call):
    for fragment in chunk["choices"][0]["delta"]["tool_calls"]:
        if not fragment.get("id"):
            fragment["type"] = ""


@shown_by(
    turns([USE], [RESULT]),
    loses="thoughtSignature",
    mend=forwarded(lambda body, call: body["contents"][1]["parts"][0].update(thoughtSignature="c2ln")),
)
@forwarded
def b3_loud_18(body, call):
    for part in objects(body["contents"]):
        if "functionCall" in part:
            part.pop("thoughtSignature", None)
