"""One JSON object per line, among any other output."""

import json
from collections.abc import Iterator
from typing import Any

from abreast.formats.reader import Collector, Hints, NoResults, param_text, parse_number, split_unit
from abreast.formats.text import Source
from abreast.model.run import Outcome, Series

_LABELS = {"name", "params", "metric", "unit", "better", "error", "skipped"}


def detect(source: Source) -> bool:
    return any(
        line.lstrip().startswith(("{", "[{")) and line.rstrip().endswith(("}", "}]")) for _, line in source.lines()
    )


def read(source: Source, hints: Hints) -> list[Series]:
    collector = Collector(hints)
    for number, record in _records(source, hints.marker):
        try:
            _collect(record, collector, marked=bool(hints.marker))
        except (ValueError, OverflowError) as error:
            raise source.error(str(error), number) from None
    if not (series := collector.series()):
        raise NoResults(f'{source.name} has no line like {hints.marker}{{"name": "parse", "value": 1.5, "unit": "ms"}}')
    return series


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
                raise source.error(
                    "the JSON is cut off or not valid; print each result whole, on one line", number
                ) from None
            continue
        yield from (
            (number, one) for one in (parsed if isinstance(parsed, list) else [parsed]) if isinstance(one, dict)
        )


def _collect(record: dict[str, Any], collector: Collector, *, marked: bool) -> None:
    name, metric, unit = (_text(record, key) for key in ("name", "metric", "unit"))
    if not (name or marked or record.keys() & {"value", "samples"}):
        return  # Some other line of a structured log.
    better, given = record.get("better"), record.get("params") or {}
    if better not in (None, "lower", "higher"):
        raise ValueError(f'"better" must be "lower" or "higher", not {better!r:.40}')
    if not isinstance(given, dict):
        raise ValueError('"params" must be an object, such as {"size": 1000}')
    params = {key: param_text(value) for key, value in given.items()}

    if problem := record.get("error") or record.get("skipped"):
        outcome = Outcome.ERROR if record.get("error") else Outcome.SKIPPED
        collector.add_failure(name, params, metric, outcome, problem if isinstance(problem, str) else "it said so")
    elif "samples" in record or "value" in record:
        samples = record.get("samples")
        values = samples if isinstance(samples, list) and samples else [record.get("value")]
        collector.add(name, map(_number, values), params=params, metric=metric, unit=unit, better=better)
    else:
        for field, value in record.items():
            if field not in _LABELS and isinstance(value, int | float) and not isinstance(value, bool):
                own_metric, own_unit = split_unit(field)
                if name:
                    collector.add(name, [value], params=params, metric=own_metric, unit=own_unit or unit, better=better)
                else:  # Behind a marker, {"parse": 1.5, "dump": 2.5} maps names to values.
                    collector.add(field, [value], params=params, metric=metric, unit=unit, better=better)


def _text(record: dict[str, Any], key: str) -> str | None:
    value = record.get(key)
    # A lone surrogate is valid in JSON but cannot be written out again.
    return None if value is None else param_text(value).encode(errors="replace").decode()


def _number(value: object) -> float:
    if value is None:
        return float("nan")
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        raise ValueError(f"{json.dumps(value):.40} is not a number")
    return parse_number(value) if isinstance(value, str) else float(value)
