"""Coverage counted from its definition. It shares no code with the generator, so that it can catch it out."""

from collections.abc import Collection
from functools import cache, partial
from itertools import combinations, product

from sweep.plan.model import Factor, Model
from sweep.plan.space import Row

_Value = tuple[str, str | None]
"""A factor's name, and one of its features or none."""


def count_coverage(model: Model, strength: int, rows: Collection[Row]) -> tuple[int, int]:
    """Covered and feasible tuples. A row that breaks a constraint covers nothing."""
    if not model.factors:
        return 0, 0
    strength = min(strength, len(model.factors))
    excludes = set(model.excludes)
    valid = [row for row in rows if _is_valid(model, excludes, row)]
    columns = [[_shown(factor, row) for row in valid] for factor in model.factors]
    covered = sum(
        len({found for shown in set(zip(*group, strict=True)) for found in product(*shown)})
        for group in combinations(columns, strength)
    )
    return covered, _count_feasible(model, strength)


def _shown(factor: Factor, row: Row) -> tuple[str | None, ...]:
    return tuple(name for name in factor.features if name in row) or (None,)


def _is_valid(model: Model, excludes: set[tuple[str, str]], row: Row) -> bool:
    if not excludes.isdisjoint(product(row, row)):
        return False
    return all(row.issuperset(needed) for name, needed in model.needs if name in row)


@cache
def _count_feasible(model: Model, strength: int) -> int:
    """Every constraint ties two features, so a tuple is feasible if each two of its values are."""
    columns = [[(factor.name, name) for name in (None, *factor.features)] for factor in model.factors]
    can_stand = partial(_can_stand, model, set(model.excludes))
    values = [value for column in columns for value in column if can_stand([value])]
    later = {
        value: {other for other in values[place:] if other[0] != value[0] and can_stand([value, other])}
        for place, value in enumerate(values)
    }

    def count(candidates: set[_Value], left: int) -> int:
        return (
            len(candidates) if left == 1 else sum(count(candidates & later[v], left - 1) for v in candidates)
        )

    return count(set(values), strength)


def _can_stand(model: Model, excludes: set[tuple[str, str]], values: list[_Value]) -> bool:
    """Whether the smallest row with these features is valid, and leaves the empty factors empty."""
    names = {name for _, name in values if name}
    row = frozenset(names.union(*(needed for name, needed in model.needs if name in names)))
    empty = {factor for factor, name in values if name is None}
    return _is_valid(model, excludes, row) and all(
        row.isdisjoint(f.features) for f in model.factors if f.name in empty
    )
