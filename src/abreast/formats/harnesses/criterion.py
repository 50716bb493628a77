"""Criterion's console output, its raw.csv, and its sample.json."""

import json
import re
from pathlib import Path

import msgspec

from abreast.formats.collector import Collector
from abreast.formats.documents import documents, each_as, with_keys
from abreast.formats.harnesses import cargo_libtest
from abreast.formats.tables.table import Table, has_headings
from abreast.formats.text import Source

_ESTIMATE = r"\[ *[\d.]+ [^\s%]+ +([\d.]+) +([^\s%]+) +[\d.]+ +[^\s%]+\]"
_TIME = re.compile(rf"(.*?)\s*time: +{_ESTIMATE}\s*")
_THROUGHPUT = re.compile(rf"\s*thrpt: +{_ESTIMATE}\s*")
_LIKE_A_RESULT = re.compile(r"(?:time:   |thrpt:  )\[[^%]*$|(?:time|thrpt): +\[[^\]]*$")
_ANY = re.compile(r"time: +\[ *[\d.]+ \S{0,2}s |^Benchmarking .*: Warming up", re.MULTILINE)
_SAMPLES = with_keys("iters", "times")
_HEADINGS = ("group", "function", "value", "iteration_count")


class _Samples(msgspec.Struct):
    iters: list[float]
    times: list[float]


def is_leftover(path: Path) -> bool:
    """Return whether a file in target/criterion is redundant or stale, as all but new/sample.json are."""
    has_new = (path.parent.parent / "new" / "sample.json").exists()
    return has_new and path.parts[-2:] != ("new", "sample.json")


def detect(source: Source) -> bool:
    return bool(documents(source, _SAMPLES)) or has_headings(source, *_HEADINGS) or source.has(_ANY)


def read(source: Source, results: Collector) -> None:
    if documents(source, _SAMPLES):
        for samples in each_as(source, _SAMPLES, _Samples, "Criterion's sample.json"):
            pairs = zip(samples.times, samples.iters, strict=True)
            results.add(_name_beside(source), [time / (count or float("nan")) for time, count in pairs], unit="ns")
    elif has_headings(source, *_HEADINGS):
        _read_csv(source, results)
    else:
        _read_console(source, results)
        if cargo_libtest.detect(source):  # One `cargo bench` can run both.
            results.begin(target="libtest")
            cargo_libtest.read(source, results)


def _name_beside(source: Source) -> str | None:
    try:
        return str(json.loads((source.path or Path()).with_name("benchmark.json").read_bytes())["full_id"])
    except (OSError, ValueError, LookupError, TypeError):
        return source.title or None


def _read_csv(source: Source, results: Collector) -> None:
    table = Table(source, "csv", _HEADINGS)
    total = table.heading("sample_time_nanos") or "sample_measured_value"
    for record in table.records:
        name = "/".join(filter(None, (table.text(record, part) for part in _HEADINGS[:3])))
        count = table.number(record, "iteration_count") or float("nan")
        results.add(name, [table.number(record, total) / count], unit=table.text(record, "unit") or "ns")


def _read_console(source: Source, results: Collector) -> None:
    name = previous = ""
    params: dict[str, object] = {}
    # Progress goes to standard error and results to standard output, so a log may hold them out of order.
    started: dict[str, int] = {}
    ended: set[str] = set()
    targets = cargo_libtest.Targets()
    for number, line in source.lines():
        if begun := re.fullmatch(r"Benchmarking (.*): Warming up .*", line):
            started[begun[1].strip()] = number
        elif target := targets.named_in(line):
            results.begin(target=target)
        elif "time:" in line and (timed := _TIME.fullmatch(line[:2000])):
            name = timed[1].strip() or previous  # A long name stands alone on the line above.
            if name not in started:  # Output without a line end may come before it.
                name = next((one for one in started if one not in ended and name.endswith(one)), name)
            ended.add(name)
            started.pop(name, None)
            params = results.distinct(name)
            results.add(name, [float(timed[2])], params=params, unit=timed[3])
        elif name and (rate := _THROUGHPUT.fullmatch(line)):
            results.add(name, [float(rate[1])], params=params, unit=rate[2])
        elif _LIKE_A_RESULT.search(line[:2000]):
            raise source.unreadable(number, line)
        elif " panicked at " in line and started:
            failed, _ = started.popitem()
            results.fail(failed, line.strip(), params=results.distinct(failed))
        elif " panicked at " in line or line.startswith(cargo_libtest.FAILURES):
            place = f"{source.name}, line {number}"
            results.problems.append(f"{place}: the run ended in a failure, so benchmarks may be missing.")
        if not line.startswith("Benchmarking "):
            previous = line.strip() or previous
    for lost in started.keys() - ended:
        raise source.cut_off(started[lost], f"the result of {lost}")
