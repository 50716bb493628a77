"""Student's t, for where there is no proof to be had: a few pairs, or runs that were not paired."""

import math
from collections.abc import Sequence
from functools import lru_cache
from statistics import fmean, pvariance
from typing import NamedTuple

from abreast.stats.ratios import log_ratio, median

_AS_GOOD_AS_NORMAL = 400


_TRIMMED = 0.2
# The median is less steady than the mean whose error is worked out: by up to this much, on normal data.
_MEDIAN_OVER_MEAN = 1.25


def upper_tail(t: float, degrees: float) -> float:
    """P(T > t), for t from 0 up. The degrees of freedom are rounded down to where it is a finite sum: 1, or even."""
    if degrees < 2:
        return 0.5 - math.atan(t) / math.pi
    degrees = min(int(degrees) // 2 * 2, _AS_GOOD_AS_NORMAL)
    shrink = degrees / (degrees + t * t)
    term = total = 1.0
    for j in range(1, degrees // 2):
        term *= shrink * (2 * j - 1) / (2 * j)
        total += term
    return max(0.0, 0.5 - t * total / (2 * math.sqrt(degrees + t * t)))


@lru_cache(maxsize=1024)
def critical_value(tail: float, degrees: int) -> float:
    low, high = 0.0, 1e12
    for _ in range(80):
        middle = (low + high) / 2
        low, high = (middle, high) if upper_tail(middle, degrees) > tail else (low, middle)
    return high


def chance_of_gap(lower: list[float], higher: list[float], margin: float) -> float:
    """The one-sided p-value for "`higher` exceeds `lower` by more than `margin`", from lists of one length."""
    count = len(lower)
    gap = fmean(higher) - fmean(lower) - margin
    if gap <= 0:
        return 1.0
    error = math.sqrt((pvariance(lower) + pvariance(higher)) / (count - 1))
    return upper_tail(gap / max(error, 1e-15), 2 * count - 2)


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
