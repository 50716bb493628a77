"""What counts as a regression, and what fails the gate."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from abreast.errors import InputError
from abreast.model.amounts import parse_amount
from abreast.model.patterns import matches
from abreast.model.run import OVER_ANCHOR, Series
from abreast.model.units import Better
from abreast.stats.ratios import log_ratio

DEFAULT_THRESHOLD = 0.03
DEFAULT_ALPHA = 0.01


def _require(holds: bool, message: str) -> None:
    if not holds:
        raise InputError(message)


def _require_threshold(name: str, value: float | None) -> None:
    valid = value is None or (isinstance(value, int | float) and 0 <= value < float("inf"))
    # A whole number is far more likely to mean 3% than 300%.
    is_clear = not (isinstance(value, int) and value)
    _require(
        valid and is_clear, f"{name} must be a fraction from 0 up, such as 0.03 for 3% or 3.0 for 300%, not {value!r}"
    )


@dataclass(frozen=True)
class Rule:
    """Settings for the series that match. Where several rules set one thing, the last wins."""

    match: str = "*"
    metric: str = "*"
    threshold: float | None = None
    absolute: str | float | None = None
    gate: bool | None = None
    exact: bool | None = None
    better: Better | None = None
    benchmark: str | None = None  # Only the series that come from the benchmark of exactly this name.

    def __post_init__(self) -> None:
        _require_threshold("threshold", self.threshold)
        _require(self.better in (None, "lower", "higher"), f"better must be 'lower' or 'higher', not {self.better!r}")
        if self.absolute is not None:
            parse_amount(self.absolute)

    def covers(self, series: Series, benchmark_names: Sequence[str]) -> bool:
        names = (series.name, series.label, *benchmark_names)
        if self.benchmark not in (None, *benchmark_names[:1]):
            return False
        return matches(self.metric, series.metric, series.metric.removesuffix(OVER_ANCHOR)) and matches(
            self.match, *names
        )


@dataclass(frozen=True)
class Gate:
    """The rules for the suite as a whole."""

    enabled: bool = True
    alpha: float = DEFAULT_ALPHA
    geomean: float | None = None
    min_regressions: int = 1
    fail_on_inconclusive: bool = False
    fail_on_removed: bool = True
    accept_removed: Sequence[str] = ()
    proof_suffices: bool = False

    def __post_init__(self) -> None:
        _require_threshold("geomean", self.geomean)
        _require(0 < self.alpha <= 0.5, f"alpha must be above 0 and at most 50%, not {self.alpha:.0%}")
        _require(self.min_regressions >= 1, f"min_regressions must be 1 or more, not {self.min_regressions}")


@dataclass(frozen=True)
class Terms:
    """What one series is held to."""

    threshold: float
    better: Better | None
    absolute: float = 0.0
    exact: bool = False
    secondary: bool = False
    counts: bool = True  # Would gate, if the suite's gate is on.

    @property
    def worse(self) -> int:
        """The sign of a regression."""
        return -1 if self.better == "higher" else 1

    def threshold_at(self, base: float | None) -> float:
        """Return the relative threshold with the absolute one worked in, since a change must pass both."""
        return min(max(self.threshold, self.absolute / abs(base)), 1e9) if base else self.threshold

    def log_ratio(self, base: float, head: float) -> float:
        """Return the log ratio. Around zero no ratio can express the absolute limit, so a smaller gap is a tie."""
        return 0.0 if base * head <= 0 and abs(head - base) < self.absolute else log_ratio(base, head)


@dataclass(frozen=True)
class Policy:
    threshold: float = DEFAULT_THRESHOLD
    rules: Sequence[Rule] = ()
    gate: Gate = field(default_factory=Gate)

    def __post_init__(self) -> None:
        _require_threshold("threshold", self.threshold)
        are_rules = isinstance(self.rules, Sequence) and all(isinstance(rule, Rule) for rule in self.rules)
        _require(are_rules, f"rules must be a list of abreast.Rule, not {self.rules!r:.80}")
        _require(isinstance(self.gate, Gate), f"gate must be an abreast.Gate, not {self.gate!r:.80}")

    def alpha_for(self, series: int, heads: int, share: float = 1.0) -> float:
        """Return the false-alarm rate for one of so many series, or for their mean, by Bonferroni's correction."""
        return self.gate.alpha * share / max(1, (series + (self.gate.geomean is not None)) * heads)

    def names_of(self, case: str | None) -> list[str]:
        """Return a benchmark's name, and the label of the case of it that is given."""
        if case is None:
            return []
        names = (
            rule.benchmark for rule in self.rules if rule.benchmark and f"{case}[".startswith(f"{rule.benchmark}[")
        )
        return [max(names, key=len, default=None) or re.sub(r"\[[^\[=]+=.*\]$", "", case), case]

    def terms(self, series: Series, case: str | None) -> Terms:
        """Return what a series is held to. `case` is the label of the case that gave it."""
        benchmark_names = self.names_of(case) if self.rules else []
        terms = Terms(self.threshold, series.better, secondary=series.secondary, counts=not series.secondary)
        for rule in self.rules:
            if rule.covers(series, benchmark_names):
                terms = _amended(terms, rule, series)
        return terms


def _amended(terms: Terms, rule: Rule, series: Series) -> Terms:
    if rule.threshold is not None:
        terms = replace(terms, threshold=rule.threshold)
    if rule.absolute is not None and (amount := parse_amount(rule.absolute)).unit in (None, series.unit):
        terms = replace(terms, absolute=amount.value)
    # For the rest, a rule that names no metric speaks of the measured figure, not of those that came along with it.
    if series.secondary and rule.metric == "*":
        return terms
    if rule.exact is not None:
        terms = replace(terms, exact=rule.exact)
    if rule.better is not None:
        terms = replace(terms, better=rule.better)
    if rule.gate is not None:
        terms = replace(terms, counts=rule.gate, secondary=series.secondary and not rule.gate)
    return terms
