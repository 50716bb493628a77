"""Rounds during which the device was slowed down."""

from collections import Counter
from collections.abc import Mapping, Sequence

from abreast.judge.benchmark import Measurement

_MOST_RERUNS_IN_A_ROW = 2


class Throttling:
    """Such a round is run again. But a change can itself make a device throttle, so those that persist are kept."""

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
        spoilt = may_rerun and self._in_a_row <= _MOST_RERUNS_IN_A_ROW
        self.rerun += spoilt
        return spoilt

    def warning(self, label: str, sides: Sequence[str]) -> str | None:
        kept = self._throttled - self.rerun
        every = self._throttled == self._rounds
        how_often = "every pair" if every else f"{self._throttled} of {self._rounds} pairs"
        start = f"The device throttled ({self._reason}) in {how_often} of {label}"
        if len(self._sides) == 1 < len(sides) and (kept or self._throttled >= 3):
            return (
                f"{start}, and only on {sides[min(self._sides)]}, which may draw more power. "
                f"The result holds {kept} of them."
            )
        if kept:
            return f"{start}, so the result holds {kept} of them. Cool it, or lock a lower clock."
        return None
