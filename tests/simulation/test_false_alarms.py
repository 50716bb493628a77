"""The promise that at most 1% of harmless changes fail, over a whole suite and with the default alpha."""

import math
import random

from samplers import on_machine

import abreast

SUITES, BENCHMARKS = 300, 10


def machine(dice):
    """Return one sampler for both sides: 5% noise, drift, spikes and a second speed that comes and goes."""
    state = {"level": 0.0, "speed": 1.0}

    def sample():
        state["level"] += dice.gauss(0, 0.01)
        if dice.random() < 0.1:
            state["speed"] = dice.choice([1.0, 1.3])
        return state["speed"] * math.exp(state["level"] + dice.gauss(0, 0.05)) * dice.paretovariate(30)

    return sample


def fails(seed, slowdown=0.0):
    sample = machine(random.Random(seed))
    suite = {f"b{n}": (sample, sample) for n in range(BENCHMARKS)} | {"b0": (sample, lambda: sample() * (1 + slowdown))}
    return abreast.compare(suite, seed=seed, max_runs=20 * BENCHMARKS).exit_code == 1


def test_at_most_one_harmless_suite_in_a_hundred_fails():
    assert sum(map(fails, range(SUITES))) <= SUITES // 100


def test_the_same_suites_can_fail():
    assert sum(fails(seed, slowdown=0.3) for seed in range(20)) >= 18


def test_stopping_early_keeps_false_alarms_below_alpha():
    """With no threshold to hide behind, and an alpha large enough to count against."""
    rng = random.Random(1)
    speeds = iter(lambda: rng.choice([1, 1.3]) * rng.paretovariate(20), None)
    settings = {"threshold": 0, "max_runs": 200, "gate": abreast.Gate(alpha=0.1)}
    failures = sum(
        not abreast.compare({name: on_machine(speeds) for name in "ab"}, seed=seed, **settings).passed
        for seed in range(200)
    )
    assert 0 < failures <= 20
