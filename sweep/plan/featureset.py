"""The features of a family in one source dialect, and the rules by which they combine."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import chain, combinations

from sweep.plan.loading import FamilyData
from sweep.plan.model import Factor, Model
from sweep.plan.schema import Feature
from sweep.plan.space import Row


class FeatureSet:
    """`features` are in the order in which they are applied. One whose needs are absent is left out."""

    def __init__(
        self, family: FamilyData, dialect: str, features: Iterable[Feature], target: str = ""
    ) -> None:
        self.family = family
        self.dialect = dialect
        self.target = target
        self.features: dict[str, Feature] = {}
        self._closures: dict[str, Row] = {}
        for feature in sorted(features, key=lambda feature: feature.name != family.base):
            if all(name in self.features for name in feature.needs):
                self.features[feature.name] = feature
                self._closures[feature.name] = self.with_needs(feature.needs) | {feature.name}
        self._order = {name: place for place, name in enumerate(self.features)}
        self._implied = {name for name, feature in self.features.items() if feature.is_implied(dialect)}

    def with_needs(self, names: Iterable[str]) -> frozenset[str]:
        return frozenset().union(*(self._closures[name] for name in names))

    def closure(self, names: Iterable[str]) -> Row:
        """The smallest row that carries the features. A row never names the base or an implied feature."""
        return frozenset(filter(self.is_optional, self.with_needs(names)))

    def without(self, row: Row, feature: str) -> Row:
        return frozenset(name for name in row if feature not in self._closures[name])

    def carried(self, row: Row) -> list[Feature]:
        """What a probe of the row holds: the base, the row, and what they imply."""
        held: dict[str, Feature] = {}
        candidates = self._order.keys() & {*row, *self._implied, self.family.base}
        for name in sorted(candidates, key=self._order.__getitem__):
            feature = self.features[name]
            if name in row or name == self.family.base or all(need in held for need in feature.needs):
                held[name] = feature
        return list(held.values())

    def allows(self, row: Row) -> bool:
        return self.exclusions.isdisjoint(map(frozenset, combinations(row, 2)))

    def first_rows(self, names: Iterable[str]) -> list[Row]:
        """A row for each feature. Those that share a name go together, as far as they can."""
        rows: list[Row] = []
        places: defaultdict[str | None, list[int]] = defaultdict(list)
        for name in names:
            group, own = self.features[name].shares, self.closure([name])
            place = next((each for each in places[group] if self.allows(rows[each] | own)), None)
            if place is not None:
                rows[place] |= own
                continue
            places[group] += [len(rows)] if group else []
            rows.append(own)
        return rows

    @cached_property
    def exclusions(self) -> frozenset[Row]:
        """Pairs that the data forbids, and pairs that would write the same place."""
        declared = {
            frozenset((name, other))
            for name, feature in self.features.items()
            for other in chain(
                feature.excludes, *(feature.excludes_in.get(end, ()) for end in (self.dialect, self.target))
            )
            if other in self.features and other != name
        }
        writers: defaultdict[str, list[str]] = defaultdict(list)
        for name in filter(self.is_optional, self.features):
            for place in _places(self.features[name]):
                writers[place].append(name)
        clashing = {
            frozenset((first, second))
            for names in writers.values()
            for first, second in combinations(names, 2)
            if first not in self._closures[second]
        }
        return frozenset(declared | clashing)

    @cached_property
    def model(self) -> Model:
        factors = []
        for name, levels in self.family.factors.items():
            kept = [tuple(filter(self.is_optional, level)) for level in levels]
            if any(kept):
                factors.append(Factor(name, tuple(level for level in kept if level)))
        names = dict.fromkeys(name for factor in factors for name in factor.features)
        needs = tuple((name, tuple(sorted(self.closure([name]) - {name}))) for name in names)
        excludes = tuple(sorted((min(pair), max(pair)) for pair in self.exclusions))
        return Model(tuple(factors), tuple(pair for pair in needs if pair[1]), excludes)

    def is_optional(self, name: str) -> bool:
        return name in self.features and name != self.family.base and name not in self._implied


def _places(feature: Feature) -> set[str]:
    request, reply = feature.request, feature.reply
    labels = [item.label for item in request.events] + [tool.label for tool in request.tools]
    places = {f"request {key}" for key in (*labels, *request.set, *request.controls) if key}
    if feature.shares:
        places |= {f"wire {edit.path}" for edit in request.wire if edit.add is None}
    if not request.controls:  # a reply that only fits its request gives way to a later one
        answers = (*(event.label for event in reply.events), *reply.set, *reply.usage, reply.stop and "stop")
        places |= {f"reply {key}" for key in answers if key}
    return places
