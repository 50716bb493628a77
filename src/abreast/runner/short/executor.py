"""Running rounds as short processes of one case each, alternated between the sides."""

import os
import time
from collections.abc import Sequence
from contextlib import nullcontext

from abreast.formats.registry import AUTO
from abreast.machine.contention import Counters
from abreast.model.run import Outcome
from abreast.runner.command import CommandBenchmark, with_conditions
from abreast.runner.short.criterion import Criterion
from abreast.runner.short.go import Go
from abreast.runner.short.google_benchmark import GoogleBenchmark
from abreast.runner.short.harness import Harness, Unsuitable
from abreast.runner.short.recorder import folder_of
from abreast.runner.short.suite import Suite
from abreast.sampling.executor import Attempt, Benchmark, Measurement, OneAtATime, Round
from abreast.system.files import remove

_HARNESSES: tuple[type[Harness], ...] = (Go, Criterion, GoogleBenchmark)


class ShortProcesses(OneAtATime):
    """A failure counts against no side: the benchmark falls back to whole runs, which settle the blame."""

    def __init__(
        self, benchmarks: Sequence[CommandBenchmark], *, has_layouts: bool = True, is_kept: bool = False
    ) -> None:
        super().__init__()
        self._has_layouts, self._is_kept = has_layouts, is_kept
        self._accepted: dict[Benchmark, CommandBenchmark] = {one: one for one in benchmarks if _may_suit(one)}
        self._suites: dict[Benchmark, Suite] = {}

    def accepts(self, benchmark: Benchmark) -> bool:
        """Until a benchmark's warm-up, this only says that it may suit."""
        return benchmark in self._accepted

    def run(self, round_: Round) -> None:
        benchmark = self._accepted[round_.benchmark]
        try:
            if round_.number:
                self._sample(benchmark, round_)
            else:
                self._warm_up(benchmark, round_)
        except Unsuitable as obstacle:
            self._drop(benchmark)
            if str(obstacle) and benchmark.case.measure == "auto":
                benchmark.why_in_turns = str(obstacle)

    def close(self) -> None:
        """Remove the recorded programs, which would otherwise stay in the slots."""
        for benchmark in self._accepted.values():
            _remove_files(benchmark)

    def _warm_up(self, benchmark: CommandBenchmark, round_: Round) -> None:
        runners = [benchmark.runners[side] for side in round_.order]
        if any(runner.build_failure or not runner.folder.is_dir() for runner in runners):
            raise Unsuitable
        if not (harness := harness_of(benchmark, round_.order)):
            raise Unsuitable
        round_.announce(round_, None)
        benchmark.reset_layouts()
        started = time.monotonic()
        if benchmark.lease:
            benchmark.lease.before_run()
        self._suites[benchmark] = suite = Suite(benchmark, round_.order, harness, is_kept=self._is_kept)
        benchmark.picks_cases = benchmark.has_process_per_case = True
        benchmark.case_seconds, benchmark.takes_layout_blocks = suite.case_seconds, suite.takes_layout_blocks
        if suite.counter:
            benchmark.way, benchmark.counter = "instructions", suite.counter.meter
        else:
            benchmark.way, benchmark.layouts = "short", harness.layouts(suite.programs) if self._has_layouts else None
        seconds = (time.monotonic() - started) / len(runners)
        round_.attempts = [Attempt(side, Measurement(Outcome.OK), seconds) for side in round_.order]

    def _sample(self, benchmark: CommandBenchmark, round_: Round) -> None:
        if benchmark not in self._suites:
            raise Unsuitable  # There was no time for its warm-up.
        round_.announce(round_, None)
        started, lease = time.monotonic(), benchmark.lease
        if lease:
            lease.before_run()
        before = Counters.now()
        with lease.monitored(os.getpid()) if lease else nullcontext():
            found = self._suites[benchmark].sample(round_.order, round_.only, round_.block)
        result = with_conditions(Measurement(Outcome.OK), before, lease)
        seconds = (time.monotonic() - started) / len(round_.order)
        round_.attempts = [Attempt(side, result._replace(series=found[side]), seconds) for side in round_.order]

    def _drop(self, benchmark: CommandBenchmark) -> None:
        del self._accepted[benchmark]
        _remove_files(benchmark)
        if self._suites.pop(benchmark, None):
            benchmark.picks_cases = benchmark.has_process_per_case = benchmark.takes_layout_blocks = False
            benchmark.layouts = None
            if benchmark.meter is not benchmark.counter:  # Otherwise its whole runs are counted.
                benchmark.way, benchmark.counter = "wall", None


def harness_of(benchmark: CommandBenchmark, sides: Sequence[int]) -> Harness | None:
    """Return the harness that the command runs on all these sides. Raise Unsuitable if it needs whole runs."""
    reading, runners = benchmark.case.reading, [benchmark.runners[side] for side in sides]
    harnesses = (kind() for kind in _HARNESSES if not reading or reading.format in (None, AUTO, kind.format))
    harness = next((one for one in harnesses if all(map(one.is_run_by, runners))), None)
    if harness and (obstacle := _obstacle(benchmark)):
        raise Unsuitable(obstacle)
    return harness


def _may_suit(benchmark: CommandBenchmark) -> bool:
    case = benchmark.case
    is_read = case.detects_harness or (case.reading is not None and not case.reading.describes_output)
    # One side's times are kept as they are, so they come from the runs that the user asked for.
    is_paired = case.measure == "auto" and len(benchmark.runners) > 1 and not case.table.exact
    is_read &= not (case.reading and case.reading.needs_repeats)
    return is_read and (is_paired or case.measure == "instructions")


def _obstacle(benchmark: CommandBenchmark) -> str | None:
    """Return the setting, if any, that speaks of whole runs."""
    table = benchmark.case.table
    keys = [key for key in ("setup", "teardown", "check", "same_output", "artifacts") if getattr(table, key)]
    keys += ["show"] if benchmark.case.reading and benchmark.case.reading.show else []
    keys += ["filter = false"] if table.filter is False else []
    keys += ["a launcher"] if any(runner.environment.recipe.launcher for runner in benchmark.runners) else []
    return f"it has {keys[0]}, which needs whole runs" if keys else None


def _remove_files(benchmark: CommandBenchmark) -> None:
    for runner in benchmark.runners:
        remove(folder_of(runner))
