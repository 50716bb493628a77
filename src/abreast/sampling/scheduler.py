"""The schedule: each round goes to the benchmark where it is worth most for its cost."""

import heapq
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from abreast.model.report import FEWEST_TO_JUDGE, Ending, Turn
from abreast.sampling.benchmark import Benchmark, Measurement
from abreast.sampling.benchmark_state import BenchmarkState, RunOnce
from abreast.sampling.budget import Budget
from abreast.sampling.series_state import SeriesState
from abreast.verdict.geomean import SuiteMean
from abreast.verdict.policy import Policy

_OVERDUE = 5
_RUNS_RECALLED_IF_NARROWED = 3  # Its runs get shorter as series are decided.


def is_overdue(taken: float, usual: float) -> bool:
    return bool(usual) and taken >= max(_OVERDUE * usual, usual + 1)


class Standing(NamedTuple):
    """Where the race is, as a run starts."""

    benchmark: str
    side: str
    warming_up: bool
    decided: int
    benchmarks: int
    allowance: Budget


class _Wish(NamedTuple):
    """A lane's next round. The least comes first: those needed take turns, then the rest go by worth."""

    turn: float
    negative_worth: float
    place: int
    heads: list[int]


class Race:
    def __init__(
        self,
        benchmarks: Sequence[Benchmark],
        sides: Sequence[str],
        policy: Policy,
        allowance: Budget,
        seed: int,
        watch: Callable[[Standing], None] | None = None,
    ) -> None:
        self.lanes = [BenchmarkState(benchmark, policy, len(sides), seed) for benchmark in benchmarks]
        self.heads = list(range(1, len(sides)))
        self.means = [SuiteMean(self.lanes, head, policy.gate.geomean) for head in self.heads]
        self.policy = policy
        self.allowance = allowance
        self.seed = seed
        self.order: list[Turn] = []
        self.ended: Ending = "decided"
        self._sides = sides
        self._watch = watch
        self._places = {lane: place for place, lane in enumerate(self.lanes)}
        self._costs: dict[BenchmarkState, tuple[float, int]] = {}  # Seconds and runs so far.
        self._counted: dict[BenchmarkState, tuple[int, int]] = {}  # Its series, and those of them that gate.
        self._queue: list[_Wish] = []
        self._wishes = {place: _Wish(0, 0, place, self.heads) for place in range(len(self.lanes))}
        self._latest: tuple[BenchmarkState, int, float] | None = None
        self._series = self._gating_series = 0
        self.share_of_alpha = 1.0  # Less in a shard.

    def run(self) -> None:
        """An exception from a benchmark ends the race at once. The rounds that were finished still count."""
        self._run_first_rounds()
        self._wish_anew()
        if self.allowance.needs_budget:
            open_lanes = [self.lanes[place] for place in self._wishes]
            self.allowance.choose_budget(sum(self.seconds_per_round(lane, self.heads) for lane in open_lanes))
        while self._step():
            pass

    def repeat(self, rounds: int) -> None:
        """In place of `run`, for figures that are to be kept: every benchmark gets as many rounds, taking turns."""
        self._run_first_rounds()
        while self._repeat_once(rounds):
            pass

    def overdue_run(self) -> str | None:
        """For when the deadline has cut a run short: whether it had taken so long that it may have hung."""
        if self._latest is None:
            return None
        lane, side, started = self._latest
        usual, taken = self.seconds_per_run(lane), self.allowance.now() - started
        if not is_overdue(taken, usual):
            return None
        return f"{lane.label} had run for {taken:.3g} s on {self._sides[side]}, where it usually takes {usual:.3g} s"

    def level(self, track: SeriesState | None = None) -> float:
        """The chance of a false alarm that one series, or the suite's mean, may use. All that gate add up to alpha."""
        series = self._gating_series if track is None or track.terms.counts else self._series
        tests = series + (self.policy.gate.geomean is not None)
        return self.policy.gate.alpha * self.share_of_alpha / max(1, tests * len(self.heads))

    def seconds_per_run(self, lane: BenchmarkState) -> float:
        seconds, runs = self._costs.get(lane, (0.0, 1))
        return seconds / runs

    def seconds_per_round(self, lane: BenchmarkState, heads: Sequence[int]) -> float:
        return self.seconds_per_run(lane) * len(lane.running_sides(heads))

    def _run_first_rounds(self) -> None:
        for lane in self.lanes:
            self._run_first_round(lane)

    def _run_first_round(self, lane: BenchmarkState) -> None:
        if lane.running_sides(self.heads) and self._fits(lane, self.heads, needed=True):
            lane.warm_up(self._runner(lane, warming_up=True))
            self._run_round(lane, self.heads)

    def _step(self) -> bool:
        return self._run_for_a_mean() or self._run_best_wish()

    def _repeat_once(self, rounds: int) -> bool:
        ran = False
        for lane in self.lanes:
            is_short = lane.rounds_begun and lane.rounds + lane.running < rounds and lane.running_sides(self.heads)
            if is_short and self._fits(lane, self.heads, needed=False):
                self._run_round(lane, self.heads)
                ran = True
        return ran

    def _cost(self, lane: BenchmarkState, heads: Sequence[int]) -> float:
        if self.allowance.counts_runs_only:
            return 1.0 + len(heads)
        return max(self.seconds_per_round(lane, heads), 1e-6)

    def _fits(self, lane: BenchmarkState, heads: Sequence[int], *, needed: bool) -> bool:
        seconds = self.seconds_per_round(lane, heads)
        if not self.allowance.within_deadline(seconds):
            self.ended = "deadline"
            return False
        runs = len(lane.running_sides(heads))
        if self.allowance.has_runs(runs) and self.allowance.within_budget(seconds, needed=needed):
            return True
        if self.ended == "decided":
            self.ended = "budget"
        return False

    def _wish_anew(self) -> None:
        self._queue.clear()
        for lane in self.lanes:
            self._wish(lane)

    def _wish(self, lane: BenchmarkState) -> None:
        place = self._places[lane]
        worths = {head: worth for head in self.heads if (worth := lane.worth(head, self.level))}
        if not worths:
            self._wishes.pop(place, None)
            return
        heads, worth = list(worths), sum(worths.values())
        turn = lane.rounds + lane.running if math.isinf(worth) else math.inf
        if lane.running and lane.rounds + lane.running >= FEWEST_TO_JUDGE:  # Those that it needs are under way.
            turn, worth = math.inf, min(worth, 1.0) / (1 + lane.running)
        self._wishes[place] = _Wish(turn, -worth / self._cost(lane, heads), place, heads)
        if lane.rounds_begun:  # One that did not fit in the first pass will not fit later.
            heapq.heappush(self._queue, self._wishes[place])

    def _best_wish(self) -> _Wish | None:
        while self._queue and self._wishes.get(self._queue[0].place) is not self._queue[0]:
            heapq.heappop(self._queue)
        return self._queue[0] if self._queue else None

    def _run_best_wish(self) -> bool:
        if (wish := self._best_wish()) is None:
            return False
        heapq.heappop(self._queue)
        lane = self.lanes[wish.place]
        if self._fits(lane, wish.heads, needed=wish.turn < math.inf):
            self._run_and_wish(lane, wish.heads)
        return True

    def _run_for_a_mean(self) -> bool:
        best = self._best_wish()
        if self.policy.gate.geomean is None or (best and best.turn < math.inf):
            return False
        for mean in self.means:
            worth, lanes = mean.lagging(self.level())
            heads = [mean.head]
            if not worth or (best and worth / sum(self._cost(lane, heads) for lane in lanes) < -best.negative_worth):
                continue
            if all(self._fits(lane, heads, needed=False) for lane in lanes):
                for lane in lanes:
                    if self._fits(lane, heads, needed=False):
                        self._run_and_wish(lane, heads)
                return True
        return False

    def _run_and_wish(self, lane: BenchmarkState, heads: Sequence[int]) -> None:
        series = self._series
        self._run_round(lane, heads)
        self._wish_again(lane, series)

    def _wish_again(self, lane: BenchmarkState, series_before: int) -> None:
        if self._series == series_before:
            self._wish(lane)
        else:  # Every series' share of alpha has shrunk.
            self._wish_anew()

    def _run_round(self, lane: BenchmarkState, heads: Sequence[int]) -> None:
        first_turn = len(self.order)
        counts = lane.run_round(heads, self._runner(lane, warming_up=False), self.allowance.has_runs)
        for turn in () if counts else self.order[first_turn:]:
            turn.discarded = True
        self._count_series(lane)

    def _count_series(self, lane: BenchmarkState) -> None:
        series, gating = self._counted.get(lane, (0, 0))
        self._counted[lane] = now = (len(lane.tracks), lane.gating_series)
        self._series += now[0] - series
        self._gating_series += now[1] - gating

    def _announce(self, lane: BenchmarkState, side: str, *, warming_up: bool) -> None:
        if self._watch:
            decided = len(self.lanes) - len(self._wishes)
            self._watch(Standing(lane.label, side, warming_up, decided, len(self.lanes), self.allowance))

    def _note_run(self, lane: BenchmarkState, number: int, side: int, result: Measurement, seconds: float) -> None:
        self.allowance.runs += 1
        spent, runs = self._costs.get(lane, (0.0, 0))
        if lane.narrowed_to and runs > _RUNS_RECALLED_IF_NARROWED:
            spent, runs = spent / runs * _RUNS_RECALLED_IF_NARROWED, _RUNS_RECALLED_IF_NARROWED
        self._costs[lane] = (spent + seconds, runs + 1)
        self.order.append(
            Turn(
                benchmark=lane.label,
                round=number,
                side=self._sides[side],
                outcome=result.outcome,
                contention=result.contention,
                throttled=result.throttled,
            )
        )

    def _runner(self, lane: BenchmarkState, *, warming_up: bool) -> RunOnce:
        allowance = self.allowance

        def run(side: int) -> Measurement:
            self._announce(lane, self._sides[side], warming_up=warming_up)
            started = allowance.now()
            self._latest = (lane, side, started)
            result = lane.benchmark.measure(side)
            if not warming_up:
                seconds = allowance.now() - started
                allowance.seconds += seconds
                self._note_run(lane, lane.rounds_begun, side, result, seconds)
            return result

        return run
