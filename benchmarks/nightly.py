"""How often a nightly gate fails on noise that has no step, and how often it catches a loss of 10%.

python benchmarks/nightly.py NOISE.csv.gz [--trials 1000] [--seed 1] [--only TEXT]

A trial takes 20 series at random and a window of their runs, and judges the next run: once as it is, and once with
every series 10% worse. No series' new value bears on another's verdict, so the share of those caught is the chance of
catching any one.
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
LAST = HistoryRule("last", 20)
# The rule, its threshold, the runs stored, the noise, and which way is better.
ROWS = [
    ("`last-good` at 2%", HistoryRule("last-good"), 0.02, 20, "cloud", "lower"),
    ("`best:20` at 3%", HistoryRule("best", 20), 0.03, 20, "cloud", "lower"),
    ("`last:20 --sigmas 3`", HistoryRule("last", 20, 3.0), 0.03, 20, "cloud", "lower"),
    *(
        (f"`last:20`, {stored} runs stored, {better} is better", LAST, 0.03, stored, "cloud", better)
        for better in ("lower", "higher")
        for stored in (5, 20, 100)
    ),
    *(
        (f"`last:20`, 20 runs stored, {kind}", LAST, 0.03, 20, kind, "lower")
        for kind in ("normal noise of 2%", "t noise of 1% (3 degrees)", "1 value in 50 is 15% high")
    ),
]


def synthetic(dice: np.random.Generator) -> dict[str, np.ndarray]:
    size = (200, 1000)
    return {
        "normal noise of 2%": np.exp(dice.normal(0, 0.02, size)),
        "t noise of 1% (3 degrees)": np.exp(0.01 * dice.standard_t(3, size)),
        "1 value in 50 is 15% high": np.exp(dice.normal(0, 0.01, size)) * (1 + 0.15 * (dice.random(size) < 0.02)),
    }


def history_of(past: np.ndarray, rule: HistoryRule, better: str) -> History:
    traces = [Trace(str(place), {}, "time", "", better, False, None, values) for place, values in enumerate(past)]
    return History(Timeline("", [Context()] * past.shape[1], traces), rule, past.shape[1] - 1)


def regressions(method: History, new: np.ndarray, threshold: float, better: str) -> int:
    head = Run(series=[Series(name=str(place), better=better, value=value) for place, value in enumerate(new.tolist())])
    report = decide(Samples.of_runs(("past", "new"), method.base_for(head), head), method, Policy(threshold))
    return sum(row.verdict == Verdict.REGRESSED for row in report.rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("noise")
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", default="", help="The rows whose names hold this text.")
    given = parser.parse_args()
    by_name = defaultdict(list)
    with gzip.open(given.noise, "rt") as file:
        for row in csv.DictReader(file):
            by_name[row["series"]].append(float(row["value"]))
    noises = {"cloud": np.array(list(by_name.values())), **synthetic(np.random.default_rng(given.seed))}
    print("| Rule | Harmless runs that fail | Catches +10% |\n|---|--:|--:|")
    for name, rule, threshold, stored, kind, better in (row for row in ROWS if given.only in row[0]):
        dice, noise, loss = np.random.default_rng(given.seed), noises[kind], 1.1 if better == "lower" else 1 / 1.1
        failures = caught = 0
        for _ in range(given.trials):
            suite, now = noise[dice.choice(len(noise), SUITE, replace=False)], dice.integers(100, noise.shape[1])
            method = history_of(suite[:, now - stored : now], rule, better)
            failures += bool(regressions(method, suite[:, now], threshold, better))
            caught += regressions(method, suite[:, now] * loss, threshold, better)
        print(f"| {name} | {failures / given.trials:.1%} | {caught / given.trials / SUITE:.1%} |", flush=True)


if __name__ == "__main__":
    main()
