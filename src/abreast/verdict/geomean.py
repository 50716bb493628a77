"""The geometric mean of a suite, tested as one more series."""

import math
from collections.abc import Iterable, Sequence

from abreast.model.report import FEWEST_TO_JUDGE, Geomean, MeanShare, Verdict
from abreast.model.run import Series
from abreast.sampling.benchmark import BASE
from abreast.sampling.benchmark_state import BenchmarkState
from abreast.sampling.series_state import SeriesState
from abreast.stats.ratios import ROUNDING, log_ratio, median
from abreast.stats.sequential import Finding, Pairs
from abreast.verdict.policy import DEFAULT_THRESHOLD

_WORTH_TO_THE_WHOLE = 0.001


def judged_mean(mean: Geomean, finding: Finding, pairs: int) -> Geomean:
    """The figure shown is the mean of the rows, which use every pair. A red needs that past the threshold too."""
    change = math.log1p(mean.change)
    low, high = min(finding.size.low, change), max(finding.size.high, change)
    if high - low < 20 and (finding.evidence == "exact" or pairs > 1):
        mean.interval = (math.expm1(low), math.expm1(high))
    if mean.threshold is not None:
        doubtful = finding.verdict == Verdict.REGRESSED and mean.change < mean.threshold * ROUNDING
        mean.verdict = Verdict.INCONCLUSIVE if doubtful else finding.verdict
    return mean


class SuiteMean:
    """Its k-th pair is the geometric mean of every covered series' k-th pair, with all turned to lower-is-better."""

    def __init__(self, lanes: Sequence[BenchmarkState], head: int, threshold: float | None) -> None:
        self.head = head
        self.fewest = 0  # A shard takes this many pairs whatever its own mean says, since the whole suite's needs them.
        self._lanes = lanes
        self._threshold = threshold
        self._covered: list[tuple[BenchmarkState, SeriesState]] = []
        self._pairs = self._no_pairs()

    def lagging(self, level: float) -> tuple[float, list[BenchmarkState]]:
        """What its next pair is worth, and the benchmarks that must run for it."""
        self._catch_up()
        lanes = list(dict.fromkeys(lane for lane, track in self._covered if self._count(track) == len(self._pairs)))
        if not lanes or not all(lane.can_pair(self.head) for lane in lanes):
            return 0.0, []
        if len(self._pairs) < FEWEST_TO_JUDGE:
            return math.inf, lanes
        is_short = len(self._pairs) < self.fewest and not self._is_exact()
        return max(self._pairs.worth(level), _WORTH_TO_THE_WHOLE * is_short), lanes

    def result(self, side: str, level: float) -> Geomean | None:
        self._catch_up()
        if not self._covered:
            return None
        finding = self._pairs.exact_finding() if self._is_exact() else self._pairs.finding(level)
        change = math.expm1(self._mean(self._change(track) for _, track in self._covered))
        mean = Geomean(
            side=side, series=len(self._covered) + self._identical(), change=change, threshold=self._threshold
        )
        return judged_mean(mean, finding, len(self._pairs))

    def share(self, side: str, level: float) -> MeanShare:
        self._catch_up()
        pairs = [(*pair, first) for pair, first in zip(self._pairs.values, self._pairs.head_went_first, strict=True)]
        return MeanShare(side=side, pairs=pairs, exact=self._is_exact(), level=level)

    def _is_exact(self) -> bool:
        return all(track.is_exact(self.head) for _, track in self._covered)

    def _identical(self) -> int:
        """A benchmark that needed no run stands for one series that did not change."""
        lanes = (lane for lane in self._lanes if lane.is_identical(self.head))
        return sum(lane.policy.terms(Series(name=lane.benchmark.name), lane.names).counts for lane in lanes)

    def _mean(self, logs: Iterable[float]) -> float:
        return math.fsum(logs) / (len(self._covered) + self._identical())

    def _no_pairs(self) -> Pairs:
        return Pairs(DEFAULT_THRESHOLD if self._threshold is None else self._threshold, worse=1)

    def _count(self, track: SeriesState) -> int:
        return len(track.pairs[self.head])

    def _change(self, track: SeriesState) -> float:
        pairs = track.pairs[self.head]
        return track.terms.worse * (median(pairs.ratios) if track.is_exact(self.head) else pairs.size.value)

    def _covers(self, lane: BenchmarkState, track: SeriesState) -> bool:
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
                math.exp(
                    self._mean(t.terms.worse * log_ratio(1, t.pairs[self.head].values[k][side]) for _, t in covered)
                )
                for side in (0, 1)
            )
            self._pairs.add(base, head, head_first=covered[0][1].pairs[self.head].head_went_first[k])
