"""Whether a command computes on one thread, waits, or runs several, from looks at the state of its tasks.

Wall time against CPU time cannot tell: on a busy core, and in a duet always, a process is ready but not running.
"""

import os
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

SECONDS_BETWEEN_LOOKS = 0.005
_LOOKS_BEFORE_SLOWING = 200
_MOST_NEW_IDS = 300


@dataclass
class Activity:
    """In seconds on the clock."""

    seen: float = 0.0
    waiting: float = 0.0  # No task was ready to run.
    parallel: float = 0.0  # Several were.
    ready: dict[int, float] = field(default_factory=dict)  # By task.

    @property
    def aside(self) -> float:
        """For how long tasks other than the busiest were ready."""
        return sum(self.ready.values()) - max(self.ready.values(), default=0)


class _Tasks:
    """The threads and processes that come from one process. New ones are found by the ids given out since."""

    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._session = b""
        self._files: dict[int, int] = {}
        self._count = 0
        self._last_id = pid
        self._consider([pid])

    def close(self) -> None:
        for file in self._files.values():
            os.close(file)

    def ready(self) -> list[int] | None:
        """Those that could run now. None once the command has ended."""
        self._consider(self._new_ids())
        states = {}
        for task, file in list(self._files.items()):
            try:
                states[task] = _fields(file)[0]
            except (OSError, IndexError):
                os.close(self._files.pop(task))
        ready = [task for task, state in states.items() if state == b"R"]
        if not ready and (len(states) < self._count or self._has_dying(states)):
            ready = [self._pid]  # One task is handing over to the next.
        self._count = len(states)
        return ready if states.get(self._pid, b"Z") not in b"ZX" else None

    def _has_dying(self, states: dict[int, bytes]) -> bool:
        dying = [task for task, state in states.items() if state in b"ZX"]
        for task in dying:
            os.close(self._files.pop(task))
        return bool(dying)

    def _new_ids(self) -> Iterable[int]:
        before, self._last_id = self._last_id, _last_id()
        if self._last_id and 0 <= self._last_id - before <= _MOST_NEW_IDS:
            return range(before, self._last_id + 1)  # The last one again: it may not have been there yet.
        found: list[int] = []
        for name in filter(str.isdigit, os.listdir("/proc")):  # noqa: PTH208
            with suppress(OSError):
                if os.getsid(int(name)) == int(self._session or -1):
                    found += map(int, os.listdir(f"/proc/{name}/task"))  # noqa: PTH208
        return found

    def _consider(self, ids: Iterable[int]) -> None:
        for task in ids:
            if task in self._files:
                continue
            with suppress(OSError):
                file = os.open(f"/proc/{task}/task/{task}/stat", os.O_RDONLY)
                with suppress(OSError, ValueError):
                    _, parent, _, session, *_ = _fields(file)
                    self._session = self._session or session
                    if session == self._session or int(parent) in self._files:
                        self._files[task] = file
                if task not in self._files:
                    os.close(file)


def _fields(file: int) -> list[bytes]:
    """From the state on. The name before it may hold anything."""
    return os.pread(file, 128, 0).rpartition(b")")[2].split()


def _last_id() -> int:
    with suppress(OSError, ValueError, IndexError), open("/proc/loadavg", "rb", buffering=0) as file:  # noqa: PTH123
        return int(file.read(128).split()[4])
    return 0


@contextmanager
def observed(activity: Activity, pid: int) -> Iterator[None]:
    ended = threading.Event()
    tasks = _Tasks(pid)

    def look() -> None:
        last, looks = time.monotonic(), 0
        while not ended.wait(SECONDS_BETWEEN_LOOKS * (1 + min(9, looks // _LOOKS_BEFORE_SLOWING))):
            if (ready := tasks.ready()) is None:
                return
            now = time.monotonic()
            # The first look may come before the command has been let go.
            activity.waiting += (now - last) * (not ready and looks > 0)
            activity.parallel += (now - last) * (len(ready) > 1)
            for task in ready:
                activity.ready[task] = activity.ready.get(task, 0.0) + now - last
            activity.seen += now - last
            last, looks = now, looks + 1

    looker = threading.Thread(target=look, daemon=True)
    looker.start()
    try:
        yield
    finally:
        ended.set()
        looker.join()
        tasks.close()
