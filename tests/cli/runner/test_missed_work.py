"""Work that a harness's CPU clock does not see must not pass a duet."""

import os
import sys

import pytest

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="duets need Linux")
PYTEST = "pytest -q --disable-warnings -p no:hypothesispytest -p no:xdist -p no:cacheprovider"
DUET = ("--measure", "duet", "--read", "auto")


def a_test_of(work):
    return f"import subprocess\ndef test_it(benchmark):\n    benchmark.pedantic(lambda: {work}, rounds=2)\n"


def reason_in(result):
    return "".join(result.report["sampling"]["unfit_for_duet"].values())


@linux_only
def test_work_that_a_test_moves_to_a_child_falls_back_to_wall_time(project):
    child = "subprocess.run(['awk', 'BEGIN { for (i = 0; i < 1000000; i++); }'])"
    project.change({"test_b.py": a_test_of("sum(range(10**5))")}, {"test_b.py": a_test_of(child)})
    result = project.compare(*DUET, "--max-runs", "8", "--pin", max(os.sched_getaffinity(0)), "--", *PYTEST.split())
    assert "test_b.py::test_it spends about" in reason_in(result)
    assert "on topic where its CPU clock does not see" in reason_in(result)
    assert result.row["change"] > 0


@linux_only
def test_a_command_that_hides_the_plugin_is_no_duet(project):
    project.change({"test_b.py": a_test_of("sum(range(10**5))")}, {"other": ""})
    result = project.compare(*DUET, "--max-runs", "2", "--warmup", "0", "--", "env", "PYTHONPATH=.", *PYTEST.split())
    assert "set PYTHONPATH under env" in reason_in(result)


@linux_only
def test_sleeps_too_short_to_be_seen_end_a_duet(project):
    script = "import time\nfor _ in range(100): time.sleep({})\n"
    project.change({"b.py": ""}, {"b.py": script.format(1e-5)})
    result = project.compare("--measure", "duet", "--max-runs", "12", "--", sys.executable, "-S", "b.py")
    assert "wait" in reason_in(result)
