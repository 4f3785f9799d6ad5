"""How much of some work is done, and how long the rest will take."""

import math
import time
from collections.abc import Callable


class Pace:
    """Time counts from its making."""

    def __init__(self, total: float, clock: Callable[[], float] = time.monotonic) -> None:
        self.total, self.done = total, 0.0
        self._clock, self._began = clock, clock()

    @property
    def share(self) -> float:
        return min(self.done / self.total, 1.0) if self.total > 0 else 1.0

    @property
    def seconds_left(self) -> float:
        """Infinite while nothing is done."""
        return (self._clock() - self._began) * (1 / self.share - 1) if self.share else math.inf
