"""How one series stands today on one testbed."""

from itertools import pairwise
from typing import Literal

import numpy as np

from abreast.model.timeline import Shift, Trace
from abreast.stats.ratios import ROUNDING

State = Literal["failing", "gone", "worse", "red", "drifting", "watch", "better", "steady", "young"]

FEWEST_FOR_NOISE = 8
_SPARK_POINTS = 60
_DEVIATIONS = 4
_RUNS_FOR_A_LEVEL = 10
_GAPS_MISSED = 3


class SeriesStatus:
    def __init__(self, trace: Trace, first_recent: int, newest_commit: int) -> None:
        """Both are runs: the first that is recent, and the first of the newest commit."""
        self.trace = trace
        self.measured = np.flatnonzero(np.isfinite(trace.values))
        self.seen = sorted({*self.measured[-_SPARK_POINTS:].tolist(), *trace.failures})
        self.latest = float(trace.values[self.measured[-1]]) if len(self.measured) else None
        self.noise = trace.noise if len(self.measured) >= FEWEST_FOR_NOISE else None
        self.levels = self._levels()
        self.recent_steps = [step for step in trace.steps if step.index >= first_recent and not self.is_small(step)]
        self.is_active = bool(self.seen) and self.seen[-1] >= first_recent
        self.drift = self._drift(first_recent)
        self.jump = self._jump()
        self.state: State = "gone" if self._is_gone(newest_commit) else self._state()

    def is_small(self, step: Shift) -> bool:
        """Such a step is drawn, but is news only when several add up."""
        return size_of(step) < self.trace.threshold * ROUNDING

    def is_undone(self, step: Shift) -> bool:
        """Whether later steps have brought the series back to its level before this one, or past it."""
        left = (self.trace.steps[-1].after - step.before) * (1 if step.after > step.before else -1)
        return left <= min(self.trace.threshold * abs(step.before), abs(step.after - step.before) / 2)

    def is_open(self, step: Shift) -> bool:
        """A loss that nobody has accepted or mended."""
        return bool(step.worse) and step.accepted is None and not self.is_undone(step)

    @property
    def shown_step(self) -> Shift | None:
        """The recent step that says most about the series."""
        lasting = [step for step in self.recent_steps if not self.is_undone(step)]
        losses = [step for step in lasting if self.is_open(step)]
        return max(losses, key=size_of) if losses else lasting[-1] if lasting else None

    def spark(self, step: Shift | None = None) -> tuple[list[int], int | None]:
        """The latest values as heights from 0 to 99, from a little before `step`; and where that step is."""
        at = int(np.searchsorted(self.measured, step.index)) if step else len(self.measured)
        start = max(0, min(len(self.measured) - _SPARK_POINTS, at - max(10, (len(self.measured) - at) // 2)))
        values = self.trace.values[self.measured[start:]]
        if not len(values):
            return [], None
        stride = max(1, len(values) // _SPARK_POINTS)
        skipped = len(values) % stride
        values = np.median(values[skipped:].reshape(-1, stride), axis=1)
        # A spike is cut off, so that it does not flatten the rest. The latest value never is.
        inner = [*np.quantile(values, [0.04, 0.96]), values[-1], *((step.before, step.after) if step else ())]
        middle = min(inner) / 2 + max(inner) / 2
        half = max(0.6 * (max(inner) - min(inner)), self.trace.threshold * abs(middle)) or 1.0
        heights = np.clip(np.nan_to_num(50 + 50 * (values - middle) / half), 0, 99).astype(int).tolist()
        return heights, round((at - start - skipped) / stride) if step else None

    def _levels(self) -> list[tuple[int, int, float]]:
        """The first run, the last run and the median of each stretch between steps."""
        stretches = np.split(self.measured, np.searchsorted(self.measured, [step.index for step in self.trace.steps]))
        return [(int(one[0]), int(one[-1]), float(np.median(self.trace.values[one]))) for one in stretches if len(one)]

    def _state(self) -> State:
        if self.seen[-1] in self.trace.failures:
            return "failing"
        step = self.shown_step
        if step and self.is_open(step):
            return "worse"
        if self.seen[-1] in self.trace.red and not self._is_accepted_since_green():
            return "red"
        if self.noise is None:
            return "young"
        if self.drift or self.jump:
            return "drifting" if self.drift else "watch"
        return "better" if step and step.worse is False else "steady"

    def _is_accepted_since_green(self) -> bool:
        green = next((run for run in reversed(self.measured.tolist()) if run not in self.trace.red), -1)
        return any(run > green for run in self.trace.acceptances)

    def _is_gone(self, newest_commit: int) -> bool:
        """Jobs that share a testbed record different series, so each is held to its own gaps."""
        if not self.seen:
            return True
        missed = len(self.trace.values) - 1 - self.seen[-1]
        gaps = [later - earlier for earlier, later in pairwise(self.seen[-_SPARK_POINTS:])]
        if missed >= _GAPS_MISSED * float(np.quantile(gaps or [1], 0.9)) and len(gaps) >= FEWEST_FOR_NOISE:
            return True
        return missed >= max(gaps, default=1) and self.seen[-1] < newest_commit

    def _drift(self, first_recent: int) -> tuple[float, float] | None:
        """The level as the recent runs began and the level now, if small losses have added up to a large one."""
        steps = self.trace.steps
        start = max([0, *self.trace.acceptances, *(step.index for step in steps if not self.is_small(step))])
        small = [step for step in steps if step.index >= max(start + 1, first_recent)]
        if small and self._is_loss(small[0].before, small[-1].after, deviations=0):
            return small[0].before, small[-1].after
        since = self.measured[self.measured >= start]
        values = self.trace.values[since[max(0, int(np.searchsorted(since, first_recent)) - _RUNS_FOR_A_LEVEL) :]]
        if len(values) < 2 * _RUNS_FOR_A_LEVEL:
            return None
        old, new = (float(np.median(end)) for end in (values[:_RUNS_FOR_A_LEVEL], values[-_RUNS_FOR_A_LEVEL:]))
        return (old, new) if self._is_loss(old, new) else None

    def _jump(self) -> tuple[float, float] | None:
        """The level and the latest value, if that is far worse."""
        if self.latest is None or self.noise is None:
            return None
        start, _, level = self.levels[-1]
        accepted = any(run > start for run in self.trace.acceptances)
        return (level, self.latest) if self._is_loss(level, self.latest) and not accepted else None

    def _is_loss(self, old: float, new: float, deviations: float = _DEVIATIONS) -> bool:
        loss = (new - old) * {"lower": 1, "higher": -1, None: 0}[self.trace.better]
        return loss > abs(old) * max(self.trace.threshold, deviations * self.trace.noise)


def size_of(step: Shift) -> float:
    return float("inf") if step.change is None else abs(step.change)
