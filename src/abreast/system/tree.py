"""Ending everything that a command started, and nothing else."""

import ctypes
import os
import signal
import sys
import time
from contextlib import suppress
from functools import cache

import psutil

_PR_SET_CHILD_SUBREAPER = 36
_GRACE = 0.5
_GIVE_UP = 3.0  # A process of another user's, or one stuck in a driver, cannot be killed.


@cache
def adopts_orphans() -> bool:
    """On Linux, makes this process the parent of orphaned descendants, so that not even a daemon slips away."""
    return sys.platform == "linux" and bool(ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0)


def _children() -> set[psutil.Process]:
    if sys.platform == "linux":
        try:  # Far quicker than listing every process, and usually enough.
            os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        except ChildProcessError:
            return set()
    return set(psutil.Process().children())


class Brood:
    """The processes that come to descend from this one after the Brood is made."""

    def __init__(self) -> None:
        self._follows_orphans = adopts_orphans()
        self._elders = _children()
        self._groups: list[int] = []
        self._reaped_elsewhere: set[int] = set()

    def add(self, pid: int) -> None:
        """Notes a child that leads its own group, and that the caller will wait for."""
        self._reaped_elsewhere.add(pid)
        if not self._follows_orphans:
            self._groups.append(pid)

    def end(self) -> None:
        started = time.monotonic()
        asked: set[psutil.Process] = set()
        first = True
        while True:
            waited = time.monotonic() - started
            # Those asked earlier are kept, because without adoption they are lost from view once orphaned.
            members = self._members() | {process for process in asked if _is_alive(process)}
            number = signal.SIGTERM if waited < _GRACE else signal.SIGKILL
            groups = self._signal_groups(number if first or number == signal.SIGKILL else 0)
            if not (members or groups) or waited > _GIVE_UP:
                return
            for process in members - asked if number == signal.SIGTERM else members:
                with suppress(psutil.Error):
                    process.send_signal(number)
            asked |= members
            first = False
            time.sleep(0.005)

    def _members(self) -> set[psutil.Process]:
        members = set()
        for child in _children() - self._elders:
            with suppress(psutil.Error, ChildProcessError):
                members |= {child, *child.children(recursive=True)}
                if child.pid not in self._reaped_elsewhere:
                    os.waitpid(child.pid, os.WNOHANG)
        return members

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
