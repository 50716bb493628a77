"""Where a bisection starts when it is handed a report, or a step in the history."""

import math
from pathlib import Path
from typing import NamedTuple

from abreast.bisect.result import Target
from abreast.bisect.trials import Wanted
from abreast.config.flags import Query
from abreast.errors import InputError
from abreast.history.archive import Archive
from abreast.history.query import select_runs
from abreast.model.numbers import percent
from abreast.model.patterns import matches
from abreast.model.report import Verdict
from abreast.model.run import OVER_ANCHOR
from abreast.model.spelling import did_you_mean
from abreast.model.timeline import Shift, Timeline, Trace
from abreast.report.saved import load_report


class StartingPoint(NamedTuple):
    good: str
    bad: str
    wanted: Wanted
    note: str | None = None


def start_in_report(path: Path, wanted: Wanted) -> StartingPoint:
    """Only commits and names are taken from it. What is run is the config's, or the command line's."""
    report = load_report(path)
    regressed = [row for row in report.rows if row.verdict == Verdict.REGRESSED]
    if not (rows := list(filter(wanted.covers, regressed))):
        if regressed and wanted != Wanted():
            known = dict.fromkeys(row.label for row in regressed)
            raise InputError(
                f"no row that regressed in {path} is of that series and metric; {did_you_mean(wanted.series, known)}"
            )
        raise InputError(f"no row in {path} has regressed, so there is nothing to search for; name two commits")
    row = min(rows, key=lambda row: not row.fails)
    base, head = report.sides[0], next(side for side in report.sides if side.name == row.side)
    if not (base.commit and head.commit):
        raise InputError(f"{path} does not say which commits its sides were; name them: `abreast bisect GOOD BAD`")
    if base.commit == head.commit:
        raise InputError(
            f"both sides in {path} are commit {base.commit[:12]}, so no commit is to blame; try `abreast explain`"
        )
    target = Target(
        name=row.name,
        params=row.params,
        metric=row.metric.removesuffix(OVER_ANCHOR),
        benchmark=row.benchmark,
        threshold=row.threshold or 0.0,
    )
    edits = " Its uncommitted edits are left out." * (head.edited or base.edited)
    return StartingPoint(
        base.commit, head.commit, Wanted(exactly=target), f"Following {row.label} from the report.{edits}"
    )


def start_in_history(archive: Archive, pattern: str, metric: str, at: str | None) -> StartingPoint:
    """The latest step for the worse that is not accepted; or the one that shows first in the commit `at`."""
    selection = select_runs(archive, Query(patterns=[pattern]))
    if not (timelines := selection.timelines()):
        raise InputError(selection.why_empty())
    commit = at and archive.repository and archive.repository.resolve(at)
    steps = [
        (timeline, trace, step)
        for timeline in timelines
        for trace in timeline.traces
        if (not trace.secondary if metric == "*" else matches(metric, trace.metric))
        for step in trace.steps
        if step.worse and (timeline.runs[step.index].commit == commit if at else not step.accepted)
    ]
    if not steps:
        which = f"at {at}" if at else "that is not accepted"
        raise InputError(f"no series that matches {pattern!r} has a step for the worse {which}; see `abreast history`")
    timeline, trace, step = max(steps, key=lambda found: _urgency(*found))
    good, bad = (timeline.runs[index].commit for index in (step.previous, step.index))
    also = f" At the same time: {'; '.join(step.coincides)}." if step.coincides else ""
    if not (good and bad):
        raise InputError(f"the runs around the step in {trace.label} name no commits; give GOOD and BAD")
    if good == bad:
        raise InputError(f"{trace.label} stepped between two runs of {bad[:12]}, so no commit is to blame.{also}")
    # A small step would not pass the gate's threshold, and one near it only by luck.
    threshold = min(trace.threshold, abs(step.change or 1) / 2)
    target = Target(
        name=trace.name,
        params=trace.params,
        metric=trace.metric.removesuffix(OVER_ANCHOR),
        benchmark=trace.benchmark,
        threshold=threshold,
    )
    size = "" if step.change is None else f" of {percent(step.change)}"
    return StartingPoint(
        good, bad, Wanted(exactly=target), f"Following a step{size} in {trace.label} on {timeline.testbed}.{also}"
    )


def _urgency(timeline: Timeline, trace: Trace, step: Shift) -> tuple[bool, int, float]:
    size = math.inf if step.change is None else abs(step.change)
    return size >= trace.threshold, step.index - len(timeline.runs), size
