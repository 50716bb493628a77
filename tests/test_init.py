"""`abreast init` writes a config that works."""

import os
import subprocess
import tomllib

import pytest
from histories import abreast
from projects import ABREAST, Result
from tools import program

SOURCE = ("--source", "acme/abreast@v1")
PROJECTS = {
    "python": {
        "requirements.txt": "",
        "tests/test_speed.py": "def test_sum(benchmark):\n    benchmark.pedantic(sum, [range(99)], rounds=3)\n",
    },
    "cmake": {
        "CMakeLists.txt": """
            cmake_minimum_required(VERSION 3.16)
            project(p C)
            option(P_BUILD_BENCHMARKS "" OFF)
            add_executable(tool main.c)
            if(P_BUILD_BENCHMARKS)
              foreach(name sum)
                add_executable(${PROJECT_NAME}_bench_${name} main.c)
              endforeach()
            endif()""",
        "main.c": "int main(void) { return 0; }",
    },
    "cargo": {
        "Cargo.toml": '[package]\nname = "p"\nversion = "0.1.0"\nedition = "2021"\n'
        '[[bench]]\nname = "sum"\nharness = false',
        "src/lib.rs": "",
        "benches/sum.rs": "fn main() {}",
    },
    "go": {
        "go.mod": "module p\n",
        "sum/sum.go": "package sum\n",
        "sum/sum_test.go": 'package sum\nimport "testing"\n'
        "func BenchmarkSum(b *testing.B) { for i := 0; i < b.N; i++ {} }",
    },
}


def config_of(project):
    return tomllib.loads((project.root / "abreast.toml").read_text())


@pytest.mark.parametrize(
    ("kind", "series"),
    [("python", "tests/test_speed.py::test_sum"), ("cmake", "p_bench_sum"), ("cargo", "sum"), ("go", "BenchmarkSum")],
)
def test_the_config_works(project, kind, series):
    if kind != "python":
        program(kind)
    project.commit(PROJECTS[kind])
    assert abreast(project.root, "init", "--no-trial", *SOURCE).code == 0
    result = project.abreast("run", "--json", "--processes=1", "--warmup=0")
    assert result.code == 0, result.err
    assert {one["name"].partition("-")[0] for one in result.report["series"]} == {series}


def init_in_terminal(project, answers):
    ours, theirs = os.openpty()
    os.write(ours, answers.encode())
    done = subprocess.run([*ABREAST, "init", *SOURCE], cwd=project.root, stdin=theirs, capture_output=True, text=True)
    os.close(ours)
    os.close(theirs)
    return Result(done.returncode, done.stdout, done.stderr)


@pytest.mark.parametrize(("answers", "enabled"), [(None, ["bench"]), ("n\nn\n", [])])
def test_a_guess_is_not_run_unasked(project, diary, answers, enabled):
    note = "import os\nwith open(os.environ['DIARY'], 'a') as file: file.write('ran')\n"
    project.commit({"bench.py": note, "tests/speed_bench_bot.py": f"import smtplib\n{note}"})
    result = init_in_terminal(project, answers) if answers else project.abreast("init", *SOURCE)
    assert (result.code, diary()) == (0, [])
    assert [one["name"] for one in config_of(project).get("benchmark", [])] == enabled


def test_a_duet_is_written_where_it_is_safe(project):
    project.commit(
        {"bench/compute.py": "for n in range(400_000): pass", "bench/wait.py": "import time\ntime.sleep(0.2)"}
    )
    result = init_in_terminal(project, "y\ny\n")
    assert {one["name"]: one.get("measure") for one in config_of(project)["benchmark"]} == {
        "bench/compute": "duet",
        "bench/wait": None,
    }
    assert "No duet for bench/wait: it sleeps" in result.out


def test_a_benchmark_that_does_not_work_is_named(project):
    project.commit({"README": ""})
    assert "The benchmark bench does not work (exited with 1)" in project.abreast("init", *SOURCE, "--", "false").out


def test_a_trial_that_fails_leaves_the_config_and_says_why(project):
    project.commit({"Makefile": "all:\n\tfalse\n"})
    result = project.abreast("init", *SOURCE, "--", "./bench")
    assert (result.code, "No duet for bench: it failed" in result.out) == (0, True)
    assert config_of(project)["benchmark"] == [{"name": "bench", "run": "./bench"}]


@pytest.mark.parametrize(
    ("sign", "written"),
    [
        ("README", ".github/workflows/abreast.yml"),
        (".gitea/workflows/test.yml", ".gitea/workflows/abreast.yml"),
        (".gitlab-ci.yml", ".gitlab/abreast.yml"),
        ("Jenkinsfile", "Jenkinsfile.abreast"),
    ],
)
def test_it_finds_the_service_and_overwrites_nothing(project, sign, written):
    project.commit({sign: "mine", "abreast.toml": "# Mine."})
    assert abreast(project.root, "init", "--dry-run").code == 0
    assert not project.git("status", "--porcelain")
    assert abreast(project.root, "init", *SOURCE).code == 0
    assert "acme/abreast" in (project.root / written).read_text()
    assert not project.git("diff")
    project.commit({written: "edited"})
    assert abreast(project.root, "init", *SOURCE).code == 0
    assert not project.git("status", "--porcelain")


@pytest.mark.parametrize("service", ["github", "gitea", "gitlab", "jenkins"])
def test_stored_timings_are_for_own_machines_only(project, service):
    for flags, is_stored in (([], False), (["--runner", "gpu"], True)):
        assert ("last:20" in abreast(project.root, "init", "--dry-run", "--ci", service, *flags).out) == is_stored


GO_OUTPUT = "echo 'BenchmarkParse-8 100 2000 ns/op'"


def test_a_harness_that_is_timed_as_a_process_gets_a_warning(project):
    project.change({"bench": GO_OUTPUT}, {"other": ""})
    report = project.compare("--max-runs", "2", "--", "sh", "bench").report
    assert report["sampling"]["unread"] == {"sh bench": "go-bench"}
    assert any("--read auto" in warning for warning in report["warnings"])


def test_a_command_that_prints_a_harness_s_figures_is_read(project):
    project.commit({"bench": GO_OUTPUT})
    assert 'so is given read = "auto"' in project.abreast("init", *SOURCE, "--", "sh", "bench").out
    assert project.compare("--same", "HEAD", "HEAD").row["base"] == pytest.approx(2e-6)
