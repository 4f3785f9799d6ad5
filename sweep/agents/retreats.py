"""A refused request, as an agent that asks again with less would send it."""

from collections.abc import Mapping

from sweep.conversation import Json
from sweep.dialects.writing import Object, objects
from sweep.plan.loops import Retreat

REFUSALS = (400, 422)
"""The statuses after which Claude Code was seen to retreat."""


def lesser_body(body: Object, retreat: Retreat) -> Object:
    kept = {key: value for key, value in body.items() if key not in retreat.keys}
    return _without_system_turns(kept) if retreat.system_turns else kept


def lesser_headers(headers: Mapping[str, str], retreat: Retreat) -> dict[str, str]:
    """One that is left empty is not sent."""
    return {
        name: ",".join(flag for flag in value.split(",") if flag.strip() not in retreat.flags.get(name, ()))
        for name, value in headers.items()
    }


def _without_system_turns(body: Object) -> Object:
    """Each opens the user's turn before it."""
    turns: list[Object] = []
    for turn in objects(body.get("messages")):
        if turn.get("role") == "system" and turns and turns[-1].get("role") == "user":
            turns[-1] = turns[-1] | {"content": [*_blocks(turn), *_blocks(turns[-1])]}
        else:
            turns.append(turn)
    return body | {"messages": turns} if turns else body


def _blocks(turn: Object) -> list[Json]:
    content = turn.get("content")
    return content if isinstance(content, list) else [{"type": "text", "text": content}]
