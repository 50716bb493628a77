"""What the scheduler needs of a benchmark and of a way to run its rounds, and the plainest such way."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from abreast.model.report import Contention, Failure
from abreast.model.run import CaseKey, Outcome, Series

INSTRUCTIONS = "instructions"  # The metric.
LAYOUTS_IN_BLOCK = 4  # Each four, from the first, put each section at each 16-byte offset of a cache line once.


class Measurement(NamedTuple):
    """What one run gave. Each series that is ok has a finite `value`."""

    outcome: Outcome
    series: Sequence[Series] = ()
    message: str = ""
    log: str = ""
    final: bool = False  # Trying again cannot help.
    missing_file: str | None = None  # It failed on base, which lacks this file of head's.
    identical: bool = False  # It was skipped, because what it depends on is the same on both sides.
    throttled: str | None = None  # Why the device was slowed down during it.
    contention: Contention | None = None
    device_mhz: float | None = None  # The device's mean clock under load.
    was_paused: bool = False  # Its core stood still for a part of it.

    @property
    def failed(self) -> bool:
        return self.outcome not in (Outcome.OK, Outcome.SKIPPED)

    def failure(self, benchmark: str, side: str, *, flaky: bool, in_duet: bool = False) -> Failure:
        return Failure(
            benchmark=benchmark,
            side=side,
            flaky=flaky,
            in_duet=in_duet,
            outcome=self.outcome,
            message=self.message,
            log=self.log,
        )


class CodeLayouts(Protocol):
    """Other placements of the native code that a benchmark runs. Layout 0 is the code as it was built."""

    @property
    def seconds(self) -> float:
        """About how long it takes to make one more layout for all the sides."""

    @property
    def moves_changed_code(self) -> bool:
        """Whether a section that differs between the sides has another offset on each. Known once a layout is made."""

    def use(self, number: int) -> bool:
        """Put a layout in place on every side, making it if it is new. Return False if that cannot be done."""


class Benchmark(Protocol):
    name: str
    params: Mapping[str, str]
    warmup: int
    has_process_per_case: bool = False
    takes_layout_blocks: bool = False  # A round can run some of its cases in each layout of a block.

    def measure(self, side: int) -> Measurement: ...

    def code_layouts(self) -> CodeLayouts | None:
        """Return the layouts of the native code that it runs, if there are any. It has been warmed up by now."""
        return None

    def shuffle(self) -> None:
        """Draw any random conditions for the next round, the same for every side."""
        return

    def seconds_by_case(self) -> Mapping[CaseKey, float]:
        """Return what each case adds to a round, if a round costs no more than its cases."""
        return {}

    def unwanted_cases(self) -> Collection[CaseKey]:
        """Return the cases that a whole run measures, though their series are dropped."""
        return ()

    def narrow(self, cases: Collection[CaseKey] | None, known: Collection[CaseKey]) -> bool:
        """Have later runs give only these cases, or all for None. Return whether any may be left out."""
        return False


class Attempt(NamedTuple):
    side: int
    result: Measurement
    seconds: float
    is_washout: bool = False  # It was run only so that the next run follows one of the same side.


@dataclass(eq=False)
class Round:
    """One sample of each of some sides of a benchmark. Round 0 is the warm-up, whose length the executor decides."""

    benchmark: Benchmark
    number: int
    order: list[int]  # Of the sides, drawn at random.
    only: set[CaseKey] | None  # The cases that are still wanted, if not all are.
    announce: Callable[["Round", int | None], None]  # To be called as a side starts, or with None as all do.
    has_washout: bool = False
    is_relinked: bool = False  # Its code has another layout than as built.
    is_as_built: bool = False  # It has not, while the benchmark's other rounds have.
    block: Sequence[Callable[[], object]] = ()  # Each puts one layout of a block in place of the round's own.
    is_alone: bool = False  # It has one case of several.
    follows: int | None = None  # The side of the run before this round.
    is_interleaved: bool = False  # Its sides overlap, so their order means nothing.
    attempts: list[Attempt] = field(default_factory=list)  # Filled in by the executor, unless the round is unusable.


class Executor(Protocol):
    """A way to run rounds, such as in turns or as duets. Only one executor has rounds under way at a time."""

    is_concurrent: bool  # Several rounds can be under way.
    is_interleaved: bool  # The sides of a round overlap.

    def accepts(self, benchmark: Benchmark) -> bool:
        """Whether it suits the benchmark. If that stops being so, the next executor starts the benchmark afresh."""

    def has_room(self, benchmark: Benchmark | None) -> bool:
        """Whether a round of this benchmark, or of any for None, can start now."""

    def start(self, round_: Round) -> None: ...

    def finish(self) -> Round:
        """Wait for one of the rounds under way to end."""


class OneAtATime(ABC):
    """An executor whose rounds have the machine to themselves."""

    is_concurrent = False
    is_interleaved = True

    def __init__(self) -> None:
        self._rounds: list[Round] = []

    @abstractmethod
    def accepts(self, benchmark: Benchmark) -> bool: ...

    @abstractmethod
    def run(self, round_: Round) -> None:
        """Run the round, and fill in its attempts."""

    def has_room(self, benchmark: Benchmark | None) -> bool:
        return not self._rounds

    def start(self, round_: Round) -> None:
        self._rounds.append(round_)

    def finish(self) -> Round:
        self.run(round_ := self._rounds.pop())
        return round_


class InTurns(OneAtATime):
    """Runs the sides one after the other."""

    is_interleaved = False

    def __init__(self, clock: Callable[[], float]) -> None:
        super().__init__()
        self._clock = clock

    def accepts(self, benchmark: Benchmark) -> bool:
        return True

    def run(self, round_: Round) -> None:
        stopped = set()
        for side in round_.order * (1 if round_.number else round_.benchmark.warmup):
            for is_washout in (True, False) if round_.has_washout else (False,):
                if side not in stopped and self._run(round_, side, is_washout=is_washout).outcome != Outcome.OK:
                    stopped.add(side)

    def _run(self, round_: Round, side: int, *, is_washout: bool) -> Measurement:
        round_.announce(round_, side)
        started = self._clock()
        result = round_.benchmark.measure(side)
        round_.attempts.append(Attempt(side, result, self._clock() - started, is_washout))
        return result
