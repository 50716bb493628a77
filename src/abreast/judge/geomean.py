"""The geometric mean of a suite, tested as one more series."""

import math
from collections.abc import Sequence
from statistics import fmean

from abreast.judge.benchmark import BASE
from abreast.judge.lane import Lane
from abreast.judge.pairs import Pairs
from abreast.judge.policy import DEFAULT_THRESHOLD
from abreast.judge.track import Track
from abreast.model.report import FEWEST_TO_JUDGE, Geomean, Verdict
from abreast.stats.ratios import ROUNDING, log_ratio, median


class SuiteMean:
    """Its k-th pair is the geometric mean of every covered series' k-th pair, with all turned to lower-is-better."""

    def __init__(self, lanes: Sequence[Lane], head: int, threshold: float | None) -> None:
        self.head = head
        self._lanes = lanes
        self._threshold = threshold
        self._covered: list[tuple[Lane, Track]] = []
        self._pairs = self._no_pairs()

    def lagging(self, level: float) -> tuple[float, list[Lane]]:
        """What its next pair is worth, and the benchmarks that must run for it."""
        self._catch_up()
        lanes = list(dict.fromkeys(lane for lane, track in self._covered if self._count(track) == len(self._pairs)))
        if not lanes or not all(lane.can_pair(self.head) for lane in lanes):
            return 0.0, []
        return (self._pairs.worth(level) if len(self._pairs) >= FEWEST_TO_JUDGE else math.inf), lanes

    def result(self, side: str, level: float) -> Geomean | None:
        self._catch_up()
        if not self._covered:
            return None
        exact = all(track.terms.exact for _, track in self._covered)
        finding = self._pairs.exact_finding() if exact else self._pairs.finding(level)
        # The figure shown is the mean of the rows, which use every pair. A red needs that past the threshold too.
        change = fmean(self._change(track) for _, track in self._covered)
        mean = Geomean(side=side, series=len(self._covered), change=math.expm1(change), threshold=self._threshold)
        low, high = min(finding.size.low, change), max(finding.size.high, change)
        if high - low < 20 and (exact or len(self._pairs) > 1):
            mean.interval = (math.expm1(low), math.expm1(high))
        if self._threshold is not None:
            doubtful = finding.verdict == Verdict.REGRESSED and mean.change < self._threshold * ROUNDING
            mean.verdict = Verdict.INCONCLUSIVE if doubtful else finding.verdict
        return mean

    def _no_pairs(self) -> Pairs:
        return Pairs(DEFAULT_THRESHOLD if self._threshold is None else self._threshold, worse=1)

    def _count(self, track: Track) -> int:
        return len(track.pairs[self.head])

    def _change(self, track: Track) -> float:
        pairs = track.pairs[self.head]
        return track.terms.worse * (median(pairs.ratios) if track.terms.exact else pairs.size.value)

    def _covers(self, lane: Lane, track: Track) -> bool:
        values = track.pairs[self.head].values
        gone = lane.ended.keys() & {BASE, self.head} or track.is_gone(self.head, BASE) or track.is_gone(BASE, self.head)
        wanted = track.terms.counts and track.terms.better is not None
        return wanted and not gone and bool(values) and min(map(min, values)) > 0

    def _catch_up(self) -> None:
        covered = [(lane, track) for lane in self._lanes for track in lane.tracks.values() if self._covers(lane, track)]
        if covered != self._covered:
            self._covered, self._pairs = covered, self._no_pairs()
        for k in range(len(self._pairs), min((self._count(track) for _, track in covered), default=0)):
            base, head = (
                math.exp(fmean(t.terms.worse * log_ratio(1, t.pairs[self.head].values[k][side]) for _, t in covered))
                for side in (0, 1)
            )
            self._pairs.add(base, head, head_first=covered[0][1].pairs[self.head].head_went_first[k])
