"""What a pass needs, and what may not leave the gate."""

from itertools import cycle

import pytest
from judging import judge_runs
from results import read
from samplers import listed, noisy, steady

import abreast
from abreast import Gate, Rule
from abreast.model.run import Run, Series
from abreast.report.summary import headline
from abreast.verdict.policy import Policy

DEFAULTS = Policy(threshold_was_given=False)


def checked(base, head, policy=DEFAULTS, **keys):
    return judge_runs([Run(series=read(text, **keys)) for text in (base, head)], ("old", "new"), policy)


def test_a_pass_says_how_much_could_hide_and_a_key_tightens_that():
    passed, refused = (
        abreast.compare({"a": noisy(0, 0.1, 1)}, max_runs=20, seed=1, gate=gate)
        for gate in (Gate(), Gate(rule_out=0.05))
    )
    assert f"a slowdown of up to {passed.rows[0].could_hide:.1%} could hide" in headline(passed, str)
    assert (passed.exit_code, refused.exit_code, headline(refused, str)[:10]) == (0, 3, "No verdict")
    assert refused.problems == ["A slowdown of 5% is not ruled out in a. Take more samples."]


@pytest.mark.parametrize(("worst", "code"), [(70, 0), (60, 3)])
def test_a_rate_is_half_as_slow_again_when_it_falls_by_a_third(worst, code):
    report = abreast.compare({"a": listed([100], [100, worst, 140])}, unit="ops/s", max_runs=6, seed=1)
    assert report.exit_code == code


def test_a_series_with_a_wider_threshold_need_only_rule_that_out():
    suite = {"a": listed([100], [100, 170, 80])}
    assert [abreast.compare(suite, threshold=one, max_runs=6, seed=1).exit_code for one in (0.03, 1.0)] == [3, 0]


def test_counts_of_zero_do_not_withhold_the_verdict():
    assert abreast.compare({"a": steady(0, 0)}, unit="allocs", max_runs=6, seed=1).passed


def test_a_job_in_which_nothing_can_gate_has_no_verdict_unless_it_only_reports():
    settings = [{"rules": [Rule(gate=False)]}, {"gate": Gate(enabled=False)}]
    assert [abreast.compare({"a": steady(1, 9)}, seed=1, **one).exit_code for one in settings] == [3, 0]
    assert checked('{"name": "a", "value": 10}', '{"name": "a", "value": 90}').exit_code == 3


@pytest.mark.parametrize("change", ['"value": 50, "unit": "MB"', '"value": 99, "unit": "ms", "better": "higher"'])
def test_a_series_that_changes_its_unit_or_direction_fails_as_a_removed_one_does(change):
    other = '\n{"name": "b", "value": 10, "unit": "ms"}'
    sides = '{"name": "a", "value": 10, "unit": "ms"}' + other, f'{{"name": "a", {change}}}' + other
    assert headline(checked(*sides), str).startswith("Failed: a can no longer be compared")
    assert checked(*sides, Policy(gate=Gate(accept_removed=["a"]))).passed


def test_two_failures_of_head_alone_are_no_pass_when_the_budget_ends_there():
    report = abreast.compare({"a": listed([1], [1, None, 1, None, 1, 1])}, max_runs=12, seed=1)
    assert (report.exit_code, "in 2 of 6 runs, against 0 on base" in report.problems[0]) == (3, True)


@pytest.mark.parametrize(
    ("figure", "verdict", "code"),
    [("0.01", "inconclusive", 3), ("0.10", "inconclusive", 0), ("0.1000", "unchanged", 0), ("250", "unchanged", 0)],
)
def test_printed_digits_limit_what_is_ruled_out(figure, verdict, code):
    report = checked(f"{figure} s", f"{figure} s", Policy(), regex=r"(?P<value>\S+) (?P<unit>s)")
    assert (report.rows[0].verdict, report.exit_code) == (verdict, code)


def test_a_timers_tick_limits_what_is_ruled_out_unless_noise_spans_it():
    def verdict(*readings):
        sides = [cycle(readings).__next__ for _ in range(2)]
        return abreast.compare({"a": sides}, unit="s", seed=1).rows[0].verdict

    assert verdict(1.01 - 1.0, 2.01 - 2.0) == verdict(0.02) == "inconclusive"
    assert verdict(0.01, 0.02, 0.03) == verdict(0.0123) == "unchanged"


def test_whole_counts_are_exact():
    line = '{"name": "a", "value": 1, "unit": "allocs"}'
    assert checked(line, line).rows[0].verdict == "unchanged"


@pytest.mark.parametrize(("speed", "failing"), [(500, 1), (250, 2)])
def test_a_rate_counts_only_if_its_time_does_not_explain_it(speed, failing):
    report = checked("BenchmarkA 9 1000 ns/op 1000 MB/s", f"BenchmarkA 9 2000 ns/op {speed} MB/s")
    assert (sum(row.fails for row in report.rows), report.geomeans[0].series) == (failing, failing)


@pytest.mark.parametrize(
    ("unit", "head", "policy", "code"),
    [("ms", 110, DEFAULTS, 0), ("ms", 130, DEFAULTS, 1), ("ms", 110, Policy(), 1), ("B", 110, DEFAULTS, 1)],
)
def test_one_process_a_side_fails_only_past_what_processes_differ_by(unit, head, policy, code):
    sides = (f'{{"name": "a", "value": {value}, "unit": "{unit}"}}' for value in (100, head))
    assert checked(*sides, policy).exit_code == code


@pytest.mark.parametrize(
    ("base", "head", "rules", "code"),
    [
        (100e6, 130e6, [], 1),
        (100e6, 120e6, [Rule(threshold=0.01)], 0),
        (4e6, 8e6, [], 0),
        (100e6, 120e6, [Rule(metric="peak_memory", threshold=0.1)], 1),
        (100e6, 900e6, [Rule(metric="peak_memory", gate=False)], 0),
    ],
)
def test_peak_memory_gates_past_what_allocators_vary_by(base, head, rules, code):
    def run(memory):
        figures = [("time", "s", 1.0, False), ("peak_memory", "B", memory, True)]
        return Run(
            series=[
                Series(name="a", metric=metric, unit=unit, better="lower", value=value, secondary=secondary)
                for metric, unit, value, secondary in figures
            ]
        )

    report = judge_runs((run(base), run(head)), ("old", "new"), Policy(rules=rules))
    assert (report.exit_code, "peak_memory" in headline(report, str), report.geomeans[0].series) == (code, code == 1, 1)


def test_a_time_that_was_never_set_is_no_improvement():
    assert abreast.compare({"a": steady(0.0123, 1e-320)}, unit="s", seed=1).rows[0].verdict == "broken"


def test_a_rule_matches_a_name_however_its_accents_are_encoded():
    assert abreast.compare({"caf\u00e9": steady(10, 12)}, rules=[Rule("cafe\u0301", threshold=0.5)], seed=1).passed
