"""Work that a harness's CPU clock does not see must not pass a duet."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="duets need Linux")
DUET = ("--measure", "duet", "--read", "auto")


def reason_in(result):
    return "".join(result.report["sampling"]["unfit_for_duet"].values())


@linux_only
@pytest.mark.skipif(
    not (shutil.which("c++") and Path("/usr/include/benchmark/benchmark.h").exists()), reason="needs Google Benchmark"
)
def test_work_that_google_benchmark_moves_to_a_thread_falls_back_to_wall_time(project, tmp_path):
    (tmp_path / "b.cc").write_text("""#include <benchmark/benchmark.h>
        #include <thread>
        void work(int turns) { for (volatile int i = 0; i < turns; i = i + 1); }
        void BM_a(benchmark::State& state) {
            for (auto _ : state) *getenv("ABREAST_ROLE") == 'b' ? work(1e7) : std::thread(work, 1e8).join();
        }
        BENCHMARK(BM_a)->Iterations(1);
        BENCHMARK_MAIN();""")
    subprocess.run(["c++", "b.cc", "-lbenchmark", "-pthread", "-o", "b"], cwd=tmp_path, check=True)
    project.change({}, {"other": ""})
    result = project.compare(*DUET, "--max-runs", "14", "--", tmp_path / "b")
    assert "where its CPU clock does not see" in reason_in(result)
    assert next(row["change"] for row in result.rows if row["metric"] == "time") > 0
