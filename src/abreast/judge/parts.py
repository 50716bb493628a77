"""Reports that are parts of a whole, and putting them end to end."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from abreast.judge.rows import worst_first
from abreast.model.report import Ending, Report, Row, Sampling, Side, Verdict
from abreast.model.run import Run, label

T = TypeVar("T")

SHARD_NOTE = "This is shard "
_WORST_ENDING_LAST: tuple[Ending, ...] = ("decided", "budget", "deadline", "interrupted", "error")


class Part(NamedTuple):
    source: str  # Where it was read from.
    report: Report


def distinct(items: Iterable[T]) -> list[T]:
    return list(dict.fromkeys(items))


def not_measured(name: str, params: dict[str, str], reason: str, testbed: str, sides: Sequence[Side]) -> list[Row]:
    row = Row(name=name, params=params, metric="time", side="", verdict=Verdict.NOT_MEASURED, reason=reason)
    return [replace(row, side=side.name, testbed=testbed, benchmark=label(name, params)) for side in sides[1:]]


def concatenated(reports: Sequence[Report], sides: Sequence[Side]) -> Report:
    unfounded = [report.no_baseline for report in reports if report.no_baseline]
    return Report(
        passed=False,
        warnings=distinct(warning for report in reports for warning in report.warnings),
        problems=distinct(problem for report in reports for problem in report.problems),
        notes=distinct(note for report in reports for note in report.notes),
        sides=list(sides),
        rows=sorted((row for report in reports for row in report.rows), key=worst_first),
        geomeans=[mean for report in reports for mean in report.geomeans],
        failures=[failure for report in reports for failure in report.failures],
        sampling=_sampling([report.sampling for report in reports if report.sampling]),
        runs=_runs(reports, len(sides)),
        order=[turn for report in reports for turn in report.order],
        no_baseline=" ".join(distinct(unfounded)) or None,
        origin=next((report.origin for report in reports if report.origin), None),
        explanations=[explanation for report in reports for explanation in report.explanations],
    )


def _runs(reports: Sequence[Report], sides: int) -> list[Run]:
    """For each testbed in turn, one for each side."""
    joined: dict[tuple[str | None, int], Run] = {}
    for report in reports:
        for place, run in enumerate(report.runs if len(report.runs) % sides == 0 else ()):
            testbed = report.runs[place - place % sides + sides - 1].context.testbed
            own = joined.setdefault((testbed, place % sides), Run(context=run.context))
            own.series += run.series
            own.warnings += run.warnings
            own.problems += run.problems
    return list(joined.values())


def _sampling(parts: Sequence[Sampling]) -> Sampling | None:
    """Runs and seconds add up. A budget or a seed is each job's own."""
    if not parts:
        return None
    slowest: dict[str, float] = defaultdict(float)
    for part in parts:
        for benchmark, seconds in part.seconds_per_run.items():
            slowest[benchmark] = max(slowest[benchmark], seconds)
    return Sampling(
        seed=parts[0].seed,
        alpha=parts[0].alpha,
        confidence=parts[0].confidence,
        ended=max((part.ended for part in parts), key=_WORST_ENDING_LAST.index),
        runs=sum(part.runs for part in parts),
        seconds=round(sum(part.seconds or 0 for part in parts), 3),
        seconds_per_run=dict(slowest),
        measures={name: measure for part in parts for name, measure in part.measures.items()},
        unread={name: harness for part in parts for name, harness in part.unread.items()},
        unfit_for_duet={name: reason for part in parts for name, reason in part.unfit_for_duet.items()},
        duet_would_help=distinct(name for part in parts for name in part.duet_would_help),
        throttled_pairs=sum(part.throttled_pairs for part in parts),
    )
