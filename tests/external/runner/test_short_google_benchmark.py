"""Google Benchmark as short processes. ABREAST_TEST_BENCHMARK_PREFIX names an installation other than the system's."""

import math
import os
import subprocess
from pathlib import Path

import pytest
import workspaces
from short_runs import identities, outcomes, way
from tools import missing, program

from abreast.runner.sample import sample
from abreast.runner.short import sharing
from abreast.sampling import layouts

PREFIX = Path(os.environ.get("ABREAST_TEST_BENCHMARK_PREFIX", "/usr"))
SOURCE = r"""
#include <benchmark/benchmark.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int number(const char *path, int otherwise) {
    if (FILE *file = fopen(path, "r")) { fscanf(file, "%d", &otherwise); fclose(file); }
    return otherwise;
}
static void spin(benchmark::State &state, int steps) {
    for (auto _ : state) for (int i = 0; i < steps; i++) benchmark::ClobberMemory();
}
template <class T> void Kinds(benchmark::State &state) {
    spin(state, 100);
    state.SetBytesProcessed(state.iterations());
    state.counters["size"] = 7;
}
BENCHMARK(Kinds<int *>)->Name("Kinds<int *> (a+[b)")->Arg(1)->Arg(10);
BENCHMARK(Kinds<char>)->Threads(2)->UseRealTime();
BENCHMARK(Kinds<long>)->Repetitions(2)->Iterations(1000);
void KindsRange(benchmark::State &state) { spin(state, state.range(0)); state.SetComplexityN(state.range(0)); }
BENCHMARK(KindsRange)->Arg(8)->Arg(64)->Complexity();
void KindsError(benchmark::State &state) { state.SkipWithError("no such processor"); }
BENCHMARK(KindsError);

// Its time is in milliseconds, and is not measured.
void Manual(benchmark::State &state) {
    int cost = number(state.range(0) ? "cost" : "", 10);
    if (!cost) state.SkipWithError("broken");
    for (auto _ : state) state.SetIterationTime(cost / 1e3);
}
BENCHMARK(Manual)->Arg(0)->Arg(1)->UseManualTime();
void Steps(benchmark::State &state) { spin(state, number("steps", 1000)); }
BENCHMARK(Steps);

int main(int argc, char **argv) {
    usleep(number("start", 0));
    FILE *diary = fopen(getenv("DIARY"), "a");
    fprintf(diary, "%s\n", getenv("ABREAST_ROLE"));
    fclose(diary);
    benchmark::Initialize(&argc, argv);
    if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 1;
    benchmark::RunSpecifiedBenchmarks();
}
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    if not (PREFIX / "include/benchmark/benchmark.h").exists():
        missing("Google Benchmark")
    path = tmp_path_factory.mktemp("benchmark") / "bench"
    flags = [f"-I{PREFIX}/include", f"-L{PREFIX}/lib", f"-Wl,-rpath,{PREFIX}/lib", "-lbenchmark", "-pthread"]
    subprocess.run([program("c++"), "-xc++", "-", *flags, "-o", path], input=SOURCE.encode(), check=True)
    return path


@pytest.fixture
def change(project, built):
    def change(run, *lines, base=None, head=None, top=""):
        start = [f'build = "mkdir -p out && cp {built} out/bench"', top, "[[benchmark]]", 'name = "suite"']
        config = "\n".join([*start, f"run = '''{run}'''", *lines])
        project.change({".gitignore": "out"} | (base or {}), head or {"README": "text"}, config)

    return change


@pytest.mark.parametrize(
    ("run", "read"),
    [
        ("cd out && A=1 nice ./bench --benchmark_filter=-Steps --benchmark_min_time=0.002 2>&1 | cat", ""),
        (
            "out/bench --benchmark_filter=Kinds --benchmark_min_time=0.002 --benchmark_repetitions=2 "
            "--benchmark_report_aggregates_only --benchmark_out={output}",
            'read = { format = "auto", only = "Kinds<*", derive = { twice = "2 * size" } }',
        ),
    ],
    ids=["the console, unasked", "a result file"],
)
def test_series_are_those_of_a_whole_run(project, change, run, read):
    change(run, read)
    short, whole = (project.compare("main", "--max-runs", "2", "--measure", one) for one in ("auto", "wall"))
    assert (way(short), way(whole)) == ("short", "wall"), short.report["notes"]
    assert identities(short) == identities(whole)
    assert {"bytes_per_second", "size", "cpu_time"} <= {metric for _, _, metric, *_ in identities(short)}


def test_a_slowdown_fails_with_no_whole_run(project, change):
    env = 'env = { BENCHMARK_FILTER = "Manual", BENCHMARK_MIN_TIME = "1e9" }'
    change("out/bench", 'read = "auto"', env, head={"cost": "11"})
    result = project.compare("main")
    assert (result.code, way(result), outcomes(result)) == (1, "short", ["unchanged", "regressed"])


def test_a_case_that_fails_on_head_is_blamed_by_whole_runs(project, change):
    change("out/bench --benchmark_filter=Manual", 'read = "auto"', head={"cost": "0"})
    result = project.compare("main")
    assert (result.code, way(result), outcomes(result)) == (1, "wall", ["unchanged", "broken"])


@pytest.mark.parametrize("setting", ['setup = "true"', "filter = false"])
def test_what_needs_whole_runs_costs_no_other(project, change, diary, setting):
    change("out/bench --benchmark_filter=Manual", 'read = "auto"', setting)
    result = project.compare("main", "--max-runs", "2")
    assert (way(result), len(diary())) == ("wall", 4)
    assert any(setting.split()[0] in note for note in result.report["notes"])


def test_a_costly_start_is_not_paid_for_each_case(project, change):
    change("out/bench --benchmark_min_time=0.001 --benchmark_filter=Kinds", 'read = "auto"', base={"start": "300000"})
    result = project.compare("main", "--max-runs", "2")
    assert way(result) == "wall"
    assert any("to start" in note for note in result.report["notes"])


def test_instructions_are_counted_for_each_iteration(project, change):
    program("valgrind")
    change("out/bench --benchmark_filter=Steps", 'read = "auto"', head={"steps": "1100"})
    result = project.compare("main", "--measure", "instructions", "--max-runs", "2")
    (base,), (head,) = (run["series"] for run in result.report["runs"])
    assert (base["name"], base["metric"], base["unit"]) == ("Steps", "instructions", "count")
    assert 3000 < base["value"] < 30_000
    assert head["value"] / base["value"] == pytest.approx(1.1, abs=0.01)


def test_a_sample_of_a_quick_case_in_changed_code_is_the_mean_of_four_offsets(project, built, monkeypatch):
    # A busy machine could spoil those trials, or make links slow.
    monkeypatch.setattr(sharing, "_clocks_agree", lambda *_: True)
    monkeypatch.setattr(sharing, "_MOST_COST_OF_BLOCK", math.inf)
    monkeypatch.setattr(layouts, "_SECONDS_TO_LINK", 1000)
    source = """
        #include <benchmark/benchmark.h>
        static void Placed(benchmark::State &state) {
            for (auto _ : state) for (int i = 0; i < 100; i++) benchmark::ClobberMemory();
            state.SetBytesProcessed(state.iterations() << (size_t)Placed % 64 / 16);
        }
        BENCHMARK(Placed);
        BENCHMARK_MAIN();
    """
    build = f"c++ -O2 -o bench bench.cc -I{PREFIX}/include -L{PREFIX}/lib -Wl,-rpath,{PREFIX}/lib -lbenchmark -pthread"
    config = f'build = "{build}"\n[[benchmark]]\nname = "suite"\nrun = "./bench"\nread = "auto"'
    project.change({"bench.cc": source}, {"bench.cc": source + "int unused() { return 1; }"}, config)
    with workspaces.built(project.root) as sides:
        runs = sample(sides, workspaces.settings_of(project.root, max_runs=2)).runs
    assert len(runs) == 2
    for run in runs:
        values = {one.metric: one.value for one in run.series}
        assert values["bytes_per_second"] * values["time"] == pytest.approx((1 * 2 * 4 * 8) ** (1 / 4), rel=1e-3)
