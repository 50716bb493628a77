"""The state of one series during sampling: what each side gave, and the pairs made of it."""

import math
from collections.abc import Mapping, Sequence

from abreast.model.report import FEWEST_TO_JUDGE
from abreast.model.run import Outcome, Series
from abreast.sampling.executor import INSTRUCTIONS
from abreast.stats.ratios import Finding, median
from abreast.stats.sequential import PairedTest
from abreast.verdict.policy import Terms
from abreast.verdict.samples import BASE

# These are judgements, and not fitted.
MOST_REPEATS_KEPT = 200  # Enough for a plot of one process.
# Runs in a row without a number before a series counts as gone: more if the other side drops it now and then too.
_PATIENCE = 2
_PATIENCE_IF_FLAKY = 6
_STEADY_COUNT = 0.001  # Instruction counts that agree this well are exact.
_COUNTS_TO_CONFIRM = 5  # A count that depends on memory layout takes a few values, so three can agree by chance.


class Tally:
    """What one side gave for one series."""

    def __init__(self) -> None:
        self.last_ok: Series | None = None
        self.last_miss: Series | None = None  # None if it was simply left out.
        self.values: list[float] = []
        self.samples: list[list[float]] = []
        self.misses = 0
        self.misses_in_a_row = 0

    def add(self, series: Series | None) -> float | None:
        if series is None or series.outcome != Outcome.OK or series.value is None:
            self.last_miss = series
            self.misses += 1
            self.misses_in_a_row += 1
            return None
        repeats = [repeat for process in series.samples for repeat in process] or [series.value]
        self.last_ok = series
        self.values.append(series.value)
        self.samples.append(repeats[:: math.ceil(len(repeats) / MOST_REPEATS_KEPT)])
        self.misses_in_a_row = 0
        return series.value

    @property
    def value(self) -> float | None:
        return median(self.values) if self.values else None


class SeriesState:
    def __init__(self, first: Series, terms: Terms, sides: int) -> None:
        self.first = first
        self.terms = terms
        self.tallies = [Tally() for _ in range(sides)]
        self.tests = {head: PairedTest(terms.threshold, terms.worse) for head in range(1, sides)}

    def add_round(self, found: Mapping[int, Series | None], order: Sequence[int]) -> None:
        """Add what each side gave whose command succeeded."""
        values = {side: self.tallies[side].add(series) for side, series in found.items()}
        if (base := values.pop(BASE, None)) is None:
            return
        for side, head in values.items():
            if head is None or not self._is_comparable(side):
                continue
            test = self.tests[side]
            test.add(
                base, head, head_first=order.index(side) < order.index(BASE), ratio=self.terms.log_ratio(base, head)
            )
            threshold = self.terms.threshold_at(self.tallies[BASE].value if self.terms.absolute else None)
            if not math.isclose(threshold, test.threshold, rel_tol=0.02):  # Setting it replays every pair.
                test.set_threshold(threshold)

    def is_gone(self, side: int, other: int) -> bool:
        """Whether `side` has stopped giving a number for this series, as against missing a run."""
        tally = self.tallies[side]
        is_flaky = tally.values and (side == BASE or self.tallies[other].misses)
        return tally.misses_in_a_row >= (_PATIENCE_IF_FLAKY if is_flaky else _PATIENCE)

    def is_exact(self, head: int) -> bool:
        """Whether it is declared exact, or is a count of instructions that each side has repeated."""
        if self.terms.exact or self.first.metric != INSTRUCTIONS:
            return self.terms.exact
        test = self.tests[head]
        tolerance = min(_STEADY_COUNT, test.threshold / 5)
        return len(test) >= FEWEST_TO_JUDGE and all(
            max(counts) - min(counts) <= tolerance * min(counts) for counts in zip(*test.values, strict=True)
        )

    def fixed_priority(self, head: int) -> float | None:
        """Return zero if no pair is wanted and infinity if one is needed, or None if that is for its test to say."""
        if (
            self.terms.secondary
            or not self._is_comparable(head)
            or self.is_gone(BASE, head)
            or self.is_gone(head, BASE)
        ):
            return 0.0
        test = self.tests[head]
        if self.is_exact(head) and test:
            is_settled = self.terms.exact or len(test) >= _COUNTS_TO_CONFIRM
            return 0.0 if is_settled or test.exact_conclusion().finding == Finding.EQUIVALENT else 1.0
        return math.inf if len(test) < FEWEST_TO_JUDGE or self.tallies[head].misses_in_a_row else None

    def _is_comparable(self, head: int) -> bool:
        old, new = self.tallies[BASE].last_ok, self.tallies[head].last_ok
        return old is None or new is None or (old.unit, old.better) == (new.unit, new.better)
