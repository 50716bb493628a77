"""One series through a race: what each side gave, and the pairs made of it."""

import math
from collections.abc import Mapping, Sequence

from abreast.model.report import FEWEST_TO_JUDGE, Verdict
from abreast.model.run import Outcome, Series
from abreast.sampling.benchmark import BASE, INSTRUCTIONS
from abreast.stats.ratios import median
from abreast.stats.sequential import Pairs
from abreast.verdict.policy import Terms

MOST_REPEATS_KEPT = 200

# Runs in a row without a number before a series counts as gone: more if the other side drops it now and then too.
_PATIENCE = 2
_PATIENCE_IF_FLAKY = 6
_WORTH_IF_NOT_GATING = 0.2
_STEADY_COUNT = 0.001
_COUNTS_TO_CONFIRM = 5  # A count that goes by layout takes a few values, so three can agree by chance.


class Tally:
    """What one side gave for one series."""

    def __init__(self) -> None:
        self.last_ok: Series | None = None
        self.last_miss: Series | None = None  # None if it was left out without a word.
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
        return self.values[-1]

    @property
    def value(self) -> float | None:
        return median(self.values) if self.values else None


class SeriesState:
    def __init__(self, first: Series, terms: Terms, sides: int) -> None:
        self.first = first
        self.terms = terms
        self.tallies = [Tally() for _ in range(sides)]
        self.pairs = {head: Pairs(terms.threshold, terms.worse) for head in range(1, sides)}

    def add_round(self, found: Mapping[int, Series | None], order: Sequence[int]) -> None:
        """`found` has an entry for each side whose command succeeded."""
        values = {side: self.tallies[side].add(series) for side, series in found.items()}
        base = values.pop(BASE, None)
        if base is None:
            return
        for side, head in values.items():
            if head is None or not self.comparable(side):
                continue
            pairs = self.pairs[side]
            # Next to zero no ratio can express the absolute limit, so a smaller gap counts as a tie.
            tied = base * head <= 0 and abs(head - base) < self.terms.absolute
            pairs.add(base, head, head_first=order.index(side) < order.index(BASE), ratio=0.0 if tied else None)
            threshold = self.terms.threshold_at(self.tallies[BASE].value if self.terms.absolute else None)
            if not math.isclose(threshold, pairs.threshold, rel_tol=0.02):
                pairs.hold_to(threshold)

    def comparable(self, head: int) -> bool:
        old, new = self.tallies[BASE].last_ok, self.tallies[head].last_ok
        return old is None or new is None or (old.unit, old.better) == (new.unit, new.better)

    def is_gone(self, side: int, other: int) -> bool:
        """Whether `side` has stopped giving a number for this series, as against missing a run."""
        tally = self.tallies[side]
        flaky = tally.values and (side == BASE or self.tallies[other].misses)
        return tally.misses_in_a_row >= (_PATIENCE_IF_FLAKY if flaky else _PATIENCE)

    def is_exact(self, head: int) -> bool:
        """Declared so, or a count of instructions that each side has repeated. Not every program does."""
        if self.terms.exact or self.first.metric != INSTRUCTIONS:
            return self.terms.exact
        pairs = self.pairs[head]
        tolerance = min(_STEADY_COUNT, pairs.threshold / 5)
        return len(pairs) >= FEWEST_TO_JUDGE and all(
            max(counts) - min(counts) <= tolerance * min(counts) for counts in zip(*pairs.values, strict=True)
        )

    def worth(self, head: int, level: float) -> float:
        """What another pair would be worth: zero if none is wanted, infinite if one is needed."""
        if self.terms.secondary or not self.comparable(head) or self.is_gone(BASE, head) or self.is_gone(head, BASE):
            return 0.0
        pairs = self.pairs[head]
        if self.is_exact(head) and pairs:
            is_settled = self.terms.exact or len(pairs) >= _COUNTS_TO_CONFIRM
            return 0.0 if is_settled or pairs.exact_finding().verdict == Verdict.UNCHANGED else 1.0
        if len(pairs) < FEWEST_TO_JUDGE or self.tallies[head].misses_in_a_row:
            return math.inf
        return pairs.worth(level) * (1.0 if self.terms.counts else _WORTH_IF_NOT_GATING)
