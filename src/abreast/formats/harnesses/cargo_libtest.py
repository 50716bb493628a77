"""The output of Rust's built-in `cargo bench`, which Criterion can imitate."""

import re
from collections import defaultdict

from abreast.formats.collector import Collector
from abreast.formats.text import Source

_RESULT = re.compile(r"test (.+?) +\.\.\. bench: +(\d[\d,]*(?:\.\d+)?) (\S+) \(\+/- *[\d,.]+\)(?: = (\d+) MB/s)?\s*")
_FAILED = re.compile(r"test (.+?) +\.\.\. FAILED\s*")
_TARGET = re.compile(r"\s+Running .*?([\w-]+?)(?:-[0-9a-f]{16})?(?:\.exe)?\)?\s*")
_ANY = re.compile(r"^test .+ \.\.\. (?:bench: |FAILED)", re.MULTILINE)


def detect(source: Source) -> bool:
    return source.has(_ANY)


def read(source: Source, results: Collector) -> None:
    found: dict[str, list[tuple[str, re.Match[str]]]] = defaultdict(list)
    target, targets, unfinished = "", 0, None
    for number, line in source.lines():
        if named := _TARGET.fullmatch(line[:500]):
            target = named[1]
        elif re.fullmatch(r"running \d+ tests?\s*", line):
            targets, unfinished = targets + 1, number
        elif line.startswith("test result:"):
            unfinished = None
        elif result := _RESULT.fullmatch(line) or _FAILED.fullmatch(line):
            found[result[1]].append((target or str(targets), result))
            unfinished = unfinished and number
        elif re.match(r"test .+ \.\.\. bench:", line):
            raise source.cut_off(number, "the result")
        elif line.startswith("error: bench failed"):
            place = f"{source.name}, line {number}"
            results.problems.append(f"{place}: cargo says that it failed, so results may be missing.")
    if unfinished:
        raise source.cut_off(unfinished, "the output has no `test result` line after this, so it")
    _add(found, results)


def _add(found: dict[str, list[tuple[str, re.Match[str]]]], results: Collector) -> None:
    for name, entries in found.items():
        for own, result in entries:
            # Two bench targets may use one name.
            params = {"target": own} if len({target for target, _ in entries}) > 1 else {}
            if result.re is _FAILED:
                results.fail(name, "cargo says FAILED", params=params)
                continue
            metric = "cycles" if result[3].startswith("cycles") else None
            results.add(name, [float(result[2].replace(",", ""))], params=params, metric=metric, unit=result[3])
            if result[4]:
                results.add(name, [float(result[4])], params=params, unit="MB/s")
