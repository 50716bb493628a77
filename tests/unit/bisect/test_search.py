"""The logic of bisect, with seeded noise in place of a machine."""

import math
import random
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from abreast.bisect.result import Trial
from abreast.bisect.search import MOST_COMPARISONS, Search
from abreast.model.report import Verdict


class Stopped(Exception):
    pass


class Simulation:
    """A straight line of commits, named by number. `steps` has the loss that each slower one adds."""

    def __init__(self, steps, *, last=64, noise=0.01, seed=0, broken=(), outliers=0.0, stop_after=None):
        self.steps, self.last, self.noise, self.broken, self.outliers = steps, last, noise, broken, outliers
        self.stop_after = stop_after
        self.random = random.Random(seed)
        self.trials = []

    def path(self, good, bad):
        return [str(number) for number in range(int(good), int(bad) + 1)]

    def branches(self, parent, commit):
        return []

    def compare(self, base, head, least, purpose):
        if len(self.trials) == self.stop_after:
            raise Stopped
        trial = Trial(base=base, head=head, purpose=purpose, verdict=Verdict.NOT_MEASURED)
        self.trials.append(trial)
        trial.failed = {commit: "it does not build" for commit in (base, head) if int(commit) in self.broken}
        if trial.failed:
            return trial
        truth = sum(size for commit, size in self.steps.items() if int(base) < commit <= int(head))
        if purpose == "probe" and self.random.random() < self.outliers:
            truth = sum(self.steps.values()) - truth
        trial.error = self.noise if purpose == "probe" else self.noise / 2
        trial.loss = truth + self.random.gauss(0, trial.error)
        trial.change = math.expm1(trial.loss)
        is_worse = trial.loss >= max(least, 3 * trial.error)
        is_clear = abs(trial.loss) + 2.5 * trial.error < least
        trial.verdict = Verdict.REGRESSED if is_worse else Verdict.UNCHANGED if is_clear else Verdict.INCONCLUSIVE
        return trial

    def search(self):
        size = sum(self.steps.values())
        ends = Trial(base="0", head=str(self.last), purpose="ends", verdict=Verdict.REGRESSED, loss=size)
        ends.error = self.noise / 2
        search = Search(self.compare, self, ends, 0.03)
        with suppress(Stopped):
            search.run()
        return search.losses()


def named(losses):
    return sorted(int(loss.bad) for loss in losses if not loss.doubt)


def covers(losses, commit):
    return any(int(loss.good) < commit <= int(loss.bad) for loss in losses)


@pytest.mark.parametrize("culprit", range(1, 65))
def test_a_quiet_machine_takes_one_comparison_for_each_halving_and_one_for_proof(culprit):
    simulation = Simulation({culprit: 0.08}, noise=0.002)
    assert named(simulation.search()) == [culprit]
    last = simulation.trials[-1]
    assert len(simulation.trials) <= 8
    assert (last.base, last.head, last.purpose) == (str(culprit - 1), str(culprit), "proof")


@pytest.mark.parametrize(("noise", "outliers", "fewest"), [(0.025, 0, 198), (0.01, 0.1, 192)])
def test_noise_and_misleading_probes_are_corrected(noise, outliers, fewest):
    found = [named(Simulation({1 + n % 64: 0.08}, noise=noise, outliers=outliers, seed=n).search()) for n in range(200)]
    assert sum(answer == [1 + n % 64] for n, answer in enumerate(found)) >= fewest
    assert all(answer in ([], [1 + n % 64]) for n, answer in enumerate(found))


def test_too_much_noise_gives_a_range_and_no_wrong_commit():
    results = {n: Simulation({1 + n % 64: 0.08}, noise=0.12, seed=n).search() for n in range(100)}
    assert all(named(losses) in ([], [1 + n % 64]) for n, losses in results.items())
    assert sum(not named(losses) for losses in results.values()) > 50
    assert sum(covers(losses, 1 + n % 64) for n, losses in results.items()) >= 98


@pytest.mark.parametrize(
    "steps", [{10: 0.05, 40: 0.05}, {10: 0.1, 11: 0.04}, {3: 0.04, 64: 0.1}, {9: 0.06, 30: 0.06, 50: 0.06}]
)
def test_several_steps_are_all_found_largest_first(steps):
    for seed in range(20):
        losses = Simulation(steps, seed=seed, noise=0.008).search()
        assert named(losses) == sorted(steps)
        assert steps[int(losses[0].bad)] == max(steps.values())


def test_a_gradual_slowdown_names_no_commit():
    for seed in range(10):
        losses = Simulation(dict.fromkeys(range(20, 36), 0.01), noise=0.003, seed=seed).search()
        assert not named(losses)
        assert losses[0].doubt == "spread"
        assert sum(covers(losses, commit) for commit in range(20, 36)) >= 12


def test_commits_that_do_not_build_are_skipped():
    simulation = Simulation({50: 0.08}, broken=range(15, 45))
    assert named(simulation.search()) == [50]
    assert sum(bool(trial.failed) for trial in simulation.trials) <= 10


def test_a_step_among_commits_that_do_not_build_is_a_range():
    (loss,) = Simulation({31: 0.08}, broken=range(30, 34)).search()
    assert (loss.good, loss.bad, loss.doubt) == ("29", "34", "skipped")


def test_a_search_that_is_stopped_gives_what_remains():
    (loss,) = Simulation({31: 0.08}, stop_after=3).search()
    assert loss.doubt == "stopped"
    assert covers([loss], 31)


@given(
    st.integers(1, 40).flatmap(
        lambda last: st.tuples(st.just(last), st.dictionaries(st.integers(1, last), st.floats(0.04, 2), min_size=1))
    ),
    st.sets(st.integers(1, 39)),
)
def test_any_search_ends_without_naming_a_wrong_commit(history, broken):
    last, steps = history
    simulation = Simulation(steps, last=last, noise=0.002, broken=broken - {last})
    losses = simulation.search()
    assert losses
    assert set(named(losses)) <= steps.keys()
    assert sum(not trial.failed for trial in simulation.trials) < 2 * MOST_COMPARISONS
