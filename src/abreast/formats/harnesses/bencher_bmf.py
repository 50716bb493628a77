"""Bencher's metric format: benchmark, then measure, then a value."""

from typing import Any

import msgspec

from abreast.formats.collector import Collector
from abreast.formats.documents import documents, each_as, with_keys
from abreast.formats.text import Source

_UNITS = {"latency": "ns", "build-time": "s", "file-size": "B", "throughput": "1/s"}


class _Metric(msgspec.Struct):
    value: float


def _shaped(value: Any) -> bool:
    first = next(iter(value.values()), None) if isinstance(value, dict) else None
    return isinstance(first, dict) and bool(first) and all(map(with_keys("value"), first.values()))


def detect(source: Source) -> bool:
    return bool(documents(source, _shaped))


def read(source: Source, results: Collector) -> None:
    for process, file in enumerate(each_as(source, _shaped, dict[str, dict[str, _Metric]], "Bencher's metric format")):
        for name, measures in file.items():
            if not measures:
                results.fail(name, "it has no measure")
            for measure, metric in measures.items():
                slug = measure.lower().replace(" ", "-")
                known = slug in _UNITS
                results.add(
                    name, [metric.value], metric=slug if known else measure, unit=_UNITS.get(slug), process=process
                )
