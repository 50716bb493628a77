"""One row per series and head: the verdict, and the figures behind it."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from abreast.judge.benchmark import BASE
from abreast.judge.lane import Lane
from abreast.judge.pairs import FEWEST_TO_JUDGE
from abreast.judge.race import Race
from abreast.judge.track import Track
from abreast.model.report import Row, Verdict
from abreast.model.run import Outcome, Series
from abreast.stats.ratios import UNBOUNDED, median

_WHY_NOT_REACHED = {
    "budget": "the budget was spent first",
    "deadline": "the deadline came first",
    "interrupted": "the run was interrupted",
    "error": "the job ended early",
}


class State(NamedTuple):
    """How a series ended on one side. The outcome is None if that side does not have it."""

    outcome: Outcome | None
    reason: str | None = None
    known: bool = True

    @property
    def failed(self) -> bool:
        return self.outcome not in (None, Outcome.OK, Outcome.SKIPPED)


def tracks_of(race: Race, lane: Lane) -> list[Track]:
    """A benchmark that never gave a series still gets a row."""
    if lane.tracks:
        return list(lane.tracks.values())
    series = Series(name=lane.benchmark.name, params=dict(lane.benchmark.params), better="lower")
    return [Track(series, race.policy.terms(series, lane.names, secondary=False), len(race.heads) + 1)]


def state_of(lane: Lane, track: Track, side: int, other: int) -> State:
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


def rows_of(race: Race, lane: Lane, head: int, side: str) -> Iterator[Row]:
    by_case = defaultdict(list)
    for row in _row_per_track(race, lane, head, side):
        by_case[row.label].append(row)
    for rows in by_case.values():
        by_verdict = {row.verdict: row for row in rows}
        gone, new = by_verdict.get(Verdict.REMOVED), by_verdict.get(Verdict.NEW)
        # A metric is often named after its unit, so a change of quantity looks like one series going and one coming.
        if len(rows) == 2 and gone and new and gone.unit != new.unit:
            gone.verdict, gone.head_outcome = Verdict.INCOMPARABLE, Outcome.OK
            gone.reason = _other_quantity(gone, new)
            yield gone
        else:
            yield from rows


def _row_per_track(race: Race, lane: Lane, head: int, side: str) -> Iterator[Row]:
    for track in tracks_of(race, lane):
        old, new = state_of(lane, track, BASE, head), state_of(lane, track, head, BASE)
        row = _blank_row(race, lane, track, side)
        row.base_outcome, row.head_outcome = old.outcome, new.outcome
        pairs = len(track.pairs[head])
        if new.outcome == Outcome.OK and pairs and (old.outcome == Outcome.OK or pairs >= FEWEST_TO_JUDGE):
            _compare(row, track, head, race.level(track))
            if old.outcome != Outcome.OK:
                row.reason = f"base stopped giving it after {pairs} pairs: {old.reason or 'it was left out'}"
        elif track.terms.secondary or (old.outcome is None and new.outcome is None and old.known and new.known):
            continue
        else:
            row.base = track.tallies[BASE].value if old.outcome == Outcome.OK else None
            row.head = track.tallies[head].value if new.outcome == Outcome.OK else None
            row.verdict, row.reason = _without_pairs(race, lane, track, head, old, new)
        yield row


def _blank_row(race: Race, lane: Lane, track: Track, side: str) -> Row:
    series, terms = track.first, track.terms
    return Row(
        name=series.name,
        params=dict(series.params),
        metric=series.metric,
        side=side,
        unit=series.unit,
        better=terms.better,
        threshold=terms.threshold,
        gates=terms.counts and race.policy.gate.enabled,
        secondary=terms.secondary,
        benchmark=lane.label,
        verdict=Verdict.NOT_MEASURED,
    )


def _without_pairs(
    race: Race, lane: Lane, track: Track, head: int, old: State, new: State
) -> tuple[Verdict, str | None]:
    if new.failed and (old.known or BASE in lane.has_worked):
        return (Verdict.STILL_BROKEN if old.failed else Verdict.BROKEN), new.reason
    if new.outcome == Outcome.SKIPPED or (old.outcome == Outcome.SKIPPED and new.outcome == Outcome.OK):
        return Verdict.SKIPPED, new.reason or f"on base: {old.reason}"
    given = [series for side in (BASE, head) if (series := track.tallies[side].last_ok)]
    if not track.comparable(head):
        return Verdict.INCOMPARABLE, _other_quantity(*given)
    if not (old.known and new.known) or old.outcome == new.outcome:
        return Verdict.NOT_MEASURED, _WHY_NOT_REACHED.get(race.ended, "no round gave a number on both sides")
    if new.outcome is None:
        if old.outcome == Outcome.SKIPPED:
            return Verdict.SKIPPED, f"on base: {old.reason}"
        return Verdict.REMOVED, "head's command succeeded without it"
    return (Verdict.FIXED, f"on base: {old.reason}") if old.failed else (Verdict.NEW, old.reason)


def _other_quantity(*sides: Series | Row) -> str:
    old, new = ((one.unit or "no unit") + (f" ({one.better} is better)" if one.better else "") for one in sides)
    return f"base gives {old} and head gives {new}"


def _compare(row: Row, track: Track, head: int, level: float) -> None:
    pairs = track.pairs[head]
    verdict, size, evidence = pairs.exact_finding() if track.terms.exact else pairs.finding(level)
    row.verdict, row.evidence, row.pairs, row.threshold = verdict, evidence, len(pairs), pairs.threshold
    old, new = median(track.tallies[BASE].values), median(track.tallies[head].values)
    row.base, row.head = old, new
    if old > 0 and new > 0 and abs(size.value) < UNBOUNDED / 2:
        # Head's figure is base's moved by the paired estimate: two separate medians would carry the machine's drift.
        if not math.isclose(new, old * math.exp(size.value), rel_tol=1e-12):
            row.head = old * math.exp(size.value)
        row.change = _tidy(row.head / old - 1)
        if (len(pairs) > 1 or evidence == "exact") and max(-size.low, size.high) < UNBOUNDED / 2:
            low, high = _tidy(math.expm1(size.low)), _tidy(math.expm1(size.high))
            row.interval = (min(low, row.change), max(high, row.change))
    elif old > 0:
        row.change = _tidy(new / old - 1) if math.isfinite(new / old) else None

    if verdict == Verdict.INCONCLUSIVE:
        row.pairs_to_settle = pairs.more_to_settle()
    if row.better is None:
        row.gates = False
        row.reason = "not known whether lower or higher is better"
        if verdict in (Verdict.REGRESSED, Verdict.IMPROVED):
            row.verdict = Verdict.INCONCLUSIVE
    elif evidence == "thin":
        row.reason = f"thinner evidence: only {len(pairs)} pairs fit, so this rests on a t-test"
    elif row.unit == "s" and old == new == 0:
        row.verdict, row.pairs_to_settle = Verdict.INCONCLUSIVE, None
        row.reason = "both sides take no time at all: measure more work, or print more digits"


def _tidy(change: float) -> float:
    """So that 80 / 64 - 1 and 21 / 30 - 1 both read as they would on paper."""
    return round(change, 14)
