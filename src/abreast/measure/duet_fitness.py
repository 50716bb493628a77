"""Whether CPU time on a shared core tells the truth about a benchmark."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean, stdev

from abreast.judge.benchmark import BASE
from abreast.machine.activity import SECONDS_BETWEEN_LOOKS, Activity
from abreast.model.run import Outcome, Series

MOST_WAITING = 0.1
_MOST_PARALLEL = 0.25
_LEAST_SEEN = 3 * SECONDS_BETWEEN_LOOKS  # Less than a few looks is no evidence.
_ON_THE_CLOCK = re.compile(r"/(?:manual_time|real_time|threads:)")  # In Google Benchmark's names.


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
