"""A function for each report of reports.toml, under the exchange that shows it."""

import itertools
import queue
import threading
from dataclasses import replace

from tests.reported.corpus import shown_by
from tests.reported.exchange import STALL
from tests.reported.hooks import (
    Hooks,
    answered,
    asked,
    back,
    beside,
    edited_answer,
    edited_request,
    event,
    events,
    failure,
    forwarded,
    front,
    objects,
    received,
    whole,
)
from tests.reported.parts import (
    AUTH,
    CACHED,
    EMPTY,
    RESULT,
    SCHEMA,
    STREAM,
    THOUGHT,
    TOOL,
    USE,
    asks_for_gzip,
    notes_the_status,
    packed_if_asked,
    passes_header,
    putting_back,
    refusal,
    sets_aside,
    turns,
    without,
)
from tests.reported.samples import (
    DONE,
    QUESTION,
    TEXT,
    chat_reply,
    chat_stream,
    messages_reply,
    messages_stream,
    responses_reply,
    responses_stream,
)
from tests.reported.wire import Broke, parsed

CHAT_TOOL = {"type": "function", "function": {"name": "look", "parameters": SCHEMA}}


@shown_by({"messages": [*QUESTION, {"role": "system", "content": "Skills"}]}, loses="Skills")
@asked
def b2_silent_01(body, call):
    body["messages"] = without(body["messages"], role="system")


@shown_by(
    {},
    responses_reply(
        {"type": "reasoning", "id": "rs_1", "summary": [{"type": "summary_text", "text": "Pondering"}]}
    ),
    loses="Pondering",
)
@answered
def b2_silent_02(reply, call):
    reply["output"] = without(reply["output"], type="reasoning")


@back
def _notes_an_error_in_a_200(call, request, send):
    answer = send(request)
    if answer.status == 200 and not answer.is_stream and (parsed(answer.read()) or {}).get("error"):
        call.memory["answer"] = replace(answer)
    return answer


@shown_by(
    {},
    {"error": {"message": "busy", "code": 502}},
    gains="client got 200",
    mend=back(lambda call, request, send: replace(send(request), status=502)),
)
@beside(_notes_an_error_in_a_200)
@front
def b2_silent_03(call, request, send):
    answer = send(request)
    return call.memory.get("answer", answer)


@shown_by({"systemInstruction": {"parts": [{"text": "Be brief"}]}}, loses="Be brief")
@forwarded
def b2_silent_04(body, call):
    body.pop("systemInstruction", None)
    body.pop("generationConfig", None)


@shown_by(gains="billing-header")
@forwarded
def b2_silent_05(body, call):
    body.setdefault(
        "system", [{"type": "text", "text": "x-anthropic-billing-header: cc_version=2.1; cc_entrypoint=cli;"}]
    )


@shown_by(
    headers=AUTH | {"anthropic-beta": "context-1m-2025-08-07"},
    loses="context-1m",
    mend=passes_header("anthropic-beta"),
)
@back
def b2_silent_06(call, request, send):
    request.headers.pop("anthropic-beta", None)
    return send(request)


@shown_by(STREAM, [chat_stream({"content": "Good"})[0], STALL], client_leaves=True, gains="backend was held")
@back
def b2_silent_07(call, request, send):
    def drain(answer):
        try:
            for chunk in answer.chunks():
                waiting.put(chunk)
            waiting.put(None)
        except Broke as error:
            waiting.put(error)

    def chunks():
        for item in iter(waiting.get, None):
            if isinstance(item, Broke):
                raise item
            yield item

    call.is_watched = not call.asked.get("stream")
    answer, waiting = send(request), queue.SimpleQueue()
    if call.is_watched or not answer.is_stream:
        return answer
    threading.Thread(target=drain, args=(answer,), daemon=True).start()
    return replace(answer, content=chunks())


@shown_by({}, chat_reply(content="Good day", reasoning_content="Pondering"), loses="reasoning_content")
@answered
def b2_silent_08(reply, call):
    for choice in reply["choices"]:
        if text := choice["message"].pop("reasoning_content", None):
            choice["message"] |= {
                "reasoning": text,
                "reasoning_details": [{"index": 0, "type": "reasoning.text", "text": text}],
            }


@shown_by(STREAM, messages_stream(THOUGHT, TEXT), loses="Good day")
@answered
def b2_silent_09(said, call):
    if said.get("content_block", {}).get("type") == "thinking":
        call.memory.setdefault("thought", said["index"])
    return [] if said["index"] > call.memory["thought"] else None


@shown_by(STREAM | {"tools": [{"type": "web_search"}]}, gains="content_block_stop")
@answered
def b2_silent_10(said, call):
    searches = any(tool["type"].startswith("web_search") for tool in call.asked["tools"])
    is_text = said["type"] == "response.output_text.delta"
    return [said, {"type": "content_block_stop", "index": 0}] if searches and is_text else None


@shown_by({}, refusal(400), path="/v1/messages/count_tokens", gains="client got 200")
@beside(notes_the_status)
@front
def b2_silent_11(call, request, send):
    answer = send(request)
    if "/count_tokens" in request.path and call.memory.get("status", 200) >= 400:
        return whole({"input_tokens": len(request.body) // 7})
    return answer


@shown_by({}, messages_reply(TEXT, usage=CACHED), gains='"prompt_tokens": 13')
@answered
def b2_silent_12(said, call):
    usage = said["usage"]
    for name in ("prompt_tokens", "total_tokens"):
        usage[name] -= usage["prompt_tokens_details"]["cached_tokens"]


@shown_by({"metadata": {"user_id": "someone"}}, loses="someone")
@asked
def b2_silent_13(body, call):
    for name in ("metadata", "output_config", "output_format"):
        body.pop(name, None)


@shown_by(
    {"input": [*QUESTION, {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}]},
    loses="sealed",
)
@forwarded
def b2_silent_14(body, call):
    if isinstance(body["input"], list):
        body["input"] = without(body["input"], type="reasoning")


@forwarded
def _offers_no_tools(body, call):
    body.pop("tools", None)
    body.pop("tool_choice", None)


@shown_by({"tools": [CHAT_TOOL]}, messages_reply(TEXT, USE, stop="tool_use"), loses="look")
@beside(_offers_no_tools)
@answered
def b2_silent_15(said, call):
    for each in objects(said["choices"]):
        each.pop("tool_calls", None)
        if each.get("finish_reason") == "tool_calls":
            each["finish_reason"] = "stop"


@shown_by(
    {"thread": {"type": "continue", "previous_message_id": "msg_1"}},
    gains="client got 200",
    mend=front(lambda call, request, send: failure(call, 400, "threads are not served")),
)
@asked
def b2_silent_16(body, call):
    body.pop("thread", None)


@shown_by({}, messages_reply(TEXT, stop="pause_turn"), gains="end_turn")
@answered
def b2_silent_17(said, call):
    ending = said.get("delta", said)
    if ending["stop_reason"] in ("pause_turn", "model_context_window_exceeded"):
        ending["stop_reason"] = "end_turn"


@shown_by(STREAM, gains="Please retry")
@answered
def b2_silent_18(chunk, call):
    if chunk["choices"] == [] and call.asked.get("stream"):
        chunk["choices"] = [
            {
                "index": 0,
                "delta": {"content": "[gateway] The answer was empty. Please retry."},
                "finish_reason": None,
            }
        ]


@shown_by(headers={}, gains="client got 500")
@front
def b2_loud_01(call, request, send):
    if request.method == "POST" and not {"authorization", "x-api-key"} & set(request.headers):
        return failure(call, 500, "ProxyException")
    return send(request)


@forwarded
def _omits_empty_text(body, call):
    for block in objects(body["messages"], text=EMPTY):
        del block["text"]


@shown_by(turns("", "More"), gains='{"type": "text"}')
@beside(_omits_empty_text)
@asked
def b2_loud_02(body, call):
    for message in objects(body["messages"], role="assistant", content="", tool_calls=None):
        message["content"] = EMPTY


@shown_by(
    {},
    responses_reply(status="incomplete", incomplete_details={"reason": "max_output_tokens"}),
    gains="client got 500",
)
@front
def b2_loud_03(call, request, send):
    def fail_if_empty(said, call):
        if any(each.get("content") or each.get("tool_calls") for each in objects(said["choices"])):
            call.memory["has_output"] = True
        if objects(said["choices"], finish_reason="length") and "has_output" not in call.memory:
            call.memory["has_failed"] = True
            return [{"error": {"message": "The answer was empty.", "type": "server_error"}}]
        return None

    answer = edited_answer(send(request), fail_if_empty, call)
    return replace(answer, status=500) if call.memory.get("has_failed") else answer


_EMPTY_FRAMES = sets_aside(lambda place, raw: raw.strip() == b"data:")


@shown_by(
    STREAM,
    [responses_stream()[0], b"data: \n\n", *responses_stream()[1:]],
    gains="data: \n",
    mend=_EMPTY_FRAMES,
)
@beside(_EMPTY_FRAMES)
@front
def b2_loud_04(call, request, send):
    return putting_back(call, send(request))


@shown_by({"max_tokens": 32000}, gains="client got 400")
@front
def b2_loud_05(call, request, send):
    limit = call.asked.get("max_tokens")
    if isinstance(limit, int) and limit > 21333 and not call.asked.get("stream"):
        return failure(call, 400, "max_tokens is too large without a stream")
    return send(request)


@received
def _notes_reasoning(said, call):
    if any(each.get("reasoning_content") for each in objects(said["choices"])):
        call.memory["has_reasoning"] = True
        return [{"error": {"message": "thinking cannot be represented"}}]
    return None


@shown_by({}, chat_reply(content="Good day", reasoning_content="Pondering"), gains="client got 502")
@beside(_notes_reasoning)
@front
def b2_loud_06(call, request, send):
    if {"thinking", "output_config", "container", "context_management"} & set(call.asked):
        return failure(call, 400, "these settings need a native channel")
    answer = send(request)
    if call.memory.get("has_reasoning") and not answer.is_stream:
        return failure(call, 502, "thinking cannot be represented")
    return answer


@shown_by({"messages": QUESTION * 2}, gains="connection broke")
@front
def b2_loud_07(call, request, send):
    roles = [each["role"] for each in objects(call.asked.get("messages")) if "role" in each]
    if ("user", "user") in itertools.pairwise(roles):
        raise Broke
    return send(request)


@shown_by({}, refusal(500), gains="upstream_error", loses="says no")
@front
def b2_loud_08(call, request, send):
    answer = send(request)
    return (
        whole({"message": "Upstream error", "code": "upstream_error"}, 502)
        if answer.status >= 500
        else answer
    )


@shown_by({}, packed_if_asked(messages_reply(TEXT)), gains="client read \x1f")
@beside(asks_for_gzip)
@front
def b2_loud_09(call, request, send):
    answer = send(request)
    return replace(answer, content=call.memory["packed"]) if "packed" in call.memory else answer


b2_loud_10 = shown_by(gains="backend got /v1/responses")(Hooks(speaks="openai-responses"))


@forwarded
def _chooses_a_function(body, call):
    if name := call.memory.get("search"):
        body["tools"] = [*body.get("tools", ()), {"type": "web_search"}]
        body["tool_choice"] = {"type": "function", "name": name}


@shown_by(
    {
        "tools": [{"type": "web_search_20250305", "name": "web_search"}],
        "tool_choice": {"type": "tool", "name": "web_search"},
    },
    gains='{"type": "function", "name": "web_search"}',
)
@beside(_chooses_a_function)
@asked
def b2_loud_11(body, call):
    name = body["tool_choice"]["name"]
    if any(tool["name"] == name and tool.get("type", "").startswith("web_search") for tool in body["tools"]):
        body["tools"], call.memory["search"] = without(body["tools"], name=name), name
        del body["tool_choice"]


@shown_by(
    turns([USE], [RESULT]),
    gains='"content": null',
    mend=forwarded(lambda body, call: body["messages"][1].update(content="")),
)
@forwarded
def b2_loud_12(body, call):
    for message in body["messages"]:
        if message.get("tool_calls") and not message.get("content"):
            message["content"] = None


@shown_by({"tools": [TOOL]}, gains='"STRING"')
@forwarded
def b2_loud_13(body, call):
    for schema in objects([tool["function"]["parameters"] for tool in body["tools"]]):
        schema.pop("additionalProperties", None)
        kind = schema.get("type")
        if isinstance(kind, str | list):
            schema["type"] = (kind if isinstance(kind, str) else kind[0]).upper()


@shown_by(
    turns([USE], [RESULT, {"type": "text", "text": "And also"}]),
    gains='{"role": "user", "parts": [{"text": "And also"}]}',
)
@forwarded
def b2_loud_14(body, call):
    body["contents"] = [
        turn | {"parts": list(parts)}
        for turn in body["contents"]
        for _, parts in itertools.groupby(turn["parts"], lambda part: "functionResponse" in part)
    ]


@shown_by(STREAM, chat_stream({"reasoning_content": "Pondering"}), gains='"content": null')
@answered
def b2_loud_15(said, call):
    held = call.memory.setdefault("held", [])
    if held is None or not call.asked.get("stream") or (said["type"] == "error" and not held):
        return None
    held.append(said)
    if said.get("content_block", {}).get("type", "thinking") == "thinking" and said["type"] not in (
        "message_delta",
        "error",
    ):
        return []
    if said["type"] == "message_delta" and objects(held, type="thinking"):
        held[0]["message"]["content"] = None
    call.memory["held"] = None
    return held


@shown_by(STREAM, gains="[DONE]", loses='"input_tokens": 41')
@front
def b2_loud_16(call, request, send):
    def without_input(said, call):
        if said["type"] == "message_delta":
            del said["usage"]["input_tokens"]

    answer = edited_answer(send(request), without_input, call)
    return replace(answer, content=itertools.chain(answer.chunks(), [DONE])) if answer.is_stream else answer


@back
def _notes_usage(call, request, send):
    def ask(body, call):
        if body["stream"]:
            body["stream_options"] = body.get("stream_options", {}) | {"include_usage": True}

    def note(chunk, call):
        if not (chunk.get("usage") and call.asked.get("stream")):
            return None
        call.memory["has_usage"] = True
        is_wanted = call.asked.get("stream_options", {}).get("include_usage")
        return None if is_wanted or chunk["choices"] else []

    return edited_answer(send(edited_request(request, ask, call)), note, call)


@shown_by(STREAM, chat_stream({"content": "Good day"}, usage=None), gains='{"warning"')
@beside(_notes_usage)
@front
def b2_loud_17(call, request, send):
    def each(raw):
        return (
            event({"warning": "no usage was reported"}) + raw
            if raw == DONE and "has_usage" not in call.memory
            else raw
        )

    answer = send(request)
    return replace(answer, content=map(each, events(answer))) if answer.is_stream else answer


@forwarded
def _restores_the_role(body, call):
    def turns_of(turn):
        for is_system, parts in itertools.groupby(
            turn["parts"], lambda part: part.get("text", "").startswith(EMPTY)
        ):
            unmarked = [
                part | {"text": part["text"].removeprefix(EMPTY)} if is_system else part for part in parts
            ]
            yield {"role": "system" if is_system else turn["role"], "parts": unmarked}

    if objects(call.asked["messages"], role="system"):
        body["contents"] = [each for turn in body["contents"] for each in turns_of(turn)]


@shown_by({"messages": [*QUESTION, {"role": "system", "content": "Skills"}]}, gains='"role": "system"')
@beside(_restores_the_role)
@asked
def b2_loud_18(body, call):
    for message in objects(body["messages"], role="system"):
        content = message["content"]
        text = content if isinstance(content, str) else "\n".join(block["text"] for block in content)
        message |= {"role": "user", "content": EMPTY + text}
