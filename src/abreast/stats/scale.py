"""How much a sequence of runs scatters, whatever steps and spikes it has."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

MAD_TO_DEVIATION = 1.4826


def middle(points: Array) -> float:
    """The median, without the overhead of numpy's."""
    ordered = np.sort(points)
    return float(ordered[(len(points) - 1) // 2] / 2 + ordered[len(points) // 2] / 2)


def noise_of(points: Array) -> float:
    """A standard deviation, from the gaps between neighbours. Zero if nearly all of them are equal."""
    if len(points) < 2:
        return 0.0
    gaps = np.sort(np.abs(np.diff(points)))
    last = len(gaps) - 1
    # The median gap alone is zero for a coarse clock, and too small for a machine with two speeds.
    return float(max(gaps[last // 2] / 0.954, gaps[last * 3 // 4] / 2.2, gaps[last * 17 // 20] / 4))


def on_even_scale(values: Array) -> Array:
    """Noise grows with the level, so logarithms even it out, where there are any."""
    if values.min(initial=1.0) > 0:
        return np.log(values)
    return values / (float(np.abs(values).max()) or 1.0)
