"""One JSON object per line, among any other output."""

import json
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from abreast.formats.collector import Collector, param_text
from abreast.formats.documents import documents
from abreast.formats.headings import split_unit
from abreast.formats.numbers import parse_number
from abreast.formats.tables.fields import find_field, is_bookkeeping
from abreast.formats.tables.records import read_records
from abreast.formats.tables.table import Record
from abreast.formats.text import Source
from abreast.model.run import Outcome

_LABELS = {"name", "params", "metric", "unit", "better", "error", "skipped"}
_NOT_PARAMS = _LABELS | {"value", "samples"}
_RESULT = re.compile(r'^[ \t]*\[?\{(?>.*?"(?:name|value|samples)" *:).*\}\]?[ \t]*$', re.MULTILINE)


def detect(source: Source) -> bool:
    """Detect JSON lines. A list with an object on each line is excluded, though its last line looks like a result."""
    in_list = any(isinstance(value, list) for _, value in documents(source)) or source.head.lstrip().startswith("[\n")
    wraps_records = any(
        isinstance(item, list) and item and isinstance(item[0], dict)
        for _, value in documents(source)[:1]
        if isinstance(value, dict)
        for item in value.values()
    )
    return not in_list and not wraps_records and source.has(_RESULT)


def read(source: Source, results: Collector) -> None:
    options = results.options
    records = [Record(number, fields) for number, fields in _records(source, options.marker)]
    if options.value_fields:
        records = [
            record for record in records if any(find_field(record.fields, f) is not None for f in options.fields)
        ]
    if not records:
        example = f'{options.marker}{{"name": "parse", "value": 1.5, "unit": "ms"}}'
        raise source.no_results(f"no line from here on is like {example}; check that the benchmark ran")
    if options.fields:
        read_records(source, records, results)
        return
    for record in records:
        try:
            _collect(record.fields, results, marked=bool(options.marker))
        except (ValueError, OverflowError) as error:
            raise source.error(str(error), record.line) from None


def _records(source: Source, marker: str) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in source.lines():
        text = line.strip()
        if not text.startswith(marker or ("{", "[{")):
            continue
        try:
            parsed = json.loads(text.removeprefix(marker))
        except (ValueError, RecursionError):
            # Other output may have braces too, but a result that was cut off must not just go missing.
            if marker or (text.lstrip("[{ ").startswith('"') and ('"name"' in text or '"value"' in text)):
                remedy = "print each result whole, on one line"
                raise source.error(f"the JSON is cut off or not valid; {remedy}", number) from None
            continue
        items = parsed if isinstance(parsed, list) else [parsed]
        yield from ((number, item) for item in items if isinstance(item, dict))


def _collect(record: dict[str, Any], results: Collector, *, marked: bool) -> None:
    name, metric, unit = (_text(record, key) for key in ("name", "metric", "unit"))
    if not (name or marked or record.keys() & {"value", "samples"}):
        return  # Some other line of a structured log.
    better, given = record.get("better"), record.get("params") or {}
    if better not in (None, "lower", "higher"):
        raise ValueError(f'"better" must be "lower" or "higher", not {better!r:.40}')
    if not isinstance(given, dict):
        raise ValueError('"params" must be an object, such as {"size": 1000}')
    params = dict(given)
    if has_values := "value" in record or "samples" in record:  # Its other fields are parameters.
        others = (key for key in record if key not in _NOT_PARAMS and not is_bookkeeping(key))
        params |= {key: record[key] for key in others if not isinstance(record[key], float | list | dict)}
    add = partial(results.add, params=params, better=better)

    if problem := record.get("error") or record.get("skipped"):
        outcome = Outcome.ERROR if record.get("error") else Outcome.SKIPPED
        reason = problem if isinstance(problem, str) else "it gave no reason"
        results.fail(name, reason, params=params, metric=metric, outcome=outcome)
    elif has_values:
        samples = record.get("samples")
        values = samples if isinstance(samples, list) and samples else [record.get("value")]
        add(name, map(_number, values), metric=metric, unit=unit)
    else:
        for field, value in record.items():
            is_number = isinstance(value, int | float) and not isinstance(value, bool)
            if field not in _LABELS and (is_number or value is None):
                own_metric, own_unit = split_unit(field)
                if name:
                    add(name, [_number(value)], metric=own_metric, unit=own_unit or unit)
                else:  # Behind a marker, {"parse": 1.5, "dump": 2.5} maps names to values.
                    add(field, [_number(value)], metric=metric, unit=unit)


def _text(record: dict[str, Any], key: str) -> str | None:
    value = record.get(key)
    return None if value is None else param_text(value)


def _number(value: object) -> float:
    if value is None:
        return float("nan")
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        raise ValueError(f"{json.dumps(value):.40} is not a number")
    return parse_number(value) if isinstance(value, str) else float(value)
