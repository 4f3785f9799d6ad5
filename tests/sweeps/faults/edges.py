"""Faults that a short, empty or otherwise spelled turn sets off, and keys and errors in the wrong form."""

import json

from .kinds import _answer_edited, _forwarding


def _parts_of(message):
    return message["content"] if isinstance(message.get("content"), list) else []


def reads_only_strings(call, step):
    for message in call.body["messages"][1:]:
        if message["role"] in ("assistant", "system") and _parts_of(message):
            message["content"] = ""
    return step(call)


def skips_single_characters(call, step):
    call.body["messages"] = [each for each in call.body["messages"] if each.get("content") != "?"]
    return step(call)


def keeps_empty_texts(call, step):
    texts = [part.get("text") for each in call.body["messages"] for part in _parts_of(each)]
    if "" in (*texts, *(each.get("content") for each in call.body["messages"])):
        call.edits.append(lambda body: body["messages"][0]["content"].append({"type": "text", "text": ""}))
    return step(call)


def knows_no_betas(call, step):
    for name in ("mcp_servers", "fallbacks", "resumption"):
        call.body.pop(name, None)
    call.body["tools"] = [tool for tool in call.body.get("tools", ()) if tool.get("name") != "advisor"]
    return step(call)


def knows_no_mcp_blocks(call, step):
    for message in filter(_parts_of, call.body["messages"]):
        message["content"] = [each for each in message["content"] if not each["type"].startswith("mcp_")]
    return step(call)


def never_flushes_a_short_answer(call, step):
    return _answer_edited(call, step, rb'"(4|Yes\.)"', b'""')


def blames_itself_for_a_refusal(call, step):
    return _answer_edited(call, step, b"invalid_request_error", b"api_error")


def answers_a_refusal_with_a_502(call, step):
    answer = step(call)
    return call.error(502, "the backend failed") if b'"error"' in answer.body else answer


def takes_any_200_for_an_answer(call, step):
    answer = step(call)
    if answer.status == 200 and b'"error"' not in answer.body:
        return answer
    choice = {"index": 0, "message": {"role": "assistant", "content": None}, "finish_reason": "stop"}
    if not call.body.get("stream"):
        return call.answer({"choices": [choice]})
    chunk = {"choices": [{"index": 0, "delta": choice["message"], "finish_reason": "stop"}]}
    answer.status, answer.headers = 200, {"content-type": "text/event-stream"}
    answer.body = f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n".encode()
    return answer


def adds_a_bearer_token(call, step):
    call.headers["authorization"] = f"Bearer {call.key}"
    return step(call)


def leaves_out_the_scheme(call, step):
    call.headers["authorization"] = call.key
    return step(call)


def gives_the_key_a_scheme(call, step):
    call.headers["x-api-key"] = f"Bearer {call.key}"
    return step(call)


@_forwarding
def gives_every_claude_a_temperature(body):
    body["temperature"] = 0.5


@_forwarding
def leaves_out_empty_properties(body):
    for schema in (tool["parameters"] for tool in body.get("tools", ())):
        if not schema["properties"]:
            del schema["properties"]
