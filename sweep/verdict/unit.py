"""The attempts of a unit, which is one family on one route, with the noise set aside."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Generic, NamedTuple, TypeVar

from sweep.verdict.attempt import CONTROL, Attempt, FindingKey
from sweep.verdict.noise import Blame, blame

C = TypeVar("C", bound=Hashable)
"""A case: what stands for one probe, such as a row of features."""


class Witness(NamedTuple, Generic[C]):
    key: FindingKey
    case: C


class Unit(Generic[C]):
    """`sent` holds every attempt. Attempts that were `sifted` before are known to hold no noise."""

    def __init__(
        self, case_of: Callable[[Attempt], C], attempts: Iterable[Attempt] = (), *, sifted: bool = False
    ) -> None:
        self._case_of, self._sifted = case_of, sifted
        self.sent: dict[C, list[Attempt]] = {}
        self.control: list[Attempt] = []
        self._cases_with: dict[FindingKey, dict[C, None]] = defaultdict(dict)
        self._doubtful: dict[C, None] = {}
        self._come_and_go: set[str] = set()
        for attempt in attempts:
            self.add(attempt)

    def add(self, attempt: Attempt) -> None:
        if attempt.probe == CONTROL:
            self.control.append(attempt)
            self._come_and_go.add(attempt.mishap)
            return
        case = self._case_of(attempt)
        self.sent.setdefault(case, []).append(attempt)
        for key in attempt.findings:
            self._cases_with[key][case] = None
        if attempt.mishap or attempt.is_error:
            self._doubtful[case] = None
        if case in self._doubtful and len(mishaps := {each.mishap for each in self._judged(case)}) > 1:
            self._come_and_go |= mishaps

    @property
    def keys(self) -> list[FindingKey]:
        return sorted(self._cases_with)

    def of(self, case: C) -> Sequence[Attempt]:
        """The attempts that are measurements. An error of ours counts only where there is nothing else."""
        if case not in self._doubtful:
            return self.sent.get(case, ())
        noise = {mishap for mishap, blamed in self.blames(case).items() if not blamed.on_probe}
        judged = self._judged(case)
        return [each for each in judged if each.mishap not in noise] if judged else self.sent[case]

    def runs(self, key: FindingKey, case: C) -> Sequence[Attempt]:
        """Those that could have shown the finding: one that was blocked for another reason could not."""
        return [each for each in self.of(case) if key.blocking or key in each.findings or not each.is_blocked]

    def showing(self, key: FindingKey, case: C) -> list[Attempt]:
        return [attempt for attempt in self.of(case) if key in attempt.findings]

    def cases_showing(self, key: FindingKey) -> list[C]:
        return [c for c in self._cases_with.get(key, ()) if c not in self._doubtful or self.showing(key, c)]

    def is_steady(self, key: FindingKey, case: C) -> bool:
        return 0 < len(self.showing(key, case)) == len(self.runs(key, case))

    def blames(self, case: C) -> dict[str, Blame]:
        """For each mishap that the case has met, whose it is."""
        own = self._judged(case) if case in self._doubtful and not self._sifted else []
        return {
            mishap: blame(mishap, own, self.control, comes_and_goes=mishap in self._come_and_go)
            for mishap in {each.mishap for each in own} - {""}
        }

    def unsettled(self) -> list[C]:
        return [c for c in self._doubtful if not all(each.is_settled for each in self.blames(c).values())]

    @property
    def count(self) -> int:
        return len(self.control) + sum(map(len, self.sent.values()))

    def noise(self) -> dict[str, int]:
        """By mishap, the attempts that met it for no reason of their probe's."""
        met = Counter(attempt.mishap for attempt in self.control if attempt.mishap)
        for case in self._doubtful:
            blames = self.blames(case)
            met.update(
                a.mishap for a in self.sent[case] if a.mishap in blames and not blames[a.mishap].on_probe
            )
        return dict(sorted(met.items()))

    def _judged(self, case: C) -> list[Attempt]:
        return [attempt for attempt in self.sent[case] if not attempt.is_error]
