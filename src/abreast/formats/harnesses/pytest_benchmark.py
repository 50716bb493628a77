"""pytest-benchmark's JSON. A test that failed or was skipped is simply absent from it."""

import re
from collections.abc import Mapping
from typing import Any

import msgspec

from abreast.formats.collector import Collector
from abreast.formats.documents import documents, each_as, with_keys
from abreast.formats.text import Source
from abreast.model.run import ANY_METRIC, Outcome, Run, Series

_SHAPE = with_keys("machine_info", "benchmarks")
_LEGEND = re.compile(r"^Legend:\n +Outliers: 1 Standard Deviation from Mean", re.MULTILINE)
_FAILED = re.compile(r"(?:FAILED|ERROR) (\S+\.py(?:::.*?)?)(?: - (.*))?")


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


def printed_tables(printed: Source) -> int:
    """Return how many sessions of pytest printed their benchmarks."""
    return sum(len(_LEGEND.findall(block)) for block in printed.blocks())


def add_failures(run: Run, printed: Source, params: Mapping[str, str]) -> None:
    """Add the failures in pytest's summary. A test that fails after it was timed is in the JSON like any other."""
    lines = (_FAILED.fullmatch(line[:2000]) for _, line in printed.lines())
    reasons = {found[1]: found[2] or "pytest says that it failed" for found in lines if found}
    absent = reasons.keys() - {series.name for series in run.series}
    run.series += [Series(name=name, params=dict(params), metric=ANY_METRIC) for name in sorted(absent)]
    for series in run.series:
        if series.name in reasons:
            series.outcome, series.reason, series.value, series.samples = Outcome.ERROR, reasons[series.name], None, []


def read(source: Source, results: Collector) -> None:
    for file in each_as(source, _SHAPE, _File, "pytest-benchmark's JSON"):
        results.begin()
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
            case = results.distinct(benchmark.fullname, params)
            results.add(benchmark.fullname, data or [benchmark.stats.mean], params=case, unit="s")
