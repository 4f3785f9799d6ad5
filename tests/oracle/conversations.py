"""Seeded random conversations in the neutral form, and their faithful translations."""

import json
import random
from contextlib import suppress

from sweep.conversation import Media, Reasoning, Reply, Request, Setting, Text, Tool, ToolCall, ToolResult
from sweep.dialects import DIALECTS, WIRE_DIALECTS
from sweep.dialects.writing import Inexpressible, StreamStyle

# Few texts, so that they repeat.
TEXTS = ("ok", "go on", "The tide is at 4 m.", "line one\n  line two", "Tromsø 港 🌊", 'say "ok"')
PNG = b"\x89PNG\r\n\x1a\n"
SCHEMA = {
    "type": "object",
    "properties": {
        "port": {"type": "string", "description": "A harbour", "enum": ["Bergen", "Cork"]},
        "days": {"type": "array", "items": {"type": "integer", "minimum": 0}},
    },
    "required": ["port"],
}
CONTROLS = {
    "temperature": (0, 0.3),
    "top_p": (0.5,),
    "top_k": (7,),
    "seed": (0, 11),
    "stop_sequences": (["\n\nEND", "halt "],),
    "user_id": ("crew-7",),
    "tool_choice": ({"mode": "any"}, {"mode": "none"}, {"mode": "any", "names": ["tides"]}),
    "parallel_tool_calls": (False,),
    "reasoning_effort": ("low", "high"),
    "output_format": ({"type": "schema", "schema": SCHEMA},),
}


def texts(draw, author):
    return [Text(author=author, text=draw.choice(TEXTS)) for _ in range(draw.randint(1, 2))]


def calls(draw, turn):
    return [
        ToolCall(
            author="assistant",
            id=f"call_{turn}_{number}",
            name=draw.choice(("tides", "winds")),
            arguments={"port": draw.choice(("Bergen", "Cork")), "days": [2**63 + draw.randint(1, 2)]},
        )
        for number in range(draw.randint(1, 3))
    ]


def result(draw, call):
    parts = texts(draw, "tool")[:1]
    return ToolResult(
        author="tool", call_id=call.id, name=call.name, parts=parts, is_error=draw.random() < 0.1
    )


def random_request(seed):
    draw = random.Random(seed)
    events = texts(draw, "system") if draw.random() < 0.6 else []
    for turn in range(draw.randint(1, 3)):
        events += texts(draw, "user")
        if draw.random() < 0.3:
            events.append(
                Media(author="user", kind="image", media_type="image/png", data=PNG + draw.randbytes(9))
            )
        if draw.random() < 0.15:
            events.append(Text(author="system", text=draw.choice(TEXTS)))
        events += texts(draw, "assistant")[:1]
        if draw.random() < 0.6:
            made = calls(draw, turn)
            events += made + [result(draw, call) for call in made]
    events += texts(draw, "user")
    controls = {
        name: Setting(draw.choice(values)) for name, values in CONTROLS.items() if draw.random() < 0.15
    }
    tools = [Tool(name=name, description=f"Looks up {name}", schema=SCHEMA) for name in ("tides", "winds")]
    return Request(events=events, tools=tools, controls={"max_tokens": Setting(300), **controls}, model="m")


def random_reply(seed):
    draw = random.Random(seed)
    events = [Reasoning(author="assistant", text=draw.choice(TEXTS))] if draw.random() < 0.3 else []
    made = calls(draw, 0) if draw.random() < 0.5 else []
    usage = {"input": 90, "output": 40} | draw.choice(({}, {}, {"cache_read": 30}, {"reasoning": 12}))
    return Reply(
        events=events + texts(draw, "assistant")[:1] + made,
        stop=Setting("tool" if made else draw.choice(("end", "length", "filter"))),
        usage={name: Setting(count) for name, count in usage.items()},
    )


def written(kind, seed):
    """The seed's payload in each dialect that can say all of it."""
    bodies = {}
    for dialect in WIRE_DIALECTS:
        writer = DIALECTS[dialect].writer
        with suppress(Inexpressible):
            if kind == "request":
                bodies[dialect] = json.loads(json.dumps(writer.request(random_request(seed))))
            elif kind == "reply":
                bodies[dialect] = writer.reply(random_reply(seed), "m")
            else:
                style = StreamStyle(trailing_usage=dialect == "openai-chat" and seed % 2 == 0)
                bodies[dialect] = b"".join(writer.stream(random_reply(seed), "m", style)).decode()
    return bodies


def places(value, at=()):
    """Every place below the root, with its value."""
    children = (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    )
    for key, child in children:
        yield (*at, key), child
        yield from places(child, (*at, key))


GONE = object()


def edited(value, at, new):
    """A copy with one place changed, or deleted if `new` is `GONE`."""
    copy = value.copy()
    if len(at) > 1:
        copy[at[0]] = edited(value[at[0]], at[1:], new)
    elif new is GONE:
        del copy[at[0]]
    else:
        copy[at[0]] = new
    return copy
