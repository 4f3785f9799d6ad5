"""A Chat Completions reply in the neutral form."""

from sweep.conversation import Json, Reply, Setting, Where
from sweep.dialects.chat import contract
from sweep.dialects.chat.read_messages import read_assistant
from sweep.dialects.links import check_reply
from sweep.dialects.openai_shared import reading as shared
from sweep.dialects.reading import count, error_reply, note_envelope, noted
from sweep.dialects.shapes import Notes

_FOREIGN_COUNTS = {
    "cache_read_input_tokens": "cache_read",
    "prompt_cache_hit_tokens": "cache_read",
    "cache_creation_input_tokens": "cache_write",
    "cache_creation_tokens": "cache_write",
}


def read_reply(body: Json) -> Reply:
    notes = Notes()
    if type(body) is dict and body.get("error"):
        return error_reply(body, notes)
    body = contract.REPLY.admit(body, (), notes) or {}
    note_chat_envelope(body, (), notes)
    choices = [
        _choice(choice, ("choices", index), notes) for index, choice in enumerate(body.get("choices") or ())
    ]
    reply = choices[0] if choices else Reply()
    reply.alternatives = choices[1:]
    read_usage(reply, body.get("usage") or {}, ("usage",))
    return noted(reply, notes)


def note_chat_envelope(body: dict[str, Json], at: Where, notes: Notes) -> None:
    note_envelope(body, "id object created model", at, notes, id_key="id")
    note_envelope(body.get("usage"), "prompt_tokens completion_tokens total_tokens", (*at, "usage"), notes)


def _choice(choice: dict[str, Json], at: Where, notes: Notes) -> Reply:
    reply = Reply(events=read_assistant(choice.get("message") or {}, (*at, "message"), notes))
    if choice.get("finish_reason"):
        reply.stop = stop_of(choice["finish_reason"], at)
    if (choice.get("logprobs") or {}).get("content"):
        reply.extras["logprobs"] = Setting(choice["logprobs"]["content"], (*at, "logprobs"))
    check_reply(reply, notes)
    return reply


def stop_of(reason: str, at: Where) -> Setting:
    return Setting(contract.STOP_CLASSES.get(reason, reason), (*at, "finish_reason"))


def read_usage(reply: Reply, usage: dict[str, Json], at: Where) -> None:
    shared.read_usage(reply, usage, at, "prompt_tokens", "completion_tokens")
    details = usage.get("prompt_tokens_details") or {}
    for fields, inner in ((usage, at), (details, (*at, "prompt_tokens_details"))):
        for key in sorted(fields.keys() & _FOREIGN_COUNTS.keys()):
            native = reply.usage.get(_FOREIGN_COUNTS[key])
            if type(fields[key]) is int and fields[key] and not (native and native.value):
                count(reply.usage, _FOREIGN_COUNTS[key], fields[key], (*inner, key), foreign=True)
