"""generateContent, as a backend's dialect."""

import json
import mimetypes

from . import wire
from .pieces import Arguments, Call, Failure, NextChoice, Stop, Text, Thought, Usage
from .wire import blocks, joined, of_type, present

_MODES = {"auto": "AUTO", "any": "ANY", "tool": "ANY", "none": "NONE"}
_STOPS = {"STOP": "end", "MAX_TOKENS": "length"}
_BUDGETS = {"low": 1024, "medium": 8192}
_LARGEST_BUDGET = 24576
_signatures = {}
"""By call id. No client has a place for the signature on a call, and the backend wants it back."""


def path(request):
    action = "streamGenerateContent?alt=sse" if request.get("stream") else "generateContent"
    return f"/v1beta/models/{request['model']}:{action}"


def key_headers(key):
    return {"x-goog-api-key": key}


def tool_name(name):
    return name


def write_request(request):
    choice, schema, more = request.get("tool_choice"), wire.output_schema(request), wire.more(request)
    is_json = schema or more.get("response_format", {}).get("type") == "json_object"
    tools = [
        present(
            name=each["name"], description=each.get("description"), parametersJsonSchema=each["input_schema"]
        )
        for each in request.get("tools", ())
        if each.get("name") != "code_execution"
    ]
    return present(
        systemInstruction=present(parts=_parts(request.get("system"))),
        contents=[
            {"role": "model" if each["role"] == "assistant" else "user", "parts": parts}
            for each in request["messages"]
            if (parts := _parts(each["content"]))
        ],
        tools=[{"functionDeclarations": tools}] * bool(tools)
        + [{"codeExecution": {}}] * (len(tools) < len(request.get("tools", ()))),
        toolConfig=tools and choice and {"functionCallingConfig": _calling(choice, more.get("allowed"))},
        generationConfig=present(
            maxOutputTokens=wire.max_tokens(request),
            seed=more.get("seed"),
            candidateCount=more.get("n"),
            temperature=request.get("temperature"),
            topP=request.get("top_p"),
            topK=request.get("top_k"),
            stopSequences=request.get("stop_sequences"),
            responseMimeType="application/json" if is_json else None,
            responseJsonSchema=schema,
            thinkingConfig=_thinking(request),
        ),
    )


def _calling(choice, allowed):
    names = [choice["name"]] if "name" in choice else allowed
    mode = "VALIDATED" if names and choice["type"] == "auto" else _MODES[choice["type"]]
    return present(mode=mode, allowedFunctionNames=names)


def _thinking(request):
    thinking, level = request.get("thinking", {}), request.get("output_config", {}).get("effort")
    if thinking.get("type") == "disabled":
        return {"thinkingBudget": 0}
    budget = thinking.get("budget_tokens") or (level and _BUDGETS.get(level, _LARGEST_BUDGET))
    return present(thinkingBudget=budget, includeThoughts=wire.shows_thinking(request) or None)


def _parts(content):
    """Before Gemini 3 a result holds no media, so they follow the results."""
    results = of_type(content, "tool_result")
    moved = [block for result in results for block in of_type(result.get("content"), "image", "document")]
    rest = [block for block in blocks(content) if block["type"] not in ("tool_result", "redacted_thinking")]
    rest = [block for block in rest if block.get("thinking") != ""]
    return [_part(block) | _resolution(block) for block in (*results, *moved, *rest)]


def _resolution(block):
    level = {"low": "LOW", "high": "HIGH", "original": "ULTRA_HIGH"}.get(wire.more(block).get("detail"))
    return present(mediaResolution=level and {"level": f"MEDIA_RESOLUTION_{level}"})


def _part(block):
    match block:
        case {"type": "text", "text": text}:
            return {"text": text}
        case {"type": "thinking", "thinking": text}:
            return {"text": text, "thought": True}
        case {"type": "image" | "document" | "audio", "source": {"type": "base64" | "text"} as source}:
            return {"inlineData": {"mimeType": source["media_type"], "data": wire.base64_of(source)}}
        case {"type": "image" | "document", "source": {"url": url}}:
            return {"fileData": {"mimeType": mimetypes.guess_type(url.partition("?")[0])[0], "fileUri": url}}
        case {"type": "tool_use"}:
            call = {"name": block["name"], "args": block["input"]}
            return present(functionCall=call, thoughtSignature=_signatures.get(block["id"]))
        case {"type": "tool_result"}:
            response = {"error" if block.get("is_error") else "output": joined(block.get("content"))}
            return {"functionResponse": {"name": _name_of(block), "response": response}}
    raise wire.unknown(block)


def _name_of(result):
    wire.require(result["name"], "a tool's result answers no call")
    return result["name"]


def read_reply(body):
    return _read_chunk(body, is_whole=True)


def read_stream(lines):
    bare = []  # An error in mid-stream comes as JSON, and not as an event.

    def framed():
        for line in lines:
            if bare or line.startswith(b"{"):
                bare.append(line)
            else:
                yield line

    for payload in wire.payloads(framed()):
        yield from _read_chunk(payload, is_whole=False)
    if bare:
        yield from _read_chunk(json.loads(b"".join(bare)), is_whole=False)


def _read_chunk(chunk, is_whole):
    if "error" in chunk:
        yield Failure(chunk["error"]["message"])
        return
    for number, candidate in enumerate(chunk.get("candidates", ())[: None if is_whole else 1]):
        yield from [NextChoice()] * bool(number)
        for index, part in enumerate(candidate.get("content", {}).get("parts", ())):
            # A stream does not mark where a part ends.
            yield from _read_part(part, index if is_whole else None)
        if reason := candidate.get("finishReason"):
            yield Stop(_STOPS.get(reason, "filter"))
    if chunk.get("promptFeedback", {}).get("blockReason"):
        yield Stop("filter")
    if usage := chunk.get("usageMetadata"):
        thoughts = usage.get("thoughtsTokenCount", 0)
        yield Usage(
            input=usage.get("promptTokenCount", 0),
            output=usage.get("candidatesTokenCount", 0) + thoughts,
            cache_read=usage.get("cachedContentTokenCount", 0),
            reasoning=thoughts,
        )


def _read_part(part, block):
    if call := part.get("functionCall"):
        call_id = call.get("id") or wire.new_id("call_")
        if "thoughtSignature" in part:
            _signatures[call_id] = part["thoughtSignature"]
        yield Call(call_id, call_id, call["name"])
        yield Arguments(call_id, json.dumps(call.get("args", {})))
    elif "inlineData" in part:  # no client has a place for it, so it goes as text
        yield Text("data:{mimeType};base64,{data}".format_map(part["inlineData"]), block)
    else:
        yield (Thought if part.get("thought") else Text)(part.get("text", ""), block)
