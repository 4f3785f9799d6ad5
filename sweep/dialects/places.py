"""Where a dialect holds what. This alone tells `dropped` from `no-equivalent`."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from sweep.conversation import Json, Setting, Where
from sweep.dialects.reading import take
from sweep.dialects.shapes import ANY, Spec, snake_case


class Field(NamedTuple):
    """A request field whose value is that of a control, as it stands.

    `key` is its key on the wire, with a `!` if it is required. The control has the key's name in snake
    case unless `control` gives another.
    """

    key: str
    shape: Spec = ANY
    control: str = ""


def verbatim(keys: str) -> list[Field]:
    """Fields whose values the contract does not look into."""
    return [Field(key) for key in keys.split()]


class Fields:
    """The plain fields of one object of a request: contract, reader, writer and places all come from them."""

    def __init__(self, *rows: Field, within: Where = ()) -> None:
        self.within = within
        self.shapes = {row.key: row.shape for row in rows}
        keys = [row.key.rstrip("!") for row in rows]
        self.controls = {key: row.control or snake_case(key) for key, row in zip(keys, rows, strict=True)}

    def read(self, holder: dict[str, Json], into: dict[str, Setting]) -> None:
        take(holder, self.controls, self.within, into)

    def places(self) -> dict[str, str]:
        prefix = "".join(f"{step}." for step in self.within)
        return {f"controls.{control}": prefix + key for key, control in self.controls.items()}


class ModelLimit(NamedTuple):
    """A place that depends on the model: a pattern for the models that lack it, and that in words."""

    lacking: str
    words: str


class Places:
    """By `Finding.field`. A control's place is its path on the wire, with other spellings after a comma."""

    def __init__(
        self,
        fields: Iterable[Fields] = (),
        others: Mapping[str, str] | None = None,
        model_limits: Mapping[str, ModelLimit] | None = None,
    ) -> None:
        plain = {name: place for group in fields for name, place in group.places().items()}
        self.table = {**plain, **(others or {})}
        self.model_limits = model_limits or {}

    def of(self, field: str, model: str) -> str | None:
        limit = self.model_limits.get(field)
        return None if limit and re.search(limit.lacking, model) else self.table.get(field)
