"""How rows of features relate to each other and to a finding, whatever was sent."""

from collections.abc import Iterable
from functools import cache

from sweep.plan.space import Row, Space
from sweep.verdict.attempt import FindingKey

PLAIN: Row = frozenset()


def by_size(rows: Iterable[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: (len(row), sorted(row)))


class Rows:
    def __init__(self, space: Space) -> None:
        self.space, self._known = space, set(space.features)
        self.own_row, self.leaves = cache(self._find_own_row), cache(self._find_leaves)

    def is_shared(self, row: Row) -> bool:
        """Whether its features meet only because they share a probe, and not in an array."""
        leaves = self.leaves(row)
        return len(leaves) > 1 and any(map(self.space.shares_a_probe, leaves))

    def variations(self, key: FindingKey, row: Row) -> list[str]:
        """Those of the row that may have brought the finding about, though another feature owns its place."""
        return sorted(filter(self.space.is_variation, row - self.own_row(key.owner)))

    def owner(self, key: FindingKey) -> str:
        """None for the base feature: what the plain probe carries well is not its fault."""
        return "" if key.owner == self.space.base else key.owner

    def namesakes(self, feature: str) -> list[Row]:
        """The rows of the features of which its name makes it a kind: `top_p` for `top_p.zero`."""
        names = (feature[:at] for at, letter in enumerate(feature) if letter == ".")
        return [self.own_row(name) for name in names if name in self._known]

    def _find_own_row(self, feature: str) -> Row:
        """The smallest row that carries the feature; the plain one for a name that is no feature."""
        return self.space.row_of(self.space.alone(feature)) if feature in self._known else PLAIN

    def _find_leaves(self, row: Row) -> list[str]:
        """The features of a row that are not there only because another needs them."""
        return sorted(feature for feature in row if len(self.space.without(row, feature)) == len(row) - 1)
