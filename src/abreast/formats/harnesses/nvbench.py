"""nvbench's JSON. Files from before 2022 key everything by a title where later ones have lists."""

from typing import Any

import msgspec

from abreast.formats.collector import Collector
from abreast.formats.documents import documents, each_as, with_keys
from abreast.formats.text import Source

_SHAPE = with_keys("devices", "benchmarks")
# Tag, title, metric and unit.
_SUMMARIES = [
    ("nv/cold/time/gpu/mean", "Average GPU Time (Cold)", "time", "s"),
    ("nv/cpu_only/time/cpu/mean", "", "time", "s"),
    ("nv/cold/time/cpu/mean", "Average CPU Time (Cold)", "cpu_time", "s"),
    ("nv/batch/time/gpu/mean", "Average GPU Time (Batch)", "batch_time", "s"),
    ("nv/cold/bw/item_rate", "Element Throughput", "throughput", "1/s"),
    ("nv/cold/bw/global/bytes_per_second", "Average Global Memory Throughput", "bandwidth", "B/s"),
    ("nv/cold/bw/global/utilization", "Percent Peak Global Memory Throughput", "utilization", "%"),
]
_KNOWN = {key: (metric, unit) for tag, title, metric, unit in _SUMMARIES for key in (tag, title)}
_UNIT_OF_HINT = {"duration": "s", "byte_rate": "B/s", "item_rate": "1/s", "bytes": "B", "percentage": "%"}


class _Value(msgspec.Struct):
    value: str | float
    name: str = ""


class _Summary(msgspec.Struct):
    tag: str = ""
    hint: str | _Value | None = None
    data: list[_Value] = []
    value: _Value | None = None


class _State(msgspec.Struct):
    device: int | None = None
    axis_values: list[_Value] | dict[str, _Value] | None = None
    summaries: list[_Summary] | dict[str, _Summary] | None = None
    is_skipped: bool = False
    skip_reason: str = ""


class _Benchmark(msgspec.Struct):
    name: str
    states: list[_State] | dict[str, _State] | None = None


class _File(msgspec.Struct):
    devices: list[dict[str, Any]]
    benchmarks: list[_Benchmark]


def detect(source: Source) -> bool:
    return bool(documents(source, _SHAPE))


def read(source: Source, results: Collector) -> None:
    for file in each_as(source, _SHAPE, _File, "nvbench's JSON"):
        results.begin()
        results.machine(gpu=", ".join(str(device.get("name")).removeprefix("NVIDIA ") for device in file.devices))
        for benchmark in file.benchmarks:
            states = benchmark.states or []
            for state in states.values() if isinstance(states, dict) else states:
                _add(benchmark.name, state, results)


def _add(name: str, state: _State, results: Collector) -> None:
    axes, summaries = state.axis_values or [], state.summaries or []
    params: dict[str, object] = {"device": state.device}
    params |= {k: one.value for k, one in axes.items()} if isinstance(axes, dict) else {a.name: a.value for a in axes}
    params = results.distinct(name, params)
    if state.is_skipped:
        # nvbench also marks a benchmark that threw as skipped.
        report = results.fail if state.skip_reason.startswith("Unexpected error") else results.skip
        report(name, state.skip_reason or "nvbench skipped it", params=params)
        return
    is_timed = False
    for key, summary in summaries.items() if isinstance(summaries, dict) else ((one.tag, one) for one in summaries):
        figure = summary.value or next((one for one in summary.data if one.name == "value"), None)
        is_users = isinstance(summaries, list) and not key.startswith("nv/")
        if figure and (key in _KNOWN or (is_users and str(summary.hint) in _UNIT_OF_HINT)):
            metric, unit = _KNOWN.get(key) or (key, _UNIT_OF_HINT[str(summary.hint)])
            value = float(figure.value) * (100 if unit == "%" else 1)
            secondary = unit == "%" or metric == "cpu_time"
            results.add(name, [value], params=params, metric=metric, unit=unit, secondary=secondary)
            is_timed |= metric == "time"
    if not is_timed:
        results.fail(name, state.skip_reason or "it has no timings, as when every sample is discarded", params=params)
