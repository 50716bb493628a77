"""Judging a run against stored ones."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean, stdev
from typing import Literal, NamedTuple

import numpy as np
from msgspec import structs

from abreast.model.patterns import matches
from abreast.model.report import Report, Row, Verdict
from abreast.model.run import Outcome, Run, Series, SeriesKey
from abreast.model.timeline import Timeline, Trace
from abreast.stats.level import Strictness, critical_gap, standing
from abreast.stats.ratios import EquivalenceMargin, log_ratio
from abreast.stats.scale import middle, noise_of, on_even_scale
from abreast.stats.ttest import Error
from abreast.verdict.methods.unpaired import Gap, by_own_scatter, compare_runs, settle
from abreast.verdict.policy import Policy, Terms

RUNS_AT_THE_REFERENCE = 5
_FEWEST_FOR_NOISE = 10
_NEAR = 3.0  # In deviations: runs further than this from the reference's own are of another level.


class Accepted(NamedTuple):
    match: str
    metric: str
    reason: str
    start: int  # The first run with the accepted level; past the last, if no stored run has it yet.

    def covers(self, series: Trace | Row) -> bool:
        return matches(self.metric, series.metric) and matches(self.match, series.name, series.label)


class Reference(NamedTuple):
    """What drift is measured from."""

    place: int
    name: str
    threshold: float


@dataclass(frozen=True)
class Past:
    """The timeline may lack old runs, but has every one from `whole_from` on."""

    timeline: Timeline
    accepted: Sequence[Accepted] = ()
    imported: int = 0  # So many of the first runs came from another tool.
    whole_from: int = 0
    reference: Reference | None = None

    def acceptance_of(self, series: Trace | Row) -> Accepted | None:
        own = [one for one in reversed(self.accepted) if one.covers(series)]
        return max(own, key=lambda one: one.start, default=None)

    def name_of(self, place: int) -> str:
        context = self.timeline.runs[place]
        return context.commit[:12] if context.commit else f"the run of {context.time}"


class Method(NamedTuple):
    kind: Literal["last-good", "last", "best"]
    runs: int = 1
    sigmas: float | None = None

    def __str__(self) -> str:
        return self.kind if self.kind == "last-good" else f"{self.kind}:{self.runs}"


class Case(NamedTuple):
    """One series of the new run, beside its past."""

    row: Row
    new: Series
    trace: Trace
    terms: Terms
    level: float
    start: int  # Runs before this one are from before an accepted change.

    def against(self, value: float) -> Gap:
        return by_own_scatter(self.row, Series(name="", value=value), self.new, self.terms, self.level)


class Judged(NamedTuple):
    gap: Gap
    place: int  # The run that stands for the level.


@dataclass
class StoredBaseline:
    """`leader` is the run of the timeline that says which series there should be, and `good` is all of that run."""

    past: Past
    method: Method
    leader: int
    good: Run | None = None
    commits: dict[SeriesKey, str | None] = field(default_factory=dict)  # What each series was held to.

    def __post_init__(self) -> None:
        self._traces = {trace.key: trace for trace in self.past.timeline.traces}

    def compare(
        self, head: Run, names: tuple[str, str], policy: Policy, *, benchmark: str | None, any_machine: bool
    ) -> Report:
        """The gate is yet to be applied to the report."""
        report = compare_runs(
            (self._base_for(head), head),
            names,
            policy,
            benchmark=benchmark,
            any_machine=any_machine,
            yardstick=self._judge,
        )
        for row in report.rows:
            if (
                row.verdict == Verdict.REMOVED
                and (accepted := self.past.acceptance_of(row))
                and accepted.start > self.leader
            ):
                row.gates, row.accepted = False, accepted.reason
        count_every_failure(report)
        report.notes += dict.fromkeys(f"Accepted: {row.accepted}" for row in report.rows if row.accepted)
        return report

    def _base_for(self, head: Run) -> Run:
        """Only `_judge` knows each series' level. This says which series have one, and in what quantity."""
        now = {series.key: series for series in head.series}
        cases = {key[:2] for key, series in now.items() if series.outcome != Outcome.OK}
        whole = {series.key: series for series in self.good.series} if self.good else {}
        found = []
        for key, trace in self._traces.items():
            places = self._window(trace)
            was_there = self.leader in places or self.leader in trace.failures
            if not (was_there or (places and (key in now or key[:2] in cases))):
                continue
            series = whole.get(key) or _stand_in(trace, places, self.leader)
            if (new := now.get(key)) and None in (new.better, series.better):
                series = structs.replace(series, better=new.better)
            found.append(series)
        return Run(context=self.past.timeline.runs[self.leader], series=found)

    def _window(self, trace: Trace) -> list[int]:
        if self.method.kind == "last-good":
            accepted = self.past.acceptance_of(trace)
            later = places_of(trace, accepted.start)[:1] if accepted and accepted.start > self.leader else []
            return [place for place in places_of(trace, self.leader)[:1] if place == self.leader] + later
        return places_of(trace)

    def _judge(self, row: Row, old: Series, new: Series, terms: Terms, level: float) -> Gap:
        trace = self._traces[new.key]
        accepted = self.past.acceptance_of(trace)
        case = Case(row, new, trace, terms, level, accepted.start if accepted else 0)
        if accepted and not places_of(trace, case.start):
            row.gates, row.accepted = False, accepted.reason
            row.reason = "its change was accepted, and no run since is stored yet"
            return by_own_scatter(row, old, new, terms, level)
        gap, place = self._by_method(case, old)
        if accepted and (place == case.start or len(places_of(trace, case.start)) <= self.method.runs):
            row.accepted = accepted.reason
        if self.past.reference and (drifted := hold_to_reference(case, self.past, self.past.reference)) is not None:
            place = drifted
        self.commits[new.key] = self.past.timeline.runs[place].commit
        return gap

    def _by_method(self, case: Case, old: Series) -> Judged:
        method, places = self.method, places_of(case.trace, case.start)
        if method.kind == "last-good" and case.start > self.leader:
            return Judged(case.against(case.trace.values[places[0]].item()), places[0])
        if method.kind == "last-good":
            return Judged(by_own_scatter(case.row, old, case.new, case.terms, case.level), self.leader)
        recent = [place for place in places if place >= len(case.trace.values) - method.runs] or places[-1:]
        if method.kind == "best":
            return by_best(case, recent)
        if method.sigmas:
            return by_deviations(case, recent, method.sigmas)
        return by_noise(case, self.past, method.runs)


def count_every_failure(report: Report) -> None:
    """That it failed last night too is no excuse."""
    for row in report.rows:
        if row.verdict == Verdict.STILL_BROKEN:
            row.verdict = Verdict.BROKEN


def _stand_in(trace: Trace, places: list[int], leader: int) -> Series:
    return Series(
        name=trace.name,
        params=trace.params,
        metric=trace.metric,
        unit=trace.unit,
        better=trace.better,
        outcome=Outcome.OK if places else Outcome.ERROR,
        value=trace.values[places[-1]].item() if places else None,
        reason=None if places else trace.failures.get(leader),
        secondary=trace.secondary,
        benchmark=trace.benchmark,
    )


def places_of(trace: Trace, start: int = 0) -> list[int]:
    """The runs that have a number for it."""
    return [int(place) + start for place in np.flatnonzero(~np.isnan(trace.values[start:]))]


def by_noise(case: Case, past: Past, count: int) -> Judged:
    row, trace, terms, head = case.row, case.trace, case.terms, case.new.value or 0.0
    places = places_of(trace)
    values = trace.values[places]
    edge = EquivalenceMargin.around_zero(terms.threshold).edge(terms.worse)
    found = standing(
        terms.worse * on_even_scale(values),
        Strictness(count, edge, case.level),
        start=int(np.searchsorted(places, case.start)),
        excused=int(np.searchsorted(places, past.imported)),
        red={order for order, place in enumerate(places) if place in trace.red},
    )
    base = values[found.places[-1]].item() if terms.exact else middle(values[found.places])
    direction = 1 if terms.worse * (head - base) >= 0 else -1
    if terms.exact or (error := found.error(direction)) is None:
        gap = case.against(base)
    elif values.min() > 0:
        row.evidence = "history"
        gap = settle(row, base, head, error, terms, case.level)
        limit = min(critical_gap(found.error(1) or error, case.level), 20.0)
        row.threshold = max(row.threshold or 0, abs(math.expm1(terms.worse * limit)))
    else:  # Around zero there are no ratios, so the noise sets an absolute limit.
        row.evidence = "history"
        reach = critical_gap(error, case.level) * float(np.abs(values).max())
        gap = settle(row, base, head, None, replace(terms, absolute=max(terms.absolute, reach)), case.level)
    if row.verdict == Verdict.REGRESSED and found.held_since is not None:
        since = places[found.held_since]
        when = past.name_of(since) + ("" if since > past.whole_from or not past.whole_from else " or earlier")
        row.reason = f"it has been worse since {when}; mend that, or accept it with `abreast accept`"
    return Judged(gap, places[found.places[-1]])


def by_deviations(case: Case, places: list[int], sigmas: float) -> Judged:
    """The plain rule: the mean, and so many standard deviations."""
    row, values = case.row, case.trace.values[places].tolist()
    mean, head = fmean(values), case.new.value or 0.0
    if len(values) < 2 or not (deviation := stdev(values)):
        return Judged(case.against(mean), places[-1])
    row.evidence = "history"
    gap = settle(row, mean, head, None, replace(case.terms, threshold=0.0, absolute=sigmas * deviation), case.level)
    if row.verdict in (Verdict.REGRESSED, Verdict.IMPROVED):
        row.reason = f"{abs(head - mean) / deviation:.3g} standard deviations from the mean of {len(values)} runs"
    return Judged(gap, places[-1])


def by_best(case: Case, places: list[int]) -> Judged:
    best = min(reversed(places), key=lambda place: case.terms.worse * case.trace.values[place])
    return Judged(case.against(case.trace.values[best].item()), best)


def hold_to_reference(case: Case, past: Past, reference: Reference) -> int | None:
    """Turns the row into a regression if it has drifted, and then returns the run that it is held to."""
    row, trace, terms, head = case.row, case.trace, case.terms, case.new.value or 0.0
    places = places_of(trace, case.start)
    if not places or not terms.better or row.verdict == Verdict.REGRESSED:
        return None
    # A series that is younger than the reference, or that was accepted since, goes by its first run.
    around = [place for place in places if place <= reference.place][-RUNS_AT_THE_REFERENCE:] or places[:1]
    noise = _noise(trace.values[places_of(trace)])
    at_reference = trace.values[around[-1]].item()
    base = middle(trace.values[[one for one in around if _is_near(at_reference, trace.values[one].item(), noise)]])

    threshold = max(reference.threshold, terms.threshold_at(base))
    limit = EquivalenceMargin.around_zero(threshold).edge(terms.worse)
    if len(places) >= _FEWEST_FOR_NOISE:
        limit = max(limit, critical_gap(Error(noise * 1.2, len(places) // 2), case.level))
    now, before = (terms.worse * log_ratio(base, value) for value in (head, trace.values[places[-1]].item()))
    # What jumps there in one run is for the main rule to judge, which knows the series' spikes.
    if now <= 0 or now < limit * (1 - 1e-9) or before < limit / 4:
        return None
    settle(row, base, head, None, replace(terms, threshold=threshold), case.level)
    since = reference.name if around[-1] <= reference.place else past.name_of(around[-1])
    row.evidence, row.reason = "history", f"it has drifted this far since {since}"
    return around[-1]


def _noise(values: np.ndarray) -> float:
    """A steady slope is no noise."""
    if len(values) < 3 or values.min() <= 0:
        return 0.0
    logs = np.log(values)
    return noise_of(logs - middle(np.diff(logs)) * np.arange(len(logs)))


def _is_near(one: float, other: float, noise: float) -> bool:
    return abs(log_ratio(one, other)) <= _NEAR * noise
