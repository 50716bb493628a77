"""Allowing for figures that are too coarse to show a change."""

import math

from abreast.model.run import Series
from abreast.stats.ratios import UNBOUNDED, EquivalenceMargin, Finding
from abreast.verdict.methods.method import Comparison, Match

_LEVELS_TO_AVERAGE = 3  # Noise that spans this many ticks lets many samples resolve less than one.


def allowing_for_ticks(comparison: Comparison, match: Match) -> Comparison:
    """Widen the interval by the rounding of both sides' figures. What it then leaves open is not unchanged."""
    sides = match.base.series, match.head.series
    if comparison.evidence in ("exact", "limits") or not (tick := max(one.tick or 0 for one in sides)):
        return comparison
    if comparison.finding == Finding.UNDECIDED and comparison.interval is None:
        return comparison  # Nothing is ruled out, and the rounding must not stand in for an interval.
    values = abs(comparison.base), abs(comparison.head)
    if min(values) == 0 or any(map(_has_enough_levels, sides)):
        return comparison
    halves = [(one.tick or tick) / 2 / value for one, value in zip(sides, values, strict=True)]
    down, up = (
        math.log1p(halves[side]) - math.log1p(-halves[1 - side]) if max(halves) < 1 else UNBOUNDED for side in (0, 1)
    )
    low, high = comparison.interval or (comparison.log_ratio, comparison.log_ratio)
    low, high, worst_case = low - down, high + up, comparison.worst_case
    if worst_case is not None:
        worst_case += up if match.terms.worse > 0 else down
    if comparison.finding in (Finding.LARGER, Finding.SMALLER):
        low, high = (max(low, 0), high) if comparison.finding == Finding.LARGER else (low, min(high, 0))
    comparison = comparison._replace(interval=(low, high), worst_case=worst_case)
    margin = EquivalenceMargin.around_zero(comparison.threshold or 0)
    if comparison.finding in (Finding.LARGER, Finding.SMALLER) or (margin.down < low and high < margin.up):
        return comparison
    reason = "its figures are too coarse to tell: print more digits, or time more work"
    is_the_cause = comparison.finding == Finding.EQUIVALENT or max(up, down) >= margin.up
    return comparison._replace(finding=Finding.UNDECIDED, reason=reason) if is_the_cause else comparison


def _has_enough_levels(series: Series) -> bool:
    return len({value for process in series.samples for value in process}) >= _LEVELS_TO_AVERAGE
