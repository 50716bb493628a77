"""How `last:20` fares on seeded histories."""

import numpy as np
import pytest

from abreast.model.report import Verdict
from abreast.model.run import Context, Run, Series
from abreast.model.timeline import Timeline, Trace
from abreast.verdict.decide import decide
from abreast.verdict.methods.history import History, HistoryRule
from abreast.verdict.policy import Policy
from abreast.verdict.samples import Samples

SUITES, SERIES = 60, 20


def regressed(values, better="lower", failed=()):
    """Judge the last column against the others, and return how many series regressed."""
    runs = values.shape[1] - 1
    traces = [
        Trace(str(n), {}, "time", "", better, False, None, own[:-1], failed_gate=set(failed))
        for n, own in enumerate(values)
    ]
    method = History(Timeline("", [Context()] * runs, traces), HistoryRule("last", 20), runs - 1)
    head = Run(series=[Series(name=str(n), better=better, value=float(own[-1])) for n, own in enumerate(values)])
    report = decide(Samples.of_runs(("past", "new"), method.base_for(head), head), method, Policy())
    return sum(row.verdict == Verdict.REGRESSED for row in report.rows)


@pytest.mark.parametrize(("better", "sign"), [("lower", 1), ("higher", -1)])
def test_spikes_that_other_series_have_shown_fail_no_run(better, sign):
    dice, size = np.random.default_rng(1), (SUITES, SERIES, 21)
    suites = np.exp(dice.normal(0, 0.008, size) + sign * 0.25 * (dice.random(size) < 0.025))
    assert sum(bool(regressed(suite, better)) for suite in suites) <= 2
    suites[:5, 0, -2:] *= np.exp(sign * 0.25)
    assert sum(bool(regressed(suite, better)) for suite in suites[:5]) >= 3


@pytest.mark.parametrize("runs", [3, 6])
def test_a_young_history_of_unlike_series_fails_no_run(runs):
    dice = np.random.default_rng(2)
    noise = dice.standard_t(5, (SUITES, SERIES, runs + 1)) * np.geomspace(0.003, 0.06, SERIES)[:, None]
    assert sum(bool(regressed(suite)) for suite in np.exp(noise)) <= 1


def test_a_loss_of_a_tenth_is_caught_in_normal_noise():
    suites = np.exp(np.random.default_rng(3).normal(0, 0.015, (10, SERIES, 21)))
    suites[..., -1] *= 1.1
    assert sum(map(regressed, suites)) >= 0.8 * 10 * SERIES


@pytest.mark.parametrize(("every", "loss"), [(1, 0.006), (2, 0.02), (4, 0.028)])
def test_a_slide_is_no_noise_and_stays_failed(every, loss):
    values = (1 + loss) ** (np.arange(40) // every) * np.exp(np.random.default_rng(4).normal(0, 0.001, 40))
    failed = []
    for night in range(3, 40):
        failed += [night] * regressed(values[None, : night + 1], failed=failed)
    assert failed == list(range(failed[0], 40))
    assert values[failed[0]] < 1.12
