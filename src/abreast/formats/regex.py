"""Numbers picked out of text by regular expressions with named groups."""

import re
from collections.abc import Iterator

from abreast.errors import InputError
from abreast.formats.collector import Collector
from abreast.formats.headings import split_unit
from abreast.formats.numbers import Mark, clock_seconds, decimal_mark, is_ambiguous, parse_number
from abreast.formats.read_options import listed
from abreast.formats.text import Source
from abreast.model.patterns import users_regex

_LARGEST_FOR_MULTILINE = 64 * 2**20  # A judgement.
_NUMBER_BEFORE = re.compile(r"\d(?:[eE][-+]?|[.,])$")
_NUMBER_AFTER = re.compile(r"(?:[eE][-+]?|[.,]?)\d+")
_LABELS = ("name", "unit", "metric")


def compile_regex(pattern: str) -> re.Pattern[str]:
    compiled = users_regex(pattern, re.MULTILINE)
    if not compiled.groupindex.keys() - _LABELS:
        raise InputError(rf"{pattern!r} has no group for the number; name one, as in (?P<value>[\d.]+)")
    return compiled


def detect(source: Source) -> bool:
    return False


def read(source: Source, results: Collector) -> None:
    patterns = [compile_regex(pattern) for pattern in listed(results.options.regex)]
    if next(_matches(source, patterns), None) is None:
        source.keeps_timestamps = True  # They may be the benchmark's own, and part of the regex.
        if not source.has_timestamps or next(_matches(source, patterns), None) is None:
            wanted = " or ".join(listed(results.options.regex))
            raise source.no_results(f"nothing from here on matches {wanted}; check the output and the regex")
    figures = (found[group] for _, found in _matches(source, patterns) for group in _number_groups(found))
    mark = results.options.decimal or decimal_mark(figures)
    for line, found in _matches(source, patterns):
        try:
            _collect(found, mark or ".", results)
        except ValueError as error:
            raise source.error(str(error), line) from None
        for group in _number_groups(found):
            if is_ambiguous(found[group], mark) and not results.warnings:
                results.warnings.append(
                    f"{source.name}, line {line}: the comma in {found[group]} was taken to separate thousands. "
                    'Set decimal = "." or "," under read to say which it is.'
                )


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


def _number_groups(found: re.Match[str]) -> list[str]:
    groups = ["value"] if "value" in found.re.groupindex else found.re.groupindex
    return [group for group in groups if group not in _LABELS and found[group] is not None]


def _collect(found: re.Match[str], mark: Mark, results: Collector) -> None:
    groups = {group: text.strip() for group, text in found.groupdict().items() if text is not None}
    name, unit, metric = (groups.pop(label, None) for label in _LABELS)
    for group in _number_groups(found):
        seconds = clock_seconds(found[group])
        number, unit = (_number(found, group, mark), unit) if seconds is None else (seconds, "s")
        if group == "value":
            params = {key: text for key, text in groups.items() if key != "value"}
            results.add(name, [number], params=params, metric=metric, unit=unit)
        else:
            own_metric, own_unit = split_unit(group)
            results.add(name, [number], metric=own_metric, unit=own_unit if own_unit and seconds is None else unit)


def _number(found: re.Match[str], group: str, mark: Mark) -> float:
    """Parse a group, and reject a partial number: [\\d.]+ would read 8.6e-05 as 8.6 or 05, and 1,204 as 1."""
    start, end = found.span(group)
    before = _NUMBER_BEFORE.search(found.string[max(0, start - 3) : start]) if start == found.start() else None
    after = _NUMBER_AFTER.match(found.string, end) if end == found.end() else None
    if before or after:
        whole = f"{'...' + before[0] if before else ''}{found[group]}{after[0] if after else ''}"
        raise ValueError(rf"the group {group!r} takes only {found[group]!r} of {whole!r}; widen it, as to [-+\d.,eE]+")
    return parse_number(found[group], mark)
