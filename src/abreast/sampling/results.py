"""Turning the scheduler's state into samples, whether sampling finished or not."""

import math
from collections.abc import Iterable, Iterator, Sequence

from msgspec import UNSET, structs

from abreast.model.diagnostics import note, problem, warning
from abreast.model.numbers import percent, some_of
from abreast.model.report import Failure, Sampling, Side
from abreast.model.run import CPU_TIME, UNNAMED_METRICS, Context, Outcome, Run, Series
from abreast.sampling.benchmark_state import BenchmarkState
from abreast.sampling.budget import Need
from abreast.sampling.executor import Measurement
from abreast.sampling.scheduler import Scheduler
from abreast.sampling.series_state import SeriesState
from abreast.stats.confidence import CONFIDENCE
from abreast.verdict.samples import BASE, Observation, Samples


def samples_of(scheduler: Scheduler, sides: Sequence[Side], context: Context) -> Samples:
    states, budget = scheduler.states, scheduler.budget
    every = [
        (state, series)
        for state in states
        for series in list(state.series.values()) or [_placeholder(state, scheduler)]
    ]
    observations = [
        [_observation(state, series, side, scheduler.alpha()) for state, series in every] for side in range(len(sides))
    ]
    runs = [
        Run(
            context=structs.replace(context, commit=side.commit),
            series=[
                structs.replace(
                    one.series,
                    better=series.terms.better,
                    outcome=one.outcome or Outcome.ERROR,
                    value=one.value,
                    reason=one.reason,
                )
                for one, (_, series) in zip(own, every, strict=True)
                if one.outcome or one.series.samples
            ],
        )
        for side, own in zip(sides, observations, strict=True)
    ]
    sampling = Sampling(
        seed=scheduler.seed,
        alpha=scheduler.policy.gate.alpha,
        confidence=CONFIDENCE,
        ended=scheduler.ended,
        runs=budget.runs,
        seconds=round(budget.seconds, 3) if budget.clock else None,
        seconds_per_run={state.label: round(state.seconds_per_run, 6) for state in states if budget.clock},
        budget=budget.limit,
        budget_was_chosen=budget.was_chosen,
        max_runs=budget.max_runs,
        throttled_pairs=sum(state.throttling.rerun for state in states),
    )
    return Samples(
        sides,
        runs,
        observations,
        [warning(code, text, state.label) for state in states for code, text in _warnings(state, scheduler.sides)]
        + [note(code, text) for code, text in _luck(states, scheduler.heads)]
        + [problem("flaky", text, state.label) for state in states for text in _problems(state, scheduler.sides)],
        [failure for state in states for failure in _failures(state, scheduler.sides)],
        sampling,
        scheduler.order,
        is_whole_suite=all(state.series for state in states),
    )


def _placeholder(state: BenchmarkState, scheduler: Scheduler) -> SeriesState:
    """Return a series for a benchmark that never gave one, so that it still gets a row."""
    series = Series(name=state.benchmark.name, params=dict(state.benchmark.params), better="lower")
    return SeriesState(series, scheduler.policy.terms(series, state.label), len(scheduler.sides))


def _observation(state: BenchmarkState, series: SeriesState, side: int, alpha: float) -> Observation:
    tally, ending, own = series.tallies[side], _ending(state, side), series.reliability
    summary = structs.replace(
        tally.last_ok or series.first, value=tally.value, samples=tally.samples, benchmark=state.label
    )
    summary.tick = (tally.tick if tally.values else 0) or UNSET
    found = Observation(summary, None, test=series.tests.get(side), scope=state.label)
    if side != BASE:
        found = found._replace(is_exact=series.is_exact(side), has_carry_over=series.shows_carry_over(side, alpha))
        found = found._replace(
            is_unconfirmed=state.narrowing.suspects.get(side, {}).get(series.first.key) == Need.CONFIRMING
        )
        if series.first.metric == CPU_TIME and (wall := state.series.get((*series.first.key[:2], "time"))):
            found = found._replace(wall_test=wall.tests[side])
    if ending and ending.missing_file:
        return found._replace(reason=f"base has no {ending.missing_file}", missing_file=ending.missing_file)
    if ending:
        return found._replace(outcome=ending.outcome, reason=ending.message, is_identical=ending.identical)
    if tally.values and side not in own.broken:
        return found._replace(outcome=Outcome.OK)
    is_known = side in own.broken or own.is_plainly_broken(side)
    if tally.last_miss and is_known:
        reason = tally.last_miss.reason or "its harness gave no number"
        return found._replace(
            outcome=tally.last_miss.outcome, reason=f"{reason}, {own.description(side)}" if tally.values else reason
        )
    # That base worked in the warm-up is enough to blame a head that failed.
    is_telling = side == BASE and any(_ending(state, head) for head in series.tests)
    has_worked = state.reliability.has_worked(side)
    return found._replace(
        was_reached=is_known or (has_worked and not own.runs[side] and bool(state.series or is_telling))
    )


def _ending(state: BenchmarkState, side: int) -> Measurement | None:
    """Return the failure or the skip that stands for a side, unless its failures are only chance."""
    reliability = state.reliability
    if side not in state.ended:
        return state.failures[side][-1] if reliability.is_plainly_broken(side) else None
    ending = state.ended[side]
    if side in reliability.broken and reliability.has_worked(side):
        return ending._replace(message=f"{ending.message}, {reliability.description(side)}")
    return ending


def _failures(state: BenchmarkState, sides: Sequence[str]) -> Iterator[Failure]:
    for side, name in enumerate(sides):
        ending = _ending(state, side)
        if (result := ending or next(iter(state.failures.get(side, ())), None)) and result.failed:
            yield result.failure(state.label, name, flaky=ending is None)


def _luck(states: Sequence[BenchmarkState], heads: Sequence[int]) -> Iterator[tuple[str, str]]:
    """Describe the changes that were measured, and then found not to be the commit's."""
    every = [(series, head) for state in states for series in state.series.values() for head in heads]

    def listed(changes: Iterable[tuple[SeriesState, float | None]]) -> str | None:
        found: dict[str, str] = {}  # Each case is named once, by its first metric.
        for one, ratio in changes:
            if ratio is not None:
                metric = "" if one.first.metric in UNNAMED_METRICS else f"{one.first.metric} "
                found.setdefault(one.first.label, f"{one.first.label} ({metric}{percent(math.expm1(ratio))})")
        return some_of(list(found.values())) if found else None

    if names := listed((series, series.only_as_built(head)) for series, head in every):
        yield "layout", f"Only code layout moved {names}: that is as built, and other layouts do not show it."
    if names := listed((series, series.among_others.get(head)) for series, head in every):
        yield "among-others", f"Slower only after other cases, and so judged by runs of that case alone: {names}."
    if failed := [state.label for state in states if state.layouts and state.layouts.has_failed]:
        yield (
            "no-layouts",
            f"The code of {some_of(failed)} could not be relinked, so its layout counts as part of the change.",
        )


def _problems(state: BenchmarkState, sides: Sequence[str]) -> Iterator[str]:
    """Describe each head that gave a gating result less often than base, with too few runs to be sure."""
    gating = {one.first.label: one.reliability for one in state.series.values() if one.terms.counts}
    for head, name in list(enumerate(sides))[1:] if gating else ():
        for label, one in ((state.label, state.reliability), *gating.items()):
            if one.has_worked(head) and one.is_suspect(head) and not _ending(state, head):
                yield f"{label} failed on {name} {one.description(head)}, which is too few to be sure. Allow more runs."
                break


def _warnings(state: BenchmarkState, sides: Sequence[str]) -> Iterator[tuple[str, str]]:
    label = state.label
    for side, name in enumerate(sides):
        if _ending(state, side):
            continue
        if failures := state.failures.get(side):
            times = "once" if len(failures) == 1 else f"{len(failures)} times"
            yield "flaky", f"{label} is flaky on {name}: it failed {times} ({failures[0].message})."
        patchy = [one.reliability for one in state.series.values() if one.reliability.failures[side]]
        if count := sum(one.has_worked(side) and side not in one.broken for one in patchy):
            yield "flaky", f"{label} is flaky on {name}: some runs gave no number for {count} series."
    if throttled := state.throttling.description(label, sides):
        yield "throttled", throttled
    if state.narrowing.has_failed and not state.ended:
        advice = "It is flaky, or the filter does not suit it (filter = false)."
        yield (
            "filter-failed",
            f"A run of {label} under a filter failed or lacked a series, so later rounds ran all of it. {advice}",
        )
    has_head = any(map(state.reliability.has_worked, range(1, len(sides))))
    if (base := _ending(state, BASE)) and base.failed and not base.missing_file and has_head:
        yield (
            "head-alone",
            f"{label} ran on head alone. If it is new, use head's copy of its files on both sides (--head-files).",
        )
