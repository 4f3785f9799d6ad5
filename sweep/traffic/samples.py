"""Whole requests to sweep."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from sweep.conversation import Json
from sweep.plan.loops import Imitation, Program


@dataclass(frozen=True, slots=True, kw_only=True)
class Sample:
    """Samples with one `feature` share a cell. `name` tells them apart. A `loop` starts from `body`."""

    feature: str
    name: str
    dialect: str
    body: dict[str, Json]
    stream: bool
    headers: Mapping[str, str] = field(default_factory=dict)
    loop: Imitation | Program | None = None
