"""Choosing how long a case's processes run: briefly, but long enough to give the figures of a long run.

Every choice is made from all the sides together, and holds for all of them.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from abreast.runner.short.harness import AMOUNTS, RUNTIME_BYTES, Length, Purpose, Reading
from abreast.runner.short.processes import Target

# Four pairs of 5 ms come from trials on two shared cores, where they caught a 5% slowdown that whole runs missed.
_SECONDS, MOST_PAIRS = 0.005, 4
# The rest are judgements.
_WORK_PER_START = 0.5  # A process that is costly to start is timed for at least this share of that cost.
_SECONDS_OF_A_SAMPLE = 0.16  # On one side. Longer processes get fewer pairs.
_SET_UP_SHARE = 1 / 40  # Of the timed work, so that set-up alone cannot reach the default threshold.
_AMOUNT_SHARE, _AMOUNT_GAP = 0.1, 0.005  # The same for a figure such as B/op, and for the sides' difference in it.
_NOISE = 1.1  # By which an iteration may be slower in one process than in another, with no set-up to blame.
_RETRIES = 2  # Before processes are made longer, since one interruption can look like set-up.
_LONGEST_WAIT_FOR_A_CORE = 0.25  # Seconds. A start that is slower than this, and not by computing, waits for data.
_LEAST_SHARE = 0.01  # Of a trial's time that is taken to be in its iterations.
_MOST_INTERRUPTION = 4  # By which one side can look slower than another without being so.
_RAMP = 3  # A run by time is this many times as long as one by count, so that its warm-up does not end it.
_MOST_OVERRUN = 1.5  # By which a run by time is longer than it was asked to be.
_TINY_SECONDS = 1e-6
_MOST_ITERATIONS = 10**9  # As in Go, for a case that does nothing with them.


class Plan(NamedTuple):
    length: Length
    pairs: int
    start: float  # Seconds that a process costs besides its case; or in all, if the source sets the case's length.
    slowest: list[float]  # For each side, the longest time of an iteration in any trial.
    time: float = 0.0  # Of an iteration, in the longest trials.
    iterations: int = 0  # About those of a process, if the harness can be given their number.

    @property
    def needs_warm_up(self) -> bool:
        """Whether it is given a time all the same, since a number of iterations would time its warm-up."""
        return bool(self.iterations and not self.length.iterations)


def calibrate(targets: Sequence[Target], first: Mapping[str, float]) -> Plan:
    """Return the plan for one case on these sides. `first` has the user's metrics, as its first iteration gave them."""
    harness = targets[0].harness
    usual = [harness.usual_length(one.program, one.name) for one in targets]
    most = min(one.seconds or 0 for one in usual)
    if most and all(harness.can_count(one.program) for one in targets):
        # With more than one iteration, Go first calls the case untimed.
        few = 1 if first.get("time", 0) >= most / 2 else 2
        if all(_slowest(short := _trials(targets, Length(few)))):
            return _by_count(targets, short, few, most, [metric for metric in AMOUNTS if metric in first])
    elif most and all(_slowest(trials := _trials(targets, Length(seconds=_TINY_SECONDS)))):
        start = _start(trials, 1)
        # Two iterations' worth keeps a slow first iteration from ending the case.
        seconds = min(most, max(_SECONDS, start * _WORK_PER_START, 2 * _time(trials)))
        return Plan(Length(seconds=seconds), _pairs(seconds + start), start, _slowest(trials), _time(trials))
    trials = _trials(targets, Length())
    start = 0 if most else _start(trials, max(one.iterations or 0 for one in usual))
    return Plan(Length(), _pairs(min(trial.wall for trial in trials)), start, _slowest(trials))


def _by_count(targets: Sequence[Target], short: list[Reading], few: int, most: float, amounts: Sequence[str]) -> Plan:
    """Raise the count until the figures no longer depend on it, or the case takes as long as in a whole run."""
    start, count, long, slowest = _start(short, few), few, short, _slowest(short)
    wanted, retries = min(most, max(_SECONDS, start * _WORK_PER_START)), _RETRIES
    needed = max(4 * few, wanted / _time(long))
    while count < min(needed, _MOST_ITERATIONS) / 2 and count * _time(long) < most / 2:
        count = math.ceil(min(needed, most / _time(long), _MOST_ITERATIONS))
        long = _trials(targets, Length(count))
        needed = _past_set_up(short, few, long, count, amounts)
        while retries and needed * _time(long) > 2 * wanted and count * _time(long) > wanted / 2:
            short, retries = list(map(_least, short, _trials(targets, Length(few)))), retries - 1
            before, needed = needed, _past_set_up(short, few, long, count, amounts)
            retries *= needed < before / 2  # Set-up that shows twice is real.
        needed = max(needed, wanted / _time(long), targets[0].harness.least_count(long))
    slowest = list(map(max, slowest, _slowest(long)))
    if warm := _trial_by_time(targets, long, count, needed, most):
        seconds, time = warm
        return Plan(Length(seconds=seconds), _pairs(seconds + start), start, slowest, time, math.ceil(seconds / time))
    count = max(1, round(min(needed, most / _time(long), _MOST_ITERATIONS)))
    return Plan(Length(count), _pairs(count * _time(long) + start), start, slowest, _time(long), count)


def _trial_by_time(
    targets: Sequence[Target], counted: Sequence[Reading], count: int, needed: float, most: float
) -> tuple[float, float] | None:
    """Return the seconds to give the case and an iteration's time, if the trials of `count` included its warm-up."""
    is_cut_short = needed * _time(counted) > most > _time(counted)
    if not (is_cut_short or any(trial.value("allocated") * count > RUNTIME_BYTES for trial in counted)):
        return None
    seconds = most if is_cut_short else min(most, _RAMP * max(count, needed) * _time(counted))
    warm = _trials(targets, Length(seconds=seconds))
    sides = zip(counted, warm, strict=True)
    is_timed = any(_has_timed_warm_up(*two, count, seconds, by_time=is_cut_short) for two in sides)
    return (seconds, _time(warm)) if is_timed else None


def _has_timed_warm_up(counted: Reading, warm: Reading, count: int, seconds: float, *, by_time: bool) -> bool:
    """Return whether a run of `count` iterations includes work that a run of `seconds` leaves out.

    Given a time, a harness calls the case with ever more iterations, and reports the last call. The earlier ones fill
    pools and caches, which a single untimed iteration may not. The shorter run then allocates more in all.
    """
    warm_count = _MOST_OVERRUN * seconds / _time([warm])
    excess = count * counted.value("allocated") - warm_count * (warm.value("allocated") + 1)  # Go rounds down.
    return excess > RUNTIME_BYTES or (by_time and counted.value("time") > _NOISE * warm.value("time"))


def _past_set_up(
    short: Sequence[Reading], few: int, long: Sequence[Reading], many: int, amounts: Sequence[str]
) -> float:
    """Return the least count at which what is done once, but charged to the iterations, is negligible."""

    def parts(metric: str, noise: float = 1) -> list[tuple[float, float]]:
        """Return each side's fixed part, and its part for each iteration."""
        totals = [(few * one.value(metric), many * other.value(metric)) for one, other in zip(short, long, strict=True)]
        slopes = [max(0.0, (high - low) / max(1, many - few)) for low, high in totals]
        return [(max(0.0, low - few * each * noise), each) for (low, _), each in zip(totals, slopes, strict=True)]

    # If the fixed part is nearly all of both trials, the rest is not known yet, and is taken as small.
    least = _time(long) * _LEAST_SHARE
    counts = [fixed / (_SET_UP_SHARE * max(each, least)) for fixed, each in parts("time", _NOISE)]
    for metric in amounts:
        # If the sides agree on it, its fixed part misleads nobody.
        if any(len({trial.value(metric) for trial in trials}) > 1 for trials in (short, long)):
            fixed, each = zip(*parts(metric), strict=True)
            # Go rounds these down, so less than half of one does not show.
            counts.append(max(fixed) / max(_AMOUNT_SHARE * min(each), 0.5))
            counts.append((max(fixed) - min(fixed)) / max(_AMOUNT_GAP * min(each), 0.5))
    return max(counts)


def _trials(targets: Sequence[Target], length: Length) -> list[Reading]:
    return [target.read(length, Purpose.TRIAL) for target in targets]


def _least(one: Reading, other: Reading) -> Reading:
    lower = {metric: series for metric, series in other.series.items() if other.value(metric) < one.value(metric)}
    return one._replace(series=one.series | lower)


def _time(trials: Sequence[Reading]) -> float:
    """Return the time of an iteration: the quickest side's, unless another is slower than an interruption explains."""
    times = [trial.value("time") for trial in trials]
    return max(min(times), max(times) / _MOST_INTERRUPTION, 1e-18)


def _start(trials: Sequence[Reading], count: int) -> float:
    """Return the cost of a start on the quickest side, leaving out what a busy machine adds."""
    waits = [trial.wall - 2 * count * trial.value("time") for trial in trials]
    work = [trial.cpu - 2 * count * trial.value("time") for trial in trials]
    return max(0.0, min(waits) if min(waits) > _LONGEST_WAIT_FOR_A_CORE else min(*waits, *work))


def _slowest(trials: Sequence[Reading]) -> list[float]:
    return [trial.value("time") for trial in trials]


def _pairs(seconds: float) -> int:
    return max(1, min(MOST_PAIRS, round(_SECONDS_OF_A_SAMPLE / seconds)))
