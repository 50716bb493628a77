"""The method that holds a run to the stored runs before it. See docs/baselines.md and docs/statistics.md."""

import math
from bisect import bisect_left
from dataclasses import dataclass, replace
from statistics import fmean, stdev
from typing import Literal, NamedTuple

import numpy as np
from msgspec import structs

from abreast.model.run import Outcome, Run, Series, SeriesKey
from abreast.model.timeline import Timeline, Trace
from abreast.stats.level import LevelRule, level_of
from abreast.stats.ratios import ROUNDING, EquivalenceMargin, Finding, log_ratio
from abreast.stats.scale import Floats, median_of, noise_of, on_even_scale
from abreast.stats.ttest import StandardError
from abreast.verdict.methods.method import Comparison, Match, Method
from abreast.verdict.methods.unpaired import by_error, by_own_scatter

# These are judgements, and not fitted. The level at a drift's reference is the median of a few runs near each other.
RUNS_AT_THE_REFERENCE = 5
_NEAR = 3.0  # In standard deviations.
_FEWEST_FOR_NOISE = 10


class HistoryRule(NamedTuple):
    kind: Literal["last-good", "last", "best"]
    runs: int = 1
    sigmas: float | None = None

    def __str__(self) -> str:
        return self.kind if self.kind == "last-good" else f"{self.kind}:{self.runs}"


class Basis(NamedTuple):
    """What a comparison rested on."""

    commit: str | None  # Of the run that stands for the level.
    has_drifted: bool = False
    was_worse: bool = False  # The stored runs end in a regression that nobody has accepted.


class DriftReference(NamedTuple):
    place: int
    name: str
    threshold: float


@dataclass
class History(Method):
    """The timeline may lack old runs, but has every one from `whole_from` on."""

    timeline: Timeline
    rule: HistoryRule
    last_good: int  # The run that says which series there should be.
    last_good_run: Run | None = None  # With its samples, for the rule last-good.
    whole_from: int = 0
    drift: DriftReference | None = None

    base_failure_excuses = False  # That it failed in the last run too is no excuse.

    def __post_init__(self) -> None:
        self._traces = {trace.key: trace for trace in self.timeline.traces}
        self.bases: dict[SeriesKey, Basis] = {}  # For each series that was compared.

    def base_for(self, head: Run) -> Run:
        """Return the series that have a stored level, each with its latest value. `compare` finds the level itself."""
        now = {series.key: series for series in head.series}
        failed_cases = {key[:2] for key, series in now.items() if series.outcome != Outcome.OK}
        whole = {series.key: series for series in self.last_good_run.series} if self.last_good_run else {}
        found = []
        for key, trace in self._traces.items():
            places = self._usable_places(trace)
            if self.last_good in (*places, *trace.failures) or (places and (key in now or key[:2] in failed_cases)):
                series = whole.get(key) or trace.series_at(places[-1] if places else self.last_good)
                if (new := now.get(key)) and None in (new.better, series.better):
                    series = structs.replace(series, better=new.better)
                found.append(series)
        return Run(context=self.timeline.runs[self.last_good], series=found)

    def waiver(self, series: Series, *, is_removed: bool) -> str | None:
        start = _start(trace := self._traces[series.key])
        return (
            trace.acceptances.get(start)
            if (start > self.last_good if is_removed else not trace.places(start))
            else None
        )

    def compare(self, match: Match, alpha: float) -> Comparison:
        start = _start(trace := self._traces[match.series.key])
        if not (places := trace.places(start)):
            comparison = by_own_scatter(match.base.series, match.head.series, match.terms, alpha)
            return comparison._replace(reason="its change was accepted, and no run since is stored yet")
        was_worse = False
        if self.rule.kind == "last" and not self.rule.sigmas:
            comparison, place, was_worse = self._by_noise(match, trace, alpha)
        else:
            comparison, place = self._by_plain_rule(match, trace, alpha)
        accepted = trace.acceptances.get(start) if place == start or len(places) <= self.rule.runs else None
        drifted = self._by_drift(match, trace, places, alpha)
        if drifted and comparison.finding != match.terms.worse:  # The geometric mean keeps the main rule's figure.
            comparison, place = drifted[0]._replace(log_ratio=comparison.log_ratio, error=comparison.error), drifted[1]
        self.bases[trace.key] = Basis(self.timeline.runs[place].commit, drifted is not None, was_worse)
        return comparison._replace(accepted=accepted)

    def _name_of(self, place: int) -> str:
        context = self.timeline.runs[place]
        return context.commit[:12] if context.commit else f"the run of {context.time}"

    def _usable_places(self, trace: Trace) -> list[int]:
        if self.rule.kind != "last-good":
            return trace.places()
        later = trace.places(start)[:1] if (start := _start(trace)) > self.last_good else []
        return [place for place in trace.places(self.last_good)[:1] if place == self.last_good] + later

    def _by_plain_rule(self, match: Match, trace: Trace, alpha: float) -> tuple[Comparison, int]:
        """Return the comparison, and the run that stands for the level."""
        rule, places = self.rule, trace.places(start := _start(trace))
        if rule.kind == "last-good" and start > self.last_good:
            return _against(trace.values[places[0]].item(), match, alpha), places[0]
        if rule.kind == "last-good":
            return by_own_scatter(match.base.series, match.head.series, match.terms, alpha), self.last_good
        recent = [place for place in places if place >= len(trace.values) - rule.runs] or places[-1:]
        if rule.kind == "best":
            best = min(reversed(recent), key=lambda place: match.terms.worse * trace.values[place])
            return _against(trace.values[best].item(), match, alpha), best
        return _by_deviations(trace.values[recent].tolist(), rule.sigmas or 0, match, alpha), recent[-1]

    def _by_noise(self, match: Match, trace: Trace, alpha: float) -> tuple[Comparison, int, bool]:
        terms, head, places = match.terms, match.head.value or 0.0, trace.places()
        values = trace.values[places]
        level = level_of(
            terms.worse * on_even_scale(values),
            LevelRule(self.rule.runs, EquivalenceMargin.around_zero(terms.threshold).edge(terms.worse), alpha),
            start=bisect_left(places, _start(trace)),
            excused=bisect_left(places, self.timeline.imported),
            failed={order for order, place in enumerate(places) if place in trace.failed_gate},
        )
        base = values[level.places[-1]].item() if terms.exact else median_of(values[level.places])
        if terms.exact or (error := level.error(1 if terms.worse * (head - base) >= 0 else -1)) is None:
            comparison = _against(base, match, alpha)
        elif values.min() > 0:
            comparison = by_error(base, head, error, "history", terms, alpha)
            limit = abs(math.expm1(terms.worse * min((level.error(1) or error).critical_gap(alpha), 20.0)))
            comparison = comparison._replace(threshold=max(comparison.threshold or 0, limit))
        else:  # Around zero there are no ratios, so the noise sets an absolute limit.
            limit = max(terms.absolute, error.critical_gap(alpha) * float(np.abs(values).max()))
            comparison = by_error(base, head, None, "history", replace(terms, absolute=limit), alpha)
        if comparison.finding == terms.worse and terms.better and level.worse_since is not None:
            since = places[level.worse_since]
            when = self._name_of(since) + ("" if since > self.whole_from or not self.whole_from else " or earlier")
            comparison = comparison._replace(
                reason=f"it has been worse since {when}; fix that, or accept it with `abreast accept`"
            )
        return comparison, places[level.places[-1]], level.worse_since is not None

    def _by_drift(self, match: Match, trace: Trace, places: list[int], alpha: float) -> tuple[Comparison, int] | None:
        """Return the comparison with the drift's reference and the run there, if the series has drifted too far."""
        terms, head, values, reference = match.terms, match.head.value or 0.0, trace.values, self.drift
        if not (reference and terms.better):
            return None
        # A series that is younger than the reference, or that was accepted since, goes by its first run.
        around = [place for place in places if place <= reference.place][-RUNS_AT_THE_REFERENCE:] or places[:1]
        noise = _detrended_noise(values[trace.places()])
        base = median_of(
            values[[one for one in around if abs(log_ratio(values[around[-1]], values[one])) <= _NEAR * noise]]
        )
        threshold = max(reference.threshold, terms.threshold_at(base))
        limit = EquivalenceMargin.around_zero(threshold).edge(terms.worse)
        if len(places) >= _FEWEST_FOR_NOISE:  # The factor allows for the error of the reference level.
            limit = max(limit, StandardError(noise * 1.2, len(places) // 2).critical_gap(alpha))
        now, before = (terms.worse * log_ratio(base, value) for value in (head, values[places[-1]].item()))
        # A jump in one run is for the main rule to judge, which knows the series' spikes.
        if now <= 0 or now < limit * ROUNDING or before < limit / 4:
            return None
        since = reference.name if around[-1] <= reference.place else self._name_of(around[-1])
        comparison = by_error(base, head, None, "history", replace(terms, threshold=threshold), alpha)
        return comparison._replace(reason=f"it has drifted this far since {since}"), around[-1]


def _start(trace: Trace) -> int:
    """Return the first run of the latest accepted level. It is past the end if no run has that level yet."""
    return max(trace.acceptances, default=0)


def _against(value: float, match: Match, alpha: float) -> Comparison:
    return by_own_scatter(Series(name="", value=value), match.head.series, match.terms, alpha)


def _by_deviations(values: list[float], sigmas: float, match: Match, alpha: float) -> Comparison:
    mean, head = fmean(values), match.head.value or 0.0
    if len(values) < 2 or not (deviation := stdev(values)):
        return _against(mean, match, alpha)
    comparison = by_error(
        mean, head, None, "history", replace(match.terms, threshold=0.0, absolute=sigmas * deviation), alpha
    )
    reason = f"{abs(head - mean) / deviation:.3g} standard deviations from the mean of {len(values)} runs"
    return comparison._replace(reason=reason if comparison.finding in (Finding.LARGER, Finding.SMALLER) else None)


def _detrended_noise(values: Floats) -> float:
    if len(values) < 3 or values.min() <= 0:
        return 0.0
    logs = np.log(values)
    return noise_of(logs - median_of(np.diff(logs)) * np.arange(len(logs)))
