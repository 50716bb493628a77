"""Files that other processes may be using too."""

import fcntl
import os
import shutil
import stat
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from abreast.system import signals


def write_atomically(path: Path, content: bytes | Iterable[bytes]) -> None:
    """Replace the file that the path leads to, and keep its permissions."""
    path = path.resolve()
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with draft.open("wb") as file:
            file.writelines([content] if isinstance(content, bytes) else content)
        with suppress(FileNotFoundError):
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def locked(path: Path, *, shared: bool = False) -> Iterator[bool]:
    """Lock a file and yield whether that succeeded. Only a shared lock is waited for; the kernel frees it on exit."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH if shared else fcntl.LOCK_EX | fcntl.LOCK_NB)
            held = True
        except BlockingIOError:
            held = False
        yield held


@contextmanager
def exclusive_lock(path: Path) -> Iterator[None]:
    """Hold an exclusive lock on a file, waiting for it as long as necessary."""
    while True:
        with locked(path) as held:
            if held:
                yield
                return
        signals.check()
        time.sleep(0.05)


def remove(path: Path) -> None:
    """Remove a file or a tree if it exists, including read-only folders such as Go's module cache."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    shutil.rmtree(path, ignore_errors=True)
    if path.exists():
        _open_up(path)
        for folder, inner, _ in os.walk(path):
            for name in inner:  # Before the walk tries to list it.
                _open_up(Path(folder, name))
        shutil.rmtree(path)


def _open_up(folder: Path) -> None:
    with suppress(OSError):
        if stat.S_ISDIR(mode := folder.lstat().st_mode):
            folder.chmod(mode | stat.S_IRWXU)


def disk_usage(path: Path) -> int:
    seen: dict[int, int] = {}
    for folder, _, names in os.walk(path):
        for name in names:
            with suppress(OSError):
                facts = os.lstat(f"{folder}/{name}")
                seen[facts.st_ino] = facts.st_blocks * 512
    return sum(seen.values())


def stamp(path: Path) -> str:
    """Return the file's size and modification time as a string, which is empty if the file is missing."""
    try:
        facts = path.stat()
    except (OSError, ValueError):
        return ""
    return f"{facts.st_size} {facts.st_mtime_ns}"
