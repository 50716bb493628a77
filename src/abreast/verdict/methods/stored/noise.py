"""The rule `last:N`: a series is held to its level, within the limit that its noise and the suite's set."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from abreast.model.numbers import counted
from abreast.model.run import SeriesKey
from abreast.stats.prediction import Noise, prediction_limits
from abreast.stats.ratios import ROUNDING, EquivalenceMargin, Finding
from abreast.stats.ttest import StandardError
from abreast.verdict.methods.method import Comparison, Match
from abreast.verdict.methods.stored.level import StoredLevel
from abreast.verdict.methods.unpaired import by_error

# Judgements.
FEWEST_FOR_NOISE = 8  # With fewer runs, a series' noise is too uncertain to show, or to lend.
_LENT_NOISE = 0.9  # A young series is taken to be noisier than this share of the suite.


class SuiteNoise(NamedTuple):
    """What the series of a suite tell of each other's noise."""

    limits: Mapping[SeriesKey, float] = {}
    lent_error: StandardError | None = None  # For a series that is too young to have its own.

    @classmethod
    def of(cls, noises: Mapping[SeriesKey, Noise], alpha: float) -> "SuiteNoise":
        known = sorted(one.error for one in noises.values() if len(one.residuals) >= FEWEST_FOR_NOISE)
        limits = dict(zip(noises, prediction_limits(list(noises.values()), alpha), strict=True))
        return cls(limits, known[int(_LENT_NOISE * len(known))] if known else None)


def by_noise(match: Match, stored: StoredLevel, suite: SuiteNoise, alpha: float) -> tuple[Comparison, int]:
    """Return the comparison, and the run that stands for the level."""
    terms, head, level, trace = match.terms, match.head.value or 0.0, stored.level, stored.trace
    if terms.exact:
        return by_error(trace.values[stored.runs[-1]].item(), head, None, "exact", terms, alpha), stored.runs[-1]
    base, place = stored.median, stored.typical_run(stored.runs, terms)
    if (upper := level.error(1)) is None:
        return while_young(match, stored, suite, alpha), place
    error = upper if terms.worse * (head - base) >= 0 else level.error(-1) or upper
    if not trace.is_positive:  # Around zero there are no ratios, so the noise sets an absolute limit.
        scale = float(np.nanmax(np.abs(trace.values)))
        limit = max(terms.absolute, min(error.critical_gap(alpha), level.fixed_below) * scale)
        return by_error(base, head, None, "history", replace(terms, absolute=limit), alpha), place
    limit = min(suite.limits.get(trace.key, upper.critical_gap(alpha)), level.fixed_below)
    # If the runs before it were worse too, it is no lone spike. In a short history, the first may have been lucky.
    if level.worse_since is not None and len(stored.places) >= FEWEST_FOR_NOISE:
        limit = min(limit, upper.critical_gap(alpha))
    comparison = by_error(base, head, error, "history", terms, alpha)
    threshold = comparison.threshold or 0
    gap, margin = terms.worse * comparison.log_ratio, EquivalenceMargin.around_zero(threshold).edge(terms.worse)
    if gap > 0 and gap >= max(limit, margin) * ROUNDING:
        comparison = comparison._replace(finding=Finding(terms.worse))
    elif comparison.finding == terms.worse:
        reason = "one run this far off could be a spike; it fails if the next run shows it too"
        comparison = comparison._replace(finding=Finding.UNDECIDED, reason=reason)
    return comparison._replace(threshold=max(threshold, abs(math.expm1(terms.worse * min(limit, 20.0))))), place


def while_young(match: Match, stored: StoredLevel, suite: SuiteNoise, alpha: float) -> Comparison:
    """Compare a series whose runs are too few to show its noise. Its interval is borrowed from the others."""
    terms, head = match.terms, match.head.value or 0.0
    by_threshold = by_error(stored.median, head, None, "history", terms, alpha)
    never_varies = (stored.trace.values[stored.places] == head).all()
    if terms.exact or never_varies or (by_threshold.finding == terms.worse and stored.is_still_worse(head, terms)):
        return by_threshold
    reason = f"its history is too young to tell, with {counted(len(stored.places), 'run')}; record more"
    comparison = by_error(stored.median, head, suite.lent_error, "history", terms, alpha)
    return comparison._replace(finding=Finding.UNDECIDED, reason=reason)
