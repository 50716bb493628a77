"""Metrics that are worked out from a case's other metrics and its parameters."""

import math
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress

from abreast.formats.arithmetic import Formula
from abreast.formats.collector import Collector
from abreast.formats.read_options import ReadOptions
from abreast.formats.text import Source
from abreast.model.run import ANY_METRIC, Outcome, Run, Series
from abreast.model.spelling import did_you_mean


def add_derived(run: Run, hints: ReadOptions, source: Source, *, may_be_there: bool) -> None:
    """In order, so that a formula can use an earlier one. Metrics are in base units; parameters are as written."""
    for metric, text in hints.derive.items():
        if may_be_there and any(series.metric == metric for series in run.series):
            continue
        formula, results = Formula(text), Collector(hints)
        cases: dict[object, dict[str, Series]] = defaultdict(dict)
        for series in run.series:
            cases[series.key[:2]][series.metric] = series
        known: dict[str, None] = {}
        for metrics in cases.values():
            numbers = _numbers(next(iter(metrics.values())).params)
            known |= dict.fromkeys([*metrics, *numbers])
            if all(name in metrics or name in numbers for name in formula.names) and metric not in metrics:
                _derive(metric, formula, metrics, numbers, results)
        if not (derived := results.run().series) and known.keys() - {ANY_METRIC}:
            missing = next((name for name in formula.names if name not in known), None)
            advice = (
                f"it has no {missing!r}; {did_you_mean(missing, known)}" if missing else "rename it, or check its names"
            )
            raise source.error(f"has no case for which {metric} = {text} can be derived: {advice}")
        run.series += derived


def _numbers(params: Mapping[str, str]) -> dict[str, float]:
    numbers = {}
    for name, text in params.items():
        with suppress(ValueError):
            numbers[name] = float(text)
    return numbers


def _derive(
    metric: str, formula: Formula, metrics: Mapping[str, Series], numbers: dict[str, float], results: Collector
) -> None:
    case = next(iter(metrics.values()))
    inputs = {name: metrics[name] for name in formula.names if name in metrics}
    if failed := next((series for series in inputs.values() if series.outcome != Outcome.OK), None):
        results.fail(case.name, failed.reason or "", params=case.params, metric=metric, outcome=failed.outcome)
        return
    typical = numbers | {name: series.value or 0.0 for name, series in inputs.items()}
    unit = results.hints.units.get(metric) or _unit_of(formula, typical, inputs)
    # Sample by sample, where the inputs have theirs in step. An input with a single figure goes with each.
    varying = {name: series.samples for name, series in inputs.items() if sum(map(len, series.samples)) > 1}
    if len({tuple(map(len, samples)) for samples in varying.values()}) != 1:
        results.add(case.name, [formula(typical)], params=case.params, metric=metric, unit=unit)
        return
    for process, columns in enumerate(zip(*varying.values(), strict=True)):
        values = [formula(typical | dict(zip(varying, row, strict=True))) for row in zip(*columns, strict=True)]
        results.add(case.name, values, params=case.params, metric=metric, unit=unit, process=process)


def _unit_of(formula: Formula, typical: dict[str, float], inputs: Mapping[str, Series]) -> str:
    """What halves when every time doubles is a rate, and what doubles is a time. Anything else has no unit."""
    ones = {name: value or 1.0 for name, value in typical.items()}
    slower = ones | {name: 2 * ones[name] for name, series in inputs.items() if series.unit == "s"}
    before, after = formula(ones), formula(slower)
    if before and math.isclose(after, before / 2):
        return "1/s"
    return "s" if before and math.isclose(after, before * 2) else " "
