"""Bencher's metric format: benchmark, then measure, then a value. Version 1 has variants, and names its figures."""

from collections.abc import Mapping
from typing import Any

import msgspec

from abreast.formats.collector import Collector
from abreast.formats.documents import documents, each_as, reject_repeated_keys, with_keys
from abreast.formats.text import Source

_UNITS = {"latency": "ns", "build-time": "s", "file-size": "B", "throughput": "1/s"}


class _Metric(msgspec.Struct):
    value: float


class _Variant(msgspec.Struct):
    measures: dict[str, dict[str, float]]
    parameters: dict[str, str | int | float | bool] = {}


def _shaped(value: Any) -> bool:
    first = next(iter(value.values()), None) if isinstance(value, dict) else None
    if isinstance(first, list):
        return bool(first) and all(map(with_keys("measures"), first))
    return isinstance(first, dict) and bool(first) and all(map(with_keys("value"), first.values()))


def detect(source: Source) -> bool:
    return bool(documents(source, _shaped))


def read(source: Source, results: Collector) -> None:
    shape = dict[str, dict[str, _Metric] | list[_Variant]]
    reject_repeated_keys(source)
    for file in each_as(source, _shaped, shape, "Bencher's metric format"):
        results.begin()
        for name, given in file.items():
            if isinstance(given, dict):
                given = [_Variant({measure: {"value": metric.value} for measure, metric in given.items()})]
            for variant in given or [_Variant({})]:
                params = results.distinct(name, variant.parameters)
                if not any(variant.measures.values()):
                    results.fail(name, "it has no measure", params=params)
                for measure, figures in variant.measures.items():
                    slug = measure.lower().replace(" ", "-")
                    for suffix, value in _by_suffix(figures).items():
                        metric, unit = (slug if slug in _UNITS else measure) + suffix, _UNITS.get(slug)
                        results.add(name, [value], params=params, metric=metric, unit=unit)


def _by_suffix(figures: Mapping[str, float]) -> dict[str, float]:
    """Return the central value if one is named so, or else each one, such as p50 and p99, by its metric's suffix."""
    central = next((name for name in ("value", "typical", "median", "mean") if name in figures), None)
    return {"": figures[central]} if central else {f" {name}": value for name, value in figures.items()}
