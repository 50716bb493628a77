"""Profiling one benchmark on two sides, in turns."""

import math
import random
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from abreast.config.templates import words
from abreast.errors import AbreastError, JobError
from abreast.explain.changes import SourceDiff, between_folders
from abreast.explain.profile import Profile, SidePaths
from abreast.explain.profile_diff import ProfileDiff
from abreast.explain.profilers.choice import is_mostly_interpreter, only_native_code, suitable
from abreast.explain.profilers.profiler import Profiler
from abreast.explain.profilers.pyspy import PySpy
from abreast.model.explanation import Explanation
from abreast.model.numbers import amount
from abreast.model.report import FEWEST_TO_JUDGE
from abreast.model.run import Outcome
from abreast.runner.command import CommandBenchmark
from abreast.runner.meters import Meter
from abreast.sampling.budget import Budget, Need
from abreast.sampling.executor import Measurement
from abreast.system.process import Finished
from abreast.system.spawn import Exit
from abreast.verdict.samples import BASE
from abreast.workspace.case_runner import CaseRunner
from abreast.workspace.environment import Invocation, SideEnvironment
from abreast.workspace.logs import last_lines

# These three are judgements.
_ROUNDS_BETWEEN_CHECKS = 5
_MOST_ROUNDS = 200
_MOST_EMPTY_ROUNDS = 20
_SLOWER = {"s": 1, "1/s": -1, "B/s": -1, "FLOP/s": -1}  # By unit, the sign of a slowdown.


class _Round(NamedTuple):
    base: Profile
    head: Profile
    slowdown: float | None = None  # From the benchmark's own figures.

    @property
    def has_samples(self) -> bool:
        return bool(self.base.stacks and self.head.stacks)


class _UnderProfiler(Meter):
    """Starts the benchmark's own command through a profiler, inside the side's launcher."""

    def __init__(self, words: Sequence[str], slowdown: float) -> None:
        super().__init__()
        self._words, self._slowdown = words, slowdown

    def adjusted(self, step: Invocation, runner: CaseRunner) -> Invocation:
        return replace(step, wrapper=self._words, timeout=step.timeout and step.timeout * self._slowdown)


class Session:
    """Profiles one benchmark. `changes` is None for folders, where the files that the profile names are compared."""

    def __init__(
        self, benchmark: CommandBenchmark, head: int, changes: SourceDiff | None, budget: Budget, seed: int
    ) -> None:
        self._benchmark = benchmark
        self._sides = (BASE, head)
        self._environments = [runner.environment for runner in benchmark.runners]
        self._case = benchmark.runners[BASE].case
        self._changes = changes
        self._budget = budget
        self._random = random.Random(f"{seed} {self._case.label}")
        self._unprofiled = Exit(0, 0, 0, 0)  # A run of base without a profiler.

    def explain(self, chosen: Profiler | None, say: Callable[[str], None]) -> Explanation:
        """Explain with the first profiler that works. Raise JobError if none does, or if the benchmark fails."""
        self._run_unprofiled()
        changed = list(self._changes.moves) if self._changes else []
        command = words(self._case.table.run, self._case.params)
        untried = [chosen] if chosen else suitable(command, changed, self._unprofiled.cpu)
        errors: list[str] = []
        while untried:
            profiler = untried.pop(0)
            try:
                first = self._round(profiler)
                is_python = not chosen and not only_native_code(changed) and is_mostly_interpreter(first.head)
                if is_python and not isinstance(profiler, PySpy) and PySpy().path():
                    profiler = PySpy()
                    first = self._round(profiler)
                say(f"Profiling {self._case.label} with {profiler.name}")
                explanation = self._explain_with(profiler, first)
            except AbreastError as error:
                errors.append(str(error))
            else:
                explanation.notes += errors
                return explanation
        raise JobError(" ".join(errors))

    def _run_unprofiled(self) -> None:
        """Run each side without a profiler, to warm up and so that its own failure is not taken for a profiler's."""
        for side in self._sides[::-1]:
            environment = self._environments[side]
            result = self._benchmark.measure(side, meter := Meter())
            if result.outcome != Outcome.OK or meter.finished is None:
                what = "asked to be skipped" if result.outcome == Outcome.SKIPPED else "failed"
                raise JobError(f"It {what} on {environment.name}: {result.message}.", result.log)
            self._unprofiled = meter.finished.exit

    def _explain_with(self, profiler: Profiler, first: _Round) -> Explanation:
        rounds = [first]
        if self._budget.needs_limit:
            self._budget.choose_limit(self._budget.seconds)
        while not profiler.is_exact and len(rounds) < _MOST_ROUNDS and self._has_room(len(rounds)):
            sampled = [one for one in rounds if one.has_samples]
            is_due = sampled and len(sampled) % _ROUNDS_BETWEEN_CHECKS == 0
            if (is_due and self._profile_diff(sampled).is_clear) or (not sampled and len(rounds) >= _MOST_EMPTY_ROUNDS):
                break
            rounds.append(self._round(profiler))
        if not (rounds := [one for one in rounds if one.has_samples]):
            raise JobError(f"{profiler.name} took no samples; make the benchmark run for longer.")
        notes = []
        if profiler.is_exact and self._unprofiled.cpu:
            each = self._unprofiled.cpu / first.base.total
            rounds = [_Round(first.base.in_seconds(each), first.head.in_seconds(each))]
            notes.append(f"Callgrind counts instructions. Each is shown as {amount(each, 's')}, the mean on base.")
        head = self._environments[self._sides[1]]
        explanation = self._profile_diff(rounds).explanation(self._case.label, head.name, profiler.name)
        explanation.notes += notes + _profiler_notes(rounds[0].head, profiler)
        return explanation

    def _has_room(self, rounds: int) -> bool:
        budget = self._budget
        seconds = 2 * budget.seconds / budget.runs
        fits = budget.runs_left >= 2 and budget.within_limit(
            seconds, Need.JUDGING if rounds < FEWEST_TO_JUDGE else Need.SHARPER
        )
        return fits and budget.within_deadline(1.5 * seconds)

    def _profile_diff(self, rounds: Sequence[_Round]) -> ProfileDiff:
        base, head, slowdowns = zip(*rounds, strict=True)
        changes = self._changes
        if changes is None:
            files = {frame.file for profile in head for frame in profile.frames if frame.file}
            changes = between_folders(self._environments[BASE].root, self._environments[self._sides[1]].root, files)
        return ProfileDiff(base, head, changes, [one for one in slowdowns if one is not None])

    def _round(self, profiler: Profiler) -> _Round:
        self._benchmark.shuffle()
        found = {side: self._run(profiler, side) for side in self._random.sample(self._sides, 2)}
        (base, old), (head, new) = (found[side] for side in self._sides)
        return _Round(base, head, _slowdown(old, new) if self._benchmark.runners[BASE].case.reading else None)

    def _run(self, profiler: Profiler, side: int) -> tuple[Profile, Measurement]:
        environment, started = self._environments[side], self._budget.now()
        # Inside a launcher, such as a container, it may be there after all.
        if not (program := profiler.path() or (environment.recipe.launcher and profiler.program)):
            raise JobError(f"{profiler.program} was not found; {profiler.remedy}.")
        with tempfile.TemporaryDirectory(prefix="profile-", dir=environment.slot) as folder:
            meter = _UnderProfiler([program, *profiler.arguments(Path(folder), self._unprofiled)], profiler.slowdown)
            result = self._benchmark.measure(side, meter)
            profile = _read(profiler, Path(folder), environment, meter.finished, result)
        self._budget.seconds += self._budget.now() - started
        self._budget.runs += 1
        return profile, result


def _read(
    profiler: Profiler, folder: Path, environment: SideEnvironment, finished: Finished | None, result: Measurement
) -> Profile:
    if finished is None:
        raise JobError(f"It failed on {environment.name}: {result.message}.", result.log)
    try:
        if finished.timed_out or (profiler.passes_on_exit_code and not finished.ok):
            raise JobError(f"it {finished.ending}")
        return profiler.read(folder, SidePaths(environment.root, environment.slot))
    except AbreastError as error:
        if profiler.too_late_message and profiler.too_late_message in finished.tail:
            return Profile()
        lines = [line.strip() for line in last_lines(finished.tail).split("\n") if line.strip()]
        start = next((place for place, line in enumerate(lines) if line.lower().startswith("error")), -1)
        excerpt = f" ({' '.join(lines[start:][: 1 + (len(lines[start]) < 10)])[:200]})" if lines else ""
        message = f"{profiler.name} failed on {environment.name}: {error}{excerpt}. {profiler.remedy_if_refused}"
        raise JobError(message.strip()) from None


def _slowdown(base: Measurement, head: Measurement) -> float | None:
    """Return the mean log ratio of the time per operation."""
    old = {series.key: series.value for series in base.series}
    ratios = [
        math.log(series.value / before) * _SLOWER[series.unit]
        for series in head.series
        if series.unit in _SLOWER and not series.secondary
        if (before := old.get(series.key)) and series.value and min(before, series.value) > 0
    ]
    return fmean(ratios) if ratios else None


def _profiler_notes(head: Profile, profiler: Profiler) -> list[str]:
    if profiler.name not in ("perf", "callgrind"):
        return []
    if is_mostly_interpreter(head):
        return ["Python's functions cannot be seen with this profiler; for those, use --profiler py-spy."]
    if not head.lines:
        return ["The program has no debug information. Build it with -g to get files, lines and inlined functions."]
    return []
