"""Log files with a size limit, and excerpts of output for reports."""

import hashlib
import re
from pathlib import Path

from abreast.formats.text import strip_terminal_codes
from abreast.system.secrets import LineMasker, masked

# These limits are judgements.
_LARGEST = 32 * 1024 * 1024
_LINES_IN_REPORT = 25
_LONGEST_LINE_IN_REPORT = 400


class LogFile:
    """A log with a size limit, whose secrets are masked. Without a path, nothing is written."""

    def __init__(self, path: Path | None, limit: int = _LARGEST) -> None:
        self.path = path
        self._room = limit
        self._masker = LineMasker()
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(b"")

    def write(self, chunk: bytes) -> None:
        if self._room > 0:
            self._room -= len(chunk)
            self.write_anyway(chunk + (b"\n[only failures are logged from here on]\n" if self._room <= 0 else b""))

    def write_anyway(self, chunk: bytes) -> None:
        if self.path:
            with self.path.open("ab") as file:
                file.write(self._masker.feed(chunk))

    def close(self) -> None:
        """End the last line, which is held back until then."""
        self.write_anyway(b"\n")

    @property
    def is_full(self) -> bool:
        return self._room <= 0


def file_name(text: str) -> str:
    """Return a file name that is safe in any folder, and different for different texts."""
    safe = re.sub(r"[^A-Za-z0-9_.=,-]+", "_", masked(text)).strip("._-")[:80]
    return safe if safe == text else f"{safe}-{hashlib.sha256(text.encode(errors='replace')).hexdigest()[:8]}"


def last_lines(output: str) -> str:
    output = masked(strip_terminal_codes(output))
    # Of a line that a progress bar has redrawn, keep only the last state.
    lines = [line.rstrip("\r").rpartition("\r")[2] for line in output.rstrip().split("\n")]
    half = _LONGEST_LINE_IN_REPORT // 2
    return "\n".join(
        line if len(line) <= 2 * half else f"{line[:half]} ... {line[-half:]}" for line in lines[-_LINES_IN_REPORT:]
    )
