"""A report's rows as a reader counts them: one finding for one slowdown, and those that matter first."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from msgspec import structs

from abreast.model.names import ShortNames
from abreast.model.report import Report, Row, Verdict
from abreast.model.run import CPU_TIME, UNNAMED_METRICS
from abreast.model.units import is_rate, is_speed

MOVED = (Verdict.REGRESSED, Verdict.IMPROVED)
_RANK = {verdict: rank for rank, verdict in enumerate(Verdict)}
_WORD_OR_COMMAND = re.compile(r"`[^`]*`|[^\s`]*[^\s`.,;:]")
_ALIKE = 1.5  # A judgement: a rate whose change is within this factor of a time's is the same finding.
_MOST_COMPARED = 8  # A case can have thousands of metrics, and its times come first.


def with_metric(name: str, metric: str) -> str:
    return name if metric in UNNAMED_METRICS else f"{name} ({metric})"


class Findings:
    """`rows` has every row of the report. One that only repeats or accompanies another of its case is secondary."""

    def __init__(self, report: Report, names: ShortNames | None = None) -> None:
        self.report = report
        self.names = names or ShortNames((row.name, row.params) for row in report.rows if not row.secondary)
        by_case = defaultdict(list)
        for row in report.rows:
            by_case[row.key[:2], row.testbed, row.side].append(row)
        lesser = {id(row) for own in by_case.values() if len(own) > 1 for row in _lesser(own)}
        rows = [structs.replace(row, secondary=True) if id(row) in lesser else row for row in report.rows]
        self.rows = sorted(rows, key=_importance)
        self.primary = [row for row in self.rows if not row.secondary]

    def name(self, row: Row) -> str:
        return self.names.of(row.name, row.params)

    def name_of_label(self, label: str) -> str:
        return self._names_by_label.get(label, label)

    def with_short_names(self, text: str) -> str:
        """Return a sentence with the short name in place of each label, except in commands."""
        return _WORD_OR_COMMAND.sub(lambda found: self.name_of_label(found[0]), text)

    @cached_property
    def _names_by_label(self) -> dict[str, str]:
        return {row.label: self.name(row) for row in self.primary}

    def title(self, row: Row) -> str:
        return with_metric(self.name(row), row.metric)

    @cached_property
    def undecided(self) -> list[Row]:
        """The rows that gate and could hide a slowdown past their limit, the widest first."""
        rows = (row for row in self.primary if row.verdict == Verdict.INCONCLUSIVE and row.gates and row.better)
        return sorted((row for row in rows if row.worst_case > (row.threshold or 0)), key=lambda row: -row.worst_case)

    @cached_property
    def broken(self) -> set[tuple[str | None, str]]:
        """The benchmarks that fail the gate by not working, each with its side."""
        return {(row.benchmark, row.side) for row in self.rows if row.fails and row.verdict == Verdict.BROKEN}

    @cached_property
    def has_compared(self) -> bool:
        return any(row.compared for row in self.rows)

    @cached_property
    def focus(self) -> Row | None:
        """The row to look into first, if there is cause to look into any."""
        failing = (row for row in self.primary if row.fails)
        worse = (row for row in self.primary if row.verdict in (Verdict.REGRESSED, Verdict.BROKEN))
        missed = (row for row in self.primary if row.verdict == Verdict.NOT_MEASURED)
        suspects = (row for row in self.primary if row.is_suspect)
        if any(mean.fails for mean in self.report.geomeans):  # Only the whole suite can show that again.
            return next(failing, None)
        unsettled = [] if self.report.passed else self.undecided
        return next(iter([*failing, *unsettled, *missed, *worse, *suspects]), None)


def _lesser(rows: Sequence[Row]) -> list[Row]:
    """Return the rows of one case that tell nothing new beside another."""
    kept: list[Row] = []
    lesser = []
    for row in sorted(rows, key=lambda row: (row.metric != "time", row.unit != "s", not is_speed(row.unit))):
        if not row.secondary and any(_adds_nothing(row, other) for other in kept[:_MOST_COMPARED]):
            lesser.append(row)
        elif not row.secondary:
            kept.append(row)
    return lesser


def _adds_nothing(row: Row, other: Row) -> bool:
    if row.verdict == Verdict.UNCHANGED and is_speed(other.unit) and not is_speed(row.unit):
        return True  # Such as Go's allocations.
    if (row.verdict, row.fails, row.accepted) != (other.verdict, other.fails, other.accepted):
        return False
    if not (row.compared or other.compared):
        return row.reason == other.reason  # One crash breaks all the metrics of its case.
    if not (other.unit == "s" and (row.metric == CPU_TIME or is_rate(row.unit))):
        return False
    if row.verdict == Verdict.INCONCLUSIVE:
        most = other.worst_case * (1 if row.gates else _ALIKE)  # What could hide in a row that gates is always said.
        return row.gates <= other.gates and row.worst_case <= most and not row.is_suspect
    sizes = abs(_slowdown(row)), abs(_slowdown(other))
    return row.verdict == Verdict.UNCHANGED or max(sizes) <= _ALIKE * min(sizes)


def _slowdown(row: Row) -> float:
    """Return the logarithm of how many times worse it is. A rate that halves is as bad as a time that doubles."""
    if row.change is None or row.change <= -1:
        return math.inf
    return math.log1p(row.change) * (-1 if row.better == "higher" else 1)


def _importance(row: Row) -> tuple[bool, bool, int, bool, float]:
    if row.verdict == Verdict.INCONCLUSIVE:
        is_minor, size = not row.is_suspect, row.worst_case
    else:
        is_minor, size = row.base == row.head == 0, abs(_slowdown(row)) if row.verdict in MOVED else 0
    return row.secondary, not row.fails, _RANK[row.verdict], is_minor, -size
