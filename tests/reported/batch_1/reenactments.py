"""A function for each report of reports.toml, under the exchange that shows it."""

import json
import re
from dataclasses import replace

from tests.reported.corpus import shown_by
from tests.reported.exchange import BREAK, PAUSE
from tests.reported.hooks import (
    EVENTS,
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
    CACHED,
    CHAT_CALL,
    EMPTY,
    RESULT,
    SCHEMA,
    STREAM,
    TOOL,
    USE,
    asks_for_gzip,
    hiding_a_break,
    leak_schemas,
    notes_a_break,
    notes_the_status,
    packed_if_asked,
    putting_back,
    refusal,
    sets_aside,
    turns,
)
from tests.reported.samples import (
    CHAT_USAGE,
    MESSAGES_USAGE,
    QUESTION,
    TEXT,
    chat_reply,
    chat_stream,
    gemini_reply,
    messages_reply,
    messages_stream,
    responses_reply,
    responses_stream,
)
from tests.reported.wire import Answer, Broke


@shown_by(
    {"messages": [*QUESTION, {"role": "user", "content": [{"type": "text", "text": "In parts"}]}]},
    loses="In parts",
)
@asked
def b1_silent_01(body, call):
    body["messages"] = [
        each
        for each in body["messages"]
        if each["role"] in ("system", "tool")
        or each.get("tool_calls")
        or not isinstance(each["content"], list)
    ]


@shown_by(STREAM | {"stream_options": {"include_usage": True}}, loses="cached_tokens")
@answered
def b1_silent_02(chunk, call):
    if call.asked.get("stream") and chunk.get("usage"):
        chunk["usage"] = {name: chunk["usage"][name] for name in CHAT_USAGE}


@shown_by(STREAM, [*responses_stream()[:2], BREAK], loses="connection broke")
@beside(notes_a_break)
@front
def b1_silent_03(call, request, send):
    return hiding_a_break(call, send(request))


def _breaks_once(request):
    def broken():
        yield chat_stream({"content": "Good"})[0]
        raise Broke

    is_second = request.headers.get("x-attempt") == "2"
    return Answer(200, EVENTS, iter(chat_stream({"content": "Second try"})) if is_second else broken())


@shown_by(STREAM, _breaks_once, gains="Second try")
@back
def b1_silent_04(call, request, send):
    def chunks(answer):
        has_output = False
        try:
            for raw in events(answer):
                has_output = True
                yield raw
        except Broke:
            if not has_output:
                raise
            yield from send(replace(request, headers=request.headers | {"x-attempt": "2"})).chunks()

    answer = send(request)
    return replace(answer, content=chunks(answer)) if answer.is_stream else answer


@shown_by({}, gemini_reply(finish="MAX_TOKENS"), gains='"choices": null')
@answered
def b1_silent_05(reply, call):
    choice = reply["choices"][0]
    if choice["finish_reason"] == "length" and not (
        choice["message"].get("content") or choice["message"].get("tool_calls")
    ):
        reply["choices"] = None


@shown_by(gains="forward_client_headers_to_llm_api")
@forwarded
def b1_silent_06(body, call):
    body["forward_client_headers_to_llm_api"] = True


@shown_by(gains="client-key")
@back
def b1_silent_07(call, request, send):
    given = call.request.headers
    if theirs := given.get("authorization") or given.get("x-api-key"):
        request.headers.setdefault(
            "x-api-key", request.headers.get("authorization", "").removeprefix("Bearer ")
        )
        request.headers["authorization"] = theirs
    return send(request)


@shown_by(turns([USE], [RESULT, {"type": "text", "text": "And also"}]), loses="And also")
@asked
def b1_silent_08(body, call):
    for message in body["messages"]:
        if results := objects(message["content"], type="tool_result"):
            message["content"] = results


@shown_by({}, chat_reply(content="Good day", reasoning_content="Pondering"), loses="Pondering")
@received
def b1_silent_09(document, call):
    for each in objects(document["choices"]):
        each.pop("reasoning_content", None)
        each.pop("reasoning", None)


@shown_by(
    STREAM,
    lambda request: (
        Answer(200, EVENTS, iter(chat_stream({"content": "Hi"})))
        if request.json.get("stream")
        else whole(chat_reply(content="Hi"))
    ),
    gains="application/json'}\nclient read {",
    loses="message_start",
)
@asked
def b1_silent_10(body, call):
    if body.get("stream") is True:
        del body["stream"]


@shown_by({}, messages_reply(TEXT, usage=CACHED), loses="22000")
@answered
def b1_silent_11(reply, call):
    if reply["type"] == "message":
        reply["usage"] = {name: reply["usage"][name] for name in MESSAGES_USAGE}
        reply.pop("stop_details", None)
        reply.pop("context_management", None)


@shown_by(STREAM, loses='"input_tokens": 41')
@answered
def b1_silent_12(said, call):
    if said["type"] == "message_start":
        said["message"]["usage"]["input_tokens"] = 0
    elif said["type"] == "message_delta":
        said["usage"].pop("input_tokens", None)


@shown_by(
    STREAM | {"response_format": {"type": "json_schema", "json_schema": {"name": "a", "schema": SCHEMA}}},
    [*messages_stream(TEXT)[:3], PAUSE, *messages_stream(TEXT)[3:]],
    gains="client heard nothing",
)
@front
def b1_silent_13(call, request, send):
    answer = send(request)
    if answer.is_stream and objects(call.asked.get("response_format"), type="json_schema"):
        answer.read()
    return answer


@shown_by(STREAM, refusal(503), gains="end_turn")
@back
def b1_silent_14(call, request, send):
    answer = send(request)
    if answer.status >= 400 and call.asked.get("stream"):
        return Answer(200, EVENTS, event({"candidates": gemini_reply()["candidates"]}))
    return answer


@forwarded
def _omits_the_limit(body, call):
    if call.memory.get("has_bad_limit"):
        body.pop("max_completion_tokens", None)
        body.pop("max_tokens", None)


@shown_by({"max_tokens": "many"}, gains="client got 200")
@beside(_omits_the_limit)
@asked
def b1_silent_15(body, call):
    if not isinstance(body.get("system"), str | list | None):
        body["system"] = json.dumps(body["system"])
    if type(limit := body.get("max_tokens", 0)) is not int or limit < 0:
        body["max_tokens"], call.memory["has_bad_limit"] = 1, True


@shown_by(
    STREAM,
    chat_stream({"tool_calls": [CHAT_CALL, CHAT_CALL | {"index": 1, "id": "call_2"}]}, finish="tool_calls"),
    loses="call_2",
)
@received
def b1_silent_16(chunk, call):
    del chunk["choices"][0]["delta"]["tool_calls"][1:]


@shown_by(
    {
        "messages": [
            {
                "role": "user",
                "content": [
                    {"type": "text", "text": "Hello"},
                    {"type": "image_url", "image_url": {"url": "https://example.com/a.png"}},
                ],
            }
        ]
    },
    gains='"parts": [{"text": "Hello"}]',
)
@asked
def b1_silent_17(body, call):
    for message in body["messages"]:
        if isinstance(message.get("content"), list):
            message["content"] = [
                part
                for part in message["content"]
                if part["type"] != "image_url" or part["image_url"]["url"].startswith("data:")
            ]


_OPENAI_FIELDS = r"""(messages|model|audio|(frequency|presence)_penalty|function_call|functions
|logit_bias|(top_)?logprobs
|max_(completion_)?tokens|metadata|modalities|n|parallel_tool_calls|prediction|prompt_cache_\w+|reasoning_effort
|response_format|safety_identifier|seed|service_tier|stop|store|stream(_options)?|temperature|tool_choice|tools
|top_p|user|verbosity|web_search_options)"""


@shown_by({"enable_thinking": False}, loses="enable_thinking")
@forwarded
def b1_silent_18(body, call):
    if "messages" in body:
        for name in [name for name in body if not re.fullmatch(_OPENAI_FIELDS, name, re.VERBOSE)]:
            del body[name]


@shown_by({}, refusal(400), gains="client got 429")
@beside(notes_the_status)
@front
def b1_loud_01(call, request, send):
    answer = send(request)
    if call.memory.get("status") == 400:
        return whole({"error": {"message": "Every model is exhausted.", "type": "rate_limit_error"}}, 429)
    return answer


@shown_by(
    {"stream": False},
    lambda request: (
        Answer(200, EVENTS, iter(responses_stream())) if request.json["stream"] else whole(responses_reply())
    ),
    gains="event: response.created",
)
@asked
def b1_loud_02(body, call):
    if not body.get("stream"):
        body["stream"] = True


@shown_by(STREAM, gains='"response.completed", "response": {"object"')
@answered
def b1_loud_03(said, call):
    if said["type"] == "response.completed":
        del said["response"]["id"]


_VENDORS_FIRST = sets_aside(
    lambda place, raw: (
        place == 0
        and str((payload(raw) or {}).get("type", "error")).split(".")[0] not in ("response", "error")
    )
)


@shown_by(
    STREAM,
    [event({"type": "codex.rate_limits"}, True), *responses_stream()],
    gains="codex.rate_limits",
    mend=_VENDORS_FIRST,
)
@beside(_VENDORS_FIRST)
@front
def b1_loud_04(call, request, send):
    return putting_back(call, send(request))


@shown_by(STREAM, refusal(503), gains="client got 200")
@beside(notes_the_status)
@front
def b1_loud_05(call, request, send):
    answer = send(request)
    if call.memory.get("status", 200) >= 400 and call.asked.get("stream"):
        return Answer(
            200,
            EVENTS,
            event({"type": "error", "error": {"type": "api_error", "message": "every model failed"}}, True),
        )
    return answer


@shown_by(
    {"model": "gemma-4-31b-it", "reasoning_effort": "low"},
    gains="thinkingBudget",
    mend=asked(lambda body, call: body.update(reasoning_effort=None)),
)
@forwarded
def b1_loud_06(body, call):
    if call.asked["model"].startswith("gemma-4") and call.asked["reasoning_effort"]:
        body.setdefault("generationConfig", {}).setdefault("thinkingConfig", {"thinkingBudget": 1024})


@shown_by({"messages": [{"role": "userr", "content": "Hello"}]}, gains="client got 500")
@front
def b1_loud_07(call, request, send):
    messages, known = (
        call.asked.get("messages"),
        ("system", "developer", "user", "assistant", "tool", "function"),
    )
    if isinstance(messages, list) and any(
        isinstance(each, dict) and each.get("role", "user") not in known for each in messages
    ):
        return failure(call, 500, "Internal server error")
    return send(request)


@shown_by(method="GET", path="/v1/models", gains="client got 404")
@front
def b1_loud_08(call, request, send):
    return Answer(404, {}, b"") if request.path.startswith("/v1/models") else send(request)


@shown_by({}, packed_if_asked(chat_reply(content="Good day")), gains="'content-encoding': 'gzip'")
@beside(asks_for_gzip)
@front
def b1_loud_09(call, request, send):
    answer = send(request)
    return (
        replace(answer, headers=answer.headers | {"content-encoding": "gzip"})
        if "packed" in call.memory
        else answer
    )


@shown_by({"messages": [{"role": "system", "content": "Be brief"}, *QUESTION]}, gains='"role": "system"')
@forwarded
def b1_loud_10(body, call):
    if objects(call.asked["messages"], role="system"):
        for item in objects(body["input"], role="developer"):
            item["role"] = "system"
        if "instructions" in body:
            body["input"].insert(0, {"role": "system", "content": body.pop("instructions")})


@shown_by({"tools": [TOOL | {"input_schema": {"type": "object", "properties": {}}}]}, loses="properties")
@forwarded
def b1_loud_11(body, call):
    for tool in body["tools"]:
        if not tool["function"]["parameters"].get("properties"):
            tool["function"]["parameters"].pop("properties", None)


@shown_by({"tools": [{"type": "mcp", "server_label": "time"}]}, gains="client got 400")
@front
def b1_loud_12(call, request, send):
    return (
        failure(call, 400, "MCP tools are not served")
        if objects(call.asked.get("tools"), type="mcp")
        else send(request)
    )


@shown_by(
    {
        "previous_response_id": "resp_0",
        "input": [{"type": "function_call_output", "call_id": "call_1", "output": "mild"}],
    },
    loses="resp_0",
)
@forwarded
def b1_loud_13(body, call):
    if objects(body["input"], type="function_call_output") and not objects(
        body["input"], type="function_call"
    ):
        del body["previous_response_id"]


@forwarded
def _empties_the_part(body, call):
    for part in objects(body["contents"], text=EMPTY):
        del part["text"]


@shown_by(turns([{"type": "text", "text": ""}, USE], [RESULT]), gains='"parts": [{}')
@beside(_empties_the_part)
@asked
def b1_loud_14(body, call):
    for message in body["messages"]:
        if isinstance(message["content"], list):
            message["content"] = [
                each | {"text": EMPTY} if each.get("text") == "" else each for each in message["content"]
            ]


@back
def _keeps_the_stream(call, request, send):
    answer = send(request)
    if not (answer.is_stream and answer.status == 200):
        return answer
    call.memory["stream"] = answer
    return Answer(200, EVENTS, b"".join(chat_stream()))


@shown_by(STREAM, gains="chat.completion.chunk", loses="message_start")
@beside(_keeps_the_stream)
@front
def b1_loud_15(call, request, send):
    call.is_watched = not call.asked.get("stream")
    answer = send(request)
    return call.memory.get("stream", answer)


@shown_by(STREAM, loses="event: ")
@front
def b1_loud_16(call, request, send):
    answer = send(request)
    if answer.is_stream:
        return replace(answer, content=(re.sub(rb"(?m)^event:.*\n", b"", raw) for raw in events(answer)))
    return answer


@shown_by(
    {"tools": [TOOL | {"input_schema": SCHEMA | {"propertyNames": {"type": "string"}}}]},
    gains='"parameters": {',
)
@forwarded
def b1_loud_17(body, call):
    leak_schemas(
        body,
        [tool["input_schema"] for tool in call.asked["tools"]],
        ("exclusiveMinimum", "propertyNames", "const"),
    )


@back
def _notes_early_stops(call, request, send):
    def chunks(answer):
        held = b""
        for raw in events(answer):
            if held and objects(payload(raw), finishReason="STOP"):
                call.memory.setdefault("early", []).extend(
                    part["text"] for part in objects(payload(held)) if "text" in part
                )
            yield held
            held, raw = (raw, b"") if objects(payload(raw), finishReason="STOP") else (b"", raw)
            yield raw
        yield held

    answer = send(request)
    return replace(answer, content=chunks(answer)) if answer.is_stream else answer


@shown_by(
    STREAM,
    [event(gemini_reply({"text": text})) for text in ("Good", " day")],
    gains='"Good"}, "finish_reason": "stop"',
)
@beside(_notes_early_stops)
@answered
def b1_loud_18(chunk, call):
    if chunk["choices"][0]["delta"]["content"] in call.memory["early"]:
        chunk["choices"][0]["finish_reason"] = "stop"
