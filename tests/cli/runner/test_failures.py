"""Failures that come and go, hangs and harnesses that die, with real processes."""

import sys

import pytest

FIGURE = """echo '{"name": "a", "value": 10, "unit": "ms"}'\n"""


def config(*lines):
    return '[[benchmark]]\nname = "a"\n' + "\n".join(lines) + "\n"


def every_third_run(command):
    return f'echo >> "$DIARY"; if [ $(($(wc -l < "$DIARY") % 3)) = 0 ]; then {command}; fi\n'


def test_a_head_that_crashes_now_and_then_is_broken(project, diary):
    project.change({"b": FIGURE}, {"b": every_third_run("kill -SEGV $$") + FIGURE})
    result = project.compare("--read", "auto", "--", "sh", "b")
    assert (result.code, result.row["verdict"]) == (1, "broken")
    assert result.row["reason"].endswith("runs, against 0 on base")


@pytest.mark.parametrize("key", ['same_output = "^answer"', "check = \"grep -q 'answer 42'\""])
def test_one_wrong_answer_is_not_forgiven(project, diary, key):
    right = FIGURE + "echo answer 42"
    head = every_third_run(f"{FIGURE}echo answer 41; exit") + right
    project.change({"b": right}, {"b": head}, config('run = "sh b"', 'read = "jsonl"', key))
    result = project.compare()
    assert (result.code, result.row["head_outcome"], len(diary())) == (1, "wrong", 3)


def test_a_hang_ends_without_a_timeout(project, diary):
    project.change({"b": FIGURE}, {"b": every_third_run("sleep 600") + FIGURE})
    result = project.compare("--max-runs", "8", "--read", "auto", "--", "sh", "b")
    (failure,) = result.report["failures"]
    assert (failure["outcome"], "set a timeout to allow more" in failure["message"]) == ("timeout", True)


@pytest.mark.parametrize("run", ['"""\nsh b\nrm -f data\n"""', '"sh b | tee log"'])
def test_a_crash_within_a_script_is_no_speed_up(project, run):
    project.change({"b": "sleep 0.02"}, {"b": "kill -SEGV $$"}, config(f"run = {run}"))
    assert project.compare().verdicts == {"a": "broken"}


def test_a_teardown_runs_to_its_end(project, diary):
    project.change({}, {}, config('run = "true"', 'teardown = "false; echo done >> $DIARY"'))
    project.compare("--max-runs", "2")
    assert diary() == ["done"] * 4


def test_a_benchmark_that_only_head_skips_fails(project):
    project.change({"b": FIGURE}, {"b": "echo no module; exit 77"})
    result = project.compare("--read", "auto", "--", "sh", "b")
    assert (result.code, result.row["verdict"], result.row["reason"]) == (1, "skipped", "no module")


def test_more_memory_fails_by_default(project):
    project.change({"b.py": "x = b'x' * 10**6"}, {"b.py": "x = b'x' * 3 * 10**7"})
    result = project.compare("--threshold", "10000%", "--", sys.executable, "-S", "b.py")
    assert (result.code, [row["metric"] for row in result.rows if row["fails"]]) == (1, ["peak_memory"])
