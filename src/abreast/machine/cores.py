"""Which cores benchmarks may use."""

import math
import os
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

from abreast.errors import InputError
from abreast.machine.contention import cpu_quota


def allowed_cores() -> list[int]:
    """Return the cores that this process may use, or none where pinning is not supported, as on macOS."""
    return sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []


def cores_in(pin: str | int | list[int]) -> list[int]:
    """Parse a core, a list of cores, or text such as 2,4-7, and check that the cores are available."""
    text = ",".join(map(str, pin)) if isinstance(pin, list) else str(pin)
    spans = [re.fullmatch(r"\s*([0-9]{1,4})\s*(?:-\s*([0-9]{1,4})\s*)?", part) for part in text.split(",")]
    ranges = [range(int(span[1]), int(span[2] or span[1]) + 1) if span else range(0) for span in spans]
    if not all(ranges):
        raise InputError(f"cannot pin to {text!r}; write the cores as in 2,4-7")
    cores, allowed = sorted({core for one in ranges for core in one}), allowed_cores()
    if allowed and (lacking := [core for core in cores if core not in allowed]):
        raise InputError(f"cannot pin to core {lacking[0]}; this job may use {', '.join(map(str, allowed))}")
    return cores


def cores_for_duets(pinned: Collection[int]) -> list[int]:
    """Return as many cores as the CPU quota allows. Core 0 handles most interrupts, so it is the last choice."""
    cores = sorted(pinned or allowed_cores(), reverse=True)
    quota = cpu_quota()
    return cores[: max(1, math.floor(quota))] if quota else cores


@contextmanager
def pinned_to(cores: Collection[int], pid: int) -> Iterator[None]:
    with suppress(ProcessLookupError):
        os.sched_setaffinity(pid, cores)
    yield
