"""What the search and the verdict ask of a family's probes on one route.

There are two kinds: rows of features, and whole requests. The verdict's half needs only stored attempts.
"""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, Protocol

from sweep.plan.probe import Probe
from sweep.store.records import Cause, Cell, Evidence, Tally
from sweep.verdict.attempt import Attempt
from sweep.verdict.unit import C, Unit, Witness


@dataclass(frozen=True, slots=True)
class Charge(Generic[C]):
    """A witness held against one cell. It is `excused` where the target has no place for the feature.

    It is excused `by_middle` where only the dialect between the hops of a chain has none.
    It is `inherited` where what the feature needs or varies fails in the same way without it.
    `usual` are the wordings that its finding has there, so that the cell can show another.
    `shown_in` is the feature's own case, whose bytes are cited where the witness lacks the feature.
    """

    witness: Witness[C]
    trigger: list[str]
    combination: bool = False
    excused: bool = False
    by_middle: bool = False
    inherited: bool = False
    usual: frozenset[str] = frozenset()
    shown_in: C | None = None


class Cases(Protocol[C]):
    # What to send.

    @property
    def features(self) -> Mapping[str, bool]:
        """Those that have a cell, each with whether the gateway's interface can express it."""

    @property
    def control(self) -> Probe:
        """The plainest probe of this kind."""

    def probe(self, case: C) -> Probe: ...

    def singles(self) -> Sequence[C]:
        """The least that gives every cell a value."""

    def untried(self, unit: Unit[C]) -> Sequence[C]:
        """Cases for the features that shared a probe which cleared none of them."""

    def combinations(self, unit: Unit[C]) -> Sequence[C]:
        """Blocks while an array is built."""

    def uncovered(self, unit: Unit[C]) -> Sequence[C]:
        """Cases for the combinations that blocked attempts hid."""

    async def shrink(self, unit: Unit[C], witness: Witness[C], shows: Callable[[C], Awaitable[bool]]) -> C:
        """A small case for which `shows` holds, as it does for the witness."""

    def suspects(self, witness: Witness[C]) -> Sequence[C]:
        """The smallest cases that may show a finding which comes and goes."""

    # What the attempts mean.

    def case_of(self, attempt: Attempt) -> C: ...

    def witnesses(self, unit: Unit[C]) -> Iterable[Witness[C]]: ...

    def charges(self, unit: Unit[C], features: Sequence[str]) -> Mapping[str, Sequence[Charge[C]]]: ...

    def carriers(self, unit: Unit[C], feature: str) -> Sequence[Attempt]:
        """Attempts that are evidence about the feature, to be stored. The first stands for a clean cell."""

    def annotated(self, unit: Unit[C], cell: Cell) -> Cell:
        """The cell with what is said beside its outcome."""

    def tally(self, unit: Unit[C]) -> Tally: ...

    def knows(self, features: Iterable[str]) -> bool:
        """Whether stored cells and attempts with these features can be placed."""

    def remembered(self, cell: Cell, cause: Cause, stored: Evidence, witness: Attempt) -> Iterable[Attempt]:
        """Attempts that a stored cause vouches for, though only the bytes of its witness were kept."""
