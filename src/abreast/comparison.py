"""`abreast compare`: build the sides, race them, judge."""

import random
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Protocol

from abreast.ci.providers.detect import origin_here
from abreast.config.flags import Request
from abreast.config.settings import Plan, make_plan
from abreast.config.shards import take_shard
from abreast.errors import Interrupted, JobError, OutOfTime
from abreast.machine.devices.lease import DeviceUnhealthy
from abreast.model.numbers import amount
from abreast.model.report import Failure, Report, Shard, Verdict
from abreast.model.run import Outcome
from abreast.report.saved import clear_out_folder, write_report
from abreast.runner.sample import Rig
from abreast.sampling.budget import Budget
from abreast.sampling.results import conclude
from abreast.sampling.scheduler import Race, Standing
from abreast.system import signals
from abreast.system.files import disk_usage
from abreast.verdict.merging import SHARD_NOTE
from abreast.workspace.isolation.libraries import check_libraries
from abreast.workspace.slots import DEFAULT_LIMIT, Slot, cache_folder, trim
from abreast.workspace.workspace import Workspace, set_stage

_PAIRS_FOR_THE_SUITES_MEAN = 20


class Progress(Protocol):
    def say(self, line: str) -> None: ...

    def watch(self, standing: Standing) -> None: ...


def compare(request: Request, progress: Progress) -> Report:
    """Once the sides are known, a report comes back whatever stops the job, bad input aside."""
    started = time.monotonic()
    report_folder = None if request.rounds else request.out  # Fixed rounds are for a run, which is no report.
    if report_folder:
        clear_out_folder(report_folder)
    cache = request.cache or cache_folder()
    with signals.deferred():
        plan = make_plan(request)
        with ExitStack() as stack:
            report, slots = _compare(plan, cache, _deadline(plan, started), progress, stack)
            if report_folder:
                write_report(report, report_folder)
            for slot in () if signals.received() else slots:
                slot.state.size = disk_usage(slot.folder)
                slot.save()
        if not signals.received():
            _keep_within_limit(plan, cache, slots, progress)
    return report


def _deadline(plan: Plan, started: float) -> float | None:
    """A little early, to leave time for teardown and for the report."""
    seconds = plan.config.deadline
    return None if seconds is None else started + seconds - min(0.05 * seconds, 10)


def _compare(
    plan: Plan, cache: Path, deadline: float | None, progress: Progress, stack: ExitStack
) -> tuple[Report, list[Slot]]:
    request, config = plan.request, plan.config
    warnings: list[str] = []
    seed = random.SystemRandom().randrange(2**31) if config.seed is None else config.seed
    plan, shard = take_shard(plan, warnings)
    stage = set_stage(plan, cache, stack, seed=seed, deadline=deadline, warnings=warnings)
    altered = stage.alterations  # Now, as git cannot be asked once a signal has come.
    rig = Rig(stage, warnings)
    allowance = Budget(time.monotonic, config.budget and float(config.budget), request.max_runs, deadline)
    race = rig.race(allowance, seed, progress.watch)
    if shard:
        race.share_of_alpha = len(plan.cases) / len(shard.benchmarks)
        for mean in race.means:
            mean.fewest = _PAIRS_FOR_THE_SUITES_MEAN

    is_sick = False
    try:
        problems, failures = _run(stage, rig, race, progress) if plan.cases else ([], [])
    except DeviceUnhealthy as error:
        race.ended, is_sick, problems, failures = "error", True, [str(error)], []
    sides = [source.side for source in stage.sources]
    whole_suite = not (request.only or request.command or shard)
    context = rig.context()
    report = conclude(race, sides, context, problems=problems, whole_suite=whole_suite, shard=shard, altered=altered)
    rig.annotate(report, race)
    if is_sick:
        _blame_nothing(report)
    if shard:
        shard.testbed = context.testbed
        report.notes.append(_shard_note(shard, len(plan.cases)))
    report.warnings += warnings + (
        [] if problems or not plan.cases else stage.version_gaps() + altered.warnings(sides[0].name)
    )
    report.failures += failures
    report.notes += [*stage.notes, *plan.notes]
    report.origin = origin_here()
    if report.sampling and race.ended == "interrupted":
        report.sampling.signal = signals.received()
    return report, stage.slots


def _blame_nothing(report: Report) -> None:
    """Nobody knows since when the device has been sick."""
    for row in report.rows:
        if row.verdict in (Verdict.REGRESSED, Verdict.BROKEN, Verdict.REMOVED, Verdict.NOT_MEASURED):
            row.verdict, row.reason = Verdict.NOT_MEASURED, "the device is sick"
        row.fails = False
    report.geomeans = []
    for run in report.runs:
        run.problems += report.problems


def _shard_note(shard: Shard, cases: int) -> str:
    return (
        f"{SHARD_NOTE}{shard.index} of {shard.count}, with {cases} of {len(shard.benchmarks)} benchmarks; "
        "`abreast merge` judges the whole suite."
    )


def _run(stage: Workspace, rig: Rig, race: Race, progress: Progress) -> tuple[list[str], list[Failure]]:
    """Returns why the job could not be done, if so."""
    preparing, benchmarks = None, rig.benchmarks
    try:
        for side, site in enumerate(stage.sites):
            preparing = site.name
            stage.prepare(side, benchmarks, progress.say)
            if stage.plan.config.isolate and len({one.source for one in stage.sites}) > 1:
                check_libraries([benchmark.stations[side] for benchmark in benchmarks])
        preparing = None
        rig.run(race, progress.say)
    except DeviceUnhealthy:
        raise
    except Interrupted as signal:
        race.ended = "interrupted"
        return [f"Interrupted by {signal}."], []
    except OutOfTime:
        race.ended = "deadline"
        if preparing:
            return [f"The deadline came while {preparing} was being built. Allow more time; the build will resume."], []
        if overdue := race.overdue_run():
            return [f"When the deadline came, {overdue}. It may have hung; set a timeout to find out."], []
    except JobError as error:
        race.ended = "error"
        failure = Failure(
            benchmark=None, side=preparing or "", outcome=Outcome.ERROR, message=str(error), log=error.log
        )
        return [str(error)], [failure]
    return [], []


def _keep_within_limit(plan: Plan, cache: Path, used: Sequence[Slot], progress: Progress) -> None:
    limit = DEFAULT_LIMIT if plan.config.slots.limit is None else plan.config.slots.limit
    removed = trim(cache, limit).removed
    if any(slot.folder in removed for slot in used):
        progress.say(f"The builds do not fit in {amount(limit, 'B')}, so not all are kept; raise limit under [slots].")
