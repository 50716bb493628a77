"""The plain rules, `last-good`, `best:N` and `--sigmas`, which take their base straight from the good runs."""

import math
from dataclasses import replace
from statistics import fmean, stdev

from abreast.model.run import Series
from abreast.stats.ratios import Finding
from abreast.stats.ttest import StandardError
from abreast.verdict.methods.method import Comparison, Match
from abreast.verdict.methods.stored.level import StoredLevel, margin_of
from abreast.verdict.methods.unpaired import by_error, by_own_scatter
from abreast.verdict.policy import DEFAULT_RULE_OUT

# One run as base has noise of its own, and may be the best of many. The root of 2, rounded up.
_ERROR_OF_A_LONE_BASE = 1.5


def by_one_run(base: Series, match: Match, stored: StoredLevel, alpha: float) -> Comparison:
    """Compare with one run: at the threshold if one was given, and otherwise also beyond the series' noise."""
    terms, error = match.terms, stored.level.error(1)
    plain = by_own_scatter(base, match.head.series, terms, alpha)
    if terms.exact or not (error and stored.trace.is_positive):
        return plain
    error = error._replace(size=error.size * _ERROR_OF_A_LONE_BASE)
    if terms.threshold_was_given:
        return _unless_too_noisy(plain, error, match, alpha)
    by_threshold = by_error(plain.base, plain.head, None, "history", terms, alpha)
    if by_threshold.finding == terms.worse and stored.is_still_worse(plain.head, terms):
        return by_threshold
    return by_error(plain.base, plain.head, error, "history", terms, alpha)


def by_deviations(values: list[float], sigmas: float, match: Match, alpha: float) -> Comparison:
    mean, head = fmean(values), match.head.value or 0.0
    if len(values) < 2 or not (deviation := stdev(values)):
        return by_error(mean, head, None, "history", match.terms, alpha)
    terms = replace(match.terms, threshold=0.0, absolute=sigmas * deviation)
    comparison = by_error(mean, head, None, "history", terms, alpha)
    if comparison.finding != Finding.EQUIVALENT:
        reason = f"{abs(head - mean) / deviation:.3g} standard deviations from the mean of {len(values)} runs"
        return comparison._replace(reason=reason)
    if min(values) <= 0:
        return comparison
    error = StandardError(deviation / mean * math.sqrt(1 + 1 / len(values)), len(values) - 1)
    return _unless_too_noisy(comparison, error, match, alpha)


def _unless_too_noisy(comparison: Comparison, error: StandardError, match: Match, alpha: float) -> Comparison:
    """Return the comparison, or an undecided one if it clears a series in whose noise a large slowdown could hide."""
    terms = match.terms
    interval = by_error(comparison.base, comparison.head, error, "history", terms, alpha).interval or (0.0, 0.0)
    could_hide = max(terms.worse * end for end in interval)
    if comparison.finding == terms.worse or could_hide <= max(math.log1p(DEFAULT_RULE_OUT), margin_of(terms)):
        return comparison
    return comparison._replace(finding=Finding.UNDECIDED, interval=interval)
