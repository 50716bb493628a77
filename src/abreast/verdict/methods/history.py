"""The method that holds a run to the stored runs before it. See docs/baselines.md and docs/statistics.md."""

import math
from dataclasses import dataclass, replace
from statistics import fmean, stdev
from typing import Literal, NamedTuple

import numpy as np
from msgspec import structs

from abreast.model.numbers import counted
from abreast.model.run import OVER_ANCHOR, Context, Outcome, Run, Series, SeriesKey
from abreast.model.timeline import AcceptedSize, Timeline, Trace
from abreast.stats.changepoints import SHORTEST_LEVEL
from abreast.stats.confidence import CONFIDENCE
from abreast.stats.prediction import Noise, prediction_limits
from abreast.stats.ratios import ROUNDING, EquivalenceMargin, Finding, log_ratio
from abreast.stats.scale import Floats, median_of, noise_of
from abreast.stats.ttest import StandardError
from abreast.verdict.advice import machine_differences
from abreast.verdict.methods.method import Comparison, Match, Method
from abreast.verdict.methods.stored_level import StoredLevel, good_runs, margin_of, stored_level
from abreast.verdict.methods.unpaired import by_error, by_own_scatter
from abreast.verdict.policy import Terms

# These are judgements, and not fitted. The level at a drift's reference is the median of a few runs near each other.
RUNS_AT_THE_REFERENCE = 5
_NEAR = 3.0  # In standard deviations.
_FEWEST_FOR_DRIFT_NOISE = 10
FEWEST_FOR_NOISE = 8  # With fewer runs, a series' noise is too uncertain to overrule a plain rule, or to lend.
_LENT_NOISE = 0.9  # A young series is taken to be noisier than this share of the suite.
_LONE_BASE = 1.5  # One run as base, which may be the best of many, widens the error by about this factor.
_RUNS_FOR_PLAIN_LEVEL = 20  # The level beside which a plain rule looks for a regression that still stands.
_WIDEST_CLEARING = 0.25  # A plain rule calls no series unchanged in whose noise a larger change could hide.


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
    is_suspect: bool = False  # It is undecided, and may well have regressed.
    threshold: float | None = None  # Beside `commit`, if that is not the series' own.


class DriftReference(NamedTuple):
    place: int
    name: str
    threshold: float


class _Suite(NamedTuple):
    """What the gating series tell of each other's noise."""

    limits: dict[SeriesKey, float]
    lent_error: StandardError | None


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
        self._head = Context()
        self._terms: dict[SeriesKey, Terms] = {}
        self._levels: dict[SeriesKey, StoredLevel] = {}
        self._suite: _Suite | None = None
        self.bases: dict[SeriesKey, Basis] = {}  # For each series that was compared.

    def base_for(self, head: Run) -> Run:
        """Return the series that have a stored level, each with its latest value. `compare` finds the level itself."""
        self._head = head.context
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
                if new and head.context.anchor:  # A raw figure gates only while it has no ratio.
                    series = structs.replace(series, secondary=new.secondary)
                found.append(series)
        return Run(context=self.timeline.runs[self.last_good], series=found)

    def terms(self, series: Series, terms: Terms) -> Terms:
        self._terms[series.key] = terms  # A series' limit depends on the others that gate.
        return terms

    def waiver(self, series: Series, *, is_removed: bool) -> str | None:
        start = _start(trace := self._traces[series.key])
        is_over = start <= self.last_good and trace.places(start)
        return trace.acceptances.get(start) if is_removed and not is_over else None

    def compare(self, match: Match, alpha: float) -> Comparison:
        trace, terms = self._traces[match.series.key], match.terms
        stored = self._level(trace, terms, alpha)
        if stored.pending and stored.pending.up_to:
            match = match._replace(terms=replace(terms, threshold=terms.threshold + stored.pending.up_to))
        by_rule = self._by_noise if self.rule.kind == "last" and not self.rule.sigmas else self._by_plain_rule
        comparison, place = by_rule(match, trace, stored, alpha)
        places = stored.places[stored.start :]
        drifted = None if stored.pending else self._by_drift(match, trace, places, alpha)
        if drifted and comparison.finding != terms.worse:  # The geometric mean keeps the main rule's figure.
            comparison, place = drifted[0]._replace(log_ratio=comparison.log_ratio, error=comparison.error), drifted[1]
        elif comparison.finding == terms.worse and terms.better and (since := stored.worse_since) is not None:
            when = self._name_of(since) + ("" if since > self.whole_from or not self.whole_from else " or earlier")
            comparison = comparison._replace(
                reason=f"it has been worse since {when}; fix that, or accept it with `abreast accept`"
            )
        if comparison.finding == terms.worse and self._is_of_other_machines(trace, stored, terms):
            comparison = _undecided(comparison, "the anchor lacks it, and its stored runs are of other machines")
        basis = Basis(self.timeline.runs[place].commit, drifted is not None, stored.worse_since is not None)
        if stored.pending:
            comparison, basis = self._with_pending(comparison, basis, stored.pending, match.terms)
        is_worse = terms.worse * log_ratio(comparison.base, comparison.head) >= margin_of(terms)
        is_beyond_noise = comparison.interval is None or min(terms.worse * end for end in comparison.interval) > 0
        self.bases[trace.key] = basis._replace(is_suspect=is_worse and is_beyond_noise)
        is_recent = stored.pending or place == places[0] or len(places) <= self.rule.runs
        return comparison._replace(accepted=trace.acceptances.get(_start(trace)) if is_recent else None)

    def _name_of(self, place: int) -> str:
        context = self.timeline.runs[place]
        return context.commit[:12] if context.commit else f"the run of {context.time}"

    def _usable_places(self, trace: Trace) -> list[int]:
        if self.rule.kind != "last-good":
            return trace.places()
        later = trace.places(start)[:1] if (start := _start(trace)) > self.last_good else []
        return [place for place in trace.places(self.last_good)[:1] if place == self.last_good] + later

    def _level(self, trace: Trace, terms: Terms, alpha: float) -> StoredLevel:
        if trace.key not in self._levels:
            runs = self.rule.runs if self.rule.kind == "last" else _RUNS_FOR_PLAIN_LEVEL
            self._levels[trace.key] = stored_level(trace, self.timeline, terms, runs, alpha)
        return self._levels[trace.key]

    def _of_suite(self, terms: Terms, alpha: float) -> _Suite:
        """Return what the suite tells of a series with these terms, which is nothing unless it gates."""
        if not terms.counts:
            return _Suite({}, None)
        if self._suite is None:
            noises = {}
            for key, own in self._terms.items():
                trace = self._traces.get(key)
                if trace and own.counts and not own.exact and _is_positive(trace):
                    level = self._level(trace, own, alpha).level
                    if error := level.error(1):
                        noises[key] = Noise(level.residuals, error, margin_of(own))
            known = sorted(one.error for one in noises.values() if len(one.residuals) >= FEWEST_FOR_NOISE)
            limits = dict(zip(noises, prediction_limits(list(noises.values()), alpha), strict=True))
            self._suite = _Suite(limits, known[int(_LENT_NOISE * len(known))] if known else None)
        return self._suite

    def _by_plain_rule(self, match: Match, trace: Trace, stored: StoredLevel, alpha: float) -> tuple[Comparison, int]:
        """Return the comparison, and the run that stands for the level."""
        rule, terms, good = self.rule, match.terms, good_runs(stored, self.timeline)
        if rule.kind == "last-good":
            place = max((place for place in good if place <= self.last_good), default=good[0])
        else:
            good = [place for place in good if place > good[-1] - rule.runs]
            place = min(reversed(good), key=lambda place: terms.worse * trace.values[place])
        if rule.kind == "last":
            if len(stored.places) < min(rule.runs, SHORTEST_LEVEL):
                return self._while_young(match, trace, stored, alpha), good[-1]
            comparison = _by_deviations(trace.values[good].tolist(), rule.sigmas or 0, match, alpha)
            return comparison, _typical_run(trace, good, terms)
        if place == self.last_good and self.last_good_run:
            comparison = by_own_scatter(match.base.series, match.head.series, terms, alpha)
        else:
            comparison = _against(trace.values[place].item(), match, alpha)
        error = stored.level.error(1)
        if terms.exact or not (error and len(stored.places) >= FEWEST_FOR_NOISE and _is_positive(trace)):
            return comparison, place
        # The rule chooses the base, but it cannot tell more than the series' noise allows.
        error = error._replace(size=error.size * _LONE_BASE)
        by_noise = by_error(comparison.base, comparison.head, error, "history", terms, alpha)
        still_stands = terms.worse * log_ratio(_base_of(trace, stored), comparison.head) >= stored.level.fixed_below
        if comparison.finding == Finding.EQUIVALENT:
            is_sure = error.half_width(CONFIDENCE) < max(margin_of(terms), math.log1p(_WIDEST_CLEARING))
        else:
            is_sure = by_noise.finding == comparison.finding or (comparison.finding == terms.worse and still_stands)
        return comparison if is_sure else by_noise._replace(finding=Finding.UNDECIDED), place

    def _by_noise(self, match: Match, trace: Trace, stored: StoredLevel, alpha: float) -> tuple[Comparison, int]:
        terms, head, level = match.terms, match.head.value or 0.0, stored.level
        if terms.exact:
            return _against(trace.values[stored.runs[-1]].item(), match, alpha), stored.runs[-1]
        base, place = _base_of(trace, stored), _typical_run(trace, stored.runs, terms)
        if (upper := level.error(1)) is None:
            return self._while_young(match, trace, stored, alpha), place
        error = upper if terms.worse * (head - base) >= 0 else level.error(-1) or upper
        if not _is_positive(trace):  # Around zero there are no ratios, so the noise sets an absolute limit.
            scale = float(np.nanmax(np.abs(trace.values)))
            limit = max(terms.absolute, min(error.critical_gap(alpha), level.fixed_below) * scale)
            return by_error(base, head, None, "history", replace(terms, absolute=limit), alpha), place
        limit = self._of_suite(terms, alpha).limits.get(trace.key, upper.critical_gap(alpha))
        if level.worse_since is not None:  # The runs before it were worse too, so it is no lone spike.
            limit = min(limit, upper.critical_gap(alpha), level.fixed_below)
        comparison = by_error(base, head, error, "history", terms, alpha)
        threshold = max(comparison.threshold or 0, abs(math.expm1(terms.worse * min(limit, 20.0))))
        gap, margin = terms.worse * comparison.log_ratio, EquivalenceMargin.around_zero(comparison.threshold or 0)
        if gap > 0 and gap >= max(limit, margin.edge(terms.worse)) * ROUNDING:
            comparison = comparison._replace(finding=Finding(terms.worse))
        elif comparison.finding == terms.worse:
            reason = "noise has made spikes of this size in the stored runs; it fails if the next run shows it too"
            comparison = comparison._replace(finding=Finding.UNDECIDED, reason=reason)
        return comparison._replace(threshold=threshold), place

    def _while_young(self, match: Match, trace: Trace, stored: StoredLevel, alpha: float) -> Comparison:
        """Compare a series whose runs are too few to show its noise. Its interval is borrowed from the others."""
        terms, head, base = match.terms, match.head.value or 0.0, _base_of(trace, stored)
        by_threshold = by_error(base, head, None, "history", terms, alpha)
        still_stands = terms.worse * by_threshold.log_ratio >= stored.level.fixed_below
        if (
            terms.exact
            or (trace.values[stored.places] == head).all()
            or (still_stands and by_threshold.finding == terms.worse)
        ):
            return by_threshold
        runs = counted(len(stored.places), "stored run")
        comparison = by_error(base, head, self._of_suite(terms, alpha).lent_error, "history", terms, alpha)
        return comparison._replace(
            finding=Finding.UNDECIDED, reason=f"its history is too young: {runs} cannot show its noise"
        )

    def _with_pending(
        self, comparison: Comparison, basis: Basis, pending: AcceptedSize, terms: Terms
    ) -> tuple[Comparison, Basis]:
        """Allow for an accepted change that no stored run shows yet. The geometric mean leaves that loss out."""
        loss = max(terms.worse * comparison.log_ratio, 0.0)
        if pending.up_to is not None:
            rest = comparison.log_ratio - terms.worse * min(loss, math.log1p(pending.up_to))
            return comparison._replace(log_ratio=rest), basis._replace(threshold=terms.threshold)
        if pending.is_head and not self._head.edited and loss:
            size = abs(math.expm1(comparison.log_ratio))
            threshold, reason = max(size, comparison.threshold or 0), "this commit's level was accepted"
            accepted = Comparison(comparison.base, comparison.head, Finding.EQUIVALENT, "history", threshold)
            return accepted._replace(reason=reason), basis
        if comparison.finding != terms.worse:
            return comparison, basis
        reason = (
            f"a change was accepted at {(pending.commit or 'an earlier commit')[:12]}, but no run shows its size; "
            "record a run of that commit, or accept again with --up-to"
        )
        return _undecided(comparison, reason), basis._replace(commit=pending.commit)

    def _is_of_other_machines(self, trace: Trace, stored: StoredLevel, terms: Terms) -> bool:
        """Return whether this is a raw figure among anchored runs, none of which was on head's kind of machine."""
        if not self._head.anchor or trace.metric.endswith(OVER_ANCHOR) or terms.exact:
            return False
        head = structs.replace(self._head, anchor=None)
        return all(machine_differences(self.timeline.runs[place], head) for place in stored.runs)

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
        if len(places) >= _FEWEST_FOR_DRIFT_NOISE:  # The factor allows for the error of the reference level.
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


def _is_positive(trace: Trace) -> bool:
    return bool((trace.values > 0).any() and not (trace.values <= 0).any())


def _base_of(trace: Trace, stored: StoredLevel) -> float:
    return median_of(trace.values[stored.runs])


def _typical_run(trace: Trace, places: list[int], terms: Terms) -> int:
    """Return the newest run that is no worse than the median. A newer one may hold part of a regression."""
    points = terms.worse * trace.values[places]
    return places[int(np.flatnonzero(points <= max(median_of(points), points.min()))[-1])]


def _undecided(comparison: Comparison, reason: str) -> Comparison:
    """Return the comparison with no claim at all about the size of the change."""
    return comparison._replace(finding=Finding.UNDECIDED, interval=None, reason=reason)


def _against(value: float, match: Match, alpha: float) -> Comparison:
    return by_own_scatter(Series(name="", value=value), match.head.series, match.terms, alpha)


def _by_deviations(values: list[float], sigmas: float, match: Match, alpha: float) -> Comparison:
    mean, head = fmean(values), match.head.value or 0.0
    if len(values) < 2 or not (deviation := stdev(values)):
        return _against(mean, match, alpha)
    comparison = by_error(
        mean, head, None, "history", replace(match.terms, threshold=0.0, absolute=sigmas * deviation), alpha
    )
    if comparison.finding == Finding.EQUIVALENT and mean > 0 and sigmas * deviation > _WIDEST_CLEARING * mean:
        error = StandardError(deviation / mean * math.sqrt(1 + 1 / len(values)), len(values) - 1)
        interval = by_error(mean, head, error, "history", match.terms, alpha).interval
        return comparison._replace(finding=Finding.UNDECIDED, interval=interval, reason="its history is too noisy")
    reason = f"{abs(head - mean) / deviation:.3g} standard deviations from the mean of {len(values)} runs"
    return comparison._replace(reason=reason if comparison.finding in (Finding.LARGER, Finding.SMALLER) else None)


def _detrended_noise(values: Floats) -> float:
    if len(values) < 3 or values.min() <= 0:
        return 0.0
    logs = np.log(values)
    return noise_of(logs - median_of(np.diff(logs)) * np.arange(len(logs)))
