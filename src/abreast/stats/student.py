"""Student's t, for where there is no proof to be had: a few pairs, or runs that were not paired."""

import math
from functools import lru_cache
from statistics import fmean, pvariance

_AS_GOOD_AS_NORMAL = 400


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
