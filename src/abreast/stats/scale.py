"""Robust estimates of the level and the scale of a sequence of runs."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

MAD_TO_DEVIATION = 1.4826


def median_of(points: Floats) -> float:
    """Return the median, without the overhead of numpy's."""
    ordered = np.sort(points)
    return float(ordered[(len(points) - 1) // 2] / 2 + ordered[len(points) // 2] / 2)


def noise_of(points: Floats) -> float:
    """Estimate the standard deviation from successive differences, which steps and spikes hardly affect."""
    if len(points) < 2:
        return 0.0
    gaps = np.sort(np.abs(np.diff(points)))
    last = len(gaps) - 1
    # For normal noise the median gap is 0.954 deviations. It is zero for a coarse clock, and too small for a machine
    # with two speeds, so two higher quantiles set a floor. Their divisors keep them below it for normal noise.
    return float(max(gaps[last // 2] / 0.954, gaps[last * 3 // 4] / 2.2, gaps[last * 17 // 20] / 4))


def on_even_scale(values: Floats) -> Floats:
    """Return the logarithms, as noise grows with the level; or scaled values, if not all are positive."""
    if values.min(initial=1.0) > 0:
        return np.log(values)
    return values / (float(np.abs(values).max()) or 1.0)
