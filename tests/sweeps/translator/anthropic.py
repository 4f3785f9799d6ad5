"""Messages, as a client's dialect and as a backend's."""

import base64
import copy
import itertools
import json
import re
from collections import Counter, deque
from dataclasses import dataclass, field

from .pieces import Arguments, Call, Failure, NextChoice, Refusal, Stop, Text, Thought, Usage
from .wire import blocks, event, new_id, of_type, payloads, present, require

_ENCODED = "toolu_b64_"
_ERROR_TYPES = {
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    429: "rate_limit_error",
    529: "overloaded_error",
}
_STOPS = {"max_tokens": "length", "model_context_window_exceeded": "length", "refusal": "filter"}


def _safe_id(call_id):
    """Anthropic takes few characters in an id. The others travel encoded, so that they can be restored."""
    if re.fullmatch(r"[a-zA-Z0-9_-]+", call_id):
        return call_id
    return _ENCODED + base64.urlsafe_b64encode(call_id.encode()).decode().rstrip("=")


def _original_id(call_id):
    if not call_id.startswith(_ENCODED):
        return call_id
    return base64.urlsafe_b64decode(call_id.removeprefix(_ENCODED) + "==").decode()


def _with_ids(request, change):
    request = copy.deepcopy(request)
    for message in request["messages"]:
        for block in of_type(message["content"], "tool_use", "tool_result"):
            key = "id" if block["type"] == "tool_use" else "tool_use_id"
            block[key] = change(block[key])
    return request


def _unique_ids(request):
    """A call that takes an earlier one's id gets another, and so does its result."""
    calls = Counter()
    for message in request["messages"]:
        for block in of_type(message["content"], "tool_use", "tool_result"):
            key = "id" if block["type"] == "tool_use" else "tool_use_id"
            calls[block[key]] += key == "id"
            block[key] += "_again" * (calls[block[key]] - 1)
    return request


def check(request):
    """Refuses a request that has no sensible reading."""
    messages = request.get("messages")
    require(isinstance(messages, list) and messages, "messages: a list is required")
    require(all(m["role"] in ("user", "assistant", "system") for m in messages), "messages: unknown role")
    kinds = (block["type"] for message in messages for block in blocks(message["content"]))
    require(not any(kind.startswith("input_") for kind in kinds), "content: a block of another API")
    require(isinstance(request.get("max_tokens"), int), "max_tokens: an integer is required")
    for name in ("temperature", "top_p", "top_k"):
        require(isinstance(request.get(name, 0), int | float), f"{name}: a number is required")
    names = [tool.get("name") for tool in request.get("tools", ())]
    require(all(names), "tools: each needs a name")
    require(request.get("tool_choice", {}).get("name") in (None, *names), "tool_choice: no such tool")
    return request


# As a client's dialect.


def read_request(body):
    if "output_format" in body:
        body = body | {"output_config": body.get("output_config", {}) | {"format": body["output_format"]}}
    return _with_ids(check(body), _original_id)


def write_error(status, message):
    kind = _ERROR_TYPES.get(status, "api_error" if status >= 500 else "invalid_request_error")
    return {"type": "error", "error": {"type": kind, "message": message}}


def write_reply(pieces, asked):
    message = _Message()
    for piece in itertools.takewhile(lambda piece: not isinstance(piece, NextChoice), pieces):
        message.add(piece)
    for usage in (piece for piece in pieces if isinstance(piece, Usage)):
        message.add(usage)
    content = [block.whole() for block in message.blocks]
    return _envelope(asked) | {"content": content, **message.ending(), "usage": _usage(message.usage)}


def write_stream(pieces, asked):
    return (event(payload, payload["type"]) for payload in _events(pieces, asked))


def _events(pieces, asked):
    message = _Message()
    yield {"type": "message_start", "message": _envelope(asked)}
    for piece in pieces:
        if isinstance(piece, Failure):
            yield write_error(piece.status, piece.message)
            return
        message.add(piece)
        yield from message.ready_events()
    yield from message.ready_events(is_over=True)
    yield {"type": "message_delta", "delta": message.ending(), "usage": _usage(message.usage)}
    yield {"type": "message_stop"}


def _envelope(asked):
    return {
        "id": new_id("msg_"),
        "type": "message",
        "role": "assistant",
        "model": asked["model"],
        "content": [],
        "stop_reason": None,
        "stop_sequence": None,
        "usage": _usage(Usage()),
    }


def _usage(usage):
    return present(
        input_tokens=usage.input - usage.cache_read - usage.cache_write,
        output_tokens=usage.output,
        cache_read_input_tokens=usage.cache_read or None,
        cache_creation_input_tokens=usage.cache_write or None,
        output_tokens_details=present(thinking_tokens=usage.reasoning or None),
    )


def _object_of(arguments):
    """An object cannot hold arguments that the token limit has cut."""
    try:
        return json.loads(arguments)
    except ValueError:
        return {}


@dataclass
class _Block:
    """`gathered` has the text so far under each delta's key, and `unsent` the events that wait."""

    index: int
    source: object
    start: dict
    gathered: dict = field(default_factory=dict)
    unsent: deque = field(default_factory=deque)

    def __post_init__(self):
        self.unsent.append({"type": "content_block_start", "index": self.index, "content_block": self.start})

    def add(self, kind, key, text):
        if text:
            self.gathered[key] = self.gathered.get(key, "") + text
            delta = {"type": kind, key: text}
            self.unsent.append({"type": "content_block_delta", "index": self.index, "delta": delta})

    def whole(self):
        if self.start["type"] == "tool_use":
            return self.start | {"input": _object_of(self.gathered.get("partial_json", "{}"))}
        return self.start | self.gathered

    def awaits_arguments(self):
        try:
            json.loads(self.gathered.get("partial_json", ""))
        except ValueError:
            return self.start["type"] == "tool_use"
        return False


class _Message:
    """Gathers pieces into blocks. One block is open at a time, so a call waits for the one before it."""

    def __init__(self):
        self.blocks, self.calls, self.closed = [], {}, 0
        self.stop, self.usage, self.has_refused = "end", Usage(), False

    def add(self, piece):
        match piece:
            case Text() if piece.text:
                self.has_refused = self.has_refused or isinstance(piece, Refusal)
                self._block(piece, type="text", text="").add("text_delta", "text", piece.text)
            case Thought(is_redacted=True):
                self._block(piece, type="redacted_thinking", data=piece.signature)
            case Thought() if piece.text or piece.signature:
                block = self._block(piece, type="thinking", thinking="", signature="")
                block.add("thinking_delta", "thinking", piece.text)
                block.add("signature_delta", "signature", piece.signature)
            case Call():
                start = {"type": "tool_use", "id": _safe_id(piece.id), "name": piece.name, "input": {}}
                self.calls[piece.block] = self._block(piece, **start)
            case Arguments():
                self.calls[piece.block].add("input_json_delta", "partial_json", piece.text)
            case Stop():
                self.stop = piece.reason
            case Usage():
                self.usage = piece

    def _block(self, piece, **start):
        source = (start["type"], piece.block)
        if not self.blocks or self.blocks[-1].source != source:
            self.blocks.append(_Block(len(self.blocks), source, start))
        return self.blocks[-1]

    def ready_events(self, is_over=False):
        for block in self.blocks[self.closed :]:
            while block.unsent:
                yield block.unsent.popleft()
            if not is_over and (block is self.blocks[-1] or block.awaits_arguments()):
                return
            yield {"type": "content_block_stop", "index": block.index}
            self.closed += 1

    def ending(self):
        usual = "refusal" if self.has_refused else "tool_use" if self.calls else "end_turn"
        reason = {"length": "max_tokens", "filter": "refusal"}.get(self.stop, usual)
        return {"stop_reason": reason, "stop_sequence": None}


# As a backend's dialect.


def path(request):
    return "/v1/messages"


def key_headers(key):
    return {"x-api-key": key, "anthropic-version": "2023-06-01"}


def tool_name(name):
    return name


def write_request(request):
    request = _unique_ids(_with_ids(request, _safe_id))
    turns = []
    for message in request["messages"]:
        content = [block for block in blocks(message["content"]) if not block.get("text", "").isspace()]
        if turns and turns[-1]["role"] == message["role"]:
            turns[-1]["content"] += content
        else:
            turns.append({"role": message["role"], "content": content})
    return request | {"messages": turns}


def read_reply(body):
    for index, block in enumerate(body["content"]):
        yield from _read_block(index, block)
        if block["type"] == "tool_use":
            yield Arguments(index, json.dumps(block["input"]))
    yield Stop(_STOPS.get(body["stop_reason"], "end"))
    yield _read_usage(body["usage"])


def read_stream(lines):
    usage, reason, without_arguments, calls = {}, None, {}, set()
    for payload in payloads(lines):
        index, delta = payload.get("index"), payload.get("delta", {})
        match payload["type"]:
            case "message_start":
                usage = payload["message"]["usage"]
            case "content_block_start":
                yield from _read_block(index, payload["content_block"])
                if payload["content_block"]["type"] == "tool_use":
                    calls.add(index)
                    without_arguments[index] = payload["content_block"]["input"]
            case "content_block_delta" if delta.get("partial_json") and index in calls:
                without_arguments.pop(index, None)
                yield Arguments(index, delta["partial_json"])
            case "content_block_delta":
                yield Thought(delta.get("thinking", ""), index, delta.get("signature", ""))
                yield Text(delta.get("text", ""), index)
            case "content_block_stop" if index in without_arguments:
                yield Arguments(index, json.dumps(without_arguments[index]))
            case "message_delta":
                usage, reason = usage | present(**payload["usage"]), delta["stop_reason"]
            case "message_stop":
                yield Stop(_STOPS.get(reason, "end"))
                yield _read_usage(usage)
            case "error":
                yield Failure(payload["error"]["message"])


def _read_block(index, block):
    match block["type"]:
        case "text":
            yield Text(block["text"], index)
        case "thinking":
            yield Thought(block["thinking"], index, block.get("signature", ""))
        case "tool_use":
            yield Call(index, _original_id(block["id"]), block["name"])


def _read_usage(usage):
    read, written = (usage.get(f"cache_{kind}_input_tokens") or 0 for kind in ("read", "creation"))
    reasoning = (usage.get("output_tokens_details") or {}).get("thinking_tokens", 0)
    return Usage(usage["input_tokens"] + read + written, usage["output_tokens"], read, written, reasoning)
