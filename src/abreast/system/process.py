"""The one function that runs a command."""

import math
import os
import selectors
import signal
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path
from typing import BinaryIO, NamedTuple

from abreast.errors import OutOfTime
from abreast.system import signals
from abreast.system.secrets import masked
from abreast.system.spawn import Child, Exit
from abreast.system.tree import ProcessTree

Sink = Callable[[bytes], object]
# Entered with the process's id just before a timed command starts, and left once it has ended.
ProcessHook = Callable[[int], AbstractContextManager[object]]

TAIL_BYTES = 16 * 1024
_KEPT = 2 * TAIL_BYTES  # The tail is masked before it is cut to size, so that it cannot start inside a secret.
NOT_FOUND = 127
# These, and the size of the tail, are judgements.
_CHUNK = 1 << 16
_POLL_SECONDS = 0.05
_CLEANUP_AFTER_SIGNAL = 5.0


class Finished(NamedTuple):
    exit: Exit
    timed_out: bool
    tail: str  # The end of what it printed, on either stream.

    @property
    def ok(self) -> bool:
        return self.exit.code == 0 and not self.timed_out

    @property
    def ending(self) -> str:
        code = self.exit.code
        if self.timed_out:
            return f"timed out after {self.exit.wall:.3g} s" if self.exit.wall < 999 else "timed out"
        if code < 0:
            return f"was killed by signal {-code} ({signal.strsignal(-code)})"
        return f"exited with {code}" + (" (command not found)" if code == NOT_FOUND else "")

    @property
    def last_line(self) -> str:
        return self.tail.strip().rpartition("\n")[2][:200]


def run(
    argv: Sequence[str],
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    stdin: bytes | Path = b"",
    stdout: Sink | None = None,
    stderr: Sink | None = None,
    timeout: float | None = None,
    deadline: float | None = None,
    timed: bool = False,
    cleanup: bool = False,
    leave_to: ProcessTree | None = None,
    hooks: Sequence[ProcessHook] = (),
) -> Finished:
    """Run a command to completion, and then terminate any process that it left running.

    A signal raises Interrupted, and the `deadline` (by time.monotonic) raises OutOfTime. A `cleanup` command runs
    even after a signal, for a few seconds. With `leave_to`, what it leaves running lives until that tree is ended.
    """
    if not cleanup:
        signals.check()
    output = _Output(stdout, stderr)
    with ExitStack() as stack:
        source = stack.enter_context(_stdin_file(stdin))
        tree = leave_to or ProcessTree()
        with ExitStack() as writers:
            # A server that is left running needs somewhere to write after we have stopped reading.
            out, err = output.through_file(stack) if leave_to else output.through_pipes(stack, writers)
            try:
                child = Child(argv, cwd, os.environ if env is None else env, (source.fileno(), out, err), timed)
            except (OSError, ValueError) as error:
                if not leave_to:
                    tree.end()
                return Finished(Exit(NOT_FOUND, 0, 0, 0), False, f"cannot start {argv[0]}: {error}")
        stack.callback(child.close)
        tree.add(child.pid, child.group)
        try:
            with ExitStack() as entered:
                for hook in hooks:
                    entered.enter_context(hook(child.pid))
                in_time = _wait(child, output, timeout, deadline, cleanup=cleanup)
        finally:
            child.abandon()
            if not leave_to or child.exit is None:
                tree.end()
        output.drain()
    if in_time and child.exit:
        return Finished(child.exit, False, output.tail)
    return Finished(Exit(-signal.SIGKILL, timeout or _CLEANUP_AFTER_SIGNAL, 0, 0), True, output.tail)


def _stdin_file(content: bytes | Path) -> BinaryIO:
    if isinstance(content, Path) or not content:
        return (content or Path(os.devnull)).open("rb")
    file = tempfile.TemporaryFile()  # noqa: SIM115
    file.write(content)
    file.seek(0)
    return file


class _Output:
    """Passes each output stream to its sink as it arrives, and keeps only the tail."""

    def __init__(self, stdout: Sink | None, stderr: Sink | None) -> None:
        self._wanted = (stdout, stderr)
        self.sinks: dict[int, Sink | None] = {}
        self._file: int | None = None
        self._tail = b""

    def through_pipes(self, readers: ExitStack, writers: ExitStack) -> list[int]:
        ends = []
        for sink in self._wanted:
            reader, writer = os.pipe()
            readers.callback(os.close, reader)
            writers.callback(os.close, writer)
            os.set_blocking(reader, False)
            self.sinks[reader] = sink
            ends.append(writer)
        return ends

    def through_file(self, stack: ExitStack) -> list[int]:
        self._file = stack.enter_context(tempfile.TemporaryFile()).fileno()  # noqa: SIM115
        return [self._file, self._file]

    def read(self, reader: int) -> bool:
        try:
            chunk = os.read(reader, _CHUNK)
        except BlockingIOError:
            return False
        self._tail = (self._tail + chunk[-_KEPT:])[-_KEPT:]
        if chunk and (sink := self.sinks[reader]):
            sink(chunk)
        return bool(chunk)

    def drain(self) -> None:
        for reader in self.sinks:
            for _ in range(32):  # More than a pipe holds, but not for ever: a writer may have survived.
                if not self.read(reader):
                    break
        if self._file is not None:
            self._tail = os.pread(self._file, _KEPT, max(0, os.fstat(self._file).st_size - _KEPT))

    @property
    def tail(self) -> str:
        return masked(self._tail.decode(errors="replace"))[-TAIL_BYTES:]


def _wait(child: Child, output: _Output, timeout: float | None, deadline: float | None, *, cleanup: bool) -> bool:
    """Wait for the process to exit, and return False on a timeout. A leftover child may keep its pipes open."""
    timeout_at = time.monotonic() + (timeout or math.inf)
    with selectors.DefaultSelector() as selector:
        for reader in (child.done, *output.sinks):
            selector.register(reader, selectors.EVENT_READ)
        child.release()
        while child.exit is None:
            now = time.monotonic()
            if not cleanup:
                signals.check()
            elif signals.received():
                timeout_at = min(timeout_at, now + _CLEANUP_AFTER_SIGNAL)
            if now >= (deadline or math.inf):
                raise OutOfTime
            if now >= timeout_at:
                return False
            for key, _ in selector.select(min(timeout_at - now, _POLL_SECONDS)):
                if key.fd != child.done and not output.read(key.fd):
                    selector.unregister(key.fd)
    return True
