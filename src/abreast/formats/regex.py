"""Numbers picked out of text by regular expressions with named groups."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from abreast.errors import InputError
from abreast.formats.collector import Collector
from abreast.formats.headings import split_unit
from abreast.formats.labels import labels_of
from abreast.formats.numbers import Mark, clock_seconds, decimal_mark, is_ambiguous, parse_number
from abreast.formats.parameters import is_balanced
from abreast.formats.read_options import listed
from abreast.formats.text import Source
from abreast.model.patterns import users_regex
from abreast.model.units import parse_unit

_LARGEST_FOR_MULTILINE = 64 * 2**20  # A judgement.
_NUMBER_BEFORE = re.compile(r"\d(?:[eE][-+]?|[.,])$")
_NUMBER_AFTER = re.compile(r"(?:[eE][-+]?|[.,]?)\d+")
_LABELS = ("name", "unit", "metric")
_NOT_FINITE = r"[-+]?(?i:nan|inf(?:inity)?)\b"
_ANY_NUMBER = r"[-+]?[\d.]+(?:[eE][-+]?\d+)?"
_FAILED = r"(?i:error|failed|timeout|n/a|none|null)\b"
_GROUP_START = re.compile(r"\(\?P?<(\w+)>")
_TOKEN = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|.", re.DOTALL)


class _Match(NamedTuple):
    line: int
    found: re.Match[str]
    start: int  # Of the text that belongs to it: its line's, or the end of the match before it on that line.
    heading: str = ""  # The last line above it that has no match.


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
    _reject_near_misses(source, patterns)
    figures = (one.found[group] for one in _matches(source, patterns) for group in _number_groups(one.found))
    mark = results.options.decimal or decimal_mark(figures)
    labels = _labels(_matches(source, patterns), listed(results.options.ignore))
    for place, (line, found, _, _) in enumerate(_matches(source, patterns)):
        try:
            _collect(found, labels.get(place, {}), mark or ".", results)
        except ValueError as error:
            raise source.error(str(error), line) from None
        for group in _number_groups(found):
            if is_ambiguous(found[group], mark) and not results.warnings:
                results.warnings.append(
                    f"{source.name}, line {line}: the comma in {found[group]} was taken to separate thousands. "
                    'Set decimal = "." or "," under read to say which it is.'
                )


def _spans_lines(pattern: re.Pattern[str]) -> bool:
    return bool(pattern.flags & re.DOTALL) or "\\n" in pattern.pattern or "\n" in pattern.pattern


def _matches(source: Source, patterns: list[re.Pattern[str]]) -> Iterator[_Match]:
    if by_line := [one for one in patterns if not _spans_lines(one)]:
        heading = ""
        for number, line in source.lines():
            has_match = False
            for pattern in by_line:
                start = 0
                for found in pattern.finditer(line):
                    yield _Match(number, found, start, heading)
                    start, has_match = found.end(), True
            heading = heading if has_match or not re.search(r"\w", line) else line
    for pattern in filter(_spans_lines, patterns):
        text = source.text(_LARGEST_FOR_MULTILINE)
        number, counted_to = 1, 0
        for found in pattern.finditer(text):
            number += text.count("\n", counted_to, found.start())
            counted_to = found.start()
            yield _Match(number, found, text.rfind("\n", 0, counted_to) + 1)


def _labels(matches: Iterator[_Match], ignored: list[str]) -> dict[int, dict[str, str]]:
    """Return, by place, a parameter for the matches that the groups do not separate, but the text around them does."""
    groups: dict[object, list[tuple[int, str, str, str]]] = {}
    for place, match in enumerate(matches):
        numbers, captured = _number_groups(match.found), match.found.groupdict()
        named = [text for group, text in captured.items() if group not in numbers and group != "unit"]
        key = *numbers, *named, parse_unit(captured.get("unit") or "").base
        groups.setdefault(key, []).append((place, *_around(match), match.heading))
    labels: dict[int, dict[str, str]] = {}
    for group in (group for group in groups.values() if len({one[1:] for one in group}) > 1):
        places, *around = zip(*group, strict=True)
        before, after, headings = map(labels_of, around)
        # Text after a number or above it may be a remark that only some runs get, so it must be there evenly.
        lines = before if len(set(before)) > 1 or not is_balanced(after) else after
        facts = {"line": lines} | ({"heading": headings} if is_balanced(headings) else {})
        for fact, texts in facts.items():
            known = [ascii(labels.get(place)) for place in places]
            if fact not in ignored and len(set(zip(known, texts, strict=True))) > len(set(known)):
                for place, text in zip(places, texts, strict=True):
                    labels.setdefault(place, {}).update({fact: text} if text else {})
    return labels


def _around(match: _Match) -> tuple[str, str]:
    """Return the text before the first number of a match, and that after the match on its line."""
    found, text = match.found, match.found.string
    first = min(map(found.start, _number_groups(found)), default=found.start())
    return text[max(match.start, first - 300) : first], text[found.end() : found.end() + 300].partition("\n")[0]


def _reject_near_misses(source: Source, patterns: list[re.Pattern[str]]) -> None:
    """Raise for a line that would match, but for what stands in place of its number, such as `nan` or `1e-05`."""
    for pattern in patterns:
        if not _spans_lines(pattern) and (relaxed := _relaxed(pattern)):
            for number, line in source.lines():
                if relaxed.search(line) and not any(one.search(line) for one in patterns):
                    remedy = "fix the benchmark, or widen the regex if this is a number"
                    raise source.error(f"the result {line.strip()[:80]!r} cannot be read; {remedy}", number)


def _relaxed(pattern: re.Pattern[str]) -> re.Pattern[str] | None:
    """Return the pattern with its first number replaced. The less text surrounds that, the less it takes for one."""
    text, is_single = pattern.pattern, "value" in pattern.groupindex
    groups = (one for one in _GROUP_START.finditer(text) if one[1] == "value" or not (is_single or one[1] in _LABELS))
    if (group := next(groups, None)) is None:
        return None
    depth = 0
    for token in _TOKEN.finditer(text, group.start()):
        if not (depth := depth + (token[0] == "(") - (token[0] == ")")):
            before, after = text[: group.start()], text[token.end() :]
            is_after_words = re.search(r"(?<![\\<\[\w-])[^\W\d_]{2}", re.sub(r"\(\?P?<\w+>|\[.*?\]", "", before))
            if not (before.strip("^") or after.strip("$")):
                return None
            others = [_ANY_NUMBER] * bool(is_after_words) + [_FAILED] * bool(before.strip("^") and after.strip("$"))
            with suppress(re.error):
                return re.compile(f"{before}(?<![\\w.])(?:{'|'.join([_NOT_FINITE, *others])}){after}", pattern.flags)
            break
    return None


def _number_groups(found: re.Match[str]) -> list[str]:
    groups = ["value"] if "value" in found.re.groupindex else found.re.groupindex
    return [group for group in groups if group not in _LABELS and found[group] is not None]


def _collect(found: re.Match[str], labels: dict[str, str], mark: Mark, results: Collector) -> None:
    groups = {group: text.strip() for group, text in found.groupdict().items() if text is not None}
    name, unit, metric = (groups.pop(label, None) for label in _LABELS)
    for group in _number_groups(found):
        seconds = clock_seconds(found[group])
        number, unit = (_number(found, group, mark), unit) if seconds is None else (seconds, "s")
        if group == "value":
            params = labels | {key: text for key, text in groups.items() if key != "value"}
            results.add(name, [number], params=params, metric=metric, unit=unit)
        else:
            own_metric, own_unit = split_unit(group)
            own_unit = own_unit if own_unit and seconds is None else unit or ""
            results.add(name, [number], params=labels, metric=own_metric, unit=own_unit)


def _number(found: re.Match[str], group: str, mark: Mark) -> float:
    """Parse a group, and reject a partial number: [\\d.]+ would read 8.6e-05 as 8.6 or 05, and 1,204 as 1."""
    start, end = found.span(group)
    before = _NUMBER_BEFORE.search(found.string[max(0, start - 3) : start]) if start == found.start() else None
    after = _NUMBER_AFTER.match(found.string, end) if end == found.end() else None
    if before or after:
        whole = f"{'...' + before[0] if before else ''}{found[group]}{after[0] if after else ''}"
        raise ValueError(rf"the group {group!r} takes only {found[group]!r} of {whole!r}; widen it, as to [-+\d.,eE]+")
    return parse_number(found[group], mark)
