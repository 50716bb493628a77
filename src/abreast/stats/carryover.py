"""A test for carry-over: one run changing the time of the next. See docs/statistics.md."""

import math
from collections.abc import Sequence
from statistics import fmean

from abreast.stats.ratios import median
from abreast.stats.ttest import StandardError

_FEWEST_PER_GROUP = 2
_CLIPPED = 0.1  # The share of ratios at each end that is winsorized, so that a spike neither hides nor feigns a gap.


def groups_differ(ratios: Sequence[float], groups: Sequence[bool], least: float, alpha: float) -> bool:
    """Whether the pairs' log ratios differ between two groups by `least` or more, by a two-sided t-test."""
    ordered, cut = sorted(ratios), int(_CLIPPED * len(ratios))
    split: tuple[list[float], list[float]] = ([], [])
    for ratio, group in zip(ratios, groups, strict=True):
        split[group].append(min(max(ratio, ordered[cut]), ordered[-1 - cut]))
    if min(map(len, split)) < _FEWEST_PER_GROUP or abs(median(split[0]) - median(split[1])) < least:
        return False
    means, degrees = [fmean(own) for own in split], len(ratios) - 2
    variance = sum((ratio - mean) ** 2 for own, mean in zip(split, means, strict=True) for ratio in own) / degrees
    error = StandardError(math.sqrt(variance * sum(1 / len(own) for own in split)), degrees)
    return error.p_value(means[0] - means[1]) <= alpha / 2
