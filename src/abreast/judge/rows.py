"""What the rows of every report have in common, however the numbers were had."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from abreast.judge.policy import Policy, Terms
from abreast.model.report import Row, Verdict
from abreast.model.run import Outcome, Series

_RANK = {verdict: rank for rank, verdict in enumerate(Verdict)}


class State(NamedTuple):
    """How a series ended on one side. The outcome is None if that side does not have it."""

    outcome: Outcome | None
    reason: str | None = None
    known: bool = True

    @property
    def failed(self) -> bool:
        return self.outcome not in (None, Outcome.OK, Outcome.SKIPPED)


def blank_row(series: Series, terms: Terms, policy: Policy, side: str, benchmark: str | None) -> Row:
    return Row(
        name=series.name,
        params=dict(series.params),
        metric=series.metric,
        side=side,
        unit=series.unit,
        better=terms.better,
        threshold=terms.threshold,
        gates=terms.counts and policy.gate.enabled,
        secondary=terms.secondary,
        benchmark=benchmark,
        verdict=Verdict.NOT_MEASURED,
    )


def one_sided_verdict(old: State, new: State, *, gone: str) -> tuple[Verdict, str | None]:
    """For a series that has a number on one side at most."""
    if new.failed:
        return (Verdict.STILL_BROKEN if old.failed else Verdict.BROKEN), new.reason
    if Outcome.SKIPPED in (old.outcome, new.outcome):
        return Verdict.SKIPPED, new.reason or f"on base: {old.reason}"
    if new.outcome is None:
        return Verdict.REMOVED, gone
    return (Verdict.FIXED, f"on base: {old.reason}") if old.failed else (Verdict.NEW, old.reason)


def other_quantity(*sides: Series | Row) -> str:
    old, new = ((one.unit or "no unit") + (f" ({one.better} is better)" if one.better else "") for one in sides)
    return f"base gives {old} and head gives {new}"


def with_changed_quantities(rows: Iterable[Row]) -> list[Row]:
    """A metric is often named after its unit, so a change of quantity looks like one series going and one coming."""
    by_case = defaultdict(list)
    for row in rows:
        by_case[row.label].append(row)
    kept = []
    for own in by_case.values():
        by_verdict = {row.verdict: row for row in own}
        gone, new = by_verdict.get(Verdict.REMOVED), by_verdict.get(Verdict.NEW)
        if len(own) == 2 and gone and new and gone.unit != new.unit:
            gone.verdict, gone.head_outcome, gone.reason = Verdict.INCOMPARABLE, Outcome.OK, other_quantity(gone, new)
            kept.append(gone)
        else:
            kept += own
    return kept


def withhold_if_unfounded(row: Row) -> None:
    """For a row whose numbers were compared."""
    if row.better is None:
        row.gates = False
        if row.verdict in (Verdict.REGRESSED, Verdict.IMPROVED):
            row.verdict, row.reason = Verdict.INCONCLUSIVE, "it changed, but which way is better is not known"
    elif row.unit == "s" and (row.head or 0) < 0 < (row.base or 0):
        row.verdict, row.reason = Verdict.BROKEN, "it reported a negative time"
    elif row.unit == "s" and row.head == 0:
        row.verdict, row.pairs_to_settle = Verdict.INCONCLUSIVE, None
        row.reason = "it takes no time at all: measure more work, or print more digits"


def worst_first(row: Row) -> tuple[bool, int, float]:
    if row.verdict not in (Verdict.REGRESSED, Verdict.IMPROVED):
        return row.secondary, _RANK[row.verdict], 0.0
    return row.secondary, _RANK[row.verdict], -(float("inf") if row.change is None else abs(row.change))


def tidy(change: float) -> float:
    """So that 80 / 64 - 1 and 21 / 30 - 1 both read as they would on paper."""
    return round(change, 14)
