"""A command without `read` is judged by a known harness's figures, if it gives any."""

import json
import sys

import pytest

EXACT = "[[rule]]\nmatch = 'Benchmark*'\nexact = true\n"
FEW = ("--max-runs", "4")


def go(nanoseconds):
    return f"printf 'BenchmarkParse-8 \\t 100\\t {nanoseconds} ns/op\\nPASS\\n'"


def google(nanoseconds):
    return (
        f"echo '{json.dumps({'context': {}, 'benchmarks': [{'name': 'BenchmarkParse-8', 'real_time': nanoseconds}]})}'"
    )


def judged(result):
    return {row["name"] for row in result.rows if row["metric"] != "peak_memory"}


@pytest.mark.parametrize(
    "script",
    [
        go,
        lambda cost: f"{go(cost)} >&2",
        lambda cost: f"{google(cost)} > results.json",
        lambda cost: f'{google(cost)} > "$1"',
    ],
)
def test_figures_that_are_printed_or_written_decide(project, script):
    project.change({"bench": script(100)}, {"bench": script(200)}, EXACT)
    result = project.compare(*FEW, "--", "sh", "bench", "{output}")
    assert (result.code, result.verdicts) == (1, {"BenchmarkParse-8": "regressed"})


def test_a_head_that_stops_printing_figures_is_broken(project):
    project.change({"bench": go(100)}, {"bench": "true"})
    result = project.compare(*FEW, "--", "sh", "bench")
    assert (result.code, result.verdicts) == (1, {"BenchmarkParse-8": "broken"})


def test_while_base_prints_no_figures_the_process_is_judged(project):
    project.change({"bench": "true"}, {"bench": go(100)})
    result = project.compare(*FEW, "--", "sh", "bench")
    assert (judged(result), result.verdicts["BenchmarkParse-8"]) == ({"BenchmarkParse-8", "sh bench"}, "new")


@pytest.mark.parametrize(
    ("script", "flags", "names"),
    [
        (go(100), ["--read", "none"], {"sh bench"}),
        (go(100), ["--measure", "cpu"], {"sh bench", "BenchmarkParse-8"}),
        (go(100), ["--measure", "duet"], {"BenchmarkParse-8"}),
        ("printf 'M,N,Triton\\n1.000000,2.000000,2.500000\\n'; echo '| a | 1 ms |' > out.txt", [], {"sh bench"}),
        ("""echo '[{"name": "hall", "unit": "C", "value": 21}]'""", [], {"sh bench"}),
    ],
)
def test_what_is_judged(project, script, flags, names):
    project.change({"bench": script}, {"other": ""})
    assert judged(project.compare(*FEW, *flags, "--", "sh", "bench")) == names


def test_a_harness_that_died_is_broken_whatever_its_exit_code(project):
    project.change({"bench": go(100)}, {"bench": f"{go(100)}; echo 'Segmentation fault (core dumped)'"})
    assert project.compare(*FEW, "--", "sh", "bench").verdicts == {"BenchmarkParse-8": "broken"}


def test_pytest_behind_a_script_is_asked_for_its_json(project):
    test = "def test_a(benchmark):\n    benchmark.pedantic(int, rounds=1)\n    assert {}\n"
    script = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {sys.executable} -m pytest -p pytest_benchmark.plugin || true"
    project.change({"bench": script, "test_it.py": test.format(1)}, {"test_it.py": test.format(0)})
    result = project.compare("--warmup", "0", *FEW, "--", "sh", "bench")
    assert (result.code, result.verdicts) == (1, {"test_it.py::test_a": "broken"})


def test_tritons_table_without_a_unit_is_no_pass_until_read_is_set(project):
    project.change({"table": "matmul:\n       N  Triton\n0  128.0    1.25\n"}, {"other": ""})
    results = [project.compare(*FEW, *flags, "--", "cat", "table") for flags in ([], ["--read", "none"])]
    assert ["triton" in " ".join(one.report["problems"]) for one in results] == [True, False]
