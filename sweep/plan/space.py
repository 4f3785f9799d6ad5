"""What the scheduler asks of the plan: the probes that one family can make on one pair of dialects."""

from collections.abc import Collection, Sequence
from typing import Protocol, TypeAlias

from sweep.plan.probe import Probe

Row: TypeAlias = frozenset[str]
"""The features of a probe, without the base feature that every probe carries. Empty is the plain probe."""


class Space(Protocol):
    @property
    def family(self) -> str: ...

    @property
    def features(self) -> Sequence[str]:
        """Those that the source dialect can express, in display order, the base feature first."""

    @property
    def base(self) -> str | None:
        """The feature that every probe carries. `credential`, `fault` and `malformed` have none."""

    def alone(self, feature: str) -> Row:
        """The feature with no more than what it needs: `tool_choice.any` needs `tools`."""

    def first_rows(self, features: Sequence[str]) -> Sequence[Row]:
        """Rows that carry the features: each alone, but for those that share a probe."""

    def streamed_rows(self, features: Sequence[str]) -> Sequence[Row]:
        """The largest of those that are shared, each asking for a stream, where a feature does that."""

    def row_of(self, features: Collection[str]) -> Row:
        """The features less the base and those that the others imply, so that one probe has one row."""

    def without(self, row: Row, feature: str) -> Row:
        """The row less the feature and all that needs it."""

    def allows(self, row: Row) -> bool:
        """Whether these features, with what they need, make one valid probe."""

    def rows(self, strength: int) -> Sequence[Row]:
        """A complete covering array; none in a family whose features do not combine."""

    def cover_again(
        self, strength: int, measured: Collection[Row], refused: Collection[Row]
    ) -> Sequence[Row]:
        """Rows for the tuples that `measured` lacks, none of which contains a `refused` set."""

    def coverage(self, strength: int, measured: Collection[Row]) -> tuple[int, int]:
        """Covered and feasible tuples, counted by code that the generator does not share."""

    def probe(self, row: Row, model: str) -> Probe:
        """A valid request for every row that the methods above can return."""

    def shares_a_probe(self, feature: str) -> bool:
        """Whether it is sent together with others, and alone only where that leaves a doubt."""

    def is_variation(self, feature: str) -> bool:
        """Whether it varies what other features carry, and so answers for each loss that needs it."""

    def has_place(self, feature: str) -> bool:
        """Whether the target dialect could carry the feature."""
