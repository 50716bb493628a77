"""Numbers picked out of text by regular expressions with named groups."""

import re
from collections.abc import Iterator

from abreast.errors import InputError
from abreast.formats.reader import Collector, Hints, NoResults, parse_number, split_unit
from abreast.formats.text import Source
from abreast.model.run import Series

_LARGEST_FOR_MULTILINE = 64 * 1024 * 1024
_NUMBER_BEGUN = re.compile(r"\d(?:[eE][-+]?|[.,])$")
_NUMBER_GOES_ON = re.compile(r"(?:[eE][-+]?|[.,]?)\d+")
_LABELS = ("name", "unit", "metric")


def compile_regex(pattern: str) -> re.Pattern[str]:
    try:
        # (?<name>...) is how most other languages spell a named group.
        compiled = re.compile(re.sub(r"(?<!\\)\(\?<(?=[A-Za-z_])", "(?P<", pattern), re.MULTILINE)
    except (re.error, OverflowError, RecursionError) as error:
        raise InputError(f"{pattern!r} is not a regular expression: {error}") from None
    if not compiled.groupindex.keys() - _LABELS:
        raise InputError(rf"{pattern!r} has no group for the number; name one, as in (?P<value>[\d.]+)")
    return compiled


def detect(source: Source) -> bool:
    return False


def read(source: Source, hints: Hints) -> list[Series]:
    collector = Collector(hints)
    for line, found in _matches(source, [compile_regex(pattern) for pattern in hints.regex]):
        try:
            _collect(found, collector)
        except ValueError as error:
            raise source.error(str(error), line) from None
    if not (series := collector.series()):
        raise NoResults(f"{source.name} has nothing that matches {' or '.join(hints.regex)}")
    return series


def _matches(source: Source, patterns: list[re.Pattern[str]]) -> Iterator[tuple[int, re.Match[str]]]:
    spanning = [one for one in patterns if one.flags & re.DOTALL or "\\n" in one.pattern or "\n" in one.pattern]
    if by_line := [one for one in patterns if one not in spanning]:
        for number, line in source.lines():
            for pattern in by_line:
                for found in pattern.finditer(line):
                    yield number, found
    for pattern in spanning:
        text = source.text(_LARGEST_FOR_MULTILINE)
        number, counted_to = 1, 0
        for found in pattern.finditer(text):
            number += text.count("\n", counted_to, found.start())
            counted_to = found.start()
            yield number, found


def _collect(found: re.Match[str], collector: Collector) -> None:
    groups = {group: text.strip() for group, text in found.groupdict().items() if text is not None}
    name, unit, metric = (groups.pop(label, None) for label in _LABELS)
    if "value" not in found.re.groupindex:
        for group in groups:
            metric, own_unit = split_unit(group)
            collector.add(name, [_number(found, group)], metric=metric, unit=own_unit or unit)
    elif groups.pop("value", None) is not None:
        collector.add(name, [_number(found, "value")], params=groups, metric=metric, unit=unit)


def _number(found: re.Match[str], group: str) -> float:
    """A group like [\\d.]+ would read 8.6e-05 as 8.6 or as 05, and 1,204 as 1. That is refused."""
    start, end = found.span(group)
    before = _NUMBER_BEGUN.search(found.string[max(0, start - 3) : start]) if start == found.start() else None
    after = _NUMBER_GOES_ON.match(found.string, end) if end == found.end() else None
    if before or after:
        whole = f"{'...' + before[0] if before else ''}{found[group]}{after[0] if after else ''}"
        raise ValueError(rf"the group {group!r} takes only {found[group]!r} of {whole!r}; widen it, as to [-+\d.,eE]+")
    return parse_number(found[group])
