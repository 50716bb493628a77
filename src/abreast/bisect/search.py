"""Probabilistic bisection for a noisy machine. The ancestry and a way to compare commits are passed in.

Probes update the posterior of the step's position, and none rules a commit out. A commit is named only once a full
comparison has proven it slower than its parent. Any remaining part of the loss is searched for in the same way.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from msgspec.structs import replace

from abreast.bisect.result import Doubt, Loss, Purpose, Trial
from abreast.model.report import Verdict
from abreast.stats.step_posterior import StepPosterior

# Base, head, the smallest loss that counts (on a log scale), and what the comparison is for.
Compare = Callable[[str, str, float, Purpose], Trial]

# These, and the factors in the code, are judgements. benchmarks/bisection.py measures the success rate with them.
MOST_COMPARISONS = 100
_READY_FOR_PROOF = 0.75  # The posterior probability at which a commit is compared with its parent.
_MOST_FAILED_PROOFS = 3
_CHANCE_OUTSIDE = 0.005  # The posterior probability left outside a reported range.
_HALFWAY = (0.3, 0.7)  # Shares of the loss at which a commit may lie between two steps.


class Ancestry(Protocol):
    def path(self, good: str, bad: str) -> list[str]:
        """Return the commits from `good` to `bad`, each a parent of the next."""

    def branches(self, parent: str, commit: str) -> list[tuple[str | None, str]]:
        """Return the fork point (if any) and the tip of each branch that `commit` merges and `parent` lacks."""


@dataclass
class _Span:
    """A chain of commits whose last is slower than its first."""

    commits: Sequence[str]
    ends: Trial
    merged_by: str | None
    posterior: StepPosterior = field(init=False)
    halfway: int = 0  # How often a commit was clearly between the ends in speed, without the span being split.

    def __post_init__(self) -> None:
        self.posterior = StepPosterior(len(self.commits) - 1, self.ends.loss)


class Search:
    """A deterministic search, so replaying its earlier comparisons resumes it."""

    def __init__(self, compare: Compare, ancestry: Ancestry, ends: Trial, threshold: float) -> None:
        self.skipped: dict[str, str] = {}
        self._compare = compare
        self._ancestry = ancestry
        self._comparisons = 0
        self._measured = {ends.base, ends.head}
        # Steps below the threshold count too, since two of them can add up to more.
        self._least = max(min(threshold, ends.loss / 3), ends.loss / 10)
        self._found: list[Loss] = []
        self._open = [_Span(ancestry.path(ends.base, ends.head), ends, None)]

    def run(self) -> None:
        while self._open and self._comparisons < MOST_COMPARISONS:
            span = self._open[0]
            further = self._narrow(span)
            self._open = sorted([*self._open[1:], *further], key=lambda one: -one.ends.loss)

    def losses(self) -> list[Loss]:
        """Return the losses, largest first. If `run` was stopped, they include the ranges that were still open."""
        doubt: Doubt = "noise" if self._comparisons >= MOST_COMPARISONS else "stopped"
        still_open = []
        for span in self._open:
            low, high = span.posterior.around(self._usable(span), _CHANCE_OUTSIDE)
            whole = _loss(span.ends, span.merged_by, doubt)
            still_open.append(replace(whole, good=span.commits[low], bad=span.commits[high]))
        return sorted(_joined(self._found + still_open), key=lambda one: -one.loss)

    def _narrow(self, span: _Span) -> list[_Span]:
        """Search one span, record what is found, and return the spans that are left to search."""
        failed_proofs, trials_left = 0, 10 + 4 * span.posterior.last.bit_length()
        while failed_proofs < _MOST_FAILED_PROOFS and trials_left and span.halfway < 2:
            usable = self._usable(span)
            low, high, chance = span.posterior.likeliest(usable)
            if chance < _READY_FOR_PROOF:
                if halves := self._probe(span, span.posterior.most_telling(usable)):
                    return halves
            elif (trial := self._compare_at(span, low, high, max(self._least, span.ends.loss / 5), "proof")).is_worse:
                adjacent = self._adjacent_spans(span, low, high, trial)
                if high - low == 1:
                    return adjacent + self._merged_spans(trial, span.merged_by)
                self._found.append(_loss(trial, span.merged_by, "skipped"))
                return adjacent
            if len(usable) == len(self._usable(span)):
                trials_left -= 1
                failed_proofs += chance >= _READY_FOR_PROOF
        return self._find_range(span)

    def _probe(self, span: _Span, point: int) -> list[_Span]:
        """Probe a commit. If it proves to lie between two steps, return the spans on either side of it."""
        size, halves = span.ends.loss, [(0, point), (point, span.posterior.last)]
        for low, high in halves:
            trial = self._compare_at(span, low, high, size / 2, "probe")
            if trial.failed or not _HALFWAY[0] < trial.loss / size < _HALFWAY[1]:
                return []
        span.halfway += trial.error is not None and trial.error < size / 6
        if size < 2 * self._least:
            return []
        spans = []
        for low, high in halves:
            if not (trial := self._compare_at(span, low, high, self._least, "proof")).is_worse:
                return []
            spans.append(_Span(span.commits[low : high + 1], trial, span.merged_by))
        return spans

    def _find_range(self, span: _Span) -> list[_Span]:
        """Find a range for the loss. The posterior assumes one step, so its range is measured and widened as needed."""
        usable = self._usable(span)
        low, high = span.posterior.around(usable, _CHANCE_OUTSIDE)
        doubt: Doubt = "spread" if span.halfway else "noise"
        while high - low < span.posterior.last:
            trial = self._compare_at(span, low, high, self._least, "proof")
            error, whole = trial.error, span.ends.loss
            if error is not None and trial.loss >= max(whole - 2 * error, 0.75 * whole, 2 * error):
                adjacent = self._adjacent_spans(span, low, high, trial)
                if trial.is_worse and not span.halfway and 2 * (high - low) <= span.posterior.last:
                    return [*adjacent, _Span(span.commits[low : high + 1], trial, span.merged_by)]
                self._found.append(_loss(trial, span.merged_by, doubt))
                return adjacent
            doubt = "spread" if error is not None and trial.loss + 3 * error < whole else doubt
            first, last = bisect_left(usable, low), bisect_left(usable, high)
            low, high = usable[max(2 * first - last, 0)], usable[min(2 * last - first, len(usable) - 1)]
        self._found.append(_loss(span.ends, span.merged_by, doubt))
        return []

    def _adjacent_spans(self, span: _Span, low: int, high: int, step: Trial) -> list[_Span]:
        """Return the spans before and after a step that hold more of the loss."""
        if span.ends.loss - step.loss + math.hypot(span.ends.error or 0, step.error or 0) < self._least:
            return []
        spans = []
        for first, last in [(0, low), (high, span.posterior.last)]:
            ends = span.commits[first], span.commits[last]
            if first < last and self._compare_commits(*ends, self._least, "probe").loss >= 0.6 * self._least:
                trial = self._compare_commits(*ends, self._least, "proof")
                # Even unproven, a larger loss is kept, so that a smaller step is not named as the culprit.
                if trial.is_worse or (trial.verdict == Verdict.INCONCLUSIVE and trial.loss >= step.loss):
                    spans.append(_Span(span.commits[first : last + 1], trial, span.merged_by))
        return spans

    def _merged_spans(self, step: Trial, merged_by: str | None) -> list[_Span]:
        """Return the slower branches that the step merges, or else record the step. Each is compared with its fork."""
        spans, is_unclear = [], False
        branches = self._ancestry.branches(step.base, step.head)
        for fork, tip in branches:  # What came to the main line after the fork is no part of the branch.
            trial = self._compare_commits(fork, tip, max(self._least, step.loss / 5), "proof") if fork else None
            if trial and trial.is_worse:
                spans.append(_Span(self._ancestry.path(trial.base, tip), trial, merged_by or step.head))
            else:
                is_unclear |= trial is None or trial.error is None or trial.loss + 2.5 * trial.error > step.loss / 2
        if sum(span.ends.loss for span in spans) < step.loss / 2:
            self._found.append(_loss(step, merged_by, "merge" if is_unclear else None))
            self._found[-1].by_merging = bool(branches) and not is_unclear
        return spans

    def _usable(self, span: _Span) -> list[int]:
        return [point for point, commit in enumerate(span.commits) if commit not in self.skipped]

    def _compare_at(self, span: _Span, low: int, high: int, least: float, purpose: Purpose) -> Trial:
        """Compare two commits of a span by position, and update its posterior."""
        trial = self._compare_commits(span.commits[low], span.commits[high], least, purpose)
        span.posterior.take(low, high, trial.loss, trial.error, weight=1 if purpose == "probe" else 2)
        return trial

    def _compare_commits(self, base: str, head: str, least: float, purpose: Purpose) -> Trial:
        trial = self._compare(base, head, least, purpose)
        # A commit that has been measured before failed by chance.
        unusable = {commit: why for commit, why in trial.failed.items() if commit not in self._measured}
        self.skipped |= unusable
        self._comparisons += not unusable
        if not trial.failed:
            self._measured |= {base, head}
            self.skipped = {commit: why for commit, why in self.skipped.items() if commit not in (base, head)}
        return trial


def _loss(trial: Trial, merged_by: str | None, doubt: Doubt | None) -> Loss:
    measured = Loss(good=trial.base, bad=trial.head, change=trial.change, interval=trial.interval, loss=trial.loss)
    return replace(measured, doubt=doubt, merged_by=merged_by)


def _joined(losses: Sequence[Loss]) -> list[Loss]:
    """Join adjacent ranges: a gradual slowdown is one range, though it was searched in pieces."""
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
