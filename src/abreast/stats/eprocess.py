"""A test that something changed, valid under any noise and at any stopping time. See docs/statistics.md.

The order within each pair is random. If nothing changed, the labels of its two values are therefore exchangeable,
whatever the machine did. By Ville's inequality, the e-process then ever reaches 1 / alpha with probability at most
alpha.
"""

import math

# These affect power only, never validity, and are checked by benchmarks/verdicts.py. The bet on the sign covers changes
# too small for the betting model to resolve, and the bet on outliers covers changes that spare the typical run.
_SIGN_SHARE, _SIGN_PROBABILITY = 0.2, 0.98
_OUTLIER_SHARE, _OUTLIER_PROBABILITY = 0.05, 0.95
_MOST_CERTAIN = 0.999  # So that one outlier cannot erase all the evidence.
_ALPHA_OF_DIRECTION = 0.01  # Not divided over the suite, as only a series that has changed can have the wrong one.


class EProcess:
    """One-sided e-process for the null that a pair's labels are exchangeable: a mixture of three test martingales."""

    def __init__(self) -> None:
        self._log_by_model = self._log_by_direction = self._log_by_sign = self.log_by_outliers = 0.0

    def update(self, probability: float, gap: float, *, is_outlier: bool = False) -> None:
        """Add a pair. The model gave its labelling `probability`; `gap` is positive if it went the tested way."""
        if not gap:
            return
        gain = math.log(2 * min(max(probability, 1 - _MOST_CERTAIN), _MOST_CERTAIN))
        self._log_by_model += gain
        self._log_by_direction += max(gain, 0) if gap > 0 else min(gain, 0)
        self._log_by_sign += math.log(2 * (_SIGN_PROBABILITY if gap > 0 else 1 - _SIGN_PROBABILITY))
        if is_outlier:
            self.log_by_outliers += math.log(2 * (_OUTLIER_PROBABILITY if gap > 0 else 1 - _OUTLIER_PROBABILITY))

    @property
    def log(self) -> float:
        return self._mixed(self._log_by_model)

    def shortfall(self, alpha: float) -> float:
        """Return how much evidence a rejection still needs, on a log scale.

        The model can learn which value is head's from pairs that went the other way. That shows that the sides differ,
        but not how, so the direction needs evidence of its own from the other pairs.
        """
        for_direction = -math.log(max(alpha, _ALPHA_OF_DIRECTION)) - self._mixed(self._log_by_direction)
        return max(-math.log(alpha) - self.log, for_direction)

    def _mixed(self, log_by_model: float) -> float:
        most = max(log_by_model, self._log_by_sign, self.log_by_outliers)
        return most + math.log(
            (1 - _SIGN_SHARE - _OUTLIER_SHARE) * math.exp(log_by_model - most)
            + _SIGN_SHARE * math.exp(self._log_by_sign - most)
            + _OUTLIER_SHARE * math.exp(self.log_by_outliers - most)
        )
