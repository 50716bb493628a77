"""`abreast doctor`: what this machine can resolve, and what would improve that."""

import os
import shutil
from collections.abc import Iterator, Mapping

from abreast.comparison import Progress
from abreast.config.flags import Request
from abreast.config.load import find_config, load_config
from abreast.config.schema import Config
from abreast.config.settings import Plan, make_plan
from abreast.errors import Interrupted
from abreast.machine.devices.device import DeviceError
from abreast.machine.devices.discovery import Devices, find_devices
from abreast.machine.devices.lease import restore_abandoned_clocks
from abreast.machine.facts import context_here
from abreast.model.numbers import counted
from abreast.model.report import Report, Verdict
from abreast.report.summary import contention_words
from abreast.setup.checkup import Check, Checkup, Examined
from abreast.setup.duet_trial import against_itself, obstacles_in, write_duet
from abreast.setup.resolution import advice_for, resolutions_in
from abreast.setup.survey import processor_checks
from abreast.system.process import run

_ROUNDS = 12
_BUDGET = 120.0  # For each trial.


def doctor(request: Request, progress: Progress, *, write: bool = True) -> Checkup:
    """A fault in the config is raised, as by any command."""
    git = _git_check()
    config = _config_for(request)
    checkup = Checkup(testbed=context_here(config.testbed).testbed)
    checkup.checks += [git, *processor_checks(), *_device_checks(config)]
    if not (config.benchmark or request.command):
        checkup.checks.append(
            Check("config", "note", "It has no benchmark to try. Give one after --, or run `abreast init`.")
        )
    elif all(check.status != "fault" for check in checkup.checks):
        _examine(make_plan(request), checkup, progress, write=write)
    checkup.passed = all(check.status != "fault" for check in checkup.checks)
    return checkup


def _config_for(request: Request) -> Config:
    if request.config:
        return load_config(request.config).config
    folder = request.folder.resolve()
    top = next((above for above in (folder, *folder.parents) if (above / ".git").exists()), folder)
    return find_config(folder, top).config


def _git_check() -> Check:
    if not shutil.which("git"):
        return Check("git", "fault", "It is not on the path; install it.")
    return Check("git", "ok", f"{run(['git', '--version']).tail.strip()}.")


def _device_checks(config: Config) -> Iterator[Check]:
    warnings: list[str] = []
    try:
        found = find_devices(config.device.kind, [os.environ | {k: str(v) for k, v in config.env.items()}], warnings)
        yield from _described(found) if found else ()
    except DeviceError as error:
        yield Check("device", "fault", str(error))
    yield from (Check("device", "note", warning) for warning in warnings)


def _described(found: Devices) -> Iterator[Check]:
    for device in found.devices:
        now, others = found.vendor.read(device), found.vendor.processes(device)
        figures = [
            f"{value:.0f} {unit}" for value, unit in ((now.mhz, "MHz"), (now.celsius, "C"), (now.watts, "W")) if value
        ]
        yield Check("device", "ok", f"{', '.join([device.name, *filter(None, [device.driver]), *figures])}.")
        if now.throttled:
            yield Check("device", "note", f"It is throttling now ({now.throttled}).")
        if others:
            yield Check("device", "note", f"Other processes are using it: {', '.join(map(str, others))}.")


def _examine(plan: Plan, checkup: Checkup, progress: Progress, *, write: bool) -> None:
    request = plan.request
    if not request.command:
        checkup.checks.insert(
            0, Check("config", "ok", f"{plan.file.path} has {counted(len(plan.cases), 'benchmark')}.")
        )
    budget = {"budget": plan.config.budget or _BUDGET}
    trials = [_trial(request, budget, progress)]
    checkup.checks += _trial_checks(trials[0])
    # The first trial measured each as the config says.
    unchosen = [case for case in plan.cases if (case.table.measure or plan.config.measure) in ("wall", "cpu")]
    obstacles: dict[str, str | None] = {}
    if unchosen and any(row.compared for row in trials[0].rows):
        trials.append(_trial(request, budget | {"measure": "duet"}, progress))
        obstacles = obstacles_in(request, trials[1])
    by_benchmark = [resolutions_in(trial) for trial in trials]
    for case in plan.cases:
        ways = {one.measure: one for found in reversed(by_benchmark) if (one := found.get(case.label))}
        examined = Examined(
            benchmark=case.label, resolutions=sorted(ways.values(), key=lambda one: one.measure == "duet")
        )
        examined.advice = list(advice_for(case, examined.resolutions, obstacles, is_unchosen=case in unchosen))
        checkup.benchmarks.append(examined)
    # Where the config says how to measure, somebody has chosen. And --only may have left cases untried.
    free = [case.name for case in unchosen if case.table.measure is None and plan.config.measure == "wall"]
    safe = [name for name in dict.fromkeys(free) if obstacles.get(name, "untried") is None]
    if write and safe and not (request.command or request.only or request.shard or "measure" in request.settings):
        write_duet(plan.file.path, safe)
        checkup.duet_written = safe


def _trial(request: Request, settings: Mapping[str, object], progress: Progress) -> Report:
    progress.say(f"Racing the working tree against itself{' as duets' if 'measure' in settings else ''}")
    report = against_itself(request, _ROUNDS, settings, progress)
    if report.sampling and report.sampling.signal:
        raise Interrupted(report.sampling.signal)
    return report


def _trial_checks(trial: Report) -> Iterator[Check]:
    for failure in {failure.benchmark: failure for failure in trial.failures}.values():
        last_said = failure.log.rpartition("\n")[2]
        what = f"{failure.benchmark} {failure.message}" if failure.benchmark else failure.message
        yield Check("benchmark", "note" if failure.flaky else "fault", what + (f": {last_said}" if last_said else "."))
    if not trial.failures:
        yield from (
            Check("trial", "fault" if trial.sampling and trial.sampling.ended == "error" else "note", problem)
            for problem in trial.problems
        )
    yield from (Check("trial", "note", warning) for warning in trial.warnings)
    for row in trial.rows:
        if row.verdict in (Verdict.REGRESSED, Verdict.IMPROVED) and not row.secondary:
            yield Check(
                "trial",
                "note",
                f"{row.label} differs from itself by {row.change or 0:+.1%}. "
                "Its speed may depend on the build, on its path or on a [side].",
            )
    words = contention_words(trial.sampling.contention if trial.sampling else None, os.cpu_count() or 1)
    if words:
        yield Check("load", "note", f"During the trial {', and '.join(words)}.")
    elif (
        trial.sampling
        and trial.sampling.runs
        and trial.sampling.contention
        and trial.sampling.contention.load is not None
    ):
        yield Check("load", "ok", "No stolen time, throttling or other load to speak of.")


def restore() -> Checkup:
    restored, faults = restore_abandoned_clocks()
    checks = [Check("device", "ok", f"Restored the clocks of {name}.") for name in restored]
    checks += [Check("device", "fault", fault) for fault in faults]
    return Checkup(passed=not faults, checks=checks or [Check("device", "ok", "No job has left clocks locked.")])
