"""`abreast doctor`: what this machine can resolve, and what would improve that."""

import os
import shutil
from collections.abc import Iterator
from dataclasses import replace

from abreast.config.flags import Flags, Revisions
from abreast.config.schema import Config
from abreast.machine.devices.device import DeviceError
from abreast.machine.devices.discovery import Devices, find_devices
from abreast.machine.facts import context_here
from abreast.model.diagnostics import Diagnostic, texts
from abreast.model.numbers import counted
from abreast.model.report import Report, Verdict
from abreast.report.summary import contention_words
from abreast.sampling.scheduler import Progress
from abreast.setup.checkup import Check, Checkup, Examined
from abreast.setup.duet_trial import against_itself, obstacles_in, run_trial, write_key
from abreast.setup.resolution import advice_for, resolutions_in
from abreast.setup.survey import processor_checks
from abreast.system.process import run
from abreast.workspace.project import Project

_ROUNDS = 12  # About as many pairs as proof takes.
_BUDGET = 120.0  # Seconds for each trial: a judgement of how long a user will wait.


def doctor(project: Project, flags: Flags, revision: str | None, progress: Progress, *, write: bool = True) -> Checkup:
    checkup = Checkup(testbed=context_here(flags.testbed or project.config.testbed).testbed)
    checkup.checks += [_git_check(), *processor_checks(), *_device_checks(project.config)]
    if not (project.config.benchmark or flags.command):
        checkup.checks.append(
            Check("config", "note", "It has no benchmark to try. Give one after --, or run `abreast init`.")
        )
    elif all(check.status != "fault" for check in checkup.checks):
        _examine(project, flags, against_itself(project, revision), checkup, progress, write=write)
    checkup.passed = all(check.status != "fault" for check in checkup.checks)
    return checkup


def _git_check() -> Check:
    if not shutil.which("git"):
        return Check("git", "fault", "It is not on the path; install it.")
    return Check("git", "ok", f"{run(['git', '--version']).tail.strip()}.")


def _device_checks(config: Config) -> Iterator[Check]:
    warnings: list[Diagnostic] = []
    try:
        found = find_devices(config.device.kind, [os.environ | {k: str(v) for k, v in config.env.items()}], warnings)
        yield from _described(found) if found else ()
    except DeviceError as error:
        yield Check("device", "fault", str(error))
    yield from (Check("device", "note", text) for text in texts(warnings))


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


def _examine(
    project: Project, flags: Flags, revisions: Revisions, checkup: Checkup, progress: Progress, *, write: bool
) -> None:
    settings = project.settings(flags, revisions)
    settings = replace(settings, budget=settings.budget or _BUDGET)
    if not flags.command:
        checkup.checks.insert(
            0, Check("config", "ok", f"{project.file.path} has {counted(len(settings.cases), 'benchmark')}.")
        )
    progress.say("Comparing the working tree with itself")
    trials = [run_trial(project, settings, revisions, _ROUNDS, progress)]
    checkup.checks += _trial_checks(trials[0])
    unchosen = [case for case in settings.cases if case.measure in ("wall", "cpu")]
    obstacles: dict[str, str | None] = {}
    if unchosen and any(row.compared for row in trials[0].rows):
        progress.say("Comparing the working tree with itself as duets")
        as_duets = settings.with_cases([replace(case, measure="duet") for case in settings.cases])
        trials.append(run_trial(project, as_duets, revisions, _ROUNDS, progress))
        obstacles = obstacles_in(settings.cases, trials[1])
    by_benchmark = [resolutions_in(trial) for trial in trials]
    for case in settings.cases:
        ways = {one.measure: one for found in reversed(by_benchmark) if (one := found.get(case.label))}
        examined = Examined(
            benchmark=case.label, resolutions=sorted(ways.values(), key=lambda one: one.measure == "duet")
        )
        examined.advice = list(advice_for(case, examined.resolutions, obstacles, is_unchosen=case in unchosen))
        checkup.benchmarks.append(examined)
    # Where the config says how to measure, somebody has chosen. And --only may have left cases untried.
    free = [case.name for case in unchosen if case.table.measure is None and settings.config.measure == "wall"]
    safe = [name for name in dict.fromkeys(free) if obstacles.get(name, "untried") is None]
    if write and safe and settings.is_whole_suite and not flags.measure:
        write_key(project.file.path, safe, "measure", "duet")
        checkup.duet_written = safe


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
    yield from (Check("trial", "note", text) for text in trial.warnings)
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
