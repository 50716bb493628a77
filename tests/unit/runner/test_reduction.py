"""One sample from a block of layouts."""

import pytest

from abreast.model.run import Series
from abreast.runner.short.harness import Reading
from abreast.runner.short.reduction import averaged


def reading(time, allocated):
    figures = {"time": ("s", time), "bytes_per_second": ("B/s", 8 / time), "allocated": ("B", allocated)}
    series = {key: Series(name="a", metric=key, unit=unit, value=value) for key, (unit, value) in figures.items()}
    return Reading(series, 0.5, 0.25, "")


def test_one_slow_layout_counts_for_a_quarter_and_amounts_stay_whole():
    mean = averaged([reading(1.0, 0), reading(16.0, 3), reading(1.0, 0), reading(1.0, 0)])
    assert [mean.value(one) for one in mean.series] == pytest.approx([2.0, 4.0, 0.0])
    assert (mean.wall, mean.cpu) == (2.0, 1.0)
