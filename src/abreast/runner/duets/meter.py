"""Measuring one side's run in a duet."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from abreast.machine.activity import observed
from abreast.model.run import Series
from abreast.runner.duets.pytest_timer import missed_by_timer, with_process_timer
from abreast.runner.duets.suitability import (
    NO_PLUGIN,
    WALL_TIME_ONLY,
    Missed,
    Seen,
    Waits,
    missed_between_clocks,
    on_cpu_clock,
)
from abreast.runner.filters import runs_pytest
from abreast.runner.meters import Figure, Meter
from abreast.system.process import ProcessHook
from abreast.system.spawn import Exit
from abreast.workspace.case_runner import CaseRunner
from abreast.workspace.environment import Invocation


class DuetMeter(Meter):
    def __init__(self, hooks: Sequence[ProcessHook], players: int) -> None:
        self.seen = Seen()
        super().__init__([*hooks, partial(observed, self.seen.activity)])
        self._players = players

    def adjusted(self, step: Invocation, runner: CaseRunner) -> Invocation:
        self._station = runner
        if runs_pytest(runner.case):
            step = with_process_timer(step, runner)
        return replace(step, timeout=step.timeout and step.timeout * self._players)

    def figures(self, ending: Exit) -> list[Figure]:
        self.seen.waits = Waits(ending.waits, ending.cpu, has_replaced_clock=False)
        return super().figures(ending)[1:]

    def usable(self, series: Sequence[Series], file: Path | None, ending: Exit) -> Sequence[Series]:
        case = self._station.case
        kept = series if case.table.reports_cpu_time else on_cpu_clock(series, file)
        count = len({one.key[:2] for one in series})
        self.seen.waits = Waits(ending.waits, ending.cpu / max(count, 1), len(kept or series) < len(series))
        if kept is None:
            self.seen.obstacle = WALL_TIME_ONLY
        elif runs_pytest(case) and (shares := missed_by_timer(self._station)):
            self.seen.missed = Missed(shares)
            self.seen.activity.waiting, self.seen.waits = (
                0,
                None,
            )  # The plugin knows which waits fall within a benchmark.
        elif not case.table.reports_cpu_time:
            self.seen.missed = missed_between_clocks(series, self.seen.activity, ending.cpu)
            if runs_pytest(case) and any(one.unit == "s" and "::" in one.name for one in kept):
                self.seen.obstacle = NO_PLUGIN
        return kept or series
