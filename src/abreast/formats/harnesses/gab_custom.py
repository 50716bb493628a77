"""github-action-benchmark's custom JSON. Its direction is set in the workflow, so only a unit can give one."""

import msgspec

from abreast.formats.collector import Collector
from abreast.formats.documents import documents, each_as, list_with_keys
from abreast.formats.text import Source

_KEYS = {"name", "unit", "value", "range", "extra"}
_SHAPE = list_with_keys("name", "unit", "value")


class _Entry(msgspec.Struct):
    name: str
    unit: str
    value: float | None


def detect(source: Source) -> bool:
    # A list with other fields is a custom format, in which they may be parameters.
    return any(value[0].keys() <= _KEYS for _, value in documents(source, _SHAPE))


def read(source: Source, results: Collector) -> None:
    for process, entries in enumerate(each_as(source, _SHAPE, list[_Entry], "github-action-benchmark's JSON")):
        for entry in entries:
            if entry.value is None:
                results.fail(entry.name, "its value is null")
            else:
                results.add(entry.name, [entry.value], unit=entry.unit, process=process)
