"""Why a tool loop failed its task, whether an agent was imitated or real. The answer decides."""

from collections.abc import Sequence

from sweep.agents.ending import ending_of
from sweep.agents.task import FILES, NO_CALL, NO_TOOL, RIGHT_ANSWER, WORDS, words_in
from sweep.conversation import Text
from sweep.families.obstacles import blocked, breakdown, obstacle, said_by
from sweep.families.reading import forwarded, reply_of, succeeded
from sweep.store.records import FAILURES, Exchange, FindingRecord, Outcome


def failure_of(exchanges: Sequence[Exchange]) -> FindingRecord | None:
    """The one blocking finding of a loop, whose last exchange is its ending."""
    *calls, last = exchanges
    ending = ending_of(last)
    assert ending is not None
    if last.client.breakdown:
        return breakdown(last.client)
    if RIGHT_ANSWER in ending.answer:
        return None
    if not calls:
        return blocked(Outcome.ERROR, "rig", "the agent made no call")
    obstacles = list(map(obstacle, calls))
    if ours := next((each for each in obstacles if each and each.outcome not in FAILURES), None):
        return ours
    if obstacles[-1]:
        return refusal_by_backend(calls[-1]) or obstacles[-1]
    backend = forwarded(calls[-1])
    events = reply_of(backend).events if backend and succeeded(backend) else []
    field, message = _diagnosis("".join(event.text for event in events if isinstance(event, Text)))
    finding = blocked(Outcome.ALTERED, "task.answer", message + (ending.trouble and f" ({ending.trouble})"))
    finding.field = field
    return finding


def refusal_by_backend(turn: Exchange) -> FindingRecord | None:
    if not (backend := forwarded(turn)) or backend.status != 400:
        return None
    finding = blocked(Outcome.INVALID, "task.refused", f"the backend refuses a turn: {said_by(backend)}")
    finding.loud = True
    return finding


def _diagnosis(said: str) -> tuple[str, str]:
    """From the backend's last words."""
    found = words_in(said)
    if said == RIGHT_ANSWER:
        return "text.assistant", "the model's last answer does not reach the agent whole"
    if said == NO_TOOL:
        return "tool", "the agent's tools do not reach the model"
    if not found:
        return "loop", "the loop does not get to the model's last answer"
    if any(word in WORDS.values() and word != WORDS.get(name) for name, word in found.items()):
        return "result.call_id", "results reach the model under the wrong calls"
    if NO_CALL in map(found.get, FILES):
        return "call", "a parallel call is lost"
    return "result", "a tool's result does not reach the model"
