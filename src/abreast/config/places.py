"""Error messages that give the line and key in the config."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from abreast.errors import InputError

Key = Sequence[str | int]

_PART = r""""[^"]*"|'[^']*'|[\w-]++"""
_DOTTED = rf"(?:{_PART}|[. \t])++"


@dataclass(frozen=True)
class ConfigFile:
    path: Path
    text: str
    prefix: tuple[str, ...] = ()  # ("tool", "abreast") in pyproject.toml.

    def error(self, key: Key, message: str) -> InputError:
        line = self._line((*self.prefix, *key))
        written = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in key).lstrip(".")
        place = f"{self.path}, line {line}" if line else self.path
        return InputError(f"{place}: {written}: {message}" if written else f"{place}: {message}")

    @contextmanager
    def at(self, *key: str | int) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise self.error(key, str(error)) from None

    def _line(self, key: Key) -> int | None:
        """Return the first line that sets the longest prefix of the key. tomllib keeps no positions."""
        best, best_depth = None, len(self.prefix)
        table: list[str | int] = []
        arrays: dict[tuple[str | int, ...], int] = {}
        for number, line in enumerate(self.text.split("\n"), start=1):
            if header := re.match(rf"\s*(\[\[?)({_DOTTED})\]\]?\s*(?:#|$)", line):
                table = []
                parts = _parts(header[2])
                for depth, part in enumerate(parts, start=1):
                    table.append(part)
                    if header[1] == "[[" and depth == len(parts):
                        arrays[tuple(table)] = arrays.get(tuple(table), -1) + 1
                    if tuple(table) in arrays:
                        table.append(arrays[tuple(table)])
                here = table
            elif setting := re.match(rf"({_DOTTED})=", line):
                here = [*table, *_parts(setting[1])]
            else:
                continue
            depth = min(len(here), len(key))
            if depth > best_depth and list(key[:depth]) == here[:depth]:
                best, best_depth = number, depth
        return best


def _parts(dotted: str) -> list[str]:
    return [part.strip("\"'") for part in re.findall(_PART, dotted)]
