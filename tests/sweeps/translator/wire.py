"""What several dialects share."""

import base64
import copy
import hashlib
import itertools
import json
import re
import uuid

from .pieces import Failure, Refused, Usage

_OPENAI_NAME_LIMIT = 64
_PLAIN_NAME = re.compile(r"[a-zA-Z0-9_.-]{1,64}")


def present(**fields):
    return {name: value for name, value in fields.items() if value not in (None, [], {})}


def require(condition, message):
    if not condition:
        raise Refused(message)


def new_id(prefix):
    return prefix + uuid.uuid4().hex[:24]


def bearer(key):
    return {"authorization": f"Bearer {key}"}


def short_name(name):
    """A tool's name within OpenAI's limit."""
    if len(name) <= _OPENAI_NAME_LIMIT:
        return name
    return f"{name[: _OPENAI_NAME_LIMIT - 9]}_{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def openai_usage(usage, sent, received):
    """Chat and Responses differ only in the names of the two totals."""
    cache, output = (usage.get(f"{name}_details") or {} for name in (sent, received))
    read, written = cache.get("cached_tokens", 0), cache.get("cache_write_tokens", 0)
    return Usage(usage[sent], usage.get(received, 0), read, written, output.get("reasoning_tokens", 0))


def openai_failure(error):
    is_refusal = error.get("code") in (400, "context_length_exceeded")
    return Failure(error["message"], 400 if is_refusal else 500)


def event(payload, name=None):
    return ((f"event: {name}\n" if name else "") + f"data: {json.dumps(payload)}\n\n").encode()


def payloads(lines):
    """The JSON of each server-sent event."""
    data = []
    for line in itertools.chain(lines, [b""]):
        line = line.rstrip(b"\r\n")
        if line.startswith(b"data:"):
            data.append(line[5:].removeprefix(b" "))
        elif not line and data:
            if data not in ([b"[DONE]"], [b""]):
                yield json.loads(b"\n".join(data))
            data = []


def error_message(raw):
    try:
        body = json.loads(raw)
        error = body["error"] if "error" in body else body["message"]
        return error if isinstance(error, str) else error["message"]
    except (ValueError, LookupError, TypeError):
        return raw.decode(errors="replace")


# The rest reads a request in the shape of Messages.


def blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else list(content or ())


def of_type(content, *types):
    return [block for block in blocks(content) if block["type"] in types]


def joined(content, kind="text"):
    return "\n\n".join(block[kind] for block in of_type(content, kind))


def more(holder):
    return holder.get("more", {})


def narrowed(request):
    """For Anthropic: without `more`, and without reasoning that it has not signed."""

    def plain(holder):
        return {key: value for key, value in holder.items() if key != "more"}

    def content(given):
        if isinstance(given, str):
            return given
        for block in given:
            if block["type"] in ("audio", "file_id"):
                raise unknown(block)
        kept = (plain(block) for block in given if not more(block).get("is_unsigned"))
        return [b | {"content": content(b["content"])} if b.get("content") else b for b in kept]

    tools = present(tools=list(map(plain, request.get("tools", ()))))
    messages = [each | {"content": content(each["content"])} for each in request["messages"]]
    system = present(system=content(request.get("system", "")) or None)
    return plain(request) | system | tools | {"messages": messages}


def for_claude(request):
    """Without the schemas and the last turn that Claude refuses, in whichever dialect it is called."""
    request = copy.deepcopy(request)
    for schema in (tool["input_schema"] for tool in request.get("tools", ()) if "input_schema" in tool):
        schema.pop("anyOf", None)
        names = schema.get("properties", ())
        require(all(map(_PLAIN_NAME.fullmatch, names)), "input_schema: Claude takes no such parameter name")
    for member in (output_schema(request) or {}).get("properties", {}).values():
        member.pop("maximum", None)
    last = request["messages"][-1]
    if last["role"] == "assistant" and of_type(blocks(last["content"])[-1:], "text"):
        request["messages"].append({"role": "user", "content": [{"type": "text", "text": "Go on."}]})
    return request


def max_tokens(request):
    """The client's own limit, not the one that Messages cannot do without."""
    return None if more(request).get("has_no_limit") else request["max_tokens"]


def flattened(request):
    """For other vendors: search results and documents of blocks as texts, results in the calls' order."""
    order = list(call_names(request))

    def flat(content):
        for block in blocks(content):
            match block:
                case {"type": "search_result", "content": inner} | {"source": {"content": inner}}:
                    yield from blocks(inner)
                case {"type": "tool_result"}:
                    yield block | {"content": list(flat(block.get("content")))}
                case _:
                    yield block

    def place(block):
        return order.index(block["tool_use_id"]) if block.get("tool_use_id") in order else len(order)

    messages, names = [], {}
    for message in request["messages"]:
        content = list(flat(message["content"]))
        names |= {call["id"]: call["name"] for call in of_type(content, "tool_use")}
        for result in of_type(content, "tool_result"):
            result["name"] = names.get(result["tool_use_id"])  # a later call may take the id again
        if messages and of_type(content, "tool_result") and of_type(messages[-1]["content"], "tool_result"):
            content = messages.pop()["content"] + content
        messages.append(message | {"content": sorted(content, key=place)})
    return request | {"messages": messages}


def call_names(request):
    calls = (block for message in request["messages"] for block in of_type(message["content"], "tool_use"))
    return {call["id"]: call["name"] for call in calls}


def base64_of(source):
    return base64.b64encode(source["data"].encode()).decode() if source["type"] == "text" else source["data"]


def url_of(source):
    if source["type"] == "url":
        return source["url"]
    return f"data:{source['media_type']};base64,{base64_of(source)}"


def output_schema(request):
    return (request.get("output_config", {}).get("format") or {}).get("schema")


def effort(request):
    """The request's reasoning as one of OpenAI's levels, if it has any."""
    thinking = request.get("thinking", {})
    if level := request.get("output_config", {}).get("effort"):
        return level
    if budget := thinking.get("budget_tokens"):
        return "low" if budget < 4096 else "medium" if budget < 16384 else "high"
    return {"disabled": "none", "adaptive": "medium"}.get(thinking.get("type"))


def shows_thinking(request):
    thinking = request.get("thinking", {})
    return thinking.get("type") in ("enabled", "adaptive") and thinking.get("display") != "omitted"


def parallel_calls(request):
    return False if request.get("tool_choice", {}).get("disable_parallel_tool_use") else None


def unknown(block):
    return Refused(f"a block of type {block['type']!r} cannot be translated here")
