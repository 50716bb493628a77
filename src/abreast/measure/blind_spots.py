"""Whether the CPU clock that a duet has put in place of a harness's wall clock misses part of the work.

Such a clock sees one process, or one thread. Work that is moved to a child would read as a gain.
"""

from collections.abc import Mapping, Sequence
from statistics import median
from typing import NamedTuple

from abreast.judge.benchmark import BASE
from abreast.machine.activity import SECONDS_BETWEEN_LOOKS, Activity
from abreast.model.run import Series, label

_MOST_MISSED = 0.1
_MOST_MISSED_IF_ROUGH = 0.25
_FEWEST_ROUNDS = 2
_WHERE = "where its CPU clock does not see: waiting, or in another process or thread"


class Missed(NamedTuple):
    """In one run."""

    shares: Mapping[str, float]  # Of each series' time.
    aside: float | None = None  # Where the shares are only rough: CPU seconds outside the busiest task.
    cpu: float = 0.0


def missed_between_clocks(series: Sequence[Series], activity: Activity, cpu: float) -> Missed | None:
    """For a harness that gives both clocks. `cpu` is the whole run's, which tells how much of a core it had."""
    timed = [one for one in series if one.unit == "s" and one.value]
    on_cpu = {one.key[:2]: one.value or 0 for one in timed if one.metric == "cpu_time"}
    stretch = max(1.0, (activity.seen - activity.waiting) / cpu) if cpu else 1.0
    shares = {
        label(one.name, one.params): 1 - stretch * on_cpu[one.key[:2]] / one.value
        for one in timed
        if one.value and one.metric == "time" and one.key[:2] in on_cpu
    }
    return Missed(shares, activity.aside / stretch, cpu) if shares else None


class BlindSpots:
    """Any one run may have waited for a disk. So the warm-up, which ran alone, and the duets must agree."""

    def __init__(self, sides: Sequence[str], threshold: float) -> None:
        self._sides = sides
        self._threshold = threshold
        self._warm_up: Mapping[int, Missed] = {}
        self._rounds: list[Mapping[int, Missed]] = []

    def alone(self, runs: Mapping[int, Missed]) -> None:
        self._warm_up = runs

    def together(self, runs: Mapping[int, Missed]) -> str | None:
        """Returns why the benchmark is unfit, if it is."""
        self._rounds.append(runs)
        if len(self._rounds) < _FEWEST_ROUNDS:
            return None
        for side, first in self._warm_up.items():
            if reason := self._much_missed(side, first) or (side != BASE and self._unevenly_missed(side, first)):
                return reason
        return None

    def _much_missed(self, side: int, first: Missed) -> str | None:
        most = _MOST_MISSED if first.aside is None else _MOST_MISSED_IF_ROUGH
        for name in (name for name, share in first.shares.items() if share > most):
            later = [runs[side].shares[name] for runs in self._rounds if side in runs and name in runs[side].shares]
            if len(later) >= _FEWEST_ROUNDS and median(later) > most:
                return f"{name} spends about {first.shares[name]:.0%} of its time on {self._sides[side]} {_WHERE}"
        return None

    def _unevenly_missed(self, head: int, first: Missed) -> str | None:
        pairs = [(runs[BASE], runs[head]) for runs in (self._warm_up, *self._rounds) if BASE in runs and head in runs]
        least = self._threshold / 2
        if first.aside is not None:
            least = max(least * first.cpu / len(first.shares), 2 * SECONDS_BETWEEN_LOOKS)
            gaps = {"it": [(new.aside or 0) - (old.aside or 0) for old, new in pairs]}
        else:
            gaps = {
                name: [new[name] - old[name] for (old, *_), (new, *_) in pairs if name in old and name in new]
                for name in first.shares
            }
        for name, own in gaps.items():
            if len(own) > _FEWEST_ROUNDS and (min(own) > least or max(own) < -least):
                more, less = (self._sides[side] for side in ((head, BASE) if own[0] > 0 else (BASE, head)))
                return f"{name} spends more time on {more} than on {less} {_WHERE}"
        return None
