"""Stand-in measurements for the engine."""

import math
import random
from itertools import cycle


def steady(base, *heads):
    return tuple(lambda value=value: value for value in (base, *heads))


def listed(*sides):
    return tuple(cycle(values).__next__ for values in sides)


def noisy(change, noise, seed):
    rng = random.Random(seed)
    return tuple(lambda factor=factor: factor * math.exp(rng.gauss(0, noise)) for factor in (1, 1 + change))


def on_machine(speeds, change=0.0):
    """Both sides draw from one stream of the machine's slowness."""
    stream = iter(speeds)
    return lambda: next(stream), lambda: next(stream) * (1 + change)


def verdicts(report):
    return {row.name: str(row.verdict) for row in report.rows}


def rows(report):
    return {row.name: row for row in report.rows}
