"""From records, whether rows of a table or objects of a document, to series."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from abreast.formats.collector import Collector, param_text, split_unit
from abreast.formats.hints import Hints, listed
from abreast.formats.numbers import Mark, decimal_mark, is_number, parse_number
from abreast.formats.tables import TITLE, Record, figure_in, plain
from abreast.formats.text import Source, tidy_text
from abreast.model.run import Outcome
from abreast.model.spelling import did_you_mean
from abreast.model.units import parse_unit

_NAMES = ("name", "benchmark", "test", "case")
_MEASURES = {"value", "samples", "time", "latency", "duration", "throughput"}
_BOOKKEEPING = re.compile(
    r"|#|index|unnamed.*|(?:run|iteration|iter|repeat|rep|trial)s?(?:[ _]?id)?|date.*|.*timestamp|ts|pid|host.*"
    r"|commit.*|sha|rev(?:ision)?|notes?|remarks?|comments?|extra|range|std.*|.*error|unit|metric|better"
)
_FAILURES = re.compile(r"|-+|[\u2013\u2014]|n/?a|nan|none|null|#\S+|(?:error|fail|crash|oom)\w*\b.*", re.IGNORECASE)


@dataclass
class _Roles:
    names: list[str]
    params: list[str]
    values: dict[str, str | None]
    metric: str | None
    unit: str | None
    guess: str | None = None


def read_records(source: Source, records: Sequence[Record], results: Collector) -> None:
    hints = results.hints
    roles = _roles(source, records, hints)
    if roles.guess:
        results.warnings.append(f"{roles.guess} If that is wrong, set `values` and `params` under read in the config.")
    cells = (cell for record in records for field in roles.values for cell in _each(_lookup(record, field)))
    mark = hints.decimal or decimal_mark(
        found[0] for cell in cells if isinstance(cell, str) and (found := figure_in(cell))
    )
    if len(records) > 2 and _is_total(records[-1], records[:-1], roles, mark):
        results.warnings.append(f"{source.name}, line {records[-1].line}: the row of totals was left out.")
        records = records[:-1]
    if hints.keep == "last":
        identity = [*roles.names, *roles.params, *filter(None, [roles.metric])]
        records = list({ascii([_lookup(record, field) for field in identity]): record for record in records}.values())
    for record in records:
        try:
            _collect(record, roles, mark, results)
        except (ValueError, OverflowError) as error:
            raise source.error(str(error), record.line) from None


def _collect(record: Record, roles: _Roles, mark: Mark | None, results: Collector) -> None:
    hints = results.hints
    name = "/".join(_label(_lookup(record, field), mark) for field in roles.names)
    if roles.names and not name.strip("/"):
        raise ValueError(f"{roles.names[0]!r} is empty, so the result has no name; fill it in")
    params = _params(record, roles, mark)
    for field, pattern in hints.passes.items():
        if re.search(pattern, text := _label(_lookup(record, field), mark)):
            results.add(name, [1.0], params=params, metric="passed", unit="count", better="higher")
        else:
            results.fail(name, text or f"{field} is empty", params=params, metric="passed", outcome=Outcome.WRONG)
    for field, given in roles.values.items():
        own, unit = split_unit(field)
        metric = (
            _label(_lookup(record, roles.metric), mark)
            if roles.metric
            else given or (own.lower() if own.lower() in _MEASURES else own)
        )
        declared = hints.units.get(metric) or hints.units.get(field) or unit or record.units.get(field) or hints.unit
        unit = (roles.unit and _label(_lookup(record, roles.unit), mark)) or declared or _unit_named(field)
        chosen = None if plain(metric) in ("value", "samples") else metric
        for cell in _each(_lookup(record, field)):
            if failure := _failure(cell, field, hints, mark):
                results.fail(name, failure[1], params=params, metric=chosen, outcome=failure[0])
            else:
                number, in_cell = _figure(cell, field, mark)
                if in_cell and unit and parse_unit(in_cell).base != parse_unit(unit).base:
                    raise ValueError(f"{cell!r} does not fit {field!r}, which is in {unit}; correct it")
                results.add(name, [number], params=params, metric=chosen, unit=in_cell or unit, process=record.process)


def _is_total(last: Record, others: Sequence[Record], roles: _Roles, mark: Mark | None) -> bool:
    """A benchmark may be called "total" too, so its figures must be the sums."""

    def figure(record: Record, field: str) -> float:
        try:
            return _figure(_lookup(record, field), field, mark)[0]
        except (ValueError, OverflowError):
            return math.nan

    if not (roles.names and re.fullmatch(r"(?:grand )?totals?|sum", plain(str(_lookup(last, roles.names[0]))))):
        return False
    sums = ((figure(last, field), sum(figure(record, field) for record in others)) for field in roles.values)
    return any(math.isclose(*pair, rel_tol=1e-6) for pair in sums)


def _unit_named(field: str) -> str:
    """A column headed `ms` or `TFLOPS`."""
    last = field.rpartition(".")[2]
    return last if len(last) > 1 and plain(last) not in ("min", "ops") and parse_unit(last).better else ""


def _each(cell: object) -> list[Any]:
    return (cell or [None]) if isinstance(cell, list) else [cell]


def _failure(cell: object, field: str, hints: Hints, mark: Mark | None) -> tuple[Outcome, str] | None:
    text = cell if isinstance(cell, str) else "" if cell is None else param_text(cell)
    if hints.not_run and (text in hints.not_run or (is_number(text) and parse_number(text, mark) in hints.not_run)):
        return Outcome.SKIPPED, f"{field} is {text or 'empty'}, which means that it was not run"
    if text[:1].isdigit():
        return None
    if text.lower().startswith("skip"):
        return Outcome.SKIPPED, text
    if text.lower().replace(" ", "").startswith(("timeout", "timedout")):
        return Outcome.TIMEOUT, text
    return (Outcome.ERROR, f"{field} is {text or 'empty'}") if _FAILURES.fullmatch(text) else None


def _figure(cell: object, field: str, mark: Mark | None) -> tuple[float, str]:
    if isinstance(cell, int | float) and not isinstance(cell, bool):
        return float(cell), ""
    figure, unit = (figure_in(cell) or (cell, "")) if isinstance(cell, str) else (param_text(cell), "")
    try:
        return parse_number(figure, mark), unit
    except ValueError as error:
        raise ValueError(f"in {field!r}, {error}") from None


def _label(cell: object, mark: Mark | None) -> str:
    """So that a size of 1024 is the same parameter after a spreadsheet has made it 1,024.0."""
    text = "" if cell is None else tidy_text(param_text(cell))
    if is_number(text) and not text.isdigit():
        try:
            number = parse_number(text, mark or ".")
        except ValueError:
            return text
        return f"{number:.0f}" if number.is_integer() and abs(number) < 1e15 else text.replace(mark or ".", ".")
    return text


def _params(record: Record, roles: _Roles, mark: Mark | None) -> dict[str, str]:
    params: dict[str, str] = {}
    for field in roles.params:
        value = _lookup(record, field)
        if isinstance(value, dict):
            params |= {f"{field}.{key}" if key in params else key: _label(leaf, mark) for key, leaf in flattened(value)}
        else:
            params[field] = _label(value, mark)
    return params


def flattened(mapping: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in mapping.items():
        if isinstance(value, dict):
            yield from flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _lookup(record: Record, field: str) -> Any:
    found = find_field(record.fields, field)
    return record.title if found is None and field == TITLE else found


def find_field(fields: Any, path: str) -> Any:
    """By its name, whatever the case, or by a dotted path into nested records and lists."""
    if isinstance(fields, list):
        first, _, rest = path.partition(".")
        item = fields[int(first)] if first.isdecimal() and int(first) < len(fields) else None
        return find_field(item, rest) if rest else item
    if not isinstance(fields, dict):
        return None
    if path in fields:
        return fields[path]
    for key, value in fields.items():
        if plain(key) == plain(path):
            return value
        if path.startswith(f"{key}.") and (inner := find_field(value, path[len(key) + 1 :])) is not None:
            return inner
    return None


def _roles(source: Source, records: Sequence[Record], hints: Hints) -> _Roles:
    known = list(dict.fromkeys(key for record in records[:1000] for key, _ in flattened(record.fields)))
    for field in hints.fields:
        if field != TITLE and plain(field) not in map(plain, known) and all(_lookup(r, field) is None for r in records):
            raise source.error(f"no record has the field {field!r}; {did_you_mean(field, known)}", records[0].line)

    def called(*names: str) -> str | None:
        return next((field for name in names for field in known if plain(field) == name), None)

    roles = _Roles(listed(hints.name), listed(hints.params), hints.value_fields, hints.metric, called("unit", "units"))
    taken = set(map(plain, hints.fields))
    free = [field for field in known if plain(field) not in taken and plain(field.partition(".")[0]) not in taken]
    if not roles.names and (name := called(*_NAMES)) in free and name:
        roles.names = [name]
    if roles.values or hints.passes:
        return roles
    free = [field for field in free if field not in roles.names and not is_bookkeeping(field)]
    roles.values = dict.fromkeys(_likely_values(records, free))
    if not roles.values:
        raise source.error(
            f"cannot tell which of {', '.join(known[:12]) or 'its fields'} holds the results; name it in the config, "
            'as in read = { values = ["time"], unit = "ms" }',
            records[0].line,
        )
    roles.metric = roles.metric or called("metric")
    if not roles.params and (others := [field for field in free if field not in roles.values]):
        roles.params = others
        roles.guess = f"Taken as results: {', '.join(roles.values)}. Taken as parameters: {', '.join(others)}."
    return roles


def is_bookkeeping(field: str) -> bool:
    """Such a field differs from run to run, so it is neither a result nor part of one's identity."""
    return bool(_BOOKKEEPING.fullmatch(plain(field)))


def _likely_values(records: Sequence[Record], fields: Sequence[str]) -> list[str]:
    """Those that say so by their name or their unit, and those with fractions, which parameters seldom have."""
    likely = []
    for field in fields:
        cells = [param_text(cell) for record in records[:1000] for cell in _each(_lookup(record, field))]
        figures = [figure for cell in cells if (figure := figure_in(cell))]
        is_numeric = 2 * len(figures) >= sum(not _FAILURES.fullmatch(cell) for cell in cells)
        says_so = plain(field.rpartition(".")[2]) in _MEASURES or split_unit(field)[1] or _unit_named(field)
        timed = any(parse_unit(unit).base in ("s", "1/s", "B/s", "FLOP/s") for _, unit in figures)
        if is_numeric and (says_so or timed or any(re.search(r"[.,](?!000$)\d*[1-9]", text) for text, _ in figures)):
            likely.append(field)
    return [field for field in likely if plain(field) in ("value", "samples")] or likely
