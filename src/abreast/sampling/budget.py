"""How much sampling is left, in seconds and in runs."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from abreast.model.report import FEWEST_TO_JUDGE

# Without a budget, this many rounds of the whole suite are allowed, within these limits in seconds. They are a
# judgement of how long a pull request can wait, and not fitted.
_CHOSEN_ROUNDS = 60
_CHOSEN_LEAST, _CHOSEN_MOST = 30.0, 600.0


@dataclass
class Budget:
    """The limits, and what is spent. Without a clock all runs cost the same, so the samples alone set their order."""

    clock: Callable[[], float] | None = None
    limit: float | None = None  # In seconds.
    max_runs: int | None = None
    deadline: float | None = None  # By `clock`.
    was_chosen: bool = False
    seconds: float = 0.0
    runs: int = 0
    runs_under_way: int = 0

    def now(self) -> float:
        return self.clock() if self.clock else 0.0

    @property
    def needs_limit(self) -> bool:
        return self.limit is None and self.max_runs is None

    @property
    def counts_runs_only(self) -> bool:
        return self.limit is None and self.max_runs is not None

    def choose_limit(self, seconds_per_round: float) -> None:
        wanted = min(max(_CHOSEN_ROUNDS * seconds_per_round, _CHOSEN_LEAST), _CHOSEN_MOST)
        needed = self.seconds + (FEWEST_TO_JUDGE - 1) * seconds_per_round
        self.limit = 10.0 * math.ceil(max(wanted, needed) / 10)
        self.was_chosen = True

    @property
    def runs_left(self) -> float:
        return math.inf if self.max_runs is None else self.max_runs - self.runs - self.runs_under_way

    def within_limit(self, seconds: float, *, needed: bool) -> bool:
        """Whether a round fits. One that a verdict needs does while any budget is left, or abreast chose it."""
        if self.limit is None or (needed and self.was_chosen):
            return True
        return self.seconds + (0 if needed else seconds) < self.limit

    def within_deadline(self, seconds: float) -> bool:
        return self.deadline is None or self.now() + seconds < self.deadline
