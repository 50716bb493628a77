"""t-tests, for where the e-process does not apply: a few pairs, or unpaired runs. See docs/statistics.md."""

import math
from collections.abc import Sequence
from functools import lru_cache
from statistics import fmean
from typing import NamedTuple

from abreast.stats.ratios import log_ratio, median

_MOST_DEGREES = 400  # Beyond this, critical values move by under 1%.
_TRIMMED = 0.2  # At each end, the usual choice for Yuen's standard error.
_MEDIAN_OVER_MEAN = 1.25  # The ratio of their standard errors on normal data, the square root of pi / 2.


class StandardError(NamedTuple):
    """A standard error on the log scale, with its degrees of freedom."""

    size: float
    degrees: float

    def p_value(self, gap: float) -> float:
        """Return the one-sided p-value of a gap."""
        return upper_tail(min(abs(gap) / max(self.size, 1e-15), 1e100), self.degrees) if gap else 1.0

    def critical_gap(self, alpha: float) -> float:
        """Return the gap whose one-sided p-value is alpha."""
        return self.size * critical_value(alpha, min(int(self.degrees), _MOST_DEGREES))

    def half_width(self, confidence: float) -> float:
        return self.critical_gap((1 - confidence) / 2)


def upper_tail(t: float, degrees: float) -> float:
    """Return P(T > t) for t from 0 up, by the finite series for whole degrees of freedom. A fraction is dropped."""
    degrees = min(max(int(degrees), 1), _MOST_DEGREES)
    angle, is_odd = math.atan(t / math.sqrt(degrees)), degrees % 2
    cosine = math.cos(angle)
    term, total = cosine if is_odd else 1.0, 0.0
    for power in range(is_odd, degrees - 1, 2):
        total += term
        term *= cosine**2 * (power + 1) / (power + 2)
    central = 2 / math.pi * (angle + math.sin(angle) * total) if is_odd else math.sin(angle) * total
    return max(0.0, (1 - central) / 2)


@lru_cache(maxsize=1024)
def critical_value(tail: float, degrees: int) -> float:
    """Return the t whose upper tail is `tail`, by bisection."""
    low, high = 0.0, 1e12
    for _ in range(80):
        middle = (low + high) / 2
        low, high = (middle, high) if upper_tail(middle, degrees) > tail else (low, middle)
    return high


def two_sample_p_value(lower: list[float], higher: list[float], margin: float) -> float:
    """Return Student's one-sided p-value for a difference of means beyond `margin`, from samples of one size."""
    count, low, high = len(lower), fmean(lower), fmean(higher)
    squares = sum((one - low) ** 2 for one in lower) + sum((one - high) ** 2 for one in higher)
    error = StandardError(math.sqrt(squares / count / (count - 1)), 2 * count - 2)
    return error.p_value(max(high - low - margin, 0))


def error_of_gap(base: Sequence[float], head: Sequence[float]) -> StandardError | None:
    """Return the standard error of the log ratio of two medians. A lone value is taken to scatter as the others do."""
    if min(len(base), len(head)) > 1:
        errors = [_error_of_median(base), _error_of_median(head)]
        # With as many on each side, the pooled degrees of freedom hold up even under unequal variances.
        return combined(errors)._replace(degrees=2 * errors[0].degrees) if len(base) == len(head) else combined(errors)
    many = max(base, head, key=len)
    if len(many) < 3:
        return None
    size, degrees = _error_of_median(many)
    return StandardError(size * math.sqrt(1 + len(many)), degrees)


def combined(errors: Sequence[StandardError]) -> StandardError:
    """Return the standard error of a sum, with the Welch-Satterthwaite degrees of freedom."""
    variance = sum(error.size**2 for error in errors)
    weight = sum(error.size**4 / error.degrees for error in errors)
    degrees = max(1.0, variance**2 / weight + 1e-9) if weight else sum(error.degrees for error in errors)
    return StandardError(math.sqrt(variance), degrees)


def _error_of_median(values: Sequence[float]) -> StandardError:
    """Return Yuen's standard error of the trimmed mean of the logarithms, widened to that of a median."""
    ordered = sorted(values)
    count, cut = len(ordered), int(_TRIMMED * len(ordered))
    centre, kept = median(ordered), count - 2 * cut
    logs = [log_ratio(centre, value) for value in ordered[cut : count - cut]]
    logs += [logs[0], logs[-1]] * cut
    mean = sum(logs) / count
    size = math.sqrt(sum((value - mean) ** 2 for value in logs) / (kept * (kept - 1)))
    return StandardError(size * _MEDIAN_OVER_MEAN, kept - 1)
