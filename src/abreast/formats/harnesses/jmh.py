"""JMH's JSON. Each fork is a process."""

import math
from functools import partial
from typing import Any

import msgspec

from abreast.formats.collector import Collector
from abreast.formats.documents import documents, each_as, list_with_keys
from abreast.formats.text import Source

_SHAPE = list_with_keys("benchmark", "primaryMetric")


class _Metric(msgspec.Struct, rename="camel"):
    score: float
    score_unit: str
    raw_data: list[list[float]] = []
    raw_data_histogram: list[list[list[tuple[float, float]]]] = []  # By fork and iteration: a time and its count.

    def forks(self) -> list[list[float]]:
        means = [[_mean(histogram) for histogram in fork if histogram] for fork in self.raw_data_histogram]
        return self.raw_data or means or [[self.score]]


class _Result(msgspec.Struct, rename="camel"):
    benchmark: str
    mode: str
    primary_metric: _Metric
    threads: int = 1
    params: dict[str, Any] = {}
    secondary_metrics: dict[str, _Metric] = {}


def _mean(histogram: list[tuple[float, float]]) -> float:
    return sum(value * count for value, count in histogram) / (sum(count for _, count in histogram) or math.nan)


def detect(source: Source) -> bool:
    return bool(documents(source, _SHAPE))


def read(source: Source, results: Collector) -> None:
    for file in each_as(source, _SHAPE, list[_Result], "JMH's JSON"):
        results.begin()
        for result in file:
            params = {**result.params, "mode": result.mode}
            if result.threads != 1:
                params["threads"] = result.threads
            if "mode" in result.params:
                params["params.mode"] = result.params["mode"]
            add = partial(results.add, result.benchmark, params=results.distinct(result.benchmark, params))
            for fork, values in enumerate(result.primary_metric.forks()):
                add(values, unit=result.primary_metric.score_unit, process=fork)
            for key, metric in result.secondary_metrics.items():
                title = key.lstrip("\u00b7")
                # Profilers report figures only when they have some, so these cannot gate; bytes per operation can.
                secondary = title != "gc.alloc.rate.norm"
                for fork, values in enumerate(metric.forks()):
                    if finite := [value for value in values if math.isfinite(value)]:
                        series = add(finite, metric=title, unit=metric.score_unit, process=fork, secondary=secondary)
                        if series.unit == "B/s":  # Allocating faster is not better.
                            series.better = None
