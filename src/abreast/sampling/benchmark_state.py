"""One benchmark through a race: its rounds, its failures and its series."""

import random
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import cast

from abreast.model.run import ANY_METRIC, Outcome, Series, SeriesKey, label
from abreast.sampling.benchmark import BASE, Benchmark, Filterable, Measurement, Shuffled
from abreast.sampling.series_state import SeriesState
from abreast.stats.sequential import Pairs
from abreast.verdict.policy import Policy

MOST_ROUNDS = 1000
_MOST_ROUNDS_LOST = 3
_MANY_SERIES = 16

RunOnce = Callable[[int], Measurement]


_MOST_RERUNS_IN_A_ROW = 2


class BenchmarkState:
    def __init__(self, benchmark: Benchmark, policy: Policy, sides: int, seed: int) -> None:
        self.benchmark = benchmark
        self.label = label(benchmark.name, benchmark.params)
        self.names = (benchmark.name, self.label)
        self.tracks: dict[SeriesKey, SeriesState] = {}
        self.rounds = 0
        self.rounds_begun = 0  # Also those that were discarded, or are still running.
        self.running = 0
        self.throttling = Throttling()
        self.filter_failed = False
        self.narrowed_to: set[str] | None = None  # The names of the series that the next round is for.
        self.ended: dict[int, Measurement] = {}  # The sides that failed for good, or asked to be skipped.
        self.flakes: dict[int, list[Measurement]] = {}
        self.has_worked: set[int] = set()
        self.policy = policy
        self._sides = sides
        self._rounds_lost = 0
        self._undecided: dict[int, set[str]] = {}
        # The suite's mean needs every series of every round.
        self._filter = (
            cast(Filterable, benchmark) if hasattr(benchmark, "narrow") and policy.gate.geomean is None else None
        )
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

    def skip_identical(self, head: int, reason: str) -> None:
        """Before the race: this head needs no run, and base needs none if no head does."""
        self.ended[head] = Measurement(Outcome.SKIPPED, message=reason, identical=True)
        if len(self.ended) == self._sides - 1:
            self.ended[BASE] = self.ended[head]

    def is_identical(self, head: int) -> bool:
        return head in self.ended and self.ended[head].identical

    def begin_round(self, heads: Sequence[int]) -> list[int]:
        """Returns the order of the sides."""
        order = self.running_sides(heads)
        self._coin.shuffle(order)
        if hasattr(self.benchmark, "shuffle"):
            cast(Shuffled, self.benchmark).shuffle()
        self.rounds_begun += 1
        return order

    def run_round(self, heads: Sequence[int], run: RunOnce, has_runs: Callable[[int], bool]) -> bool:
        """Says whether the round counts."""
        order = self.begin_round(heads)
        if self._filter and self.narrow(heads):
            results = {side: run(side) for side in order}
            if self.filter_let_down(results, self.narrowed_to):
                return False
        else:
            results = {
                side: self._attempt(side, run, may_retry=has_runs(len(order) - place + 1))
                for place, side in enumerate(order)
            }
        if self.throttling.spoils(
            results, may_rerun=has_runs(len(order)) and len(self.running_sides(heads)) == len(order)
        ):
            return False
        self.add_round(order, results, self.narrowed_to)
        return True

    def narrow(self, heads: Sequence[int]) -> bool:
        """Has the next round leave out the series that are decided, on every side alike, if the benchmark can."""
        if not (self._filter and self._undecided):
            return False
        wanted = set().union(*(self._undecided.get(head, ()) for head in heads))
        known = {key[0] for key in self.tracks}
        narrowed = self._filter.narrow(wanted if wanted and wanted < known else None, known)
        self.narrowed_to = wanted if narrowed else None
        return narrowed

    def filter_let_down(self, results: Mapping[int, Measurement], only: set[str] | None) -> bool:
        """Whatever goes wrong under a filter may be the filter's fault, so it is dropped before a side is blamed."""
        given = ({series.name for series in result.series} for result in results.values())
        if not only or all(only <= names for names in given):
            return False
        if self._filter:
            self._filter.narrow(None, ())
        self._filter, self.narrowed_to, self.filter_failed = None, None, True
        return True

    def start_afresh(self) -> None:
        """For when the benchmark is to be measured in another way."""
        self.tracks, self.rounds, self._undecided, self.narrowed_to = {}, 0, {}, None
        self.has_worked.clear()
        if self._filter:
            self._filter.narrow(None, ())

    def add_round(self, order: Sequence[int], results: Mapping[int, Measurement], only: set[str] | None) -> None:
        """A round that was narrowed to `only` says nothing of the series that it left out."""
        self.rounds += 1
        found = {side: self._by_key(results[side]) for side in sorted(results) if results[side].outcome == Outcome.OK}
        for key, track in self.tracks.items():
            if only and key[0] not in only and not all(key in series for series in found.values()):
                continue
            whole_case = (*key[:2], ANY_METRIC)
            track.add_round({side: series.get(key) or series.get(whole_case) for side, series in found.items()}, order)
        if any(key[2] == ANY_METRIC for key in self.tracks):
            measured = {key[:2] for key in self.tracks if key[2] != ANY_METRIC}
            self.tracks = {k: t for k, t in self.tracks.items() if k[2] != ANY_METRIC or k[:2] not in measured}

    def worth(self, head: int, levels: Callable[[SeriesState], float]) -> float:
        if not self.can_pair(head):
            return 0.0
        if not self.tracks:
            return float("inf")
        self.work_ahead(head, levels)
        worths = [track.worth(head, levels(track)) for track in self.tracks.values()]
        if self._filter:
            self._undecided[head] = {key[0] for key, worth in zip(self.tracks, worths, strict=True) if worth}
        return sum(worths)

    def work_ahead(self, head: int, levels: Callable[[SeriesState], float], *, to_conclude: bool = False) -> None:
        """Only saves time, where there are many series."""
        if len(self.tracks) >= _MANY_SERIES:
            tracks = (track for track in self.tracks.values() if to_conclude or not track.terms.secondary)
            many = [(track.pairs[head], levels(track)) for track in tracks if not track.terms.exact]
            Pairs.work_ahead(many, to_conclude=to_conclude)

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
                self.tracks[key] = SeriesState(series, self.policy.terms(series, self.names), self._sides)
        return found


class Throttling:
    """Such a round is run again. But a change can itself make a device throttle, so those that persist are kept."""

    def __init__(self) -> None:
        self.rerun = 0
        self._rounds = self._throttled = self._in_a_row = 0
        self._sides: Counter[int] = Counter()
        self._reason = ""

    def spoils(self, results: Mapping[int, Measurement], *, may_rerun: bool) -> bool:
        slowed = {side: result.throttled for side, result in results.items() if result.throttled}
        self._rounds += 1
        if not slowed:
            self._in_a_row = 0
            return False
        self._throttled += 1
        self._in_a_row += 1
        self._sides.update(slowed.keys())
        self._reason = min(slowed.values())
        spoilt = may_rerun and self._in_a_row <= _MOST_RERUNS_IN_A_ROW
        self.rerun += spoilt
        return spoilt

    def warning(self, label: str, sides: Sequence[str]) -> str | None:
        kept = self._throttled - self.rerun
        every = self._throttled == self._rounds
        how_often = "every pair" if every else f"{self._throttled} of {self._rounds} pairs"
        start = f"The device throttled ({self._reason}) in {how_often} of {label}"
        if len(self._sides) == 1 < len(sides) and (kept or self._throttled >= 3):
            return (
                f"{start}, and only on {sides[min(self._sides)]}, which may draw more power. "
                f"The result holds {kept} of them."
            )
        if kept:
            return f"{start}, so the result holds {kept} of them. Cool it, or lock a lower clock."
        return None
