"""Where a run's numbers are read from."""

from dataclasses import replace
from pathlib import Path

from abreast.config.cases import Reading
from abreast.errors import InputError
from abreast.formats.reader import NoResults
from abreast.formats.registry import AUTO, read_series
from abreast.formats.text import Source
from abreast.model.run import Series

LARGEST_OUTPUT = 2**30


class Spool:
    """A stream kept on disk, up to a limit."""

    def __init__(self, path: Path, name: str) -> None:
        self.file = path.open("w+b", buffering=0)
        self._path = path
        self._name = name
        self._size = 0

    def close(self) -> None:
        self.file.close()
        self._path.unlink(missing_ok=True)

    def write(self, chunk: bytes) -> None:
        self._size += len(chunk)
        if self._size <= LARGEST_OUTPUT:
            self.file.write(chunk)

    def source(self) -> Source:
        source = Source(self._name, self.file)
        if self._size > LARGEST_OUTPUT:
            raise source.error("is past the limit of 1 GiB; print less, or write the results to a file")
        return source


def locate_results(reading: Reading, words: list[str]) -> tuple[Reading, bool]:
    """Finds the file that the command writes. Also says whether pytest has yet to be told to write one."""
    if reading.file is not None:
        return replace(reading, file=None if reading.file in ("-", "/dev/stdout") else reading.file), False
    if any("{output}" in word for word in words):
        return replace(reading, file="{output}"), False
    if reading.format in (AUTO, "pytest-benchmark"):
        for word, following in zip(words, [*words[1:], ""], strict=True):
            if word.partition("=")[0] == "--benchmark-json":
                return locate_results(replace(reading, file=word.partition("=")[2] or following), words)
        if any(Path(word).name in ("pytest", "py.test") for word in words):
            return replace(reading, file="{output}", format="pytest-benchmark"), True
    return reading, False


def series_in_file(path: Path, reading: Reading) -> list[Series]:
    shown_as = "its result file" if reading.file == "{output}" else str(reading.file)
    try:
        with path.open("rb") as file:
            return read_series(Source(shown_as, file), reading.format, reading.hints)
    except FileNotFoundError:
        raise InputError(f"it did not write {shown_as}") from None
    except OSError as error:
        raise InputError(f"cannot read {shown_as}: {error.strerror}") from None


def series_in_streams(stdout: Spool, stderr: Spool, reading: Reading) -> list[Series]:
    """Standard error is turned to only if standard output has no result."""
    try:
        return read_series(stdout.source(), reading.format, reading.hints)
    except NoResults as nothing:
        try:
            return read_series(stderr.source(), reading.format, reading.hints)
        except NoResults:
            raise nothing from None
