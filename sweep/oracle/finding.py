"""What the oracle says of a pair."""

from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias

from sweep.conversation import Json

Outcome: TypeAlias = Literal["dropped", "altered", "invented", "invalid", "leaked", "no-equivalent"]
Verdict: TypeAlias = Literal["clean", "no-equivalent", "loss"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Finding:
    """One difference between a payload and its translation.

    `field` is the kind of thing concerned, the same wherever it stands: `tool.strict`, `result.is_error`,
    `text.system`, `controls.top_p`. `path` is its place in the neutral form of the source:
    `events[3]`, `events[3].is_error`, `events[3].parts[1]`, `events[0].cache`, `tools[0].strict`,
    `tools[0].schema.properties.city`, `controls.top_p`, `stop`, `usage.cache_read`. It is empty where
    the finding has no place there, as for an invented block or a broken event grammar.
    `source_path` and `target_path` are JSON paths on the wire. `native` is the target's field that
    would have carried the value. It is `loud` where a named backend would refuse the request for it.
    """

    outcome: Outcome
    rule: str
    field: str
    message: str
    path: str = ""
    source_path: str = ""
    target_path: str = ""
    source_value: Json = None
    target_value: Json = None
    native: str = ""
    loud: bool = False

    @property
    def is_loss(self) -> bool:
        return self.outcome != "no-equivalent"

    def excused(self, rule: str, why: str) -> "Finding":
        what = self.message.partition("; the target has")[0].partition(" breaks the contract")[0]
        return replace(self, outcome="no-equivalent", rule=rule, message=f"{what}; {why}", native="")


@dataclass(frozen=True, slots=True)
class Judgement:
    """`unread` lists the leaves that no reader knew, as `source:` or `target:` and a JSON path."""

    findings: list[Finding] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)

    @property
    def losses(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.is_loss]

    @property
    def verdict(self) -> Verdict:
        return "loss" if self.losses else "no-equivalent" if self.findings else "clean"
