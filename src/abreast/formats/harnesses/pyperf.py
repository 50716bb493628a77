"""pyperf's JSON, in which each run is a process, and the lines that it prints."""

import re
from typing import Any

import msgspec

from abreast.formats.collector import Collector
from abreast.formats.documents import documents, each_as, list_with_keys
from abreast.formats.text import Source

_UNITS = {"second": "s", "byte": "B", "integer": "count"}
_PRINTED = re.compile(
    r"^(?:(.+): )?(?:Mean|Median) \+- (?:std dev|MAD): (\d[\d.]*) (\w+) \+- \d[\d.]* \w+ *$", re.MULTILINE
)


class _Run(msgspec.Struct):
    values: list[float] = []  # Per iteration. A run that only calibrates has none.
    metadata: dict[str, Any] = {}


class _Benchmark(msgspec.Struct):
    runs: list[_Run]
    metadata: dict[str, Any] = {}


class _File(msgspec.Struct):
    benchmarks: list[_Benchmark]
    metadata: dict[str, Any] = {}


def _shaped(value: object) -> bool:
    return isinstance(value, dict) and "version" in value and list_with_keys("runs")(value.get("benchmarks"))


def detect(source: Source) -> bool:
    return bool(documents(source, _shaped)) or _is_printed(source)


def _is_printed(source: Source) -> bool:
    return any(" +- " in block and _PRINTED.search(block) for block in source.blocks())


def read(source: Source, results: Collector) -> None:
    if not documents(source, _shaped) and _is_printed(source):
        for number, line in source.lines():
            if found := _PRINTED.match(line):
                # Its kB and MB are binary.
                unit = {"kB": "KiB", "MB": "MiB", "sec": "s"}.get(found[3], found[3])
                # `pyperf timeit` names none of its benchmarks.
                results.add(found[1], [float(found[2])], params=None if found[1] else results.distinct(None), unit=unit)
            elif re.search(r"(?:^|: )(?:Mean|Median) \+- (?:std dev|MAD): (?!.* -> )", line[:2000]):
                raise source.unreadable(number, line)
        return
    for file in each_as(source, _shaped, _File, "pyperf's JSON"):
        results.begin()
        for benchmark in file.benchmarks:
            facts = file.metadata | benchmark.metadata
            results.machine(cpu=facts.get("cpu_model_name"), cores=facts.get("cpu_count"))
            results.commit(facts.get("commit_id"))
            name = str(facts.get("name") or results.default_name)
            unit = _UNITS.get(str(facts.get("unit", "second")), str(facts.get("unit")))
            params = results.distinct(name)
            results.add(name, [], params=params, unit=unit)
            for process, run in enumerate(benchmark.runs):
                results.add(name, run.values, params=params, unit=unit, process=process)
