"""The `Space` of one family on one pair of dialects."""

import json
from collections.abc import Collection, Iterator, Sequence
from functools import cache, lru_cache, partial

from sweep.dialects import DIALECTS
from sweep.plan.array_cache import array_for
from sweep.plan.building import build_probe
from sweep.plan.featureset import FeatureSet
from sweep.plan.model import Model
from sweep.plan.placing import has_place
from sweep.plan.probe import Probe
from sweep.plan.recount import count_coverage
from sweep.plan.schema import Feature
from sweep.plan.space import Row
from sweep.plan.tuples import Tuples

_KEPT_PROBES = 256
STREAMED_ROWS = 12


def _asks_only_for_a_stream(feature: Feature) -> bool:
    return feature.request.controls == {"stream": True} and not feature.needs


class RouteSpace:
    """`source` is the family in its source dialect; `requests` is what the client can ask."""

    def __init__(self, source: FeatureSet, requests: FeatureSet) -> None:
        self._source = source
        self._probe = lru_cache(_KEPT_PROBES)(partial(build_probe, source, requests))
        self._has_place = cache(self._find_place)

    @property
    def family(self) -> str:
        return self._source.family.name

    @property
    def features(self) -> Sequence[str]:
        return tuple(self._source.features)

    @property
    def base(self) -> str | None:
        return self._source.family.base

    @property
    def model(self) -> Model:
        return self._source.model

    def alone(self, feature: str) -> Row:
        return self._source.closure([feature])

    def first_rows(self, features: Sequence[str]) -> Sequence[Row]:
        return self._source.first_rows(features)

    def streamed_rows(self, features: Sequence[str]) -> Sequence[Row]:
        source = self._source
        asking = (source.features[name] for name in features)
        stream = next((each.name for each in asking if _asks_only_for_a_stream(each)), None)
        if stream is None or source.family.traits.judges_answers:
            return ()
        shared = filter(self.shares_a_probe, features)
        rows = source.first_rows(name for name in shared if source.allows(self.alone(name) | {stream}))
        fullest = sorted(rows, key=lambda row: sum(map(self.shares_a_probe, row)), reverse=True)
        return [row | {stream} for row in fullest if stream not in row][:STREAMED_ROWS]

    def row_of(self, features: Collection[str]) -> Row:
        return frozenset(filter(self._source.is_optional, features))

    def without(self, row: Row, feature: str) -> Row:
        return self._source.without(row, feature)

    def allows(self, row: Row) -> bool:
        if not row <= self._source.features.keys():
            return False
        whole = self._source.closure(row)
        combining = self._source.closure(name for factor in self.model.factors for name in factor.features)
        return self._source.allows(whole) and all(whole == self.alone(name) for name in whole - combining)

    def rows(self, strength: int) -> Sequence[Row]:
        return array_for(self.model, strength)

    def cover_again(
        self, strength: int, measured: Collection[Row], refused: Collection[Row]
    ) -> Sequence[Row]:
        """Each tuple is in a row of the array, and so in one of that row's largest unrefused parts."""
        done = set(measured)
        hidden = [row for row in self.rows(strength) if row not in done]
        if not hidden:
            return ()
        tuples = Tuples(self.model, strength, done)
        refusals = sorted(refused, key=lambda row: (len(row), sorted(row)))
        again = []
        for row in hidden:
            for part in self._unrefused_parts(row, refusals):
                if tuples.would_gain(part):
                    tuples.add(part)
                    again.append(part)
        return again

    def coverage(self, strength: int, measured: Collection[Row]) -> tuple[int, int]:
        return count_coverage(self.model, strength, measured)

    def probe(self, row: Row, model: str) -> Probe:
        return self._probe(self._source.closure(row), model)

    def shares_a_probe(self, feature: str) -> bool:
        return bool(self._source.features[feature].shares)

    def is_variation(self, feature: str) -> bool:
        return self._source.features[feature].variation

    def has_place(self, feature: str) -> bool:
        return self._has_place(feature)

    def _find_place(self, feature: str) -> bool:
        if not self._source.family.traits.rated:
            return True
        source = self._source
        wanted = {source.family.base, *source.with_needs([feature])}
        carried = [each for name, each in source.features.items() if name in wanted]
        target, in_answer = DIALECTS[source.target], source.family.traits.judges_answers
        own, dialect = source.features[feature], DIALECTS[source.dialect]
        written = None
        if not in_answer and any(each.is_native or each.request.wire for each in carried):
            written = dialect.reader.request(json.loads(self.probe(self.alone(feature), "").body))
        return has_place(own, carried, dialect, target, in_answer=in_answer, written=written)

    def _unrefused_parts(self, row: Row, refusals: Sequence[Row]) -> Iterator[Row]:
        refusal = next((refusal for refusal in refusals if refusal <= row), None)
        if refusal is None:
            yield row
            return
        smaller = [self.without(row, feature) for feature in sorted(refusal)]
        for part in smaller:
            if not any(part < other for other in smaller):
                yield from self._unrefused_parts(part, refusals)
