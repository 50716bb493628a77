"""Judging two runs that were recorded apart. Nothing was paired, so only their own scatter can be gone by."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from abreast.model.report import Evidence, Geomean, Report, Row, Side, Verdict
from abreast.model.run import ANY_METRIC, Context, Outcome, Run, Series
from abreast.stats.confidence import CONFIDENCE
from abreast.stats.ratios import UNBOUNDED, EquivalenceMargin, log_ratio, median
from abreast.stats.ttest import Error, combined, error_of_gap
from abreast.verdict.advice import idle_rules, shown_text, unknown_directions
from abreast.verdict.decide import (
    State,
    blank_row,
    one_sided_verdict,
    other_quantity,
    tidy,
    with_changed_quantities,
    withhold_if_unfounded,
    worst_first,
)
from abreast.verdict.policy import Policy, Terms

_FACTS_OF_A_KIND = ("cpu", "gpu", "arch", "cores", "caches")
_WHAT_IT_SHOWS: dict[Evidence | None, str] = {
    "processes": "the scatter between processes, which misses any change in the machine between the two runs",
    "repeats": "the repeats inside one process, which scatter far less than processes or days do",
    "threshold": "the bare threshold, which cannot tell noise from change",
}


class Gap(NamedTuple):
    """Head against base, on the log scale."""

    size: float
    error: Error | None

    def verdict(self, threshold: float, worse: int, level: float) -> Verdict:
        band, direction = EquivalenceMargin.around_zero(threshold), 1 if self.size > 0 else -1
        if band.is_reached_by(self.size) and (self.error is None or self.error.chance(self.size) <= level):
            return Verdict.REGRESSED if direction == worse else Verdict.IMPROVED
        reach = self.error.reach(CONFIDENCE) if self.error else 0.0
        within = (band.down < self.size - reach and self.size + reach < band.up) or self.size == reach == 0
        return Verdict.UNCHANGED if within else Verdict.INCONCLUSIVE

    def interval(self) -> tuple[float, float] | None:
        if self.error is None or abs(self.size) + (reach := self.error.reach(CONFIDENCE)) > UNBOUNDED / 2:
            return None
        return tidy(math.expm1(self.size - reach)), tidy(math.expm1(self.size + reach))


Yardstick = Callable[[Row, Series, Series, Terms, float], Gap]


def by_own_scatter(row: Row, old: Series, new: Series, terms: Terms, level: float) -> Gap:
    row.evidence, error = ("exact", None) if terms.exact else _scatter(old, new)
    return settle(row, old.value or 0.0, new.value or 0.0, error, terms, level)


def compare_runs(
    runs: tuple[Run, Run],
    names: tuple[str, str],
    policy: Policy,
    *,
    benchmark: str | None = None,
    any_machine: bool = False,
    yardstick: Yardstick = by_own_scatter,
) -> Report:
    """The gate is yet to be applied to the report."""
    base, head = runs

    def owner(old: Series | None, new: Series | None) -> str | None:
        return benchmark or (new and new.benchmark) or (old and old.benchmark) or None

    matched = [
        (old, new, policy.terms(_model(old, new), policy.names_of(owner(old, new))))
        for old, new in _matched(base, head)
    ]
    tests = sum(terms.counts for _, _, terms in matched) + (policy.gate.geomean is not None)
    level = policy.gate.alpha / max(tests, 1)
    other_machine = machine_differences(base.context, head.context)

    rows, in_mean = [], []
    for old, new, terms in matched:
        row = blank_row(_model(old, new), terms, policy, names[1], owner(old, new))
        row.testbed = head.context.testbed
        gap = _fill(row, old, new, terms, level, yardstick, same_machine=any_machine or not other_machine)
        if (
            gap
            and terms.counts
            and (row.gates or not row.accepted)
            and terms.better
            and min(row.base or 0, row.head or 0) > 0
        ):
            in_mean.append(gap._replace(size=terms.worse * gap.size))
        if gap or not terms.secondary:
            rows.append(row)
    report = Report(
        passed=False,
        warnings=list(dict.fromkeys([*base.warnings, *base.problems, *head.warnings, *unknown_directions(rows)])),
        notes=[*shown_text("The benchmark", {names[0]: base.shown, names[1]: head.shown}), *_caveat(rows)],
        problems=list(head.problems),
        sides=[Side(name=name, commit=run.context.commit) for name, run in zip(names, runs, strict=True)],
        rows=sorted(with_changed_quantities(rows), key=worst_first),
        geomeans=[_geomean(in_mean, names[1], policy, level)] if in_mean else [],
        runs=list(runs),
    )
    report.warnings += idle_rules(
        policy, [(_model(old, new), policy.names_of(owner(old, new))) for old, new, _ in matched]
    )
    if other_machine and any_machine:
        report.warnings.append(f"The runs are from different machines ({other_machine}).")
    elif other_machine:
        report.problems.append(
            f"The runs are from different machines ({other_machine}), so no change is charged to the code. "
            "Measure both sides on one, as `abreast compare` does, or pass --any-machine."
        )
    elif clocks := _differences(base.context.machine, head.context.machine, ["mhz"]):
        report.warnings.append(f"The clock rates differ ({clocks}), so the runs may be from different machines.")
    return report


def _matched(base: Run, head: Run) -> Iterator[tuple[Series | None, Series | None]]:
    """A case or a benchmark that failed before it named its series stands for each that the other side has."""
    old, new = ({series.key: series for series in run.series} for run in (base, head))
    keys = list(old | new)
    measured = {key[:2] for key in keys if key[2] != ANY_METRIC}
    failed = {one.benchmark: one for one in head.series if one.metric == ANY_METRIC and one.stands_for_benchmark}
    owners = {one.benchmark for one in base.series if one.metric != ANY_METRIC}
    measured |= {one.key[:2] for owner, one in failed.items() if owner in owners}
    for key in keys:
        if key[2] != ANY_METRIC or key[:2] not in measured:
            whole_case = (*key[:2], ANY_METRIC)
            before = old.get(key) or old.get(whole_case)
            yield before, new.get(key) or new.get(whole_case) or (before and failed.get(before.benchmark))


def _model(old: Series | None, new: Series | None) -> Series:
    """The side that says most about what the series is."""
    return max(filter(None, [old, new]), key=lambda series: (series.outcome == Outcome.OK, series.metric != ANY_METRIC))


def _fill(
    row: Row,
    old: Series | None,
    new: Series | None,
    terms: Terms,
    level: float,
    yardstick: Yardstick,
    *,
    same_machine: bool,
) -> Gap | None:
    states = [State(series.outcome, series.reason) if series else State(None) for series in (old, new)]
    row.base_outcome, row.head_outcome = (state.outcome for state in states)
    row.base, row.head = (series.value if series else None for series in (old, new))
    if old is None or new is None or row.base is None or row.head is None:
        row.verdict, row.reason = one_sided_verdict(*states, gone="head's results do not have it")
        return None
    if (old.unit, old.better) != (new.unit, new.better):
        row.verdict, row.reason, row.head = Verdict.INCOMPARABLE, other_quantity(old, new), None
        return None
    if not (same_machine or terms.exact):
        row.verdict, row.reason = Verdict.INCOMPARABLE, "another machine"
        return None

    return yardstick(row, old, new, terms, level)


def _geomean(gaps: Sequence[Gap], side: str, policy: Policy, level: float) -> Geomean:
    errors = [gap.error for gap in gaps if gap.error]
    error = combined(errors) if len(errors) == len(gaps) else None
    whole = Gap(sum(gap.size for gap in gaps) / len(gaps), error and error._replace(size=error.size / len(gaps)))
    limit = policy.gate.geomean
    return Geomean(
        side=side,
        series=len(gaps),
        change=tidy(math.expm1(whole.size)),
        interval=whole.interval(),
        threshold=limit,
        verdict=None if limit is None else whole.verdict(limit, 1, level),
    )


def _caveat(rows: Sequence[Row]) -> list[str]:
    counts = Counter(row.evidence for row in rows if row.evidence in _WHAT_IT_SHOWS and not row.secondary)
    grounds = [
        _WHAT_IT_SHOWS[kind] + (f" ({count} series)" if len(counts) > 1 else "") for kind, count in counts.items()
    ]
    if not grounds:
        return []
    return [
        f"These runs were not interleaved, so verdicts rest on {'; and on '.join(grounds)}. `abreast compare` is surer."
    ]


def machine_differences(base: Context, head: Context) -> str:
    """Ratios to one anchor are made to be compared across machines."""
    old, new = ({"testbed": context.testbed or "", **context.machine} for context in (base, head))
    anchored = head.anchor and base.anchor == head.anchor
    return _differences(old, new, ["testbed", *(() if anchored else _FACTS_OF_A_KIND)])


def _differences(old: dict[str, str], new: dict[str, str], facts: Sequence[str]) -> str:
    known = [fact for fact in facts if old.get(fact) and new.get(fact)]
    return "; ".join(f"{fact}: {old[fact]} against {new[fact]}" for fact in known if old[fact] != new[fact])


def settle(row: Row, base: float, head: float, error: Error | None, terms: Terms, level: float) -> Gap:
    """Fills in the row's figures and its verdict."""
    tied = base * head <= 0 and abs(head - base) < terms.absolute
    gap = Gap(0.0 if tied else log_ratio(base, head), error)
    row.base, row.head, row.change, row.interval = base, head, None, None
    row.threshold = terms.threshold_at(base)
    row.verdict = gap.verdict(row.threshold, terms.worse, level)
    if base > 0 and math.isfinite(ratio := head / base):
        row.change = tidy(ratio - 1)
        if head > 0 and (interval := gap.interval()):
            row.interval = (min(interval[0], row.change), max(interval[1], row.change))
    withhold_if_unfounded(row)
    return gap


def _scatter(old: Series, new: Series) -> tuple[Evidence, Error | None]:
    if error := error_of_gap(*([median(process) for process in series.samples] for series in (old, new))):
        return "processes", error
    if error := error_of_gap(*([value for process in series.samples for value in process] for series in (old, new))):
        return "repeats", error
    return "threshold", None
