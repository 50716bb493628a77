"""How large a change is: an estimate, and an interval that may be read after every pair.

Log ratios are taken to follow Student's t with two degrees of freedom and an unknown scale. A change is ruled out
when the data are 20 times likelier under a fixed mixture of all changes than under that one.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from abreast.stats.ratios import UNBOUNDED, EquivalenceMargin, median

Floats = NDArray[np.float64]

CONFIDENCE = 0.95
_LOG_ODDS_TO_RULE_OUT = -math.log(1 - CONFIDENCE)

# The mixture: most commits change nothing. The rest spread as a Cauchy density two grains wide.
SHARE_UNCHANGED = 0.9
_SPREAD_IN_GRAINS = 2.0
_STEPS = np.arange(-24, 25) / 24


# If one side went first every time, a gap this large could still be the price of going second.
LARGEST_ORDER_EFFECT = math.log(1.1)

_PLAIN_GAP_IN_SPREADS = 5
_FEWEST_TO_TRUST = 3


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


@lru_cache(maxsize=64)
def _noise_scales(grain: float) -> Floats:
    """Every size of noise that is entertained, each as likely as the next."""
    return grain / 16 * 1.8 ** np.arange(math.ceil(math.log(16 / grain, 1.8)))


def share_changed_below(change: Floats, grain: float) -> Floats:
    return (1 - SHARE_UNCHANGED) * (0.5 + np.arctan(change / (_SPREAD_IN_GRAINS * grain)) / np.pi)


def _log_likelihood(ratios: Floats, changes: Floats, grain: float) -> Floats:
    """Up to a constant, and averaged over the scales."""
    scales = _noise_scales(grain)[:, None]
    squared_errors = (ratios[:, None, None] - changes) ** 2
    by_scale = 2 * len(ratios) * np.log(scales) - 1.5 * np.log(2 * scales**2 + squared_errors).sum(axis=0)
    best = by_scale.max(axis=0)
    return np.asarray(best + np.log(np.exp(by_scale - best).sum(axis=0)))


def estimate(ratios: list[float], band: EquivalenceMargin) -> Estimate:
    middle = median(ratios)
    spread = median([abs(ratio - middle) for ratio in ratios])
    # Fine near the middle and coarse far from it, with the points that verdicts hang on exactly in place.
    step = max(spread, band.grain / 16) / (3 * math.sqrt(len(ratios)))
    reach = min(2 * UNBOUNDED, 50 * (max(ratios) - min(ratios)) + (3.0 if len(ratios) < 6 else band.grain))
    offsets = step * np.sinh(_STEPS * math.asinh(reach / step))
    changes = np.array(sorted({*(middle + offsets).tolist(), band.down, 0.0, band.up}))
    log_fit = _log_likelihood(np.array(ratios), changes, band.grain)
    log_fit -= log_fit.max()
    fit = np.exp(log_fit)

    borders = np.concatenate([changes[:1], (changes[1:] + changes[:-1]) / 2, changes[-1:]])
    below = share_changed_below(borders, band.grain)
    mixture = SHARE_UNCHANGED * fit[changes == 0][0] + fit @ (below[1:] - below[:-1])
    above_cut = log_fit - (math.log(max(mixture, 1e-300)) - _LOG_ODDS_TO_RULE_OUT)
    first, last = np.flatnonzero(above_cut >= 0)[[0, -1]].tolist()
    low, high = _crossing(changes, above_cut, first, -1), _crossing(changes, above_cut, last, 1)

    weights = fit * (borders[1:] - borders[:-1])
    # When most pairs agree to the last digit, that figure is the answer.
    value = middle if spread == 0 or len(ratios) < 3 else float(changes @ weights / weights.sum())
    return Estimate(value, min(low, value), max(high, value))


def estimate_each(series: list[list[float]], band: EquivalenceMargin) -> list[Estimate]:
    """`estimate` for many series of one length, in single precision and far quicker."""
    ratios, count, rows = np.array(series), len(series[0]), np.arange(len(series))
    middle = np.median(ratios, axis=1, keepdims=True)
    spread = np.median(abs(ratios - middle), axis=1, keepdims=True)
    step = np.maximum(spread, band.grain / 16) / (3 * math.sqrt(count))
    reach = np.minimum(2 * UNBOUNDED, 50 * np.ptp(ratios, axis=1, keepdims=True) + (3.0 if count < 6 else band.grain))
    fixed = np.tile([band.down, 0.0, band.up], (len(series), 1))
    changes = np.sort(np.hstack([middle + step * np.sinh(_STEPS * np.arcsinh(reach / step)), fixed]))

    scales = _noise_scales(band.grain)[:, None, None]
    widths, logs = (2 * scales**2).astype(np.float32), np.zeros((len(scales), *changes.shape), np.float32)
    for ratio in ratios.T:
        terms = ((ratio[:, None] - changes) ** 2).astype(np.float32) / widths
        terms += 1
        logs += np.log(terms, out=terms)
    by_scale = -1.5 * logs - (count * np.log(scales)).astype(np.float32)
    best = by_scale.max(axis=0)
    log_fit = (best + np.log(np.exp(np.maximum(by_scale - best, -60)).sum(axis=0))).astype(float)
    log_fit -= log_fit.max(axis=1, keepdims=True)
    fit = np.exp(log_fit)

    borders = np.hstack([changes[:, :1], (changes[:, 1:] + changes[:, :-1]) / 2, changes[:, -1:]])
    mixture = SHARE_UNCHANGED * fit[rows, (changes == 0).argmax(axis=1)]
    mixture += (fit * np.diff(share_changed_below(borders, band.grain))).sum(axis=1)
    above_cut = log_fit - (np.log(np.maximum(mixture, 1e-300)) - _LOG_ODDS_TO_RULE_OUT)[:, None]
    firsts = (above_cut >= 0).argmax(axis=1).tolist()
    lasts = (changes.shape[1] - 1 - (above_cut[:, ::-1] >= 0).argmax(axis=1)).tolist()
    weights = fit * np.diff(borders)
    means = (changes * weights).sum(axis=1) / weights.sum(axis=1)
    values = np.where((spread[:, 0] == 0) | (count < 3), middle[:, 0], means).tolist()
    return [
        Estimate(value, min(_crossing(own, heights, first, -1), value), max(_crossing(own, heights, last, 1), value))
        for value, own, heights, first, last in zip(values, changes, above_cut, firsts, lasts, strict=True)
    ]


def _crossing(changes: Floats, heights: Floats, inside: int, direction: int) -> float:
    outside = inside + direction
    if not 0 <= outside < len(changes):
        return direction * math.inf
    share = heights[inside] / (heights[inside] - heights[outside])
    return float(changes[inside] + share * (changes[outside] - changes[inside]))


@lru_cache(maxsize=64)
def _screen_cells(band: EquivalenceMargin) -> tuple[Floats, Floats, Floats, Floats]:
    inner = np.array([0.7, 0.45, 0.2])
    changes = np.concatenate([[band.down], band.down * inner, [0.0], band.up * inner[::-1], [band.up]])
    borders = np.concatenate([changes[:1], (changes[1:] + changes[:-1]) / 2, changes[-1:]])
    mixture = np.diff(share_changed_below(borders, band.grain)) + SHARE_UNCHANGED * (changes == 0)
    scales = _noise_scales(band.grain)
    tallies = np.repeat([mixture, changes == band.down, changes == band.up], len(scales), axis=1)
    scale = np.tile(scales, len(changes))
    return np.repeat(changes, len(scales)), 2 * np.log(scale), 2 * scale**2, tallies


class Screen:
    """A cheap running form of the same test, which says when it is worth working out the interval."""

    def __init__(self, band: EquivalenceMargin) -> None:
        self._change, self._offset, self._width, self._tallies = _screen_cells(band)
        self._log_fit = np.zeros_like(self._change)
        self._taken_in = 0
        self._answer = False

    def may_be_within_band(self, ratios: list[float]) -> bool:
        """`ratios` only ever grows."""
        if self._taken_in == len(ratios):
            return self._answer
        for ratio in ratios[self._taken_in :]:
            self._log_fit += self._offset - 1.5 * np.log(self._width + (ratio - self._change) ** 2)
        return self._decide(len(ratios), *(self._tallies @ np.exp(self._log_fit - self._log_fit.max())).tolist())

    @staticmethod
    def take_in_each(screens: list["Screen"], series: list[list[float]]) -> None:
        """Makes the answer ready for many that have one band, and as many ratios."""
        first = screens[0]
        taken_in = np.array([screen._taken_in for screen in screens])
        log_fits, ratios = np.array([screen._log_fit for screen in screens]), np.array(series)
        for place in range(taken_in.min(), ratios.shape[1]):
            behind = taken_in <= place
            errors = ratios[behind, place, None] - first._change
            log_fits[behind] += first._offset - 1.5 * np.log(first._width + errors**2)
        tallies = np.exp(log_fits - log_fits.max(axis=1, keepdims=True)) @ first._tallies.T
        for screen, log_fit, own in zip(screens, log_fits, tallies.tolist(), strict=True):
            screen._log_fit = log_fit
            screen._decide(ratios.shape[1], *own)

    def _decide(self, taken_in: int, mixture: float, at_down: float, at_up: float) -> bool:
        self._taken_in = taken_in
        self._answer = mixture > 0.8 * math.exp(_LOG_ODDS_TO_RULE_OUT) * max(at_down, at_up)
        return self._answer


def estimate_over_orders(
    ratios: list[float], head_went_first: list[bool], band: EquivalenceMargin, plain: Estimate | None = None
) -> Estimate:
    """Such a price splits the log ratios into two heaps. The true change lies midway, where few of them fall.

    `plain` is the estimate without this allowance, if that is known already.
    """
    heaps: tuple[list[float], list[float]] = ([], [])
    for ratio, head_first in zip(ratios, head_went_first, strict=True):
        heaps[head_first].append(ratio)
    if not all(heaps):
        value, low, high = plain or estimate(ratios, band)
        return Estimate(value, min(low, value - LARGEST_ORDER_EFFECT), max(high, value + LARGEST_ORDER_EFFECT))

    middles = [median(heap) for heap in heaps]
    misses = [abs(ratio - middle) for heap, middle in zip(heaps, middles, strict=True) for ratio in heap]
    # A heap's middle misses by nothing, which says nothing of the noise.
    spread = median(sorted(misses)[sum(len(heap) % 2 for heap in heaps) :] or [0.0])
    if abs(middles[0] - middles[1]) <= _PLAIN_GAP_IN_SPREADS * spread:
        return plain or estimate(ratios, band)

    midway = sum(middles) / 2
    levelled = [ratio - middle + midway for heap, middle in zip(heaps, middles, strict=True) for ratio in heap]
    corrected = estimate(levelled, band)
    if min(map(len, heaps)) >= _FEWEST_TO_TRUST:
        return corrected
    plain = plain or estimate(ratios, band)  # The smaller heap may be no more than an outlier.
    return Estimate(plain.value, min(plain.low, corrected.low), max(plain.high, corrected.high))
