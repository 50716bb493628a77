"""The races of a bisection: each is a comparison, narrowed to the series that is followed."""

import math
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from abreast.bisect.journal import Journal
from abreast.bisect.result import Purpose, Target, Trial
from abreast.bisect.text import trial_line
from abreast.comparison import Progress, compare
from abreast.config.flags import Request
from abreast.config.settings import Plan
from abreast.errors import InputError, Interrupted, JobError, OutOfTime
from abreast.model.patterns import matches
from abreast.model.report import Report, Row, Verdict
from abreast.model.run import Outcome
from abreast.model.spelling import did_you_mean
from abreast.sampling.scheduler import Standing
from abreast.verdict.policy import Rule

_EVERY_METRIC = "?*"  # Where "*" would leave out those that come along with the measured one.
_RUNS_OF_A_PROBE = 60
_LARGEST_THRESHOLD = 0.4
_ERRORS_IN_AN_INTERVAL = 5  # More than four, as it holds however often it is looked at.
_LOSS_WITHOUT_A_RATIO = 1.0


@dataclass(frozen=True)
class Wanted:
    """Which series may be followed. The one that got worst is."""

    series: str = "*"
    metric: str = "*"
    exactly: Target | None = None  # In place of the patterns, whose stars may be part of a name.

    def covers(self, row: Row) -> bool:
        if one := self.exactly:
            return (row.name, row.params, row.metric) == (one.name, one.params, one.metric)
        is_of_metric = not row.secondary if self.metric == "*" else matches(self.metric, row.metric)
        return is_of_metric and matches(self.series, row.name, row.label)


class Races:
    def __init__(self, plan: Plan, wanted: Wanted, journal: Journal, progress: Progress) -> None:
        self.warnings: list[str] = []
        self.notes: list[str] = []
        self._plan = plan
        self._wanted = wanted
        self._journal = journal
        self._progress = progress
        self._deadline = plan.config.deadline and time.monotonic() + plan.config.deadline

    def ends(self, good: str, bad: str) -> Trial:
        """This also settles which series is followed."""
        if heat := self._journal.replay(good, bad, "ends"):
            return heat
        wanted = self._wanted
        request = self._plan.request
        if wanted.exactly:
            request = self._narrowed(wanted.exactly.label, wanted.exactly.metric, wanted.exactly.benchmark)
            if "threshold" not in request.settings:
                terms = Rule(wanted.exactly.label, wanted.exactly.metric, threshold=wanted.exactly.threshold)
                request = replace(request, rules=[*request.rules, terms])
        elif (wanted.series, wanted.metric) != ("*", "*"):
            request = self._narrowed(wanted.series, wanted.metric, None)
        report = self._compare(request, good, bad)
        self.warnings += report.warnings
        if failure := next((one for one in report.failures if one.benchmark is None), None):
            raise JobError(f"{_shortened(failure.message)}. Both ends must build.", failure.log)
        row = self._worst(report)
        self._journal.target = Target(
            name=row.name,
            params=row.params,
            metric=row.metric,
            benchmark=row.benchmark,
            unit=row.unit,
            better=row.better,
            threshold=row.threshold or 0.0,
            exact=row.evidence == "exact",
        )
        if (heat := _heat(report, row, good, bad, "ends")).failed:
            commit, why = next(iter(heat.failed.items()))
            log = next((failure.log for failure in report.failures if failure.side == commit), "")
            remedy = " To take its files from the bad end, pass --head-files." * (commit == good)
            raise JobError(f"{row.label} gives no number on {commit[:12]}: {why}. Both ends must work.{remedy}", log)
        return self._noted(heat)

    def race(self, base: str, head: str, least: float, purpose: Purpose) -> Trial:
        if heat := self._journal.replay(base, head, purpose):
            return heat
        target = self._journal.target
        assert target
        least = min(least, _LARGEST_THRESHOLD)
        threshold = -math.expm1(-least) if target.better == "higher" else math.expm1(least)
        request = self._narrowed(target.label, target.metric, target.benchmark)
        terms = Rule(target.label, target.metric, threshold=threshold, absolute=0.0, exact=target.exact)
        request = replace(request, rules=[*request.rules, terms])
        if purpose == "probe":
            request = self._shortened(request)
        report = self._compare(request, base, head)
        row = next(filter(Wanted(exactly=target).covers, report.rows), None)
        return self._noted(_heat(report, row, base, head, purpose))

    def _narrowed(self, series: str, metric: str, benchmark: str | None) -> Request:
        """A harness gives its other series anyway. Taking them for exact makes the race spend nothing on them."""
        request = self._plan.request
        rules = [Rule("*", _EVERY_METRIC, gate=False, exact=True), Rule(series, metric, gate=True, exact=False)]
        rules += [Rule(r.match, r.metric, exact=r.exact, benchmark=r.benchmark) for r in self._plan.policy.rules]
        is_known = benchmark in {case.label for case in self._plan.cases}
        return replace(
            request,
            rules=[*request.rules, *rules],
            only=[benchmark] if benchmark and is_known else request.only,
        )

    def _shortened(self, request: Request) -> Request:
        """No longer than the ends took twice over, since an unclear probe is simply followed by another."""
        ends = self._journal.heats[0]
        budget = self._plan.config.budget or max(2 * ends.seconds, 10.0)
        settings = {**request.settings, "budget": budget}
        return replace(request, settings=settings, max_runs=min(request.max_runs or _RUNS_OF_A_PROBE, _RUNS_OF_A_PROBE))

    def _compare(self, request: Request, base: str, head: str) -> Report:
        settings = dict(request.settings)
        if self._deadline:
            settings["deadline"] = self._deadline - time.monotonic()
            if self._deadline <= time.monotonic():
                raise OutOfTime
        if (seed := self._plan.config.seed) is not None:  # Or every race would have the same order.
            settings["seed"] = seed + len(self._journal.heats)
        request = replace(request, revisions=[base, head], settings=settings, same=True, out=None)
        report = compare(request, _Hushed(self._progress))
        if report.sampling and report.sampling.signal:
            raise Interrupted(report.sampling.signal)
        if report.sampling and report.sampling.ended == "deadline":
            raise OutOfTime
        return report

    def _worst(self, report: Report) -> Row:
        if not (rows := list(filter(self._wanted.covers, report.rows))):
            if report.problems:
                raise JobError(_shortened(report.problems[0]), report.failures[0].log if report.failures else "")
            wanted = self._wanted.exactly.label if self._wanted.exactly else self._wanted.series
            named = [row for row in report.rows if matches(wanted, row.name, row.label)]
            if named:
                metric = self._wanted.exactly.metric if self._wanted.exactly else self._wanted.metric
                metrics = dict.fromkeys(row.metric for row in named)
                raise InputError(f"{wanted!r} has no metric {metric!r}; {did_you_mean(metric, metrics)}")
            known = dict.fromkeys(row.label for row in report.rows)
            raise InputError(f"the benchmarks give no series {wanted!r}; {did_you_mean(wanted, known)}")
        rows.sort(key=lambda row: (row.verdict != Verdict.REGRESSED, not row.compared, not row.gates, -_loss_in(row)))
        if others := [row.label for row in rows[1:] if row.verdict == Verdict.REGRESSED]:
            listed = ", ".join(others[:3]) + (f" and {len(others) - 3} more" if len(others) > 3 else "")
            self.notes.append(f"Also worse, and not followed: {listed}. Choose with --series and --metric.")
        return rows[0]

    def _noted(self, heat: Trial) -> Trial:
        self._journal.add(heat)
        self._progress.say(trial_line(heat))
        return heat


class _Hushed:
    """Of all that each comparison says, only the builds are news."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress

    def say(self, line: str) -> None:
        if line.startswith("Building"):
            self._progress.say(_shortened(line.partition("; its log")[0]))

    def watch(self, standing: Standing) -> None:
        self._progress.watch(standing._replace(side=standing.side[:12]))


def _shortened(message: str) -> str:
    return re.sub(r"\b([0-9a-f]{12})[0-9a-f]{28,52}\b", r"\1", message).rstrip(".")


def _loss_in(row: Row) -> float:
    if row.change is None or row.change <= -1:
        return {Verdict.REGRESSED: 1, Verdict.IMPROVED: -1}.get(row.verdict, 0) * _LOSS_WITHOUT_A_RATIO
    return math.log1p(row.change) * (-1 if row.better == "higher" else 1)


def _heat(report: Report, row: Row | None, base: str, head: str, purpose: Purpose) -> Trial:
    heat = Trial(base=base, head=head, purpose=purpose, verdict=Verdict.NOT_MEASURED)
    if report.sampling:
        heat.runs, heat.seconds = report.sampling.runs, report.sampling.seconds or 0.0
    heat.failed = _failures(report, row, [base, head])
    if row is None or heat.failed:
        return heat
    heat.verdict, heat.change, heat.interval, heat.loss = row.verdict, row.change, row.interval, _loss_in(row)
    if row.interval and row.interval[0] > -1:
        heat.error = (math.log1p(row.interval[1]) - math.log1p(row.interval[0])) / _ERRORS_IN_AN_INTERVAL
    elif row.verdict != Verdict.INCONCLUSIVE:
        heat.error = 0.0
    return heat


def _failures(report: Report, row: Row | None, commits: Sequence[str]) -> dict[str, str]:
    failed = {one.side: one for one in report.failures if not one.flaky and one.side in commits}
    if unbuilt := {side: "it does not build" for side, one in failed.items() if one.benchmark is None}:
        return unbuilt
    is_machines_fault = report.sampling and report.sampling.ended == "error"
    if is_machines_fault or (row and row.verdict == Verdict.NOT_MEASURED and not failed):
        raise JobError(_shortened(next(iter(report.problems), "The benchmark was not measured")) + ".")
    if row and row.compared and row.base_outcome == row.head_outcome == Outcome.OK:
        return {}
    values = (row.base, row.head) if row else (None, None)
    return {
        commit: f"the benchmark {failed[commit].message}" if commit in failed else (row and row.reason) or "no number"
        for commit, value in zip(commits, values, strict=True)
        if value is None or commit in failed
    } or dict.fromkeys(commits, "no number")
