"""Changes on a log scale, where "twice as slow" and "twice as fast" are the same size."""

import math
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

# Stands for a change that has no ratio: from zero, to zero, or across it.
UNBOUNDED = 50.0
# So that a change of exactly the threshold counts, however it was rounded.
ROUNDING = 1 - 1e-9


class Finding(IntEnum):
    """What a test says of head against base. The first two are the sign of the change."""

    LARGER = 1
    SMALLER = -1
    EQUIVALENT = 0
    UNDECIDED = 2
    OUT_OF_BOUNDS = 3  # Of a written limit, whichever way is better.


def log_ratio(base: float, head: float) -> float:
    """Return log(head / base), extended to all finite numbers so that swapping the two flips the sign."""
    if base == head:
        return 0.0
    if base > 0 and head > 0:
        size = math.log(head) - math.log(base)
    elif base < 0 and head < 0:
        size = math.log(-base) - math.log(-head)
    else:
        return UNBOUNDED if head > base else -UNBOUNDED
    return max(-UNBOUNDED, min(UNBOUNDED, size))


def log_levels(smaller: float, ratio: float) -> tuple[float, float]:
    """Return base and head on a log scale, from the smaller of the two and their log ratio."""
    level = math.log(abs(smaller)) if smaller else -UNBOUNDED
    return (level, level + ratio) if ratio > 0 else (level - ratio, level)


class EquivalenceMargin(NamedTuple):
    """The log ratios at which a change reaches the threshold, downwards and upwards."""

    down: float
    up: float

    @classmethod
    def around_zero(cls, threshold: float) -> "EquivalenceMargin":
        up = min(math.log1p(threshold), UNBOUNDED / 2)
        # Nothing falls by 100% or more, so such a threshold is read as the same factor downwards.
        return cls(math.log1p(-threshold) if threshold < 1 else -up, up)

    @property
    def resolution(self) -> float:
        """The size of change that the tests must resolve: the threshold, kept within 0.01% and the default of 3%."""
        return min(max(self.up, 1e-4), 0.03) if self.up else 0.01

    def is_reached_by(self, ratio: float) -> bool:
        return ratio != 0 and abs(ratio) >= self.edge(1 if ratio > 0 else -1) * ROUNDING

    def edge(self, direction: int) -> float:
        return self.up if direction > 0 else -self.down


def rounded(change: float) -> float:
    """Return a change without its floating-point error, so that 21 / 30 - 1 reads as it would on paper."""
    return round(change, 14)


def median(values: Sequence[float]) -> float:
    ordered = sorted(values)
    middle = len(ordered) // 2
    return ordered[middle] if len(ordered) % 2 else ordered[middle - 1] / 2 + ordered[middle] / 2
