"""What OpenAI always sends, its Python SDK does without, and another client needs.

The sources are the schemas of @ai-sdk/openai 4.0, the accumulator of openai 7.79 for Node, and the types
into which Codex reads events (codex-api/src/sse/responses.rs).
"""

from collections.abc import Sequence

from sweep.conversation import Json, Setting, Where
from sweep.dialects.shapes import Notes

_OWN_ITEMS = ("message", "reasoning", "function_call", "custom_tool_call")
_COUNTS = {"input_tokens_details": "cached_tokens", "output_tokens_details": "reasoning_tokens"}
_STATUSES = ("in_progress", "completed", "incomplete")
_REFUSED = "so the AI SDK refuses it"
_RAISES = "so OpenAI's Node SDK raises"


def note_response(response: dict[str, Json], at: Where, notes: Notes) -> None:
    """These objects may be left out whole, but not their one key."""
    usage = response.get("usage") or {}
    for holder, key in _COUNTS.items():
        if usage.get(holder) is not None and usage[holder].get(key) is None:
            message = "is absent, so Codex fails the turn"
            notes.snag("fields", "reply.envelope", message, (*at, "usage", holder, key))
    if response.get("incomplete_details") == {} and response.get("status") != "in_progress":
        notes.snag("fields", "reply.envelope", f"is empty, {_REFUSED}", (*at, "incomplete_details"))


def note_plain_item(item: dict[str, Json], at: Where, notes: Notes) -> None:
    _note_item(item, at, notes)
    for index, part in enumerate(item.get("content") or () if item["type"] == "message" else ()):
        if part["type"] == "output_text" and part.get("annotations") is None:
            _note(f"is absent, {_REFUSED}", (*at, "content", index, "annotations"), notes)


def note_streamed_item(item: dict[str, Json], at: Where, notes: Notes, *, is_done: bool) -> None:
    _note_item(item, at, notes)
    if is_done and item["type"] == "function_call" and item.get("status") not in _STATUSES:
        _note("is absent or unknown, so the AI SDK does not make the call", (*at, "status"), notes)


def note_final_item(done: dict[str, Json], final: dict[str, Json], at: Where, notes: Notes) -> None:
    if final["type"] in ("message", "reasoning") and not final.get("id"):
        _note(f"is absent, {_RAISES}", (*at, "id"), notes)
    # Only its presence counts, since it may be encrypted anew.
    if final.get("encrypted_content") and not done.get("encrypted_content"):
        _note("is not in the item's done event, where Codex reads it", (*at, "encrypted_content"), notes)


def note_ids(items: Sequence[Sequence[Setting]], notes: Notes) -> None:
    """Of a stream: for each item, its id each time that it must be the same."""
    seen: set[str] = set()
    for stated in items:
        ids = [each for each in stated if type(each.value) is str and each.value]
        if ids and ids[0].value in seen:
            notes.snag(
                "items", "stream.id", f"is that of an earlier item, {_RAISES}", ids[0].at, ids[0].value
            )
        for each in (each for each in ids if each.value != ids[0].value):
            notes.snag("items", "stream.id", f"is not the one that opened it, {_RAISES}", each.at, each.value)
        seen.update(each.value for each in ids)


def _note_item(item: dict[str, Json], at: Where, notes: Notes) -> None:
    if item["type"] in _OWN_ITEMS and type(item.get("id")) is not str:
        _note(f"is absent, {_REFUSED}", (*at, "id"), notes)
    if item["type"] == "reasoning" and item.get("summary") is None:
        _note("is absent, and typed clients cannot read the item without it", (*at, "summary"), notes)


def _note(message: str, at: Where, notes: Notes) -> None:
    notes.snag("items", "reply.envelope", message, at)
