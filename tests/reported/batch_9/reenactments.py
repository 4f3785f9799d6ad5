"""A function for each report of reports.toml, under the exchange that shows it."""

import json
from dataclasses import replace

from tests.reported.corpus import shown_by
from tests.reported.hooks import (
    EVENTS,
    Hooks,
    answered,
    asked,
    back,
    beside,
    event,
    forwarded,
    front,
    received,
    whole,
)
from tests.reported.parts import (
    CHAT_CALL,
    RESULT,
    SCHEMA,
    STREAM,
    USE,
    refusal,
    turns,
    without,
)
from tests.reported.samples import (
    QUESTION,
    TEXT,
    chat_reply,
    gemini_reply,
    messages_reply,
    responses_reply,
    responses_stream,
)
from tests.reported.wire import Answer, parsed

OLLAMA_REPLY = {"model": "m", "message": {"role": "assistant", "content": "Hi"}, "done": True}
CREATED = responses_stream()[0]


def _listed(value):
    """The objects of a list, and none of a malformed one."""
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def _message_of(answer):
    error = (parsed(answer.read()) or {}).get("error")
    return error.get("message") if isinstance(error, dict) else error


@forwarded
def _names_the_cache(body, call):
    body["cachedContent"] = call.asked["cachedContent"]


@shown_by({"cachedContent": "cachedContents/c1"}, loses="cachedContents/c1", mend=_names_the_cache)
@asked
def b9_silent_01(body, call):
    del body["cachedContent"]


@shown_by(
    {"response_format": {"type": "json_schema", "json_schema": {"name": "a", "schema": SCHEMA}}},
    OLLAMA_REPLY,
    loses='"format"',
)
@asked
def b9_silent_02(body, call):
    if body["response_format"]["type"] == "json_schema":
        del body["response_format"]


@shown_by({"tools": [{"type": "file_search", "vector_store_ids": ["vs_1"]}]}, loses="file_search")
@asked
def b9_silent_03(body, call):
    known = ("function", "custom", "tool_search", "namespace")
    body["tools"] = [tool for tool in body["tools"] if tool.get("type") in known]


@shown_by(
    {
        "messages": [
            *QUESTION,
            {"role": "assistant", "content": "Hi", "reasoning_content": "Pondering"},
            *QUESTION,
        ]
    },
    loses="Pondering",
)
@asked
def b9_silent_04(body, call):
    for message in body["messages"]:
        message.pop("reasoning_content", None)


@shown_by({"model": "claude-haiku-4-5", "output_config": {"effort": "low"}}, loses='"effort"')
@asked
def b9_silent_05(body, call):
    if body["model"].startswith(("claude-haiku-4-5", "claude-haiku-4.5")):
        del body["output_config"]["effort"]
        if not body["output_config"]:
            del body["output_config"]


@shown_by({}, refusal(200), gains='"content": null', loses="the backend says no")
@back
def b9_silent_06(call, request, send):
    answer = send(request)
    if answer.status == 200 and not answer.is_stream and not call.asked.get("stream"):
        reply = parsed(answer.read()) or {}
        if reply.get("error"):
            return whole({"candidates": gemini_reply()["candidates"]})
    return answer


@shown_by(
    {
        "input": [
            {
                "role": "user",
                "content": [
                    {"type": "input_text", "text": "See"},
                    {"type": "input_image", "file_id": "file-1"},
                ],
            }
        ]
    },
    loses="file-1",
)
@asked
def b9_silent_07(body, call):
    for item in _listed(body["input"]):
        if isinstance(item.get("content"), list):
            item["content"] = [
                part
                for part in item["content"]
                if not (part["type"] == "input_image" and part.get("file_id"))
            ]


@shown_by({}, chat_reply("length", content="Good"), gains='"finish_reason": "stop"')
@answered
def b9_silent_08(document, call):
    for choice in document["choices"]:
        if choice.get("finish_reason") == "length":
            choice["finish_reason"] = "stop"


@shown_by(turns([{"type": "text", "text": "Once upon"}]), loses="Once upon")
@asked
def b9_silent_09(body, call):
    last = body["messages"][-1]
    if last["role"] == "assistant" and isinstance(last["content"], list):
        last["content"] = ""


@shown_by(
    {
        "tools": [{"type": "function", "function": {"name": "look", "parameters": SCHEMA}}],
        "messages": [
            *QUESTION,
            {"role": "assistant", "content": "Wait", "tool_calls": [CHAT_CALL]},
            {"role": "tool", "tool_call_id": "call_1", "content": "mild"},
        ],
    },
    loses='"look"',
)
@asked
def b9_silent_10(body, call):
    for name in ("tools", "tool_choice", "parallel_tool_calls"):
        body.pop(name, None)
    body["messages"] = without(body["messages"], role="tool")
    for message in body["messages"]:
        message.pop("tool_calls", None)


@shown_by(STREAM, loses="message_stop")
@answered
def b9_silent_11(said, call):
    if said["type"] == "content_block_start" and said["content_block"]["type"] != "text":
        call.memory["has_more"] = True
    elif said["type"] == "content_block_delta":
        call.memory["length"] = call.memory.get("length", 0) + len(said["delta"]["text"])
    is_short = 0 < call.memory.get("length", 0) <= 20 and not call.memory.get("has_more")
    return [] if is_short and said["type"] in ("message_delta", "message_stop") else None


_FAILED = responses_reply(status="failed", error={"code": "rate_limit_exceeded", "message": "Slow down"})


@shown_by(
    STREAM,
    [CREATED, event({"type": "response.failed", "response": _FAILED}, True)],
    gains='"finish_reason": "stop"',
    loses="Slow down",
)
@received
def b9_silent_12(said, call):
    if said["type"] == "response.failed":
        said.update(type="response.completed", response=responses_reply(usage=None))


@answered
def _fails_an_empty_completion(said, call):
    if said["type"] == "response.completed" and not (said["response"]["output"] or said["response"]["usage"]):
        return [{"type": "error", "message": "The backend gave nothing."}]
    return None


b9_silent_13 = shown_by(
    STREAM,
    [CREATED, event({"type": "response.completed", "response": responses_reply(usage=None)}, True)],
    gains="response.completed",
    mend=_fails_an_empty_completion,
)(Hooks())


@shown_by(
    {
        "input": [
            {
                "role": "user",
                "content": [
                    {"type": "input_text", "text": "See"},
                    {"type": "input_image", "image_url": "data:image/png;base64,aGk="},
                ],
            }
        ]
    },
    loses="input_image",
)
@asked
def b9_silent_14(body, call):
    for item in _listed(body["input"]):
        if isinstance(item.get("content"), list):
            item["content"] = without(without(item["content"], type="input_image"), type="input_file")


@shown_by(
    {"mcp_servers": [{"type": "url", "name": "maps", "url": "https://example.com/mcp"}]}, loses="mcp_servers"
)
@asked
def b9_silent_15(body, call):
    del body["mcp_servers"]


@shown_by({}, refusal(400), gains='{"detail": ')
@front
def b9_loud_01(call, request, send):
    answer = send(request)
    if answer.status == 400 and not answer.is_stream:
        return whole({"detail": f"The backend answered 400: {_message_of(answer)}"}, 400)
    return answer


@shown_by(STREAM, loses='"usage": {"input_tokens": 0')
@answered
def b9_loud_02(said, call):
    if said["type"] == "message_start":
        del said["message"]["usage"]


@shown_by(gains="Bearer backend-key", loses="x-goog-api-key")
@back
def b9_loud_03(call, request, send):
    headers = dict(request.headers)
    if key := headers.pop("x-goog-api-key", None):
        headers["authorization"] = f"Bearer {key}"
    return send(replace(request, headers=headers))


@shown_by({"model": "gpt-5.1"}, loses="max_completion_tokens")
@forwarded
def b9_loud_04(body, call):
    body["max_tokens"] = body.pop("max_completion_tokens")


@shown_by(turns([USE], [RESULT]), gains='{"role": "assistant", "content": ""}')
@forwarded
def b9_loud_05(body, call):
    if body["messages"][-1]["role"] == "tool":
        body["messages"].append({"role": "assistant", "content": ""})


@forwarded
def _skips_empty_texts(body, call):
    for content in body["contents"]:
        content["parts"] = without(content["parts"], text="")


b9_loud_06 = shown_by(
    {"messages": [{"role": "user", "content": [TEXT | {"text": ""}, TEXT]}]},
    gains='{"text": ""}',
    mend=_skips_empty_texts,
)(Hooks())


@shown_by({}, refusal(400), gains='{"error": "the backend says no"}')
@front
def b9_loud_07(call, request, send):
    answer = send(request)
    if answer.status >= 400 and not answer.is_stream:
        return replace(answer, content=json.dumps({"error": str(_message_of(answer))}).encode())
    return answer


@back
def _keeps_the_reply(call, request, send):
    answer = send(request)
    if answer.status == 200 and not answer.is_stream and not call.asked.get("stream"):
        call.memory["reply"] = answer.read()
    return answer


@shown_by(gains="chat.completion")
@beside(_keeps_the_reply)
@front
def b9_loud_08(call, request, send):
    answer = send(request)
    if answer.status == 200 and "reply" in call.memory:
        return replace(answer, content=call.memory["reply"])
    return answer


@shown_by(
    {"tools": [{"name": "ping", "input_schema": {"type": "object"}}]},
    responses_stream(),
    loses='"properties"',
)
@forwarded
def b9_loud_09(body, call):
    for tool, given in zip(body["tools"], call.asked["tools"], strict=False):
        if "properties" not in given["input_schema"]:
            del tool["parameters"]["properties"]


@shown_by(
    STREAM,
    [event({"error": {"message": "Bad roles", "type": "invalid_parameter_error", "code": 400}})],
    gains="api_error",
)
@received
def b9_loud_10(said, call):
    if said["error"]["code"] == 400 and call.asked.get("stream"):
        said["error"]["code"] = 500


def _refuses_a_temperature(request):
    return refusal(400) if "temperature" in request.json else whole(messages_reply(TEXT))


@back
def _retries_without_it(call, request, send):
    answer = send(request)
    if answer.status != 400:
        return answer
    return send(
        replace(
            request, body=json.dumps({k: v for k, v in request.json.items() if k != "temperature"}).encode()
        )
    )


b9_loud_11 = shown_by(
    {"temperature": 0.5}, _refuses_a_temperature, gains="client got 400", mend=_retries_without_it
)(Hooks())


@back
def _sets_the_stream_aside(call, request, send):
    if not call.asked.get("stream"):
        return send(request)
    call.is_watched = False  # the stream outlives the relay's call
    answer = send(request)
    if answer.status != 200 or not answer.is_stream:
        return answer
    call.memory["stream"] = answer
    return Answer(200, EVENTS, b"")


@shown_by(STREAM, gains="content_block_delta", loses="[DONE]")
@beside(_sets_the_stream_aside)
@front
def b9_loud_12(call, request, send):
    answer = send(request)
    if "stream" not in call.memory:
        return answer
    answer.read()
    return call.memory["stream"]


@shown_by({"n": 2}, gains='{"detail": ')
@front
def b9_loud_13(call, request, send):
    count = call.asked.get("n")
    if isinstance(count, int) and count > 1:
        return whole({"detail": "Only one choice can be made."})
    return send(request)


@forwarded
def _gives_it_no_parts(body, call):
    for content in body["contents"]:
        if content["parts"] == [{"text": "(empty)"}]:
            content["parts"] = None


@shown_by({"messages": [*QUESTION, {"role": "user", "content": ""}]}, gains='"parts": null')
@beside(_gives_it_no_parts)
@asked
def b9_loud_14(body, call):
    for message in body["messages"]:
        if message["role"] == "user" and message["content"] == "":
            message["content"] = "(empty)"  # the stand-in would leave the turn out


@shown_by({"system": [TEXT | {"text": ""}]}, gains='{"role": "system", "content": ""}')
@forwarded
def b9_loud_15(body, call):
    first = body["messages"][0]
    if first == {"role": "system", "content": [{"type": "text", "text": ""}]}:
        first["content"] = ""
