"""What a report shows first, what it says once, and what it advises."""

import math
import random

import pytest
from msgspec.structs import replace

from abreast.model.diagnostics import note
from abreast.model.numbers import duration
from abreast.model.report import Failure, Geomean, Report, Row, Sampling, Side, Verdict
from abreast.report.findings import Findings
from abreast.report.html.page import report_html
from abreast.report.markdown import markdown
from abreast.report.sizes import sweeps
from abreast.report.summary import headline
from abreast.report.undecided import undecided_line
from abreast.verdict.decide import concluded


def row(name, change=0.0, metric="time", unit="s", base=1.0, error=0.01, **fields):
    is_rate = unit.endswith("/s")
    is_worse = change < -0.03 if is_rate else change > 0.03
    verdict = Verdict.REGRESSED if is_worse else Verdict.IMPROVED if abs(change) > 0.03 else Verdict.UNCHANGED
    figures = {"base": base, "head": base * (1 + change), "change": change, "threshold": 0.03}
    figures["interval"] = tuple((1 + change) * math.exp(end) - 1 for end in (-error, error))
    own = {"verdict": verdict, "fails": is_worse, "better": "higher" if is_rate else "lower"}
    return Row(name=name, metric=metric, unit=unit, side="head", **(figures | own | fields))


def report_of(rows, **fields):
    return concluded(Report(passed=True, sides=[Side(name="base"), Side(name="head")], rows=rows, **fields))


def unfolded(report):
    return [line for line in markdown(report).partition("<details")[0].splitlines() if line.startswith("| `")]


def test_one_slowdown_is_one_finding():
    rows = [row("BM_a", -0.29, "items_per_second", "1/s"), row("BM_a", 0.41, "cpu_time"), row("BM_a", 0.4)]
    report = report_of(rows)
    assert headline(report, str) == "Failed: BM_a is 40.0% slower."
    (line,) = unfolded(report)
    assert line.endswith("**regressed**; cpu&#95;time +41.0%, items&#95;per&#95;second -29.0% |")


@pytest.mark.parametrize("other", [(3.0, "cpu_time", "s"), (0.4, "allocated", "B"), (0.4, "p99", "s")])
def test_another_loss_in_the_same_case_is_a_finding_of_its_own(other):
    assert len(unfolded(report_of([row("a", 0.4), row("a", *other)]))) == 2


@pytest.mark.parametrize(("gates", "findings"), [(False, 1), (True, 2)])
def test_an_inconclusive_rate_that_is_a_little_wider_than_its_time_counts_only_if_it_gates(gates, findings):
    time = replace(row("a", error=0.04), verdict=Verdict.INCONCLUSIVE, gates=True)
    rate = replace(row("a", 0.0, "throughput", "B/s", error=0.042), verdict=Verdict.INCONCLUSIVE, gates=gates)
    assert rate.worst_case > time.worst_case
    assert len(Findings(report_of([time, rate])).primary) == findings


def test_timings_are_listed_and_nothing_against_nothing_is_not():
    times = [row(f"BenchmarkN{n}-8", verdict=Verdict.INCONCLUSIVE, error=0.1 + n / 100) for n in range(5)]
    zeros = [row(one.name, 0, metric, "B", base=0.0) for one in times for metric in ("allocated", "allocations")]
    mean = Geomean(side="head", series=5, change=-0.09, interval=(-0.3, 0.2))
    report = report_of(zeros + times, geomeans=[mean])
    assert [line.split("`")[1] for line in unfolded(report)] == [f"BenchmarkN{n}" for n in (4, 3, 2, 1, 0)]
    assert "Geometric mean of 5 series: no clear change (-30.0% to +20.0%)." in markdown(report)


def test_what_holds_for_39_rows_is_said_once():
    names = [f"case{n}" for n in range(39)]
    rows = [row(name, 0.2, reason=f"accept it with `abreast accept {name} --reason intended`") for name in names]
    notes = [note("harness", f"{name} is judged by its own figures.") for name in names]
    failures = [Failure(benchmark=name, side="head", outcome="error", message="died", log="boom") for name in names]
    text = markdown(report_of(rows, diagnostics=notes, failures=failures))
    assert [text.count(part) for part in ("accept it", "own figures", "boom", "(1) |")] == [1, 1, 1, 39]
    assert "39 rows, such as case0: accept it with `abreast accept case0 --reason intended`" in text
    assert "case0 (like case1, case2 and 36 more) is judged" in text


@pytest.mark.parametrize(
    ("seconds", "advice"),
    [
        (0.01, "(about --budget 3s) or a quieter machine should settle it"),
        (20, "(about --budget 30m) should halve the uncertainty"),
        (300, "Use a quieter machine or a steadier benchmark, or give a a threshold of 10%"),
    ],
)
def test_advice_is_practical(seconds, advice):
    open_ = row("a", verdict=Verdict.INCONCLUSIVE, error=0.09, benchmark="a", pairs=10, pairs_to_settle=100)
    times = {"seconds": 20 * seconds, "seconds_per_run": {"a": seconds}}
    sampling = Sampling(seed=1, alpha=0.01, confidence=0.95, ended="budget", runs=20, **times)
    assert advice in undecided_line(Findings(report_of([open_], sampling=sampling)), str)


def test_lengths_of_time():
    texts = ["0.5 s", "90 s", "2 min", "2 min 30 s", "11 min", "90 min", "2 h 30 min"]
    assert [duration(seconds) for seconds in (0.5, 90, 119.7, 150, 660, 5400, 9000)] == texts


def over_sizes(base, head, name="sort/{}", error=0.02):
    sizes = [10, 100, 1000, 10_000, 100_000]
    return report_of([row(name.format(n), head(n) / base(n) - 1, base=base(n), error=error) for n in sizes])


@pytest.mark.parametrize("name", ["sort/{}", "BenchmarkSort/n={}-8", "t.py::test_sha256[{}-fast]"])
def test_a_change_of_growth_is_said_and_plotted(name):
    report = over_sizes(lambda n: n, lambda n: n + n * n / 10, name)
    assert "now grows as n^2.0, and no longer as n^1.0 (n from 1,000 to 100,000)." in markdown(report)
    assert report_html(report).count("<title>n = ") == 10


@pytest.mark.parametrize(
    ("base", "head"),
    [
        (lambda n: n, lambda n: 3 * n),
        (lambda n: n + 1000, lambda n: 5 * n + 1000),  # A factor, beside a fixed cost.
        (lambda n: n, lambda n: n + 50_000),
    ],
)
def test_a_factor_or_a_fixed_cost_is_no_change_of_growth(base, head):
    (sweep,) = sweeps(Findings(over_sizes(base, head)))
    assert not sweep.has_changed


def test_noise_is_no_change_of_growth_and_an_index_is_no_size():
    (sweep,) = sweeps(Findings(over_sizes(lambda n: n, lambda n: n**1.4, error=0.8)))
    assert not sweep.has_changed
    dice = random.Random(1)
    assert sweeps(Findings(report_of([row(f"query/{n}", base=dice.uniform(1, 99)) for n in range(1, 23)]))) == []


def test_a_crash_shows_the_part_of_its_log_that_has_the_cause():
    log = "\n".join(["goos: linux", "panic: index out of range", *(f"frame {n}" for n in range(22))])
    broken = replace(row("a", benchmark="a"), verdict=Verdict.BROKEN, fails=True, head=None, change=None)
    failure = Failure(benchmark="a", side="head", outcome="error", message="exited with 2", log=log)
    first, _, folded = markdown(report_of([broken], failures=[failure])).partition("<details")
    assert ("panic: index" in first, "frame 21" in first, "frame 21" in folded) == (True, False, True)
