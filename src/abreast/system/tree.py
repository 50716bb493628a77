"""Terminating every process that a command started, and no other."""

import ctypes
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache

import psutil

_PR_SET_CHILD_SUBREAPER = 36
# Both are judgements.
_SECONDS_BEFORE_KILL = 0.5
_SECONDS_BEFORE_GIVING_UP = 3.0  # Another user's process, or one stuck in a driver, cannot be killed.

_this_thread = threading.local()


@contextmanager
def process_groups_only() -> Iterator[None]:
    """Make this thread's ProcessTrees track process groups only, because other threads run commands at the same time.

    A daemon that leaves its group is left to a ProcessTree that was made before the threads began.
    """
    _this_thread.process_groups_only = True
    try:
        yield
    finally:
        _this_thread.process_groups_only = False


@cache
def adopts_orphans() -> bool:
    """On Linux, make this process the subreaper, so that it adopts daemons too. Return whether that succeeded."""
    return sys.platform == "linux" and bool(ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0)


def _children() -> set[psutil.Process]:
    if sys.platform == "linux":
        try:  # Far quicker than listing every process, and usually enough.
            os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        except ChildProcessError:
            return set()
    return set(psutil.Process().children())


class ProcessTree:
    """The descendants of this process that start after the ProcessTree is created."""

    def __init__(self) -> None:
        self._process_groups_only = getattr(_this_thread, "process_groups_only", False)
        self._follows_orphans = adopts_orphans() and not self._process_groups_only
        self._earlier_children = set() if self._process_groups_only else _children()
        self._groups: list[int] = []
        self._reaped_elsewhere: set[int] = set()

    def add(self, pid: int, group: int) -> None:
        """Register a child that has its own process group, and that the caller will wait for."""
        self._reaped_elsewhere.add(pid)
        if not self._follows_orphans:
            self._groups.append(group)

    def end(self) -> None:
        started = time.monotonic()
        signalled: set[psutil.Process] = set()
        first = True
        while True:
            waited = time.monotonic() - started
            # Without adoption an orphan is no longer a descendant, so processes that were signalled earlier are kept.
            members = self._members() | {process for process in signalled if _is_alive(process)}
            number = signal.SIGTERM if waited < _SECONDS_BEFORE_KILL else signal.SIGKILL
            groups = self._signal_groups(number if first or number == signal.SIGKILL else 0)
            if not (members or groups) or waited > _SECONDS_BEFORE_GIVING_UP:
                return
            for process in members - signalled if number == signal.SIGTERM else members:
                with suppress(psutil.Error):
                    process.send_signal(number)
            signalled |= members
            first = False
            time.sleep(0.005)

    def _members(self) -> set[psutil.Process]:
        members: set[psutil.Process] = set()
        if self._process_groups_only:
            self._reap_groups()
            return members
        for child in _children() - self._earlier_children:
            with suppress(psutil.Error, ChildProcessError):
                members |= {child, *child.children(recursive=True)}
                if child.pid not in self._reaped_elsewhere:
                    os.waitpid(child.pid, os.WNOHANG)
        return members

    def _reap_groups(self) -> None:
        """Reap adopted orphans, since a zombie keeps its process group in existence."""
        for group in self._groups if adopts_orphans() else ():
            with suppress(ChildProcessError):
                while dead := os.waitid(os.P_PGID, group, os.WEXITED | os.WNOHANG | os.WNOWAIT):
                    if dead.si_pid in self._reaped_elsewhere:
                        break
                    os.waitpid(dead.si_pid, 0)

    def _signal_groups(self, number: int) -> bool:
        for group in list(self._groups):
            try:
                os.killpg(group, number)
            except OSError:
                self._groups.remove(group)
        return bool(self._groups)


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
