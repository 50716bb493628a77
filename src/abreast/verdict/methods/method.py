"""What a method gives `decide`: an estimate, an interval and the kind of evidence. It never sees a row."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from abreast.model.report import Evidence
from abreast.model.run import Series
from abreast.stats.ratios import Finding
from abreast.stats.ttest import StandardError
from abreast.verdict.policy import Terms
from abreast.verdict.samples import Observation, Samples


class Match(NamedTuple):
    """One series on base and on one head."""

    series: Series  # From the side that says most about it.
    base: Observation
    head: Observation
    terms: Terms
    benchmark: str | None


class Comparison(NamedTuple):
    base: float
    head: float
    finding: Finding
    evidence: Evidence
    threshold: float | None
    log_ratio: float = 0.0
    interval: tuple[float, float] | None = None  # On the log scale.
    error: StandardError | None = None
    reason: str | None = None
    worst_case: float | None = None  # The largest change for the worse that is not ruled out, if not the interval's.
    accepted: str | None = None  # The reason that was given for the level that it is held to.


class Method(ABC):
    missing_reason = "head's results do not have it"
    remedy: str | None = "Check that both hold working results of the same benchmarks, in the same quantities."
    base_failure_excuses = True  # A series that fails on both sides is not head's fault.
    has_base_run = True  # Otherwise there is no threshold, direction or geometric mean.

    @abstractmethod
    def compare(self, match: Match, alpha: float) -> Comparison | None:
        """Compare a series that has a value on both sides. Return None if that is not enough."""

    def prepare(self, samples: Samples) -> None:  # noqa: B027
        """Do in batches any work that `compare` would do for each series."""

    def terms(self, series: Series, terms: Terms) -> Terms:
        return terms

    def waiver(self, series: Series, *, is_removed: bool) -> str | None:
        """Return the reason why a change to the series was accepted, if that keeps it from gating for now."""
        return None
