"""A running model of the machine's noise and of the true change.

It steers the sampling and places the bets of `symmetry`. If it is wrong, time is lost, but no alarm is false.

Each run is expected to land near its partner or near one of the recent runs, once the change is taken out. So a
pair in which one run was disturbed still says something: the other can be held against earlier ones.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from abreast.stats.confidence import SHARE_UNCHANGED, Floats, share_changed_below
from abreast.stats.ratios import UNBOUNDED, EquivalenceMargin

Singles = NDArray[np.float32]

_PAIRS_RECALLED = 6
_FADING = 0.72  # The weight of a recalled pair, against that of the one after it.
# The model is only roughly right, so the sampling trusts it less than it would itself.
_CAUTION = 0.7
_FLOOR = 1e-130  # Keeps every sum above zero.


class Posterior(NamedTuple):
    """`up` and `down`: the chance of a change past the threshold, times the evidence a pair would then give."""

    up: float
    down: float
    chance_within_band: float


class _Gaps(NamedTuple):
    """The gaps between runs that a new pair is judged by. Runs are numbered base, head, base, head, newest first."""

    differences: Floats  # [gap, run]: 1 for one of its runs and -1 for the other.
    changes_in_gap: Floats  # -1, 0 or 1.
    averages: Singles  # [pairs recalled, (to partner, base to past, head to past) x (as labelled, swapped), gap]


class _Grid(NamedTuple):
    """Cells of (change, noise scale), flattened."""

    scale: Singles
    variance: Singles
    expected_gaps: Singles
    backers: Floats  # The prior of the cells that bet on "larger", and on "smaller".
    tallies: Floats  # One weighted sum over the cells for the total, and for each field of Posterior.


def _gaps() -> _Gaps:
    past = range(2, 2 + 2 * _PAIRS_RECALLED)
    rows = [(swapped, 1, 0, 1 - 2 * swapped) for swapped in (0, 1)]
    rows += [
        (2 + 2 * run + swapped, run, other, (run ^ swapped) - other % 2)
        for run in (0, 1)
        for swapped in (0, 1)
        for other in past
    ]
    average, run, other, changes = np.array(rows).T
    averages = np.zeros((_PAIRS_RECALLED + 1, 6, len(rows)), dtype=np.float32)
    for recalled, weights in enumerate(averages):
        weights[average, np.arange(len(rows))] = _FADING ** (other // 2) * (other // 2 <= recalled)
        weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1e-9)
    each_run = np.eye(2 + 2 * _PAIRS_RECALLED)
    return _Gaps(each_run[run] - each_run[other], changes, averages)


_GAPS = _gaps()


@lru_cache(maxsize=64)
def _grid(band: EquivalenceMargin) -> _Grid:
    sizes = [band.grain / 2]
    while sizes[-1] < 4:
        sizes.append(sizes[-1] * (1.3 if sizes[-1] < max(0.25, 2 * band.up) else 1.7))
    half = np.array([*sizes, UNBOUNDED])
    change = np.concatenate([-half[::-1], [0.0], half])
    borders = np.concatenate([[-np.inf], (change[1:] + change[:-1]) / 2, [np.inf]])
    prior = np.diff(share_changed_below(borders, band.grain)) + SHARE_UNCHANGED * (change == 0)
    # A cell stands for every change up to its neighbours, which looks like a little more noise.
    scales = band.grain / 10 * 2.4 ** np.arange(math.ceil(math.log(0.6 / band.grain, 2.4)) + 1)
    scale = np.hypot(scales, 0.05 * np.minimum(abs(change), 4)[:, None]).ravel()

    cell, cell_prior = np.repeat(change, len(scales)), np.repeat(prior, len(scales))
    gain = cell_prior * cell**2 / (cell**2 + 8 * scale**2)
    above, below = cell > band.up, cell < band.down
    return _Grid(
        # Repeated for each gap, because numpy is quicker without broadcasting.
        scale=np.tile(scale, (len(_GAPS.differences), 1)).astype(np.float32),
        variance=np.tile(scale**2, (len(_GAPS.differences), 1)).astype(np.float32),
        expected_gaps=np.outer(_GAPS.changes_in_gap, cell).astype(np.float32),
        backers=np.array([cell_prior * (cell > min(0.8 * band.up, 1)), cell_prior * (cell < max(0.8 * band.down, -1))]),
        tallies=np.array([cell_prior, gain * above, gain * below, cell_prior * ~(above | below)]),
    )


class BettingModel:
    def __init__(self, band: EquivalenceMargin) -> None:
        self._grid = _grid(band)
        self._fit = np.ones(self._grid.scale.shape[1])
        self._runs = np.zeros(2 + 2 * _PAIRS_RECALLED)
        self._recalled = 0

    def take(self, base: float, head: float) -> tuple[float, float]:
        """Learn from a pair of log values, and return the chance that was given to their labels being this way round.

        One chance supposes that head is larger, the other that it is smaller. Both come from earlier pairs alone,
        and swapping the arguments turns each into one minus itself.
        """
        self._runs[2:] = self._runs[:-2]
        self._runs[0], self._runs[1] = base, head
        fits = self._fits()
        fits *= self._fit
        backed = self._grid.backers.dot(fits.T)
        self._fit = fits[0] / fits[0].max() + _FLOOR
        self._recalled = min(self._recalled + 1, _PAIRS_RECALLED)
        (larger, larger_swapped), (smaller, smaller_swapped) = backed.tolist()
        return larger / (larger + larger_swapped), smaller / (smaller + smaller_swapped)

    @staticmethod
    def take_each(forecasts: Sequence["BettingModel"], levels: Sequence[tuple[float, float]]) -> list[list[float]]:
        """`take` for many that have one band and as many pairs. Calling numpy costs more than what it does for one."""
        grid, recalled = forecasts[0]._grid, forecasts[0]._recalled
        runs = np.hstack([np.array(levels), np.array([one._runs for one in forecasts])[:, :-2]])
        work = (runs @ _GAPS.differences.T).astype(np.float32)[:, :, None] - grid.expected_gaps
        work *= work
        work += grid.variance
        near = (_GAPS.averages[recalled] @ np.divide(grid.scale, work, out=work)).swapaxes(0, 1)
        fits = _joined(near, recalled) * np.array([one._fit for one in forecasts])
        as_labelled, swapped = fits @ grid.backers.T
        learnt = fits[0] / fits[0].max(axis=1, keepdims=True) + _FLOOR
        for one, own_runs, own_fit in zip(forecasts, runs, learnt, strict=True):
            one._runs, one._fit, one._recalled = own_runs, own_fit, min(recalled + 1, _PAIRS_RECALLED)
        chances: list[list[float]] = (as_labelled / (as_labelled + swapped)).tolist()
        return chances

    @staticmethod
    def outlook_of_each(forecasts: Sequence["BettingModel"]) -> list[Posterior]:
        tallies = np.array([one._fit for one in forecasts]) ** _CAUTION @ forecasts[0]._grid.tallies.T
        return list(map(Posterior._make, (tallies[:, 1:] / tallies[:, :1]).tolist()))

    def outlook(self) -> Posterior:
        total, up, down, within = self._grid.tallies.dot(self._fit**_CAUTION).tolist()
        return Posterior(up / total, down / total, within / total)

    def _fits(self) -> Floats:
        """The newest pair's Cauchy likelihood in each cell, as labelled and with the labels swapped."""
        grid = self._grid
        # In place and in single precision: this is where deciding spends its time.
        work = _GAPS.differences.dot(self._runs).astype(np.float32)[:, None] - grid.expected_gaps
        work *= work
        work += grid.variance
        return _joined(_GAPS.averages[self._recalled].dot(np.divide(grid.scale, work, out=work)), self._recalled)


def _joined(near: Singles, recalled: int) -> Floats:
    partner, base, head = near[0:2], near[2:4], near[4:6]
    return np.asarray(partner * (base + head) / 2 + base * head if recalled else partner, dtype=float)
