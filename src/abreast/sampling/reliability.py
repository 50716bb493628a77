"""Whether a side fails to give a result more often than chance explains. See docs/statistics.md.

It serves for a benchmark's command, which can crash or hang, and for a series, which a harness can leave out.
"""

import math
from collections import Counter
from collections.abc import Mapping

from abreast.verdict.samples import BASE

# A head that fails on 30% of runs shows it within this many in all but 1.4% of jobs.
RUNS_TO_SEE_A_FAILURE = 12
# Sides that are equally flaky give this many rounds in which only head fails, and no others, at most 0.4% of the time.
_RUNS_IF_NEVER_WORKING = 4
_MOST_IN_A_ROW = 20  # A judgement: after this many failures, more runs are a waste.
# The bets that a failure of only one side is head's, with their weights: for a sound base, and for a flaky one.
_BETS = ((0.99, 0.75), (0.8, 0.25))
# Wald's test of 30% more failures on head against 2% more, which wrongly clears 1%, ends after about these rounds.
_ROUNDS_TO_CLEAR, _ROUNDS_PER_FAILURE = 14, 8
_ODDS_OF_A_SUSPECT = 2.5  # Two failures of head and none of base reach this. A judgement.
_SHARE_OF_ALPHA = 0.25  # A judgement: the test of speed seldom uses all of its own.


class Reliability:
    def __init__(self) -> None:
        self.runs: Counter[int] = Counter()
        self.failures: Counter[int] = Counter()
        self.broken: set[int] = set()  # Sides that never work, and heads that are shown to fail more than base.
        self.stopped: set[int] = set()  # Sides that worked at first, and then stopped through no fault of the change.
        self._in_a_row: Counter[int] = Counter()
        self._only_head: Counter[int] = Counter()  # By head: the rounds in which it failed and base did not.
        self._only_base: Counter[int] = Counter()

    def add(self, worked: Mapping[int, bool], alpha: float) -> None:
        """Add a round, by side."""
        for side, has_worked in worked.items():
            self.runs[side] += 1
            self.failures[side] += not has_worked
            self._in_a_row[side] = 0 if has_worked else self._in_a_row[side] + 1
            if has_worked != worked.get(BASE, has_worked):
                (self._only_base if has_worked else self._only_head)[side] += 1
        for side in (side for side, has_worked in worked.items() if not has_worked):
            is_lasting = self._in_a_row[side] >= _MOST_IN_A_ROW
            is_alone = self._in_a_row[BASE] == 0
            if (
                (self.runs[side] >= _RUNS_IF_NEVER_WORKING and self.is_plainly_broken(side))
                or (is_lasting and (is_alone or not self.has_worked(side)))
                or self._log_odds(side) >= -math.log(alpha * _SHARE_OF_ALPHA)
            ):
                self.broken.add(side)
            elif is_lasting:
                self.stopped.add(side)

    def has_worked(self, side: int) -> bool:
        return self.runs[side] > self.failures[side]

    def is_over(self, side: int) -> bool:
        return side in self.broken or side in self.stopped

    def is_plainly_broken(self, side: int) -> bool:
        """Whether it has only ever failed, and nothing that it is compared with has shown that failures come and go."""
        others = self.runs if side == BASE else [BASE, side]
        return bool(self.failures[side]) and not (
            self.has_worked(side) or any(self.failures[one] and self.has_worked(one) for one in others)
        )

    def is_open(self, head: int) -> bool:
        """Whether more rounds are needed to tell if head fails more than base, or if either works at all."""
        if self.is_over(head):
            return False
        if any(self.failures[one] and not (self.has_worked(one) or self.is_over(one)) for one in (BASE, head)):
            return True
        excess = self._only_head[head] - self._only_base[head]
        return (
            excess > 0 and not self.is_over(BASE) and self.runs[head] < _ROUNDS_TO_CLEAR + _ROUNDS_PER_FAILURE * excess
        )

    def is_suspect(self, head: int) -> bool:
        """Whether head looks less reliable than base, with too few rounds to be sure."""
        return self.is_open(head) and self._log_odds(head) >= math.log(_ODDS_OF_A_SUSPECT)

    def description(self, head: int) -> str:
        return f"in {self.failures[head]} of {self.runs[head]} runs, against {self.failures[BASE]} on base"

    def _log_odds(self, head: int) -> float:
        """Return the logarithm of an e-value against the null that a lone failure is as likely base's as head's."""
        heads, bases = self._only_head[head], self._only_base[head]
        return max(math.log(share) + heads * math.log(2 * bet) + bases * math.log(2 - 2 * bet) for bet, share in _BETS)
