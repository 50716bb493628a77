"""JMH's JSON, in which each fork is a process, and its CSV and console table."""

import math
import re
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import msgspec

from abreast.formats.collector import Collector
from abreast.formats.documents import documents, each_as, list_with_keys
from abreast.formats.numbers import parse_number
from abreast.formats.tables.table import Table, has_headings
from abreast.formats.text import Source

_SHAPE = list_with_keys("benchmark", "primaryMetric")
_HEADINGS = ("benchmark", "mode", "threads", "samples", "score", "unit")
_PARAM = "param: "
_CONSOLE = re.compile(r"^Benchmark +(?:\(\S+\) +)*Mode +Cnt +Score +Error +Units", re.MULTILINE)
_MODE = re.compile(r" (thrpt|avgt|sample|ss) ")
_FIGURES = re.compile(r" *(?:\d+ +)?(?:(\u2248|\?) )?(\S+)(?: +\S +\S+)? +(\S+)\s*")  # Count, score, error and unit.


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
    return bool(documents(source, _SHAPE)) or has_headings(source, *_HEADINGS) or source.has(_CONSOLE)


def read(source: Source, results: Collector) -> None:
    files: Iterable[list[_Result]]
    if has_headings(source, *_HEADINGS):
        files = _from_csv(source)
    elif not documents(source, _SHAPE) and source.has(_CONSOLE):
        files = _from_console(source, results)
    else:
        files = each_as(source, _SHAPE, list[_Result], "JMH's JSON")
    for file in files:
        results.begin()
        for result in file:
            _add(result, results)


def _add(result: _Result, results: Collector) -> None:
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


def _append(table: list[_Result], row: _Result) -> None:
    """Add a row. One named `benchmark:metric` is a secondary metric of the row above."""
    if (metric := row.benchmark.partition(":")[2]) and table:
        table[-1].secondary_metrics[metric] = row.primary_metric
    else:
        table.append(row)


def _from_csv(source: Source) -> Iterable[list[_Result]]:
    table = Table(source, "csv", _HEADINGS)
    tables: dict[int, list[_Result]] = {}
    for record in table.records:
        params = {k[len(_PARAM) :]: v for k, v in record.fields.items() if k.lower().startswith(_PARAM) and v}
        metric = _Metric(table.number(record, "score"), table.text(record, "unit"))
        name, mode, threads = (
            table.text(record, "benchmark"),
            table.text(record, "mode"),
            table.number(record, "threads"),
        )
        _append(tables.setdefault(record.process, []), _Result(name, mode, metric, int(threads), params))
    return tables.values()


def _from_console(source: Source, results: Collector) -> Iterator[list[_Result]]:
    table: list[_Result] = []
    columns: list[re.Match[str]] | None = None
    running = ""
    for number, line in source.lines():
        if _CONSOLE.match(line):
            yield table
            table, columns = [], list(re.finditer(r"\((\S+)\)", line))
        elif line.startswith("# Benchmark: "):
            running, columns = line.removeprefix("# Benchmark: ").strip(), None
        elif line.startswith(("<failure>", "<forked VM failed")):  # JMH goes on, and leaves it out of the table.
            results.fail(running, f"JMH says {line.strip()}")
        elif columns is not None and line[:1].strip() and (mode := _MODE.search(line)):
            if not (figures := _FIGURES.fullmatch(line[mode.end() :][:200])):
                raise source.unreadable(number, line)
            # Parameters are aligned to the right, and may have spaces in them.
            name = line.split()[0]
            edges = [len(name), *(column.end() for column in columns)]
            cells = {column[1]: line[left : column.end()].strip() for column, left in zip(columns, edges, strict=False)}
            if figures[1] and ":" not in name:
                raise source.error(
                    "the score is too small for the table; give JMH another unit (-tu), or -rf json", number
                )
            # A score has three decimals in any locale. Of a tiny one, JMH prints only the power of ten.
            metric = _Metric(0.0 if figures[1] else parse_number(figures[2].replace(",", ".")), figures[3])
            _append(table, _Result(name, mode[1], metric, params={k: v for k, v in cells.items() if v != "N/A"}))
    yield table
