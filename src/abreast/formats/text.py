"""From bytes as people and tools save them to clean lines of text."""

import codecs
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from abreast.errors import InputError

LONGEST_LINE = 16 * 1024 * 1024
LARGEST_DOCUMENT = 512 * 1024 * 1024

_TERMINAL_CODES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][0-9A-Z]|[@-Z\\-_])")


def strip_terminal_codes(text: str) -> str:
    return _TERMINAL_CODES.sub("", text) if "\x1b" in text else text


def _latin_fallback(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", errors="replace"), error.end


# Bytes that are not UTF-8 are most often Windows-1252, where one byte spells the µ of µs.
codecs.register_error("abreast.latin", _latin_fallback)


def _encoding(start: bytes) -> str:
    if start[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        return "utf-16"
    if len(start) == 4 and start.count(0) == 2 and start[0] != start[1] and (start[0] == 0) == (start[2] == 0):
        return "utf-16-be" if start[0] == 0 else "utf-16-le"
    return "utf-8-sig"


class Source:
    """Text that can be gone through more than once, without being held in memory. `name` is for messages."""

    def __init__(self, name: str, stream: BinaryIO) -> None:
        self.name = name
        self._stream = stream

    def lines(self) -> Iterator[tuple[int, str]]:
        """Numbered from 1. A line past the limit comes in pieces, so that no flood fills memory."""
        text = self._open()
        try:
            number = 1
            while line := text.readline(LONGEST_LINE):
                yield number, strip_terminal_codes(line.removesuffix("\n"))
                number += line.endswith("\n")
        finally:
            if not self._stream.closed:
                text.detach()

    def text(self, limit: int = LARGEST_DOCUMENT) -> str:
        if self._stream.seek(0, io.SEEK_END) > limit:
            raise self.error(f"is larger than the limit of {limit // 2**20} MiB")
        text = self._open()
        try:
            return strip_terminal_codes(text.read())
        finally:
            text.detach()

    def error(self, message: str, line: int | None = None) -> InputError:
        return InputError(f"{self.name}, line {line}: {message}" if line else f"{self.name} {message}")

    def _open(self) -> "io.TextIOWrapper[BinaryIO]":
        self._stream.seek(0)
        encoding = _encoding(self._stream.read(4))
        self._stream.seek(0)
        return io.TextIOWrapper(self._stream, encoding, "abreast.latin" if encoding == "utf-8-sig" else "replace")


def read_text(path: Path, limit: int = LARGEST_DOCUMENT) -> str:
    try:
        with path.open("rb") as file:
            return Source(str(path), file if file.seekable() else io.BytesIO(file.read(limit + 1))).text(limit)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}; check the path") from None
