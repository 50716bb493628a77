"""How often a nightly gate fails on cloud noise that has no step, and how often it catches +10%.

python benchmarks/nightly.py NOISE.csv.gz [--trials 1000]

A trial takes 20 series at random and a window of their runs, and judges the next run: once as it is, and once with
every series 10% worse. Series are judged apart, so the share of those caught is the chance of catching any one.
"""

import argparse
import csv
import gzip
from collections import defaultdict

import numpy as np

from abreast.model.report import Verdict
from abreast.model.run import Context, Run, Series
from abreast.model.timeline import Timeline, Trace
from abreast.verdict.decide import decide
from abreast.verdict.methods.history import History, HistoryRule
from abreast.verdict.policy import Policy
from abreast.verdict.samples import Samples

SUITE = 20
RULES = [
    ("2% against the last run", HistoryRule("last-good"), 0.02, 1, "lower"),
    ("`best:20` at 3%", HistoryRule("best", 20), 0.03, 20, "lower"),
    ("`last:20 --sigmas 3`", HistoryRule("last", 20, 3.0), 0.03, 20, "lower"),
    ("`last:20`, with 20 runs stored", HistoryRule("last", 20), 0.03, 20, "lower"),
    ("`last:20`, with 100 runs stored", HistoryRule("last", 20), 0.03, 100, "lower"),
    ("`last:20`, with 100 runs stored, if higher were better", HistoryRule("last", 20), 0.03, 100, "higher"),
]


def regressions(past: np.ndarray, new: np.ndarray, rule: HistoryRule, threshold: float, better: str) -> int:
    traces = [Trace(str(place), {}, "time", "", better, False, None, values) for place, values in enumerate(past)]
    runs = past.shape[1]
    method = History(Timeline("", [Context()] * runs, traces), rule, runs - 1)
    head = Run(series=[Series(name=str(place), better=better, value=value) for place, value in enumerate(new.tolist())])
    report = decide(Samples.of_runs(("past", "new"), method.base_for(head), head), method, Policy(threshold))
    return sum(row.verdict == Verdict.REGRESSED for row in report.rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("noise")
    parser.add_argument("--trials", type=int, default=1000)
    given = parser.parse_args()
    by_name = defaultdict(list)
    with gzip.open(given.noise, "rt") as file:
        for row in csv.DictReader(file):
            by_name[row["series"]].append(float(row["value"]))
    noise = np.array(list(by_name.values()))
    print("| Rule | Harmless runs that fail | Catches +10% |\n|---|--:|--:|")
    for name, rule, threshold, stored, better in RULES:
        dice = np.random.default_rng(1)
        failures = caught = 0
        for _ in range(given.trials):
            suite, now = noise[dice.choice(len(noise), SUITE, replace=False)], dice.integers(100, noise.shape[1])
            past, new = suite[:, now - stored : now], suite[:, now]
            failures += bool(regressions(past, new, rule, threshold, better))
            caught += regressions(past, new * (1.1 if better == "lower" else 1 / 1.1), rule, threshold, better)
        print(f"| {name} | {failures / given.trials:.1%} | {caught / given.trials / SUITE:.1%} |", flush=True)


if __name__ == "__main__":
    main()
