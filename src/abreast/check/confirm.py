"""Racing the series that a stored baseline makes suspect, so that another day's noise turns nothing red."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from abreast.comparison import Progress, compare
from abreast.config.flags import Request
from abreast.config.settings import make_plan
from abreast.errors import InputError, JobError
from abreast.model.report import FEWEST_TO_JUDGE, Geomean, Report, Row, Verdict
from abreast.model.run import OVER_ANCHOR, SeriesKey
from abreast.verdict.decide import tidy, worst_first
from abreast.verdict.policy import Rule

_RACED_FIELDS = ("verdict", "base", "head", "change", "interval", "threshold", "pairs", "pairs_to_settle", "evidence")


def confirm(report: Report, commits: Mapping[SeriesKey, str | None], request: Request, progress: Progress) -> None:
    """`request` names the head. A suspect stays red unless a race clears it."""
    suspects = defaultdict(list)
    for row in report.rows:
        if row.verdict == Verdict.REGRESSED and row.gates:
            suspects[commits.get(_key(row))].append(row)
    for commit, rows in suspects.items():
        try:
            if commit is None:
                raise InputError("the baseline names no commit")
            raced = compare(_narrowed(request, commit, rows), progress)
        except (InputError, JobError) as error:
            report.warnings.append(f"The suspects could not be raced, so they stand: {error}")
            continue
        if raced.sampling and raced.sampling.signal:
            report.sampling = raced.sampling
            return
        report.warnings += [f"While racing against {commit[:12]}: {problem}" for problem in raced.problems]
        report.failures += raced.failures
        by_key = {_key(row): row for row in raced.rows}
        for row in rows:
            before = _worse_by(row)
            _amend(row, by_key.get((*_key(row)[:2], row.metric.removesuffix(OVER_ANCHOR))), commit)
            for mean in report.geomeans:
                _shift(mean, (_worse_by(row) - before) / mean.series)
    if suspects:
        report.rows.sort(key=worst_first)
        report.notes.append(f"{sum(map(len, suspects.values()))} suspect series went to a race.")


def _worse_by(row: Row) -> float:
    """On the scale of the geometric mean, which has only positive figures."""
    if row.change is None or min(row.base or 0, row.head or 0) <= 0:
        return 0.0
    return math.log1p(row.change) * (-1 if row.better == "higher" else 1)


def _shift(mean: Geomean, gap: float) -> None:
    """A row that a race has cleared must not fail the gate through the mean."""
    mean.change, mean.interval = tidy(math.expm1(math.log1p(mean.change) + gap)), None
    if mean.verdict == Verdict.REGRESSED and mean.change < (mean.threshold or 0):
        mean.verdict = Verdict.INCONCLUSIVE


def _key(row: Row) -> SeriesKey:
    return row.name, tuple(sorted(row.params.items())), row.metric


def _narrowed(request: Request, commit: str, rows: Sequence[Row]) -> Request:
    request = replace(request, revisions=[commit, *request.revisions], same=True)
    cases = {name for case in make_plan(request).cases for name in (case.name, case.label)}
    owners = [next((name for name in (row.benchmark, row.label, row.name) if name in cases), None) for row in rows]
    rules = [Rule(match=row.label, metric=row.metric.removesuffix(OVER_ANCHOR), gate=True) for row in rows]
    only = sorted({owner for owner in owners if owner}) if all(owners) else []
    return replace(request, only=only, rules=[Rule(gate=False), *rules])


def _amend(row: Row, raced: Row | None, commit: str) -> None:
    if raced is None or not raced.compared:
        why = raced.reason if raced and raced.reason else "no benchmark gave this series"
        row.reason = f"it could not be raced against {commit[:12]}: {why}"
        return
    sign = -1 if row.better == "higher" else 1
    looks_fine = raced.pairs >= FEWEST_TO_JUDGE and sign * (raced.change or 0) < (raced.threshold or 0)
    if raced.verdict == Verdict.INCONCLUSIVE and not looks_fine:
        row.reason = f"a race against {commit[:12]} pointed the same way, but ran out of budget"
        return
    stored = f" ({row.change:+.1%} against the stored runs)" if row.change is not None else ""
    row.reason = (
        f"{'confirmed' if raced.verdict == Verdict.REGRESSED else 'cleared'} by a race against {commit[:12]}{stored}"
    )
    row.unit = raced.unit
    for name in _RACED_FIELDS:
        setattr(row, name, getattr(raced, name))
