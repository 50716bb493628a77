"""`abreast check` and `abreast read`, with the situations in reading that trip up other tools."""

import json
import random

import pytest
from judging import judge_runs
from results import CATCH2, digest, read

from abreast.model.run import Run, Series
from abreast.stats.ratios import median
from abreast.verdict.policy import Gate, Policy


@pytest.mark.parametrize(("figure", "seconds"), [("1,204,350.75", 1204350.75e-9), ("1,204,350", 1204350e-9)])
def test_rusts_names_and_commas(figure, seconds):
    (series,) = read(f"test io::read big ... bench:   {figure} ns/iter (+/- 3,100.20)\n")
    assert (series.name, series.value) == ("io::read big", pytest.approx(seconds, rel=1e-12))


def test_a_name_that_wraps():
    assert [(one.name, one.value) for one in read(CATCH2)] == [
        ("insert ten thousand keys into an empty table", pytest.approx(415.2e-6)),
        ("find 7", 11e-9),
    ]


@pytest.mark.parametrize(("old_count", "new_count"), [(2, 2), (3, 3), (10, 10), (8, 1)])
def test_false_alarms_and_intervals_where_the_processes_are_alike(old_count, new_count):
    rng = random.Random(1)

    def run(count):
        samples = [[[rng.lognormvariate(0, 0.1)] for _ in range(count)] for _ in range(10)]
        return Run(
            series=[
                Series(name=f"s{n}", unit="s", better="lower", value=median([p[0] for p in own]), samples=own)
                for n, own in enumerate(samples)
            ]
        )

    reports = [
        judge_runs((run(old_count), run(new_count)), ("a", "b"), Policy(gate=Gate(alpha=0.05))) for _ in range(200)
    ]
    assert sum(report.exit_code == 1 for report in reports) <= 10
    assert sum(row.interval[0] <= 0 <= row.interval[1] for report in reports for row in report.rows) >= 1900


def test_the_digest_of_a_failure_in_one_repeat_is_a_failure():
    assert digest(read('{"name": "a", "value": 1}\n{"name": "a", "error": "x"}')) == {"a value": "error"}


def test_go_test_json():
    pieces = ["pkg: shop\n", "BenchmarkA-2 \t", "  10\t 5 ns/op\n"]
    events = "".join(json.dumps({"Action": "output", "Package": "shop", "Output": piece}) + "\n" for piece in pieces)
    assert digest(read(events)) == {"BenchmarkA-2[pkg=shop] time": "5e-09 s lower"}
