"""Budgets and deadlines, on a clock that only the benchmarks move."""

import itertools
import math
import random
from collections import Counter
from dataclasses import dataclass, field

import pytest
from judging import scheduled

import abreast
from abreast.errors import OutOfTime
from abreast.model.run import Outcome, Series
from abreast.sampling.budget import Budget
from abreast.sampling.executor import Benchmark, Measurement
from abreast.sampling.scheduler import Scheduler
from abreast.stats import sequential
from abreast.stats.sequential import PairedTest, priorities
from abreast.verdict.policy import Policy


@dataclass
class Sleeper(Benchmark):
    name: str
    seconds: float
    change: float = 0.0
    noise: float = 0.0
    warmup: int = 1
    params: dict = field(default_factory=dict)

    def measure(self, side):
        taken = self.seconds * (1 + self.change * side) * math.exp(self.rng.gauss(0, self.noise))
        self.clock[0] += taken
        return Measurement(Outcome.OK, [Series(name=self.name, unit="s", better="lower", value=taken)])


def sampled(*sleepers, **limits):
    clock = [0.0]
    for sleeper in sleepers:
        sleeper.clock, sleeper.rng = clock, random.Random(sleeper.name)
    limits["limit"] = limits.pop("budget", None)
    return scheduled(
        Scheduler(sleepers, ["base", "head"], Policy(), Budget(lambda: clock[0], **limits), seed=1)
    ), clock[0]


def test_the_budget_is_used_and_kept():
    report, _ = sampled(Sleeper("a", 1, noise=0.3), budget=60)
    assert report.sampling.ended == "budget"
    assert 55 < report.sampling.seconds < 62


def test_a_budget_is_chosen_from_the_first_runs():
    budgets = [sampled(Sleeper("a", seconds))[0].sampling for seconds in (0.01, 1, 30)]
    assert [(one.budget, one.budget_was_chosen) for one in budgets] == [(30, True), (120, True), (600, True)]


def test_a_chosen_budget_always_allows_three_pairs():
    report, _ = sampled(Sleeper("slow", 3600, noise=0.01))
    assert (report.rows[0].pairs, report.passed) == (3, True)


@pytest.mark.parametrize("change", [0.1, 0.3, 2.0])
def test_a_chosen_budget_stretches_to_settle_what_looks_worse(change):
    report, _ = sampled(Sleeper("slow", 3600, change=change, noise=0.005), Sleeper("same", 3600, noise=0.005))
    assert [(row.verdict, row.pairs > 3) for row in report.rows] == [("regressed", True), ("inconclusive", False)]


def test_a_chosen_budget_stretches_to_rule_out_a_large_slowdown_and_a_given_one_does_not():
    assert sampled(Sleeper("noisy", 3600, noise=0.35), budget=6 * 3600)[0].exit_code == 3
    report, _ = sampled(Sleeper("noisy", 3600, noise=0.35))
    assert (report.exit_code, report.rows[0].pairs > 3, report.rows[0].could_hide < 0.5) == (0, True, True)


def test_a_round_that_would_pass_the_deadline_is_not_started():
    report, now = sampled(Sleeper("a", 10, noise=0.01, change=0.03), deadline=110)
    assert (report.sampling.ended, report.rows[0].pairs) == ("deadline", 4)
    assert now < 110


def test_what_is_cheap_is_sampled_more():
    report, _ = sampled(Sleeper("cheap", 0.1, noise=0.3), Sleeper("dear", 5, noise=0.3), budget=100)
    runs = Counter(turn.benchmark for turn in report.order)
    assert runs["cheap"] > 5 * runs["dear"] >= 30


@pytest.mark.parametrize(("hang", "is_named"), [(0.5, False), (60, True)])
def test_a_run_that_the_deadline_cuts_short_may_have_hung(hang, is_named):
    class Hanging(Sleeper):
        def measure(self, side):
            if self.clock[0] < 5:
                return super().measure(side)
            self.clock[0] += hang
            raise OutOfTime

    sleeper = Hanging("a", 1)
    sleeper.clock, sleeper.rng = [0.0], random.Random(1)
    running = Scheduler([sleeper], ["base", "head"], Policy(), Budget(lambda: sleeper.clock[0]), seed=1)
    with pytest.raises(OutOfTime):
        running.run()
    assert bool(running.overdue_run()) == is_named


@pytest.mark.parametrize("threshold", [0.0, 0.03])
def test_deciding_many_series_together_changes_no_result(monkeypatch, threshold):
    def rows_found():
        rng = random.Random(1)
        kinds = list(itertools.product([0, 0.004, 0.05], [0, 0.02, 0.1, -0.5, -1], [1, 1e-9]))

        def sampler(side):
            return lambda: {
                str(kind): kind[2] * (1 + side * kind[1]) * math.exp(rng.gauss(0, kind[0])) for kind in kinds
            }

        report = abreast.compare({"suite": (sampler(0), sampler(1))}, threshold=threshold, max_runs=60, seed=1)
        return sorted(report.rows, key=lambda row: row.name)

    together = rows_found()
    monkeypatch.setattr(sequential, "_BATCH", 1)
    for one, other in zip(together, rows_found(), strict=True):
        assert (one.verdict, one.evidence, one.pairs) == (other.verdict, other.evidence, other.pairs)
        assert [one.change, *(one.interval or ())] == pytest.approx([other.change, *(other.interval or ())], abs=1e-4)


def test_a_pair_that_agrees_does_not_reopen_a_decided_series():
    """With duets, another round is under way whenever one is decided."""
    dice, pairs = random.Random(3), PairedTest(0.03, 1)
    while len(pairs) < 3 or priorities({pairs: 0.001})[0]:
        pairs.add(1.0, 1.045 + dice.gauss(0, 0.08), head_first=len(pairs) % 2 == 0)
    assert len(pairs) > 24
    for place in range(6):
        pairs.add(1.0, 1.06, head_first=place % 2 == 0)
        assert priorities({pairs: 0.001}) == [0]


def test_the_deadline_leaves_time_to_report_a_large_suite():
    class Large(Sleeper):
        def measure(self, side):
            result = super().measure(side)
            return result._replace(series=list(result.series) * 50_000)

    report, _ = sampled(Large("large", 1), deadline=30)
    assert (report.sampling.ended, report.sampling.runs, report.exit_code) == ("deadline", 0, 3)


def test_sampling_ends_when_base_can_never_run():
    class New(Sleeper):
        def measure(self, side):
            return super().measure(side) if side else Measurement(Outcome.ERROR, final=True)

    report, _ = sampled(New("new", 1))
    assert (report.rows[0].verdict, report.sampling.runs) == ("fixed", 1)
