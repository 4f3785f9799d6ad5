"""What a failure does to the user, by rule and field. docs/reference/impact.md is written from this table."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import cache
from typing import NamedTuple

from sweep.store.records import LOSSES, REQUEST_FAMILIES, Cell, FindingRecord, Impact, Outcome

BREAKS, CHANGES, COSTS, COSMETIC = Impact

MEANINGS = {
    BREAKS: "a failed call, a stopped loop or wrong data",
    CHANGES: "a model that sees or does something else",
    COSTS: "the same answer at another price, or wrong accounts",
    COSMETIC: "nothing",
}


class Row(NamedTuple):
    """Each condition is a list of patterns with spaces between them, of which one must match."""

    impact: Impact
    why: str
    rules: str = "*"
    fields: str = "*"
    outcomes: str = "*"
    families: str = "*"

    def holds(self, rule: str, field: str, outcome: str, family: str) -> bool:
        pairs = (self.rules, rule), (self.fields, field), (self.outcomes, outcome), (self.families, family)
        return all(any(fnmatchcase(name, each) for each in patterns.split()) for patterns, name in pairs)


_ANSWERS = "reply stream live"

TABLE = (
    Row(COSTS, "The request was bad anyway, but clients retry a 5xx.", "error-status", families="malformed"),
    Row(CHANGES, "The model answers a request that nobody meant.", "made-up-success", families="malformed"),
    Row(CHANGES, "The model answers without a text that the client sent.", "text-deleted"),
    Row(CHANGES, "The model answers without an image that the client sent.", "image-deleted"),
    Row(BREAKS, "A key is out.", "credential.leaked client-key-forwarded backend-key-shown key-*"),
    Row(BREAKS, "The call fails.", "rejected error-status error-in-success unreadable-answer no-such-path"),
    Row(
        BREAKS,
        "The call fails, though a second backend was there.",
        "no-fallback not-carried foreign-signature",
    ),
    Row(BREAKS, "The user reads two answers, or a part of one.", "doubled-text second-answer"),
    Row(COSTS, "The answer is paid for twice, or booked to another model.", "needless-fallback wrong-model"),
    Row(BREAKS, "An agent fails its task.", "task.*"),
    Row(BREAKS, "Later calls fail too.", "stuck"),
    Row(BREAKS, "The call never ends well.", "died hang no-answer never-forwarded"),
    Row(
        CHANGES,
        "Agents read on, but an SDK's stream helper gets the role wrong, or raises.",
        "stream.role",
        families=_ANSWERS,
    ),
    Row(CHANGES, "The answer is whole; a client that checks types refuses it.", "reply.envelope"),
    Row(BREAKS, "The backend, or a strict client, refuses it.", "contract.* stream.*"),
    Row(BREAKS, "The client reads only a part of the answer.", "reply.split"),
    Row(COSTS, "The accounts are wrong.", "backend.unasked", "usage"),
    Row(CHANGES, "The client gets less than it asked for.", "backend.unasked"),
    Row(BREAKS, "The backend refuses it.", "backend.*"),
    Row(BREAKS, "A failure passes for an answer.", "made-up-success stop.made-up error.relayed error-event"),
    Row(BREAKS, "The client retries what it should not, or gives up.", "status-class"),
    Row(COSTS, "The client retries at the wrong time.", "retry-after"),
    Row(
        CHANGES,
        "Clients that branch on the error's type take it for another.",
        "error-type error-kind",
        families="fault malformed",
    ),
    Row(
        COSMETIC,
        "The vendor's SDK reads the error; only a client that checks types minds.",
        "error-shape",
        "error.mark",
        families="fault malformed",
    ),
    Row(
        CHANGES,
        "The client's SDK still raises, but cannot read the error's message or kind.",
        "error-shape",
        families="fault malformed",
    ),
    Row(CHANGES, "Some clients cannot show the models.", "model-listing", families="endpoint"),
    Row(CHANGES, "Only a client that reads the events learns of the failure.", "error-raised"),
    Row(COSMETIC, "The user does not see the start of an answer that fails.", "text-before"),
    Row(BREAKS, "The client cannot tell what went wrong, or act on it.", "error-* silent-end"),
    Row(BREAKS, "The client gets another answer than its own.", "callers-mixed garbled content-type"),
    Row(BREAKS, "The conversation loses its past.", "stored-response"),
    Row(CHANGES, "Another model answers, or with other features.", "model header"),
    Row(CHANGES, "The user waits for the whole answer.", "held-back"),
    Row(COSMETIC, "The client cannot name the call to the vendor.", "answer-header", "request-id"),
    Row(COSTS, "The client learns of a rate limit only by meeting it.", "answer-header"),
    Row(CHANGES, "A client that reads each chunk's first choice fails at the end.", "unasked-usage"),
    Row(COSTS, "The backend writes an answer that nobody reads.", "call-goes-on"),
    Row(COSTS, "The answer is paid for twice.", "restarted"),
    Row(COSTS, "The client shortens its history at the wrong time.", "token-count"),
    Row(COSTS, "The prompt is cached otherwise.", "cache.breakpoint"),
    Row(COSTS, "The accounts are wrong.", "usage.count"),
    Row(
        CHANGES, "The client cannot act on the vendor's verdict.", "reply.remark", "*safetyRatings moderation"
    ),
    Row(COSMETIC, "The answer is whole; only a client that logs these minds.", "reply.remark"),
    Row(COSTS, "Another account may pay.", "two-keys"),
    Row(CHANGES, "The model is run with other settings.", "model-name"),
    Row(COSMETIC, "Clients ignore it.", "event.empty", families=_ANSWERS),
    Row(COSMETIC, "The model sees none of it.", fields="controls.prompt_cache_key", outcomes="invented"),
    Row(COSTS, "It decides the price.", fields="controls.prompt_cache_* controls.service_tier"),
    Row(COSMETIC, "The model sees none of it.", fields="controls.user_id controls.*metadata"),
    Row(COSMETIC, "The model sees none of it.", fields="controls.store", outcomes="dropped"),
    Row(COSMETIC, "The stop reason still says why the reply ended.", "stop.sequence"),
    Row(BREAKS, "A tool runs with the wrong input, or not at all.", "no-second-turn call.name result.link"),
    Row(CHANGES, "The model sees its own call in another form.", fields="call.freeform call.id"),
    Row(BREAKS, "A tool runs with the wrong input, or not at all.", "call.arguments"),
    Row(
        BREAKS,
        "A call and its result no longer make a step of the loop.",
        "event.present event.invented event.dumped round-trip stream-differs",
        "call call.name call.arguments result",
    ),
    Row(BREAKS, "The user's words never reach the model.", "event.present", "text.user"),
    Row(
        BREAKS,
        "The user reads another answer than the model gave.",
        "event.present text.content",
        "text.assistant",
        families=_ANSWERS,
    ),
    Row(BREAKS, "Agent loops branch on it.", "stop.class"),
    Row(CHANGES, "The conversation is another.", "event.* text.* system.position refusal.marked media.*"),
    Row(CHANGES, "The model loses its earlier reasoning, or shows it.", "reasoning.* round-trip"),
    Row(CHANGES, "The model is offered, or told, something else.", "tool.* schema.keyword result.error"),
    Row(CHANGES, "The model is run with other settings.", "control.* unread.verbatim"),
    Row(CHANGES, "The client gets less, or more, than the model gave.", "reply.extra stream-differs"),
)
"""The first row that holds decides."""

FAILED_OUTRIGHT = (Outcome.LEAKED, Outcome.INVALID, Outcome.CRASHED, Outcome.REJECTED)
"""These break whatever the rule, unless a row names the family."""


def impact_of(finding: FindingRecord, family: str) -> Impact:
    return BREAKS if finding.loud else _impact(finding.rule, finding.field, finding.outcome, family)


@cache
def _impact(rule: str, field: str, outcome: Outcome, family: str) -> Impact:
    row = next((row for row in TABLE if row.holds(rule, field, outcome, family)), None)
    if outcome in FAILED_OUTRIGHT and not (row and row.families != "*"):
        return BREAKS
    return row.impact if row else CHANGES


def is_loud(finding: FindingRecord, family: str) -> bool:
    """Whether the backend would refuse what was forwarded, so that the user sees an error."""
    is_forwarded = family in (*REQUEST_FAMILIES, "round-trip")
    return finding.loud or (is_forwarded and finding.outcome == Outcome.INVALID)


def is_silent(cell: Cell) -> bool:
    """A loss of which nobody is told: not by the gateway's warning, nor by the backend's refusal."""
    is_refused = any(is_loud(cause.finding, cell.family) for cause in cell.causes[:1])
    return cell.outcome in LOSSES and not (cell.disclosed or cell.echo or is_refused)


def plain_refusal(cells: Iterable[Cell]) -> str:
    """Of one route's cells: why the backend would refuse even the plain probe, if it would."""
    causes = (cause for cell in cells if cell.family == "request" for cause in cell.causes if cause.plain)
    steady = (cause.finding for cause in causes if cause.outcome in LOSSES)
    return next((finding.message for finding in steady if is_loud(finding, "request")), "")
