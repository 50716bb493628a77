"""Judging a run against written floors, ceilings and bands."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from abreast.errors import InputError
from abreast.model.patterns import matches
from abreast.model.report import Report, Row, Side, Verdict
from abreast.model.run import ANY_METRIC, Outcome, Run, Series, label
from abreast.verdict.decide import State, blank_row, one_sided_verdict, tidy, worst_first
from abreast.verdict.policy import Policy


class Limit(NamedTuple):
    """Its testbed, metric and name are patterns."""

    testbed: str
    metric: str
    name: str
    low: float | None
    high: float | None
    centre: float | None
    unit: str | None
    words: str  # As it was written.
    place: str  # In its file.

    def holds(self, value: float) -> bool:
        above = self.low is None or value >= self.low or math.isclose(value, self.low, rel_tol=1e-12)
        return above and (self.high is None or value <= self.high or math.isclose(value, self.high, rel_tol=1e-12))

    def covers(self, series: Series) -> bool:
        if series.secondary and self.metric == "*":
            return False
        is_metric = series.metric == ANY_METRIC or matches(self.metric, series.metric)
        return is_metric and matches(self.name, series.name, *_labels(series))


class Limits:
    """Those of one testbed. A series' own name beats a pattern, a named testbed beats one, and then the last wins."""

    def __init__(self, limits: Sequence[Limit], testbed: str) -> None:
        own = [limit for limit in limits if matches(limit.testbed, testbed)]
        self.all = sorted(own, key=lambda limit: limit.testbed == testbed)
        self._by_name: dict[str, list[Limit]] = {}
        for limit in self.all:
            self._by_name.setdefault(limit.name, []).append(limit)
        self._patterns = [limit for limit in self.all if _is_pattern(limit.name)]

    def covering(self, series: Series) -> list[Limit]:
        """The one that counts is the last."""
        named = [one for name in dict.fromkeys([series.name, *_labels(series)]) for one in self._by_name.get(name, ())]
        return [limit for limit in [*self._patterns, *named] if limit.covers(series)]


def compare_with_limits(
    head: Run, limits: Limits, names: tuple[str, str], policy: Policy, benchmark: str | None
) -> Report:
    """The gate is yet to be applied to the report."""
    rows, used = [], set()
    for series in head.series:
        covering = limits.covering(series)
        used.update(covering)
        owner = benchmark or series.benchmark
        terms = policy.terms(series, policy.names_of(owner))
        if series.secondary and covering:
            terms = replace(terms, secondary=False, counts=True)
        if not terms.secondary:
            rows.append(row := blank_row(series, terms, policy, names[1], owner))
            _fill(row, series, covering[-1] if covering else None)
    idle = [limit for limit in limits.all if limit not in used]
    for limit in {(one.name, one.metric): one for one in idle if not _is_pattern(one.name)}.values():
        series = Series(name=limit.name, metric=limit.metric, unit=limit.unit or "")
        rows.append(row := blank_row(series, policy.terms(series, []), policy, names[1], benchmark))
        row.verdict, row.reason, row.threshold = Verdict.REMOVED, "it has a limit, but the results do not have it", None
    for row in rows:
        row.testbed = head.context.testbed
    report = Report(
        passed=False,
        warnings=head.warnings + [f"{one.place} matches no series." for one in idle if _is_pattern(one.name)],
        problems=list(head.problems),
        sides=[Side(name=names[0]), Side(name=names[1], commit=head.context.commit)],
        rows=sorted(rows, key=worst_first),
        runs=[Run(), head],
    )
    if not any(row.compared or row.verdict == Verdict.BROKEN for row in rows):
        report.problems.append(
            f"{names[0]} has no limit for any of these series on the testbed {head.context.testbed}. Name another "
            "with --testbed, or write limits with `abreast limits`."
        )
    return report


def _fill(row: Row, series: Series, limit: Limit | None) -> None:
    row.head, row.head_outcome, row.threshold = series.value, series.outcome, None
    if series.value is None or limit is None:
        old, new = State(Outcome.OK if limit else None), State(series.outcome, series.reason)
        row.verdict, row.reason = one_sided_verdict(old, new, gone="")
        if row.verdict == Verdict.NEW:
            row.reason, row.evidence = "it has no limit, and is only recorded", "limits"
        return
    if limit.unit not in (None, series.unit):
        raise InputError(
            f"{limit.place} is in {limit.unit}, but {row.label} is in {series.unit or 'no unit'}; correct the limit"
        )
    value = series.value
    bounds = [bound for bound in (limit.low, limit.high) if bound is not None]
    row.base = min(bounds, key=lambda bound: abs(bound - value)) if limit.centre is None else limit.centre
    row.evidence = "limits"
    if row.base > 0 and math.isfinite(value / row.base):
        row.change = tidy(value / row.base - 1)
        row.threshold = tidy(bounds[-1] / limit.centre - 1) if limit.centre else None
    if series.unit == "s" and value <= 0:
        row.verdict, row.reason = Verdict.BROKEN, "it reported no time at all"
    elif limit.holds(value):
        row.verdict = Verdict.UNCHANGED
    else:
        row.verdict, row.reason = Verdict.REGRESSED, f"it must be {limit.words}"


def _labels(series: Series) -> tuple[str, str]:
    return label(series.name, dict(sorted(series.params.items()))), label(series.name, series.params)


def _is_pattern(text: str) -> bool:
    return "*" in text or "?" in text
