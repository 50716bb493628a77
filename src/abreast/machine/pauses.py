"""Noticing that a core has stood still, as when a hypervisor holds a virtual machine to its quota.

The kernel charges some of such a pause to the task that was running, so even CPU time is wrong then.
"""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from abreast.machine.activity import in_background
from abreast.system.spawn import schedule_of

# These are judgements.
MOST_RERUNS = 2  # For one sample. Where pauses are more common, they are no outliers.
_TICK_SECONDS = 0.015
_SHORTEST_PAUSE = 0.03  # Seconds. Waiting for the interpreter's lock makes a tick late by less.
_LEAST_SHARE = 0.05  # Of what was timed. A shorter pause is noise, and makes no outlier.


@dataclass
class Pause:
    seconds: float = 0.0  # Of the longest.
    watched: float = 0.0

    @property
    def matters(self) -> bool:
        return self.seconds > max(_SHORTEST_PAUSE, _LEAST_SHARE * self.watched)


@contextmanager
def watching_for_pause(core: int) -> Iterator[Pause]:
    """Run a timer on the core during the block. It is late by as long as the core stands still."""
    pause, started = Pause(), time.monotonic()

    def tick(ended: threading.Event) -> None:
        os.sched_setaffinity(0, [core])
        last, is_over = _time_less_queueing(), False
        while not is_over:
            is_over = ended.wait(_TICK_SECONDS)
            before, last = last, _time_less_queueing()
            pause.seconds = max(pause.seconds, last - before - _TICK_SECONDS)

    with in_background(tick):
        yield pause
    pause.watched = time.monotonic() - started


def _time_less_queueing() -> float:
    """Read a clock that stops while this thread waits for other tasks, which is load and no pause."""
    return time.monotonic() - schedule_of(threading.get_native_id())[1]
