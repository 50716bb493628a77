"""What one series' stored runs hold it to: its level, given the regressions that stand and the changes accepted."""

import math
from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from abreast.model.timeline import AcceptedSize, Timeline, Trace
from abreast.stats.level import Level, LevelRule, level_of
from abreast.stats.ratios import EquivalenceMargin, log_ratio
from abreast.stats.scale import median_of, on_even_scale
from abreast.verdict.policy import Terms


class StoredLevel(NamedTuple):
    """`level`, `start` and `failed` count the runs in `places`."""

    trace: Trace
    places: list[int]  # The runs that have a value, and that count.
    level: Level
    start: int  # The first since a change was accepted.
    failed: set[int]  # Those that failed the gate, and were not accepted.
    pending: AcceptedSize | None = None  # An accepted change that no stored run shows yet.

    @property
    def runs(self) -> list[int]:
        """The runs of the timeline that make the level."""
        return [self.places[order] for order in self.level.places]

    @property
    def worse_since(self) -> int | None:
        """The run of the timeline that starts a regression which still stands."""
        return None if self.level.worse_since is None else self.places[self.level.worse_since]

    @property
    def median(self) -> float:
        return median_of(self.trace.values[self.runs])

    def is_still_worse(self, head: float, terms: Terms) -> bool:
        """Return whether the runs end in a regression that is beyond doubt, and this value shows no fix."""
        return self.trace.is_positive and terms.worse * log_ratio(self.median, head) >= self.level.fixed_below

    def typical_run(self, runs: list[int], terms: Terms) -> int:
        """Return the newest of these runs that is no worse than their median. A newer one may hold a regression."""
        points = terms.worse * self.trace.values[runs]
        return runs[int(np.flatnonzero(points <= max(median_of(points), points.min()))[-1])]


def margin_of(terms: Terms, accepted: float = 0.0) -> float:
    """Return the log ratio at which a regression reaches the threshold, on top of an accepted loss."""
    return EquivalenceMargin.around_zero(terms.threshold + accepted).edge(terms.worse)


def stored_level(trace: Trace, timeline: Timeline, terms: Terms, runs: int, alpha: float) -> StoredLevel:
    """Return the level of the last `runs` good runs. The series must have a value in some run.

    An accepted change starts a new level only at a run that shows its size: one that was stored when it was accepted,
    one of the accepted commit, or a later one that is known to be no worse than intended.
    """
    places = trace.places()
    points, rule = terms.worse * on_even_scale(trace.values[places]), LevelRule(runs, margin_of(terms), alpha)
    *_, earlier, start = [0, 0, *(bisect_left(places, place) for place in sorted(trace.acceptances))]
    imported = bisect_left(places, timeline.imported)
    failed = {order for order, place in enumerate(places) if place in trace.failed_gate}

    def level_from(first: int, end: int, excused: int, known: int) -> StoredLevel:
        """The failures before `known` are accepted."""
        own = {order for order in failed if order < first or known <= order < end}
        level = level_of(points[:end], rule, start=first, excused=excused, failed=own)
        return StoredLevel(trace, places[:end], level, first, own)

    if not trace.acceptances:
        return level_from(0, len(places), imported, 0)
    size = trace.accepted_size or AcceptedSize(None, None, len(trace.values))
    shown = bisect_left(places, size.shown_before)
    if start == 0 or (shown > start and size.up_to is None):
        return level_from(start, len(places), imported, max(shown, start + 1))
    earlier = min(earlier, start - 1)
    # With no size given, what the runs before it show is accepted too.
    excused = start if size.up_to is None else 0
    before = level_from(earlier, start, max(imported, excused), max(excused, earlier + bool(earlier)))
    most = median_of(points[before.level.places]) + margin_of(terms, size.up_to or 0.0)
    for order in range(start, len(places)):
        has_passed = timeline.gate_passed.get(places[order], order not in failed)
        if has_passed or points[order] < most:
            return level_from(order, len(places), imported, max(shown, order + 1))
    return before._replace(pending=size)


def good_runs(stored: StoredLevel, timeline: Timeline) -> list[int]:
    """Return the runs that a plain rule may go by: those since an accepted change that are part of no regression."""
    since, end = stored.worse_since, len(stored.places)
    if since is not None and not timeline.gate_passed.get(since):
        stands = math.isfinite(stored.level.fixed_below) or timeline.runs[since].passed is False
        end = stored.places.index(since) if stands else end
    good = [stored.places[order] for order in range(stored.start, end) if order not in stored.failed]
    return good or [stored.places[stored.start]]
