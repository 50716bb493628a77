"""Reducing the processes that a case had in one round to one sample for each side."""

from collections.abc import Mapping, Sequence
from statistics import geometric_mean, median_low

from msgspec import UNSET, structs

from abreast.model.run import CPU_TIME, Series
from abreast.model.units import is_speed
from abreast.runner.short.harness import AMOUNTS, Reading
from abreast.stats.batches import paired_values


def averaged(readings: Sequence[Reading]) -> Reading:
    """Return one reading for a block of layouts. Their effects cancel only in the mean, and not in a median."""

    def centre(one: Series) -> Series:
        values = [reading.like(one).value or 0.0 for reading in readings]
        value = geometric_mean(values) if is_speed(one.unit) and min(values) > 0 else min(values)
        return structs.replace(one, value=value, samples=[], tick=UNSET)

    if len(readings) == 1:
        return readings[0]
    series = {metric: centre(one) for metric, one in readings[0].series.items()}
    return Reading(series, sum(one.wall for one in readings), sum(one.cpu for one in readings), "")


def cpu_time(series: Sequence[Series], shared: Reading) -> list[Series]:
    """Return the series of a parallel case's work, which shows added work far sooner than its time does."""
    timed = next(one for one in series if one.metric == "time")
    return [structs.replace(timed, metric=CPU_TIME, value=shared.value("time"), samples=[], tick=UNSET)]


def reduced(
    usual: Mapping[int, Sequence[Series]], readings: Mapping[int, Sequence[Reading]]
) -> dict[int, list[Series]]:
    """Return each side's `usual` series, as the user's command gave them, with one value for all these processes."""
    found: dict[int, list[Series]] = {side: [] for side in readings}
    for metric in dict.fromkeys(one.metric for side in readings for one in usual[side]):
        like = {side: one for side in readings for one in usual[side] if one.metric == metric}
        given = [[reading.like(one) for reading in readings[side]] for side, one in like.items()]
        values = [[one.value or 0.0 for one in own] for own in given]
        flat = [value for own in values for value in own]
        # Logarithms would blur a count, or any figure that repeats exactly. A runtime's own work only adds to amounts.
        is_noisy = any(len(set(own)) > 1 for own in values) and (
            is_speed(given[0][0].unit) or not all(value.is_integer() for value in flat)
        )
        centres = (
            paired_values(values)
            if is_noisy and min(flat) > 0
            else map(min if metric in AMOUNTS else median_low, values)
        )
        for (side, series), own, repeats, centre in zip(like.items(), given, values, centres, strict=True):
            tick = min(one.tick or 0.0 for one in own) or UNSET
            found[side].append(structs.replace(series, value=centre, samples=[repeats], tick=tick))
    return found
