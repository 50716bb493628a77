"""Turning the scheduler's state into samples, whether sampling finished or not."""

from collections.abc import Iterator, Sequence

from msgspec import structs

from abreast.model.diagnostics import warning
from abreast.model.report import Failure, Sampling, Side
from abreast.model.run import Context, Outcome, Run, Series
from abreast.sampling.benchmark_state import BenchmarkState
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
    observations = [[_observation(state, series, side) for state, series in every] for side in range(len(sides))]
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
        [warning(code, text, state.label) for state in states for code, text in _warnings(state, scheduler.sides)],
        [failure for state in states for failure in _failures(state, scheduler.sides)],
        sampling,
        scheduler.order,
        is_whole_suite=all(state.series for state in states),
    )


def _placeholder(state: BenchmarkState, scheduler: Scheduler) -> SeriesState:
    """Return a series for a benchmark that never gave one, so that it still gets a row."""
    series = Series(name=state.benchmark.name, params=dict(state.benchmark.params), better="lower")
    return SeriesState(series, scheduler.policy.terms(series, state.label), len(scheduler.sides))


def _observation(state: BenchmarkState, series: SeriesState, side: int) -> Observation:
    tally, ending = series.tallies[side], state.ended.get(side)
    summary = structs.replace(
        tally.last_ok or series.first, value=tally.value, samples=tally.samples, benchmark=state.label
    )
    found = Observation(
        summary, None, test=series.tests.get(side), is_exact=side != BASE and series.is_exact(side), scope=state.label
    )
    if ending and ending.missing_file:
        return found._replace(reason=f"base has no {ending.missing_file}", missing_file=ending.missing_file)
    if ending:
        return found._replace(outcome=ending.outcome, reason=ending.message, is_identical=ending.identical)
    if tally.values and not series.is_gone(side, BASE if side or not series.tests else 1):
        return found._replace(outcome=Outcome.OK)
    if tally.last_miss:
        return found._replace(
            outcome=tally.last_miss.outcome, reason=tally.last_miss.reason or "its harness gave no number"
        )
    # That base worked in the warm-up is enough to blame a head that failed.
    is_telling = state.series or (side == BASE and any(one.failed for one in state.ended.values()))
    return found._replace(was_reached=bool(tally.misses or (side in state.has_worked and is_telling)))


def _failures(state: BenchmarkState, sides: Sequence[str]) -> Iterator[Failure]:
    for side, name in enumerate(sides):
        if (result := state.ended.get(side) or next(iter(state.flakes.get(side, ())), None)) and result.failed:
            yield result.failure(state.label, name, flaky=side not in state.ended)


def _warnings(state: BenchmarkState, sides: Sequence[str]) -> Iterator[tuple[str, str]]:
    label = state.label
    for side, name in enumerate(sides):
        if side in state.ended:
            continue
        if flakes := state.flakes.get(side):
            times = "once" if len(flakes) == 1 else f"{len(flakes)} times"
            yield "flaky", f"{label} is flaky on {name}: it failed {times} ({flakes[0].message})."
        if patchy := sum(bool(one.tallies[side].values and one.tallies[side].misses) for one in state.series.values()):
            yield "flaky", f"{label} is flaky on {name}: some runs gave no number for {patchy} series."
    if throttled := state.throttling.description(label, sides):
        yield "throttled", throttled
    if state.filter_failed and not state.ended:
        advice = "It is flaky, or the filter does not suit it (filter = false)."
        yield (
            "filter-failed",
            f"A run of {label} under a filter failed or lacked a series, so later rounds ran all of it. {advice}",
        )
    if (base := state.ended.get(BASE)) and base.failed and not base.missing_file and state.has_worked - {BASE}:
        yield (
            "head-alone",
            f"{label} ran on head alone. If it is new, use head's copy of its files on both sides (--head-files).",
        )
