"""How much sampling is left, in seconds and in runs."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from abreast.model.report import FEWEST_TO_JUDGE

# A budget that is not given allows this many rounds of the whole suite, within these limits in seconds.
_CHOSEN_ROUNDS = 60
_CHOSEN_LEAST, _CHOSEN_MOST = 30.0, 600.0


@dataclass
class Budget:
    """Without a clock every run costs the same, which makes the order of runs a function of the samples alone."""

    clock: Callable[[], float] | None = None
    budget: float | None = None
    max_runs: int | None = None
    deadline: float | None = None  # By `clock`.
    budget_was_chosen: bool = False
    seconds: float = 0.0
    runs: int = 0
    runs_under_way: int = 0

    def now(self) -> float:
        return self.clock() if self.clock else 0.0

    @property
    def needs_budget(self) -> bool:
        return self.budget is None and self.max_runs is None

    @property
    def counts_runs_only(self) -> bool:
        return self.budget is None and self.max_runs is not None

    def choose_budget(self, seconds_per_round: float) -> None:
        wanted = min(max(_CHOSEN_ROUNDS * seconds_per_round, _CHOSEN_LEAST), _CHOSEN_MOST)
        needed = self.seconds + (FEWEST_TO_JUDGE - 1) * seconds_per_round
        self.budget = 10.0 * math.ceil(max(wanted, needed) / 10)
        self.budget_was_chosen = True

    def has_runs(self, runs: int) -> bool:
        return self.max_runs is None or self.runs + self.runs_under_way + runs <= self.max_runs

    def within_budget(self, seconds: float, *, needed: bool) -> bool:
        """A round that a verdict needs may start while any budget is left, and always if the budget was our guess."""
        if self.budget is None or (needed and self.budget_was_chosen):
            return True
        return self.seconds + (0 if needed else seconds) < self.budget

    def within_deadline(self, seconds: float) -> bool:
        return self.deadline is None or self.now() + seconds < self.deadline
