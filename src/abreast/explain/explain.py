"""`abreast explain` and `compare --explain`: which functions got slower."""

import random
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace

import msgspec

from abreast.comparison import Progress, compare
from abreast.config.flags import Request
from abreast.config.settings import Plan, make_plan
from abreast.errors import AbreastError, InputError, Interrupted, JobError, OutOfTime
from abreast.explain.changes import between_commits
from abreast.explain.from_files import write_flame_graphs
from abreast.explain.profilers.profiler import Profiler
from abreast.explain.result import Explained
from abreast.explain.session import ProfiledEnvironment, Session
from abreast.model.explanation import Explanation
from abreast.model.report import Report, Row, Verdict
from abreast.report.explanation import MOST_EXPLAINED
from abreast.report.saved import write_report
from abreast.runner.sample import Rig
from abreast.sampling.budget import Budget
from abreast.system import signals
from abreast.workspace.isolation.libraries import check_libraries
from abreast.workspace.slots import cache_folder
from abreast.workspace.workspace import set_stage

_BUDGET_AFTER_A_COMPARISON = 60.0
_NOT_OF_TIME = ("B",)
_LATE = "The deadline came first; allow more time."


def explain(request: Request, profiler: Profiler | None, progress: Progress) -> Explained:
    """A suite too large to profile in full is raced first, to find the benchmarks that got worse."""
    started = time.monotonic()
    if request.shard:
        raise InputError("explain has no shards; choose benchmarks with --only, or use `compare --explain`")
    with signals.deferred():
        plan = make_plan(request)
    labels = [case.label for case in plan.cases]
    if len(labels) > MOST_EXPLAINED:
        labels = _worst_benchmarks(compare(replace(request, out=None), progress))
    with signals.deferred(), ExitStack() as stack:
        try:
            bench = _Bench(plan, stack, started, progress)
            explanations = list(bench.explain([(label, 1) for label in labels], profiler))
        except OutOfTime:
            raise JobError(_LATE) from None
    if all(explanation.hint for explanation in explanations):
        raise JobError(f"{explanations[0].benchmark} was not profiled. {explanations[0].hint}", bench.log)
    return Explained.of(explanations, [source.side for source in bench.stage.sources], bench.warnings)


def explain_regressions(
    request: Request, report: Report, profiler: Profiler | None, started: float, progress: Progress
) -> int | None:
    """Adds to the report, and changes no verdict whatever goes wrong. Returns the signal that stopped it, if any."""
    heads = {side.name: place for place, side in enumerate(report.sides)}
    rows = sorted(filter(_is_slower, report.rows), key=lambda row: not row.fails)
    wanted = list(dict.fromkeys((row.benchmark or "", heads[row.side]) for row in rows))[:MOST_EXPLAINED]
    if request.out:
        write_flame_graphs([], request.out)  # Those of an earlier run must not pass for this one's.
    if not wanted or (report.sampling and report.sampling.signal):
        return None
    hint, signal = "", None
    with signals.deferred(), ExitStack() as stack:
        try:
            plan = make_plan(request)
            budget = min(plan.config.budget or _BUDGET_AFTER_A_COMPARISON, _BUDGET_AFTER_A_COMPARISON)
            plan = replace(plan, config=msgspec.structs.replace(plan.config, budget=budget))
            bench = _Bench(plan, stack, started, progress)
            if [source.side for source in bench.stage.sources] != report.sides:
                raise JobError("The sides have changed since they were measured.")
            for explanation in bench.explain(wanted, profiler):
                report.explanations.append(explanation)
        except OutOfTime:
            hint = _LATE
        except Interrupted as stop:
            hint, signal = f"Interrupted by {stop}.", stop.number
        except Exception as error:  # Even a fault of our own must not cost the user a verdict.
            hint = str(error) if isinstance(error, AbreastError | OSError) else f"A fault in abreast: {error!r}."
        for label, head in wanted[len(report.explanations) :]:
            report.explanations.append(Explanation(benchmark=label, side=report.sides[head].name, hint=hint))
        if request.out:
            write_report(report, request.out)
            write_flame_graphs(report.explanations, request.out)
    return signal


def _is_slower(row: Row) -> bool:
    return row.verdict == Verdict.REGRESSED and not row.secondary and row.unit not in _NOT_OF_TIME


def _worst_benchmarks(report: Report) -> list[str]:
    if report.sampling and report.sampling.signal:
        raise Interrupted(report.sampling.signal)
    if labels := list(dict.fromkeys(row.benchmark for row in report.rows if _is_slower(row) and row.benchmark)):
        return labels[:MOST_EXPLAINED]
    if report.problems:
        raise JobError(report.problems[0], report.failures[0].log if report.failures else "")
    raise InputError("no benchmark was shown to be slower; name one to profile all the same, with --only")


class _Bench:
    """The sides, each in its slot, to be profiled."""

    def __init__(self, plan: Plan, stack: ExitStack, started: float, progress: Progress) -> None:
        config = plan.config
        self.warnings: list[str] = []
        self.log = ""  # Of the last benchmark that failed.
        self._stack = stack
        self._progress = progress
        self._seed = random.SystemRandom().randrange(2**31) if config.seed is None else config.seed
        self._deadline = config.deadline and started + config.deadline - min(0.05 * config.deadline, 10)
        cache = plan.request.cache or cache_folder()
        self.stage = set_stage(plan, cache, stack, seed=self._seed, deadline=self._deadline, warnings=self.warnings)
        self._sites = [ProfiledEnvironment.of(site) for site in self.stage.sites]
        self.stage.sites[:] = self._sites

    def explain(self, wanted: Sequence[tuple[str, int]], profiler: Profiler | None) -> Iterator[Explanation]:
        """`wanted` has a benchmark's label and the number of a head."""
        stage, say = self.stage, self._progress.say
        plan = stage.plan = _for_profiling(stage.plan, {label for label, _ in wanted})
        rig = Rig(stage, self.warnings)
        for side in range(len(self._sites)):
            stage.prepare(side, rig.benchmarks, say)
            if plan.config.isolate and len({site.source for site in self._sites}) > 1:
                check_libraries([benchmark.stations[side] for benchmark in rig.benchmarks])
        rig.take_devices(self._stack, say, self._deadline)
        benchmarks = {benchmark.label: benchmark for benchmark in rig.benchmarks}
        for label, head in wanted:
            old, new = stage.sources[0].commit, stage.sources[head].commit
            changes = between_commits(stage.pool.git, old, new) if stage.pool and old and new else None
            budget = plan.config.budget and float(plan.config.budget)
            allowance = Budget(time.monotonic, budget, plan.request.max_runs, self._deadline)
            try:
                yield Session(benchmarks[label], self._sites, head, changes, allowance, self._seed).explain(
                    profiler, say
                )
            except JobError as error:
                self.log = error.log
                yield Explanation(benchmark=label, side=self._sites[head].name, hint=str(error))


def _for_profiling(plan: Plan, labels: set[str]) -> Plan:
    """A profiler prints lines of its own, so answers are not checked. The logs of a comparison are left as they are."""
    plain = {"check": None, "same_output": False, "measure": None}
    return replace(
        plan,
        request=replace(plan.request, out=None),
        config=msgspec.structs.replace(plan.config, measure="wall"),
        cases=[
            replace(case, table=msgspec.structs.replace(case.table, **plain))
            for case in plan.cases
            if case.label in labels
        ],
    )
