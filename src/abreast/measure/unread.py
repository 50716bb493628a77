"""Noticing a harness whose figures nobody reads. Most run for a set time, so a slowdown hardly moves their own."""

import re
from contextlib import suppress
from io import BytesIO

from abreast.errors import InputError
from abreast.formats.registry import harness_of
from abreast.formats.text import Source

_BYTES_KEPT = 2**18
_PYTEST_TABLE = re.compile(r"^-+ benchmark\b.*: \d+ tests -+$", re.MULTILINE)


class FirstOutput:
    """The start of what one run prints."""

    def __init__(self) -> None:
        self._start = bytearray()

    def write(self, chunk: bytes) -> None:
        self._start += chunk[: _BYTES_KEPT - len(self._start)]

    def harness(self) -> str | None:
        source = Source("its standard output", BytesIO(self._start))
        with suppress(InputError, ValueError, RecursionError):
            if self._start.strip():
                return "pytest-benchmark" if source.has(_PYTEST_TABLE) else harness_of(source)
        return None
