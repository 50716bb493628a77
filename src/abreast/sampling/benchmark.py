"""What the race needs from a benchmark, whether it is a command or a pair of functions."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, Protocol

from abreast.model.report import Contention
from abreast.model.run import Outcome, Series

BASE = 0  # Sides are numbered, base first.
INSTRUCTIONS = "instructions"  # The metric.


class Measurement(NamedTuple):
    """What one run gave. Each series that is ok has a finite `value`."""

    outcome: Outcome
    series: Sequence[Series] = ()
    message: str = ""
    log: str = ""
    final: bool = False  # Trying again cannot help.
    new_file: str | None = None  # It failed on base, which lacks this file of head's.
    identical: bool = False  # It was skipped, because what it depends on is the same on both sides.
    throttled: str | None = None  # Why the device was slowed down during it.
    contention: Contention | None = None

    @property
    def failed(self) -> bool:
        return self.outcome not in (Outcome.OK, Outcome.SKIPPED)


class Benchmark(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def params(self) -> Mapping[str, str]: ...

    @property
    def warmup(self) -> int: ...

    def measure(self, side: int) -> Measurement: ...


class Shuffled(Protocol):
    """A benchmark that runs under conditions which are drawn by chance."""

    def shuffle(self) -> None:
        """Draws them for the next round, the same for every side."""


class Filterable(Protocol):
    """A benchmark that can leave out some of its series."""

    def narrow(self, names: Collection[str] | None, known: Collection[str]) -> bool:
        """Later runs need give only the series of these names, or all for None. Says whether they may leave any out."""
