"""Bisection for a noisy machine. It touches nothing: it is handed a way to race two commits, and the history.

Short races move the odds of where the step lies, and none rules a commit out. A commit is named only once a full race
has proven it slower than its parent. Whatever part of the loss that leaves open is searched for in the same way.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from abreast.bisect.result import Doubt, Loss, Purpose, Trial
from abreast.model.report import Verdict
from abreast.stats.step_posterior import StepPosterior

# Base, head, the smallest loss that counts (on a log scale), and what the race is for.
RaceTwo = Callable[[str, str, float, Purpose], Trial]

MOST_RACES = 100
_READY_FOR_PROOF = 0.75
_FAILED_PROOFS = 3
_CHANCE_OUTSIDE = 0.005
_HALFWAY = (0.3, 0.7)


class History(Protocol):
    def line(self, good: str, bad: str) -> list[str]:
        """From `good` to `bad`, each a parent of the next."""

    def branches(self, parent: str, commit: str) -> list[tuple[str | None, str]]:
        """What `commit` merges that `parent` lacks: for each branch, where it forked (if it did) and its tip."""


@dataclass
class _Span:
    """A line of commits whose ends differ."""

    commits: Sequence[str]
    ends: Trial
    merged_by: str | None
    odds: StepPosterior = field(init=False)
    halfway: int = 0  # How often a commit was clearly between the ends, and yet no place to split.

    def __post_init__(self) -> None:
        self.odds = StepPosterior(len(self.commits) - 1, self.ends.loss)


class Search:
    """The same results lead to the same races, so a search resumes by being handed the results it has had."""

    def __init__(self, race: RaceTwo, history: History, ends: Trial, threshold: float) -> None:
        self.skipped: dict[str, str] = {}
        self._race_two = race
        self._history = history
        self._races = 0
        self._measured = {ends.base, ends.head}
        # Steps below the threshold count too, since two of them can add up to more.
        self._least = max(min(threshold, ends.loss / 3), ends.loss / 10)
        self._found: list[Loss] = []
        self._open = [_Span(history.line(ends.base, ends.head), ends, None)]

    def run(self) -> None:
        while self._open and self._races < MOST_RACES:
            span = self._open[0]
            further = self._narrow(span)
            self._open = sorted([*self._open[1:], *further], key=lambda one: -one.ends.loss)

    def losses(self) -> list[Loss]:
        """Largest first. If `run` was cut short, they include the ranges that were still open."""
        doubt: Doubt = "noise" if self._races >= MOST_RACES else "stopped"
        still_open = []
        for span in self._open:
            low, high = span.odds.around(self._usable(span), _CHANCE_OUTSIDE)
            still_open.append(_loss(span.ends, span.merged_by, doubt))
            still_open[-1].good, still_open[-1].bad = span.commits[low], span.commits[high]
        return sorted(_joined(self._found + still_open), key=lambda one: -one.loss)

    def _narrow(self, span: _Span) -> list[_Span]:
        """Adds to what is found, and returns the spans that are left to search."""
        failed_proofs, races_left = 0, 10 + 4 * span.odds.last.bit_length()
        while failed_proofs < _FAILED_PROOFS and races_left and span.halfway < 2:
            usable = self._usable(span)
            low, high, chance = span.odds.likeliest(usable)
            if chance < _READY_FOR_PROOF:
                if halves := self._probe(span, span.odds.most_telling(usable)):
                    return halves
            elif (trial := self._race(span, low, high, max(self._least, span.ends.loss / 5), "proof")).is_worse:
                beside = self._beside(span, low, high, trial)
                if high - low == 1:
                    return beside + self._look_into(trial, span.merged_by)
                self._found.append(_loss(trial, span.merged_by, "skipped"))
                return beside
            if len(usable) == len(self._usable(span)):
                races_left -= 1
                failed_proofs += chance >= _READY_FOR_PROOF
        return self._give_up(span)

    def _probe(self, span: _Span, point: int) -> list[_Span]:
        """Returns the two halves, if the commit turns out to lie between two steps."""
        size, halves = span.ends.loss, [(0, point), (point, span.odds.last)]
        for low, high in halves:
            trial = self._race(span, low, high, size / 2, "probe")
            if trial.failed or not _HALFWAY[0] < trial.loss / size < _HALFWAY[1]:
                return []
        span.halfway += trial.error is not None and trial.error < size / 6
        if size < 2 * self._least:
            return []
        spans = []
        for low, high in halves:
            if not (trial := self._race(span, low, high, self._least, "proof")).is_worse:
                return []
            spans.append(_Span(span.commits[low : high + 1], trial, span.merged_by))
        return spans

    def _give_up(self, span: _Span) -> list[_Span]:
        """The odds assume one step, which may be wrong. So their range is raced, and widened to hold the loss."""
        usable = self._usable(span)
        low, high = span.odds.around(usable, _CHANCE_OUTSIDE)
        doubt: Doubt = "spread" if span.halfway else "noise"
        while high - low < span.odds.last:
            trial = self._race(span, low, high, self._least, "proof")
            if trial.error is not None and trial.loss >= max(
                span.ends.loss - 2 * trial.error, 0.75 * span.ends.loss, 2 * trial.error
            ):
                beside = self._beside(span, low, high, trial)
                if trial.is_worse and not span.halfway and 2 * (high - low) <= span.odds.last:
                    return [*beside, _Span(span.commits[low : high + 1], trial, span.merged_by)]
                self._found.append(_loss(trial, span.merged_by, doubt))
                return beside
            doubt = "spread" if trial.error is not None and trial.loss + 3 * trial.error < span.ends.loss else doubt
            first, last = bisect_left(usable, low), bisect_left(usable, high)
            low, high = usable[max(2 * first - last, 0)], usable[min(2 * last - first, len(usable) - 1)]
        self._found.append(_loss(span.ends, span.merged_by, doubt))
        return []

    def _beside(self, span: _Span, low: int, high: int, step: Trial) -> list[_Span]:
        """What lies before and after a step, if that may not be the whole loss."""
        if span.ends.loss - step.loss + math.hypot(span.ends.error or 0, step.error or 0) < self._least:
            return []
        spans = []
        for first, last in [(0, low), (high, span.odds.last)]:
            ends = span.commits[first], span.commits[last]
            if first < last and self._race_commits(*ends, self._least, "probe").loss >= 0.6 * self._least:
                trial = self._race_commits(*ends, self._least, "proof")
                # Unproven, it must still keep a smaller step from being called the culprit.
                if trial.is_worse or (trial.verdict == Verdict.INCONCLUSIVE and trial.loss >= step.loss):
                    spans.append(_Span(span.commits[first : last + 1], trial, span.merged_by))
        return spans

    def _look_into(self, step: Trial, merged_by: str | None) -> list[_Span]:
        """A branch is raced against where it forked, since whatever came to the main line since is no part of it."""
        spans, is_unclear = [], False
        branches = self._history.branches(step.base, step.head)
        for fork, tip in branches:
            trial = self._race_commits(fork, tip, max(self._least, step.loss / 5), "proof") if fork else None
            if trial and trial.is_worse:
                spans.append(_Span(self._history.line(trial.base, tip), trial, merged_by or step.head))
            else:
                is_unclear |= trial is None or trial.error is None or trial.loss + 2.5 * trial.error > step.loss / 2
        if sum(span.ends.loss for span in spans) < step.loss / 2:
            self._found.append(_loss(step, merged_by, "merge" if is_unclear else None))
            self._found[-1].by_merging = bool(branches) and not is_unclear
        return spans

    def _usable(self, span: _Span) -> list[int]:
        return [point for point, commit in enumerate(span.commits) if commit not in self.skipped]

    def _race(self, span: _Span, low: int, high: int, least: float, purpose: Purpose) -> Trial:
        trial = self._race_commits(span.commits[low], span.commits[high], least, purpose)
        span.odds.take(low, high, trial.loss, trial.error, weight=1 if purpose == "probe" else 2)
        return trial

    def _race_commits(self, base: str, head: str, least: float, purpose: Purpose) -> Trial:
        trial = self._race_two(base, head, least, purpose)
        # One that has worked before was merely unlucky.
        unusable = {commit: why for commit, why in trial.failed.items() if commit not in self._measured}
        self.skipped |= unusable
        self._races += not unusable
        if not trial.failed:
            self._measured |= {base, head}
            self.skipped = {commit: why for commit, why in self.skipped.items() if commit not in (base, head)}
        return trial


def _loss(trial: Trial, merged_by: str | None, doubt: Doubt | None) -> Loss:
    return Loss(
        good=trial.base,
        bad=trial.head,
        change=trial.change,
        interval=trial.interval,
        loss=trial.loss,
        doubt=doubt,
        merged_by=merged_by,
    )


def _joined(losses: Sequence[Loss]) -> list[Loss]:
    """A slow slide is one range, though it was searched in pieces."""
    pieces = {loss.good: loss for loss in losses if loss.doubt in ("spread", "noise")}
    kept = [loss for loss in losses if pieces.get(loss.good) is not loss]
    for start in sorted(pieces.keys() - {piece.bad for piece in pieces.values()}):
        whole = pieces[start]
        while more := pieces.get(whole.bad):
            change = None if whole.change is None or more.change is None else (1 + whole.change) * (1 + more.change) - 1
            loss = whole.loss + more.loss
            whole = Loss(good=start, bad=more.bad, change=change, loss=loss, doubt="spread", merged_by=more.merged_by)
        kept.append(whole)
    return kept
