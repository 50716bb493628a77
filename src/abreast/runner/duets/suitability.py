"""Whether CPU time on a shared core tells the truth about a benchmark."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean, median, stdev
from typing import NamedTuple

from abreast.machine.activity import SECONDS_BETWEEN_LOOKS, Activity
from abreast.model.run import Outcome, Series, label
from abreast.sampling.benchmark import BASE

MOST_WAITING = 0.1
_MOST_PARALLEL = 0.25
_LEAST_SEEN = 3 * SECONDS_BETWEEN_LOOKS  # Less than a few looks is no evidence.
_ON_THE_CLOCK = re.compile(r"/(?:manual_time|real_time|threads:)")  # In Google Benchmark's names.


_MOST_MISSED = 0.1
_MOST_MISSED_IF_ROUGH = 0.25
_FEWEST_ROUNDS = 2
_WHERE = "where its CPU clock does not see: waiting, or in another process or thread"


_SECONDS_EACH = 0.001  # What one is taken to hide. Longer ones are seen.
_RUNS_IN_A_ROW = 3  # With the warm-up, or just after it: this must be known before any series is decided.
_FEWEST_MORE = 3  # Starting up takes one or two more at times.
_FEWEST_MORE_OF_A_SCRIPT = 10  # It waits a few times for each program that it runs.
_SHARE_MORE = 0.25  # A large count, as of a pipeline, varies by itself.
_FEWEST_IF_ON_BOTH = 20


class Fitness:
    """Gathers what was seen of a benchmark's runs. Each method returns why it is unfit, if it is."""

    def __init__(self, sides: Sequence[str], threshold: float) -> None:
        self._sides = sides
        self._threshold = threshold
        self._runs: dict[int, list[Activity]] = defaultdict(list)
        self._extra_waiting: dict[int, list[float]] = defaultdict(list)

    def alone(self, side: int, seen: Activity) -> str | None:
        """From a run that had every core. Pinned to one, most runtimes would start no threads."""
        if seen.parallel > max(_MOST_PARALLEL * seen.seen, _LEAST_SEEN):
            return f"it runs several threads or processes at once on {self._sides[side]}"
        return None

    def together(self, seen: Mapping[int, Activity], series: int) -> str | None:
        """A command that gives many `series` spends only a part of its time on each."""
        for side, activity in seen.items():
            self._runs[side].append(activity)
            if side != BASE and BASE in seen:
                self._extra_waiting[side].append(activity.waiting - seen[BASE].waiting)
        for side, runs in self._runs.items():
            # One run may have waited for a disk.
            usual = sorted(runs, key=lambda run: run.waiting)[:-1]
            waiting, computing = sum(run.waiting for run in usual), self._computing(usual, len(seen))
            if waiting > max(MOST_WAITING * (waiting + computing), _LEAST_SEEN):
                share = waiting / (waiting + computing)
                return f"it sleeps or waits for about {share:.0%} of its time on {self._sides[side]}"
            if sum(run.parallel > max(2 * _MOST_PARALLEL * run.seen, _LEAST_SEEN) for run in runs) > len(runs) / 2 > 1:
                return f"it runs several threads or processes at once on {self._sides[side]}"
        computing = self._computing(self._runs[BASE], len(seen)) / max(len(self._runs[BASE]), 1)
        for side, gaps in self._extra_waiting.items():
            if gap := _steady_gap(gaps, self._threshold / 2 * computing / max(series, 1)):
                more = f"{abs(gap) * 1000:.0f} ms {'more' if gap > 0 else 'less'}"
                return f"it sleeps or waits about {more} on {self._sides[side]} than on {self._sides[BASE]}"
        return None

    @staticmethod
    def _computing(runs: Sequence[Activity], players: int) -> float:
        return sum(run.seen - run.waiting for run in runs) / players


def _steady_gap(gaps: Sequence[float], least: float) -> float | None:
    usual = sorted(gaps, key=abs)[:-1]
    if len(usual) < 2:
        return None
    mean = fmean(usual)
    stands_out = abs(mean) > 2 * stdev(usual) / math.sqrt(len(usual)) and abs(sum(usual)) > _LEAST_SEEN
    return mean if stands_out and abs(mean) > least else None


def on_cpu_clock(series: Sequence[Series], file: Path | None) -> Sequence[Series] | None:
    """Those of a harness's series that sharing a core leaves true. None if a benchmark has only wall time."""
    if file and (timers := set(re.findall(rb'"timer": *"([^"]*)"', file.read_bytes()))):  # pytest-benchmark's.
        return series if timers <= {b"process_time", b"thread_time"} else None
    timed = {one.key[:2] for one in series if one.unit == "s" and "cpu" in one.metric.lower() and not one.secondary}
    kept = []
    for one in series:
        depends_on_clock = one.outcome == Outcome.OK and (one.unit in ("s", "") or one.unit.endswith("/s"))
        if depends_on_clock and (one.key[:2] not in timed or _ON_THE_CLOCK.search(one.name)):
            return None
        if one.unit != "s" or "cpu" in one.metric.lower():
            kept.append(one)
    return kept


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
