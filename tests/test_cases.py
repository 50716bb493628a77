"""Situations that trip up tools in this field."""

import json
import os
import random
import shutil
import signal
import subprocess
import sys
from itertools import count

import pytest
from projects import PRINT_COST, READ_MS, Project, finish, is_running, wait_until
from samplers import listed, on_machine, rows, steady, verdicts
from uv import find_uv_bin

import abreast
from abreast import Rule
from abreast.report.markdown import markdown

needs_lfs = pytest.mark.skipif(not shutil.which("git-lfs"), reason="needs git-lfs")


def lines(**values):
    return "".join(json.dumps({"name": name, "value": value, "unit": "s"}) + "\n" for name, value in values.items())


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


def test_the_mean_covers_only_what_both_sides_have(project):
    project.change({"out": lines(x=0.02, y=8)}, {"out": lines(x=0.02, z=3e-6)})
    result = project.compare("--read", "jsonl", "--", "cat", "out")
    assert result.verdicts == {"x": "unchanged", "y": "removed", "z": "new"}
    assert "Geometric mean of 1 series: no change" in result.err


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


def test_exit_codes(project):
    many = {f"s{n}": 1 for n in range(256)}
    project.commit({"out": lines(**many)})

    def run(**values):
        project.commit({"out": lines(**many | values)})
        return project.abreast(
            "compare", "HEAD~" + project.git("rev-list", "--count", "HEAD^"), "--read=auto", "--", "cat", "out"
        )

    same, better, worse = run(), run(s1=0.5), run(**dict.fromkeys(many, 2))
    assert (same.code, better.code, worse.code) == (0, 0, 1)
    assert "improved" in better.out
    assert worse.out.count("regressed") == 256
    assert "\x1b" not in worse.out
    assert project.abreast("compare", "--config", "missing.toml").code == 2
    assert project.abreast("report", "missing.json").code == 2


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


def test_stopping_early_keeps_false_alarms_below_alpha():
    """With no threshold to hide behind, and an alpha large enough to count against."""
    rng = random.Random(1)
    speeds = iter(lambda: rng.choice([1, 1.3]) * rng.paretovariate(20), None)
    settings = {"threshold": 0, "max_runs": 200, "gate": abreast.Gate(alpha=0.1)}
    reds = sum(
        not abreast.compare({name: on_machine(speeds) for name in "ab"}, seed=seed, **settings).passed
        for seed in range(200)
    )
    assert 0 < reds <= 20


def test_a_commit_is_compared_with_itself_only_on_request(project):
    commit = project.commit({"cost": "10"})
    project.write({"abreast.toml": 'threshold = "5%"', "__pycache__/x.pyc": ""})
    for revisions in ([], ["main"], ["main", commit]):
        refused = project.compare(*revisions, *PRINT_COST)
        assert (refused.code, refused.report["passed"]) == (2, False)
        assert commit in refused.err
        assert "Name the head" in refused.err
    assert project.compare("--same", *PRINT_COST).row["verdict"] == "unchanged"


@needs_lfs
def test_each_side_gets_its_own_submodule_and_lfs_data(project, tmp_path):
    library = Project.create(tmp_path / "library")
    library.commit({"cost": "10"})
    project.git("lfs", "install", "--local")
    project.git("lfs", "track", "*.bin")
    project.git("submodule", "add", library.root, "library")
    project.commit({"data.bin": "1", "bench": "echo $(($(cat library/cost) * $(cat data.bin)))"})
    library.commit({"cost": "20"})
    project.git("submodule", "update", "--remote")
    project.commit({"data.bin": "3"}, branch="topic")
    assert project.git("show", "HEAD:data.bin").startswith("version https://git-lfs")

    # A fresh clone has neither the submodule nor the data.
    project.git("clone", "-q", "--no-local", f"file://{project.root}", tmp_path / "clone")
    for where in (project, Project(tmp_path / "clone")):
        row = where.compare("main", *READ_MS, "--", "sh", "bench").row
        assert (row["base"], row["head"]) == (0.01, 0.06)


@needs_lfs
def test_a_pointer_file_is_never_timed(project, diary):
    project.git("lfs", "install", "--local")
    project.git("lfs", "track", "*.bin")
    project.change({"data.bin": "1"}, {"data.bin": "2"})
    shutil.rmtree(project.root / ".git" / "lfs" / "objects")
    result = project.compare("--", "sh", "-c", "echo ran >> $DIARY")
    assert (result.code, diary()) == (3, [])
    assert "data.bin is kept in Git LFS" in result.err


def test_a_submodule_commit_that_cannot_be_had_is_named(project, tmp_path):
    modules = f'[submodule "lib"]\npath = lib\nurl = {tmp_path / "nowhere"}\n'
    project.commit({".gitmodules": modules, "cost": "1"})
    project.git("checkout", "-q", "-b", "topic")
    project.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},lib")
    project.git("commit", "-q", "-m", "pin")
    result = project.compare("main", "topic", *PRINT_COST)
    assert result.code == 3
    assert "the submodule lib" in result.err


def package(folder, body):
    return {
        "pyproject.toml": f"""
            [build-system]
            requires = ["setuptools"]
            build-backend = "setuptools.build_meta"
            [project]
            name = "shop"
            version = "1"
            [tool.setuptools]
            packages = ["shop"]
            package-dir = {{ shop = "{folder}" }}
            """,
        f"{folder}/__init__.py": body,
        "bench/run.py": "import shop",
        ".gitignore": "*.egg-info\nbuild\n",
    }


def install(project, *how):
    venv = project.root / ".venv"
    subprocess.run([find_uv_bin(), "venv", "-q", "--python", sys.executable, venv], check=True)
    subprocess.run([find_uv_bin(), "pip", "install", "-q", "--python", venv, *how], check=True, cwd=project.root)
    return ".venv/bin/python"


@pytest.mark.parametrize("folder", ["src/shop", "code/other_name"], ids=["by-path", "by-finder"])
def test_an_editable_install_does_not_make_base_import_head(project, folder):
    project.change(package(folder, ""), {f"{folder}/__init__.py": "import time; time.sleep(0.05)"})
    python = install(project, "-e", ".")
    result = project.compare("--max-runs", "400", "--", python, "bench/run.py")
    assert result.row["verdict"] == "regressed"
    assert result.row["head"] - result.row["base"] > 0.02


def test_one_installed_copy_for_both_sides_stops_the_run(project):
    project.change(package("src/shop", "print(1)"), {"src/shop/__init__.py": "print(2)"})
    python = install(project, ".")
    result = project.compare(*READ_MS, "--", python, "bench/run.py")
    assert result.code == 2
    assert "both sides import shop from one installed copy" in result.err

    row = project.compare("--python", *READ_MS, "--", "python", "bench/run.py").row
    assert (row["base"], row["head"]) == (0.001, 0.002)


def test_importing_from_the_working_tree_by_force_stops_the_run(project):
    bench = f"import sys; sys.path.insert(0, {str(project.root / 'lib')!r}); import shop"
    project.change({"bench.py": bench, "lib/shop.py": "print(1)"}, {"lib/shop.py": "print(2)"})
    result = project.compare(*READ_MS, "--", "python", "bench.py")
    assert result.code == 2
    assert f"main imports shop from {project.root}/lib/shop.py" in result.err


STUBBORN = """
    trap '' TERM
    sh -c 'echo $$ >> "$DIARY"; while :; do sleep 1; done' &
    python -c '
    import os, time
    os.setsid()
    if os.fork() == 0:
        print(os.getpid(), file=open(os.environ["DIARY"], "a"), flush=True)
        time.sleep(600)
    ' &
    wait
    """


@pytest.fixture
def bystander():
    process = subprocess.Popen(["sleep", "600"])
    yield process
    process.kill()
    process.wait()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lets abreast follow a daemon")
@pytest.mark.parametrize("ending", ["timeout", signal.SIGINT, signal.SIGTERM])
def test_no_process_outlives_a_timeout_or_a_signal(project, diary, bystander, ending):
    project.change({"bench": "echo 1"}, {"bench": STUBBORN})
    limit = "2s" if ending == "timeout" else "1h"
    process = project.start("--timeout", limit, "--out", "../out", *READ_MS, "--", "sh", "bench")
    if ending != "timeout":
        wait_until(lambda: len(diary()) == 2)
        os.kill(process.pid, ending)
    result = finish(process)

    assert diary()
    assert not any(map(is_running, diary()))
    assert bystander.poll() is None
    assert json.loads((project.root / "../out/report.json").read_text()) == result.report
    if ending == "timeout":
        assert (result.code, result.row["verdict"], result.row["head_outcome"]) == (1, "broken", "timeout")
    else:
        assert (result.code, result.report["passed"]) == (128 + ending, False)
        assert "Interrupted" in result.err

    project.write({"bench": "echo 1.0"})
    assert project.compare(*READ_MS, "--", "sh", "bench").row["verdict"] == "unchanged"
