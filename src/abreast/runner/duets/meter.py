"""Measuring one side's run in a duet by CPU time, and observing what that clock misses."""

import json
import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from abreast.machine.activity import observed
from abreast.model.run import Series
from abreast.runner.duets.suitability import (
    NO_PLUGIN,
    WALL_TIME_ONLY,
    MissedWork,
    Observation,
    Waits,
    missed_between_clocks,
    on_cpu_clock,
)
from abreast.runner.filters import runs_pytest, with_pytest_options
from abreast.runner.meters import Figure, Meter
from abreast.system.files import remove
from abreast.system.process import ProcessHook
from abreast.system.spawn import Exit
from abreast.workspace.case_runner import CaseRunner
from abreast.workspace.environment import Invocation

_PLUGIN = "abreast_pytest_hook"


class DuetMeter(Meter):
    def __init__(self, hooks: Sequence[ProcessHook], sides: int) -> None:
        self.observation = Observation()
        super().__init__([*hooks, partial(observed, self.observation.activity)])
        self._sides = sides

    def adjusted(self, step: Invocation, runner: CaseRunner) -> Invocation:
        self._runner = runner
        if runs_pytest(runner.case):
            step = _with_process_timer(step, runner)
        return replace(step, timeout=step.timeout and step.timeout * self._sides)

    def figures(self, exit_: Exit) -> list[Figure]:
        self.observation.waits = Waits(exit_.waits, exit_.cpu, has_replaced_clock=False)
        return super().figures(exit_)[1:]

    def usable(self, series: Sequence[Series], file: Path | None, exit_: Exit) -> Sequence[Series]:
        case = self._runner.case
        kept = series if case.table.reports_cpu_time else on_cpu_clock(series, file)
        count = len({one.key[:2] for one in series})
        self.observation.waits = Waits(exit_.waits, exit_.cpu / max(count, 1), len(kept or series) < len(series))
        if kept is None:
            self.observation.obstacle = WALL_TIME_ONLY
        elif runs_pytest(case) and (shares := _missed_by_timer(self._runner)):
            self.observation.missed = MissedWork(shares)
            # The plugin's figures cover the waits within benchmarks, and the others do not matter.
            self.observation.activity.waiting, self.observation.waits = 0, None
        elif not case.table.reports_cpu_time:
            self.observation.missed = missed_between_clocks(series, self.observation.activity, exit_.cpu)
            if runs_pytest(case) and any(one.unit == "s" and "::" in one.name for one in kept):
                self.observation.obstacle = NO_PLUGIN
        return kept or series


def _with_process_timer(step: Invocation, runner: CaseRunner) -> Invocation:
    """Return the step with pytest-benchmark timing by CPU, and with the plugin that logs what that clock misses."""
    _install_plugin(folder := runner.scratch / "pytest")
    remove(log := _plugin_log(runner))
    earlier = step.env.get("PYTHONPATH", runner.environment.env.get("PYTHONPATH"))
    added = {"PYTHONPATH": os.pathsep.join(filter(None, [earlier, str(folder)])), "ABREAST_PYTEST_NOTES": str(log)}
    return with_pytest_options(replace(step, env={**step.env, **added}), runner, "--benchmark-timer=time.process_time")


def _install_plugin(folder: Path) -> None:
    """Install the plugin as an entry point. With `-p`, pytest would fail if the command set its own PYTHONPATH."""
    code = Path(__file__).with_name("pytest_hook.py").read_bytes()
    if (module := folder / f"{_PLUGIN}.py").exists() and module.read_bytes() == code:
        return  # Another round may be reading it.
    (record := folder / f"{_PLUGIN}-1.dist-info").mkdir(parents=True, exist_ok=True)
    (record / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {_PLUGIN}\nVersion: 1\n")
    (record / "entry_points.txt").write_text(f"[pytest11]\n{_PLUGIN} = {_PLUGIN}\n")
    module.write_bytes(code)


def _missed_by_timer(runner: CaseRunner) -> dict[str, float] | None:
    """Return the share of each test's time that the latest run's timer missed, or None if the plugin did not run."""
    try:
        return dict(map(json.loads, _plugin_log(runner).read_bytes().splitlines()))
    except (OSError, ValueError):
        return None


def _plugin_log(runner: CaseRunner) -> Path:
    return runner.output.with_suffix(".missed")
