"""What was measured on one side."""

from collections.abc import Mapping
from enum import StrEnum

import msgspec

from abreast.model.units import Better

SCHEMA = 1
ANY_METRIC = "*"  # The metric of a series that failed or was skipped before it reported one.
UNNAMED_METRICS = ("time", "value", ANY_METRIC)  # A series of these is shown by its name alone.
OVER_ANCHOR = "_vs_anchor"  # The suffix of the metric of a ratio to a pinned revision.
CPU_TIME = "cpu_time"
PEAK_MEMORY = "peak_memory"

CaseKey = tuple[str, tuple[tuple[str, str], ...]]  # The name and parameters that a harness's metrics share.
SeriesKey = tuple[str, tuple[tuple[str, str], ...], str]


class Outcome(StrEnum):
    OK = "ok"
    ERROR = "error"
    TIMEOUT = "timeout"
    WRONG = "wrong"
    SKIPPED = "skipped"


class Series(msgspec.Struct, kw_only=True):
    """One measured quantity, per operation and in base units. `samples` has one list per process."""

    name: str
    params: dict[str, str] = {}
    metric: str = "time"
    unit: str = ""
    better: Better | None = None
    outcome: Outcome = Outcome.OK
    value: float | None = None
    samples: list[list[float]] = []
    reason: str | None = None
    secondary: bool = False  # It is reported with the primary metric, and, but for memory, gates only by a rule.
    benchmark: str | None = None  # The config's case that produced it.
    tick: float | msgspec.UnsetType = msgspec.UNSET  # The step in which its figures come, if that is coarse.
    statistic: str | msgspec.UnsetType = msgspec.UNSET  # Such as "p99", if each sample is that of a process's repeats.
    guess: str | msgspec.UnsetType = msgspec.UNSET  # If it was read by a guess, the config that would confirm that.

    @property
    def key(self) -> SeriesKey:
        return self.name, tuple(sorted(self.params.items())), self.metric

    @property
    def label(self) -> str:
        return label(self.name, self.params)

    @property
    def is_placeholder(self) -> bool:
        """Whether this is a placeholder for all the series of a command that produced none."""
        return self.outcome != Outcome.OK and not self.samples and self.benchmark == self.label


class Invocation(msgspec.Struct, kw_only=True):
    """What a command line added to the config, to say how to build and measure."""

    arguments: list[str]  # For `compare` or `bisect`: flags, and `--` with the benchmark's command.
    folder: str  # Where it ran, within the repository.


class Context(msgspec.Struct, kw_only=True):
    commit: str | None = None
    testbed: str | None = None
    time: str | None = None
    machine: dict[str, str] = {}
    branch: str | None = None
    pull_request: int | None = None
    manual: bool = False  # A one-off, which is no part of its branch's history.
    link: str | None = None  # To the CI job.
    labels: dict[str, str] = {}
    anchor: str | None = None  # The commit that it was measured beside.
    edited: bool = False  # Uncommitted edits on top of `commit` were measured.
    passed: bool | None = None
    invocation: Invocation | msgspec.UnsetType = msgspec.UNSET


class Run(msgspec.Struct, kw_only=True):
    schema: int = SCHEMA
    context: Context = msgspec.field(default_factory=Context)
    series: list[Series] = []
    warnings: list[str] = []
    problems: list[str] = []  # The harness crashed, so results may be missing.
    logs: dict[str, str] = {}  # By benchmark, the end of the log of one that failed.
    shown: list[str] = []  # Lines of its output that are to be shown, and not judged.


def label(name: str, params: Mapping[str, str]) -> str:
    """Return the name as it is shown and as patterns match it: `sum[size=1000]`."""
    return f"{name}[{','.join(f'{key}={value}' for key, value in params.items())}]" if params else name
