"""What the pairs of one series say so far, and how much another is worth."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from abreast.model.report import FEWEST_TO_JUDGE, Evidence, Verdict
from abreast.stats.betting import BettingModel, Posterior
from abreast.stats.confidence import LARGEST_ORDER_EFFECT, Estimate, Screen, estimate_each, estimate_over_orders
from abreast.stats.eprocess import EProcess
from abreast.stats.ratios import ROUNDING, EquivalenceMargin, log_levels, log_ratio, median
from abreast.stats.ttest import chance_of_gap

FEWEST_TO_CLEAR = 4

_THIN_SHARE_OF_ALPHA = 0.15
_WORTH_A_CLOSER_LOOK = 0.97
_MANY = 16
_WORTH_OF_GOOD_NEWS = 0.05
_WORTH_OF_ANY_PAIR = 0.0001
_BATCH = 64  # Small enough for the processor's cache.


class Finding(NamedTuple):
    verdict: Verdict
    size: Estimate
    evidence: Evidence = "full"


class Pairs:
    """`level` below is the chance of a false alarm that this series may use: alpha over the number of series."""

    def __init__(self, threshold: float, worse: int) -> None:
        self.worse = worse
        self.values: list[tuple[float, float]] = []
        self.ratios: list[float] = []
        self.head_went_first: list[bool] = []
        self.hold_to(threshold)

    def __len__(self) -> int:
        return len(self.ratios)

    def hold_to(self, threshold: float) -> None:
        self.threshold = threshold
        self._band = EquivalenceMargin.around_zero(threshold)
        self._forecast = BettingModel(self._band)
        self._screen = Screen(self._band)
        self._wealth = {1: EProcess(), -1: EProcess()}
        self._size: Estimate | None = None
        self._outlook: Posterior | None = None
        self._worth = 0.0
        self._taken_in = 0
        self._next_look = 0  # Working out the interval costs more with every pair, so it is done ever less often.

    def add(self, base: float, head: float, *, head_first: bool, ratio: float | None = None) -> None:
        self.values.append((base, head))
        self.ratios.append(log_ratio(base, head) if ratio is None else ratio)
        self.head_went_first.append(head_first)
        self._size = self._outlook = None

    @staticmethod
    def work_ahead(many: Sequence[tuple["Pairs", float]], *, to_conclude: bool = False) -> None:
        """Works out together what `worth`, or `finding`, would work out for each at its level."""
        due = [(pairs, level) for pairs, level in many if pairs and (to_conclude or not pairs._keeps_worth())]
        Pairs._take_in([pairs for pairs, _ in due])
        if not to_conclude:
            Pairs._look_out([pairs for pairs, _ in due])
        wanted = [
            pairs
            for pairs, level in due
            if pairs._size is None
            and (
                pairs._outlook is None
                or to_conclude
                or pairs._needs_a_look(pairs._proof_missing(level), pairs._outlook)
            )
        ]
        for batch in _batches((pairs, len(pairs)) for pairs in wanted):
            for pairs, plain in zip(batch, estimate_each([one.ratios for one in batch], batch[0]._band), strict=True):
                pairs._size = estimate_over_orders(pairs.ratios, pairs.head_went_first, pairs._band, plain)

    @staticmethod
    def _take_in(many: Sequence["Pairs"]) -> None:
        while behind := [pairs for pairs in many if pairs._taken_in < len(pairs)]:
            for batch in _batches((pairs, pairs._taken_in) for pairs in behind):
                levels = [pairs._next_levels() for pairs in batch]
                for pairs, chances in zip(
                    batch, BettingModel.take_each([one._forecast for one in batch], levels), strict=True
                ):
                    pairs._settle(*chances)

    @staticmethod
    def _look_out(many: Sequence["Pairs"]) -> None:
        for batch in _batches((pairs, 0) for pairs in many):
            for pairs, outlook in zip(
                batch, BettingModel.outlook_of_each([one._forecast for one in batch]), strict=True
            ):
                pairs._outlook = outlook
        for batch in _batches(
            (pairs, len(pairs)) for pairs in many if pairs._outlook and pairs._seems_clear(pairs._outlook)
        ):
            Screen.take_in_each([one._screen for one in batch], [one.ratios for one in batch])

    def worth(self, level: float) -> float:
        """How much nearer to a verdict one more pair is expected to bring this series. Zero once it is decided."""
        if not self._keeps_worth():
            self._worth = self._worth_now(level)
        return self._worth

    def _keeps_worth(self) -> bool:
        """After many pairs one more changes little, so the answer is worked out for every third."""
        count = len(self.ratios)
        return bool(count > _MANY and self._worth and count % 3 and count.bit_count() > 1)

    def _worth_now(self, level: float) -> float:
        missing = self._proof_missing(level)
        outlook = self._outlook or self._forecast.outlook()
        if self._needs_a_look(missing, outlook):
            if self._is_decided(missing):
                return 0.0  # The next look is not put off, or a pair that is already under way would reopen it.
            self._next_look = len(self) + len(self) // 12
        promise = {1: outlook.up / max(missing[1], 2.0), -1: outlook.down / max(missing[-1], 2.0)}
        return promise[self.worse] + _WORTH_OF_GOOD_NEWS * promise[-self.worse] + _WORTH_OF_ANY_PAIR / len(self)

    def finding(self, level: float) -> Finding:
        """The verdict when sampling has ended. The thin test is valid only if this is read once."""
        missing = self._proof_missing(level)
        size = self.size
        for direction in (1, -1):
            if self._reaches_threshold(direction):
                proven = missing[direction] <= 0
                if proven or self._plain_gap(direction, level * _THIN_SHARE_OF_ALPHA):
                    least = 0.0 if proven else self._band.edge(direction) * ROUNDING
                    shown = (
                        size._replace(low=max(size.low, least))
                        if direction > 0
                        else size._replace(high=min(size.high, -least))
                    )
                    return Finding(self._moved(direction), shown, "full" if proven else "thin")
        return Finding(Verdict.UNCHANGED if self._cleared() else Verdict.INCONCLUSIVE, size)

    def exact_finding(self) -> Finding:
        """For a quantity without noise, whose first pair says it all."""
        ratio = median(self.ratios)
        direction = 1 if ratio > 0 else -1
        moved = self._band.is_reached_by(ratio)
        return Finding(self._moved(direction) if moved else Verdict.UNCHANGED, Estimate(ratio, ratio, ratio), "exact")

    def more_to_settle(self) -> int | None:
        """A rough count, if the estimate stays where it is. None if it is too near the threshold to say."""
        size = self.size
        if len(self) < FEWEST_TO_CLEAR or math.isinf(size.high - size.low):
            return max(12 - len(self), FEWEST_TO_CLEAR)
        edge = self._band.edge(1 if size.value > 0 else -1)
        # A rough estimate near the threshold is most likely noise around no change.
        room = abs(size.value) / 2 if abs(size.value) > 2 * edge else edge * 0.75
        if not room:
            return None
        needed = len(self) * ((size.high - size.low) / 2 / room) ** 2
        return max(math.ceil(needed) - len(self), len(self) // 2, 12 - len(self))

    @property
    def size(self) -> Estimate:
        if self._size is None:
            self._size = estimate_over_orders(self.ratios, self.head_went_first, self._band)
        return self._size

    def _needs_a_look(self, missing: dict[int, float], outlook: Posterior) -> bool:
        count = len(self.ratios)
        if self._size is None and count < self._next_look:
            return False
        # The screen knows nothing of order effects, so now and then the interval is worked out regardless.
        is_due = count >= _MANY and count.bit_count() == 1
        if is_due or min(missing.values()) <= 0 or not self.threshold:
            return True
        return self._seems_clear(outlook) and self._screen.may_be_within_band(self.ratios)

    def _seems_clear(self, outlook: Posterior) -> bool:
        return len(self.ratios) >= FEWEST_TO_CLEAR and outlook.chance_within_band > _WORTH_A_CLOSER_LOOK

    def _is_decided(self, missing: dict[int, float]) -> bool:
        # Proof says that something changed. Go on until it is also clearly no mere trifle.
        for direction in (1, -1):
            if missing[direction] <= 0 and self._reaches_threshold(direction):
                nearest = self.size.low if direction > 0 else -self.size.high
                return nearest >= self._band.edge(direction) / 2 or not self.threshold
        return self._cleared()

    def _moved(self, direction: int) -> Verdict:
        return Verdict.REGRESSED if direction == self.worse else Verdict.IMPROVED

    def _proof_missing(self, level: float) -> dict[int, float]:
        # Taken in only when asked, which for most secondary series is once, at the end.
        while self._taken_in < len(self.ratios):
            self._settle(*self._forecast.take(*self._next_levels()))
        needed = -math.log(level * (1 - _THIN_SHARE_OF_ALPHA))
        return {1: needed - self._wealth[1].log, -1: needed - self._wealth[-1].log}

    def _next_levels(self) -> tuple[float, float]:
        return log_levels(min(self.values[self._taken_in]), self.ratios[self._taken_in])

    def _settle(self, larger: float, smaller: float) -> None:
        ratio = self.ratios[self._taken_in]
        self._wealth[1].settle(larger, ratio)
        self._wealth[-1].settle(smaller, -ratio)
        self._taken_in += 1

    def _reaches_threshold(self, direction: int) -> bool:
        return self.size.value * direction > 0 and self._band.is_reached_by(self.size.value)

    def _cleared(self) -> bool:
        if len(self) < FEWEST_TO_CLEAR or len(set(self.head_went_first)) < 2:
            return False
        if not self.threshold:
            return not any(self.ratios)
        return self._band.down < self.size.low and self.size.high < self._band.up

    def _plain_gap(self, direction: int, level: float) -> bool:
        if len(self) < FEWEST_TO_JUDGE:
            return False
        margin = self._band.edge(direction)
        if len(set(self.head_went_first)) < 2:
            margin = max(margin, LARGEST_ORDER_EFFECT)
        origin = self.values[0][0]
        base, head = (
            [direction * log_ratio(origin, value) for value in side] for side in zip(*self.values, strict=True)
        )
        return chance_of_gap(base, head, margin) <= level


def _batches(staged: Iterable[tuple[Pairs, int]]) -> Iterator[list[Pairs]]:
    """Each has one threshold, and is at one stage."""
    alike = defaultdict(list)
    for pairs, stage in staged:
        alike[pairs.threshold, stage].append(pairs)
    for group in alike.values():
        yield from (group[start : start + _BATCH] for start in range(0, len(group), _BATCH))
