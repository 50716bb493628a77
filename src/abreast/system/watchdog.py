"""A process that cleans up after abreast if that is killed.

It is a shell that sleeps on a pipe, so it takes no time from a benchmark. When abreast ends, the pipe closes. If
anything is still on the list that the two share, the shell becomes `abreast.system.after_kill`.
"""

import json
import os
import random
import resource
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

# The pipe is stdin and the list is stdout. In the background, it is no child of abreast's, and so outlives a kill of
# all of those.
_SCRIPT = 'exec 3<&0 4<&1 >/dev/null 2>&1; (read -r _ <&3; read -r list <&4; [ -z "$list" ] || exec "$@" <&4) &'
_RLIMIT_LOCKS = 10  # Not in `resource`. Linux has not enforced it since 2.4.25.
_MARKS = (2**61, 2**62)  # Far above any limit that a person would set.

_lock = threading.RLock()


class _Watchdog:
    def __init__(self) -> None:
        self.mark = random.SystemRandom().randrange(*_MARKS)
        self.entries: dict[object, object] = {}
        self._list = _private_file()
        reader, self._pipe = os.pipe()
        cleaner = [sys.executable, "-P", "-m", "abreast.system.after_kill", str(self.mark)]
        argv = ["/bin/sh", "-c", _SCRIPT, "watchdog", *cleaner]
        # With a mark of its own, so that it can finish when the processes of this job or of an outer one are ended.
        with _with_mark(self.mark + 1), suppress(OSError):
            subprocess.call(argv, cwd="/", stdin=reader, stdout=self._list, start_new_session=True)
        os.close(reader)

    def save(self) -> None:
        """Write the list as the file's first line, in one call."""
        line = json.dumps(list(self.entries.values())) if self.entries else ""
        with suppress(OSError):  # A full disk must not keep a command from being ended.
            os.pwrite(self._list, f"{line}\n".encode(), 0)

    def close(self) -> None:
        os.close(self._pipe)
        os.close(self._list)


@cache
def _watchdog() -> _Watchdog:
    return _Watchdog()


def _forget() -> None:
    """In a fork, let go of the parent's watchdog, which would otherwise wait for the fork too."""
    if _watchdog.cache_info().currsize:
        _watchdog().close()
        _watchdog.cache_clear()


os.register_at_fork(after_in_child=_forget)


def watch(key: object, groups: Sequence[int] = ()) -> None:
    """Have all marked processes, and those in the groups, ended if abreast is killed before `release(key)`."""
    _put(key, {"groups": list(groups)})


def run_if_killed(key: object, argv: Sequence[str], cwd: Path, env: Mapping[str, str]) -> None:
    """Have the command run if abreast is killed before `release(key)`."""
    _put(key, {"argv": list(argv), "cwd": str(cwd), "env": dict(env)})


def release(key: object) -> None:
    with _lock:
        if _watchdog().entries.pop(key, None):
            _watchdog().save()


def own_mark() -> int:
    with _lock:
        return _watchdog().mark


@contextmanager
def marking() -> Iterator[None]:
    """Mark the processes that are started inside the block, and all their descendants."""
    with _lock, _with_mark(own_mark()):
        yield


def mark_of(pid: int) -> int | None:
    with suppress(OSError, ValueError, IndexError):
        return int(Path(f"/proc/{pid}/limits").read_text().partition("Max file locks")[2].split()[0])
    return None


def _put(key: object, entry: object) -> None:
    with _lock:
        _watchdog().entries[key] = entry
        _watchdog().save()


@contextmanager
def _with_mark(mark: int) -> Iterator[None]:
    """On Linux, set an unused limit to the mark. A daemon keeps that, unlike its session, variables and open files."""
    before = resource.getrlimit(_RLIMIT_LOCKS) if sys.platform == "linux" else None
    if before is None or before[1] != resource.RLIM_INFINITY:
        yield
        return
    resource.setrlimit(_RLIMIT_LOCKS, (mark, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(_RLIMIT_LOCKS, before)


def _private_file() -> int:
    """Open a file without a name. It will hold commands' variables, so it is kept off the disk where possible."""
    if sys.platform == "linux":
        with suppress(AttributeError, OSError):
            return os.memfd_create("abreast")
    with tempfile.TemporaryFile() as file:
        return os.dup(file.fileno())
