"""Running all sides of a round at the same time on one core, with a round on each core."""

import threading
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import psutil

from abreast.machine.contention import Counters
from abreast.machine.cores import pinned_to
from abreast.model.diagnostics import Diagnostic, warning
from abreast.model.report import Failure
from abreast.model.run import Outcome
from abreast.runner.answers import Answer
from abreast.runner.command import CommandBenchmark
from abreast.runner.duets.meter import DuetMeter
from abreast.runner.duets.suitability import Suitability
from abreast.runner.filters import Selection
from abreast.sampling.executor import Attempt, Benchmark, Measurement, Round
from abreast.system.tree import ProcessTree, among_others
from abreast.verdict.samples import BASE
from abreast.workspace.case_runner import CaseRunner

_CLASH_OR_FLAKE = "a port or file clashes, or it is flaky"
_ANOTHER_ANSWER = Measurement(Outcome.WRONG, message="gave another answer")


class _Part(NamedTuple):
    """One side's run."""

    side: int
    result: Measurement
    answer: Answer | None
    meter: DuetMeter


@dataclass
class _Duet:
    """A benchmark, and what has been learnt about running it this way."""

    benchmark: CommandBenchmark
    suitability: Suitability
    one_at_a_time: bool
    memory: float = 0.0
    crowded: set[int] = field(default_factory=set)  # Its rounds that overlapped another of its own.
    failed: dict[int, Measurement] = field(default_factory=dict)  # The first on each side.

    @classmethod
    def of(cls, benchmark: CommandBenchmark, threshold: float) -> "_Duet":
        sides = [runner.environment.name for runner in benchmark.runners]
        return cls(benchmark, Suitability(sides, threshold), _must_not_overlap(benchmark))


class DuetExecutor:
    """Whatever goes wrong in a duet blames no side: the benchmark is no longer accepted, and so runs in turns."""

    is_concurrent = True

    def __init__(self, benchmarks: Sequence[CommandBenchmark], cores: Sequence[int], threshold: float) -> None:
        self.unsuitable: dict[Benchmark, str] = {}
        self._duets: dict[Benchmark, _Duet] = {one: _Duet.of(one, threshold) for one in benchmarks}
        self._free = list(reversed(cores))
        self._running: dict[Future[tuple[list[_Part], float]], tuple[Round, int]] = {}
        self._pool = ThreadPoolExecutor(len(cores) or 1)
        self._leftovers: ProcessTree | None = None
        self._pids: set[int] = set()

    def accepts(self, benchmark: Benchmark) -> bool:
        return benchmark in self._duets and benchmark not in self.unsuitable

    def has_room(self, benchmark: Benchmark | None) -> bool:
        if not (self._free and self._running) or benchmark is None:
            return bool(self._free)
        if not self.accepts(benchmark) or (self._duets[benchmark].one_at_a_time and self._rounds_of(benchmark)):
            return False
        # Those that are running may not have reached their peak yet.
        needed = sum(
            self._duets[one].memory for one in [benchmark, *(own.benchmark for own, _ in self._running.values())]
        )
        return needed < 2**28 or needed < psutil.virtual_memory().available

    def start(self, round_: Round) -> None:
        duet, core = self._duets[round_.benchmark], self._free.pop()
        self._leftovers = self._leftovers or ProcessTree()
        if others := self._rounds_of(duet.benchmark):
            duet.crowded |= {round_.number, *others}
        if round_.number:
            # Made now, as the benchmark's next round may begin before this one's thread does.
            copies = {side: duet.benchmark.runners[side].copy_for(core) for side in round_.order}
            work = partial(self._play, duet.benchmark, copies, core, duet.benchmark.selection)
        else:
            work = partial(self._warm_up, duet.benchmark, round_.order)
        round_.announce(round_, None)
        self._running[self._pool.submit(_timed, work)] = (round_, core)

    def finish(self) -> Round:
        done, _ = wait(self._running, return_when=FIRST_COMPLETED)
        future = next(future for future in self._running if future in done)
        round_, core = self._running.pop(future)
        self._free.append(core)
        if not self._running:
            self._end_leftovers()
        parts, seconds = future.result()
        # What fails under a filter is the filter's fault first, which the scheduler sees to.
        is_usable = (round_.only and any(part.result.failed for part in parts)) or self._is_sound(round_, parts)
        if is_usable and round_.number:
            round_.attempts = [Attempt(part.side, part.result, seconds / len(parts)) for part in parts]
        return round_

    def close(self) -> None:
        """End the rounds that are still running, and wait for their teardown."""
        while self._running and wait(self._running, timeout=0.05).not_done:
            for pid in list(self._pids):
                with suppress(psutil.Error):
                    psutil.Process(pid).kill()
        self._pool.shutdown()
        self._running.clear()
        self._end_leftovers()

    def failures(self, reported: Collection[str | None]) -> tuple[list[Failure], list[Diagnostic]]:
        """Return the failures in duets that may be a side's fault, of benchmarks that have no other to report."""
        failures, diagnostics = [], []
        for duet in self._duets.values():
            label, is_still_duet = duet.benchmark.label, self.accepts(duet.benchmark)
            # If base's copies clash too, and that is all, no side is at fault.
            for side, result in (
                () if label in reported or (BASE in duet.failed and is_still_duet) else duet.failed.items()
            ):
                name = duet.benchmark.runners[side].environment.name
                failures.append(result.failure(label, name, flaky=True, in_duet=True))
                if is_still_duet:
                    text = f"{label} failed on {name} while two copies of it ran ({result.message}), so later duets"
                    diagnostics.append(warning("clash", f"{text} of it ran one at a time; {_CLASH_OR_FLAKE}.", label))
        return failures, diagnostics

    def _end_leftovers(self) -> None:
        if self._leftovers:
            self._leftovers.end()
            self._leftovers = None

    def _rounds_of(self, benchmark: Benchmark) -> list[int]:
        return [round_.number for round_, _ in self._running.values() if round_.benchmark is benchmark]

    def _is_sound(self, round_: Round, parts: Sequence[_Part]) -> bool:
        duet = self._duets[round_.benchmark]
        faults = {
            side: result if result.outcome != Outcome.OK else _ANOTHER_ANSWER
            for side, result, answer, _ in parts
            if result.outcome != Outcome.OK or (answer and not duet.benchmark.answers.agrees(answer, side))
        }
        for side, result in faults.items():
            if result.failed:
                duet.failed.setdefault(side, result)
            if round_.number in duet.crowded and result.outcome != Outcome.TIMEOUT:
                duet.one_at_a_time = True  # Its copies share a checkout, which the sides do not.
            else:
                self.unsuitable.setdefault(duet.benchmark, _clash(duet.benchmark.runners[side], result))
        if faults:
            return False
        peaks = [one.value or 0 for part in parts for one in part.result.series if one.metric == "peak_memory"]
        duet.memory = max(duet.memory, len(round_.order) * max(peaks, default=0))
        series = len({one.name for one in parts[0].result.series})
        if reason := duet.suitability.add({part.side: part.meter.seen for part in parts}, series):
            self.unsuitable.setdefault(duet.benchmark, reason)
        return not reason

    def _warm_up(self, benchmark: CommandBenchmark, sides: Sequence[int]) -> list[_Part]:
        """Run one side after the other, base first, on any core."""
        parts: list[_Part] = []
        for side in list(sides) * max(benchmark.warmup, 1):
            parts.append(self._run(benchmark, side, benchmark.runners[side], DuetMeter(benchmark.hooks, 1), None))
            if parts[-1].result.outcome != Outcome.OK:
                break
        return parts

    def _play(
        self, benchmark: CommandBenchmark, runners: Mapping[int, CaseRunner], core: int, only: Selection | None
    ) -> list[_Part]:
        barrier = threading.Barrier(len(runners))
        before = Counters.now()

        def play(side: int) -> _Part:
            meter = DuetMeter([partial(pinned_to, [core]), partial(_at_barrier, barrier)], len(runners))
            try:
                return self._run(benchmark, side, runners[side], meter, only)
            finally:
                barrier.abort()  # Or the others would wait for a side whose setup has failed.

        with ThreadPoolExecutor(len(runners)) as players:
            parts = list(players.map(play, runners))
        contention = before.since(alone=False)
        return [part._replace(result=part.result._replace(contention=contention)) for part in parts]

    def _run(
        self, benchmark: CommandBenchmark, side: int, runner: CaseRunner, meter: DuetMeter, only: Selection | None
    ) -> _Part:
        meter.hooks.append(self._noted)
        with among_others():
            return _Part(side, *benchmark.run_on(runner, meter, only), meter)

    @contextmanager
    def _noted(self, pid: int) -> Iterator[None]:
        self._pids.add(pid)
        try:
            yield
        finally:
            self._pids.discard(pid)


def _timed(work: "partial[list[_Part]]") -> tuple[list[_Part], float]:
    started = time.monotonic()
    return work(), time.monotonic() - started


@contextmanager
def _at_barrier(barrier: threading.Barrier, _: int) -> Iterator[None]:
    with suppress(threading.BrokenBarrierError):
        barrier.wait()
    yield


def _must_not_overlap(benchmark: CommandBenchmark) -> bool:
    """Whether two rounds of it are sure to get in each other's way."""
    table = benchmark.runners[BASE].case.table
    return bool(table.setup or table.teardown or benchmark.writes_a_fixed_file)


def _clash(runner: CaseRunner, result: Measurement) -> str:
    return f"it failed on {runner.environment.name} beside other runs ({result.message}); {_CLASH_OR_FLAKE}"
