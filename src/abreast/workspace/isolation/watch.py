"""Recording the files that commands, and all their descendants, execute, read and write.

Linux's seccomp user notification pauses a process at each call that names a file, until a thread here has read the
name. It needs no privileges, covers static programs, and sees no other process. It slows those calls, so no watched
run gives a timing.
"""

import fcntl
import os
import platform
import re
import select
import socket
import stat
import struct
import sys
import threading
import time
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple, Self


class _Call(NamedTuple):
    kind: Literal["open", "open2", "execute", "write"]
    path: int  # The place of the path among the arguments. An open's flags follow it.
    is_at: bool = True  # The argument before it is the folder that a relative path starts from.


class _Architecture(NamedTuple):
    audit: int
    seccomp: int
    calls: dict[int, _Call]


_OPENAT, _OPENAT2, _EXECVE = _Call("open", 1), _Call("open2", 1), _Call("execute", 0, False)
_MKDIRAT, _SYMLINKAT, _RENAMEAT = _Call("write", 1), _Call("write", 2), _Call("write", 3)  # linkat is like the last.
_MKDIR, _RENAME = _Call("write", 0, False), _Call("write", 1, False)  # So are creat; and link and symlink.
# The numbers are from linux/audit.h and each architecture's unistd.h.
_ARCHITECTURES = {
    "x86_64": _Architecture(
        0xC000003E,
        317,
        {2: _Call("open", 0, False), 257: _OPENAT, 437: _OPENAT2, 59: _EXECVE, 258: _MKDIRAT, 266: _SYMLINKAT}
        | dict.fromkeys((83, 85), _MKDIR)
        | dict.fromkeys((82, 86, 88), _RENAME)
        | dict.fromkeys((264, 265, 316), _RENAMEAT),
    ),
    "aarch64": _Architecture(
        0xC00000B7,
        277,
        {56: _OPENAT, 437: _OPENAT2, 221: _EXECVE, 34: _MKDIRAT, 36: _SYMLINKAT}
        | dict.fromkeys((37, 38, 276), _RENAMEAT),
    ),
}
# From linux/seccomp.h, linux/bpf_common.h, linux/fcntl.h and linux/limits.h.
_NOTIFICATION = struct.Struct("=QIIiIQ6Q")
_RESPONSE = struct.Struct("=QqiI")
_RECEIVE, _SEND, _CONTINUE = 0xC0502100, 0xC0182101, 1
_LOAD, _JUMP_IF_EQUAL, _RETURN = 0x20, 0x15, 0x06
_ALLOW, _NOTIFY = 0x7FFF0000, 0x7FC00000
_AT_FDCWD = -100
_O_PATH = 0o10000000
_PATH_MAX = 4096
_FIRST_KERNEL = (5, 5)  # The first that can let a paused call continue.


def is_supported() -> bool:
    """Return whether the system can watch in principle. A sandbox may still refuse, which `Watch.was_refused` tells."""
    kernel = tuple(map(int, re.findall(r"\d+", platform.release())[:2]))
    return sys.platform == "linux" and platform.machine() in _ARCHITECTURES and kernel >= _FIRST_KERNEL


class Watch:
    """Watches the commands that start with `prefix()`. Read the results after leaving it; paths are as written."""

    def __init__(self) -> None:
        self.executed: set[str] = set()  # These three include attempts that failed.
        self.read: set[str] = set()
        self.written: set[str] = set()
        self.created: set[str] = set()  # Those written that did not exist.
        self.seconds = 0.0  # For which calls were paused.
        self.interrupted = False  # A signal ended a pause, so a call may have failed with EINTR.
        self.denied_privileges = False  # A program such as sudo ran, and could not gain its privileges.
        self._launches = self._watched = 0
        self._architecture = _ARCHITECTURES[platform.machine()]
        self._address = f"abreast-{uuid.uuid4().hex}"
        self._namespace = _mount_namespace("self")

    def __enter__(self) -> Self:
        self._server = socket.socket(socket.AF_UNIX)
        self._server.bind(f"\0{self._address}")
        self._server.listen()
        self._stop_reader, self._stop_writer = os.pipe()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        os.write(self._stop_writer, b".")
        self._thread.join()
        self._server.close()
        os.close(self._stop_reader)
        os.close(self._stop_writer)

    @property
    def was_refused(self) -> bool:
        """Whether a command went unwatched. Each one that is watched is at least seen to execute a shell."""
        return self._watched < self._launches or (self._launches > 0 and not self.executed)

    def prefix(self) -> list[str]:
        self._launches += 1
        audit, seccomp, calls = self._architecture
        program = [(_LOAD, 0, 0, 4), (_JUMP_IF_EQUAL, 0, len(calls) + 1, audit), (_LOAD, 0, 0, 0)]
        program += [(_JUMP_IF_EQUAL, len(calls) - place, 0, number) for place, number in enumerate(calls)]
        program += [(_RETURN, 0, 0, _ALLOW), (_RETURN, 0, 0, _NOTIFY)]
        instructions = b"".join(struct.pack("=HBBI", *instruction) for instruction in program)
        script = Path(__file__).with_name("watch_exec.py")
        return [sys.executable, "-IS", str(script), self._address, str(seccomp), instructions.hex()]

    def _serve(self) -> None:
        latest: dict[int, int | None] = {}  # By listener, the id of its latest notification.
        poll = select.poll()
        poll.register(self._server, select.POLLIN)
        poll.register(self._stop_reader, select.POLLIN)
        try:
            while self._stop_reader not in (ready := dict(poll.poll())):
                for descriptor, events in ready.items():
                    if descriptor == self._server.fileno():
                        for listener in self._accept():
                            latest[listener] = None
                            poll.register(listener, select.POLLIN)
                    elif events & select.POLLIN:
                        latest[descriptor] = self._answer(descriptor, latest[descriptor])
                    elif events & select.POLLHUP:  # All its processes have ended.
                        poll.unregister(descriptor)
        finally:
            for listener in latest:
                os.close(listener)

    def _accept(self) -> list[int]:
        with suppress(OSError), self._server.accept()[0] as channel:
            _, user, _ = struct.unpack("iII", channel.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
            if user == os.geteuid():
                listeners = socket.recv_fds(channel, 1, 1)[1]
                self._watched += len(listeners)
                return listeners
        return []

    def _answer(self, listener: int, previous: int | None) -> int | None:
        """Record one paused call and let it continue. Return its id: they count up, so a gap is a call that gave up."""
        started, received = time.monotonic(), bytearray(_NOTIFICATION.size)
        try:
            fcntl.ioctl(listener, _RECEIVE, received)
            identity, task, _, number, _, _, *arguments = _NOTIFICATION.unpack(received)
            self.interrupted |= previous is not None and identity != previous + 1
            with suppress(OSError, OverflowError):  # The pointer is bad, or the process is another user's.
                self._record(task, self._architecture.calls[number], arguments)
            fcntl.ioctl(listener, _SEND, _RESPONSE.pack(identity, 0, 0, _CONTINUE))
        except OSError:
            self.interrupted = True
            return None
        self.seconds += time.monotonic() - started
        return int(identity)

    def _record(self, task: int, call: _Call, arguments: list[int]) -> None:
        flags = arguments[call.path + 1] if call.kind == "open" else 0
        memory = os.open(f"/proc/{task}/mem", os.O_RDONLY)
        try:
            path = os.fsdecode(os.pread(memory, _PATH_MAX, arguments[call.path]).partition(b"\0")[0])
            if call.kind == "open2":
                flags = int.from_bytes(os.pread(memory, 8, arguments[call.path + 1]), sys.byteorder)
        finally:
            os.close(memory)
        if not path.startswith("/"):
            folder = arguments[call.path - 1] % 2**32 if call.is_at else _AT_FDCWD % 2**32
            link = "cwd" if folder == _AT_FDCWD % 2**32 else f"fd/{folder}"
            path = f"{Path(f'/proc/{task}/{link}').readlink()}/{path}"
        writes = call.kind == "write" or flags & (os.O_WRONLY | os.O_RDWR)
        paths = self.written if writes else self.executed if call.kind == "execute" else self.read
        if path in paths or flags & (os.O_DIRECTORY | _O_PATH) or path.startswith(("/proc/", "/sys/")):
            return
        # In a container the same path can be another file.
        if _mount_namespace(task) != self._namespace and not Path(f"/proc/{task}/root{path}").samefile(path):
            return
        paths.add(path)
        if writes and not os.path.lexists(path):
            self.created.add(path)
        if call.kind == "execute" and os.geteuid() != 0:
            is_set_id = Path(path).stat().st_mode & (stat.S_ISUID | stat.S_ISGID)
            self.denied_privileges |= bool(is_set_id) or "security.capability" in os.listxattr(path)


def _mount_namespace(task: int | str) -> str:
    try:
        return os.readlink(f"/proc/{task}/ns/mnt")  # noqa: PTH115
    except OSError:
        return ""
