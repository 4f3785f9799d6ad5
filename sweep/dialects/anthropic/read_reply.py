"""A Messages reply in the neutral form."""

from sweep.conversation import Json, Reply, Setting, Where
from sweep.dialects.anthropic import contract
from sweep.dialects.anthropic.read_blocks import read_content
from sweep.dialects.links import check_reply
from sweep.dialects.reading import count, error_reply, note_envelope, noted, same_names, take
from sweep.dialects.shapes import Notes

_EXTRAS = same_names("container stop_details")


def read_reply(body: Json) -> Reply:
    notes = Notes()
    if type(body) is dict and (body.get("type") == "error" or body.get("error")):
        return error_reply(body, notes)
    body = contract.REPLY.admit(body, (), notes) or {}
    reply = Reply(events=read_content(body.get("content"), "assistant", ("content",), notes))
    note_envelope(body, "id model content", (), notes)
    read_ending(reply, body, (), notes)
    read_usage(reply, body.get("usage") or {}, ("usage",))
    check_reply(reply, notes)
    return noted(reply, notes)


def read_ending(reply: Reply, ending: dict[str, Json], at: Where, notes: Notes) -> None:
    reason = ending.get("stop_reason")
    if reason:
        reply.stop = Setting(contract.STOP_CLASSES.get(reason, reason), (*at, "stop_reason"))
    else:
        notes.breach("contract.required", "is required", (*at, "stop_reason"))
    if ending.get("stop_sequence"):
        reply.stop_sequence = Setting(ending["stop_sequence"], (*at, "stop_sequence"))
    take(ending, _EXTRAS, at, reply.extras)
    details = ending.get("stop_details")
    if details and not any(value for key, value in details.items() if key != "type"):
        del reply.extras["stop_details"]


def read_usage(reply: Reply, usage: dict[str, Json], at: Where) -> None:
    fresh = usage.get("input_tokens")
    read, written = usage.get("cache_read_input_tokens"), usage.get("cache_creation_input_tokens")
    if fresh is not None or read or written:
        count(reply.usage, "input", (fresh or 0) + (read or 0) + (written or 0), (*at, "input_tokens"))
    count(reply.usage, "output", usage.get("output_tokens"), (*at, "output_tokens"))
    count(reply.usage, "cache_read", read, (*at, "cache_read_input_tokens"))
    count(reply.usage, "cache_write", written, (*at, "cache_creation_input_tokens"))
    if usage.get("output_tokens_details"):
        thinking = usage["output_tokens_details"].get("thinking_tokens")
        count(reply.usage, "reasoning", thinking, (*at, "output_tokens_details", "thinking_tokens"))
