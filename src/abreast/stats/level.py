"""The level that a series is held to: its latest, unless that is a regression which nobody has accepted."""

import math
from collections.abc import Set
from itertools import pairwise, takewhile
from typing import NamedTuple

import numpy as np

from abreast.stats.changepoints import SHORTEST_LEVEL, find_steps
from abreast.stats.scale import MAD_TO_DEVIATION, Array, middle
from abreast.stats.ttest import Error, critical_value

RUNS_FOR_NOISE = 100
_FEWEST_FOR_ONE_SIDE = 10
_LONGEST_TAIL = 12
_MOST_LONE_REGRESSIONS = 3
_PLAIN = 8.0  # Deviations of the usual noise, which spikes do not widen.
_FREAK, _FEWEST_TO_SPOT_A_FREAK = 25.0, 4
_WORTH_OF_ONE_SIDE = 0.8  # Half the points tell less of the noise than all of them would.
_MEDIAN_VARIANCE = math.pi / 2


class Standing(NamedTuple):
    places: list[int]  # The points that make the level.
    residuals: Array  # Of recent points, each from the level of its own time.
    degrees: int
    held_since: int | None  # The start of a regression that still stands.
    ceiling: float = math.inf  # On the error, for when that regression is beyond doubt.

    def error(self, direction: int) -> Error | None:
        """Of one more point's distance from the level. Noise is lopsided, so only the side in question counts."""
        if self.degrees < 2:
            return None
        is_many = len(self.residuals) >= _FEWEST_FOR_ONE_SIDE
        squares = np.sort(2 * np.maximum(direction * self.residuals, 0) ** 2 if is_many else self.residuals**2)
        variance = float(squares[:-1].sum()) / self.degrees
        # One freak run must not blind the gate for weeks. A second is taken as a habit.
        if self.degrees < _FEWEST_TO_SPOT_A_FREAK or squares[-1] <= _FREAK**2 * variance * (2 if is_many else 1):
            variance += float(squares[-1]) / self.degrees
        degrees = self.degrees * (_WORTH_OF_ONE_SIDE if is_many else 1)
        return Error(min(self.ceiling, math.sqrt(variance * (1 + _MEDIAN_VARIANCE / len(self.places)))), degrees)


class Strictness(NamedTuple):
    runs: int  # How many make a level.
    edge: float  # The smallest step that matters.
    level: float  # The chance of a false alarm.


def standing(
    points: Array, terms: Strictness, *, start: int = 0, excused: int = 0, red: Set[int] = frozenset()
) -> Standing:
    """Larger points are worse.

    Those before `start` only show the noise. Steps before `excused` are taken as they came. Those in `red` have failed
    the gate.
    """
    red_tail = len(list(takewhile(red.__contains__, reversed(range(len(points))))))
    end = len(points) - red_tail if red_tail < len(points) - start else len(points)
    edges = sorted({0, start, end, len(points), *find_steps(points)})
    open_ended = [(first, last) for first, last in pairwise(edges) if last in (start, len(points))]
    edges = sorted({*edges, *(last - _odd_tail(points[first:last], terms) for first, last in open_ended)})
    places: list[int] = []
    held_since = None
    for first, last in pairwise(edge for edge in edges if edge >= start):
        own = list(range(first, last))
        gap = middle(points[first:last]) - middle(points[places[-terms.runs :]]) if places else 0.0
        if first < excused or (gap < 0 and -gap >= terms.edge and first < end):
            places, held_since = own, None
        elif first >= end or (gap > 0 and gap >= terms.edge):
            held_since = held_since or first
        else:
            places, held_since = places + own, None
    recent = max(0, len(points) - max(terms.runs, RUNS_FOR_NOISE))
    parts = [points[max(first, recent) : last] for first, last in pairwise(edges) if last > recent]
    residuals = np.concatenate([part - middle(part) for part in parts])
    usual = MAD_TO_DEVIATION * middle(np.abs(residuals))
    residuals = np.delete(residuals, [place - recent for place in _mended(residuals, recent, red, usual, terms.edge)])
    places = places[-terms.runs :]
    is_plain = held_since is not None and middle(points[held_since:]) - middle(points[places]) > _PLAIN * usual
    return Standing(
        places, residuals, len(residuals) - len(parts), held_since, _PLAIN * usual / 4 if is_plain else math.inf
    )


def _mended(residuals: Array, first: int, red: Set[int], usual: float, edge: float) -> list[int]:
    """Regressions that were caught and undone are no noise: reds in a row, and a few that noise cannot explain."""
    high = {place for place in red if place >= first and residuals[place - first] > edge}
    in_a_row = {place for place in high if {place - 1, place + 1} & high}
    alone = [place for place in high - in_a_row if residuals[place - first] > _FREAK * usual]
    return [*in_a_row, *(alone if len(alone) <= _MOST_LONE_REGRESSIONS else [])]


def critical_gap(error: Error, level: float) -> float:
    return error.size * critical_value(level, min(int(error.degrees), 400))


def _odd_tail(points: Array, terms: Strictness) -> int:
    """How many of the last points stand apart, though they are too few to be found as a step."""
    for length in range(min(_LONGEST_TAIL, len(points) - 1), 0, -1):
        gaps = points[-length:] - points[-length - 1]
        if not (gaps.min() > 0 or (gaps.max() < 0 and length >= SHORTEST_LEVEL)):
            continue
        body, tail = points[:-length], points[-length:]
        direction = 1 if gaps[0] > 0 else -1
        places = list(range(len(body)))[-terms.runs :]
        if (nearest := (direction * (tail - middle(body[places]))).min()) < terms.edge:
            continue
        residuals = np.concatenate([body - middle(body), tail - middle(tail)])
        error = Standing(places, residuals, len(points) - 2, None).error(direction)
        if nearest > (critical_gap(error, terms.level) if error else 3 * terms.edge):
            return length
    return 0
