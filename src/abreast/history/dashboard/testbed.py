"""One testbed's timeline, as the records that the dashboard's scripts read."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from abreast.history.dashboard.calendar import Calendar
from abreast.history.dashboard.status import SeriesStatus
from abreast.model.run import Context
from abreast.model.timeline import Shift, Timeline
from abreast.report.html.assets import web_address

Record = dict[str, Any]

RUNS_IN_A_FILE = 32
_LONGEST_REMARK = 300


class Testbed:
    def __init__(self, place: int, timeline: Timeline, calendar: Calendar, since: float | None) -> None:
        self.place = place
        self.timeline = timeline
        self.calendar = calendar
        self.first_recent = calendar.first_recent(since)
        newest_commit = _start_of_newest_commit(timeline)
        self.standings = [SeriesStatus(trace, self.first_recent, newest_commit) for trace in timeline.traces]
        self._refs = list(_refs(timeline))

    def summary(self) -> Record:
        return {
            "name": self.timeline.testbed,
            "runs": len(self.timeline.runs),
            "series": len(self.standings),
            "last": self.run(len(self.timeline.runs) - 1),
            "latest": self.calendar.latest,
            "usualGap": self.calendar.usual_gap,
            "due": self.calendar.due,
            "commitUrl": web_address(self.timeline.commit_url),
        }

    def run(self, index: int) -> Record:
        context = self.timeline.runs[index]
        return {"ref": self._refs[index], "commit": context.commit, "time": self.calendar.times[index]}

    def step(self, standing: SeriesStatus, step: Shift) -> Record:
        return {
            "testbed": self.place,
            "index": step.index,
            "run": self.run(step.index),
            "previous": self.run(step.previous),
            "before": step.before,
            "after": step.after,
            "change": step.change,
            "worse": step.worse,
            "coincides": _short("; ".join(step.coincides)),
            "accepted": step.accepted and _short(step.accepted),
            "small": standing.is_small(step),
            "undone": standing.is_undone(step),
            "recent": step.index >= self.first_recent,
        }

    def status(self, standing: SeriesStatus) -> Record:
        step, last = standing.shown_step, standing.seen[-1] if standing.seen else None
        failure = None if last is None else standing.trace.failures.get(last)
        return {
            "testbed": self.place,
            "state": standing.state,
            "latest": standing.latest,
            "level": standing.levels[-1][2] if standing.levels else None,
            "slide": standing.drift or standing.jump,
            "noise": standing.noise,
            "threshold": standing.trace.threshold,
            "run": None if last is None else self.run(last),
            "failure": failure and _short(failure),
            "step": step and self.step(standing, step),
            "spark": standing.spark(step),
        }

    def files(self) -> Iterator[tuple[str, object]]:
        """The values are written twice: by series for a chart, and by run for a comparison of two runs."""
        yield f"runs-{self.place}", self._runs()
        for number, standing in enumerate(self.standings):
            yield f"trace-{self.place}-{number}", self._trace(standing)
        traces = self.timeline.traces
        for number, start in enumerate(range(0, len(self.timeline.runs), RUNS_IN_A_FILE)):
            runs = range(start, start + RUNS_IN_A_FILE)
            values = np.array([trace.values[runs.start : runs.stop] for trace in traces]).T.tolist()
            failures = [
                (run, place, _short(trace.failures[run]))
                for place, trace in enumerate(traces)
                if trace.failures
                for run in runs
                if run in trace.failures
            ]
            yield f"values-{self.place}-{number}", {"values": values, "failures": failures}

    def _runs(self) -> Record:
        setups: dict[tuple[tuple[str, str], ...], int] = {}
        runs = [
            self.run(index)
            | {
                "link": web_address(context.link),
                "setup": setups.setdefault(_setup(context), len(setups)),
            }
            | ({"changes": changes} if (changes := self.timeline.changes.get(index)) else {})
            for index, context in enumerate(self.timeline.runs)
        ]
        return {"runs": runs, "setups": list(setups)}

    def _trace(self, standing: SeriesStatus) -> Record:
        trace = standing.trace
        return {
            "values": trace.values.tolist(),
            "levels": standing.levels,
            "steps": [self.step(standing, step) for step in trace.steps],
            "failures": sorted(trace.failures.items()),
            "red": sorted(trace.red - trace.failures.keys()),
            "acceptances": sorted(trace.acceptances.items()),
        }


def _start_of_newest_commit(timeline: Timeline) -> int:
    start, commit = len(timeline.runs) - 1, timeline.runs[-1].commit
    while start and commit and timeline.runs[start - 1].commit == commit:
        start -= 1
    return start


def _setup(context: Context) -> tuple[tuple[str, str], ...]:
    anchor = {"anchor": context.anchor[:12]} if context.anchor else {}
    return tuple((context.labels | anchor | context.machine).items())


def _refs(timeline: Timeline) -> Iterator[str]:
    """What a link calls each run. It stays the same as the history grows."""
    earlier: Counter[str] = Counter()
    for context in timeline.runs:
        name = (context.commit or "")[:12]
        earlier[name] += 1
        yield f"run-{earlier[name]}" if not name else name if earlier[name] == 1 else f"{name}.{earlier[name]}"


def _short(text: str) -> str:
    return text if len(text) <= _LONGEST_REMARK else f"{text[:_LONGEST_REMARK]}…"
