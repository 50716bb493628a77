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


class EProcess:
    """One-sided e-process for the null that a pair's labels are exchangeable: a mixture of three test martingales."""

    def __init__(self) -> None:
        self._log_by_model = self._log_by_sign = self.log_by_outliers = 0.0

    def update(self, probability: float, gap: float, *, is_outlier: bool = False) -> None:
        """Add a pair. The model gave its labelling `probability`; `gap` is positive if it went the tested way."""
        if not gap:
            return
        # The model can learn which value is head's, but a pair that went the other way must never count as evidence.
        low, high = (0.5, _MOST_CERTAIN) if gap > 0 else (1 - _MOST_CERTAIN, 0.5)
        self._log_by_model += math.log(2 * min(max(probability, low), high))
        self._log_by_sign += math.log(2 * (_SIGN_PROBABILITY if gap > 0 else 1 - _SIGN_PROBABILITY))
        if is_outlier:
            self.log_by_outliers += math.log(2 * (_OUTLIER_PROBABILITY if gap > 0 else 1 - _OUTLIER_PROBABILITY))

    @property
    def log(self) -> float:
        most = max(self._log_by_model, self._log_by_sign, self.log_by_outliers)
        return most + math.log(
            (1 - _SIGN_SHARE - _OUTLIER_SHARE) * math.exp(self._log_by_model - most)
            + _SIGN_SHARE * math.exp(self._log_by_sign - most)
            + _OUTLIER_SHARE * math.exp(self.log_by_outliers - most)
        )
