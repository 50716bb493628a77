"""The ratio of two sides' means, which shows a slowdown that spares the typical run. See docs/statistics.md."""

import math
from bisect import insort

from abreast.stats.confidence import CONFIDENCE, Estimate
from abreast.stats.ratios import UNBOUNDED
from abreast.stats.ttest import StandardError

_LARGEST_LEVEL = 1e100  # Relative to the first value, so that squares fit a double.
_OUTLIER_GAPS = 3  # An outlier is this many times the median gap. A judgement: two standard deviations of normal noise.


class MeanRatio:
    """Running sums over the pairs of one series."""

    def __init__(self) -> None:
        self._origin = 0.0
        self._is_positive = True
        self._base = self._head = self._base_squares = self._head_squares = self._products = 0.0
        self._gaps: list[float] = []  # Sorted sizes of the log ratios.

    def add(self, base: float, head: float, ratio: float) -> None:
        insort(self._gaps, abs(ratio))
        self._is_positive = self._is_positive and base > 0 and head > 0
        if not self._is_positive:
            return
        self._origin = self._origin or base
        base, head = (min(max(one / self._origin, 1 / _LARGEST_LEVEL), _LARGEST_LEVEL) for one in (base, head))
        self._base += base
        self._head += head
        self._base_squares += base * base
        self._head_squares += head * head
        self._products += base * head

    def is_outlier(self, ratio: float, least: float) -> bool:
        """Whether a new pair's log ratio is at least `least` in size, and far larger than the earlier ones."""
        usual = self._gaps[(len(self._gaps) - 1) // 2] if self._gaps else math.inf
        return ratio != 0 and abs(ratio) >= max(least, _OUTLIER_GAPS * usual)

    def estimate(self) -> Estimate | None:
        """Return the log ratio with a one-sided bound each way, by the delta method. None unless all are positive."""
        if not self._is_positive or (count := len(self._gaps)) < 2:
            return None
        base, head = self._base, self._head
        squares = self._head_squares / head**2 - 2 * self._products / (base * head) + self._base_squares / base**2
        error = StandardError(math.sqrt(max(squares, 0) * count / (count - 1)), count - 1)
        value = max(-UNBOUNDED, min(math.log(head / base), UNBOUNDED))
        half_width = error.critical_gap(1 - CONFIDENCE)
        return Estimate(value, value - half_width, value + half_width)
