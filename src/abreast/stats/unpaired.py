"""How far apart two sets of values could be by their own scatter."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from abreast.stats.ratios import log_ratio, median
from abreast.stats.student import critical_value, upper_tail

_TRIMMED = 0.2
# The median is less steady than the mean whose error is worked out: by up to this much, on normal data.
_MEDIAN_OVER_MEAN = 1.25


class Error(NamedTuple):
    """A standard error, on the log scale."""

    size: float
    degrees: float

    def chance(self, gap: float) -> float:
        """Of a gap that large, one way, from scatter alone."""
        return upper_tail(min(abs(gap) / max(self.size, 1e-15), 1e100), self.degrees) if gap else 1.0

    def reach(self, confidence: float) -> float:
        return self.size * critical_value((1 - confidence) / 2, min(int(self.degrees), 400))


def error_of_gap(base: Sequence[float], head: Sequence[float]) -> Error | None:
    """Of the log ratio of their medians. A side with one value is taken to scatter as the other does."""
    if min(len(base), len(head)) > 1:
        errors = [_error_of_median(base), _error_of_median(head)]
        # With as many on each side, the plain t-test holds up even if they scatter unequally.
        return combined(errors)._replace(degrees=2 * errors[0].degrees) if len(base) == len(head) else combined(errors)
    many = max(base, head, key=len)
    if len(many) < 3:
        return None
    size, degrees = _error_of_median(many)
    return Error(size * math.sqrt(1 + len(many)), degrees)


def combined(errors: Sequence[Error]) -> Error:
    """Of a sum, by Welch's rule."""
    variance = sum(error.size**2 for error in errors)
    weight = sum(error.size**4 / error.degrees for error in errors)
    return Error(
        math.sqrt(variance), max(1.0, variance**2 / weight + 1e-9) if weight else sum(e.degrees for e in errors)
    )


def _error_of_median(values: Sequence[float]) -> Error:
    """By Yuen's method, so that the slow outliers of a benchmark do not count."""
    ordered = sorted(values)
    count, cut = len(ordered), int(_TRIMMED * len(ordered))
    middle, kept = median(ordered), count - 2 * cut
    logs = [log_ratio(middle, value) for value in ordered[cut : count - cut]]
    logs += [logs[0], logs[-1]] * cut
    mean = sum(logs) / count
    size = math.sqrt(sum((value - mean) ** 2 for value in logs) / (kept * (kept - 1)))
    return Error(size * _MEDIAN_OVER_MEAN, kept - 1)
