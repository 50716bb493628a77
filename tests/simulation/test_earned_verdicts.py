"""Seeded trials of what a verdict may claim, with default settings."""

import random
from collections import Counter

import pytest

import abreast


def trials(sides_for, count=100, **settings):
    """Return how often each exit code and each verdict of the series `a` came."""
    reports = [abreast.compare({"a": sides_for(random.Random(n))}, seed=n, unit="s", **settings) for n in range(count)]
    rows = [row for report in reports for row in report.rows if row.name == "a"]
    return Counter([report.exit_code for report in reports] + [str(row.verdict) for row in rows])


def timed(dice, factor=1.0, noise=0.004):
    return factor * dice.lognormvariate(0, noise)


def crashing(dice, rate):
    return lambda: 1 / 0 if dice.random() < rate else timed(dice)


def dropping(dice, rate):
    return lambda: {"other": timed(dice)} | ({} if dice.random() < rate else {"a": timed(dice)})


def hanging(dice, rate):
    def run():
        if dice.random() < rate:
            raise TimeoutError
        return timed(dice)

    return run


@pytest.mark.parametrize("side", [crashing, dropping, hanging])
def test_a_head_that_fails_on_three_runs_in_ten_fails_the_gate(side):
    assert trials(lambda dice: (side(dice, 0), side(dice, 0.3)))[1] >= 95


@pytest.mark.parametrize("side", [crashing, dropping])
@pytest.mark.parametrize("rate", [0.1, 0.3, 0.5])
def test_equal_flakiness_is_not_charged_to_head(side, rate):
    assert trials(lambda dice: (side(dice, rate), side(dice, rate)))[1] <= 2


def test_a_head_that_is_far_flakier_than_a_flaky_base_fails():
    assert trials(lambda dice: (crashing(dice, 0.05), crashing(dice, 0.5)), 40)["broken"] >= 38


@pytest.mark.parametrize("pairs", [3, 6])
def test_a_slowdown_of_half_seldom_passes_however_few_the_pairs(pairs):
    found = trials(lambda dice: (lambda: timed(dice, 1, 0.2), lambda: timed(dice, 1.5, 0.2)), 200, max_runs=2 * pairs)
    assert found[0] <= 14


def test_a_slowdown_of_some_runs_is_judged_by_the_mean():
    found = trials(lambda dice: (lambda: timed(dice), lambda: timed(dice, 3 if dice.random() < 0.3 else 1)), 40)
    assert found["regressed"] >= 36


def test_spikes_on_both_sides_neither_fail_nor_withhold_the_verdict():
    assert trials(lambda dice: (lambda: timed(dice, 20 if dice.random() < 0.05 else 1),) * 2, 30)[0] >= 29


@pytest.mark.parametrize(
    ("after_head", "right", "wrong"), [(1.1, "regressed", "improved"), (0.9, "improved", "regressed")]
)
def test_one_runs_effect_on_the_next_does_not_turn_the_verdict_round(after_head, right, wrong):
    def sides(dice):
        factors = [1.0]

        def run(effect):
            factors.append(effect)
            return timed(dice, factors[-2])

        return lambda: run(1.0), lambda: run(after_head)

    found = trials(sides, 40)
    assert (found[right] >= 37, found[wrong]) == (True, 0)


def test_a_head_with_two_speeds_is_not_given_the_wrong_sign():
    found = trials(lambda dice: (lambda: timed(dice), lambda: timed(dice, 0.9 if dice.random() < 0.8 else 1.2)))
    assert found["regressed"] <= 1


def test_three_pairs_on_a_machine_with_two_speeds_pass():
    assert trials(lambda dice: (lambda: timed(dice, dice.choice([1, 1.4])),) * 2, 400, max_runs=6)[0] >= 396
