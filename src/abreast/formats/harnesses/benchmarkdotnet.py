"""BenchmarkDotNet's JSON, full or brief."""

from collections import defaultdict
from typing import Any

import msgspec

from abreast.formats.collector import Collector
from abreast.formats.documents import documents, each_as, with_keys
from abreast.formats.text import Source

_SHAPE = with_keys("HostEnvironmentInfo", "Benchmarks")


class _Statistics(msgspec.Struct, rename="pascal"):
    mean: float
    original_values: list[float] = []


class _Measurement(msgspec.Struct, rename="pascal"):
    iteration_stage: str = ""
    launch_index: int = 0


class _Memory(msgspec.Struct, rename="pascal"):
    bytes_allocated_per_operation: float | None = None


class _Benchmark(msgspec.Struct, rename="pascal"):
    type: str
    method: str
    namespace: str | None = None
    parameters: str | None = None
    display_info: str = ""
    statistics: _Statistics | None = None
    memory: _Memory | None = None
    measurements: list[_Measurement] | None = None


class _File(msgspec.Struct, rename="pascal"):
    host_environment_info: dict[str, Any]
    benchmarks: list[_Benchmark]


def detect(source: Source) -> bool:
    return bool(documents(source, _SHAPE))


def read(source: Source, results: Collector) -> None:
    for file in each_as(source, _SHAPE, _File, "BenchmarkDotNet's JSON"):
        results.begin()
        host = file.host_environment_info
        cpu = host.get("ProcessorName")
        cpu = cpu.get("Value") if isinstance(cpu, dict) else cpu
        results.machine(cpu=cpu, arch=host.get("Architecture"), cores=host.get("LogicalCoreCount"))
        for benchmark in file.benchmarks:
            _add(benchmark, results)


def _add(benchmark: _Benchmark, results: Collector) -> None:
    name = ".".join(filter(None, [benchmark.namespace, benchmark.type, benchmark.method]))
    params: dict[str, object] = dict(
        pair.partition("=")[::2] for pair in (benchmark.parameters or "").split("&") if pair
    )
    # "Type.Method: Job-ABCDEF(Runtime=.NET 8) [N=10]". Such a job's name is generated, so its settings identify it.
    job = benchmark.display_info.partition(": ")[2].partition(" [")[0]
    if job and job != "DefaultJob":
        params["job"] = job.partition("(")[2].removesuffix(")") if job.startswith("Job-") and "(" in job else job
    params = results.distinct(name, params)
    if benchmark.statistics is None:
        results.fail(name, "it has no statistics", params=params)
        return
    values = benchmark.statistics.original_values or [benchmark.statistics.mean]
    launches = [one.launch_index for one in benchmark.measurements or () if one.iteration_stage == "Result"]
    by_launch = defaultdict(list)
    for launch, value in zip(launches if len(launches) == len(values) else [0] * len(values), values, strict=True):
        by_launch[launch].append(value)
    for launch, repeats in by_launch.items():
        results.add(name, repeats, params=params, unit="ns", process=launch)
    if benchmark.memory and (allocated := benchmark.memory.bytes_allocated_per_operation) is not None:
        results.add(name, [allocated], params=params, metric="allocated", unit="B")
