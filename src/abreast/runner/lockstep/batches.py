"""Running the batches of one case, on the sides that are ready for it."""

import math
import random
import time
from collections.abc import Callable, Mapping

from abreast.machine.pauses import MOST_RERUNS, watching_for_pause
from abreast.runner.lockstep.peer import Batch, Peer, Request
from abreast.runner.lockstep.plan import Calibration, Plan
from abreast.runner.lockstep.threads import Threads
from abreast.stats.batches import ProcessError, standard_error

# These are judged by the detection rates of benchmarks/against_asv.py.
_BATCH_SECONDS = 0.002
_LONG_CALL, _VERY_LONG_CALL = 0.008, 0.05  # Seconds. The kernel switches between tasks every few milliseconds.
_FEWEST_BATCHES, _MOST_BATCHES = 5, 300
# These are judgements.
_MOST_SLOWER_AT_FIRST = 1.2
_MOST_GROWTH = 30  # Of the calls in a batch, in one step of calibration.
_MOST_CALLS = 10**9
_MOST_SPOILT = 2  # Batches on a shared core that gave no CPU time.
# A counted batch has so many instructions, within so many calls. The protocol's own then vary by far less than 0.1%.
_COUNTED, _MOST_COUNTED_CALLS = 5e6, 20_000
_OF_ONE_THREAD = {"cpu", "wait"}


class Batches:
    def __init__(self, request: Request, peers: Mapping[int, Peer], plan: Plan, generator: random.Random) -> None:
        self.times: dict[int, list[float]] = {side: [] for side in peers}  # A side that gives up is removed.
        self._request, self._peers, self._plan, self._random = request, peers, plan, generator
        first = generator.randrange(len(plan.cores))
        self._cores = [*plan.cores[first:], *plan.cores[:first]]  # A lone thread gets the first.
        self._threads = {side: Threads(peer.pid) for side, peer in peers.items()}
        self._kinds = {""}  # Of the latest batch, on all sides.
        self._paused = 0

    def time(self) -> None:
        """Run batches until the sides' ratio is known well enough, or the case's time is up."""
        request = self._request
        calls, can_share, _ = Calibration(request.count_ or 1) if request.batches or request.count_ else self._warm_up()
        self._plan.keep_awake("wait" in self._kinds)
        seen = self._plan.seen_errors.setdefault((request.case, frozenset(self._peers)), ProcessError())
        process_error = max(self._plan.process_error, seen.value)
        started, spoilt = time.monotonic(), 0
        while self.times and not self._has_enough(time.monotonic() - started, process_error):
            can_share |= self._is_cpu_time and self._is_long(calls)  # The warm-up may have waited for a file.
            if not (can_share and len(self.times) > 1 and spoilt < _MOST_SPOILT):
                self._alternate(calls)
            elif not self._share(calls):
                spoilt += 1
        self._plan.keep_awake(False)
        if len(self.times) == len(self._peers):
            seen.add(list(self.times.values()))

    def count(self, so_far: Callable[[], int]) -> float:
        """Return the instructions of one call. Two batches of different sizes cancel what a batch itself costs."""

        def counted(calls: int) -> int:
            before = so_far()
            self._alternate(calls)
            return so_far() - before

        request = self._request
        if request.batches or request.count_:
            calls = request.count_ or 1
            return min(counted(calls) for _ in range(request.batches or _FEWEST_BATCHES)) / calls
        counted(1)
        each = max(-counted(1) + counted(2), 1)
        found = Calibration(min(math.ceil(_COUNTED / each), _MOST_COUNTED_CALLS))
        calls = self._plan.calibrations.setdefault(request.case, found).calls
        counted(calls)  # An interpreter rewrites the code that it runs often.
        return max(-counted(calls) + counted(2 * calls), 0) / calls

    def _warm_up(self) -> Calibration:
        if (known := self._plan.calibrations.get(self._request.case)) is None:
            known = self._plan.calibrations[self._request.case] = self._calibrate()
        elif self._plan.always_warms_up or not known.needs_no_warm_up:
            self._alternate(known.calls)
            self._forget()
        return known

    def _calibrate(self) -> Calibration:
        self._alternate(1)
        first = self._latest()  # It may have imported or compiled.
        self._forget()
        calls, seconds = 1, self._alternate(1)
        if (second := self._latest()) >= _LONG_CALL:
            return Calibration(
                1, self._is_cpu_time, second >= _VERY_LONG_CALL and first < _MOST_SLOWER_AT_FIRST * second
            )
        while self.times and seconds < _BATCH_SECONDS / 2 and calls < _MOST_CALLS:
            calls = math.ceil(calls * min(_MOST_GROWTH, _BATCH_SECONDS / seconds))
            seconds = self._alternate(calls)
        calls = self._past_set_up(calls, seconds)
        self._forget()
        return Calibration(calls)

    def _past_set_up(self, calls: int, seconds: float) -> int:
        """Raise the calls while a batch's seconds go to a set-up that it has once, as in timeit, and not to them."""
        growth = 2.0  # At first, in case each call has a set-up.
        while self.times and calls < _MOST_CALLS and (timed := self._latest() * calls) < _BATCH_SECONDS / 4:
            more = math.ceil(calls * min(growth, _BATCH_SECONDS / timed if timed else growth))
            if self._alternate(more) > 1.5 * seconds + _BATCH_SECONDS:
                break
            calls, growth = more, 4.0
        return calls

    def _alternate(self, calls: int) -> float:
        """Run a batch on each side, in random order, and return the seconds of the longest."""
        longest, results = 0.0, {}
        is_one_thread = self._kinds <= _OF_ONE_THREAD
        for side in self._random.sample(list(self.times), len(self.times)):
            if not is_one_thread:
                # The reply comes after this, or the case could see a confined thread, or start another from it.
                with self._threads[side].spread_over(self._cores):
                    self._peers[side].resume()
            started = time.perf_counter()
            self._peers[side].reply(f"run {calls} {self._cores[0] if is_one_thread else -1}")
            results[side] = self._peers[side].batch_result()
            longest = max(longest, time.perf_counter() - started)
        self._add(results, calls)
        return longest

    def _share(self, calls: int) -> bool:
        """Run a batch on all sides at once on one core, as in a duet. Return whether it gave CPU times."""
        sides = self._random.sample(list(self.times), len(self.times))
        with watching_for_pause(self._cores[0]) as pause:
            for side in sides:
                self._peers[side].reply(f"share {calls} {self._cores[0]}")
            self._add({side: self._peers[side].batch_result() for side in sides}, calls)
        self._paused += pause.matters
        if not self._is_cpu_time or (pause.matters and self._paused <= MOST_RERUNS):
            for own in self.times.values():
                own.pop()
        return self._is_cpu_time

    def _add(self, results: Mapping[int, Batch | None], calls: int) -> None:
        self._kinds = {batch.kind if batch else "" for batch in results.values()}
        for side, batch in results.items():
            if batch:
                self.times[side].append(batch.seconds / calls)
            else:
                del self.times[side]

    @property
    def _is_cpu_time(self) -> bool:
        return self._kinds == {"cpu"}

    def _is_long(self, calls: int) -> bool:
        is_open = not (self._request.batches or self._request.count_)  # A spoilt batch can be run again.
        return is_open and calls == 1 and all(self.times.values()) and self._latest() >= _LONG_CALL

    def _latest(self) -> float:
        """Return the seconds of one call in the latest batch, on the slowest side."""
        return max((own[-1] for own in self.times.values()), default=0.0)

    def _forget(self) -> None:
        for own in self.times.values():
            own.clear()

    def _has_enough(self, seconds: float, process_error: float) -> bool:
        """Return whether further batches would tell less, for their time, than new processes.

        That is when the error here, over that between processes, is the root of the seconds here over those of a start.
        """
        times, exactly = list(self.times.values()), self._request.batches
        if exactly or not times[0]:
            return 0 < exactly <= len(times[0])
        if len(times[0]) >= _MOST_BATCHES or seconds >= self._plan.seconds_per_case:
            return True
        enough = process_error * math.sqrt(seconds / self._plan.seconds_to_start)
        return len(times[0]) >= _FEWEST_BATCHES and standard_error(times) <= enough
