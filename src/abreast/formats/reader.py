"""What a format is, and the parts that every reader needs."""

import json
import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from abreast.errors import InputError
from abreast.formats.text import Source
from abreast.model.run import ANY_METRIC, Outcome, Series, SeriesKey
from abreast.model.units import Better, parse_unit
from abreast.stats.ratios import median

MOST_SERIES = 100_000
MOST_VALUES = 5_000_000

_METRIC_OF_UNIT = {"s": "time", "B": "size", "B/s": "throughput", "1/s": "throughput", "FLOP/s": "throughput"}
_BETTER_BY_NAME: dict[str, Better] = {"time": "lower", "latency": "lower", "duration": "lower", "throughput": "higher"}
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?")


class NoResults(InputError):
    """The text is not damaged; it just holds no result."""


@dataclass(frozen=True)
class Hints:
    """What the user says about output that does not describe itself."""

    name: str = "benchmark"  # For numbers that come without one.
    regex: tuple[str, ...] = ()
    marker: str = ""
    unit: str = ""
    units: Mapping[str, str] = field(default_factory=dict)
    better: Better | None = None


class Format(Protocol):
    def detect(self, source: Source) -> bool: ...

    def read(self, source: Source, hints: Hints) -> list[Series]: ...


def parse_number(text: str) -> float:
    """Raises ValueError, with the reason."""
    text = text.strip().replace("\u2212", "-")
    if _GROUPED.fullmatch(text):
        text = text.replace(",", "")
    elif re.fullmatch(r"[-+]?\d+,\d+(?:[eE][-+]?\d+)?", text):
        raise ValueError(f"{text!r} has a decimal comma; print numbers with a point, for example under LC_ALL=C")
    try:
        return float(text)
    except ValueError:
        raise ValueError(f"{text[:40]!r} is not a number") from None


def param_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, sort_keys=True, default=str)


def split_unit(field_name: str) -> tuple[str, str]:
    """`time_ms` is the metric `time` in `ms`."""
    metric, _, suffix = field_name.rpartition("_")
    # "time_min" is far more often a minimum than minutes.
    return (metric, suffix) if metric and suffix != "min" and parse_unit(suffix).better else (field_name, "")


class Collector:
    """Gathers the numbers of one process. Those that share a name, params and metric are repeats."""

    def __init__(self, hints: Hints) -> None:
        self._hints = hints
        self._series: dict[SeriesKey, Series] = {}
        self._values = 0

    def add(
        self,
        name: str | None,
        values: Iterable[float],
        *,
        params: Mapping[str, str] | None = None,
        metric: str | None = None,
        unit: str | None = None,
        better: Better | None = None,
    ) -> None:
        """Raises ValueError if the unit differs from that of an earlier repeat."""
        hints = self._hints
        parsed = parse_unit(unit or hints.units.get(metric or "value") or hints.unit)
        metric = metric or _METRIC_OF_UNIT.get(parsed.base, "value")
        series = self._find(Series(name=name or hints.name, params=dict(params or {}), metric=metric))
        if series.samples and series.unit != parsed.base:
            raise ValueError(f"{series.name} is in {parsed.base!r} here but in {series.unit!r} earlier")
        series.unit = parsed.base
        series.better = better or hints.better or parsed.better or _BETTER_BY_NAME.get(metric.lower())
        series.samples = series.samples or [[]]
        for value in map(parsed.to_base, values):
            self._values += 1
            if math.isfinite(value):
                series.samples[0].append(value)
            else:
                series.outcome, series.reason = Outcome.ERROR, f"it reported {value}"
        if self._values > MOST_VALUES:
            raise InputError(f"one run gave more than {MOST_VALUES:,} numbers, which is the limit")

    def add_failure(
        self, name: str | None, params: Mapping[str, str], metric: str | None, outcome: Outcome, reason: str
    ) -> None:
        """Without a metric, it stands for every metric of that name."""
        series = self._find(Series(name=name or self._hints.name, params=dict(params), metric=metric or ANY_METRIC))
        series.outcome, series.reason = outcome, reason

    def series(self) -> list[Series]:
        for series in self._series.values():
            if series.outcome == Outcome.OK and not any(series.samples):
                series.outcome, series.reason = Outcome.ERROR, "it reported no samples"
            if series.outcome == Outcome.OK:
                series.value = median(series.samples[0])
            else:
                series.samples = []
        return list(self._series.values())

    def _find(self, series: Series) -> Series:
        if len(self._series) > MOST_SERIES:
            raise InputError(f"one run gave more than {MOST_SERIES:,} series, which is the limit")
        return self._series.setdefault(series.key, series)
