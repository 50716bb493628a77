"""The output of `go test -bench`."""

import io
import re
from collections import defaultdict
from dataclasses import dataclass, field

from abreast.formats.collector import Collector
from abreast.formats.documents import documents, fault_in_json, with_keys
from abreast.formats.text import Source
from abreast.model.run import Outcome

_NAME = r"Benchmark(?![a-z])\S*"
_FIGURES = re.compile(r"\s*\d+((?:\s+(?:[-+]?[\d.]+(?:e[-+]?\d+)?|NaN|[-+]Inf)\s+[^\s\d]\S*)+)\s*")
_STARTED = re.compile(rf"({_NAME})(?:\s(.*))?")
_ENDED = re.compile(rf"\s*--- (FAIL|SKIP): ({_NAME})")
_SETTING = re.compile(r"([a-z][^\sA-Z:]*):[ \t]+(.*)")
_ANY = re.compile(rf"^{_NAME}\s+\d+\s+[\d.]+ \S+/|^goos: |^[ \t]*+--- (?:FAIL|SKIP): Benchmark", re.MULTILINE)
_EVENT = with_keys("Action", "Package")
METRICS = {"ns/op": "time", "MB/s": "throughput", "B/op": "allocated", "allocs/op": "allocations"}


@dataclass
class _Result:
    name: str
    settings: dict[str, str]
    process: int
    figures: list[str] = field(default_factory=list)
    outcome: Outcome = Outcome.OK
    reason: str = ""


def detect(source: Source) -> bool:
    return source.has(_ANY) or bool(documents(source, _EVENT))


def read(source: Source, results: Collector) -> None:
    if events := documents(source, _EVENT):  # From `go test -json`, where a line can come in several pieces.
        if fault := fault_in_json(source):
            raise fault
        printed = "".join(str(event.get("Output", "")) for _, event in events)
        source = Source(source.name, io.BytesIO(printed.encode(errors="replace")))
    found = _results(source)
    # A setting such as `note: before` is a parameter only if one name appears under several values of it.
    seen = defaultdict(set)
    for result in found:
        for key, value in result.settings.items():
            seen[key, result.name, result.settings.get("pkg")].add(value)
    param_keys = {"pkg"} | {key for (key, _, _), values in seen.items() if len(values) > 1}
    # A line about a failure may lack the -8 that says how many processors there were.
    suffixes = {"".join(re.findall(r"-\d+$", one.name)) for one in found if one.figures}
    suffix = suffixes.pop() if len(suffixes) == 1 else ""
    ended = [one.name for one in found if not one.figures]
    parents = {name.rsplit("/", n)[0] for name in ended for n in range(1, name.count("/") + 1)}

    for result in found:
        results.machine(cpu=result.settings.get("cpu"), arch=result.settings.get("goarch"))
        params = {key: value for key, value in result.settings.items() if key in param_keys}
        if not result.figures and result.name not in parents:
            name = result.name.removesuffix(suffix) + suffix if result.name.startswith("Benchmark") else result.name
            results.fail(name, result.reason, params=params, outcome=result.outcome)
        for value, unit in zip(result.figures[::2], result.figures[1::2], strict=True):
            metric = METRICS.get(unit, unit)
            results.add(result.name, [float(value)], params=params, metric=metric, unit=unit, process=result.process)


def _results(source: Source) -> list[_Result]:
    found: list[_Result] = []
    settings: dict[str, str] = {}
    process, waiting, last_message = 0, None, ""
    for _, line in source.lines():
        if started := _STARTED.fullmatch(line):
            waiting, line = started[1], started[2] or ""
        # What a benchmark prints can come between its name and its figures.
        if waiting and (figures := _FIGURES.fullmatch(line)):
            found.append(_Result(waiting, settings, process, figures[1].split()))
            waiting = None
        elif ended := _ENDED.match(line):
            outcome = Outcome.ERROR if ended[1] == "FAIL" else Outcome.SKIPPED
            found.append(_Result(ended[2], settings, process, [], outcome, last_message or f"go test says {ended[1]}"))
            waiting = None
        elif re.match(r"\s+\S+\.go:\d+: ", line):
            last_message = line.strip()
            if found and found[-1].reason.startswith("go test says"):
                found[-1].reason, last_message = last_message, ""
            continue
        elif line.startswith(("panic: ", "fatal error: ")) or re.match(r"FAIL\t\S+ \[\w+ failed\]", line):
            name = waiting or (line.split()[1] if line.startswith("FAIL") else "go test")
            found.append(_Result(name, {} if line.startswith("FAIL") else settings, process, [], Outcome.ERROR, line))
            waiting = None
        elif line.startswith(("ok ", "FAIL\t", "PASS")):
            process, waiting = process + 1, None
        elif not started and not waiting and (setting := _SETTING.fullmatch(line)):
            settings = settings | {setting[1]: setting[2].strip()}
        last_message = ""
    _refuse_cut_off(source, found, waiting)
    return found


def _refuse_cut_off(source: Source, found: list[_Result], waiting: str | None) -> None:
    last = source.unfinished_line()
    if waiting:
        raise source.cut_off(max(number for number, _ in source.lines()), f"the result of {waiting}")
    if last and found and found[-1].figures and last[1].split()[-2:] == found[-1].figures[-2:]:
        unit = found[-1].figures[-1]
        if any(whole != unit and whole.startswith(unit) for whole in METRICS):
            raise source.cut_off(last[0], "the last line")
