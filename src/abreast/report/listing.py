"""A run's series, as `abreast read` shows them."""

from abreast.model.numbers import amount, counted
from abreast.model.run import ANY_METRIC, Outcome, Run, Series, label
from abreast.report.terminal import inert

_WIDEST_NAME = 70  # A judgement.


def listing(run: Run) -> str:
    names = [label(series.name, series.params) for series in run.series]
    width = max((len(name) for name in names if len(name) <= _WIDEST_NAME), default=0)
    metric_width = max(len(series.metric) for series in run.series)
    lines = [
        f"{name:{width}}  {'' if series.metric == ANY_METRIC else series.metric:{metric_width}}  {_result(series)}"
        for name, series in zip(names, run.series, strict=True)
    ]
    failed = sum(series.outcome not in (Outcome.OK, Outcome.SKIPPED) for series in run.series)
    lines += ["", counted(len(run.series), "series") + (f", of which {failed:,} failed." if failed else ".")]
    if unknown := sum(one.outcome == Outcome.OK and one.better is None and not one.secondary for one in run.series):
        remedy = "pass --better or --unit, or set them under [read]"
        lines.append(f"{unknown:,} cannot gate until a direction is given: {remedy}.")
    lines += [f"Warning: {warning}" for warning in run.problems + run.warnings]
    return "".join(f"{inert(line)}\n" for line in lines)


def _result(series: Series) -> str:
    if series.value is None:
        return f"{series.outcome}: {series.reason}"
    samples = counted(sum(map(len, series.samples)), "sample")
    processes = f" from {len(series.samples):,} processes" if len(series.samples) > 1 else ""
    direction = f"{series.better} is better" if series.better else "no direction"
    return f"{amount(series.value, series.unit):>12}  {direction}, {samples}{processes}"
