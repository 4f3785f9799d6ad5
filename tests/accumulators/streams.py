"""Faithful streams to damage."""

from sweep.conversation import Reasoning, Reply, Setting, Text, ToolCall
from sweep.dialects import DIALECTS
from sweep.dialects.writing import StreamStyle

PLAIN_STYLE = StreamStyle()


def script(stop="tool", *, thinks=False):
    thought = [Reasoning(author="assistant", text="Tides first.", signature="c2ln")] if thinks else []
    calls = [
        ToolCall(author="assistant", name="tide", id="call_a", arguments={"port": 'Å "x"', "n": 2**53 + 1}),
        ToolCall(author="assistant", name="moon", id="call_b", arguments={}),
    ]
    return Reply(
        events=[*thought, Text(author="assistant", text="High water é"), *(calls if stop == "tool" else [])],
        stop=Setting(stop),
        usage={"input": Setting(31), "output": Setting(7), "cache_read": Setting(20)},
    )


def frames(dialect, reply=None, style=PLAIN_STYLE):
    whole = b"".join(DIALECTS[dialect].writer.stream(reply or script(), "model", style))
    return [frame + b"\n\n" for frame in whole.split(b"\n\n") if frame]


def stream(dialect, reply=None, style=PLAIN_STYLE):
    return b"".join(frames(dialect, reply, style))
