"""The t-test that stands in for proof when only a few pairs fit."""

import math
from statistics import fmean, pvariance


def upper_tail(t: float, degrees: int) -> float:
    """P(T > t) for an even number of degrees of freedom, where it is a finite sum."""
    shrink = degrees / (degrees + t * t)
    term = total = 1.0
    for j in range(1, degrees // 2):
        term *= shrink * (2 * j - 1) / (2 * j)
        total += term
    return max(0.0, 0.5 - t * total / (2 * math.sqrt(degrees + t * t)))


def chance_of_gap(lower: list[float], higher: list[float], margin: float) -> float:
    """The one-sided p-value for "`higher` exceeds `lower` by more than `margin`", from lists of one length."""
    count = len(lower)
    gap = fmean(higher) - fmean(lower) - margin
    if gap <= 0:
        return 1.0
    error = math.sqrt((pvariance(lower) + pvariance(higher)) / (count - 1))
    return upper_tail(gap / max(error, 1e-15), 2 * count - 2)
