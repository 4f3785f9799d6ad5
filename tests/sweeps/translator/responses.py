"""Responses, as a backend's dialect."""

import itertools
import json

from . import wire
from .pieces import Arguments, Call, Refusal, Stop, Text, Thought
from .wire import blocks, joined, present

_CHOICES = {"auto": "auto", "any": "required", "none": "none"}
_PARTS = ("text", "image", "document", "file_id")
_STOPS = {"max_output_tokens": "length", "content_filter": "filter"}
_AS_IN_CHAT = ("top_logprobs", "metadata", "service_tier", "prompt_cache_key", "prompt_cache_retention")
_SIGNED = "responses:"
"""Opens a signature that holds an item's id and its encrypted content. No other is sent to the backend."""

key_headers, tool_name = wire.bearer, wire.short_name


def path(request):
    return "/v1/responses"


def write_request(request):
    system = [{"role": "system", "content": request["system"]}] if request.get("system") else []
    more, effort = wire.more(request), wire.effort(request)
    messages = (*system, *request["messages"])
    custom = {b["id"] for m in messages for b in blocks(m["content"]) if wire.more(b).get("is_custom")}
    thinks = request.get("thinking", {}).get("type") in ("enabled", "adaptive")
    return present(
        model=request["model"],
        input=[item for message in messages for item in _items(message, custom)],
        tools=[_tool(tool) for tool in request.get("tools", ())],
        tool_choice=_tool_choice(request.get("tool_choice"), more.get("allowed"), request.get("tools", ())),
        parallel_tool_calls=wire.parallel_calls(request),
        max_output_tokens=wire.max_tokens(request),
        temperature=request.get("temperature"),
        top_p=request.get("top_p"),
        user=request.get("metadata", {}).get("user_id"),
        reasoning=present(effort=effort, summary="auto" if wire.shows_thinking(request) else None),
        include=["reasoning.encrypted_content"] * thinks
        + ["message.output_text.logprobs"] * bool(more.get("logprobs")),
        text=present(format=_format(request), verbosity=more.get("verbosity")),
        **{key: more.get(key) for key in _AS_IN_CHAT},
        stream=request.get("stream"),
        store=False,
    )


def _format(request):
    if given := wire.more(request).get("response_format"):
        return {"type": given["type"], **given.get("json_schema", {})}
    schema = wire.output_schema(request)
    return schema and {"type": "json_schema", "name": "answer", "schema": schema, "strict": True}


def _tool(tool):
    if custom := wire.more(tool).get("custom"):
        form = custom.get("format", {"type": "text"})
        return custom | {"type": "custom", "format": {"type": form["type"], **form.get("grammar", {})}}
    if tool.get("type", "").startswith("web_search"):
        return present(type="web_search", user_location=tool.get("user_location"))
    if tool.get("type", "").startswith("code_execution"):
        return {"type": "code_interpreter", "container": {"type": "auto"}}
    return present(
        type="function",
        name=tool_name(tool["name"]),
        description=tool.get("description"),
        parameters=tool["input_schema"],
        strict=tool.get("strict", False),
    )


def _tool_choice(choice, allowed, offered):
    if (
        choice
        and choice["type"] == "tool"
        and len(offered) == 1
        and _tool(offered[0])["type"] == "web_search"
    ):
        return "required"
    if allowed:
        tools = [{"type": "function", "name": tool_name(name)} for name in allowed]
        return {"type": "allowed_tools", "mode": _CHOICES[choice["type"]], "tools": tools}
    if choice and choice["type"] == "tool":
        return {"type": "function", "name": tool_name(choice["name"])}
    return choice and _CHOICES[choice["type"]]


def _items(message, custom):
    """`custom` are the ids of the calls to custom tools."""
    role, content = message["role"], blocks(message["content"])
    for is_part, run in itertools.groupby(content, lambda b: b["type"] in _PARTS):
        if not is_part:
            items = (_item(block, custom) for block in run if block["type"] != "redacted_thinking")
            yield from (item for item in items if item.get("summary") != [] or "encrypted_content" in item)
        elif role == "assistant":
            yield _said(list(run))
        else:
            yield {"role": role, "content": [_part(block) for block in run]}


def _said(texts):
    if not any(wire.more(text).get("is_refusal") for text in texts):
        return {"role": "assistant", "content": joined(texts)}
    parts = [
        {"type": "refusal", "refusal": text["text"]}
        if wire.more(text).get("is_refusal")
        else {"type": "output_text", "text": text["text"], "annotations": []}
        for text in texts
    ]
    item = {"type": "message", "id": wire.new_id("msg_"), "status": "completed"}
    return item | {"role": "assistant", "content": parts}


def _item(block, custom):
    match block["type"]:
        case "tool_use" if block["id"] in custom:
            call = {"call_id": block["id"], "name": block["name"], "input": block["input"]["input"]}
            return {"type": "custom_tool_call", **call}
        case "tool_use":
            name, arguments = tool_name(block["name"]), json.dumps(block["input"])
            return {"type": "function_call", "call_id": block["id"], "name": name, "arguments": arguments}
        case "tool_result":
            output = [
                _part(each) for each in blocks(block.get("content")) if each["type"] != "tool_reference"
            ]
            kind = "custom_tool_call_output" if block["tool_use_id"] in custom else "function_call_output"
            return {"type": kind, "call_id": block["tool_use_id"], "output": output or ""}
        case "thinking":
            summary = [{"type": "summary_text", "text": block["thinking"]}] if block["thinking"] else []
            item = {"type": "reasoning", "summary": summary}
            if block.get("signature", "").startswith(_SIGNED):
                _, item["id"], item["encrypted_content"] = block["signature"].split(":", 2)
            return item
    raise wire.unknown(block)


def _part(block):
    match block:
        case {"type": "text", "text": text}:
            return {"type": "input_text", "text": text}
        case {"type": "image", "source": source}:
            detail = wire.more(block).get("detail", "auto")
            return {"type": "input_image", "image_url": wire.url_of(source), "detail": detail}
        case {"type": "file_id", "file_id": file_id}:
            return {"type": "input_file", "file_id": file_id}
        case {"type": "document", "source": {"url": url}}:
            return {"type": "input_file", "file_url": url}
        case {"type": "document", "source": {"type": "base64" | "text"} as source}:
            name = block.get("title", "document.txt" if source["type"] == "text" else "document.pdf")
            return {"type": "input_file", "filename": name, "file_data": wire.url_of(source)}
    raise wire.unknown(block)


def read_reply(body):
    for index, item in enumerate(body["output"]):
        yield from _image(item, index)
        if item["type"] == "function_call":
            yield Call(index, item["call_id"], item["name"])
            yield Arguments(index, item["arguments"])
        elif item["type"] == "reasoning":
            parts = (*item["summary"], *(item.get("content") or ()))
            yield Thought("\n\n".join(part["text"] for part in parts), index, _signature(item))
        elif item["type"] == "message":
            for place, part in enumerate(item["content"]):
                yield Text(part.get("text", ""), (index, place))
                yield Refusal(part.get("refusal", ""), (index, place))
    yield from _ending(body)


def read_stream(lines):
    has_deltas, has_items = set(), False
    for payload in wire.payloads(lines):
        index, item = payload.get("output_index"), payload.get("item", {})
        has_items = has_items or bool(item)
        match payload["type"].removeprefix("response."):
            case "output_item.added" if item["type"] == "function_call":
                yield Call(index, item["call_id"], item["name"])
            case "function_call_arguments.delta":
                has_deltas.add(index)
                yield Arguments(index, payload["delta"])
            case "output_item.done" if item["type"] in ("function_call", "message"):
                yield from () if index in has_deltas else _whole(item, index)
            case "output_text.delta":
                has_deltas.add(index)
                yield Text(payload["delta"], (index, payload["content_index"]))
            case "refusal.delta":
                yield Refusal(payload["delta"], (index, payload["content_index"]))
            case "reasoning_summary_text.delta" | "reasoning_text.delta":
                yield Thought(payload["delta"], index)
            case "output_item.done" if item["type"] == "reasoning":
                yield Thought("", index, _signature(item))
            case "output_item.done":
                yield from _image(item, index)
            case "completed" | "incomplete" if not has_items:
                yield from read_reply(payload["response"])
            case "completed" | "incomplete":
                yield from _ending(payload["response"])
            case "failed":
                yield wire.openai_failure(payload["response"]["error"])
            case "error":
                yield wire.openai_failure(payload.get("error", payload))


def _whole(item, index):
    """Of an item that had no deltas."""
    if item["type"] == "function_call":
        return [Arguments(index, item["arguments"])]
    return [Text(part.get("text", ""), (index, n)) for n, part in enumerate(item["content"])]


def _image(item, index):
    """No client has a place for it, so it goes as text."""
    if item["type"] == "image_generation_call":
        yield Text(f"data:image/png;base64,{item['result']}", index)


def _signature(item):
    return f"{_SIGNED}{item['id']}:{item['encrypted_content']}" if item.get("encrypted_content") else ""


def _ending(response):
    yield Stop(_STOPS.get((response.get("incomplete_details") or {}).get("reason"), "end"))
    if response.get("usage"):
        yield wire.openai_usage(response["usage"], "input_tokens", "output_tokens")
