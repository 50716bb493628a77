"""The promise of 1% where each pair of processes, or each layout of the code, has a bias of its own."""

import math
import random
import re

import pytest
from judging import scheduled

from abreast.model.run import Outcome, Series
from abreast.sampling.budget import Budget
from abreast.sampling.executor import Attempt, Benchmark, Measurement, OneAtATime, Round
from abreast.sampling.layouts import LayoutPlan
from abreast.sampling.scheduler import Scheduler
from abreast.stats.batches import paired_values
from abreast.verdict.policy import Gate, Policy, Rule

CASES = 5


class Suite(Benchmark):
    name, warmup = "suite", 0

    def __init__(self):
        self.params = {}


class BiasedPairs(OneAtATime):
    """Lockstep in which the batches of a process agree to 1%, while processes differ by 4%, and the machine drifts."""

    def __init__(self, dice, slowdown):
        super().__init__()
        self._dice, self._slowdown = dice, slowdown

    def accepts(self, benchmark):
        return True

    def run(self, round_):
        series, gauss = {0: [], 1: []}, self._dice.gauss
        for case in range(CASES):
            levels = [gauss(0, 0.2) for _ in range(3)]
            biases = gauss(0, 0.04), gauss(0, 0.04) + math.log1p(self._slowdown * (case == 0))
            times = [[math.exp(level + bias + gauss(0, 0.01)) for level in levels] for bias in biases]
            for side, value in enumerate(paired_values(times)):
                series[side].append(Series(name=str(case), unit="s", better="lower", value=value))
        round_.attempts = [Attempt(side, Measurement(Outcome.OK, series[side]), 0) for side in round_.order]


def in_lockstep(seed, slowdown=0.0, policy=None, runs=50):
    executor = BiasedPairs(random.Random(seed), slowdown)
    return scheduled(
        Scheduler([Suite()], ["base", "head"], policy or Policy(), Budget(max_runs=runs), seed, executors=[executor])
    )


def test_a_bias_of_each_process_fails_at_most_one_harmless_suite_in_a_hundred():
    assert sum(in_lockstep(seed).exit_code == 1 for seed in range(200)) <= 2
    assert sum(in_lockstep(seed, 0.12).exit_code == 1 for seed in range(10)) >= 9


def test_alpha_holds_with_no_threshold_to_hide_behind():
    policy = Policy(0.0, gate=Gate(alpha=0.2))
    assert 0 < sum(in_lockstep(seed, policy=policy).exit_code == 1 for seed in range(100)) <= 20


class Native(Suite):
    """A program whose time moves by 3% with its layout, and is 6% worse in head's as built. Its size is exact."""

    seconds = 0.01

    def __init__(self, seed, slowdown, fails_at=None):
        super().__init__()
        self._dice, self._slowdown, self._fails_at, self._layout = random.Random(seed), slowdown, fails_at, 0
        self._luck = {(0, 0): 0.0, (0, 1): 0.06 if not slowdown else -slowdown}

    def code_layouts(self):
        return self

    def use(self, number):
        self._layout = number
        return number != self._fails_at

    def measure(self, side):
        luck = self._luck.setdefault((self._layout, side), self._dice.gauss(0, 0.015))
        time = math.exp(luck + side * self._slowdown + self._dice.gauss(0, 0.003))
        size = Series(name="size", unit="B", better="lower", value=1000.0 + self._layout * side)
        return Measurement(Outcome.OK, [Series(name="time", unit="s", better="lower", value=time), size])


def relinked(*args):
    policy = Policy(rules=[Rule("size", threshold=0.0, exact=True)])
    report = scheduled(Scheduler([Native(*args)], ["base", "head"], policy, Budget(max_runs=200), args[0]))
    return {row.name: str(row.verdict) for row in report.rows}, " ".join(report.notes)


@pytest.mark.parametrize("seed", range(5))
def test_an_unlucky_layout_is_named_and_does_not_fail(seed):
    verdicts, notes = relinked(seed, 0.0)
    assert verdicts == {"time": "unchanged", "size": "unchanged"}
    assert "Only code layout moved time (+" in notes


def test_a_lucky_layout_does_not_hide_a_slowdown():
    assert [relinked(seed, 0.06)[0]["time"] for seed in range(5)] == ["regressed"] * 5


def test_the_report_says_when_code_cannot_be_relinked():
    assert "could not be relinked" in relinked(1, 0.0, 1)[1]


class Links:
    """Layouts that note which is in place."""

    moves_changed_code, takes_layout_blocks = True, True

    def __init__(self, seconds):
        self.seconds, self.used = seconds, []

    def use(self, number):
        self.used.append(number)
        return True


def blocks_of(links, rounds, *, looks_changed=False):
    """Returns each round's own layout, and those of its block."""
    plan, found = LayoutPlan(links), []
    for number in range(1, rounds + 1):
        plan.lay_out(round_ := Round(links, number, [0, 1], None, print), as_built=False, looks_changed=looks_changed)
        links.used = links.used[-1:]
        for put_in_place in round_.block:
            put_in_place()
        found.append((links.used[0], links.used[1:]))
    return [one for one in found if one[0]]


def test_rounds_cycle_through_whole_blocks_beside_their_own_layouts():
    expected = [(own + 1, list(range(own * 4 % 32 + 1, own * 4 % 32 + 5))) for own in range(10)]
    assert blocks_of(Links(0.1), 10) == expected


def test_the_proof_of_a_change_repeats_no_block():
    assert len({tuple(block) for _, block in blocks_of(Links(0.37), 15, looks_changed=True)}) == 12
    assert not any(block for _, block in blocks_of(Links(0.38), 15, looks_changed=True))


class Noisy(Native):
    """Its layout does nothing, and its runs differ by 20%."""

    def measure(self, side):
        time = math.exp(self._dice.gauss(0, 0.2))
        return Measurement(Outcome.OK, [Series(name="time", unit="s", better="lower", value=time)])


def test_noise_is_seldom_called_layout():
    jobs = (Scheduler([Noisy(seed, 0.0)], ["base", "head"], Policy(), Budget(max_runs=40), seed) for seed in range(200))
    assert sum("Only code layout" in " ".join(scheduled(job).notes) for job in jobs) <= 6


class WithRate(Native):
    def measure(self, side):
        time = super().measure(side).series[0].value
        figures = [("time", "s", "lower", time), ("throughput", "B/s", "higher", 1 / time)]
        series = [Series(name="a", metric=m, unit=unit, better=better, value=v) for m, unit, better, v in figures]
        return Measurement(Outcome.OK, series)


def test_a_case_that_only_layout_moved_is_named_once():
    report = scheduled(Scheduler([WithRate(0, 0.0)], ["base", "head"], Policy(), Budget(max_runs=200), 0))
    assert re.search(r"Only code layout moved a \(\+[\d.]+%\):", " ".join(report.notes))
