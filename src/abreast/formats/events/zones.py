"""Pairing an event log's begins and ends. It works on arrays, because such logs have millions of rows."""

import math
from array import array
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from abreast.formats.collector import Collector
from abreast.model.patterns import matches

MOST_DURATIONS_KEPT = 500_000  # Beyond this, durations are subsampled. A judgement.

_Integers = NDArray[np.int64]


class Zone(NamedTuple):
    name: str
    params: dict[str, str]
    chip: dict[str, str]
    events: "array[int]"  # Twice the time, plus one for an end.
    launches: "array[int]"


class Unpaired(Exception):
    def __init__(self, fault: str, zone: Zone, time: int) -> None:
        super().__init__(fault)
        self.zone = zone
        self.time = time


class _Intervals(NamedTuple):
    launch: _Integers
    begin: _Integers
    end: _Integers


def report_zones(zones: list[Zone], spans: Mapping[str, str], mhz: float | None, results: Collector) -> None:
    every = math.ceil(sum(len(zone.events) for zone in zones) / 2 / MOST_DURATIONS_KEPT)

    def add(name: str, params: dict[str, str], intervals: _Intervals, average: Callable[[_Integers], Any]) -> None:
        durations = (intervals.end - intervals.begin)[np.argsort(intervals.begin, kind="stable")]
        kept, headline = durations[::every].astype(float), float(average(durations))
        if not mhz:
            results.add(name, kept.tolist(), params=params, headline=headline)
            return
        results.add(name, kept.tolist(), params=params, metric="cycles", unit="cycles", headline=headline)
        results.add(name, (kept / (mhz * 1e6)).tolist(), params=params, unit="s", headline=headline / (mhz * 1e6))

    span_parts: dict[tuple[str, tuple[tuple[str, str], ...]], list[_Intervals]] = {}
    for zone in zones:
        intervals = _paired(zone)
        del zone.events[:], zone.launches[:]
        add(zone.name, zone.params, intervals, np.median)
        for span in (span for span, pattern in spans.items() if matches(pattern, zone.name)):
            # Chips do not share a clock, so each has its own spans.
            parts = span_parts.setdefault((span, tuple(zone.chip.items())), [])
            parts.append(_by_launch(intervals))
            if sum(len(part.launch) for part in parts[1:]) > len(parts[0].launch):
                parts[:] = [_spans_of(parts)]
    for (span, chip), parts in span_parts.items():
        add(span, dict(chip), _spans_of(parts), np.mean)


def _paired(zone: Zone) -> _Intervals:
    """Pair a zone's begins and ends, in order of launch and then of time."""
    events, launch = np.array(zone.events, dtype=np.int64), np.array(zone.launches, dtype=np.int64)
    order = np.lexsort((events, launch))
    events, launch = events[order], launch[order]
    is_end = (events & 1).astype(bool)
    begin, end = events[~is_end] >> 1, events[is_end] >> 1
    are_paired = len(begin) == len(end) and (launch[is_end] == launch[~is_end]).all() and (begin <= end).all()
    if are_paired and ((end[:-1] <= begin[1:]) | (np.diff(launch[is_end]) != 0)).all():
        return _Intervals(launch[is_end], begin, end)

    # The zone is nested in itself, or is incomplete. At one instant, an end closes what is open before another opens.
    order = np.lexsort((~is_end, events >> 1, launch))
    found: list[tuple[int, int, int]] = []
    still_open: list[tuple[int, int]] = []
    early = None
    for own, event in zip(launch[order].tolist(), events[order].tolist(), strict=True):
        time = event >> 1
        if still_open and still_open[-1][0] != own:
            break
        if early is not None and (event & 1 or time != early):
            break
        if early is not None:
            found.append((own, time, time))
            early = None
        elif not event & 1:
            still_open.append((own, time))
        elif still_open:
            found.append((*still_open.pop(), time))
        else:
            early = time
    if early is not None:
        raise Unpaired("ends without having begun", zone, early)
    if still_open:
        raise Unpaired("never ends", zone, still_open[0][1])
    return _Intervals(*np.array(sorted(found), dtype=np.int64).T)


def _by_launch(intervals: _Intervals) -> _Intervals:
    """Give each launch its own number. Older logs reuse one, so a zone's n-th occurrence counts as its n-th launch."""
    repeat = np.arange(len(intervals.launch)) - np.searchsorted(intervals.launch, intervals.launch)
    return intervals._replace(launch=(intervals.launch << 32) + repeat)


def _spans_of(parts: list[_Intervals]) -> _Intervals:
    launch, begin, end = (np.concatenate(column) for column in zip(*parts, strict=True))
    order = np.argsort(launch, kind="stable")
    launches, starts = np.unique(launch[order], return_index=True)
    return _Intervals(launches, np.minimum.reduceat(begin[order], starts), np.maximum.reduceat(end[order], starts))
