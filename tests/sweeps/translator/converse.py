"""Bedrock's Converse, as a backend's dialect."""

import itertools
import json
import re
import struct
import zlib
from urllib.parse import quote

from . import wire
from .pieces import Arguments, Call, Failure, Stop, Text, Thought, Usage
from .wire import blocks, more, present

key_headers = wire.bearer
tool_name = wire.short_name

_FORMATS = {"application/pdf": "pdf", "text/plain": "txt"}
_STOPS = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "content_filtered": "filter",
    "guardrail_intervened": "filter",
}


def path(request):
    return f"/model/{quote(request['model'], safe='')}/converse" + "-stream" * bool(request.get("stream"))


def write_request(request):
    numbers = itertools.count(1)
    turns = []
    for message in request["messages"]:
        role = "assistant" if message["role"] == "assistant" else "user"
        content = _content(message["content"], numbers)
        if turns and turns[-1]["role"] == role:
            turns[-1]["content"] += content
        elif content:
            turns.append({"role": role, "content": content})
    if turns and turns[0]["role"] == "assistant":
        turns.insert(0, {"role": "user", "content": [{"text": "Go on."}]})
    for turn in turns:
        kinds = {kind for block in turn["content"] for kind in block}
        turn["content"] += [{"text": "See the document."}] * ("document" in kinds and "text" not in kinds)
    schema, tier = wire.output_schema(request), more(request).get("service_tier")
    effort = request.get("output_config", {}).get("effort")
    structure = {"jsonSchema": present(schema=json.dumps(schema), description=_description(request))}
    return present(
        system=_content(request.get("system"), numbers),
        messages=turns,
        inferenceConfig=present(
            maxTokens=wire.max_tokens(request),
            temperature=request.get("temperature"),
            topP=None if "temperature" in request else request.get("top_p"),
            stopSequences=request.get("stop_sequences"),
        ),
        toolConfig=_tool_config(request),
        outputConfig=present(
            effort="high" if effort == "xhigh" else effort,
            textFormat=schema and {"type": "json_schema", "structure": structure},
        ),
        serviceTier=present(type=tier if tier in ("flex", "priority") else None),
        requestMetadata=more(request).get("metadata"),
        additionalModelRequestFields=present(
            top_k=request.get("top_k"),
            thinking=request.get("thinking"),
            tool_choice=present(disable_parallel_tool_use=wire.parallel_calls(request) is False or None),
        ),
    )


def _description(request):
    return more(request).get("response_format", {}).get("json_schema", {}).get("description")


def _cache_point(holder):
    mark = holder.get("cache_control")
    return [{"cachePoint": present(type="default", ttl=mark.get("ttl"))}] if mark else []


def _tool_config(request):
    tools = []
    for tool in (tool for tool in request.get("tools", ()) if "input_schema" in tool):
        specification = present(
            name=tool_name(tool["name"]),
            description=tool.get("description") or None,
            inputSchema={"json": tool["input_schema"]},
            strict=tool.get("strict"),
        )
        tools += [{"toolSpec": specification}, *_cache_point(tool)]
    if not tools and (called := wire.call_names(request).values()):
        schema = {"json": {"type": "object"}}
        tools = [{"toolSpec": {"name": tool_name(name), "inputSchema": schema}} for name in set(called)]
    choice = request.get("tool_choice", {})
    choices = {"any": {"any": {}}, "tool": {"tool": {"name": tool_name(choice.get("name", ""))}}}
    return present(tools=tools, toolChoice=choices.get(choice.get("type"))) if tools else None


def _content(content, numbers, *, is_result=False):
    """A result's content holds no cache point, so that of its last block follows the result."""
    written = []
    for block in blocks(content):
        if found := _block(block, numbers):
            inner = blocks(block.get("content"))[-1:] if block["type"] == "tool_result" else []
            marks = [mark for holder in (block, *inner) for mark in _cache_point(holder)]
            written += [found, *marks[: not is_result]]
    return written


def _block(block, numbers):
    """None for what has no place."""
    match block:
        case {"type": "text", "text": text} if block.get("citations"):
            cited = [_citation(each) for each in block["citations"]]
            return {"citationsContent": {"content": [{"text": text}], "citations": cited}}
        case {"type": "text", "text": text}:
            return {"text": text} if text.strip() else None
        case {"type": "image", "source": {"type": "base64", "media_type": kind, "data": data}}:
            return {"image": {"format": kind.removeprefix("image/"), "source": {"bytes": data}}}
        case {"type": "document", "source": {"type": "base64" | "text" | "content"}}:
            return {"document": _document(block, numbers)}
        case {"type": "search_result"}:
            texts = [{"text": each["text"]} for each in block["content"]]
            found = {key: block[key] for key in ("source", "title", "citations") if key in block}
            return {"searchResult": found | {"content": texts}}
        case {"type": "thinking"} if not more(block).get("is_unsigned"):
            said = {"text": block["thinking"], "signature": block["signature"]}
            return {"reasoningContent": {"reasoningText": said}}
        case {"type": "redacted_thinking"}:
            return {"reasoningContent": {"redactedContent": block["data"]}}
        case {"type": "tool_use"}:
            name = tool_name(block["name"])
            return {"toolUse": {"toolUseId": _call_id(block["id"]), "name": name, "input": block["input"]}}
        case {"type": "tool_result"}:
            content = _content(block.get("content"), numbers, is_result=True)
            result = {"toolUseId": _call_id(block["tool_use_id"]), "content": content}
            if block.get("is_error"):
                result |= {"status": "error", "content": content or [{"text": "Failed."}]}
            return {"toolResult": result}
    return None


def _call_id(call_id):
    return wire.short_name(re.sub(r"[^a-zA-Z0-9_.:-]", lambda found: f":{ord(found[0]):x}", call_id))


def _citation(cited):
    if "url" in cited:
        location = {"web": {"url": cited["url"]}}
    else:
        start, end = (
            next(value for key, value in cited.items() if key.startswith(w)) for w in ("start", "end")
        )
        kind = {"char": "documentChar", "page": "documentPage", "content": "documentChunk"}.get(
            cited["type"].partition("_")[0], "searchResultLocation"
        )
        index = present(
            documentIndex=cited.get("document_index"), searchResultIndex=cited.get("search_result_index")
        )
        location = {kind: index | {"start": start, "end": end}}
    return {"sourceContent": [{"text": cited["cited_text"]}], "location": location}


def _document(block, numbers):
    source = block["source"]
    name = (
        " ".join(re.findall(r"[a-zA-Z0-9()\[\]-]+", block.get("title") or "")) or f"document {next(numbers)}"
    )
    described = present(name=name, context=block.get("context"), citations=block.get("citations"))
    if source["type"] == "content":
        return described | {
            "source": {"content": [{"text": each["text"]} for each in blocks(source["content"])]}
        }
    return described | {"format": _FORMATS[source["media_type"]], "source": {"bytes": wire.base64_of(source)}}


def read_reply(body):
    for index, block in enumerate(body["output"]["message"]["content"]):
        thought = block.get("reasoningContent", {})
        yield from _read_delta(index, block | {"reasoningContent": thought.get("reasoningText", thought)})
        if call := block.get("toolUse"):
            yield Call(index, call["toolUseId"], call["name"])
            yield Arguments(index, json.dumps(call["input"]))
    yield Stop(_STOPS.get(body["stopReason"], "end"))
    yield _usage(body["usage"])


def _read_delta(index, delta):
    thought = delta.get("reasoningContent", {})
    is_redacted = "redactedContent" in thought
    signature = thought.get("signature") or thought.get("redactedContent", "")
    yield Thought(thought.get("text", ""), index, signature, is_redacted)
    yield Text(delta.get("text", ""), index)


def _usage(usage):
    read, written = (usage.get(f"cache{kind}InputTokens", 0) for kind in ("Read", "Write"))
    return Usage(usage["inputTokens"] + read + written, usage["outputTokens"], read, written)


def cut(chunks):
    """Into frames, as other streams are cut into lines."""
    pending = b""
    for chunk in chunks:
        pending += chunk
        while len(pending) >= 12 and len(pending) >= (size := struct.unpack(">I", pending[:4])[0]):
            if zlib.crc32(pending[: size - 4]) != struct.unpack(">I", pending[size - 4 : size])[0]:
                raise ValueError("a frame is corrupt")
            yield pending[:size]
            pending = pending[size:]


def read_stream(frames):
    without_arguments = set()
    for frame in frames:
        end = 12 + struct.unpack(">I", frame[4:8])[0]
        headers, event = frame[12:end], json.loads(frame[end:-4])
        index, delta = event.get("contentBlockIndex"), event.get("delta", {})
        if b":exception-type" in headers:
            yield Failure(event["message"])
        elif call := event.get("start", {}).get("toolUse"):
            without_arguments.add(index)
            yield Call(index, call["toolUseId"], call["name"])
        elif text := delta.get("toolUse", {}).get("input"):
            without_arguments.discard(index)
            yield Arguments(index, text)
        elif b"contentBlockStop" in headers and index in without_arguments:
            yield Arguments(index, "{}")
        elif "stopReason" in event:
            yield Stop(_STOPS.get(event["stopReason"], "end"))
        elif "usage" in event:
            yield _usage(event["usage"])
        else:
            yield from _read_delta(index, delta)
