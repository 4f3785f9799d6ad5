"""A Responses reply in the neutral form."""

from sweep.conversation import Json, Reply, Setting, Where
from sweep.dialects.links import check_reply
from sweep.dialects.openai_shared.reading import read_usage
from sweep.dialects.reading import ending_class, error_reply, note_envelope, noted, read_failure
from sweep.dialects.responses import contract, snags
from sweep.dialects.responses.read_items import read_item
from sweep.dialects.shapes import Notes

STOP_CLASSES = {"max_output_tokens": "length", "content_filter": "filter"}


def read_reply(body: Json) -> Reply:
    notes = Notes()
    if type(body) is dict and body.get("error") and "output" not in body and "status" not in body:
        return error_reply(body, notes)
    body = contract.REPLY.admit(body, (), notes) or {}
    if body.get("output") is None and not body.get("status"):
        notes.breach("contract.required", "is required", ("output",))
    note_response(body, (), notes)
    reply = Reply()
    for index, item in enumerate(body.get("output") or ()):
        add_item(reply, item, ("output", index), notes)
        snags.note_plain_item(item, ("output", index), notes)
    read_ending(reply, body, (), notes)
    return noted(reply, notes)


def note_response(response: dict[str, Json], at: Where, notes: Notes) -> None:
    note_envelope(response, "id object created_at model output", at, notes, id_key="id")
    note_envelope(response.get("usage"), "input_tokens output_tokens total_tokens", (*at, "usage"), notes)
    snags.note_response(response, at, notes)


def add_item(reply: Reply, item: dict[str, Json], at: Where, notes: Notes) -> None:
    reply.events += read_item(item, at, notes)
    if item["type"] == "message":
        for part in item.get("content") or ():
            if type(part.get("logprobs")) is list and part["logprobs"]:
                reply.extras.setdefault("logprobs", Setting([], at)).value.extend(part["logprobs"])


def read_ending(
    reply: Reply, response: dict[str, Json], at: Where, notes: Notes, status: str = "completed"
) -> None:
    """`status` stands in for one that the response does not state."""
    status = response.get("status") or status
    if status == "failed" or response.get("error"):
        reply.error = read_failure(response.get("error"), (*at, "error"))
    elif status == "completed":
        reply.stop = Setting(ending_class(reply.events), (*at, "status"))
    elif status == "incomplete":
        reason = (response.get("incomplete_details") or {}).get("reason") or status
        reply.stop = Setting(STOP_CLASSES.get(reason, reason), (*at, "incomplete_details", "reason"))
    else:
        reply.stop = Setting(status, (*at, "status"))
    read_usage(reply, response.get("usage") or {}, (*at, "usage"), "input_tokens", "output_tokens")
    check_reply(reply, notes)
