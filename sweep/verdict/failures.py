"""A failing cause in its cell, and what tells it from others of its route."""

import hashlib
import re
from dataclasses import dataclass
from functools import cached_property

from sweep.store.records import (
    ANSWER_FAMILIES,
    NOTHING_INVENTED,
    RATED_FAMILIES,
    REQUEST_FAMILIES,
    TRAFFIC_FAMILIES,
    Cause,
    Cell,
    FindingRecord,
    Outcome,
)

LINK = "result.link"
_BROAD_FIELDS = ("text.assistant", "text.user", "reasoning", "call", "call.arguments", "stream", "envelope")
"""So many things can go wrong with these that only the trigger tells one from another."""
OF_EVERY_ERROR = ("error.mark", "error.type")
"""A gateway writes all its errors in one envelope, so one cell of a route answers for a flaw in it."""
_GO_TOGETHER = {
    "controls.top_logprobs": "controls.logprobs",
    "controls.output_name": "controls.output_format",
    "controls.output_strict": "controls.output_format",
    "tool.cache": "cache",
    "call.cache": "cache",
}
_LAST_NAME = re.compile(r"(\w*)(\[\d+\])*$")


@dataclass(frozen=True, eq=False)
class Failure:
    cell: Cell
    cause: Cause

    @property
    def finding(self) -> FindingRecord:
        return self.cause.finding

    @cached_property
    def side(self) -> str:
        """Families that exercise one translation are one side."""
        family = self.cell.family
        return "request" if family in REQUEST_FAMILIES else "answer" if family in ANSWER_FAMILIES else family

    @cached_property
    def kind(self) -> tuple[str, ...]:
        """What went wrong, wherever it stood."""
        finding = self.finding
        if finding.outcome == Outcome.INVALID and finding.rule.startswith("contract."):
            about = [group_of(finding), last_name(finding.target_path)]
        elif finding.rule == "control.reasoning" and finding.source_path:  # "none" is an effort on the wire
            about = [last_name(finding.source_path)]
        elif self.cell.family in (*RATED_FAMILIES, *TRAFFIC_FAMILIES):
            about = [_GO_TOGETHER.get(finding.field, finding.field)]
        elif finding.field in OF_EVERY_ERROR:
            return "error", finding.outcome, finding.rule, finding.field
        else:  # `status.500` and `stream.cut` are handled in different places
            about = [finding.field, self.cell.feature.partition(".")[0] * (self.side == "fault")]
        return self.side, finding.outcome, finding.rule, *about, *filter(None, [finding.hop])

    @cached_property
    def trigger(self) -> frozenset[str]:
        """Empty where the kind alone says which defect it is."""
        finding = self.finding
        is_other_stop = finding.field == "stop" and finding.outcome == Outcome.ALTERED
        is_broad = finding.field in _BROAD_FIELDS and not finding.rule.startswith(
            ("contract.", "event.empty")
        )
        is_told = not finding.field or is_broad or is_other_stop
        return frozenset(self.cause.trigger if is_told and self.cell.family in RATED_FAMILIES else ())

    @cached_property
    def carried(self) -> frozenset[str]:
        """The features of its witness."""
        probe = self.cause.evidence.removeprefix(f"{self.cell.route} {self.cell.family}:")
        return frozenset([*probe.partition(" #")[0].split("+"), *self.cause.trigger])

    @cached_property
    def is_heir(self) -> bool:
        """A cause that could not be judged again does not say so, but its witness lacks the feature."""
        feature = self.cell.feature
        is_absent = feature not in self.carried and feature != NOTHING_INVENTED
        return self.cause.inherited or (is_absent and self.cell.family in RATED_FAMILIES)

    @property
    def never_arrives(self) -> bool:
        """Such an heir stays in the rate, or losing all tools would score better than losing half of each."""
        is_gone = self.finding.outcome == Outcome.DROPPED and self.finding.rule != LINK
        return self.is_heir and self.cell.family in RATED_FAMILIES and (is_gone or self.finding.blocking)

    @cached_property
    def order(self) -> tuple[object, ...]:
        """Of two that are one defect, the plainer is the root."""
        cell, cause = self.cell, self.cause
        is_whole, is_dependent = cell.family in TRAFFIC_FAMILIES, cell.feature not in cause.trigger
        size = len(self.carried) if cell.family in RATED_FAMILIES else 0
        plainness = len(cause.trigger), size, is_dependent
        return is_whole, bool(cell.sent_by), *plainness, cell.feature, cell.family, self.kind

    def repeats(self, other: "Failure") -> bool:
        """Whether it is the other one again, given that they are of one kind."""
        if self.cell.family in TRAFFIC_FAMILIES and self.finding.blocking:
            # A gateway may refuse a feature and an agent in the same words, for different reasons.
            return other.cell.family in TRAFFIC_FAMILIES and words_of(self.finding) == words_of(other.finding)
        return self.cell.family in TRAFFIC_FAMILIES or other.trigger <= self.carried

    @property
    def name(self) -> str:
        cell, finding = self.cell, self.finding
        said = words_of(finding) if cell.family in TRAFFIC_FAMILIES and finding.blocking else ""
        facts = (cell.gateway, cell.client, cell.backend, *self.kind, *sorted(self.trigger), said)
        digest = hashlib.sha256("\n".join(facts).encode(errors="replace")).hexdigest()[:10]
        return f"{finding.outcome}-{digest}"


def group_of(finding: FindingRecord) -> str:
    return finding.field.partition(".")[0]


def last_name(path: str) -> str:
    found = _LAST_NAME.search(path)
    return found[1] if found else ""


def words_of(finding: FindingRecord) -> str:
    """What a gateway said as it refused, without the numbers and ids that differ each time."""
    return re.sub(r"\S*\d\S*", "", finding.message)[:80]
