"""The race when some benchmarks run as duets: all sides of a round at once, and several rounds at a time."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from abreast.sampling.benchmark import Benchmark, Measurement
from abreast.sampling.benchmark_state import BenchmarkState
from abreast.sampling.budget import Budget
from abreast.sampling.scheduler import Race, Standing, is_overdue
from abreast.verdict.policy import Policy


class Ticket(NamedTuple):
    """A round that is under way. Round 0 is the warm-up."""

    lane: BenchmarkState
    number: int
    order: list[int]
    only: set[str] | None = None


class Played(NamedTuple):
    ticket: Ticket
    results: dict[int, Measurement] | None  # None if they cannot be used.
    seconds: float


class Cores(Protocol):
    """Runs duets in the background."""

    @property
    def busy(self) -> bool: ...

    @property
    def full(self) -> bool: ...

    def plays(self, benchmark: Benchmark) -> bool:
        """Whether it is to run as a duet. Once that has proved unsound, it is not."""

    def has_room(self, benchmark: Benchmark) -> bool: ...

    def start(self, ticket: Ticket) -> None: ...

    def next_played(self) -> Played:
        """Waits for a round to end."""


class DuetRace(Race):
    """Benchmarks that are not duets take turns as ever, and have the machine to themselves when they do."""

    def __init__(
        self,
        benchmarks: Sequence[Benchmark],
        sides: Sequence[str],
        policy: Policy,
        allowance: Budget,
        seed: int,
        watch: Callable[[Standing], None] | None,
        cores: Cores,
    ) -> None:
        super().__init__(benchmarks, sides, policy, allowance, seed, watch)
        self._cores = cores
        self._duets = {lane for lane in self.lanes if cores.plays(lane.benchmark)}
        self._charged_until = 0.0
        self._is_choosing = False
        self._begun: dict[tuple[BenchmarkState, int], float] = {}

    def overdue_run(self) -> str | None:
        if not self._begun:
            return super().overdue_run()
        for (lane, _), started in self._begun.items():
            usual, taken = self.seconds_per_round(lane, self.heads), self.allowance.now() - started
            if is_overdue(taken, usual):
                return f"a duet of {lane.label} had run for {taken:.3g} s, where it usually takes {usual:.3g} s"
        return None

    def _run_first_rounds(self) -> None:
        for lane in self.lanes:
            if lane in self._duets and (sides := lane.running_sides(self.heads)):
                self._make_room(lane)
                self._announce(lane, "each side", warming_up=True)
                self._cores.start(Ticket(lane, 0, sides))
        self._wait_for_all()
        for lane in sorted(self.lanes, key=lambda lane: lane not in self._duets):
            if lane not in self._duets:
                self._wait_for_all()
                self._run_first_round(lane)
            elif lane.running_sides(self.heads) and self._fits(lane, self.heads, needed=True):
                self._run_round(lane, self.heads)
        self._wait_for_all()

    def _step(self) -> bool:
        self._is_choosing = True
        while self._cores.full:  # So that the choice is made on all that is known by then.
            self._take(self._cores.next_played())
        return super()._step() or self._take_one()

    def _repeat_once(self, rounds: int) -> bool:
        return super()._repeat_once(rounds) or self._take_one()

    def _fits(self, lane: BenchmarkState, heads: Sequence[int], *, needed: bool) -> bool:
        if self._is_choosing and lane.running and not self._cores.has_room(lane.benchmark):
            return False  # It wishes again when its round ends.
        return super()._fits(lane, heads, needed=needed)

    def _run_round(self, lane: BenchmarkState, heads: Sequence[int]) -> None:
        self._make_room(lane)
        if lane not in self._duets:
            self._wait_for_all()
            super()._run_round(lane, heads)
            return
        if not self._cores.busy:
            self._charged_until = self.allowance.now()
        lane.narrow(heads)
        order = lane.begin_round(heads)
        lane.running += 1
        self._latest, self._begun[lane, lane.rounds_begun] = None, self.allowance.now()
        self.allowance.runs_under_way += len(order)
        self._announce(lane, "all sides at once", warming_up=False)
        self._cores.start(Ticket(lane, lane.rounds_begun, order, lane.narrowed_to))

    def _make_room(self, lane: BenchmarkState) -> None:
        while self._cores.busy and not self._cores.has_room(lane.benchmark):
            self._take(self._cores.next_played())

    def _wait_for_all(self) -> None:
        while self._take_one():
            pass

    def _take_one(self) -> bool:
        if busy := self._cores.busy:
            self._take(self._cores.next_played())
        return busy

    def _take(self, played: Played) -> None:
        lane, series = played.ticket.lane, self._series
        if played.ticket.number:
            self._add(played)
        if lane in self._duets and not self._cores.plays(lane.benchmark):
            self._duets.remove(lane)
            lane.start_afresh()
            self._costs.pop(lane, None)
            for turn in self.order:
                turn.discarded |= turn.benchmark == lane.label
        self._count_series(lane)
        if self._is_choosing:
            self._wish_again(lane, series)

    def _add(self, played: Played) -> None:
        (lane, number, order, only), results, seconds = played
        allowance = self.allowance
        # The budget is time on the clock, however many cores were busy.
        now = allowance.now()
        allowance.seconds += now - self._charged_until
        self._charged_until = now
        allowance.runs_under_way -= len(order)
        lane.running -= 1
        del self._begun[lane, number]
        if results is None or lane not in self._duets or lane.filter_let_down(results, only):
            allowance.runs += len(order)
            return
        for side in order:
            self._note_run(lane, number, side, results[side], seconds / len(order))
        lane.has_worked.update(order)
        lane.add_round(order, results, only)
