"""/api/chat, as a backend's dialect."""

import json

from . import wire
from .pieces import Arguments, Call, Failure, Stop, Text, Thought, Usage
from .wire import blocks, joined, of_type, present

key_headers = wire.bearer


def path(request):
    return "/api/chat"


def tool_name(name):
    return name


def write_request(request):
    system = [{"role": "system", "content": request["system"]}] if request.get("system") else []
    more, effort = wire.more(request), wire.effort(request)
    is_json = more.get("response_format", {}).get("type") == "json_object"
    return present(
        model=request["model"],
        messages=[each for message in (*system, *request["messages"]) for each in _messages(message)],
        tools=[_tool(tool) for tool in request.get("tools", ())],
        format="json" if is_json else wire.output_schema(request),
        logprobs=more.get("logprobs"),
        top_logprobs=more.get("top_logprobs"),
        think=effort and effort != "none",
        options=present(
            num_predict=wire.max_tokens(request),
            **{key: more.get(key) for key in ("seed", "frequency_penalty", "presence_penalty")},
            temperature=request.get("temperature"),
            top_p=request.get("top_p"),
            top_k=request.get("top_k"),
            stop=request.get("stop_sequences"),
        ),
        stream=request.get("stream", False),
    )


def _tool(tool):
    function = present(
        name=tool["name"], description=tool.get("description"), parameters=tool["input_schema"]
    )
    return {"type": "function", "function": function}


def _messages(message):
    for result in of_type(message["content"], "tool_result"):
        yield _message("tool", result.get("content")) | {"tool_name": result["name"]}
    if rest := [block for block in blocks(message["content"]) if block["type"] != "tool_result"]:
        yield _message(message["role"], rest)


def _message(role, content):
    """A plain-text document becomes text. A PDF has no place."""
    texts = [
        block["text"] if block["type"] == "text" else block["source"]["data"]
        for block in of_type(content, "text", "document")
        if block["type"] == "text" or block["source"]["type"] == "text"
    ]
    calls = of_type(content, "tool_use")
    return present(
        role=role,
        content="\n\n".join(texts),
        thinking=joined(content, "thinking") or None,
        images=[block["source"]["data"] for block in of_type(content, "image")],
        tool_calls=[{"function": {"name": call["name"], "arguments": call["input"]}} for call in calls],
    )


def read_reply(body):
    if "error" in body:
        yield Failure(body["error"])
        return
    message = body["message"]
    yield Thought(message.get("thinking", ""))
    yield Text(message.get("content", ""))
    for call in message.get("tool_calls", ()):
        call_id = call.get("id") or wire.new_id("call_")
        yield Call(call_id, call_id, call["function"]["name"])
        yield Arguments(call_id, json.dumps(call["function"]["arguments"]))
    if body["done"]:
        yield Stop("length" if body.get("done_reason") == "length" else "end")
        yield Usage(body.get("prompt_eval_count", 0), body.get("eval_count", 0))


def read_stream(lines):
    for line in filter(bytes.strip, lines):
        yield from read_reply(json.loads(line))
