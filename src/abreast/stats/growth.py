"""How much each part of a whole grew, from several profiles of each side.

A machine that runs a tenth slower makes the largest function look like the one that grew most. Shares are free of
that, but cannot say whether one part grew or the others shrank. So the parts come from the shares, and the ratio of
the wholes from two witnesses: the runs' totals, and the parts that nothing changed.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from abreast.stats.scale import Floats
from abreast.stats.ttest import critical_value

_SPREADS = 3.3  # One part in two thousand passes this by chance.
_FEWEST_RUNS = 3
_USUAL_DRIFT = 0.05
_FEWEST_SAMPLES = 10
_ERROR_OF_MEDIAN = 1.25
_ERROR_OF_ONE_WITNESS = 0.1  # A function that the diff left alone may still be called more often.


class Growths(NamedTuple):
    """Each has a figure for each part."""

    base: Floats
    head: Floats
    noise: Floats | None


class _Guess(NamedTuple):
    """At the log of head's whole over base's."""

    value: float
    error: float


def as_measured(base: Floats, head: Floats) -> Growths:
    """For exact counts, and for runs that did not take turns. Each row is a run and each column a part."""
    if min(len(base), len(head)) < 2:
        return Growths(base.mean(axis=0), head.mean(axis=0), None)
    error = np.sqrt(base.var(axis=0, ddof=1) / len(base) + head.var(axis=0, ddof=1) / len(head))
    return Growths(base.mean(axis=0), head.mean(axis=0), critical_value(0.005, len(base) + len(head) - 2) * error)


def without_drift(
    base: Floats, head: Floats, sample: float, untouched: NDArray[np.bool_], slowdowns: Sequence[float] = ()
) -> tuple[Growths, bool]:
    """For sampled runs in pairs. `slowdowns` are log ratios of the time per operation, as the benchmark gave it.

    Also says whether the benchmark ran for a fixed time, so that the wholes had to be taken from `slowdowns`.
    """
    (old, old_variance), (new, new_variance) = _shares(base, sample), _shares(head, sample)
    whole = float(np.median(base.sum(axis=1)))

    def growths(ratio: _Guess) -> Growths:
        factor = math.exp(ratio.value)
        variance = old_variance + factor**2 * (new_variance + (new * ratio.error) ** 2)
        return Growths(whole * old, whole * factor * new, whole * _SPREADS * np.sqrt(variance))

    totals = _typical(np.log(head.sum(axis=1) / base.sum(axis=1)), math.sqrt(2 * sample / base.sum()))
    plain = growths(_agreed(totals, _by_untouched(base.sum(axis=0) / sample, head.sum(axis=0) / sample, untouched)))
    if len(slowdowns) >= _FEWEST_RUNS:
        slowdown = _typical(np.array(slowdowns), 0.0)
        if slowdown.value > max(2 * slowdown.error, 3 * abs(totals.value), 0.02) and _only_shifted(plain):
            return growths(slowdown), True
    return plain, False


def _shares(costs: Floats, sample: float) -> tuple[Floats, Floats]:
    """With their variances: those of sampling, or what the runs show if that is more."""
    shares, one = costs.sum(axis=0) / costs.sum(), sample / costs.sum()
    variance = (shares * (1 - shares) + 2 * one) * one
    if len(costs) > 1:
        variance = np.maximum(variance, (costs / costs.sum(axis=1)[:, None]).var(axis=0, ddof=1) / len(costs))
    return shares, variance


def _typical(ratios: Floats, least_error: float) -> _Guess:
    middle = float(np.median(ratios))
    if len(ratios) < _FEWEST_RUNS:
        return _Guess(middle, max(_USUAL_DRIFT, least_error))
    spread = _ERROR_OF_MEDIAN * float(np.abs(ratios - middle).sum()) / (len(ratios) - 1)
    return _Guess(middle, max(_ERROR_OF_MEDIAN * spread / math.sqrt(len(ratios)), least_error, 1e-4))


def _by_untouched(base: Floats, head: Floats, untouched: NDArray[np.bool_]) -> _Guess | None:
    """The ratio at which the typical untouched part costs the same on both sides. The figures are samples."""
    witnesses = untouched & (np.minimum(base, head) >= _FEWEST_SAMPLES)
    if not (count := int(witnesses.sum())):
        return None
    ratios = np.log(base[witnesses] / base.sum()) - np.log(head[witnesses] / head.sum())
    weights = np.sqrt(base[witnesses])
    middle = float(np.quantile(ratios, 0.5, weights=weights, method="inverted_cdf"))
    sampling = _ERROR_OF_MEDIAN * math.sqrt(2 / float(base[witnesses].sum()))
    return _Guess(middle, math.hypot(sampling, _ERROR_OF_ONE_WITNESS / count))


def _agreed(totals: _Guess, untouched: _Guess | None) -> _Guess:
    """If the two disagree, then most parts really did change, and the totals stand."""
    if untouched is None or abs(untouched.value - totals.value) > 3 * math.hypot(totals.error, untouched.error):
        return totals
    weight = totals.error**2 / (totals.error**2 + untouched.error**2)
    return _Guess(totals.value + weight * (untouched.value - totals.value), totals.error * math.sqrt(1 - weight))


def _only_shifted(growths: Growths) -> bool:
    """What some parts gained, others lost. A long set-up also keeps the whole level, but then nothing shrinks."""
    change = growths.head - growths.base
    clear = change[np.abs(change) > (0 if growths.noise is None else growths.noise)]
    return bool(-clear[clear < 0].sum() >= clear[clear > 0].sum() / 3)
