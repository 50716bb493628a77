"""The ways in which adapters time a case. A process takes part in one case at a time."""

from __future__ import annotations

import math
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from . import heap, protocol

__tracebackhide__ = True  # For pytest.

_LONGEST_NAME = 2000  # abreast takes lines of 64 KiB.
_FEWEST_GROUPS = 5  # Of rounds. As many as abreast needs to estimate their spread.
_WALL_CLOCKS = (time.perf_counter, time.monotonic, time.time)

_Result = TypeVar("_Result")
_busy = threading.Lock()


def may_join() -> bool:
    """Return False inside a case, whose own calls of a timer are a part of it, and without abreast."""
    return not _busy.locked() and protocol.is_active()


@contextmanager
def children_left_out() -> Iterator[None]:
    """Keep the programs that are started in the block from joining."""
    address = os.environ.pop(protocol.ADDRESS, None)
    try:
        yield
    finally:
        if address:
            os.environ[protocol.ADDRESS] = address


@contextmanager
def passing_through() -> Iterator[bool]:
    """Keep all calls in the block from joining. Yield whether no other block does so already."""
    is_first = _busy.acquire(blocking=False)
    try:
        with children_left_out():
            yield is_first
    finally:
        if is_first:
            _busy.release()


def prepare(name: str) -> bool:
    return not may_join() or protocol.prepare(name[:_LONGEST_NAME])


def measure(name: str, batch: Callable[[int], float], **options: Any) -> list[float] | None:
    """As `protocol.measure`, but nothing that the batches call or start joins as well."""
    with passing_through() as is_first:
        if is_first and options.get("batches") != 1:  # A single batch may measure memory.
            heap.align_free_space()
        return protocol.measure(name[:_LONGEST_NAME], batch, **options) if is_first else None


def measure_rounds(name: str, one_round: Callable[[], float], rounds: int, is_wall_time: bool) -> list[float] | None:
    """Run exactly so many rounds, and return the seconds of one round for each batch.

    Many rounds are grouped, since the first after a turn of the other side finds the caches cold.
    """
    groups = min(rounds, max(_FEWEST_GROUPS, math.isqrt(rounds)))
    sizes = iter([(rounds + place) // groups for place in range(groups)])

    def batch(_: int) -> float:
        return median([one_round() for _ in range(next(sizes))])

    return measure(name, batch, is_wall_time=is_wall_time and groups == rounds, batches=groups, count=1)


def alone(name: str, action: Callable[[], _Result]) -> _Result:
    """Do what measures itself as a single batch, so that the other sides are stopped meanwhile."""
    results = []

    def batch(_: int) -> float:
        started = time.perf_counter()
        results.append(action())
        return time.perf_counter() - started

    measure(name, batch, is_wall_time=False, batches=1, count=1)
    return results[0] if results else action()


def is_wall_clock(timer: object) -> bool:
    return timer in _WALL_CLOCKS


def median(values: Sequence[float]) -> float:
    return quantile(values, 0.5)


def quantile(values: Sequence[float], share: float) -> float:
    ordered, place = sorted(values), share * (len(values) - 1)
    below, above = ordered[math.floor(place)], ordered[math.ceil(place)]
    return below + (above - below) * (place % 1)
