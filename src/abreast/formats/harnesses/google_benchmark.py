"""Google Benchmark's JSON, CSV and console table."""

import re
from collections import Counter
from functools import partial
from pathlib import PureWindowsPath
from typing import Any

import msgspec

from abreast.formats.collector import Collector
from abreast.formats.documents import documents, each_as, with_keys
from abreast.formats.identity import OCCURRENCE
from abreast.formats.tables.table import Table, has_headings
from abreast.formats.text import Source

Entry = dict[str, Any]

_SHAPE = with_keys("context", "benchmarks")
_HEADINGS = ("name", "iterations", "real_time", "cpu_time", "time_unit")
_RATES = {"bytes_per_second": "B/s", "items_per_second": "1/s"}
_NOT_COUNTERS = {*_HEADINGS, "family_index", "per_family_instance_index", "repetitions", "repetition_index", "threads"}
_AGGREGATE = re.compile(r"(.*)_(mean|median|stddev|cv|BigO|RMS)")
_CONSOLE = re.compile(r"^Benchmark +Time +CPU +Iterations", re.MULTILINE)
_FIGURE = r"\d[\d.]*(?:e[-+]?\d+)?"
_ROW = re.compile(rf"(\S.*?) +({_FIGURE}) (ns|us|ms|s) +({_FIGURE}) (?:ns|us|ms|s) +\d+(?: +(.*))?")
_LIKE_A_ROW = re.compile(r"\S +\S+ (?:ns|us|ms|s) +\S+ (?:ns|us|ms|s)\b {2,}|^BM_\S+ {2,}\d|^ +\S+ \w?s +\S+ \w?s +\d")
_RUNNING = re.compile(r"^Running (.+)\nRun on \(", re.MULTILINE)
_NO_RESULT = re.compile(r"(\S.*?) +(ERROR OCCURRED|SKIPPED): '(.*)'")
_COUNTER = re.compile(rf"(?:(\S+)=)?(-?{_FIGURE})([munpkKMGTP]?)(i?)(B?/s| items/s|s)?(?= |$)")


class _File(msgspec.Struct):
    context: dict[str, Any]
    benchmarks: list[Entry]


class _Row(msgspec.Struct):
    name: str
    family_index: int | None = None
    per_family_instance_index: int | None = None
    repetition_index: int | None = None
    run_name: str | None = None
    run_type: str | None = None
    aggregate_name: str | None = None
    real_time: float | None = None
    cpu_time: float | None = None
    time_unit: str = "ns"
    error_occurred: bool = False
    error_message: str = ""
    skipped: bool = False
    skip_message: str = ""


def detect(source: Source) -> bool:
    return bool(documents(source, _SHAPE)) or has_headings(source, *_HEADINGS) or source.has(_CONSOLE)


def read(source: Source, results: Collector) -> None:
    programs: list[str] = []
    if has_headings(source, *_HEADINGS):
        tables = _from_csv(source)
    elif not documents(source, _SHAPE) and source.has(_CONSOLE):
        tables = _from_console(source)
    else:
        tables = []
        for file in each_as(source, _SHAPE, _File, "Google Benchmark's JSON"):
            context, caches = file.context, file.context.get("caches")
            sizes = [one.get("size") for one in caches if isinstance(one, dict)] if isinstance(caches, list) else []
            results.machine(cores=context.get("num_cpus"), caches=sizes or None, mhz=context.get("mhz_per_cpu"))
            tables.append(file.benchmarks)
            programs.append(str(context.get("executable") or ""))
    programs = programs or _announced(source) or (_announced(source.log) if source.log else [])
    for entries, program in zip(tables, programs if len(programs) == len(tables) else [""] * len(tables), strict=True):
        # Folders further up differ between repeats, as with each checkout.
        path = PureWindowsPath(program)
        results.begin(program=path.name, folder=path.parent.name)
        try:
            _add(entries, results)
        except msgspec.ValidationError as error:
            raise source.error(f"an entry is not as Google Benchmark writes it ({error}); correct it", line=1) from None


def _announced(source: Source) -> list[str]:
    """Return the programs that name themselves, which they do on standard error."""
    return [program for block in source.blocks() for program in _RUNNING.findall(block)]


class _Cases:
    """Numbers the benchmarks of one name in a table. The indexes themselves change with a filter or a new benchmark."""

    def __init__(self) -> None:
        self._seen: dict[str, list[object]] = {}
        self._ended: Counter[str] = Counter()

    def params(self, name: str, row: _Row, *, is_repeated: bool) -> dict[str, int]:
        seen = self._seen.setdefault(name, [])
        if row.family_index is not None:
            case: object = row.family_index, row.per_family_instance_index
        elif seen and (row.repetition_index or (row.repetition_index is None and row.error_occurred)):
            case = seen[-1]
        else:
            case = self._ended[name] if is_repeated else len(seen)
        seen += [] if case in seen else [case]
        return {OCCURRENCE: place + 1} if (place := seen.index(case)) else {}

    def end(self, name: str) -> None:
        """Note an aggregate, which follows all the repetitions of a benchmark."""
        self._ended[name] += 1


def _add(entries: list[Entry], results: Collector) -> None:
    rows = [(msgspec.convert(entry, _Row, strict=False), entry) for entry in entries]
    names = Counter(row.name for row, _ in rows)
    cases = _Cases()
    for row, entry in rows:
        name, aggregate = row.run_name or row.name, row.aggregate_name
        # Old files, the CSV and the console do not say which rows are aggregates.
        if row.run_type is None and (found := _AGGREGATE.fullmatch(row.name)):
            is_aggregate = found[2] in ("BigO", "RMS", "cv") or names[found[1]] > 1 or f"{found[1]}_stddev" in names
            name, aggregate = (found[1], found[2]) if is_aggregate else (name, None)
        if aggregate == "mean":
            cases.end(name)
        representative = "median" if f"{name}_median" in names else "mean"
        if aggregate and (aggregate != representative or name in names):
            continue
        params = cases.params(name, row, is_repeated=not aggregate and f"{name}_mean" in names)
        if row.error_occurred:
            results.fail(name, row.error_message or "an error occurred", params=params)
        elif row.skipped:
            results.skip(name, row.skip_message or "it was skipped", params=params)
        elif row.real_time is None:
            results.fail(name, "it has no time", params=params)
        else:
            add = partial(results.add, name, params=params)
            add([row.real_time], unit=row.time_unit)
            if row.cpu_time is not None:
                # With a manual timer, as for a GPU, the host's CPU time is not what is being measured.
                add([row.cpu_time], metric="cpu_time", unit=row.time_unit, secondary="/manual_time" in name)
            for key, value in entry.items():
                if key not in _NOT_COUNTERS and type(value) in (int, float):
                    add([float(value)], metric=key, unit=_RATES.get(key))


def _from_csv(source: Source) -> list[list[Entry]]:
    tables: dict[int, list[Entry]] = {}
    table = Table(source, "csv", _HEADINGS, fewest_cells=10)  # A row for an error has no cells for the counters.
    for record in table.records:
        entry: Entry = {key.lower() if key.lower() in _HEADINGS else key: v for key, v in record.fields.items() if v}
        texts = ("name", "time_unit", "label", "error_occurred", "error_message", "skipped", "skip_message")
        if entry.get("error_occurred", "").lower() == "false":  # The column is filled only for errors and skips.
            entry |= {"skipped": True, "skip_message": entry.get("error_message", "")}
        if not entry.get("name", "").endswith(("_BigO", "_RMS")):
            numbers = {key: table.number(record, key) for key in entry if key not in texts}
            tables.setdefault(record.process, []).append(entry | numbers)
    return list(tables.values())


def _from_console(source: Source) -> list[list[Entry]]:
    tables: list[list[Entry]] = []
    columns: list[str] = []  # Counters have columns of their own under --benchmark_counters_tabular.
    last, is_announced, has_columns = source.unfinished_line(), False, False
    for number, line in source.lines():
        if header := _CONSOLE.match(line):
            columns = [word for word in line[header.end() :].split() if word != "UserCounters..."]
            # The headings are printed again whenever the columns change.
            is_new = is_announced or not tables or not (columns or has_columns)
            tables += [[]] if is_new else []
            has_columns, is_announced = bool(columns), False
        elif line.startswith("Run on ("):
            is_announced = True
        elif not tables:
            continue
        elif len(line) > 5000:
            if _ROW.fullmatch(line[:1000]):
                raise source.error("the row is past the limit of 5,000 characters; use --benchmark_format=json", number)
        elif found := _NO_RESULT.match(line):
            keys = ("error_occurred", "error_message") if found[2] != "SKIPPED" else ("skipped", "skip_message")
            tables[-1].append({"name": found[1], keys[0]: True, keys[1]: found[3]})
        elif found := _ROW.fullmatch(line.rstrip()):
            times = {"name": found[1], "real_time": found[2], "time_unit": found[3], "cpu_time": found[4]}
            tables[-1].append(_counters(found[5] or "", columns) | times)
        elif re.search(r"_(stddev|cv|BigO|RMS) ", line):
            tables[-1].append({"name": line.split("  ")[0].strip()})
        elif last and last[0] == number and re.match(r"\S+ {2,}\d", line):
            raise source.cut_off(number, "the last row")
        elif _LIKE_A_ROW.search(line[:1000]):
            raise source.unreadable(number, line)
    return tables


def _counters(text: str, columns: list[str]) -> Entry:
    counters = {}
    words = (one for one in _COUNTER.finditer(text) if text[one.start() - 1 : one.start()] in ("", " "))
    for place, found in enumerate(words):
        name, figure, prefix, binary, suffix = found.groups("")
        rate = {"B/s": "bytes_per_second", " items/s": "items_per_second"}.get(suffix)
        name = name or rate or "".join(columns[place : place + 1])
        # Bytes have always been in powers of 1024, also before the prefixes said so.
        step = 1024 if binary or name == "bytes_per_second" else 1000
        power = "pnum KMGTP".index(prefix.replace("k", "K") or " ") - 4
        if name:
            counters[name] = float(figure) * float(step) ** power
    return counters
