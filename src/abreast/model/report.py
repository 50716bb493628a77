"""The result of a comparison. Every output is made from a Report alone."""

from enum import StrEnum
from typing import Literal

import msgspec

from abreast.errors import EXIT_FAILED, EXIT_NOT_DONE, EXIT_PASSED
from abreast.model.explanation import Explanation
from abreast.model.job import Origin
from abreast.model.run import SCHEMA, Outcome, Run, label
from abreast.model.units import Better

FEWEST_TO_JUDGE = 3  # With fewer pairs than this, no series can fail the gate by its numbers.

Evidence = Literal["full", "thin", "exact", "processes", "repeats", "threshold", "history", "limits", "identical"]
Measure = Literal["wall", "cpu", "duet", "instructions"]
Ending = Literal["decided", "budget", "deadline", "interrupted", "error"]


class Verdict(StrEnum):
    """In the order in which reports list them."""

    REGRESSED = "regressed"
    BROKEN = "broken"
    REMOVED = "removed"
    NOT_MEASURED = "not-measured"
    STILL_BROKEN = "still-broken"
    IMPROVED = "improved"
    FIXED = "fixed"
    NEW = "new"
    INCOMPARABLE = "incomparable"
    SKIPPED = "skipped"
    INCONCLUSIVE = "inconclusive"
    UNCHANGED = "unchanged"


class Side(msgspec.Struct, kw_only=True):
    name: str
    commit: str | None = None
    edited: bool = False  # Uncommitted edits on top of `commit` were measured.
    edits: str | None = None  # A digest of those in tracked files.
    merged_into: str | None = None


class Row(msgspec.Struct, kw_only=True):
    """One series on one head, against base."""

    name: str
    params: dict[str, str] = {}
    metric: str
    side: str
    testbed: str | None = None
    unit: str = ""
    better: Better | None = None
    threshold: float | None = None
    gates: bool = True
    verdict: Verdict
    reason: str | None = None
    base: float | None = None
    head: float | None = None
    change: float | None = None
    interval: tuple[float, float] | None = None
    benchmark: str | None = None
    pairs: int = 0
    pairs_to_settle: int | None = None  # A rough guess at how many more an inconclusive row needs.
    evidence: Evidence | None = None
    secondary: bool = False  # Came along with the measured figure, and was not sampled for its own sake.
    fails: bool = False
    base_outcome: Outcome | None = None
    head_outcome: Outcome | None = None
    accepted: str | None = None  # The reason that was given for an intended change.

    @property
    def label(self) -> str:
        return label(self.name, self.params)

    @property
    def compared(self) -> bool:
        return self.base is not None and self.head is not None and self.verdict != Verdict.INCOMPARABLE


class Geomean(msgspec.Struct, kw_only=True):
    """The geometric mean over the series that both sides have. A positive change is worse."""

    side: str
    series: int
    change: float
    interval: tuple[float, float] | None = None
    threshold: float | None = None
    verdict: Verdict | None = None  # Only when it gates.
    fails: bool = False
    testbed: str | None = None  # In a report that joins several.


class Failure(msgspec.Struct, kw_only=True):
    benchmark: str | None  # None for a side's checkout or build.
    side: str
    outcome: Outcome
    message: str
    log: str = ""
    flaky: bool = False
    in_duet: bool = False  # It failed only beside other runs, which may be a clash.
    testbed: str | None = None  # In a report that joins several.


class Contention(msgspec.Struct, kw_only=True, omit_defaults=True):
    """What else the machine was doing. A figure that is not known is left out."""

    steal: float | None = None  # The share of the machine's time that the hypervisor kept.
    cgroup_throttled: float | None = None  # Seconds held back by a CPU quota, per second.
    load: float | None = None  # Cores that other processes kept busy.


class Turn(msgspec.Struct, kw_only=True, omit_defaults=True):
    """One run of one benchmark on one side. The turns of a benchmark that share a round are paired."""

    benchmark: str
    round: int
    side: str
    outcome: Outcome
    contention: Contention | None = None
    throttled: str | None = None  # Why the device was slowed down during it.
    discarded: bool = False  # Its round was not used.


class Sampling(msgspec.Struct, kw_only=True):
    seed: int
    alpha: float
    confidence: float
    ended: Ending
    runs: int
    seconds: float | None = None
    seconds_per_run: dict[str, float] = {}  # By benchmark.
    budget: float | None = None
    budget_was_chosen: bool = False
    max_runs: int | None = None
    signal: int | None = None
    measures: dict[str, Measure] = {}  # By benchmark: how it was measured in the end.
    unfit_for_duet: dict[str, str] = {}  # By benchmark: why it was measured in another way.
    duet_would_help: list[str] = []  # Benchmarks that were left open, and that seem only to compute.
    unread: dict[str, str] = {}  # By benchmark that was timed as a process: the harness whose figures it prints.
    throttled_pairs: int = 0  # Run again, because the device throttled.
    contention: Contention | None = None


class Planned(msgspec.Struct, kw_only=True):
    """A benchmark of a suite that is split, and the shard that runs it."""

    name: str
    params: dict[str, str] = {}
    shard: int


class MeanShare(msgspec.Struct, kw_only=True):
    """What one shard adds to the suite's geometric mean on one head."""

    side: str
    pairs: list[tuple[float, float, bool]]  # Base, head, and whether head went first.
    exact: bool
    level: float  # The part of alpha that was kept for it.


class Shard(msgspec.Struct, kw_only=True):
    """Which part of a suite a report covers, and what `merge` needs to judge the whole."""

    index: int  # From 1.
    count: int
    plan: str  # A digest. Shards belong together if it is the same.
    benchmarks: list[Planned]
    testbed: str | None = None
    testbed_was_named: bool = False
    gate_enabled: bool = True
    geomean: float | None = None
    min_regressions: int = 1
    proof_suffices: bool = False
    fail_on_inconclusive: bool = False
    fail_on_removed: bool = True
    accept_removed: list[str] = []
    means: list[MeanShare] = []


class Testbed(msgspec.Struct, kw_only=True):
    """One section of a report that joins several."""

    name: str
    passed: bool
    machine: dict[str, str] = {}
    problems: list[str] = []


class Report(msgspec.Struct, kw_only=True):
    schema: int = SCHEMA
    passed: bool
    warnings: list[str] = []
    problems: list[str] = []  # Why the job could not be done in full.
    notes: list[str] = []
    sides: list[Side]
    rows: list[Row]
    geomeans: list[Geomean] = []
    failures: list[Failure] = []
    sampling: Sampling | None = None
    runs: list[Run] = []  # One per side; in a report that joins testbeds, one per testbed and side.
    order: list[Turn] = []
    no_baseline: str | None = None  # Why there was nothing to compare with yet.
    origin: Origin | None = None
    explanations: list[Explanation] = []
    shard: Shard | None = None
    testbeds: list[Testbed] = []

    @property
    def exit_code(self) -> int:
        if self.sampling and self.sampling.signal:
            return 128 + self.sampling.signal
        if self.passed:
            return EXIT_PASSED
        failed = any(row.fails for row in self.rows) or any(mean.fails for mean in self.geomeans)
        return EXIT_NOT_DONE if self.problems and not failed else EXIT_FAILED

    def to_json(self) -> str:
        return msgspec.json.encode(self).decode()
