"""Each row's samples, put back in the order in which they ran."""

from collections import defaultdict
from typing import Literal, NamedTuple

from abreast.model.report import Report, Row, Turn
from abreast.model.run import Outcome, Series
from abreast.stats.ratios import median

# What the positions are: interleaved runs; pairs, if the series was measured in some rounds only; or each side's own
# processes, or repeats within one process, with nothing known of the order between the sides.
Kind = Literal["turns", "pairs", "processes", "repeats"]
Point = tuple[int, float]  # A place in the order of runs, and the value.


class RowSamples(NamedTuple):
    base: list[Point]
    head: list[Point]
    failed: list[int]
    kind: Kind


class SampleIndex:
    def __init__(self, report: Report) -> None:
        self._base = report.sides[0].name if report.sides else ""
        self._merged = len({row.testbed for row in report.rows}) > 1
        self._series: dict[object, list[tuple[str | None, Series]]] = defaultdict(list)
        self._testbeds: dict[str | None, dict[str | None, None]] = defaultdict(dict)  # By benchmark, in order.
        # A merged report has one run per side for each testbed in turn.
        for place, run in enumerate(report.runs if report.sides else []):
            side = report.sides[place % len(report.sides)].name
            for series in run.series:
                self._series[side, series.key].append((run.context.testbed, series))
                self._testbeds[series.benchmark][run.context.testbed] = None
        self._orders: dict[str | None, list[list[Turn]]] = defaultdict(list)  # By benchmark: one for each testbed.
        for turn in report.order:
            orders = self._orders[turn.benchmark]
            if not orders or turn.round < orders[-1][-1].round:
                orders.append([])
            orders[-1].append(turn)

    def of(self, row: Row) -> RowSamples | None:
        base, head = self._processes(row, self._base), self._processes(row, row.side)
        old, new = list(map(median, base)), list(map(median, head))
        if not old and not new:
            return None
        order = self._order(row)
        turns = [turn for turn in order if turn.side in (self._base, row.side) and not turn.discarded]
        old_places, new_places = (
            [place for place, turn in enumerate(turns) if turn.side == side and turn.outcome == Outcome.OK]
            for side in (self._base, row.side)
        )
        if (len(old_places), len(new_places)) == (len(old), len(new)):
            failed = [place for place, turn in enumerate(turns) if turn.outcome not in (Outcome.OK, Outcome.SKIPPED)]
            return RowSamples(
                [*zip(old_places, old, strict=True)], [*zip(new_places, new, strict=True)], failed, "turns"
            )
        if order and len(old) == len(new):
            return RowSamples([*enumerate(old)], [*enumerate(new)], [], "pairs")
        if are_repeats := max(len(old), len(new)) == 1:
            old, new = (side[0] if side else [] for side in (base, head))
        return RowSamples([*enumerate(old)], [*enumerate(new, len(old))], [], "repeats" if are_repeats else "processes")

    def _order(self, row: Row) -> list[Turn]:
        orders, testbeds = self._orders[row.benchmark], self._testbeds[row.benchmark]
        return dict(zip(testbeds, orders, strict=True)).get(row.testbed, []) if len(orders) == len(testbeds) else []

    def _processes(self, row: Row, side: str) -> list[list[float]]:
        found = self._series.get((side, (row.name, tuple(sorted(row.params.items())), row.metric)), [])
        own = [series for testbed, series in found if testbed == row.testbed or not self._merged]
        return [process for series in own[:1] if series.unit == row.unit for process in series.samples if process]
