"""What an agent keeps of a streamed answer. Agents do not read a stream as the vendors' SDKs do.

A profile names one of `READINGS`. Each gives the answer in the shape of an unstreamed one, as the agent
would send it back, or raises `GivesUp`.
"""

from collections.abc import Callable, Iterator

from sweep.conversation import Json
from sweep.dialects.framing import server_sent_events
from sweep.dialects.jsontext import parse
from sweep.dialects.writing import Object, dig, objects, present
from sweep.plan.loops import Habits

_FRAGMENTS = {
    "text_delta": ("text", "text"),
    "thinking_delta": ("thinking", "thinking"),
    "signature_delta": ("thinking", "signature"),
    "input_json_delta": ("tool_use", "partial_json"),
}
_ITEM_KEYS = {
    "message": ("role", "content"),
    "reasoning": ("summary",),
    "function_call": ("name", "arguments", "call_id"),
    "custom_tool_call": ("name", "input", "call_id"),
}
_OTHER_ITEM_KEYS = ("type", "id", "namespace", "phase", "encrypted_content")


class GivesUp(Exception):
    """The agent takes the stream for a failed call."""


def _events(stream: bytes, *, end_mark: bool = True) -> Iterator[Object]:
    for _, data in server_sent_events(stream):
        if data and not (end_mark and data == "[DONE]"):
            event = parse(data)
            if not isinstance(event, dict):
                raise GivesUp("an event is not a JSON object")
            yield event


def _text(value: Json) -> str:
    return value if isinstance(value, str) else ""


def _closed_blocks(stream: bytes, habits: Habits) -> Object:
    """A block counts when it is closed, and a new one takes the place of an open one of its index."""
    blocks: dict[str, Object] = {}
    kept, has_started = [], False
    for event in _events(stream):
        kind, index = event.get("type"), str(event.get("index"))
        has_started |= kind == "message_start"
        if kind == "content_block_start":
            blocks[index] = next(map(dict, objects([event.get("content_block")])), {})
            blocks[index] |= {key: "" for of, key in _FRAGMENTS.values() if of == blocks[index].get("type")}
        elif kind in ("content_block_delta", "content_block_stop") and index not in blocks:
            raise GivesUp("an event is for a block that was never opened")
        elif kind == "content_block_stop":
            kept.append(_closed(blocks[index]))
        elif kind == "content_block_delta" and (taker := _FRAGMENTS.get(_text(dig(event, "delta", "type")))):
            block, key = blocks[index], taker[1]
            if block.get("type") != taker[0]:
                raise GivesUp("a delta is for a block of another type")
            block[key] = ("" if key == "signature" else block[key]) + _text(dig(event, "delta", key))
    if not has_started:
        raise GivesUp("the stream has no start")
    return {"content": [block for block in kept if block.get("type") != "text" or block["text"].strip()]}


def _closed(block: Object) -> Object:
    if "partial_json" not in block:
        return dict(block)
    arguments = parse(block["partial_json"])
    rest = {key: value for key, value in block.items() if key != "partial_json"}
    return rest | {"input": arguments if isinstance(arguments, dict) else {}}


def _done_items(stream: bytes, habits: Habits) -> Object:
    """Only finished items count: not their deltas, nor the final output. One that lacks a key is skipped."""
    items: list[Object] = []
    for event in _events(stream):
        if event.get("type") == "response.completed":
            return {"output": items}
        needed = _ITEM_KEYS.get(_text(dig(event, "item", "type")))
        if event.get("type") == "response.output_item.done" and needed:
            item = event["item"]
            if all(item.get(key) is not None for key in needed):
                kept = {key: item[key] for key in (*_OTHER_ITEM_KEYS, *needed) if item.get(key) is not None}
                if item["type"] == "message":
                    texts = (_text(part.get("text")) for part in objects(item["content"]))
                    kept["content"] = [{"type": "output_text", "text": text} for text in texts]
                elif item["type"] == "reasoning":
                    kept |= present(content=item.get("content"))
                items.append(kept)
    raise GivesUp("the stream ends before the response is completed")


def _parts(stream: bytes, habits: Habits) -> Object:
    """Thoughts are shown and forgotten. A call with no id gets one."""
    parts: list[Object] = []
    has_finished = False
    for event in _events(stream, end_mark=False):
        has_finished |= bool(dig(event, "candidates", 0, "finishReason"))
        for part in objects(dig(event, "candidates", 0, "content", "parts")):
            if isinstance(call := part.get("functionCall"), dict):
                call_id = call.get("id") or f"{call.get('name')}_{len(stream)}_{len(parts)}"
                parts.append(part | {"functionCall": call | {"id": call_id}})
            elif _text(part.get("text")) and not part.get("thought"):
                if parts and "text" in parts[-1]:
                    parts[-1]["text"] += part["text"]
                else:
                    parts.append(part)
    calls = [part for part in parts if "functionCall" in part]
    if not calls and not has_finished:
        raise GivesUp("the stream ends with neither a call nor a finish reason")
    if calls and habits.missing_signature and not calls[0].get("thoughtSignature"):
        calls[0]["thoughtSignature"] = habits.missing_signature
    return {"candidates": [{"content": {"role": "model", "parts": parts}}]}


def _deltas(stream: bytes, habits: Habits) -> Object:
    """A call's first fragment gives its id and name, and it ends as soon as its arguments parse."""
    text = reasoning = ""
    calls: dict[str, Object] = {}
    for event in _events(stream):
        delta = dig(event, "choices", 0, "delta")
        text += _text(dig(delta, "content"))
        reasoning += _text(dig(delta, "reasoning_content") or dig(delta, "reasoning"))
        for fragment in objects(dig(delta, "tool_calls")):
            index, name = str(fragment.get("index", len(calls))), dig(fragment, "function", "name")
            if index not in calls:
                if fragment.get("id") is None or name is None:
                    raise GivesUp("a call opens without its id or name")
                function = {"name": name, "arguments": ""}
                calls[index] = {"id": fragment["id"], "type": "function", "function": function}
                calls[index] |= present(extra_content=fragment.get("extra_content"))
            function = calls[index]["function"]
            if not isinstance(parse(function["arguments"]), dict):
                function["arguments"] += _text(dig(fragment, "function", "arguments"))
    rest = present(reasoning_content=reasoning or None, tool_calls=list(calls.values()))
    return {"choices": [{"message": {"role": "assistant", "content": text, **rest}}]}


READINGS: dict[str, Callable[[bytes, Habits], Object]] = {
    "closed-blocks": _closed_blocks,
    "done-items": _done_items,
    "parts": _parts,
    "deltas": _deltas,
}
