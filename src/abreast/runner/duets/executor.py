"""Running all sides of a round at the same time on one core, with a round on each core."""

import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import psutil

from abreast.machine.contention import Counters
from abreast.machine.cores import pinned_to
from abreast.model.run import Outcome
from abreast.runner.answers import Answer
from abreast.runner.command import CommandBenchmark
from abreast.runner.duets.meter import DuetMeter
from abreast.runner.duets.suitability import BlindSpots, Fitness, ShortWaits
from abreast.runner.filters import Selection
from abreast.sampling.benchmark import BASE, Benchmark, Measurement
from abreast.sampling.executor import Played, Ticket
from abreast.system.tree import ProcessTree, among_others
from abreast.workspace.case_runner import CaseRunner

CLASH_OR_FLAKE = "a port or file clashes, or it is flaky"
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
    fitness: Fitness
    blind_spots: BlindSpots
    short_waits: ShortWaits
    one_at_a_time: bool
    memory: float = 0.0
    crowded: set[int] = field(default_factory=set)  # Its rounds that overlapped another of its own.
    failed: dict[int, Measurement] = field(default_factory=dict)  # The first on each side.

    @classmethod
    def of(cls, benchmark: CommandBenchmark, threshold: float) -> "_Duet":
        sides = [station.site.name for station in benchmark.stations]
        watchers = Fitness(sides, threshold), BlindSpots(sides, threshold), ShortWaits(sides, threshold)
        return cls(benchmark, *watchers, _must_not_overlap(benchmark))


class Duets:
    """Whatever goes wrong in a duet blames no side: the benchmark is handed back, to be run in turns."""

    def __init__(self, benchmarks: Sequence[CommandBenchmark], cores: Sequence[int], threshold: float) -> None:
        self.unfit: dict[Benchmark, str] = {}
        self._duets: dict[Benchmark, _Duet] = {one: _Duet.of(one, threshold) for one in benchmarks}
        self._free = list(reversed(cores))
        self._running: dict[Future[tuple[list[_Part], float]], tuple[Ticket, int]] = {}
        self._pool = ThreadPoolExecutor(len(cores))
        self._strays: ProcessTree | None = None
        self._pids: set[int] = set()

    @property
    def busy(self) -> bool:
        return bool(self._running)

    @property
    def full(self) -> bool:
        return not self._free

    def plays(self, benchmark: Benchmark) -> bool:
        return benchmark in self._duets and benchmark not in self.unfit

    def has_room(self, benchmark: Benchmark) -> bool:
        if self.full or not self.plays(benchmark):
            return not self.busy
        duet = self._duets[benchmark]
        if duet.one_at_a_time and self._rounds_of(benchmark):
            return False
        # Those that are running may not have reached their peak yet.
        needed = duet.memory + sum(self._duets[ticket.lane.benchmark].memory for ticket, _ in self._running.values())
        return not self.busy or needed < 2**28 or needed < psutil.virtual_memory().available

    def start(self, ticket: Ticket) -> None:
        duet, core = self._duets[ticket.lane.benchmark], self._free.pop()
        self._strays = self._strays or ProcessTree()
        if others := self._rounds_of(duet.benchmark):
            duet.crowded |= {ticket.number, *others}
        if ticket.number:
            # Made now, as the benchmark's next round may begin before this one's thread does.
            twins = {side: duet.benchmark.stations[side].twin(core) for side in ticket.order}
            work = partial(self._play, duet.benchmark, twins, core, duet.benchmark.selection)
        else:
            work = partial(self._audition, duet.benchmark, ticket.order)
        self._running[self._pool.submit(_timed, work)] = (ticket, core)

    def next_played(self) -> Played:
        done, _ = wait(self._running, return_when=FIRST_COMPLETED)
        future = next(future for future in self._running if future in done)
        ticket, core = self._running.pop(future)
        self._free.append(core)
        if not self._running:
            self._end_strays()
        parts, seconds = future.result()
        results = {part.side: part.result for part in parts}
        # What fails under a filter is the filter's fault first.
        is_usable = self._is_sound(ticket, parts) or (bool(ticket.only) and any(r.failed for r in results.values()))
        return Played(ticket, results if is_usable else None, seconds)

    def close(self) -> None:
        """Ends the rounds that are still running. Their teardown is waited for."""
        while self._running and wait(self._running, timeout=0.05).not_done:
            for pid in list(self._pids):
                with suppress(psutil.Error):
                    psutil.Process(pid).kill()
        self._pool.shutdown()
        self._running.clear()
        self._end_strays()

    def failed_runs(self, benchmark: Benchmark) -> Mapping[int, Measurement]:
        """Those that may be a fault of a side's. If base's copies clash too, and that is all, none is."""
        failed = self._duets[benchmark].failed if benchmark in self._duets else {}
        return {} if BASE in failed and benchmark not in self.unfit else failed

    def _end_strays(self) -> None:
        if self._strays:
            self._strays.end()
            self._strays = None

    def _rounds_of(self, benchmark: Benchmark) -> list[int]:
        return [ticket.number for ticket, _ in self._running.values() if ticket.lane.benchmark is benchmark]

    def _is_sound(self, ticket: Ticket, parts: Sequence[_Part]) -> bool:
        duet = self._duets[ticket.lane.benchmark]
        mishaps = {
            side: result if result.outcome != Outcome.OK else _ANOTHER_ANSWER
            for side, result, answer, _ in parts
            if result.outcome != Outcome.OK or (answer and not duet.benchmark.answers.agrees(answer, side))
        }
        if ticket.only and any(part.result.failed for part in parts):
            return False
        for side, result in mishaps.items():
            if result.failed:
                duet.failed.setdefault(side, result)
            if ticket.number in duet.crowded and result.outcome != Outcome.TIMEOUT:
                duet.one_at_a_time = True  # Its copies share a checkout, which the sides do not.
            else:
                self.unfit.setdefault(duet.benchmark, _mishap(duet.benchmark.stations[side], result))
        if mishaps:
            return False
        if reason := self._fault_in(duet, ticket, parts):
            self.unfit.setdefault(duet.benchmark, reason)
        return not reason

    def _fault_in(self, duet: _Duet, ticket: Ticket, parts: Sequence[_Part]) -> str | None:
        if obstacle := next(filter(None, (part.meter.obstacle for part in parts)), None):
            return obstacle
        missed = {part.side: part.meter.missed for part in parts if part.meter.missed}
        peaks = [one.value or 0 for part in parts for one in part.result.series if one.metric == "peak_memory"]
        duet.memory = max(duet.memory, len(ticket.order) * max(peaks, default=0))
        unseen = duet.short_waits.add({part.side: part.meter.waits for part in parts if part.meter.waits})
        if not ticket.number:
            duet.blind_spots.alone(missed)
            return next(filter(None, (duet.fitness.alone(part.side, part.meter.activity) for part in parts)), None)
        series = len({one.name for one in parts[0].result.series})
        activities = {part.side: part.meter.activity for part in parts}
        return duet.fitness.together(activities, series) or duet.blind_spots.together(missed) or unseen

    def _audition(self, benchmark: CommandBenchmark, sides: Sequence[int]) -> list[_Part]:
        """The warm-up: one side after the other, base first, on any core."""
        parts: list[_Part] = []
        for side in list(sides) * max(benchmark.warmup, 1):
            parts.append(self._run(benchmark, side, benchmark.stations[side], DuetMeter(benchmark.hooks, 1), None))
            if parts[-1].result.outcome != Outcome.OK:
                break
        return parts

    def _play(
        self, benchmark: CommandBenchmark, stations: Mapping[int, CaseRunner], core: int, only: Selection | None
    ) -> list[_Part]:
        cue = threading.Barrier(len(stations))
        before = Counters.now()

        def play(side: int) -> _Part:
            meter = DuetMeter([partial(pinned_to, [core]), partial(_on_cue, cue)], len(stations))
            try:
                return self._run(benchmark, side, stations[side], meter, only)
            finally:
                cue.abort()  # Or the others would wait for a side whose setup has failed.

        with ThreadPoolExecutor(len(stations)) as players:
            parts = list(players.map(play, stations))
        contention = before.since(alone=False)
        return [part._replace(result=part.result._replace(contention=contention)) for part in parts]

    def _run(
        self, benchmark: CommandBenchmark, side: int, station: CaseRunner, meter: DuetMeter, only: Selection | None
    ) -> _Part:
        if side in benchmark.unbuilt:
            return _Part(side, benchmark.unbuilt[side], None, meter)
        meter.hooks.append(self._noted)
        with among_others():
            return _Part(side, *benchmark.run_on(station, meter, only), meter)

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
def _on_cue(cue: threading.Barrier, _: int) -> Iterator[None]:
    with suppress(threading.BrokenBarrierError):
        cue.wait()
    yield


def _must_not_overlap(benchmark: CommandBenchmark) -> bool:
    """Whether two rounds of it are sure to get in each other's way."""
    table = benchmark.stations[BASE].case.table
    return bool(table.setup or table.teardown or benchmark.writes_a_fixed_file)


def _mishap(station: CaseRunner, result: Measurement) -> str:
    return f"it failed on {station.site.name} beside other runs ({result.message}); {CLASH_OR_FLAKE}"
