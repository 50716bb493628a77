"""A test that something changed, valid under any noise and at any stopping time. See docs/statistics.md.

The order within each pair is random. If nothing changed, the labels of its two values are therefore exchangeable,
whatever the machine did. By Ville's inequality, the e-process then ever reaches 1 / alpha with probability at most
alpha.
"""

import math

# These affect power only, never validity, and are checked by benchmarks/verdicts.py. The bet on the sign covers changes
# too small for the betting model to resolve.
_SIGN_SHARE = 0.2
_SIGN_PROBABILITY = 0.98
_MOST_CERTAIN = 0.999  # So that one outlier cannot erase all the evidence.


class EProcess:
    """One-sided e-process for the null that a pair's labels are exchangeable: a mixture of two test martingales."""

    def __init__(self) -> None:
        self._log_by_model = math.log(1 - _SIGN_SHARE)
        self._log_by_sign = math.log(_SIGN_SHARE)

    def update(self, probability: float, gap: float) -> None:
        """Add a pair. The model gave its labelling `probability`; `gap` is positive if it went the tested way."""
        self._log_by_model += math.log(2 * min(max(probability, 1 - _MOST_CERTAIN), _MOST_CERTAIN))
        if gap:
            self._log_by_sign += math.log(2 * (_SIGN_PROBABILITY if gap > 0 else 1 - _SIGN_PROBABILITY))

    @property
    def log(self) -> float:
        low, high = sorted([self._log_by_model, self._log_by_sign])
        return high + math.log1p(math.exp(low - high))
