"""A function for each report of reports.toml, under the exchange that shows it."""

import json

from tests.reported.corpus import shown_by
from tests.reported.hooks import (
    EVENTS,
    Hooks,
    answered,
    asked,
    back,
    beside,
    event,
    failure,
    forwarded,
    front,
    objects,
    received,
)
from tests.reported.parts import (
    AUTH,
    CHAT_CALL,
    EMPTY,
    RESULT,
    SCHEMA,
    STREAM,
    TOOL,
    USE,
    refusal,
    turns,
    without,
)
from tests.reported.samples import (
    DONE,
    QUESTION,
    TEXT,
    chat_reply,
    chat_stream,
    responses_stream,
)
from tests.reported.wire import Answer

OLLAMA_REPLY = {"model": "m", "message": {"role": "assistant", "content": "Hi"}, "done": True}


def _listed(value):
    """The objects of a list, and none of a malformed one."""
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def _is_to(request, ending):
    return request.method == "POST" and request.path.partition("?")[0].endswith(ending)


@shown_by({"model": "gpt-5.1", "store": True}, loses='"store": true')
@asked
def b8_silent_01(body, call):
    if body["model"].startswith(("gpt-5.1", "gpt-5.2")) and body["store"] is True:
        del body["store"]


@shown_by(
    {
        "systemInstruction": {"parts": [{"text": "Be brief"}]},
        "tools": [{"functionDeclarations": [{"name": "look"}]}],
    },
    loses="functionDeclarations",
)
@asked
def b8_silent_02(body, call):
    body.pop("systemInstruction", None)
    body.pop("tools", None)


@asked
def _hoists_system_turns(body, call):
    body["system"] = "\n\n".join(each["content"] for each in body["messages"] if each["role"] == "system")
    body["messages"] = without(body["messages"], role="system")


@shown_by(
    {"messages": [*QUESTION, {"role": "system", "content": "Be brief"}]},
    loses="systemInstruction",
    mend=_hoists_system_turns,
)
@asked
def b8_silent_03(body, call):
    for message in body["messages"][1:]:
        if message["role"] == "system":
            message["role"] = "user"


@shown_by({"systemInstruction": {"parts": [{"text": "Be brief"}]}}, loses="Be brief")
@asked
def b8_silent_04(body, call):
    body.pop("systemInstruction", None)
    body.pop("system_instruction", None)


@shown_by(
    {
        "tools": [
            {
                "type": "namespace",
                "name": "weather",
                "tools": [{"type": "function", "name": "look", "parameters": SCHEMA}],
            }
        ]
    },
    gains='{"type": "function", "name": "weather"}',
    loses='"look"',
)
@asked
def b8_silent_05(body, call):
    body["tools"] = [
        {"type": "function", "name": tool["name"]} if tool["type"] == "namespace" else tool
        for tool in body["tools"]
    ]


@shown_by(turns([{"type": "text", "text": "Said before"}], "Go on"), loses="Said before")
@asked
def b8_silent_06(body, call):
    for message in body["messages"]:
        if message["role"] == "assistant" and isinstance(message.get("content"), list):
            message["content"] = ""


@shown_by({"output_config": {"format": {"type": "json_schema", "schema": SCHEMA}}}, loses="response_format")
@forwarded
def b8_silent_07(body, call):
    del body["response_format"]


@forwarded
def _heeds_the_template(body, call):
    body["think"] = call.asked["chat_template_kwargs"]["enable_thinking"]


@shown_by(
    {"chat_template_kwargs": {"enable_thinking": False}},
    OLLAMA_REPLY,
    loses='"think": false',
    mend=_heeds_the_template,
)
@asked
def b8_silent_08(body, call):
    del body["chat_template_kwargs"]


@shown_by(STREAM, loses="Good day")
@answered
def b8_silent_09(chunk, call):
    for choice in chunk["choices"]:
        if choice["delta"].get("content"):
            choice["delta"]["content"] = ""


@received
def _marks_late_empty_reasoning(chunk, call):
    delta = chunk["choices"][0]["delta"]
    if call.memory.get("has_text") and delta.get("reasoning_content") == "":
        delta["reasoning_content"] = EMPTY
    if delta.get("content"):
        call.memory["has_text"] = True


@shown_by(
    STREAM,
    chat_stream({"reasoning_content": "Hm"}, {"content": "Good day"}, {"reasoning_content": ""}),
    gains='"index": 2, "content_block": {"type": "thinking"',
)
@beside(_marks_late_empty_reasoning)
@answered
def b8_silent_10(said, call):
    return [] if said["delta"]["thinking"] == EMPTY else None


@asked
def _marks_failed_results(body, call):
    for result in objects(body["messages"], type="tool_result", is_error=True):
        result["content"] = f"Failed: {result['content']}"


@shown_by(turns([USE], [RESULT | {"is_error": True}]), loses="Failed: ", mend=_marks_failed_results)
@asked
def b8_silent_11(body, call):
    for result in objects(body["messages"], type="tool_result"):
        result.pop("is_error", None)


@shown_by(
    STREAM,
    [event({"id": "c1", "object": "chat.completion.chunk", "choices": []}), DONE],
    gains="Nothing came",
)
@answered
def b8_silent_12(chunk, call):
    if call.asked["stream"] and chunk["choices"] == [] and not chunk.get("usage"):
        delta = {"role": "assistant", "content": "Nothing came from the backend. Try again."}
        chunk["choices"] = [{"index": 0, "delta": delta, "finish_reason": "stop"}]


_BLOCKS = ("text", "image", "document", "search_result", "thinking", "redacted_thinking", "container_upload")


@shown_by({"messages": [{"role": "user", "content": [TEXT, {"type": "hologram"}]}]}, gains="client got 200")
@asked
def b8_silent_13(body, call):
    for message in body["messages"]:
        if isinstance(message["content"], list):
            message["content"] = [
                block for block in message["content"] if block["type"] in _BLOCKS or "tool_" in block["type"]
            ]


@shown_by(
    {
        "input": [
            *QUESTION,
            {"type": "function_call", "call_id": "call_1", "name": "look", "arguments": "{}"},
            {
                "type": "function_call_output",
                "call_id": "call_1",
                "output": [{"type": "input_text", "text": "mild"}],
            },
        ]
    },
    loses="mild",
)
@asked
def b8_silent_14(body, call):
    for item in _listed(body["input"]):
        if item.get("type") == "function_call_output" and isinstance(item["output"], list):
            item["output"] = ""


_CONVERSE_REPLY = {
    "output": {"message": {"role": "assistant", "content": [{"text": "Hi"}]}},
    "stopReason": "end_turn",
    "usage": {"inputTokens": 41, "outputTokens": 17},
}


@shown_by({"tools": [TOOL]}, _CONVERSE_REPLY, loses='"look"')
@forwarded
def b8_silent_15(body, call):
    if call.asked["tools"]:
        del body["toolConfig"]


@shown_by({}, refusal(400), gains="client got 500", loses="the backend says no")
@back
def b8_loud_01(call, request, send):
    answer = send(request)
    if answer.status >= 400 and _is_to(request, "/responses"):
        return failure(call, 500, "Connection error: a null value cannot be searched.")
    return answer


@shown_by(STREAM, gains="has no id", loses="Good day")
@received
def b8_loud_02(chunk, call):
    if chunk.get("responseId"):
        call.memory["has_id"] = True
    elif call.asked["stream"] and "candidates" in chunk and not call.memory.get("has_id"):
        return [{"error": {"message": "The backend's response has no id."}}]
    return None


@shown_by(
    {
        "messages": [
            *QUESTION,
            {"role": "assistant", "content": None, "tool_calls": [CHAT_CALL]},
            {"role": "function", "name": "look", "content": "mild"},
        ]
    },
    gains='"role": "function"',
)
@forwarded
def b8_loud_03(body, call):
    if any(message["role"] == "function" for message in call.asked["messages"]):
        for content in body["contents"]:
            if any("functionResponse" in part for part in content["parts"]):
                content["role"] = "function"


@shown_by({}, responses_stream(), gains="chat.completion")
@answered
def b8_loud_04(reply, call):
    if reply["type"] != "message":
        return None
    return [chat_reply(content="".join(block.get("text", "") for block in reply["content"]))]


@forwarded
def _keeps_the_version(body, call):
    body["anthropic_version"] = call.asked["anthropic_version"]


@shown_by({"anthropic_version": "vertex-2023-10-16"}, loses="vertex-2023-10-16", mend=_keeps_the_version)
@asked
def b8_loud_05(body, call):
    del body["anthropic_version"]


@shown_by({"messages": [*QUESTION, {"role": "system", "content": "Be brief"}]}, gains="client got 400")
@front
def b8_loud_06(call, request, send):
    if any(message.get("role") == "system" for message in _listed(call.asked.get("messages"))):
        return failure(call, 400, "messages: a role must be user or assistant")
    return send(request)


@shown_by(
    turns([{"type": "text", "text": "Hi"}], "Go on"),
    gains='"role": "assistant", "content": [{"type": "text", "text": "Hi"}]',
)
@forwarded
def b8_loud_07(body, call):
    given, sent = (
        [each for each in holder["messages"] if each["role"] == "assistant"] for holder in (call.asked, body)
    )
    for before, after in zip(given, sent, strict=False):
        if isinstance(before["content"], list) and isinstance(after.get("content"), str):
            after["content"] = [{"type": "text", "text": after["content"]}]


b8_loud_08 = shown_by(gains="backend got /v1/messages")(Hooks(speaks="anthropic"))


@shown_by({"system": [{"type": "text", "text": "Be brief"}]}, gains='"system": "Be brief"')
@asked
def b8_loud_09(body, call):
    system = body["system"]
    if isinstance(system, list) and len(system) == 1 and "cache_control" not in system[0]:
        body["system"] = system[0]["text"]


@shown_by(headers=AUTH | {"content-length": "5"}, gains="client got 500")
@front
def b8_loud_10(call, request, send):
    if _is_to(request, "/chat/completions"):
        try:
            json.loads(request.body)
        except (ValueError, RecursionError):
            return failure(call, 500, "The body cannot be parsed.")
    return send(request)


@shown_by({"messages": []}, gains="client got 502")
@front
def b8_loud_11(call, request, send):
    if _is_to(request, "/chat/completions") and call.asked and not call.asked.get("messages"):
        return failure(call, 502, "The provider is set up wrongly.")
    return send(request)


@shown_by(STREAM, loses="content_block_delta")
@answered
def b8_loud_12(said, call):
    if said["type"] == "message_start":
        call.memory["start"] = said
    return [call.memory["start"]]


@forwarded
def _leaves_reasoning_out(body, call):
    for message in body["messages"]:
        message.pop("reasoning", None)


b8_loud_13 = shown_by(
    {"messages": [*QUESTION, {"role": "assistant", "content": "Hi", "reasoning": "Hm"}, *QUESTION]},
    gains='"reasoning": "Hm"',
    mend=_leaves_reasoning_out,
)(Hooks())


@shown_by(STREAM | {"model": None}, refusal(400), gains="client got 200")
@front
def b8_loud_14(call, request, send):
    is_valid = call.asked.get("model") and isinstance(call.asked.get("messages"), list)
    if _is_to(request, "/chat/completions") and call.asked.get("stream") and not is_valid:
        error = {"type": "invalid_request_error", "message": "A model and messages are required."}
        return Answer(200, EVENTS, iter([event({"error": error})]))
    return send(request)


@shown_by(STREAM, refusal(429), gains="client got 200")
@front
def b8_loud_15(call, request, send):
    answer = send(request)
    if answer.status >= 400 and _is_to(request, "/messages"):
        return Answer(200, EVENTS, answer.content)
    return answer
