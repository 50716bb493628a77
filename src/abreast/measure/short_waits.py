"""Waits that are too short to be seen by looking, such as a sleep or a join in a loop. The kernel counts each one."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from abreast.judge.benchmark import BASE
from abreast.measure.duet_fitness import MOST_WAITING

_SECONDS_EACH = 0.001  # What one is taken to hide. Longer ones are seen.
_RUNS_IN_A_ROW = 3  # With the warm-up, or just after it: this must be known before any series is decided.
_FEWEST_MORE = 3  # Starting up takes one or two more at times.
_FEWEST_MORE_OF_A_SCRIPT = 10  # It waits a few times for each program that it runs.
_SHARE_MORE = 0.25  # A large count, as of a pipeline, varies by itself.
_FEWEST_IF_ON_BOTH = 20


class Waits(NamedTuple):
    """In one run."""

    times: int
    cpu: float  # For each series that it gave.
    has_replaced_clock: bool  # The harness's wall time would have been judged, and is not.


class ShortWaits:
    def __init__(self, sides: Sequence[str], threshold: float) -> None:
        self._sides = sides
        self._threshold = threshold
        self._rounds: list[Mapping[int, Waits]] = []

    def add(self, runs: Mapping[int, Waits]) -> str | None:
        """Returns why the benchmark is unfit, if it is."""
        if len(self._rounds) > _RUNS_IN_A_ROW:
            return None
        self._rounds.append(runs)
        for head in runs.keys() - {BASE}:
            pairs = [(runs[BASE], runs[head]) for runs in self._rounds if BASE in runs and head in runs]
            if len(pairs) >= _RUNS_IN_A_ROW and (reason := self._fault_in(pairs[-_RUNS_IN_A_ROW:], head)):
                return reason
        return None

    def _fault_in(self, pairs: Sequence[tuple[Waits, Waits]], head: int) -> str | None:
        floor = _FEWEST_MORE if pairs[0][0].has_replaced_clock else _FEWEST_MORE_OF_A_SCRIPT
        for more, less, runs in ((head, BASE, [pair[::-1] for pair in pairs]), (BASE, head, pairs)):
            gaps = [one._replace(times=one.times - other.times) for one, other in runs]
            fewest = max(floor, *(round(_SHARE_MORE * other.times) for _, other in runs))
            if all(_could_hide(gap, self._threshold / 2, fewest) for gap in gaps):
                times = min(gap.times for gap in gaps)
                return f"it stops to wait {times} times more on {self._sides[more]} than on {self._sides[less]}"
        # As many waits on both sides may still be longer on one.
        if all(old.has_replaced_clock and _could_hide(old, MOST_WAITING, _FEWEST_IF_ON_BOTH) for old, _ in pairs):
            return f"it stops to wait {pairs[0][0].times} times in a run, which its CPU clock does not see"
        return None


def _could_hide(waits: Waits, share: float, fewest: int) -> bool:
    return waits.times >= fewest and waits.times * _SECONDS_EACH > share * waits.cpu
