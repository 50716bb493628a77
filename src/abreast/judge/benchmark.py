"""What the race needs from a benchmark, whether it is a command or a pair of functions."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from abreast.model.run import Outcome, Series

BASE = 0  # Sides are numbered, base first.


class Measurement(NamedTuple):
    """What one run gave. Each series that is ok has a finite `value`."""

    outcome: Outcome
    series: Sequence[Series] = ()
    message: str = ""
    log: str = ""
    final: bool = False  # Trying again cannot help.
    new_file: str | None = None  # It failed on base, which lacks this file of head's.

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
