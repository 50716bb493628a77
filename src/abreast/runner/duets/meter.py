"""Measuring one side's run in a duet."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from abreast.machine.activity import Activity, observed
from abreast.model.run import Series
from abreast.runner.duets.pytest_timer import missed_by_timer, with_process_timer
from abreast.runner.duets.suitability import Missed, Waits, missed_between_clocks, on_cpu_clock
from abreast.runner.filters import runs_pytest
from abreast.runner.meters import Figure, Meter
from abreast.system.process import ProcessHook
from abreast.system.spawn import Exit
from abreast.workspace.case_runner import CaseRunner
from abreast.workspace.environment import Invocation

_WALL_TIME_ONLY = (
    "it reports wall time, which sharing a core distorts (for CPU time that you print, set reports_cpu_time)"
)
_NO_PLUGIN = (
    "pytest did not load the plugin that checks for work in child processes (set PYTHONPATH under env and not in the "
    "command, or set reports_cpu_time if there is no such work)"
)


class DuetMeter(Meter):
    def __init__(self, hooks: Sequence[ProcessHook], players: int) -> None:
        self.activity = Activity()
        super().__init__([*hooks, partial(observed, self.activity)])
        self.obstacle: str | None = None
        self.missed: Missed | None = None
        self.waits: Waits | None = None
        self._players = players

    def adjusted(self, step: Invocation, station: CaseRunner) -> Invocation:
        self._station = station
        if runs_pytest(station.case):
            step = with_process_timer(step, station)
        return replace(step, timeout=step.timeout and step.timeout * self._players)

    def figures(self, ending: Exit) -> list[Figure]:
        self.waits = Waits(ending.waits, ending.cpu, has_replaced_clock=False)
        return super().figures(ending)[1:]

    def usable(self, series: Sequence[Series], file: Path | None, ending: Exit) -> Sequence[Series]:
        case = self._station.case
        kept = series if case.table.reports_cpu_time else on_cpu_clock(series, file)
        count = len({one.key[:2] for one in series})
        self.waits = Waits(ending.waits, ending.cpu / max(count, 1), len(kept or series) < len(series))
        if kept is None:
            self.obstacle = _WALL_TIME_ONLY
        elif runs_pytest(case) and (shares := missed_by_timer(self._station)):
            self.missed = Missed(shares)
            self.activity.waiting, self.waits = 0, None  # The plugin knows which waits fall within a benchmark.
        elif not case.table.reports_cpu_time:
            self.missed = missed_between_clocks(series, self.activity, ending.cpu)
            if runs_pytest(case) and any(one.unit == "s" and "::" in one.name for one in kept):
                self.obstacle = _NO_PLUGIN
        return kept or series
