"""Starting one child, and learning exactly when and how it ended."""

import os
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from abreast.system.tree import adopts_orphans

# Linux charges a new program with the peak memory of the process that it replaced, which would be ours. So a small
# shell forks, and its fork becomes our child, waits for the word and is then replaced by the command. That also
# keeps the cost of forking Python out of the timing.
_STARTING_GATE = (
    '(read -r _abreast _ </proc/self/stat; echo "$_abreast" >&0; read -r _abreast && exec "$@" </dev/null); :'
)


class Exit(NamedTuple):
    code: int  # Negative for a signal.
    wall: float
    cpu: float
    peak_memory: int
    waits: int = 0  # How often it stopped to wait.


class Streams(NamedTuple):
    stdin: int
    stdout: int
    stderr: int


class Child:
    """Runs in a session of its own. `done` becomes readable once `exit` is set.

    On Linux a `timed` one is held just before its command starts, until it is released.
    """

    def __init__(
        self, argv: Sequence[str], cwd: Path | None, env: Mapping[str, str], streams: Streams, timed: bool
    ) -> None:
        self.exit: Exit | None = None
        self._popen: subprocess.Popen[bytes] | None = None
        self._gate: socket.socket | None = None
        if timed and adopts_orphans() and (parked := _park(argv, cwd, env, streams)):
            self.pid, self.group, self._gate = parked
        else:
            self._started = time.perf_counter()
            self._popen = _popen(argv, cwd, env, streams)
            self.pid = self.group = self._popen.pid
        self.done, done_writer = os.pipe()
        self._waiter = threading.Thread(target=self._wait, args=(done_writer,), daemon=True)

    def release(self) -> None:
        """Lets it start, and waits for it in the background."""
        if self._waiter.ident is None:
            self._waiter.start()

    def abandon(self) -> None:
        """If it is still held, it ends without running its command."""
        if self._waiter.ident is None and self._gate:
            self._gate.close()
        self.release()

    def close(self) -> None:
        self._waiter.join(1)
        os.close(self.done)

    def _wait(self, done_writer: int) -> None:
        if self._gate:
            with self._gate, suppress(OSError):
                self._started = time.perf_counter()
                self._gate.send(b"\n")
        _, status, usage = os.wait4(self.pid, 0)
        ended = time.perf_counter()
        code = os.waitstatus_to_exitcode(status)
        if self._popen:
            self._popen.returncode = code
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        self.exit = Exit(code, ended - self._started, usage.ru_utime + usage.ru_stime, peak, usage.ru_nvcsw)
        os.close(done_writer)


def _popen(argv: Sequence[str], cwd: Path | None, env: Mapping[str, str], streams: Streams) -> subprocess.Popen[bytes]:
    stdin, stdout, stderr = streams
    return subprocess.Popen(argv, cwd=cwd, env=env, stdin=stdin, stdout=stdout, stderr=stderr, start_new_session=True)


def _park(
    argv: Sequence[str], cwd: Path | None, env: Mapping[str, str], streams: Streams
) -> tuple[int, int, socket.socket] | None:
    ours, theirs = socket.socketpair()
    try:
        with theirs:
            shell = _popen(
                ["/bin/sh", "-c", _STARTING_GATE, "abreast", *argv], cwd, env, streams._replace(stdin=theirs.fileno())
            )
        answer = ours.recv(32)
        shell.kill()
        shell.wait()
        pid = int(answer)
        if os.waitpid(pid, os.WNOHANG) == (0, 0):
            return pid, shell.pid, ours
    except (OSError, ValueError):  # No /proc, or no such folder: the plain way will work, or will say why not.
        pass
    ours.close()
    return None
