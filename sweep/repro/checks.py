"""What a script may ask of a payload. Like `program.py`, this is text of the scripts."""

from __future__ import annotations

import json
import re
from typing import Any

from sweep.repro.program import CannotTell, Seen, documents, leaves


def holds_text(seen: Seen, text: str, place: str = "") -> bool:
    """Whether the text is there, whole or in pieces, at a place that matches."""
    joined: dict[str, str] = {}
    for where, value in leaves(documents(seen.body)):
        if isinstance(value, str) and re.search(place, where):
            key = where.rpartition("/")[2]
            joined[key] = joined.get(key, "") + value
    return any(text in each for each in joined.values())


def holds_either(seen: Seen, *spellings: str) -> bool:
    return any(holds_text(seen, text) for text in spellings)


def holds_value(seen: Seen, place: str, *values: Any) -> bool:
    """Whether a place that matches has one of the values. With none given, any will do."""

    def plain(value: Any) -> Any:
        return str(value).lower() if isinstance(value, (str, bool)) else value

    found = [plain(value) for where, value in leaves(documents(seen.body)) if re.search(place, where)]
    return any(plain(value) in found for value in values) if values else bool(found)


def holds_arguments(seen: Seen, arguments: Any) -> bool:
    """Whether a call has them: as an object, as JSON text, or as the pieces under one index."""
    pieces: dict[Any, str] = {}

    def search(value: Any, at: tuple[Any, ...]) -> bool:
        if isinstance(value, str):
            pieces[at] = pieces.get(at, "") + value
            return documents(value) == [arguments]
        if isinstance(value, dict):
            at += (value.get("index", value.get("output_index")),)
            return value == arguments or any(search(inner, (*at, key)) for key, inner in value.items())
        return isinstance(value, list) and any(search(inner, at) for inner in value)

    return search(documents(seen.body), ()) or any(documents(text) == [arguments] for text in pieces.values())


def holds_in_order(seen: Seen, *texts: str) -> bool:
    joined: dict[str, str] = {}
    order: list[str] = []
    for where, value in leaves(documents(seen.body)):
        if isinstance(value, str) and "/tools/" not in where:
            key = where.rpartition("/")[2]
            joined[key] = joined.get(key, "") + value
            order += [text for text in texts if text in joined[key] and text not in order]
    return order == list(texts)


def holds_only(seen: Seen, place: str, given: str) -> bool:
    """Whether each word at a place that matches is one that the gateway was given."""
    found = [value for where, value in leaves(documents(seen.body)) if re.search(place, where)]
    return all(word in given for value in found for word in re.findall(r"\w+", str(value)))


def blocks_are_in_order(seen: Seen) -> bool:
    """Whether each block of a stream takes the next index, gets deltas only while open, and is closed."""
    count, still_open = 0, set()
    for event in (each for each in documents(seen.body) if isinstance(each, dict)):
        kind, index = event.get("type"), event.get("output_index", event.get("index"))
        if kind in ("content_block_start", "response.output_item.added"):
            if index != count:
                return False
            still_open.add(index)
            count += 1
        elif index is not None and index not in still_open:
            return False
        elif kind in ("content_block_stop", "response.output_item.done"):
            still_open.remove(index)
    if not count:
        raise CannotTell("the stream has no blocks")
    return not still_open


def tells_of_an_error(seen: Seen) -> bool:
    return seen.status >= 400 or holds_value(seen, r"type=(error|response\.failed) |/error(/|$)")


def shows_a_break(seen: Seen) -> bool:
    return seen.broke_off or tells_of_an_error(seen)


def has_header(seen: Seen, name: str) -> bool:
    return name in seen.headers


def ends_as_a_success(seen: Seen, closing: str) -> bool:
    """`closing` finds the event that ends a stream of this dialect."""
    if seen.status >= 400:
        return False
    if holds_value(seen, "(stop|finish|done)reason$", "end_turn", "stop", "tool_use", "tool_calls"):
        return True
    if holds_value(seen, r"^type=response\.completed "):
        return True
    is_stream = re.search("event-stream|ndjson", seen.headers.get("content-type", ""))
    has_ending = holds_value(seen, r"(stop|finish|done)reason$|^type=response\.incomplete ")
    is_whole = (
        has_ending or (closing and re.search(closing, seen.body)) if is_stream else documents(seen.body)
    )
    return bool(is_whole) and not tells_of_an_error(seen)


def is_retried_as(seen: Seen, status: int) -> bool:
    """SDKs wait after a 429, retry a 408, a 409 and any 5xx, and give up on the rest."""

    def kind(status: int) -> int:
        return status if status == 429 else 5 if status in (408, 409) or status >= 500 else 4

    return tells_of_an_error(seen) and kind(seen.status) == kind(status)


def comes_through(seen: Seen, status: int, words: str) -> bool:
    """The fault is an error with this status and these words. Another error may be one of the set-up."""
    if not tells_of_an_error(seen):
        return True
    if seen.status == status and words in seen.body:
        return False
    raise CannotTell(f"the client got another error, with status {seen.status}: {seen.body[:300]!r}")


def next_turn(request: Any, reply: Any) -> Any:
    """Turn two as an agent builds it: the reply as it came, and a result for each call."""
    key, said = "messages", "The tool has run."
    results: list[Any]
    if "candidates" in reply:
        key, turn = "contents", reply["candidates"][0]["content"]
        calls = [
            call for part in turn["parts"] if (call := part.get("functionCall") or part.get("function_call"))
        ]
        named = [{name: call[name] for name in ("id", "name") if name in call} for call in calls]
        results = [{"functionResponse": {**each, "response": {"output": said}}} for each in named]
        added = [turn, {"role": "user", "parts": results}]
    elif "output" in reply:
        key, calls = "input", [item for item in reply["output"] if item["type"].endswith("_call")]
        results = [
            {"type": c["type"] + "_output", "call_id": c.get("call_id"), "output": said} for c in calls
        ]
        added = reply["output"] + results
    elif "content" in reply:
        calls = [block for block in reply["content"] if block["type"] == "tool_use"]
        results = [{"type": "tool_result", "tool_use_id": call.get("id"), "content": said} for call in calls]
        added = [{"role": "assistant", "content": reply["content"]}, {"role": "user", "content": results}]
    else:
        turn = reply.get("choices", [reply])[0]["message"]
        calls = turn.get("tool_calls") or []
        links = [
            {"tool_call_id": c.get("id")} if "choices" in reply else {"tool_name": c["function"]["name"]}
            for c in calls
        ]
        added = [turn, *({"role": "tool", **link, "content": said} for link in links)]
    if not calls:
        raise CannotTell(f"the client got no call to answer: {json.dumps(reply)[:300]}")
    history = [{"role": "user", "content": request[key]}] if isinstance(request[key], str) else request[key]
    return {**request, key: history + added}
