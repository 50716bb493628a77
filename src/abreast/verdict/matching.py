"""Matching the series of base with those of a head, and keeping apart different series that share a name."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TypeVar

from msgspec import structs

from abreast.model.report import Row
from abreast.model.run import ANY_METRIC, Run, Series
from abreast.verdict.methods.method import Match, Method
from abreast.verdict.policy import Policy
from abreast.verdict.samples import BASE, Observation, Samples

T = TypeVar("T", Row, Series)


def matched(samples: Samples, head: int, method: Method, policy: Policy) -> Iterator[Match]:
    """Match series by name, parameters and metric.

    A case or a benchmark that failed before it named its series stands for each that the other side has.
    """
    old, new = ({(one.scope, *one.series.key): one for one in samples.observations[side]} for side in (BASE, head))
    measured = {key[:3] for key in old | new if key[3] != ANY_METRIC}
    failed = {
        one.series.benchmark: one for key, one in new.items() if key[3] == ANY_METRIC and one.series.is_placeholder
    }
    owners = {one.series.benchmark for key, one in old.items() if key[3] != ANY_METRIC}
    measured |= {(one.scope, *one.series.key[:2]) for owner, one in failed.items() if owner in owners}
    for key in old | new:
        if key[3] == ANY_METRIC and key[:3] in measured:
            continue
        whole_case = (*key[:3], ANY_METRIC)
        before = old.get(key) or old.get(whole_case)
        after = new.get(key) or new.get(whole_case) or (before and failed.get(before.series.benchmark))
        known = [one.series for one in (before, after) if one]
        series = max(known, key=lambda one: (one.value is not None, one.metric != ANY_METRIC))
        benchmark = samples.benchmark or known[-1].benchmark or known[0].benchmark
        absent = Observation(Series(name=series.name), None)
        terms = method.terms(series, policy.terms(series, benchmark))
        yield Match(series, before or absent, after or absent, terms, benchmark)


def told_apart(rows: Sequence[Row], runs: Sequence[Run]) -> tuple[list[Row], list[Run]]:
    """Give a `benchmark` parameter to series of one name that come from different benchmarks."""
    in_rows = Counter((row.key, row.side) for row in rows)
    in_runs = Counter((series.key, place) for place, run in enumerate(runs) for series in run.series)
    clashes = {key for counts in (in_rows, in_runs) for (key, _), count in counts.items() if count > 1}

    def renamed(one: T) -> T:
        return (
            structs.replace(one, params=one.params | {"benchmark": one.benchmark or ""}) if one.key in clashes else one
        )

    if not clashes:
        return list(rows), list(runs)
    return list(map(renamed, rows)), [structs.replace(run, series=list(map(renamed, run.series))) for run in runs]
