"""One job at a time on a device, among all users of the machine."""

import fcntl
import os
import re
import stat
from contextlib import suppress
from pathlib import Path

from abreast.errors import JobError

_MARK = b"clocks are locked\n"


class DeviceLock:
    """A file lock, which the kernel frees when its holder exits. The file records whether clocks were left locked."""

    def __init__(self, kind: str, device_id: str) -> None:
        # Not under TMPDIR, which may differ from job to job.
        folder = Path(os.environ.get("ABREAST_LOCK_DIR") or "/tmp/abreast-devices")
        self.path = folder / re.sub(r"[^\w.-]", "_", f"{kind}-{device_id}.lock")
        try:
            self._file = _open_for_all(self.path)
        except OSError as error:
            raise JobError(
                f"The device's lock, {self.path}, cannot be used: {error.strerror}. "
                "Set ABREAST_LOCK_DIR to a folder that every job on this machine can write."
            ) from None

    def close(self) -> None:
        os.close(self._file)

    def take(self) -> bool:
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    @property
    def clocks_are_locked(self) -> bool:
        return os.pread(self._file, len(_MARK), 0) == _MARK

    def note_clocks(self, *, locked: bool) -> None:
        os.ftruncate(self._file, 0)
        os.pwrite(self._file, _MARK if locked else b"", 0)


def _open_for_all(path: Path) -> int:
    with suppress(FileExistsError):
        path.parent.mkdir(parents=True)
        path.parent.chmod(0o1777)
    flags = os.O_RDWR | os.O_NOFOLLOW
    try:
        file = os.open(path, flags | os.O_CREAT | os.O_EXCL)
        os.fchmod(file, 0o666)
    except FileExistsError:  # In a shared folder, Linux refuses O_CREAT on another user's file.
        file = os.open(path, flags)
    facts = os.fstat(file)
    if not stat.S_ISREG(facts.st_mode) or facts.st_nlink > 1:
        os.close(file)
        raise OSError(0, "it is not a plain file of its own")
    return file
