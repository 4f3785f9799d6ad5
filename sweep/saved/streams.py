"""A stream as a browser, a logger or a formatter left it, put back as it was on the wire."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress

from sweep.conversation import Json
from sweep.dialects.detect import detect_json
from sweep.dialects.jsontext import dump, parse

_DEVTOOLS_ROW = re.compile(r"^(?:[^\t\n{]*\t)?([\w.]+)\t(\{.*\}|\[DONE\])(?:\t[^\t\n]*)?$", re.M)
_FIELD = re.compile(r"""^([^\n{"']{0,200}?)(?<![\w-])(event: ?[\w.]+ *$|data: ?(?:\{|\[DONE\]).*)""", re.M)
_OPEN_EVENT = re.compile(r"^data: ?(?=\{(?:.*[^}\s])?[ \t]*$)", re.M)


def saved_events(text: str) -> str | None:
    """None if the text is no event stream. Names and `[DONE]` are not made up: their lack is a fault."""
    fields = _FIELD.findall(text)
    data = [field for _, field in fields if field.startswith("data")]
    if not data:
        rows = _DEVTOOLS_ROW.findall(text)
        is_table = len(rows) > 1
        named = (
            ("" if name == "message" else f"event: {name}\n") + f"data: {data}\n\n" for name, data in rows
        )
        return "".join(named) if is_table and len(rows) == len(re.findall(r"\t[{\[]", text)) else None
    if any(prefix for prefix, _ in fields):
        kinds = (detect_json(parse(field[5:])) for field in data)
        if len(data) < 2 or any(kind and kind[0] == "request" for kind in kinds):
            return None  # a log that says "request data: {...}"
        # A logger that adds a prefix mostly leaves out the blank lines too.
        text = _FIELD.sub(lambda match: match[2] + "\n" * match[2].startswith("data"), text)
    text = _unindented(text)
    first = _FIELD.search(text)
    above = text[: first.start()] if first else ""
    return text if "{" in above else "\n" * above.count("\n") + text[len(above) :]


def _unindented(text: str) -> str:
    pieces, done = [], 0
    for match in _OPEN_EVENT.finditer(text):
        with suppress(ValueError, RecursionError):
            value, end = json.JSONDecoder().raw_decode(text, match.end())
            if lines := text.count("\n", match.end(), end):
                pieces += [text[done : match.end()], dump(value), "\n" * lines]
                done = end
    return "".join([*pieces, text[done:]])


def framed(events: Sequence[Json]) -> str:
    """Bare events as server-sent ones. A list has no place for names or `[DONE]`, so they are added."""
    frames = []
    for event in events:
        name = event.get("type") if type(event) is dict else None
        data = event if event == "[DONE]" else dump(event)
        frames.append((f"event: {name}\n" if type(name) is str else "") + f"data: {data}\n\n")
    text = "".join(frames)
    is_finished = '"finish_reason":"' in text and events[-1] != "[DONE]"
    return text + "data: [DONE]\n\n" * is_finished
