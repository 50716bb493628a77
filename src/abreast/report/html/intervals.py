"""Positions in the interval plot. Worse is to the right, whether higher or lower is better."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from abreast.model.numbers import share
from abreast.model.report import Row

# These are judgements about appearance.
_LINEAR_WITHIN = 0.03  # The scale is linear near zero and logarithmic beyond, so a doubling does not flatten the rest.
_SMALLEST_EXTENT = 0.1
_TICKS = (0.1, 1.0, 0.02, 0.5, 10.0, 0.05, 0.2, 100.0)  # In order of priority.
_LABEL_WIDTH = 13
_HALF_WIDTH = 47


class Tick(NamedTuple):
    x: float
    label: str


class Interval(NamedTuple):
    """A row's positions, in percent of the plot's width."""

    estimate: float
    low: float
    high: float
    cut_low: bool  # The interval goes on past the edge.
    cut_high: bool
    limit: float  # How far the threshold lies from the middle.


class IntervalScale:
    def __init__(self, rows: Iterable[Row]) -> None:
        changes = [abs(row.change) for row in rows if row.change is not None]
        self._extent = 1.2 * _scaled(max([_SMALLEST_EXTENT, *changes]))

    def ticks(self) -> list[Tick]:
        ticks = [Tick(50.0, "0")]
        for size in _TICKS:
            x = self._x(size)
            if x < 100 - _LABEL_WIDTH / 2 and all(abs(x - tick.x) >= _LABEL_WIDTH for tick in ticks):
                ticks += [Tick(x, share(size)), Tick(self._x(-size), share(size))]
        return ticks

    def place(self, row: Row) -> Interval | None:
        if row.change is None:
            return None
        sign = -1 if row.better == "higher" else 1
        low, high = sorted(sign * end for end in row.interval or (row.change, row.change))
        return Interval(
            estimate=self._x(sign * row.change),
            low=self._x(low),
            high=self._x(high),
            cut_low=_scaled(low) < -self._extent,
            cut_high=_scaled(high) > self._extent,
            limit=round(self._x(row.threshold or 0) - 50, 1),
        )

    def _x(self, worse: float) -> float:
        return round(50 + _HALF_WIDTH * max(-1.0, min(1.0, _scaled(worse) / self._extent)), 1)


def _scaled(change: float) -> float:
    return math.asinh(change / _LINEAR_WITHIN)
