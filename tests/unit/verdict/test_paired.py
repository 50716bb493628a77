"""`abreast.compare`: verdicts, the schedule and the gate."""

import math
import random
from collections import Counter
from itertools import count, cycle

import pytest
from hypothesis import given
from hypothesis import strategies as st
from samplers import listed, noisy, on_machine, rows, steady, verdicts

import abreast
from abreast import Gate, Rule
from abreast.report.markdown import markdown


def crash():
    raise RuntimeError("boom")


def test_the_three_plain_verdicts():
    suite = {"slow": noisy(0.1, 0.01, 1), "fast": noisy(-0.1, 0.01, 2), "same": noisy(0, 0.005, 3)}
    report = abreast.compare(suite, seed=1)
    assert verdicts(report) == {"slow": "regressed", "fast": "improved", "same": "unchanged"}
    assert [row.name for row in report.rows] == ["slow", "fast", "same"]
    assert (report.passed, report.exit_code, report.sampling.ended) == (False, 1, "decided")
    slow, _, same = report.rows
    assert slow.change == pytest.approx(slow.head / slow.base - 1)
    assert 0 < slow.interval[0] < 0.1 < slow.interval[1]
    assert -0.03 < same.interval[0] < same.interval[1] < 0.03


def test_higher_can_be_better_and_change_keeps_its_sign():
    report = abreast.compare({"down": steady(100, 80), "up": steady(100, 120)}, unit="GB/s", seed=1)
    assert verdicts(report) == {"down": "regressed", "up": "improved"}
    assert (report.rows[0].change, report.rows[0].base, report.rows[0].unit) == (-0.2, 100e9, "B/s")


@pytest.mark.parametrize(("head", "verdict"), [(102, "unchanged"), (103, "regressed"), (97, "improved")])
def test_the_threshold_itself_counts(head, verdict):
    assert verdicts(abreast.compare({"a": steady(100, head)}, seed=1)) == {"a": verdict}


def test_the_same_seed_and_samples_give_the_same_report():
    def run(seed):
        return abreast.compare({f"b{n}": noisy(0.02 * n, 0.05, n) for n in range(5)}, seed=seed, max_runs=300).to_json()

    assert run(7) == run(7)
    assert run(7) != run(8)


@given(st.integers(1, 60), st.integers(0, 100))
def test_max_runs_is_never_passed_even_by_failures(limit, seed):
    calls, rng = count(), random.Random(seed)

    def sample():
        next(calls)
        return crash() if rng.random() < 0.2 else rng.uniform(1, 2)

    report = abreast.compare(dict.fromkeys("abc", (sample, sample, sample)), max_runs=limit, seed=seed)
    assert next(calls) == report.sampling.runs == len(report.order) <= limit


@given(st.lists(st.floats(), min_size=1, max_size=6), st.lists(st.floats(), min_size=1, max_size=6))
def test_any_numbers_give_a_report_that_renders(base, head):
    report = abreast.compare({"a": listed(base, head), "b": steady(1, 1)}, max_runs=50, seed=1, gate=Gate(geomean=0.01))
    figures = [x for row in report.rows for x in (row.base, row.head, row.change, *(row.interval or ()))]
    assert all(x is None or math.isfinite(x) for x in figures)
    assert markdown(report, "all").startswith("### ")


def test_runs_go_to_the_suspect():
    suite = {f"calm{n}": noisy(0, 0.08, n) for n in range(9)} | {"suspect": noisy(0.12, 0.08, 99)}
    report = abreast.compare(suite, max_runs=300, seed=1)
    assert verdicts(report)["suspect"] == "regressed"
    assert Counter(turn.benchmark for turn in report.order).most_common(1)[0][0] == "suspect"


def test_one_lucky_pair_does_not_hide_a_regression():
    head = iter([0.5] + [1.2] * 100).__next__
    suite = {"unlucky": (lambda: 1.0, head)} | {f"b{n}": noisy(0, 0.1, n) for n in range(5)}
    assert verdicts(abreast.compare(suite, max_runs=150, seed=1))["unlucky"] == "regressed"


@pytest.mark.parametrize("seed", range(12))
def test_three_pairs_catch_what_is_plainly_worse(seed):
    report = abreast.compare({"slow": noisy(1.5, 0.015, seed)}, max_runs=6, seed=seed)
    (row,) = report.rows
    assert (row.verdict, row.evidence, row.pairs, report.passed) == ("regressed", "thin", 3, False)
    assert "thinner" in markdown(report)


@pytest.mark.parametrize("runs", [6, 8, 100])
def test_the_price_of_going_second_is_no_regression(runs):
    for seed in range(30):
        assert abreast.compare({"a": on_machine(cycle([1, 1.08]))}, max_runs=runs, seed=seed).passed


def test_the_price_of_going_second_hides_no_regression():
    found = {verdicts(abreast.compare({"a": on_machine(cycle([1, 1.08]), 0.08)}, seed=n))["a"] for n in range(30)}
    assert found == {"regressed"}


def test_each_of_many_series_gets_its_own_verdict():
    base = {f"s{n}": 1.0 for n in range(200)}
    report = abreast.compare({"suite": steady(base, base | {"s7": 1.1, "s9": 0.5})}, seed=1)
    assert Counter(verdicts(report).values()) == {"unchanged": 198, "regressed": 1, "improved": 1}
    assert report.rows[0].name == "s7"


def test_series_of_one_name_from_two_benchmarks_stay_apart():
    report = abreast.compare({"a": steady({"total": 1}, {"total": 2}), "b": steady({"total": 5}, {"total": 5})}, seed=1)
    assert [(row.params, row.verdict) for row in report.rows] == [
        ({"benchmark": "a"}, "regressed"),
        ({"benchmark": "b"}, "unchanged"),
    ]


def test_several_heads_are_judged_apart_and_a_decided_one_rests():
    report = abreast.compare(
        {"a": (lambda: 1, lambda: 1, cycle([1.2, 0.9, 1.4]).__next__)}, sides=["main", "x", "y"], seed=1
    )
    assert {row.side: row.verdict for row in report.rows} == {"x": "unchanged", "y": "regressed"}
    runs = Counter(turn.side for turn in report.order)
    assert runs["x"] < runs["y"] == runs["main"]


@pytest.mark.parametrize(
    ("sides", "verdict", "code"),
    [
        ((lambda: 1, crash), "broken", 1),
        ((lambda: 1, lambda: None), "broken", 1),
        ((lambda: 1, lambda: math.nan), "broken", 1),
        ((lambda: 1, lambda: math.inf), "broken", 1),
        ((crash, crash), "still-broken", 0),
        ((crash, lambda: 1), "fixed", 0),
    ],
)
def test_failures_beside_a_benchmark_that_works(sides, verdict, code):
    report = abreast.compare({"bad": sides, "good": steady(1, 1)}, seed=1)
    assert (verdicts(report), report.exit_code) == ({"bad": verdict, "good": "unchanged"}, code)


@pytest.mark.parametrize("sides", [(crash, crash), (crash, lambda: 1)])
def test_nothing_compared_is_no_pass(sides):
    report = abreast.compare({"bad": sides}, seed=1)
    assert (report.passed, report.exit_code) == (False, 3)
    assert "No series had a number on both" in report.problems[0]


def test_a_benchmark_that_the_budget_never_reached_is_no_pass():
    report = abreast.compare({"a": steady(1, 1), "b": steady(1, 1)}, max_runs=2, seed=1)
    assert (verdicts(report), report.exit_code) == ({"a": "inconclusive", "b": "not-measured"}, 3)


def test_too_few_pairs_are_no_pass_for_what_looks_far_worse():
    assert [abreast.compare({"a": steady(1, head)}, max_runs=4, seed=1).exit_code for head in (1.1, 30)] == [0, 3]


def test_a_head_that_starts_to_fail_late_is_broken():
    report = abreast.compare({"a": (lambda: 1.0, iter([1.0, 1.0]).__next__)}, seed=1)
    assert verdicts(report) == {"a": "broken"}


def test_a_base_that_starts_to_fail_late_hides_no_regression():
    report = abreast.compare({"a": (iter([1.0] * 4).__next__, lambda: 2.0)}, seed=1)
    assert verdicts(report) == {"a": "regressed"}


def test_flakiness_on_both_sides_is_not_charged_to_head():
    report = abreast.compare({"a": listed([None, 1, 1, 1, 1, 1], [1, 1, None, None, 1, 1, 1])}, seed=1)
    assert verdicts(report) == {"a": "unchanged"}
    assert [failure.flaky for failure in report.failures] == [True, True]


def test_a_series_that_head_drops_once_is_flaky_not_removed():
    whole = {"x": 1, "y": 1}
    report = abreast.compare({"s": listed([whole], [{"x": 1}] + [whole] * 50)}, seed=1)
    assert verdicts(report) == {"x": "unchanged", "y": "unchanged"}
    assert "flaky" in report.warnings[0]


@pytest.mark.parametrize(
    ("gate", "passed"),
    [(Gate(), False), (Gate(accept_removed=["y*"]), True), (Gate(fail_on_removed=False), True)],
)
def test_a_removed_series_fails_unless_accepted(gate, passed):
    report = abreast.compare({"s": steady({"x": 1, "y": 1}, {"x": 1})}, seed=1, gate=gate)
    assert (verdicts(report)["y"], report.passed) == ("removed", passed)


@pytest.mark.parametrize(("slow", "passed"), [(1, True), (2, False)])
def test_failing_only_from_n_regressions(slow, passed):
    suite = {f"b{n}": steady(1, 2 if n < slow else 1) for n in range(3)}
    report = abreast.compare(suite, seed=1, gate=Gate(min_regressions=2))
    assert (report.rows[0].verdict, report.passed) == ("regressed", passed)


def test_a_broken_benchmark_fails_whatever_the_count():
    assert not abreast.compare({"a": (lambda: 1, crash)}, seed=1, gate=Gate(min_regressions=5)).passed


@pytest.mark.parametrize("settings", [{"gate": Gate(enabled=False)}, {"rules": [Rule("slow", gate=False)]}])
def test_reported_but_not_gating(settings):
    report = abreast.compare({"slow": steady(1, 2), "same": steady(1, 1)}, seed=1, **settings)
    assert (report.rows[0].verdict, report.rows[0].gates, report.passed) == ("regressed", False, True)


def test_inconclusive_fails_only_if_asked():
    def run(gate):
        return abreast.compare({"a": noisy(0, 0.3, 1)}, max_runs=10, seed=1, gate=gate).exit_code

    assert (run(Gate()), run(Gate(fail_on_inconclusive=True))) == (0, 1)


@pytest.mark.parametrize(("change", "verdict"), [(0.02, "regressed"), (0.0, "unchanged")])
def test_the_geometric_mean_catches_what_no_row_does(change, verdict):
    suite = {f"b{n}": noisy(change, 0.01, n) for n in range(8)}
    report = abreast.compare(suite, threshold=0.05, seed=1, gate=Gate(geomean=0.01))
    assert set(verdicts(report).values()) == {"unchanged"}
    assert (report.geomeans[0].verdict, report.passed) == (verdict, verdict == "unchanged")
    assert report.geomeans[0].change == pytest.approx(change, abs=0.005)


def test_the_geometric_mean_turns_every_series_to_one_direction():
    rules = [Rule("rate", better="higher")]
    report = abreast.compare({"time": steady(1, 2), "rate": steady(2, 1)}, rules=rules, seed=1)
    assert report.geomeans[0].change == pytest.approx(1.0)


def test_a_change_must_pass_the_absolute_limit_too():
    suite = {"tiny": steady(1, 1.5), "large": steady(100, 110), "zero": steady(0, 1)}
    report = abreast.compare(suite, unit="B", rules=[Rule(absolute="2B")], seed=1)
    assert verdicts(report) == {"tiny": "unchanged", "large": "regressed", "zero": "unchanged"}
    assert rows(report)["tiny"].threshold == 2.0


def test_an_absolute_limit_in_the_wrong_unit_draws_a_warning():
    report = abreast.compare({"a": steady(1, 2)}, unit="B", rules=[Rule(absolute="5s")], seed=1)
    assert not report.passed
    assert "absolute" in report.warnings[0]


def test_an_exact_series_needs_one_pair():
    report = abreast.compare({"size": steady(100, 110), "count": steady(7, 7)}, rules=[Rule(exact=True)], seed=1)
    assert (verdicts(report), report.sampling.runs) == ({"size": "regressed", "count": "unchanged"}, 4)


def test_no_time_at_all_is_not_unchanged():
    assert verdicts(abreast.compare({"a": steady(0, 0)}, unit="s", seed=1)) == {"a": "inconclusive"}


@pytest.mark.parametrize(
    ("suite", "settings"),
    [
        ({}, {}),
        ({"a": (1, 2)}, {}),
        ({"a": steady(1)}, {}),
        ({"a": steady(1, 1), "b": steady(1, 1, 1)}, {}),
        ({"a": steady(1, 1)}, {"threshold": -0.1}),
        ({"a": steady(1, 1)}, {"threshold": math.nan}),
        ({"a": steady(1, 1)}, {"threshold": 3}),
        ({"a": steady(1, 1)}, {"rules": [{"match": "a"}]}),
        ({"a": steady(1, 1)}, {"gate": {"geomean": 0.1}}),
        ({"a": steady(1, 1)}, {"seed": "x"}),
        ({"a": steady(1, 1)}, {"max_runs": 0}),
        ({"a": steady(1, 1)}, {"better": "faster"}),
    ],
)
def test_bad_arguments_are_refused(suite, settings):
    with pytest.raises(abreast.InputError):
        abreast.compare(suite, **settings)
