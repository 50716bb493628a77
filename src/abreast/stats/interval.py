"""How large a change is: an estimate, and an interval that may be read after every pair.

Log ratios are taken to follow Student's t with two degrees of freedom and an unknown scale. A change is ruled out
when the data are 20 times likelier under a fixed mixture of all changes than under that one.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from abreast.stats.ratios import UNBOUNDED, Band, median

Floats = NDArray[np.float64]

CONFIDENCE = 0.95
_LOG_ODDS_TO_RULE_OUT = -math.log(1 - CONFIDENCE)

# The mixture: most commits change nothing. The rest spread as a Cauchy density two grains wide.
SHARE_UNCHANGED = 0.9
_SPREAD_IN_GRAINS = 2.0
_STEPS = np.arange(-24, 25) / 24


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


def estimate(ratios: list[float], band: Band) -> Estimate:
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


def _crossing(changes: Floats, heights: Floats, inside: int, direction: int) -> float:
    outside = inside + direction
    if not 0 <= outside < len(changes):
        return direction * math.inf
    share = heights[inside] / (heights[inside] - heights[outside])
    return float(changes[inside] + share * (changes[outside] - changes[inside]))


@lru_cache(maxsize=64)
def _screen_cells(band: Band) -> tuple[Floats, Floats, Floats, Floats]:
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

    def __init__(self, band: Band) -> None:
        self._change, self._offset, self._width, self._tallies = _screen_cells(band)
        self._log_fit = np.zeros_like(self._change)
        self._taken_in = 0

    def may_be_within_band(self, ratios: list[float]) -> bool:
        """`ratios` only ever grows."""
        for ratio in ratios[self._taken_in :]:
            self._log_fit += self._offset - 1.5 * np.log(self._width + (ratio - self._change) ** 2)
        self._taken_in = len(ratios)
        mixture, at_down, at_up = (self._tallies @ np.exp(self._log_fit - self._log_fit.max())).tolist()
        return bool(mixture > 0.8 * math.exp(_LOG_ODDS_TO_RULE_OUT) * max(at_down, at_up))
