"""A Bayesian model of the noise and of the true change, which sets the e-process's bets and guides the scheduler.

If it is wrong, time is lost, but the false-alarm rate stays the same. Each run is modelled as Cauchy noise around its
partner or around one of the recent runs. So a pair with one disturbed run is still informative.

Its constants, the grid's included, are judged by the detection rates of benchmarks/verdicts.py.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from abreast.stats.confidence import SHARE_UNCHANGED, share_changed_below
from abreast.stats.ratios import UNBOUNDED, EquivalenceMargin
from abreast.stats.scale import Floats

Singles = NDArray[np.float32]

_PAIRS_RECALLED = 6
_DECAY = 0.72  # The weight of a recalled pair, against that of the one after it.
# The power of the likelihood in the scheduler's posterior, below 1 since the model is only roughly right.
_TEMPERING = 0.7
_FLOOR = 1e-130  # Keeps every sum above zero.


class Posterior(NamedTuple):
    """`up` and `down` are the probability of a change past the threshold, times the evidence a pair would then give."""

    up: float
    down: float
    within_margin: float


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
    bettors: Floats  # The prior of the cells that bet on "larger", and on "smaller".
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
        weights[average, np.arange(len(rows))] = _DECAY ** (other // 2) * (other // 2 <= recalled)
        weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1e-9)
    each_run = np.eye(2 + 2 * _PAIRS_RECALLED)
    return _Gaps(each_run[run] - each_run[other], changes, averages)


_GAPS = _gaps()


@lru_cache(maxsize=64)
def _grid(margin: EquivalenceMargin) -> _Grid:
    sizes = [margin.resolution / 2]
    while sizes[-1] < 4:
        sizes.append(sizes[-1] * (1.3 if sizes[-1] < max(0.25, 2 * margin.up) else 1.7))
    half = np.array([*sizes, UNBOUNDED])
    change = np.concatenate([-half[::-1], [0.0], half])
    borders = np.concatenate([[-np.inf], (change[1:] + change[:-1]) / 2, [np.inf]])
    prior = np.diff(share_changed_below(borders, margin.resolution)) + SHARE_UNCHANGED * (change == 0)
    # A cell stands for every change up to its neighbours, which looks like a little more noise.
    scales = margin.resolution / 10 * 2.4 ** np.arange(math.ceil(math.log(0.6 / margin.resolution, 2.4)) + 1)
    scale = np.hypot(scales, 0.05 * np.minimum(abs(change), 4)[:, None]).ravel()

    cell, cell_prior = np.repeat(change, len(scales)), np.repeat(prior, len(scales))
    gain = cell_prior * cell**2 / (cell**2 + 8 * scale**2)
    above, below = cell > margin.up, cell < margin.down
    return _Grid(
        # Repeated for each gap, because numpy is quicker without broadcasting.
        scale=np.tile(scale, (len(_GAPS.differences), 1)).astype(np.float32),
        variance=np.tile(scale**2, (len(_GAPS.differences), 1)).astype(np.float32),
        expected_gaps=np.outer(_GAPS.changes_in_gap, cell).astype(np.float32),
        bettors=np.array(
            [cell_prior * (cell > min(0.8 * margin.up, 1)), cell_prior * (cell < max(0.8 * margin.down, -1))]
        ),
        tallies=np.array([cell_prior, gain * above, gain * below, cell_prior * ~(above | below)]),
    )


class BettingModel:
    """The state for one series. The functions below update many at once, since numpy calls are the main cost."""

    def __init__(self, margin: EquivalenceMargin) -> None:
        self.grid = _grid(margin)
        self.likelihood = np.ones(self.grid.scale.shape[1])
        self.runs = np.zeros(2 * _PAIRS_RECALLED)
        self.recalled = 0


def observe(models: Sequence[BettingModel], pairs: Sequence[tuple[float, float]]) -> list[list[float]]:
    """Update each model with a pair of log values, and return the probabilities that it gave to that labelling.

    The first supposes that head is larger, the second that it is smaller. Both come from earlier pairs alone, and
    swapping a pair turns each into one minus itself. The models must have one margin and as many pairs.
    """
    grid, recalled = models[0].grid, models[0].recalled
    runs = np.concatenate([pairs, [model.runs for model in models]], axis=1)
    # In place and in single precision: this is where deciding spends its time.
    work = runs.dot(_GAPS.differences.T).astype(np.float32)[:, :, None] - grid.expected_gaps
    work *= work
    work += grid.variance
    near = _GAPS.averages[recalled] @ np.divide(grid.scale, work, out=work)
    partner, base, head = near[:, 0:2], near[:, 2:4], near[:, 4:6]
    joint = partner * (base + head) / 2 + base * head if recalled else partner
    likelihoods = joint * np.array([model.likelihood for model in models])[:, None]
    learnt = likelihoods[:, 0] / likelihoods[:, 0].max(axis=1, keepdims=True) + _FLOOR
    for place, model in enumerate(models):
        model.runs, model.likelihood, model.recalled = (
            runs[place, :-2],
            learnt[place],
            min(recalled + 1, _PAIRS_RECALLED),
        )
    return [
        [larger / (larger + larger_swapped), smaller / (smaller + smaller_swapped)]
        for (larger, smaller), (larger_swapped, smaller_swapped) in (likelihoods @ grid.bettors.T).tolist()
    ]


def posteriors(models: Sequence[BettingModel]) -> list[Posterior]:
    tallies = (np.array([model.likelihood for model in models]) ** _TEMPERING).dot(models[0].grid.tallies.T)
    return [Posterior(up / total, down / total, within / total) for total, up, down, within in tallies.tolist()]
