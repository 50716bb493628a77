"""The output of Rust's built-in `cargo bench`, which Criterion can imitate."""

import re
from collections import defaultdict
from typing import NamedTuple

from abreast.formats.collector import Collector
from abreast.formats.text import Source
from abreast.model.digits import Figure

_STARTED = re.compile(r"test (.+?) +\.\.\.(?: (.*))?")
_FIGURES = re.compile(r"bench: +(\d[\d,]*(?:\.\d+)?) (\S+) \(\+/- *[\d,.]+\)(?: = (\d+) MB/s)?\s*$")
_LIKE_FIGURES = re.compile(r"^bench: +\d|bench: .*\(\+/-")
FAILURES = ("error: bench failed", "error: could not compile")
_TARGET = re.compile(r"\s+Running .*?([\w-]+?)(-[0-9a-f]{16})?(?:\.exe)?\)?\s*")
_ANY = re.compile(r"^test .+ \.\.\. (?:bench: |FAILED)|bench: +\d[\d,.]* \S+ \(\+/-", re.MULTILINE)


class _Result(NamedTuple):
    target: str
    figures: re.Match[str] | None  # None if it failed.
    reason: str


class Targets:
    """Names the bench targets that cargo says it is running. Two packages can each have a target of one name."""

    def __init__(self) -> None:
        self._hashes: dict[str, list[str]] = defaultdict(list)

    def named_in(self, line: str) -> str | None:
        if not ("Running " in line and (named := _TARGET.fullmatch(line[:500]))):
            return None
        hashes = self._hashes[named[1]]
        hashes += [] if named[2] in hashes else [named[2]]
        return f"{named[1]} {place + 1}" if (place := hashes.index(named[2])) else named[1]


def detect(source: Source) -> bool:
    return source.has(_ANY)


class _Parser:
    def __init__(self, source: Source, problems: list[str]) -> None:
        self.found: dict[str, list[_Result]] = defaultdict(list)
        self._source, self._problems = source, problems
        self._targets, self._target, self._count = Targets(), "", 0
        self._unfinished = 0  # The last line of results, until libtest has summed them up.
        self._waiting: tuple[int, str] | None = None  # Other output can come between a name and its figures.

    def feed(self, number: int, whole: str) -> None:
        line = whole[-2000:]
        if started := _STARTED.fullmatch(line, max(0, line.find("test ")) if " ... bench:" in line else 0):
            self._refuse_waiting()
            self._waiting, line = (number, started[1]), started[2] or ""
        if self._waiting and (figures := _FIGURES.search(line)):
            self._end(figures)
            self._unfinished = self._unfinished and number
        elif _LIKE_FIGURES.search(line) or (started and line.startswith("bench:")):
            raise self._source.unreadable(number, whole)
        elif line.rstrip().endswith("FAILED") and (started or line.strip() == "FAILED"):
            self._end(None, "cargo says FAILED")
        elif re.search(r"^ignored\b|(?:^|[^ ])ok\s*$", line):
            self._waiting = None
        elif " panicked at " in line and not self._unfinished:  # Criterion ends there.
            self._end(None, line.strip())
        else:
            self._feed_other(number, line)

    def finish(self) -> None:
        self._refuse_waiting()
        if self._unfinished:
            raise self._source.cut_off(self._unfinished, "the output has no `test result` line after this, so it")

    def _feed_other(self, number: int, line: str) -> None:
        if named := self._targets.named_in(line):
            self._target = named
        elif re.fullmatch(r"running \d+ tests?\s*", line):
            self.finish()
            self._count, self._unfinished = self._count + 1, number
        elif line.startswith("test result:"):
            self._unfinished, self._waiting = 0, None
        elif line.startswith(FAILURES):
            place = f"{self._source.name}, line {number}"
            self._problems.append(f"{place}: cargo says that it failed, so results may be missing.")

    def _end(self, figures: re.Match[str] | None, reason: str = "") -> None:
        if self._waiting:
            self.found[self._waiting[1]].append(_Result(self._target or str(self._count), figures, reason))
        self._waiting = None

    def _refuse_waiting(self) -> None:
        if self._waiting:
            raise self._source.cut_off(self._waiting[0], f"the result of {self._waiting[1]}")


def read(source: Source, results: Collector) -> None:
    parser = _Parser(source, results.problems)
    for number, line in source.lines():
        parser.feed(number, line)
    parser.finish()
    for name, entries in parser.found.items():
        _add(name, entries, results)


def _add(name: str, entries: list[_Result], results: Collector) -> None:
    # Two bench targets may use one name. Only Criterion's output without cargo's has no trace of them.
    is_shared = len({entry.target for entry in entries}) > 1
    for target, figures, reason in entries:
        params: dict[str, object] = {"target": target} if is_shared else {}
        params = results.distinct(name, params) if target.isdigit() else params
        if figures is None:
            results.fail(name, reason, params=params)
            continue
        metric = "cycles" if figures[2].startswith("cycles") else None
        results.add(name, [Figure(figures[1].replace(",", ""))], params=params, metric=metric, unit=figures[2])
        if figures[3]:
            results.add(name, [float(figures[3])], params=params, unit="MB/s")
