"""Copied beside each side as a pytest plugin, so it runs in the benchmark's Python, whatever its version.

It logs how much of each benchmark's time the process timer misses.
"""

import functools
import importlib
import json
import os
import resource
import time
from collections.abc import Callable
from typing import Any


def _run_queue_seconds() -> float:
    """Return this thread's total time in the run queue."""
    try:
        with open("/proc/thread-self/schedstat", "rb") as file:
            return int(file.read().split()[1]) / 1e9
    except (OSError, ValueError, IndexError):
        return 0.0


def _totals() -> "tuple[float, float, int]":
    blocked = resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw
    return time.perf_counter() - _run_queue_seconds(), time.process_time(), blocked


def _logged(method: "Callable[..., Any]", log: str) -> "Callable[..., Any]":
    @functools.wraps(method)
    def wrapper(*args: Any, **options: Any) -> Any:
        __tracebackhide__ = True
        before = _totals()
        result = method(*args, **options)
        after = _totals()
        wall, cpu, blocked = (after[place] - before[place] for place in range(3))
        # If it never blocked, what is missing was stolen by the hypervisor.
        missed = max(0.0, 1 - cpu / wall) if blocked and wall > 0 else 0.0
        with open(log, "a", encoding="ascii") as file:
            file.write(json.dumps([args[0].fullname, missed]) + "\n")
        return result

    return wrapper


def pytest_configure() -> None:
    # Removed, so that a pytest which a benchmark starts adds nothing.
    log = os.environ.pop("ABREAST_PYTEST_NOTES", None)
    if log:
        fixture = importlib.import_module("pytest_benchmark.fixture").BenchmarkFixture
        for name in ("__call__", "pedantic"):
            setattr(fixture, name, _logged(getattr(fixture, name), log))
