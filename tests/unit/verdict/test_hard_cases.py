"""Situations that trip up tools in this field."""

import json
from itertools import count

import pytest
from samplers import listed, on_machine, rows, steady, verdicts

import abreast
from abreast import Rule
from abreast.report.markdown import markdown


def test_counts_from_and_to_zero():
    suite = {"a": steady(0, 0), "b": steady(0, 3), "c": steady(3, 0), "d": steady(2, 2)}
    report = abreast.compare(suite, unit="allocs/op", threshold=0.05, max_runs=80, seed=1)
    assert verdicts(report) == {"a": "unchanged", "b": "regressed", "c": "improved", "d": "unchanged"}
    b = rows(report)["b"]
    assert (b.base, b.head, b.change, b.interval) == (0, 3, None, None)
    assert rows(report)["c"].change == -1
    assert (report.geomeans[0].series, report.geomeans[0].change) == (1, 0)
    assert json.loads(report.to_json(), parse_constant=pytest.fail)["passed"] is False
    assert "`b` went from `0` to `3`" in markdown(report)
    assert "nan" not in markdown(report).lower()


def test_zero_variance_and_ties():
    suite = {"p": steady(64, 64), "q": steady(64, 80), "r": listed([30] * 4 + [31] + [30] * 5, [21])}
    report = abreast.compare(suite, threshold=0.05, max_runs=60, seed=1)
    assert verdicts(report) == {"p": "unchanged", "q": "regressed", "r": "improved"}
    assert {row.name: row.change for row in report.rows} == {"p": 0, "q": 0.25, "r": -0.3}


def test_limits_by_pattern():
    suite = {"net/fetch": steady(1, 1.12), "sort": steady(1, 1.12), "size/binary": steady(48_000_000, 48_000_001)}
    rules = [Rule("net/*", threshold=0.3), Rule("size/*", threshold=0), Rule("disk/*", threshold=0.1)]
    report = abreast.compare(suite, threshold=0.05, rules=rules, seed=1)
    assert {row.name: (row.fails, row.threshold) for row in report.rows} == {
        "net/fetch": (False, 0.3),
        "sort": (True, 0.05),
        "size/binary": (True, 0),
    }
    assert report.warnings == ["The rule for 'disk/*' matches no series."]
    assert all(f"| {limit} |" in markdown(report) for limit in ("30%", "5%", "0%"))


def test_cannot_tell_is_not_unchanged():
    report = abreast.compare({"a": listed([100, 140, 90], [125, 95, 150])}, threshold=0.05, max_runs=6, seed=1)
    (row,) = report.rows
    assert row.verdict == "inconclusive"
    assert row.interval[0] < -0.05 < 0.05 < row.interval[1]
    assert "could still hide" in markdown(report)
    assert "More rounds" in markdown(report)


def test_a_machine_that_slows_down_run_by_run():
    for seed in range(20):
        report = abreast.compare({"a": on_machine(1.01**n for n in count())}, threshold=0.05, seed=seed)
        assert verdicts(report) == {"a": "unchanged"}
        assert {turn.side for turn in report.order[::2]} == {"base", "head"}
        assert all(one.side != other.side for one, other in zip(report.order[::2], report.order[1::2], strict=True))


def test_twice_as_slow_ends_early():
    report = abreast.compare({"a": on_machine((1.01**n for n in count()), 1.0)}, max_runs=1000, seed=1)
    assert verdicts(report) == {"a": "regressed"}
    assert report.sampling.runs <= 24
