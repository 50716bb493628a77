"""Files that a benchmark depends on, and the filters of harnesses."""

import shutil
import subprocess
from pathlib import Path

import pytest
from filtered import printed, selection
from tools import program


@pytest.mark.skipif(
    not (shutil.which("c++") and Path("/usr/include/benchmark/benchmark.h").exists()), reason="needs Google Benchmark"
)
def test_google_benchmark_runs_those_that_are_wanted(tmp_path, monkeypatch):
    (tmp_path / "b.cc").write_text("""#include <benchmark/benchmark.h>
        template <class T> void BM_a(benchmark::State& state) { for (auto _ : state) {} }
        BENCHMARK(BM_a<int*>)->Arg(1)->Arg(10)->Iterations(5);
        BENCHMARK(BM_a<int[2]>)->UseRealTime();
        BENCHMARK_MAIN();""")
    subprocess.run(["c++", "b.cc", "-lbenchmark", "-o", "b"], cwd=tmp_path, check=True)
    wanted = ["BM_a<int*>/1/iterations:5", "BM_a<int[2]>/real_time"]
    for flag in ("", "--benchmark_filter='BM_.*'"):
        chosen = selection(f"./b {flag} --benchmark_list_tests", wanted, [*wanted, "other"])
        assert printed(chosen, tmp_path, monkeypatch).split() == wanted


def test_go_runs_those_that_are_wanted(tmp_path, monkeypatch):
    (tmp_path / "go.mod").write_text("module m\n")
    (tmp_path / "m_test.go").write_text("""package m
        import "testing"
        func BenchmarkA(b *testing.B) {
            for _, n := range []string{"n-1", "n-10", "a.b"} { b.Run(n, func(*testing.B) {}) }
        }
        func BenchmarkAB(b *testing.B) {}
        func BenchmarkB(b *testing.B) {}""")
    subprocess.run([program("go"), "test", "-c", "-vet=off", "-o", "m.test"], cwd=tmp_path, check=True)
    wanted = ["BenchmarkA/n-1-2", "BenchmarkB-2"]
    for run in (
        "./m.test -test.bench '.' -test.benchtime 1x -test.cpu 2",
        ["./m.test", "-test.bench=.", "-test.benchtime=1x", "-test.cpu=2"],
    ):
        lines = printed(selection(run, wanted, [*wanted, "BenchmarkAB-2"]), tmp_path, monkeypatch).splitlines()
        assert [line.split()[0] for line in lines if line.startswith("Benchmark")] == wanted
