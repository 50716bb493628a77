"""The state of one series during sampling: what each side gave, and the pairs made of it."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping

from abreast.model.report import FEWEST_TO_JUDGE
from abreast.model.run import Outcome, Series
from abreast.sampling.alone import holds_alone, is_small, is_worth_proving
from abreast.sampling.budget import Need
from abreast.sampling.executor import INSTRUCTIONS, Round
from abreast.sampling.layouts import AS_BUILT_ROUNDS
from abreast.sampling.reliability import RUNS_TO_SEE_A_FAILURE, Reliability
from abreast.stats.carryover import groups_differ
from abreast.stats.ratios import Finding, median
from abreast.stats.sequential import FEWEST_TO_CLEAR, PairedTest
from abreast.verdict.policy import Gate, Terms
from abreast.verdict.samples import BASE

# These are judgements, and not fitted.
MOST_REPEATS_KEPT = 200  # Enough for a plot of one process.
_STEADY_COUNT = 0.001  # Instruction counts that agree this well are exact.
_GAP_OVER_RANGE = 1.5  # Of the ratios as built, for their gap to be called layout and not noise.
_COUNTS_TO_CONFIRM = 5  # A count that depends on memory layout takes a few values, so three can agree by chance.
_CARRY_OVER_ALPHA = 0.02  # For a series about to be called changed. A false alarm only costs measuring it again.


class Tally:
    """What one side gave for one series."""

    def __init__(self) -> None:
        self.last_ok: Series | None = None
        self.last_miss: Series | None = None  # None if it was simply left out.
        self.tick = math.inf  # The finest that any run had.
        self.values: list[float] = []
        self.samples: list[list[float]] = []

    def add(self, series: Series | None) -> float | None:
        if series is None or series.outcome != Outcome.OK or series.value is None:
            self.last_miss = series
            return None
        repeats = [repeat for process in series.samples for repeat in process] or [series.value]
        self.tick = min(series.tick or 0.0, self.tick)
        self.last_ok = series
        self.values.append(series.value)
        self.samples.append(repeats[:: math.ceil(len(repeats) / MOST_REPEATS_KEPT)])
        return series.value

    @property
    def value(self) -> float | None:
        return median(self.values) if self.values else None


class SeriesState:
    def __init__(self, first: Series, terms: Terms, sides: int) -> None:
        self.first = first
        self.terms = terms
        self.tallies = [Tally() for _ in range(sides)]
        self.reliability = Reliability()
        self._runs_before: Counter[int] = Counter()
        self.needs_washout = False  # One run changes the next, so each must follow a run of its own side.
        self.tests = self._new_tests()
        self.as_built: defaultdict[int, list[float]] = defaultdict(list)  # By head: ratios that no test has.
        self.among_others: dict[int, float] = {}  # By head: a regression that its case alone did not show.
        self._alone = self._new_tests()  # The pairs of the rounds in which its case ran alone.
        self._washed: dict[int, PairedTest] = {}  # Each replaces a head's test, once it has enough pairs.
        # For each pair that ran in turns, whether its first run followed a run of the same side.
        self._repeats: dict[int, list[bool]] = {head: [] for head in self.tests}

    def add_round(self, found: Mapping[int, Series | None], round_: Round, alpha: float) -> None:
        """Add what each side gave whose command succeeded."""
        if round_.is_relinked and self.terms.exact:  # It may be a size.
            return
        values = {side: self.tallies[side].add(series) for side, series in found.items()}
        self.reliability.add({side: value is not None for side, value in values.items()}, alpha)
        if (base := values.pop(BASE, None)) is None or (self.needs_washout and not round_.has_washout):
            return
        for side, head in values.items():
            if head is None or not self._is_comparable(side):
                continue
            if round_.is_as_built and not self.terms.exact:
                self.as_built[side].append(self.terms.log_ratio(base, head))
                continue
            if side in self.among_others and not round_.is_alone:
                continue
            test = self._washed.get(side, self.tests[side])
            head_first = round_.order.index(side) < round_.order.index(BASE)
            if round_.is_alone and test is not self._alone[side]:
                self._alone[side].add(base, head, head_first=head_first, ratio=self.terms.log_ratio(base, head))
            test.add(base, head, head_first=head_first, ratio=self.terms.log_ratio(base, head))
            if not round_.is_interleaved:
                self._repeats[side].append(round_.follows == (side if head_first else BASE))
            threshold = self.terms.threshold_at(self.tallies[BASE].value if self.terms.absolute else None)
            if not math.isclose(threshold, test.threshold, rel_tol=0.02):  # Setting it replays every pair.
                test.set_threshold(threshold)
            if side in self._washed and len(test) >= FEWEST_TO_JUDGE:
                self.tests[side] = self._washed.pop(side)

    def need_to_run_alone(self, head: int, alpha: float) -> Need | None:
        """Return how much it needs a round with its case alone: to confirm a small regression, or to prove one sooner.

        If the case alone does not show the regression, only those pairs count from then on.
        """
        test, alone, terms = self.tests[head], self._alone[head], self.terms
        is_gating = terms.counts and terms.better and not (terms.secondary or self.is_exact(head) or self.is_gone(head))
        if not (is_gating and len(test) >= FEWEST_TO_JUDGE and is_small(test)) or test is alone or self.needs_washout:
            return None
        would_fail = test.would_fail(alpha)
        if not (would_fail or (len(test) >= FEWEST_TO_CLEAR and is_worth_proving(test, alone))):
            return None
        if test.threshold != alone.threshold:
            alone.set_threshold(test.threshold)
        if (holds := holds_alone(alone)) is False:
            self.among_others[head], self.tests[head] = median(test.ratios), alone
            self._repeats[head].clear()
            return Need.VERDICT
        return Need.VERDICT if not would_fail else None if holds else Need.CONFIRMING

    def looks_changed(self, head: int) -> bool:
        test = self.tests[head]
        return self.terms.counts and len(test) >= FEWEST_TO_CLEAR and test.margin.is_reached_by(median(test.ratios))

    def only_as_built(self, head: int) -> float | None:
        """Return a change that every pair of the code as built shows, and that other layouts do not."""
        ratios, test = self.as_built.get(head, []), self.tests[head]
        if self.terms.secondary or min(len(ratios), len(test)) < AS_BUILT_ROUNDS or self.looks_changed(head):
            return None
        gaps = [one - median(test.ratios) for one in ratios]
        noise = _GAP_OVER_RANGE * (max(gaps) - min(gaps))
        is_apart = min(gaps) > max(test.margin.up / 2, noise) or max(gaps) < min(test.margin.down / 2, -noise)
        return median(ratios) if is_apart and test.margin.is_reached_by(median(ratios)) else None

    def shows_carry_over(self, head: int, alpha: float) -> bool:
        """Whether its ratios depend on which side ran first, or on which side ran before that."""
        if self.needs_washout:
            return head in self._washed
        test = self.tests[head]
        if self.is_exact(head) or not FEWEST_TO_CLEAR <= len(self._repeats[head]) == len(test):
            return False
        level = _CARRY_OVER_ALPHA if test.margin.is_reached_by(median(test.ratios)) else alpha
        least = max(test.margin.up, test.margin.resolution)
        return max(test.ratios) - min(test.ratios) >= least and any(
            groups_differ(test.ratios, groups, least, level) for groups in (test.head_first, self._repeats[head])
        )

    def start_washout(self) -> None:
        self.needs_washout, self._washed = True, self._new_tests()

    def is_gone(self, head: int) -> bool:
        """Whether base or this head has stopped giving a number, as against missing a run."""
        return self.reliability.is_over(BASE) or self.reliability.is_over(head)

    def is_exact(self, head: int) -> bool:
        """Whether it is declared exact, or is a count of instructions that each side has repeated."""
        if self.terms.exact or self.first.metric != INSTRUCTIONS:
            return self.terms.exact
        test = self.tests[head]
        tolerance = min(_STEADY_COUNT, test.threshold / 5)
        return len(test) >= FEWEST_TO_JUDGE and all(
            max(counts) - min(counts) <= tolerance * min(counts) for counts in zip(*test.values, strict=True)
        )

    def fixed_priority(self, head: int, *, is_closing: bool) -> float | None:
        """Return zero if no pair is wanted and infinity if one is needed, or None if that is for its test to say."""
        if (self.terms.secondary and not (self.terms.counts and is_closing)) or not self._is_comparable(head):
            return 0.0
        if self.reliability.is_open(head) and not self.terms.secondary:
            return math.inf
        if self.is_gone(head):
            return 0.0
        test = self.tests[head]
        if self.is_exact(head) and test:
            is_settled = self.terms.exact or len(test) >= _COUNTS_TO_CONFIRM
            return 0.0 if is_settled or test.exact_conclusion().finding == Finding.EQUIVALENT else 1.0
        if len(test) < FEWEST_TO_JUDGE or head in self._washed:
            return 0.0 if self.terms.secondary else math.inf
        return None

    def holds_up_verdict(self, head: int, gate: Gate, alpha: float) -> bool:
        """Whether this undecided series would keep the gate from a verdict, or seems to have regressed."""
        if not (self.terms.counts and self.terms.better):
            return False
        test = self.tests[head]
        most = gate.most_hidden(test.threshold, test.worse)
        return test.worst_case(most) >= most or test.looks_worse(alpha)

    def could_be_flaky(self, head: int) -> bool:
        """Whether head has had too few runs to show a failure that comes and goes."""
        is_noisy = not (self.terms.secondary or self.is_exact(head) or self.is_gone(head))
        return (
            is_noisy
            and self._is_comparable(head)
            and self.reliability.runs[head] - self._runs_before[head] < RUNS_TO_SEE_A_FAILURE
        )

    def look_for_failures_afresh(self) -> None:
        """Note that a run failed in a round that blamed no side."""
        self._runs_before = self.reliability.runs.copy()

    def _new_tests(self) -> dict[int, PairedTest]:
        return {head: PairedTest(self.terms.threshold, self.terms.worse) for head in range(1, len(self.tallies))}

    def _is_comparable(self, head: int) -> bool:
        old, new = self.tallies[BASE].last_ok, self.tallies[head].last_ok
        return old is None or new is None or (old.unit, old.better) == (new.unit, new.better)
