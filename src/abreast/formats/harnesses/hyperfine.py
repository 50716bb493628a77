"""hyperfine's JSON and CSV. Each of its runs is a process."""

from itertools import count

import msgspec

from abreast.formats.collector import Collector
from abreast.formats.documents import documents, each_as, list_with_keys
from abreast.formats.tables.table import Table, has_headings
from abreast.formats.text import Source

_HEADINGS = ("command", "mean", "stddev", "user", "system")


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
    return bool(documents(source, _shaped)) or has_headings(source, *_HEADINGS)


def read(source: Source, results: Collector) -> None:
    if has_headings(source, *_HEADINGS):
        found = _from_csv(source)
    else:
        found = [result for file in each_as(source, _shaped, _File, "hyperfine's JSON") for result in file.results]
    processes = count()
    for result in found:
        name, params = result.command, result.parameters
        # A command that failed still has its times.
        if codes := [code for code in result.exit_codes if code != 0]:
            results.fail(name, "it was killed" if codes[0] is None else f"it exited with {codes[0]}", params=params)
            continue
        for seconds in result.times or [result.mean]:
            results.add(name, [seconds], params=params, unit="s", process=next(processes))
        if result.user is not None and result.system is not None:
            results.add(name, [result.user + result.system], params=params, metric="cpu_time", unit="s", secondary=True)
        if result.memory_usage_byte:
            results.add(name, result.memory_usage_byte, params=params, metric="peak_memory", unit="B", secondary=True)


def _from_csv(source: Source) -> list[_Result]:
    table = Table(source, "csv", _HEADINGS)
    found = []
    for record in table.records:
        mean, user, system = (table.number(record, key) for key in ("mean", "user", "system"))
        params = {k.removeprefix("parameter_"): v for k, v in record.fields.items() if k.startswith("parameter_")}
        found.append(_Result(table.text(record, "command"), mean, user, system, parameters=params))
    return found
