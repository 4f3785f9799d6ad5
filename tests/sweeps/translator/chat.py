"""Chat Completions, as a backend's dialect and as a client's."""

import json
import time

from . import anthropic, wire
from .pieces import Arguments, Call, Failure, NextChoice, Refusal, Stop, Text, Thought, Usage
from .wire import blocks, event, joined, of_type, present

_STOPS = {"length": "length", "content_filter": "filter"}
_CHOICES = {"auto": "auto", "any": "required", "none": "none"}
_DEFAULT_MAX_TOKENS = 8192
_WEB_SEARCH = {"type": "web_search_20250305", "name": "web_search"}
_FREE_TEXT = {"type": "object", "properties": {"input": {"type": "string"}}, "required": ["input"]}
"""A custom tool as a function."""
_MORE = """seed n frequency_penalty presence_penalty logprobs top_logprobs response_format verbosity metadata
    service_tier prompt_cache_key prompt_cache_retention""".split()  # noqa: SIM905

# As a backend's dialect.

key_headers, tool_name = wire.bearer, wire.short_name


def path(request):
    return "/v1/chat/completions"


def write_request(request):
    system = [{"role": "system", "content": _parts(request["system"])}] if request.get("system") else []
    schema = wire.output_schema(request)
    return present(
        model=request["model"],
        messages=[*system, *(each for message in request["messages"] for each in _messages(message))],
        tools=[_tool(tool) for tool in request.get("tools", ())],
        tool_choice=_tool_choice(request.get("tool_choice")),
        parallel_tool_calls=wire.parallel_calls(request),
        max_completion_tokens=request["max_tokens"],
        temperature=request.get("temperature"),
        top_p=request.get("top_p"),
        stop=request.get("stop_sequences", [])[:4],
        user=request.get("metadata", {}).get("user_id"),
        reasoning_effort=wire.effort(request),
        response_format=schema
        and {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema, "strict": True}},
        stream=request.get("stream"),
        stream_options={"include_usage": True} if request.get("stream") else None,
    )


def _tool(tool):
    function = present(description=tool.get("description"), strict=tool.get("strict"))
    function |= {"name": tool_name(tool["name"]), "parameters": tool["input_schema"]}
    return {"type": "function", "function": function}


def _tool_choice(choice):
    if choice and choice["type"] == "tool":
        return {"type": "function", "function": {"name": tool_name(choice["name"])}}
    return choice and _CHOICES[choice["type"]]


def _messages(message):
    content = blocks(message["content"])
    if message["role"] == "assistant":
        calls = [
            _call(call["id"], tool_name(call["name"]), json.dumps(call["input"]))
            for call in of_type(content, "tool_use")
        ]
        text, thinking = joined(content) or None, joined(content, "thinking") or None
        yield present(role="assistant", content=text, reasoning_content=thinking, tool_calls=calls)
        return
    moved = []  # A tool's message holds only text, so its images follow in a user turn.
    for result in of_type(content, "tool_result"):
        texts = _parts(of_type(result.get("content"), "text"))
        yield {"role": "tool", "tool_call_id": result["tool_use_id"], "content": texts or ""}
        moved += of_type(result.get("content"), "image", "document")
    if rest := moved + [block for block in content if block["type"] != "tool_result"]:
        yield {"role": message["role"], "content": _parts(rest)}


def _call(call_id, name, arguments):
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}


def _parts(content):
    return [_part(block) for block in blocks(content)]


def _part(block):
    match block:
        case {"type": "text", "text": text} | {"type": "document", "source": {"type": "text", "data": text}}:
            return {"type": "text", "text": text}
        case {"type": "image", "source": source}:
            return {"type": "image_url", "image_url": {"url": wire.url_of(source)}}
        case {"type": "document", "source": {"type": "base64"} as source}:
            file = {"filename": block.get("title", "document.pdf"), "file_data": wire.url_of(source)}
            return {"type": "file", "file": file}
    raise wire.unknown(block)


def read_reply(body):
    choice = body["choices"][0]
    message = choice.get("message", {})
    calls = [call | {"index": index} for index, call in enumerate(message.get("tool_calls") or ())]
    whole = body | {"choices": [choice | {"delta": message | {"tool_calls": calls}}]}
    return _read_chunk(whole, _Calls())


def read_stream(lines):
    calls = _Calls()
    for payload in wire.payloads(lines):
        yield from _read_chunk(payload, calls)


class _Calls:
    """Follows calls as servers send them: with a late or repeated name, with no id, or all at one index."""

    def __init__(self):
        self.at_index, self.ids = {}, set()

    def read(self, fragment):
        index, given, function = fragment.get("index"), fragment.get("id"), fragment.get("function") or {}
        call = self.at_index.get(index)
        if call is None or (given and given != call["id"] and function.get("name")):
            call = self.at_index[index] = {"id": given, "block": object(), "is_named": False}
        if function.get("name") and not call["is_named"]:
            call_id = call["id"] if call["id"] and call["id"] not in self.ids else wire.new_id("call_")
            call["is_named"] = True
            self.ids.add(call_id)
            yield Call(call["block"], call_id, function["name"])
        if function.get("arguments"):
            given = function["arguments"]
            yield Arguments(call["block"], given if isinstance(given, str) else json.dumps(given))


def _read_chunk(chunk, calls):
    if "error" in chunk:
        yield wire.openai_failure(chunk["error"])
        return
    for choice in chunk.get("choices", ())[:1]:
        delta = choice.get("delta", {})
        yield Thought(delta.get("reasoning_content") or delta.get("reasoning") or "")
        yield Text(delta.get("content") or "")
        yield Refusal(delta.get("refusal") or "")
        for fragment in delta.get("tool_calls") or ():
            yield from calls.read(fragment)
        if choice.get("finish_reason") == "error":
            raise ValueError("the model failed")
        if choice.get("finish_reason"):
            yield Stop(_STOPS.get(choice["finish_reason"], "end"))
    if usage := chunk.get("usage"):
        yield wire.openai_usage(usage, "prompt_tokens", "completion_tokens")


# As a client's dialect.


def read_request(body):
    wire.require(isinstance(body.get("messages"), list), "messages: a list is required")
    body = _modern({key: value for key, value in body.items() if value is not None})
    messages, system = [_read_message(message) for message in body["messages"]], []
    while messages and messages[0]["role"] == "system":
        system += messages.pop(0)["content"]
    if system and not messages:  # Claude and Gemini take no system prompt alone
        messages = [{"role": "user", "content": [{"type": "text", "text": "Begin."}]}]
    level, stop = body.get("reasoning_effort"), body.get("stop")
    schema = body.get("response_format", {}).get("json_schema", {}).get("schema")
    request = present(
        model=body["model"],
        system=system,
        messages=messages,
        tools=[*map(_read_tool, body.get("tools", ())), *[_WEB_SEARCH] * ("web_search_options" in body)],
        tool_choice=_read_tool_choice(body),
        max_tokens=body.get("max_completion_tokens", body.get("max_tokens", _DEFAULT_MAX_TOKENS)),
        temperature=body.get("temperature"),
        top_p=body.get("top_p"),
        stop_sequences=[stop] if isinstance(stop, str) else stop,
        metadata=present(user_id=body.get("safety_identifier", body.get("user"))),
        thinking={"type": "disabled"} if level == "none" else None,
        output_config=present(
            effort={"none": None, "minimal": "low"}.get(level, level),
            format=schema and {"type": "json_schema", "schema": schema},
        ),
        stream=body.get("stream"),
        more={key: body[key] for key in _MORE if key in body}
        | {"has_no_limit": not body.keys() & {"max_completion_tokens", "max_tokens"}}
        | _allowed(body.get("tool_choice")),
    )
    return anthropic.check(request)


def _allowed(choice):
    tools = choice.get("allowed_tools", {}).get("tools", ()) if isinstance(choice, dict) else ()
    return present(allowed=[tool["function"]["name"] for tool in tools])


def _modern(body):
    """With functions of the old kind as tools."""
    messages = []
    for index, message in enumerate(body["messages"]):
        if call := message.get("function_call"):
            message = message | {"tool_calls": [_call(f"call_{index}", call["name"], call["arguments"])]}
        elif message["role"] == "function":
            message = message | {"role": "tool", "tool_call_id": f"call_{index - 1}"}
        messages.append(message)
    tools = [*body.get("tools", ()), *({"function": each} for each in body.get("functions", ()))]
    if isinstance(choice := body.get("function_call"), dict):
        body = body | {"tool_choice": {"type": "function", "function": choice}}
    return body | {"messages": messages, "tools": tools}


def _read_tool(tool):
    if custom := tool.get("custom"):
        function = present(name=custom["name"], description=custom.get("description"))
        return function | {"input_schema": _FREE_TEXT, "more": {"custom": custom}}
    function = tool["function"]
    return present(
        name=function.get("name"),
        description=function.get("description"),
        input_schema=function.get("parameters") or {"type": "object"},
        strict=function.get("strict"),
        cache_control=tool.get("cache_control"),
    )


def _read_tool_choice(body):
    serial = {"disable_parallel_tool_use": True} if body.get("parallel_tool_calls") is False else {}
    match body.get("tool_choice", "auto" if serial else None):
        case None:
            return None
        case "none":
            return {"type": "none"}
        case {"type": "function", "function": {"name": name}} | {"custom": {"name": name}}:
            return {"type": "tool", "name": name} | serial
        case {"allowed_tools": {"mode": mode}} | mode:
            return {"type": {"auto": "auto", "required": "any"}[mode]} | serial


def _read_message(message):
    refusal = message.get("refusal") and [{"type": "refusal", "refusal": message["refusal"]}]
    content = [_read_part(part) for part in blocks(message.get("content") or refusal or None)]
    if thinking := message.get("reasoning_content"):
        content.insert(0, {"type": "thinking", "thinking": thinking, "more": {"is_unsigned": True}})
    if message["role"] == "tool":
        result = {"type": "tool_result", "tool_use_id": message["tool_call_id"], "content": content}
        return {"role": "user", "content": [result | present(cache_control=message.get("cache_control"))]}
    for call in message.get("tool_calls") or ():
        if "custom" in call:
            said = call["custom"] | {"input": {"input": call["custom"]["input"]}, "more": {"is_custom": True}}
        else:
            function = call["function"]
            said = {"name": function["name"], "input": json.loads(function["arguments"] or "{}")}
        content.append({"type": "tool_use", "id": call["id"], **said})
    return {"role": "system" if message["role"] == "developer" else message["role"], "content": content}


def _read_part(part):
    match part:
        case {"type": "text", "text": text}:
            block = {"type": "text", "text": text}
        case {"type": "refusal", "refusal": text}:
            block = {"type": "text", "text": text, "more": {"is_refusal": True}}
        case {"type": "image_url", "image_url": {"url": url} as image}:
            block = present(type="image", source=_read_source(url), more=present(detail=image.get("detail")))
        case {"type": "input_audio", "input_audio": {"data": data, "format": kind}}:
            source = {"type": "base64", "media_type": f"audio/{kind}", "data": data}
            block = {"type": "audio", "source": source}
        case {"type": "file", "file": {"file_id": file_id}}:
            block = {"type": "file_id", "file_id": file_id}
        case {"type": "file", "file": {"file_data": url} as file}:
            block = present(type="document", source=_read_source(url), title=file.get("filename"))
        case _:
            raise wire.unknown(part)
    marked = {"type": "ephemeral"} if "prompt_cache_breakpoint" in part else None
    return block | present(cache_control=part.get("cache_control", marked))


def _read_source(url):
    if not url.startswith("data:"):
        return {"type": "url", "url": url}
    media_type, _, data = url.removeprefix("data:").partition(";base64,")
    return {"type": "base64", "media_type": media_type, "data": data}


def write_error(status, message):
    kind = "server_error" if status >= 500 else "invalid_request_error"
    return {"error": {"message": message, "type": kind, "param": None, "code": None}}


def write_reply(pieces, asked):
    choices, usage = [[]], Usage()
    for piece in pieces:
        if isinstance(piece, NextChoice):
            choices.append([])
        usage = piece if isinstance(piece, Usage) else usage
        choices[-1].append(piece)
    written = [_choice(index, each) for index, each in enumerate(choices)]
    custom = {tool["custom"]["name"] for tool in asked.get("tools") or () if "custom" in tool}
    for call in (call for choice in written for call in choice["message"].get("tool_calls", ())):
        if call["function"]["name"] in custom:
            function = call.pop("function")
            text = json.loads(function["arguments"])["input"]
            call |= {"type": "custom", "custom": {"name": function["name"], "input": text}}
    return _envelope("chat.completion", asked) | {"choices": written, "usage": _usage(usage)}


def _choice(index, pieces):
    answer, message, calls = _Answer(), {"role": "assistant", "content": None}, []
    for delta in filter(None, map(answer.delta, pieces)):
        for call in delta.pop("tool_calls", ()):
            if "id" in call:
                calls.append(_call(call["id"], call["function"]["name"], ""))
            calls[call["index"]]["function"]["arguments"] += call["function"]["arguments"]
        message |= {key: (message.get(key) or "") + text for key, text in delta.items()}
    return {"index": index, "message": message | present(tool_calls=calls), "finish_reason": answer.finish()}


def write_stream(pieces, asked):
    answer, envelope = _Answer(), _envelope("chat.completion.chunk", asked)

    def chunk(delta, finish=None):
        return event(envelope | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]})

    yield chunk({"role": "assistant"})
    for piece in pieces:
        if isinstance(piece, Failure):
            yield event(write_error(piece.status, piece.message))
            return
        if delta := answer.delta(piece):
            yield chunk(delta)
    yield chunk({}, answer.finish())
    if asked.get("stream_options", {}).get("include_usage"):
        yield event(envelope | {"choices": [], "usage": _usage(answer.usage)})
    yield b"data: [DONE]\n\n"


class _Answer:
    def __init__(self):
        self.calls, self.stop, self.usage = [], "end", Usage()

    def delta(self, piece):
        match piece:
            case Text() if piece.text:
                return {"refusal" if isinstance(piece, Refusal) else "content": piece.text}
            case Thought() if piece.text:
                return {"reasoning_content": piece.text}
            case Call():
                self.calls.append(piece.block)
                return {"tool_calls": [{"index": len(self.calls) - 1, **_call(piece.id, piece.name, "")}]}
            case Arguments():
                more = {"index": self.calls.index(piece.block), "function": {"arguments": piece.text}}
                return {"tool_calls": [more]}
            case Stop():
                self.stop = piece.reason
            case Usage():
                self.usage = piece
        return None

    def finish(self):
        usual = "tool_calls" if self.calls else "stop"
        return {"length": "length", "filter": "content_filter"}.get(self.stop, usual)


def _envelope(kind, asked):
    created = int(time.time())
    return {"id": wire.new_id("chatcmpl-"), "object": kind, "created": created, "model": asked["model"]}


def _usage(usage):
    return {
        "prompt_tokens": usage.input,
        "completion_tokens": usage.output,
        "total_tokens": usage.input + usage.output,
        "prompt_tokens_details": {"cached_tokens": usage.cache_read, "cache_write_tokens": usage.cache_write},
        "completion_tokens_details": {"reasoning_tokens": usage.reasoning},
    }
