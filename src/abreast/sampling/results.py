"""The report of a race, finished or not."""

from collections import defaultdict
from collections.abc import Sequence

import msgspec

from abreast.model.report import Failure, Report, Row, Sampling, Shard, Side, Verdict
from abreast.model.run import Context, Outcome, Run, Series, SeriesKey
from abreast.sampling.benchmark import BASE
from abreast.sampling.scheduler import Race
from abreast.stats.confidence import CONFIDENCE
from abreast.verdict.adjustments import ConfigDiff
from abreast.verdict.advice import idle_rules, unknown_directions
from abreast.verdict.decide import apply_gate, rows_of, state_of, tracks_of, worst_first


def conclude(
    race: Race,
    sides: Sequence[Side],
    context: Context,
    *,
    problems: Sequence[str] = (),
    whole_suite: bool = True,
    shard: Shard | None = None,
    altered: ConfigDiff | None = None,
) -> Report:
    clashes = _clashing_keys(race)
    rows = [row for lane in race.lanes for head in race.heads for row in rows_of(race, lane, head, sides[head].name)]
    for row in rows:
        row.testbed = context.testbed
        if (row.name, tuple(sorted(row.params.items())), row.metric) in clashes:
            row.params["benchmark"] = row.benchmark or ""
    altered = altered or ConfigDiff()
    altered.amend(rows, sides[1:], race.policy, context.testbed)
    allowance = race.allowance
    report = Report(
        passed=False,
        warnings=[*_flakiness(race, sides), *_mishaps(race, sides), *_on_head_alone(race), *unknown_directions(rows)],
        problems=[*problems, *_new_files(race, [row for row in rows if row.benchmark not in altered.new])],
        sides=list(sides),
        rows=sorted(rows, key=worst_first),
        geomeans=[result for mean in race.means if (result := mean.result(sides[mean.head].name, race.level()))],
        failures=_failures(race, sides),
        sampling=Sampling(
            seed=race.seed,
            alpha=race.policy.gate.alpha,
            confidence=CONFIDENCE,
            ended=race.ended,
            runs=allowance.runs,
            seconds=round(allowance.seconds, 3) if allowance.clock else None,
            seconds_per_run={
                lane.label: round(race.seconds_per_run(lane), 6) for lane in race.lanes if allowance.clock
            },
            budget=allowance.budget,
            budget_was_chosen=allowance.budget_was_chosen,
            max_runs=allowance.max_runs,
            throttled_pairs=sum(lane.throttling.rerun for lane in race.lanes),
        ),
        runs=[
            Run(context=msgspec.structs.replace(context, commit=side.commit), series=_series_of(race, place, clashes))
            for place, side in enumerate(sides)
        ],
        order=race.order,
        shard=shard,
    )
    if shard:
        shard.means = [mean.share(sides[mean.head].name, race.level()) for mean in race.means]
    if whole_suite and all(lane.tracks for lane in race.lanes):
        report.warnings += idle_rules(
            race.policy, [(track.first, lane.names) for lane in race.lanes for track in lane.tracks.values()]
        )
    apply_gate(report, race.policy.gate)
    return report


def _clashing_keys(race: Race) -> set[SeriesKey]:
    """Series that several benchmarks yield under one name. They are told apart by a `benchmark` parameter."""
    owners = defaultdict(list)
    for lane in race.lanes:
        for track in tracks_of(race, lane):
            owners[track.first.key].append(lane)
    return {key for key, lanes in owners.items() if len(lanes) > 1}


def _series_of(race: Race, side: int, clashes: set[SeriesKey]) -> list[Series]:
    found = []
    for lane in race.lanes:
        for track in tracks_of(race, lane):
            state, tally = state_of(lane, track, side, BASE if side or not race.heads else 1), track.tallies[side]
            if state.outcome is None and not tally.values:
                continue
            series = tally.last_ok or track.first
            found.append(
                msgspec.structs.replace(
                    series,
                    params=series.params | ({"benchmark": lane.label} if series.key in clashes else {}),
                    better=track.terms.better,
                    outcome=state.outcome or Outcome.ERROR,
                    value=tally.value if state.outcome == Outcome.OK else None,
                    samples=tally.samples,
                    reason=state.reason,
                    benchmark=lane.label,
                )
            )
    return found


def _failures(race: Race, sides: Sequence[Side]) -> list[Failure]:
    return [
        Failure(
            benchmark=lane.label,
            side=side.name,
            outcome=result.outcome,
            message=result.message,
            log=result.log,
            flaky=place not in lane.ended,
        )
        for lane in race.lanes
        for place, side in enumerate(sides)
        if (result := lane.ended.get(place) or next(iter(lane.flakes.get(place, ())), None)) and result.failed
    ]


def _flakiness(race: Race, sides: Sequence[Side]) -> list[str]:
    warnings = []
    for lane in race.lanes:
        for place, side in enumerate(sides):
            if place in lane.ended:
                continue
            if flakes := lane.flakes.get(place):
                times = "once" if len(flakes) == 1 else f"{len(flakes)} times"
                warnings.append(f"{lane.label} is flaky on {side.name}: it failed {times} ({flakes[0].message}).")
            tallies = [track.tallies[place] for track in lane.tracks.values()]
            if patchy := sum(bool(tally.values and tally.misses) for tally in tallies):
                warnings.append(f"{lane.label} is flaky on {side.name}: some runs gave no number for {patchy} series.")
    return warnings


def _mishaps(race: Race, sides: Sequence[Side]) -> list[str]:
    names = [side.name for side in sides]
    return [warning for lane in race.lanes if (warning := lane.throttling.warning(lane.label, names))] + [
        f"A run of {lane.label} under a filter failed or lacked a series, so later rounds ran all of it. "
        "It is flaky, or the filter does not suit it (filter = false)."
        for lane in race.lanes
        if lane.filter_failed and not lane.ended
    ]


def _on_head_alone(race: Race) -> list[str]:
    return [
        f"{lane.label} ran on head alone. If it is new, use head's copy of its files on both sides (--head-files)."
        for lane in race.lanes
        if (ending := lane.ended.get(BASE)) and ending.failed and not ending.new_file and lane.has_worked - {BASE}
    ]


def _new_files(race: Race, rows: Sequence[Row]) -> list[str]:
    gating = {row.benchmark for row in rows if row.gates and row.verdict == Verdict.NEW}
    files = {
        ending.new_file: lane.label
        for lane in race.lanes
        if lane.label in gating and (ending := lane.ended.get(BASE)) and ending.new_file
    }
    return [
        f"{name} ran on head alone, because base has no {file}. To use head's copy on both sides, pass "
        f'--head-files {file}, or add a [[files]] table with from = "head" and paths = ["{file}"] to the config.'
        for file, name in files.items()
    ]
