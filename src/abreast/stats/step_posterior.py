"""The posterior of the position of one step in a row of points, given noisy measurements of gaps between them."""

import math
from collections.abc import Sequence

import numpy as np

# Both are judgements. One comparison moves the log odds at most this far, so that a few later ones can overturn it.
_STRONGEST = math.log(50)
# Two builds of nearly the same code differ a little, however long they are measured. As a share of the step.
_ERROR_OF_A_BUILD = 1 / 7


class StepPosterior:
    """Points are numbered from 0, which is before the step, to `last`, which is after it."""

    def __init__(self, last: int, size: float) -> None:
        self.last = last
        self._size = size
        self._log_odds = np.zeros(last)

    def take(self, low: int, high: int, gap: float, error: float | None, weight: float = 1) -> None:
        """Add a gap measured from `low` to `high`. It is the step's size if that lies between them, or else zero."""
        if error is not None:
            share = min(max(gap / self._size, 0.0), 1.0)
            variance = (error / self._size) ** 2 + _ERROR_OF_A_BUILD**2
            limit = weight * _STRONGEST
            self._log_odds[low:high] += min(max((share - 0.5) / variance, -limit), limit)

    def chances(self) -> list[float]:
        """Return for each point the probability that the step is at or before it."""
        odds = np.exp(self._log_odds - self._log_odds.max())
        return [0.0, *(np.cumsum(odds) / odds.sum()).tolist()]

    def likeliest(self, usable: Sequence[int]) -> tuple[int, int, float]:
        """Return the two neighbours in `usable` that most likely have the step between them, and how likely."""
        chances = np.array(self.chances())[usable]
        best = int(np.diff(chances).argmax())
        return usable[best], usable[best + 1], float(chances[best + 1] - chances[best])

    def most_telling(self, usable: Sequence[int]) -> int:
        """Return the point nearest to the posterior median. One near an unusable point is likely to be unusable too."""
        points, chances = np.array(usable), np.array(self.chances())[usable]
        score = np.minimum(chances, 1 - chances)
        if len(gaps := np.setdiff1d(np.arange(self.last), points)):
            after = np.searchsorted(gaps, points)
            distance = np.minimum(*(abs(gaps[np.clip(after - back, 0, len(gaps) - 1)] - points) for back in (0, 1)))
            score *= distance / (distance + 2)
        return usable[1 + int(score[1:-1].argmax())]

    def around(self, usable: Sequence[int], chance_outside: float) -> tuple[int, int]:
        chances = self.chances()
        low = max(point for point in usable if chances[point] <= chance_outside / 2)
        return low, min(point for point in usable if chances[point] >= 1 - chance_outside / 2)
