"""github-action-benchmark's custom JSON. Its direction is set in the workflow, so only a unit can give one."""

import re
from typing import Any

import msgspec

from abreast.formats.collector import Collector
from abreast.formats.documents import documents, each_as, list_with_keys
from abreast.formats.identity import distinguishing
from abreast.formats.text import Source

_KEYS = {"name", "unit", "value", "range", "extra"}
_SHAPE = list_with_keys("name", "unit", "value")


class _Entry(msgspec.Struct):
    name: str
    unit: str
    value: float | None
    extra: Any = None


def detect(source: Source) -> bool:
    # A list with other fields is a custom format, in which they may be parameters.
    return any(value[0].keys() <= _KEYS for _, value in documents(source, _SHAPE))


def read(source: Source, results: Collector) -> None:
    for entries in each_as(source, _SHAPE, list[_Entry], "github-action-benchmark's JSON"):
        results.begin()
        _add(entries, results)


def _add(entries: list[_Entry], results: Collector) -> None:
    # The numbers in `extra` are mostly counts of iterations, which differ between repeats.
    def words(place: int) -> dict[str, str]:
        return {"extra": " ".join(re.findall(r"[^\W\d]\w*", str(entries[place].extra or "")))}

    added = distinguishing([(entry.name, entry.unit) for entry in entries], words)
    for place, entry in enumerate(entries):
        if entry.value is None:
            results.fail(entry.name, "its value is null", params=added.get(place))
        else:
            results.add(entry.name, [entry.value], params=added.get(place), unit=entry.unit)
