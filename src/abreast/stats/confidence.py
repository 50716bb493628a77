"""A confidence sequence for the log ratio: an interval that may be read after every pair. See docs/statistics.md.

Log ratios are modelled as Student's t with two degrees of freedom and an unknown scale. A change is ruled out when the
data are 20 times likelier under a fixed mixture of all changes than under that one. The mixture and the grids are
judged by the coverage that benchmarks/intervals.py measures. Each function takes many series of one length, for speed.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from abreast.stats.ratios import UNBOUNDED, EquivalenceMargin, median
from abreast.stats.scale import Floats

CONFIDENCE = 0.95
# If one side always went first, a gap this large could still be an order effect. It is a judgement, and not fitted.
LARGEST_ORDER_EFFECT = math.log(1.1)
# The mixture: most commits change nothing. The rest follow a Cauchy density twice as wide as the resolution.
SHARE_UNCHANGED = 0.9
_PRIOR_WIDTH = 2.0

_LOG_ODDS_TO_RULE_OUT = -math.log(1 - CONFIDENCE)
_STEPS = np.arange(-24, 25) / 24
_TERMS_PER_PRODUCT = 16  # One logarithm serves this many terms, whose product still fits a double.
# An order effect is corrected when the orders' medians are this many median deviations apart (over three standard
# deviations), and trusted when each order has enough pairs for its median to survive an outlier.
_ORDER_EFFECT_DEVIATIONS = 5
_FEWEST_PER_ORDER = 3


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def share_changed_below(change: Floats, resolution: float) -> Floats:
    """Return the distribution function of the mixture's continuous part."""
    return (1 - SHARE_UNCHANGED) * (0.5 + np.arctan(change / (_PRIOR_WIDTH * resolution)) / np.pi)


def estimates(
    series: Sequence[list[float]], head_first: Sequence[list[bool]], margin: EquivalenceMargin
) -> list[Estimate]:
    """Estimate each change, correcting for an order effect."""
    corrected = {
        place: own for place, pair in enumerate(zip(series, head_first, strict=True)) if (own := _corrected(*pair))
    }
    results = _estimates([*series, *corrected.values()], margin)
    for place, adjusted in zip(corrected, results[len(series) :], strict=True):
        plain, firsts = results[place], sum(head_first[place])
        is_trusted = min(firsts, len(series[place]) - firsts) >= _FEWEST_PER_ORDER
        results[place] = adjusted if is_trusted else _widened(plain, adjusted.low, adjusted.high)
    return [
        one
        if len(set(firsts)) == 2
        else _widened(one, one.value - LARGEST_ORDER_EFFECT, one.value + LARGEST_ORDER_EFFECT)
        for one, firsts in zip(results, head_first, strict=False)
    ]


def _widened(estimate: Estimate, low: float, high: float) -> Estimate:
    return Estimate(estimate.value, min(estimate.low, low), max(estimate.high, high))


def _corrected(ratios: list[float], head_first: list[bool]) -> list[float] | None:
    """Return the ratios with both orders moved to the midpoint of their medians, or None if those are close."""
    groups: tuple[list[float], list[float]] = ([], [])
    for ratio, is_first in zip(ratios, head_first, strict=True):
        groups[is_first].append(ratio)
    if not all(groups):
        return None
    medians = [median(group) for group in groups]
    residuals = [ratio - centre for group, centre in zip(groups, medians, strict=True) for ratio in group]
    # The median of an odd number has a residual of zero, which says nothing of the noise.
    deviation = median(sorted(map(abs, residuals))[sum(len(group) % 2 for group in groups) :] or [0.0])
    if abs(medians[0] - medians[1]) <= _ORDER_EFFECT_DEVIATIONS * deviation:
        return None
    return [residual + sum(medians) / 2 for residual in residuals]


@lru_cache(maxsize=64)
def _noise_scales(resolution: float) -> Floats:
    """Return the grid of noise scales, which has a uniform prior."""
    return resolution / 16 * 1.8 ** np.arange(math.ceil(math.log(16 / resolution, 1.8)))


def _borders(changes: Floats) -> Floats:
    return np.concatenate([changes[:, :1], (changes[:, 1:] + changes[:, :-1]) / 2, changes[:, -1:]], axis=1)


def _log_likelihood(ratios: Floats, changes: Floats, resolution: float) -> Floats:
    """Return it by series, scale and change, up to a constant."""
    scales = _noise_scales(resolution)[:, None]
    total: Floats = 2 * ratios.shape[1] * np.log(scales)
    for start in range(0, ratios.shape[1], _TERMS_PER_PRODUCT):
        errors = ratios[:, start : start + _TERMS_PER_PRODUCT, None, None] - changes[:, None, None]
        total = total - 1.5 * np.log((2 * scales**2 + errors**2).prod(axis=1))
    return total


def _estimates(series: Sequence[list[float]], margin: EquivalenceMargin) -> list[Estimate]:
    count, resolution = len(series[0]), margin.resolution
    grids = []
    for ratios in series:
        centre = median(ratios)
        deviation = median([abs(ratio - centre) for ratio in ratios])
        step = max(deviation, resolution / 16) / (3 * math.sqrt(count))
        span = min(2 * UNBOUNDED, 50 * (max(ratios) - min(ratios)) + (3.0 if count < 6 else resolution))
        grids.append((centre, deviation, step, math.asinh(span / step), margin.down, 0.0, margin.up))
    # Fine near the median and coarse far from it, with the points that verdicts depend on exactly in place.
    grid = np.array(grids)
    changes = np.concatenate([grid[:, :1] + grid[:, 2:3] * np.sinh(_STEPS * grid[:, 3:4]), grid[:, 4:]], axis=1)
    changes.sort()

    by_scale = _log_likelihood(np.array(series), changes, resolution)
    best = by_scale.max(axis=1)
    log_fit = best + np.log(np.exp(np.maximum(by_scale - best[:, None], -60)).sum(axis=1))
    log_fit -= log_fit.max(axis=1, keepdims=True)
    fit, borders = np.exp(log_fit), _borders(changes)
    below = share_changed_below(borders, resolution)
    mixture = SHARE_UNCHANGED * (fit * (changes == 0)).max(axis=1) + (fit * (below[:, 1:] - below[:, :-1])).sum(axis=1)
    heights = log_fit - (np.log(np.maximum(mixture, 1e-300)) - _LOG_ODDS_TO_RULE_OUT)[:, None]
    weights = fit * (borders[:, 1:] - borders[:, :-1])
    means = ((changes * weights).sum(axis=1) / weights.sum(axis=1)).tolist()

    results = []
    for (centre, deviation, *_), mean, points, own in zip(
        grids, means, changes.tolist(), heights.tolist(), strict=True
    ):
        value = centre if deviation == 0 or count < 3 else mean  # If most pairs agree exactly, that is the answer.
        results.append(
            _widened(Estimate(value, value, value), _bound(points, own, -1), _bound(points[::-1], own[::-1], 1))
        )
    return results


def _bound(changes: list[float], heights: list[float], direction: int) -> float:
    """Return where the heights first reach zero, by linear interpolation."""
    inside = next(place for place, height in enumerate(heights) if height >= 0)
    if not inside:
        return direction * math.inf
    share = heights[inside] / (heights[inside] - heights[inside - 1])
    return changes[inside] + share * (changes[inside - 1] - changes[inside])


@lru_cache(maxsize=64)
def _screening_grid(margin: EquivalenceMargin) -> tuple[Floats, Floats]:
    inner = np.array([0.7, 0.45, 0.2])
    changes = np.concatenate([[margin.down], margin.down * inner, [0.0], margin.up * inner[::-1], [margin.up]])[None]
    mixture = np.diff(share_changed_below(_borders(changes), margin.resolution)) + SHARE_UNCHANGED * (changes == 0)
    return changes, np.concatenate([mixture, changes == margin.down, changes == margin.up]).T


def may_be_equivalent(series: Sequence[list[float]], margin: EquivalenceMargin) -> list[bool]:
    """Say for each series whether its interval is worth computing, by the same test on nine points, a little looser."""
    changes, tallies = _screening_grid(margin)
    by_scale = _log_likelihood(np.array(series), changes, margin.resolution)
    fit = np.exp(by_scale - by_scale.max(axis=(1, 2), keepdims=True)).sum(axis=1)
    return [mixture > 0.8 / (1 - CONFIDENCE) * max(edges) for mixture, *edges in fit.dot(tallies).tolist()]
