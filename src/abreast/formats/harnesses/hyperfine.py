"""hyperfine's JSON, CSV and console output. Each of its runs is a process."""

import re
from collections.abc import Iterable
from itertools import count

import msgspec

from abreast.formats.collector import Collector
from abreast.formats.documents import documents, each_as, list_with_keys
from abreast.formats.tables.table import Table, has_headings
from abreast.formats.text import Source
from abreast.model.units import parse_unit

_HEADINGS = ("command", "mean", "stddev", "user", "system")
_PRINTED = re.compile(r"^  Time \((?:mean|abs) \S+(?: \S+)?\): ", re.MULTILINE)
_STARTED = re.compile(r"Benchmark #?(\d+): (.*)")
_TIME = r"(\d[\d.]*) (\S?s)"
_FIGURES = re.compile(rf"  Time \([^)]*\): +{_TIME}.*\[User: {_TIME}, System: {_TIME}\]\s*")


class _Result(msgspec.Struct):
    command: str
    mean: float
    user: float | None = None
    system: float | None = None
    times: list[float] = []
    memory_usage_byte: list[float] = []
    exit_codes: list[int | None] = []
    parameters: dict[str, str] = {}


class _File(msgspec.Struct):
    results: list[_Result]


def _shaped(value: object) -> bool:
    return isinstance(value, dict) and list_with_keys("command", "mean")(value.get("results"))


def detect(source: Source) -> bool:
    return bool(documents(source, _shaped)) or has_headings(source, *_HEADINGS) or source.has(_PRINTED)


def read(source: Source, results: Collector) -> None:
    sessions: Iterable[list[_Result]]
    if has_headings(source, *_HEADINGS):
        sessions = _from_csv(source)
    elif not documents(source, _shaped) and source.has(_PRINTED):
        sessions = _from_console(source)
    else:
        sessions = (file.results for file in each_as(source, _shaped, _File, "hyperfine's JSON"))
    for found in sessions:
        results.begin()
        _add(found, results)


def _add(found: list[_Result], results: Collector) -> None:
    processes = count()
    for result in found:
        name, params = result.command, results.distinct(result.command, result.parameters)
        # A command that failed still has its times.
        if codes := [code for code in result.exit_codes if code != 0]:
            results.fail(
                name, "it failed or was killed" if codes[0] is None else f"it exited with {codes[0]}", params=params
            )
            continue
        for seconds in result.times or [result.mean]:
            results.add(name, [seconds], params=params, unit="s", process=next(processes))
        if result.user is not None and result.system is not None:
            results.add(name, [result.user + result.system], params=params, metric="cpu_time", unit="s", secondary=True)
        if result.memory_usage_byte:
            results.add(name, result.memory_usage_byte, params=params, metric="peak_memory", unit="B", secondary=True)


def _from_csv(source: Source) -> Iterable[list[_Result]]:
    table = Table(source, "csv", _HEADINGS)
    found: dict[int, list[_Result]] = {}
    for record in table.records:
        mean, user, system = (table.number(record, key) for key in ("mean", "user", "system"))
        params = {k.removeprefix("parameter_"): v for k, v in record.fields.items() if k.startswith("parameter_")}
        result = _Result(table.text(record, "command"), mean, user, system, parameters=params)
        found.setdefault(record.process, []).append(result)
    return found.values()


def _from_console(source: Source) -> list[list[_Result]]:
    sessions: list[list[_Result]] = []
    waiting, start = None, 0
    for number, line in source.lines():
        if started := _STARTED.fullmatch(line):
            if waiting:
                break
            waiting, start = started[2], number
            sessions += [[]] if started[1] == "1" or not sessions else []
        elif _PRINTED.match(line):
            if not (waiting and (found := _FIGURES.fullmatch(line[:500]))):
                raise source.unreadable(number, line)
            mean, user, system = (parse_unit(found[n + 1]).to_base(float(found[n])) for n in (1, 3, 5))
            sessions[-1].append(_Result(waiting, mean, user, system))
            waiting = None
        elif "Warning: Ignoring non-zero exit code" in line and sessions and sessions[-1]:
            sessions[-1][-1].exit_codes = [None]
    if waiting:
        raise source.cut_off(start, f"the result of {waiting}")
    return sessions
