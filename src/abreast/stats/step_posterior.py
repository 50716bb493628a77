"""Where in a row of points one step lies, given noisy measurements of the gaps between them."""

import math
from collections.abc import Sequence

import numpy as np

# No one race moves the odds further, so that a few later ones can overturn it.
_STRONGEST = math.log(50)
# Two builds of nearly the same code differ a little, however long they are raced. As a share of the step.
_DOUBT_OF_A_BUILD = 1 / 7


class StepPosterior:
    """Points are numbered from 0, which is before the step, to `last`, which is after it."""

    def __init__(self, last: int, size: float) -> None:
        self.last = last
        self._size = size
        self._log_odds = np.zeros(last)

    def take(self, low: int, high: int, gap: float, error: float | None, weight: float = 1) -> None:
        """`gap` was measured from `low` to `high`: the step's size if it lies between them, and otherwise none."""
        if error is not None:
            share = min(max(gap / self._size, 0.0), 1.0)
            variance = (error / self._size) ** 2 + _DOUBT_OF_A_BUILD**2
            limit = weight * _STRONGEST
            self._log_odds[low:high] += min(max((share - 0.5) / variance, -limit), limit)

    def chances(self) -> list[float]:
        """For each point, that the step has come by then."""
        odds = np.exp(self._log_odds - self._log_odds.max())
        return [0.0, *(np.cumsum(odds) / odds.sum()).tolist()]

    def likeliest(self, usable: Sequence[int]) -> tuple[int, int, float]:
        """The two neighbours among `usable` that most likely have the step between them, and that chance."""
        chances = np.array(self.chances())[usable]
        best = int(np.diff(chances).argmax())
        return usable[best], usable[best + 1], float(chances[best + 1] - chances[best])

    def most_telling(self, usable: Sequence[int]) -> int:
        """The point that best halves the odds. One near an unusable point is likely to be unusable too."""
        points, chances = np.array(usable), np.array(self.chances())[usable]
        worth = np.minimum(chances, 1 - chances)
        if len(gaps := np.setdiff1d(np.arange(self.last), points)):
            after = np.searchsorted(gaps, points)
            distance = np.minimum(*(abs(gaps[np.clip(after - back, 0, len(gaps) - 1)] - points) for back in (0, 1)))
            worth *= distance / (distance + 2)
        return usable[1 + int(worth[1:-1].argmax())]

    def around(self, usable: Sequence[int], chance_outside: float) -> tuple[int, int]:
        chances = self.chances()
        low = max(point for point in usable if chances[point] <= chance_outside / 2)
        return low, min(point for point in usable if chances[point] >= 1 - chance_outside / 2)
