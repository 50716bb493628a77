"""`abreast explain` and `compare --explain`: which functions got slower."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace

from msgspec import structs

from abreast.config.flags import Revisions
from abreast.config.settings import Settings
from abreast.errors import AbreastError, InputError, Interrupted, JobError, OutOfTime
from abreast.explain.changes import between_commits
from abreast.explain.from_files import write_flame_graphs
from abreast.explain.profilers.profiler import Profiler
from abreast.explain.result import ExplainResult
from abreast.explain.session import Session
from abreast.model.diagnostics import texts
from abreast.model.explanation import Explanation
from abreast.model.report import Report, Row, Verdict
from abreast.report.explanation import MOST_EXPLAINED
from abreast.report.saved import write_report
from abreast.runner.sample import Runner, sample
from abreast.sampling.budget import Budget
from abreast.sampling.scheduler import Progress
from abreast.verdict.decide import decide
from abreast.verdict.methods.paired import Paired
from abreast.verdict.samples import BASE
from abreast.workspace.project import Project
from abreast.workspace.workspace import Workspace, workspace

_BUDGET_AFTER_A_COMPARISON = 60.0  # Seconds for each benchmark. A judgement of how much a failed job may be prolonged.
_DEADLINE_HINT = "The deadline came first; allow more time."


def explain(
    project: Project, settings: Settings, revisions: Revisions, profiler: Profiler | None, progress: Progress
) -> ExplainResult:
    """Profile the benchmarks. A suite too large for that is measured first, to find those that got worse."""
    if settings.shard:
        raise InputError("explain has no shards; choose benchmarks with --only, or use `compare --explain`")
    labels, settings = [case.label for case in settings.cases], replace(settings, out=None)
    if len(labels) > MOST_EXPLAINED:
        with workspace(project, settings, revisions, progress) as sides:
            labels = _worst_benchmarks(decide(sample(sides, settings, skip_identical=True), Paired(), settings.policy))
    with workspace(project, _for_profiling(settings, labels), revisions, progress) as sides:
        try:
            results = list(_profile(sides, [(label, 1) for label in labels], profiler))
        except OutOfTime:
            raise JobError(_DEADLINE_HINT) from None
    explanations = [explanation for explanation, _ in results]
    if all(explanation.hint for explanation in explanations):
        raise JobError(f"{explanations[0].benchmark} was not profiled. {explanations[0].hint}", results[0][1])
    return ExplainResult.of(explanations, sides.sides, texts(sides.diagnostics))


def explain_regressions(
    project: Project,
    settings: Settings,
    revisions: Revisions,
    report: Report,
    profiler: Profiler | None,
    progress: Progress,
) -> tuple[Report, int | None]:
    """Return the report with explanations, and the signal that stopped them, if any. No verdict changes."""
    heads = {side.name: place for place, side in enumerate(report.sides)}
    rows = sorted(filter(_is_slower, report.rows), key=lambda row: not row.fails)
    wanted = list(dict.fromkeys((row.benchmark or "", heads[row.side]) for row in rows))[:MOST_EXPLAINED]
    if out := settings.out:
        write_flame_graphs([], out)  # Removes an earlier run's, which could be mistaken for this one's.
    if not wanted or report.signal:
        return report, None
    explanations, hint, signal = [], "", None
    budget = min(settings.budget or _BUDGET_AFTER_A_COMPARISON, _BUDGET_AFTER_A_COMPARISON)
    settings = _for_profiling(replace(settings, budget=budget, out=None), [label for label, _ in wanted])
    try:
        with workspace(project, settings, revisions, progress) as sides:
            if sides.sides != report.sides:
                raise JobError("The sides have changed since they were measured.")
            for explanation, _ in _profile(sides, wanted, profiler):
                explanations.append(explanation)
    except OutOfTime:
        hint = _DEADLINE_HINT
    except Interrupted as stop:
        hint, signal = f"Interrupted by {stop}.", stop.number
    except Exception as error:  # Even a bug in abreast must not lose the verdict.
        hint = str(error) if isinstance(error, AbreastError | OSError) else f"A fault in abreast itself: {error!r}."
    explanations += [
        Explanation(benchmark=label, side=report.sides[head].name, hint=hint)
        for label, head in wanted[len(explanations) :]
    ]
    report = structs.replace(report, explanations=explanations)
    if out:
        write_report(report, out)
        write_flame_graphs(explanations, out)
    return report, signal


def _is_slower(row: Row) -> bool:
    return row.verdict == Verdict.REGRESSED and not row.secondary and row.unit != "B"


def _worst_benchmarks(report: Report) -> list[str]:
    if report.signal:
        raise Interrupted(report.signal)
    if labels := list(dict.fromkeys(row.benchmark for row in report.rows if _is_slower(row) and row.benchmark)):
        return labels[:MOST_EXPLAINED]
    if report.problems and not any(row.compared for row in report.rows):
        raise JobError(report.problems[0], report.failures[0].log if report.failures else "")
    raise InputError("no benchmark was shown to be slower; name one to profile all the same, with --only")


def _for_profiling(settings: Settings, labels: Sequence[str]) -> Settings:
    """Return the settings for these cases, whose answers are not checked, since a profiler prints lines of its own."""
    cases = [
        replace(case, measure="wall", table=structs.replace(case.table, check=None, same_output=False))
        for case in settings.cases
        if case.label in labels
    ]
    return settings.with_cases(cases)


def _profile(
    sides: Workspace, wanted: Sequence[tuple[str, int]], profiler: Profiler | None
) -> Iterator[tuple[Explanation, str]]:
    """Yield the explanation of each benchmark on its head, with the log if it failed."""
    settings, runner = sides.settings, Runner(sides, sides.settings)
    benchmarks = {benchmark.label: benchmark for benchmark in runner.benchmarks}
    sides.build()
    with ExitStack() as stack:
        runner.take_devices(stack)
        for label, head in wanted:
            old, new = sides.sources[BASE].commit, sides.sources[head].commit
            changes = between_commits(sides.pool.git, old, new) if sides.pool and old and new else None
            budget = Budget(time.monotonic, settings.budget, settings.max_runs, settings.deadline)
            try:
                session = Session(benchmarks[label], head, changes, budget, settings.seed)
                yield session.explain(profiler, sides.progress.say), ""
            except JobError as error:
                yield Explanation(benchmark=label, side=sides.sides[head].name, hint=str(error)), error.log
