"""`abreast check` and `abreast read`, with the situations in reading that trip up other tools."""

import json
import subprocess

import pytest
from projects import ABREAST, Project
from results import CATCH2, SAMPLES, jmh, nvbench, pytest_benchmark, read


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "results").mkdir()
    return Project(tmp_path / "results")


@pytest.fixture
def check(folder):
    def run(old, new, *flags):
        for name, content in (("old", old), ("new", new)):
            (folder.root / name).write_text(content)
        return folder.abreast("check", "new", "--against", "old", "--threshold", "5%", "--json", *flags)

    return run


def lines(*records):
    return "".join(
        json.dumps({"name": name, "value": value, "unit": unit}) + "\n" for name, value, unit in records * 10
    )


@pytest.mark.parametrize("micro", ["us", "\u00b5s", "\u03bcs"])
def test_two_units_of_one_quantity(check, micro):
    result = check(lines(("parse", 990, "ns")), lines(("parse", 1.1, micro)))
    assert (result.code, result.row["verdict"], round(result.row["change"], 3)) == (1, "regressed", 0.111)
    assert "0.990 µs  1.10 µs" in result.err


def test_direction_comes_from_each_result(check):
    old, new = (
        jmh(("thrpt", "ops/s", {"rawData": [[rate] * 10]}), ("avgt", "ms/op", {"rawData": [[time] * 10]}))
        for rate, time in ((800, 5), (600, 4))
    )
    assert {row["params"]["mode"]: row["verdict"] for row in check(old, new).rows} == {
        "thrpt": "regressed",
        "avgt": "improved",
    }


def test_one_name_in_two_packages(check):
    cart, db = (
        f"pkg: shop/{pkg}\n" + f"BenchmarkOpen-4 100 {ns} ns/op\n" * 10 for pkg, ns in (("cart", 40), ("db", 900))
    )
    assert [row["verdict"] for row in check(cart + db, db + cart).rows] == ["unchanged"] * 2
    assert read(cart)[0].key == read(cart + db)[0].key


def test_long_names_that_differ_only_at_the_end(check):
    cold, warm = "x" * 120 + "/cold", "x" * 120 + "/warm"
    result = check(lines((cold, 90, "ms"), (warm, 2, "us")), lines((cold, 90, "ms"), (warm, 4, "us")))
    assert result.verdicts == {cold: "unchanged", warm: "regressed"}
    assert cold in result.err
    assert warm in result.err


@pytest.mark.parametrize(("entry", "reason"), [(None, "no timings"), ("Unexpected error: GPU throttled", "throttled")])
def test_an_entry_without_timings(check, entry, reason):
    fine = {f"s{n}": 0.5 for n in range(9)}
    result = check(nvbench(**fine, gap=0.5), nvbench(**fine, gap=entry))
    broken, *others = result.rows
    assert (result.code, broken["verdict"], broken["head"], broken["metric"]) == (1, "broken", None, "time")
    assert reason in broken["reason"]
    assert [row["verdict"] for row in others] == ["unchanged"] * 9
    assert "is broken (9 unchanged)" in result.err


def test_another_machine_is_not_a_regression(check):
    old, new = (
        pytest_benchmark(cpu, **{f"t{n}": [time] * 10 for n in range(40)}) for cpu, time in (("Fast", 1), ("Slow", 1.8))
    )
    result = check(old, new)
    assert (result.code, set(result.verdicts.values())) == (3, {"incomparable"})
    assert "cpu: Fast against Slow" in result.err
    assert "Measure both sides on one" in result.err
    assert check(old, new, "--any-machine").code == 1


def test_different_quantities_get_no_ratio(check):
    result = check(lines(("a", 1, "ms"), ("b", 1, "ms")), lines(("a", 1, "MB"), ("b", 1, "ms")))
    assert (result.code, result.rows[0]["verdict"], result.rows[0]["change"]) == (1, "incomparable", None)
    assert check(lines(("a", 1, "ms")), lines(("a", 1, "MB"))).code == 1


def test_without_a_direction_a_row_does_not_gate_and_says_how_to(check):
    old, new = lines(("a", 1, "widgets")), lines(("a", 2, "widgets"))
    result = check(old, new)
    assert (result.code, result.row["gates"], result.row["change"]) == (3, False, 1)
    assert "--better lower" in result.err
    assert check(old, new, "--better", "lower").code == 1


def test_an_unreadable_file_is_neither_a_pass_nor_a_regression(check, folder):
    result = check(lines(("a", 1, "s")), "")
    assert (result.code, result.report["passed"]) == (2, False)
    assert "new, line 1: it is empty" in result.err
    assert folder.abreast("check", "old", "--against", "old").code == 2


def test_several_files_or_a_folder_are_several_processes(folder):
    for side, times in (("old", [100, 108, 95]), ("new", [104, 97, 112])):
        folder.write({f"{side}/{n}.json": pytest_benchmark(t=[time] * 10) for n, time in enumerate(times)})
    folder.write({"old/notes.txt": "Measured on Monday.\n"})
    by_folder = folder.abreast("check", "new", "--against", "old", "--json", "--out", "out")
    by_file = folder.abreast(
        "check", *(f"new/{n}.json" for n in range(3)), "--against", *(f"old/{n}.json" for n in range(3)), "--json"
    )
    for result in (by_folder, by_file):
        assert (result.code, result.row["verdict"], result.row["evidence"]) == (0, "inconclusive", "processes")
        assert result.err.count("not interleaved") == 1
        assert "could still hide" in result.err
    assert "old/notes.txt" in by_folder.report["warnings"][0]
    assert folder.abreast("report", "out").out in by_folder.err
    assert folder.abreast("check", "--against", "old/0.json", "new/0.json", "--json").row["evidence"] == "repeats"


def test_the_config_describes_the_files_and_sets_the_gate(check, folder):
    folder.write({"abreast.toml": '[read]\ncolumns = ["name", "time"]\nunit = "ms"\n[gate]\ngeomean = "1%"\n'})
    result = check("a,100\nb,100\n", "a,102\nb,102\n")
    assert {(row["verdict"], row["evidence"]) for row in result.rows} == {("unchanged", "threshold")}
    assert (result.code, result.report["geomeans"][0]["verdict"]) == (1, "regressed")


def test_a_file_for_each_case_and_one_of_them_empty(folder):
    config = """
        [[benchmark]]
        name = "suite"
        run = "true"
        read = { regex = 'TIME: (?P<time_s>[^s]+)s', name_from_file = true }
        """
    folder.write(
        {
            "abreast.toml": config,
            "old/a.txt": "TIME: 1s",
            "old/b.txt": "TIME: 1s",
            "new/a.txt": "TIME: 2s",
            "new/b.txt": "",
        }
    )
    result = folder.abreast("check", "new", "--against", "old", "--benchmark", "suite", "--json")
    assert result.verdicts == {"a": "regressed", "b": "broken"}


def test_read_shows_the_series_and_takes_standard_input(folder):
    done = subprocess.run(
        [*ABREAST, "read", "-"], input=SAMPLES["go-bench"][0], cwd=folder.root, capture_output=True, text=True
    )
    assert "40.5 ns  lower is better" in done.stdout
    assert "error: pay_test.go:9: no card" in done.stdout
    assert "5 series, of which 1 failed." in done.stdout


@pytest.mark.parametrize(
    ("old", "ending", "code"),
    [
        (CATCH2, "tables.cpp:9: FAILED:\n  REQUIRE( found )\n", 1),
        ("test a ... bench: 5 ns/iter (+/- 1)\n", "error: bench failed, to rerun pass `--bench b`\n", 3),
        ("a    time:   [1.0 ns 1.1 ns 1.2 ns]\n", "thread 'main' panicked at b.rs:1:1\n", 3),
    ],
    ids=["catch2", "libtest", "criterion"],
)
def test_a_failure_that_the_harness_prints_is_no_pass(check, old, ending, code):
    assert (check(old, old).code, check(old, old + ending).code) == (0, code)


@pytest.mark.parametrize(("time", "verdict"), [(-1, "broken"), (0, "broken")])
def test_an_impossible_time_is_no_improvement(check, time, verdict):
    assert check(lines(("a", 5, "ms")), lines(("a", time, "ms"))).row["verdict"] == verdict


def test_a_crash_in_one_of_several_files(folder):
    both, one = "BenchmarkA 1 5 ns/op\nBenchmarkB 1 5 ns/op\n", "BenchmarkA 1 5 ns/op\n"
    folder.write({"old/1.txt": both, "new/1.txt": both, "new/2.txt": one})
    assert "BenchmarkB is missing from some" in folder.abreast("check", "new", "--against", "old").out
    folder.write({"new/2.txt": "Segmentation fault\n"})
    assert folder.abreast("check", "new", "--against", "old").code == 2


def test_far_worse_in_two_processes_a_side_is_no_pass(folder):
    for side, times in (("old", [100, 120]), ("new", [1000, 1200])):
        folder.write({f"{side}/{n}.json": pytest_benchmark(t=[time], u=[1], v=[1]) for n, time in enumerate(times)})
    assert folder.abreast("check", "new", "--against", "old").code in (1, 3)
