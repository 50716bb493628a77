"""Proof that something changed, valid on any machine and readable after every pair.

A coin picks the order within each pair. If nothing changed, either of the pair's two values is then as likely to
be head's, whatever the machine did. Betting on which is a fair game, so by Ville's inequality the chance that the
stake ever multiplies by K is at most 1/K.
"""

import math

# A fifth of the stake simply backs the sign. That covers changes too small for the forecast to resolve.
_SIGN_SHARE = 0.2
_SIGN_CHANCE = 0.98


class EProcess:
    """What has become of a stake of 1 on one direction of change."""

    def __init__(self) -> None:
        self._log_by_forecast = math.log(1 - _SIGN_SHARE)
        self._log_by_sign = math.log(_SIGN_SHARE)

    def settle(self, chance: float, gap: float) -> None:
        """`chance` was given to what happened; `gap` is positive if the pair went in the direction backed."""
        self._log_by_forecast += math.log(2 * min(max(chance, 0.001), 0.999))
        if gap:
            self._log_by_sign += math.log(2 * (_SIGN_CHANCE if gap > 0 else 1 - _SIGN_CHANCE))

    @property
    def log(self) -> float:
        low, high = sorted([self._log_by_forecast, self._log_by_sign])
        return high + math.log1p(math.exp(low - high))
