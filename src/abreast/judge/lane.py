"""One benchmark through a race: its rounds, its failures and its series."""

import random
from collections.abc import Callable, Sequence

from abreast.judge.benchmark import BASE, Benchmark, Measurement
from abreast.judge.policy import Policy
from abreast.judge.track import Track
from abreast.model.run import ANY_METRIC, Outcome, Series, SeriesKey, label

MOST_ROUNDS = 1000
_MOST_ROUNDS_LOST = 3

RunOnce = Callable[[int], Measurement]


class Lane:
    def __init__(self, benchmark: Benchmark, policy: Policy, sides: int, seed: int) -> None:
        self.benchmark = benchmark
        self.label = label(benchmark.name, benchmark.params)
        self.names = (benchmark.name, self.label)
        self.tracks: dict[SeriesKey, Track] = {}
        self.rounds = 0
        self.ended: dict[int, Measurement] = {}  # The sides that failed for good, or asked to be skipped.
        self.flakes: dict[int, list[Measurement]] = {}
        self.has_worked: set[int] = set()
        self._policy = policy
        self._sides = sides
        self._rounds_lost = 0
        # A coin of its own, so that its pairs do not depend on what else is in the suite.
        self._coin = random.Random(f"{seed} {self.label}")

    @property
    def gating_series(self) -> int:
        return sum(track.terms.counts for track in self.tracks.values())

    def running_sides(self, heads: Sequence[int]) -> list[int]:
        return [side for side in (BASE, *heads) if side not in self.ended]

    def warm_up(self, run: RunOnce) -> None:
        for _ in range(self.benchmark.warmup):
            for side in self.running_sides(range(1, self._sides)):
                self._attempt(side, run, may_retry=True)

    def run_round(self, heads: Sequence[int], run: RunOnce, has_runs: Callable[[int], bool]) -> None:
        order = self.running_sides(heads)
        self._coin.shuffle(order)
        results = {
            side: self._attempt(side, run, may_retry=has_runs(len(order) - place + 1))
            for place, side in enumerate(order)
        }
        self.rounds += 1
        found = {side: self._by_key(results[side]) for side in sorted(results) if results[side].outcome == Outcome.OK}
        for key, track in self.tracks.items():
            whole_case = (*key[:2], ANY_METRIC)
            track.add_round({side: series.get(key) or series.get(whole_case) for side, series in found.items()}, order)
        if any(key[2] == ANY_METRIC for key in self.tracks):
            measured = {key[:2] for key in self.tracks if key[2] != ANY_METRIC}
            self.tracks = {k: t for k, t in self.tracks.items() if k[2] != ANY_METRIC or k[:2] not in measured}

    def worth(self, head: int, levels: Callable[[Track], float]) -> float:
        if not self.can_pair(head):
            return 0.0
        if not self.tracks:
            return float("inf")
        return sum(track.worth(head, levels(track)) for track in self.tracks.values())

    def can_pair(self, head: int) -> bool:
        return BASE not in self.ended and head not in self.ended and self.rounds < MOST_ROUNDS

    def _attempt(self, side: int, run: RunOnce, *, may_retry: bool) -> Measurement:
        first = result = run(side)
        if first.failed and may_retry and not first.final:
            result = run(side)
        if result.outcome == Outcome.OK:
            self.has_worked.add(side)
        elif result.failed and self._may_be_bad_luck(side):
            self._rounds_lost += 1
        else:
            self.ended[side] = result
            return result
        if first.failed:
            self.flakes.setdefault(side, []).append(first)
        return result

    def _may_be_bad_luck(self, side: int) -> bool:
        """A benchmark that is flaky on base too will fail twice in a row sooner or later. That is not head's doing."""
        base_is_flaky = side == BASE or BASE in self.flakes
        return base_is_flaky and side in self.has_worked and self._rounds_lost < _MOST_ROUNDS_LOST

    def _by_key(self, result: Measurement) -> dict[SeriesKey, Series]:
        found = {series.key: series for series in result.series}
        for key, series in found.items():
            if key not in self.tracks:
                self.tracks[key] = Track(series, self._policy.terms(series, self.names), self._sides)
        return found
