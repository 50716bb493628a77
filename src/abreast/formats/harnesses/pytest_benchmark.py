"""pytest-benchmark's JSON. A test that failed or was skipped is simply absent from it."""

from typing import Any

import msgspec

from abreast.formats.collector import Collector
from abreast.formats.documents import documents, each_as, with_keys
from abreast.formats.text import Source

_SHAPE = with_keys("machine_info", "benchmarks")


class _Stats(msgspec.Struct):
    mean: float
    data: list[float | str] = []  # Per iteration. Saved runs usually lack it, and trimmed ones end in a remark.


class _Benchmark(msgspec.Struct):
    fullname: str  # `name` repeats across modules.
    stats: _Stats
    params: dict[str, Any] | None = None


class _File(msgspec.Struct):
    benchmarks: list[_Benchmark]
    machine_info: dict[str, Any]
    commit_info: dict[str, Any] = {}


def detect(source: Source) -> bool:
    return bool(documents(source, _SHAPE))


def read(source: Source, results: Collector) -> None:
    for process, file in enumerate(each_as(source, _SHAPE, _File, "pytest-benchmark's JSON")):
        cpu = file.machine_info.get("cpu")
        cpu = cpu if isinstance(cpu, dict) else {}
        model = cpu.get("brand_raw") or cpu.get("brand")
        results.machine(cpu=model, cores=cpu.get("count"), arch=file.machine_info.get("machine"))
        results.commit(file.commit_info.get("id"))
        for benchmark in file.benchmarks:
            data: list[Any] = benchmark.stats.data
            if str in set(map(type, data)):
                data = [sample for sample in data if not isinstance(sample, str)]
            # Objects are written with their addresses, which differ from run to run.
            scalars = {k: v for k, v in (benchmark.params or {}).items() if isinstance(v, int | float | str)}
            params = {k: v for k, v in scalars.items() if "UNSERIALIZABLE" not in str(v)}
            results.add(benchmark.fullname, data or [benchmark.stats.mean], params=params, unit="s", process=process)
