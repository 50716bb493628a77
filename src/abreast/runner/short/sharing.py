"""Running all sides of a case at once on one core, if it computes on one thread. Each free core takes another case.

On a virtual machine whose cores change speed by half within milliseconds, that gave pairs of Go processes a spread of
3.5%, where four alternated pairs of the same total length had 14%.
"""

import math
import queue
import random
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from abreast.machine.activity import Activity, observed
from abreast.machine.cores import cores_for_duets
from abreast.machine.devices.discovery import uses_accelerator
from abreast.machine.memory import MemoryUse, available_memory
from abreast.machine.pauses import MOST_RERUNS, watching_for_pause
from abreast.runner.auto.hazards import WatchedRun, hazards_in, writes_fixed_files
from abreast.runner.meters import Meter
from abreast.runner.short.calibration import Plan
from abreast.runner.short.harness import Length, Purpose, Reading, Unsuitable
from abreast.runner.short.processes import Target
from abreast.sampling.executor import LAYOUTS_IN_BLOCK
from abreast.system.tree import ProcessTree, process_groups_only
from abreast.workspace.case_runner import CaseRunner
from abreast.workspace.environment import Invocation
from abreast.workspace.isolation.watch import Watch, is_supported
from abreast.workspace.memory_layout import MemoryLayout

_SECONDS = 0.06  # Fifteen of the kernel's time slices, and over ten times a start.
# These are judgements.
_WORK_PER_START = 4
_MOST_MISSED = 0.02  # It is below the default threshold.
_FEWEST_ITERATIONS = 6
_MOST_COST_OF_BLOCK = 2  # In samples of one layout.
_TRIES = 4  # Since any one may be interrupted.
# CPU time over wall time; and, since load hides that, the share of the time in which several threads are ready.
_MOST_CPU, _MOST_PARALLEL = 1.04, 0.4


class Job(NamedTuple):
    """One sample of a case."""

    targets: Sequence[Target]
    length: Length
    layout: MemoryLayout


class Sharing(NamedTuple):
    length: Length
    is_parallel: bool  # Then a shared core gives the CPU time of its work, and not its time.
    in_block: Length | None = None  # In each layout of a block, if the case is quick enough to run in them all.


def sharing_of(targets: Sequence[Target], plan: Plan, metrics: Sequence[str]) -> Sharing | None:
    """Return how the case runs on a shared core, or None if that could do harm or give another figure."""
    harness, cores = targets[0].harness, _cores(targets)
    if not (cores and is_supported() and all(harness.has_cpu_clock(one.program, one.name, metrics) for one in targets)):
        return None
    usual = [harness.usual_length(one.program, one.name).seconds or 0 for one in targets]
    if plan.length == Length() or not min(usual) or not 0 < _FEWEST_ITERATIONS * plan.time < min(usual):
        return None
    seconds = min(*usual, max(_SECONDS, _WORK_PER_START * plan.start))

    def length_of(seconds: float, least: Length) -> Length:
        if plan.iterations:
            return Length(max(least.iterations or 0, _FEWEST_ITERATIONS, math.ceil(seconds / plan.time)))
        return Length(seconds=max(seconds, least.seconds or 0))

    is_parallel = _is_parallel_if_safe(targets, length_of(seconds, Length()), len(cores))
    if is_parallel is None or (is_parallel and not harness.can_run_serially):
        return None
    if plan.needs_warm_up and not is_parallel:
        return None
    length = length_of(seconds / len(cores), Length()) if is_parallel else length_of(seconds, plan.length)
    part = length_of(max(seconds / LAYOUTS_IN_BLOCK, _FEWEST_ITERATIONS * plan.time), plan.length)
    is_quick = not is_parallel and LAYOUTS_IN_BLOCK * _cost(part, plan) <= _MOST_COST_OF_BLOCK * _cost(length, plan)
    with suppress(Unsuitable):  # It may refuse to run on one core.
        if all(_clocks_agree(one, length, cores) for one in targets):
            return Sharing(length, is_parallel, part if is_quick else None)
    return None


def run_shared(jobs: Sequence[Job]) -> list[list[Reading]]:
    """Return each job's readings, in the order of its targets."""
    free: queue.SimpleQueue[int] = queue.SimpleQueue()
    for core in (cores := _cores([target for job in jobs for target in job.targets])):
        free.put(core)

    def run(job: Job) -> list[Reading]:
        core = free.get()
        try:
            return _run_on(core, job)
        finally:
            free.put(core)

    leftovers = ProcessTree()
    try:
        with ThreadPoolExecutor(len(cores) or 1) as pool:
            return list(pool.map(run, jobs))
    finally:
        leftovers.end()


def _run_on(core: int, job: Job) -> list[Reading]:
    for _ in range(1 + MOST_RERUNS):
        with watching_for_pause(core) as pause, ThreadPoolExecutor(len(job.targets)) as threads:
            found = list(threads.map(partial(_read, length=job.length, core=core, layout=job.layout), job.targets))
        if not pause.matters:
            break
    return found


def _cost(length: Length, plan: Plan) -> float:
    return plan.start + (length.seconds or (length.iterations or 0) * plan.time)


def _cores(targets: Sequence[Target]) -> list[int]:
    allowed = [one.program.cores for one in targets]
    return cores_for_duets(common) if allowed and (common := set.intersection(*allowed)) else []


def _read(target: Target, length: Length, core: int, layout: MemoryLayout) -> Reading:
    with process_groups_only():
        return target.harness.by_cpu_clock(
            partial(target.read, purpose=Purpose.SHARED, layout=layout, core=core), length
        )


def _clocks_agree(target: Target, length: Length, cores: Sequence[int]) -> bool:
    """Return whether its CPU time is its time, when it has a core to itself."""
    runs = (partial(target.read, purpose=Purpose.SHARED, core=random.choice(cores)) for _ in range(_TRIES))
    return any(target.harness.missed_by_cpu_clock(run, length) < _MOST_MISSED for run in runs)


class _Watched(Meter):
    def __init__(self, watch: Watch) -> None:
        self.activity, self._watch = Activity(), watch
        super().__init__([lambda pid: observed(self.activity, pid, lambda: watch.calls)])

    def adjusted(self, step: Invocation, runner: CaseRunner) -> Invocation:
        return replace(step, wrapper=self._watch.prefix())


def _is_parallel_if_safe(targets: Sequence[Target], length: Length, cores: int) -> bool | None:
    """Watch a run of each side. Return whether any is parallel, or None if copies of it may not be alive at once."""
    runs, is_parallel = [], False
    for target in targets:
        with Watch() as watch:
            reading = target.read(length, Purpose.PARALLEL, meter=(meter := _Watched(watch)))
        runs.append(run := WatchedRun(watch, [target.program.runner.environment.slot.resolve()]))
        peak = meter.finished.exit.peak_memory if meter.finished else math.inf
        fits = MemoryUse(available := available_memory(), available).fits(len(targets) * cores, peak)
        activity = meter.activity
        is_parallel |= reading.cpu > _MOST_CPU * reading.wall or activity.parallel > _MOST_PARALLEL * activity.seen
        if watch.was_refused or not fits:
            return None
        if uses_accelerator(watch.read | watch.written) or writes_fixed_files(run, [target.program.result_file()]):
            return None
    return None if any(hazards_in(runs)) else is_parallel
