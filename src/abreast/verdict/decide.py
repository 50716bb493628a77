"""One row per series and head: the verdict, and the figures behind it."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from abreast.model.patterns import matches
from abreast.model.report import FEWEST_TO_JUDGE, Report, Row, Verdict
from abreast.model.run import Outcome, Series
from abreast.sampling.benchmark import BASE
from abreast.sampling.benchmark_state import BenchmarkState
from abreast.sampling.scheduler import Race
from abreast.sampling.series_state import SeriesState
from abreast.stats.ratios import UNBOUNDED, median
from abreast.verdict.policy import Gate, Policy, Terms

_WHY_NOT_REACHED = {
    "budget": "the budget was spent first",
    "deadline": "the deadline came first",
    "interrupted": "the run was interrupted",
    "error": "the job ended early",
}


_RANK = {verdict: rank for rank, verdict in enumerate(Verdict)}


_REMEDY_FOR_FILES = "Check that both hold working results of the same benchmarks, in the same quantities."


def tracks_of(race: Race, lane: BenchmarkState) -> list[SeriesState]:
    """A benchmark that never gave a series still gets a row."""
    if lane.tracks:
        return list(lane.tracks.values())
    series = Series(name=lane.benchmark.name, params=dict(lane.benchmark.params), better="lower")
    return [SeriesState(series, race.policy.terms(series, lane.names), len(race.heads) + 1)]


class State(NamedTuple):
    """How a series ended on one side. The outcome is None if that side does not have it."""

    outcome: Outcome | None
    reason: str | None = None
    known: bool = True

    @property
    def failed(self) -> bool:
        return self.outcome not in (None, Outcome.OK, Outcome.SKIPPED)


def state_of(lane: BenchmarkState, track: SeriesState, side: int, other: int) -> State:
    tally = track.tallies[side]
    if ending := lane.ended.get(side):
        return (
            State(None, f"base has no {ending.new_file}") if ending.new_file else State(ending.outcome, ending.message)
        )
    if tally.values and not track.is_gone(side, other):
        return State(Outcome.OK)
    if tally.last_miss:
        return State(tally.last_miss.outcome, tally.last_miss.reason or "its harness gave no number")
    return State(None, known=bool(tally.misses) or (side in lane.has_worked and bool(lane.tracks)))


def rows_of(race: Race, lane: BenchmarkState, head: int, side: str) -> list[Row]:
    lane.work_ahead(head, race.level, to_conclude=True)
    return with_changed_quantities(_row_per_track(race, lane, head, side))


def _row_per_track(race: Race, lane: BenchmarkState, head: int, side: str) -> Iterator[Row]:
    for track in tracks_of(race, lane):
        old, new = state_of(lane, track, BASE, head), state_of(lane, track, head, BASE)
        row = blank_row(track.first, track.terms, race.policy, side, lane.label)
        row.base_outcome, row.head_outcome = old.outcome, new.outcome
        pairs = len(track.pairs[head])
        if lane.is_identical(head):
            if track.terms.secondary:
                continue
            row.verdict, row.reason, row.evidence = Verdict.UNCHANGED, lane.ended[head].message, "identical"
            row.base_outcome = row.head_outcome = None
        elif new.outcome == Outcome.OK and pairs and (old.outcome == Outcome.OK or pairs >= FEWEST_TO_JUDGE):
            _compare(row, track, head, race.level(track))
            if old.outcome != Outcome.OK:
                row.reason = f"base stopped giving it after {pairs} pairs: {old.reason or 'it was left out'}"
        elif track.terms.secondary or (old.outcome is None and new.outcome is None and old.known and new.known):
            continue
        else:
            row.base = track.tallies[BASE].value if old.outcome == Outcome.OK else None
            row.head = track.tallies[head].value if new.outcome == Outcome.OK else None
            row.verdict, row.reason = _without_pairs(race, lane, track, head, old, new)
            row.head = None if row.verdict == Verdict.INCOMPARABLE else row.head  # It is not in the row's unit.
        yield row


def _without_pairs(
    race: Race, lane: BenchmarkState, track: SeriesState, head: int, old: State, new: State
) -> tuple[Verdict, str | None]:
    given = [series for side in (BASE, head) if (series := track.tallies[side].last_ok)]
    if not (new.failed or track.comparable(head)):
        return Verdict.INCOMPARABLE, other_quantity(*given)
    is_known = (old.known and new.known) or new.outcome == Outcome.SKIPPED or (new.failed and BASE in lane.has_worked)
    if not is_known or old.outcome == new.outcome == Outcome.OK:
        return Verdict.NOT_MEASURED, _WHY_NOT_REACHED.get(race.ended, "no round gave a number on both sides")
    return one_sided_verdict(old, new, gone="head's command succeeded without it")


def _compare(row: Row, track: SeriesState, head: int, level: float) -> None:
    pairs = track.pairs[head]
    verdict, size, evidence = pairs.exact_finding() if track.is_exact(head) else pairs.finding(level)
    row.verdict, row.evidence, row.pairs, row.threshold = verdict, evidence, len(pairs), pairs.threshold
    old, new = median(track.tallies[BASE].values), median(track.tallies[head].values)
    row.base, row.head = old, new
    if old > 0 and new > 0 and abs(size.value) < UNBOUNDED / 2:
        # Head's figure is base's moved by the paired estimate: two separate medians would carry the machine's drift.
        if not math.isclose(new, old * math.exp(size.value), rel_tol=1e-12):
            row.head = old * math.exp(size.value)
        row.change = tidy(row.head / old - 1)
        if (len(pairs) > 1 or evidence == "exact") and max(-size.low, size.high) < UNBOUNDED / 2:
            low, high = tidy(math.expm1(size.low)), tidy(math.expm1(size.high))
            row.interval = (min(low, row.change), max(high, row.change))
    elif old > 0:
        row.change = tidy(new / old - 1) if math.isfinite(new / old) else None

    if verdict == Verdict.INCONCLUSIVE:
        row.pairs_to_settle = pairs.more_to_settle()
    if evidence == "thin":
        row.reason = f"thinner evidence: only {len(pairs)} pairs fit, so this rests on a t-test"
    withhold_if_unfounded(row)


def blank_row(series: Series, terms: Terms, policy: Policy, side: str, benchmark: str | None) -> Row:
    return Row(
        name=series.name,
        params=dict(series.params),
        metric=series.metric,
        side=side,
        unit=series.unit,
        better=terms.better,
        threshold=terms.threshold,
        gates=terms.counts and policy.gate.enabled,
        secondary=terms.secondary,
        benchmark=benchmark,
        verdict=Verdict.NOT_MEASURED,
    )


def one_sided_verdict(old: State, new: State, *, gone: str) -> tuple[Verdict, str | None]:
    """For a series that has a number on one side at most."""
    if new.failed:
        return (Verdict.STILL_BROKEN if old.failed else Verdict.BROKEN), new.reason
    if Outcome.SKIPPED in (old.outcome, new.outcome):
        return Verdict.SKIPPED, new.reason or f"on base: {old.reason}"
    if new.outcome is None:
        return Verdict.REMOVED, gone
    return (Verdict.FIXED, f"on base: {old.reason}") if old.failed else (Verdict.NEW, old.reason)


def other_quantity(*sides: Series | Row) -> str:
    old, new = ((one.unit or "no unit") + (f" ({one.better} is better)" if one.better else "") for one in sides)
    return f"base gives {old} and head gives {new}"


def with_changed_quantities(rows: Iterable[Row]) -> list[Row]:
    """A metric is often named after its unit, so a change of quantity looks like one series going and one coming."""
    by_case = defaultdict(list)
    for row in rows:
        by_case[row.label].append(row)
    kept = []
    for own in by_case.values():
        by_verdict = {row.verdict: row for row in own}
        gone, new = by_verdict.get(Verdict.REMOVED), by_verdict.get(Verdict.NEW)
        if len(own) == 2 and gone and new and gone.unit != new.unit:
            gone.verdict, gone.head_outcome, gone.reason = Verdict.INCOMPARABLE, Outcome.OK, other_quantity(gone, new)
            kept.append(gone)
        else:
            kept += own
    return kept


def withhold_if_unfounded(row: Row) -> None:
    """For a row whose numbers were compared."""
    if row.better is None:
        row.gates = False
        if row.verdict in (Verdict.REGRESSED, Verdict.IMPROVED):
            row.verdict, row.reason = Verdict.INCONCLUSIVE, "it changed, but which way is better is not known"
    elif row.unit == "s" and (row.head or 0) < 0 < (row.base or 0):
        row.verdict, row.reason = Verdict.BROKEN, "it reported a negative time"
    elif row.unit == "s" and row.head == 0:
        row.verdict, row.pairs_to_settle = Verdict.INCONCLUSIVE, None
        row.reason = "it takes no time at all: measure more work, or print more digits"


def worst_first(row: Row) -> tuple[bool, int, float]:
    if row.verdict not in (Verdict.REGRESSED, Verdict.IMPROVED):
        return row.secondary, _RANK[row.verdict], 0.0
    return row.secondary, _RANK[row.verdict], -(float("inf") if row.change is None else abs(row.change))


def tidy(change: float) -> float:
    """So that 80 / 64 - 1 and 21 / 30 - 1 both read as they would on paper."""
    return round(change, 14)


def apply_gate(report: Report, gate: Gate) -> None:
    """Marks what fails, adds what was left undone to the problems, and sets `passed`."""
    regressions = Counter(row.side for row in report.rows if row.gates and row.verdict == Verdict.REGRESSED)
    for row in report.rows:
        row.fails = row.gates and _fails(row, gate, regressions[row.side])
    for mean in report.geomeans:
        undecided = mean.verdict == Verdict.INCONCLUSIVE and gate.fail_on_inconclusive
        mean.fails = gate.enabled and (mean.verdict == Verdict.REGRESSED or undecided) and not report.shard
    for side, count in regressions.items():
        has_failed = any(row.fails and row.verdict == Verdict.REGRESSED and row.side == side for row in report.rows)
        if not (has_failed or report.shard):
            report.warnings.append(f"{count} series regressed on {side}; the gate fails from {gate.min_regressions}.")
    if not (report.problems or report.no_baseline):
        report.problems += _left_undone(report)
    failed = any(row.fails for row in report.rows) or any(mean.fails for mean in report.geomeans)
    report.passed = not failed and not report.problems


def _fails(row: Row, gate: Gate, regressions: int) -> bool:
    match row.verdict:
        case Verdict.REGRESSED:
            return regressions >= gate.min_regressions or (gate.proof_suffices and row.evidence in ("full", "exact"))
        case Verdict.REMOVED:
            accepted = any(matches(pattern, row.name, row.label) for pattern in gate.accept_removed)
            return gate.fail_on_removed and not accepted
        case Verdict.INCONCLUSIVE:
            return gate.fail_on_inconclusive
    return row.verdict == Verdict.BROKEN


def _left_undone(report: Report) -> list[str]:
    if missed := [row for row in report.rows if row.verdict == Verdict.NOT_MEASURED]:
        names = list(dict.fromkeys(row.label for row in missed))
        listed = ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")
        return [f"{listed} could not be measured: {missed[0].reason}. Allow more time, or run fewer benchmarks."]
    if suspect := next((row for row in report.rows if _is_untried_suspect(row)), None):
        return [f"{suspect.label} looks at least twice as bad, but there are too few samples to be sure. Take more."]
    problems = []
    for side in report.sides[1:]:
        rows = [row for row in report.rows if row.side == side.name]
        if report.shard and all(row.verdict == Verdict.SKIPPED for row in rows):
            continue  # Whether the suite as a whole measured anything is for `merge` to say.
        if not any(row.compared or row.verdict == Verdict.BROKEN or row.evidence == "identical" for row in rows):
            remedy = _remedy(rows) if report.sampling else _REMEDY_FOR_FILES
            problems.append(f"No series had a number on both {report.sides[0].name} and {side.name}. {remedy}")
    return problems


def _is_untried_suspect(row: Row) -> bool:
    """With so few samples next to nothing can fail the gate, so passing this would be no better than not looking."""
    if not (row.gates and row.verdict == Verdict.INCONCLUSIVE and row.pairs < FEWEST_TO_JUDGE) or row.change is None:
        return False
    if not row.pairs and (row.interval is None or row.interval[0] <= 0 <= row.interval[1]):
        return False  # Result files that scatter widely.
    factor = max(2.0, 1 + (row.threshold or 0))
    return row.change + 1 >= factor if row.better == "lower" else row.change + 1 <= 1 / factor


def _remedy(rows: Sequence[Row]) -> str:
    verdicts = {row.verdict for row in rows}
    if Verdict.STILL_BROKEN in verdicts:
        return "Make the benchmark run on both sides; if it needs a build or an install first, give one (--build)."
    if Verdict.FIXED in verdicts:
        return "Pick a base on which the benchmark works, or use head's copy of it on both sides (--head-files)."
    if Verdict.INCOMPARABLE in verdicts:
        return "Have both sides report the same quantity, or use head's copy of the benchmark on both (--head-files)."
    if Verdict.SKIPPED in verdicts:
        return "Every benchmark was skipped: run where at least one of them can."
    return "Give the series the same names on both sides, or use head's copy of the benchmark on both (--head-files)."
