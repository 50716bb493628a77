"""The state of one benchmark during sampling: its rounds, its failures and its series."""

import math
import random
from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from abreast.model.run import ANY_METRIC, Outcome, Series, SeriesKey, label
from abreast.sampling.executor import Benchmark, Measurement, Round
from abreast.sampling.series_state import SeriesState
from abreast.stats.sequential import priorities
from abreast.verdict.policy import Policy
from abreast.verdict.samples import BASE

# These are judgements, and not fitted.
MOST_ROUNDS = 1000  # The interval's cost grows with the pairs, and by then more hardly narrow it.
_MOST_ROUNDS_LOST = 3  # To failures of a benchmark that is flaky on base too.
_MOST_RERUNS_IN_A_ROW = 2  # Of throttled rounds.
_PRIORITY_IF_NOT_GATING = 0.2
_RUNS_RECALLED_IF_NARROWED = 3  # For its cost, as its runs get shorter while series are decided.


class Throttling:
    """Rounds in which the device throttled. One is run again, but a change can cause it, so lasting ones count."""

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
        is_spoilt = may_rerun and self._in_a_row <= _MOST_RERUNS_IN_A_ROW
        self.rerun += is_spoilt
        return is_spoilt

    def description(self, label: str, sides: Sequence[str]) -> str | None:
        kept = self._throttled - self.rerun
        how_often = "every pair" if self._throttled == self._rounds else f"{self._throttled} of {self._rounds} pairs"
        start = f"The device throttled ({self._reason}) in {how_often} of {label}"
        if len(self._sides) == 1 < len(sides) and (kept or self._throttled >= 3):
            side = sides[min(self._sides)]
            return f"{start}, and only on {side}, which may draw more power. The result holds {kept} of them."
        return f"{start}, so the result holds {kept} of them. Cool it, or lock a lower clock." if kept else None


class BenchmarkState:
    def __init__(self, benchmark: Benchmark, policy: Policy, sides: int, seed: int) -> None:
        self.benchmark = benchmark
        self.label = label(benchmark.name, benchmark.params)
        self.rounds_begun = 0  # Also those that were discarded, or are under way.
        self.rounds_under_way = 0
        self.throttling = Throttling()
        self.filter_failed = False
        self.ended: dict[int, Measurement] = {}  # The sides that failed for good, or asked to be skipped.
        self.flakes: dict[int, list[Measurement]] = {}
        self._policy = policy
        self._sides = sides
        self._rounds_lost = 0
        self._may_narrow = policy.gate.geomean is None  # The suite's mean needs every series of every round.
        # A generator of its own, so that its order does not depend on what else is in the suite.
        self._random = random.Random(f"{seed} {self.label}")
        self.restart()

    def restart(self) -> None:
        """Forget the samples, for when the benchmark is to be measured in another way."""
        self.series: dict[SeriesKey, SeriesState] = {}
        self.rounds = 0
        self.is_warm = False
        self.has_worked: set[int] = set()
        self._undecided: dict[int, set[str]] = {}
        self._seconds, self._runs = 0.0, 0
        self.benchmark.narrow(None, ())

    @property
    def seconds_per_run(self) -> float:
        return self._seconds / max(self._runs, 1)

    def running_sides(self, heads: Sequence[int]) -> list[int]:
        return [side for side in (BASE, *heads) if side not in self.ended]

    def can_pair(self, head: int) -> bool:
        return BASE not in self.ended and head not in self.ended and self.rounds < MOST_ROUNDS

    def skip_identical(self, head: int, reason: str) -> None:
        """Note that this head needs no run. Base needs none if no head does."""
        self.ended[head] = Measurement(Outcome.SKIPPED, message=reason, identical=True)
        if len(self.ended) == self._sides - 1:
            self.ended[BASE] = self.ended[head]

    def is_identical(self, head: int) -> bool:
        return head in self.ended and self.ended[head].identical

    def begin_round(self, heads: Sequence[int]) -> tuple[list[int], set[str] | None]:
        """Return a random order of the sides, and the series to run if the benchmark can leave out the decided."""
        order = self.running_sides(heads)
        self._random.shuffle(order)
        self.benchmark.shuffle()
        self.rounds_begun += 1
        if not (self._may_narrow and self._undecided):
            return order, None
        wanted, known = set().union(*(self._undecided.get(head, ()) for head in heads)), {key[0] for key in self.series}
        return order, wanted if self.benchmark.narrow(wanted if wanted and wanted < known else None, known) else None

    def note_attempts(self, round_: Round) -> None:
        """Learn what the runs cost, and which sides work, are flaky or have failed for good."""
        attempts = round_.attempts
        for place, (side, result, seconds, is_retry) in enumerate(attempts):
            if round_.only and self._runs > _RUNS_RECALLED_IF_NARROWED:
                self._seconds, self._runs = (
                    self.seconds_per_run * _RUNS_RECALLED_IF_NARROWED,
                    _RUNS_RECALLED_IF_NARROWED,
                )
            if round_.number:
                self._seconds, self._runs = self._seconds + seconds, self._runs + 1
            if not (round_.only or any(later.is_retry for later in attempts[place + 1 : place + 2])):
                self._note_outcome(side, attempts[place - is_retry].result, result)

    def add_round(self, round_: Round, *, may_rerun: bool) -> bool:
        """Add the round's samples, and return whether it counts."""
        results, only = {attempt.side: attempt.result for attempt in round_.attempts}, round_.only
        if only and not all(only <= {series.name for series in result.series} for result in results.values()):
            # What goes wrong under a filter may be the filter's fault, so it is dropped before a side is blamed.
            self.benchmark.narrow(None, ())
            self._may_narrow, self.filter_failed = False, True
            return False
        if self.throttling.spoils(results, may_rerun=may_rerun and self.ended.keys().isdisjoint(results)):
            return False
        self.rounds += 1
        found = {side: self._by_key(results[side]) for side in sorted(results) if results[side].outcome == Outcome.OK}
        for key, state in self.series.items():
            if not only or key[0] in only or all(key in series for series in found.values()):
                whole_case = (*key[:2], ANY_METRIC)
                state.add_round(
                    {side: own.get(key) or own.get(whole_case) for side, own in found.items()}, round_.order
                )
        if any(key[2] == ANY_METRIC for key in self.series):
            measured = {key[:2] for key in self.series if key[2] != ANY_METRIC}
            self.series = {
                key: one for key, one in self.series.items() if key[2] != ANY_METRIC or key[:2] not in measured
            }
        return True

    def priority(self, head: int, alpha: Callable[[bool], float]) -> float:
        """Return the sum of its series' priorities. `alpha` is told whether a series gates."""
        if not (self.can_pair(head) and self.series):
            return math.inf if self.can_pair(head) else 0.0
        found = {key: state.fixed_priority(head) for key, state in self.series.items()}
        tested = {key: self.series[key] for key, priority in found.items() if priority is None}
        alphas = {state.tests[head]: alpha(state.terms.counts) for state in tested.values()}
        for (key, state), priority in zip(tested.items(), priorities(alphas), strict=True):
            found[key] = priority * (1.0 if state.terms.counts else _PRIORITY_IF_NOT_GATING)
        self._undecided[head] = {key[0] for key, priority in found.items() if priority}
        return sum(filter(None, found.values()))

    def _note_outcome(self, side: int, first: Measurement, last: Measurement) -> None:
        # A benchmark that is flaky on base too will fail twice in a row sooner or later, which is not head's fault.
        may_be_chance = (side == BASE or BASE in self.flakes) and side in self.has_worked
        if last.outcome == Outcome.OK:
            self.has_worked.add(side)
        elif last.failed and may_be_chance and self._rounds_lost < _MOST_ROUNDS_LOST:
            self._rounds_lost += 1
        else:
            self.ended[side] = last
            return
        if first.failed:
            self.flakes.setdefault(side, []).append(first)

    def _by_key(self, result: Measurement) -> dict[SeriesKey, Series]:
        found = {series.key: series for series in result.series}
        for key, series in found.items():
            if key not in self.series:
                self.series[key] = SeriesState(series, self._policy.terms(series, self.label), self._sides)
        return found
