"""When a finished build is used again, and what is left of earlier runs when it is."""

import json
import os

import pytest
from projects import READ_MS, READS_MS

from abreast.workspace.isolation.watch import is_supported

# Its figure is fixed by the build.
COMPARE = ("--build", "sh build", "--max-runs", "2", *READ_MS, "--", "cat", "built")
COUNTED = "echo >> $DIARY; "


def figures(result):
    return round(result.row["base"] * 1000), round(result.row["head"] * 1000)


def benchmark(keys):
    return f'[[benchmark]]\nname = "a"\nexact = true\n{READS_MS}\n{keys}'


@pytest.mark.parametrize("name", ["FLAVOUR", "CI_FLAVOUR", "OPTIMISER_PASS"])
def test_a_variable_that_the_build_reads_counts_even_if_it_looks_like_a_jobs_or_a_secret(project, monkeypatch, name):
    project.change({"build": f"echo ${{{name}#level-}} > built"}, {})
    for level in (10, 30):
        monkeypatch.setenv(name, f"level-{level}")
        result = project.compare(*COMPARE)
        assert figures(result) == (level, level)
    assert f"Rebuilding main: ${name} changed" in result.err


def test_run_ids_and_rotated_secrets_cost_no_build_and_no_value_is_stored(project, monkeypatch, diary, tmp_path):
    files = {"build": COUNTED + "echo 1 > built", ".github/workflows/ci.yml": "$BUILD_NUMBER $CI_PIPELINE_ID"}
    project.change(files, {}, '[slots]\nignore_env = ["OUR_*"]')
    for job in "12":
        for name in ("BUILD_NUMBER", "CI_PIPELINE_ID", "SLURM_JOB_ID", "OUR_RUN", f"RUNNER_{job}"):
            monkeypatch.setenv(name, job)
        monkeypatch.setenv("AWS_SESSION_TOKEN", f"kept-quiet-{job}")
        monkeypatch.setenv("MIRROR", f"https://user:kept-quiet-{job}@example.org")
        monkeypatch.setenv("UNRECOGNISED", "kept-quiet")
        project.compare(*COMPARE)
    assert len(diary()) == 2
    assert not [path for path in (tmp_path / "cache").rglob("*.json") if "kept-quiet" in path.read_text()]


def test_a_head_that_becomes_base_is_rebuilt_if_its_build_reads_its_role(project):
    project.change({"build": "echo $ABREAST_ROLE | tr -dc b | wc -c > built"}, {})
    assert figures(project.compare("main", "topic", *COMPARE)) == (1, 0)
    assert figures(project.compare("topic", "main", *COMPARE)) == (1, 0)


def test_any_program_on_the_path_counts_but_not_where_or_when_it_was_installed(project, monkeypatch, diary, tmp_path):
    project.change({"build": COUNTED + "generator > built"}, {})
    path = os.environ["PATH"]
    for folder, figure, builds in ("one", 10, 2), ("two", 10, 2), ("two", 30, 4):
        (tool := tmp_path / folder / "generator").parent.mkdir(exist_ok=True)
        tool.write_text(f"#!/bin/sh\necho {figure}")
        tool.chmod(0o755)
        monkeypatch.setenv("PATH", f"{tool.parent}:{path}")
        assert (figures(project.compare(*COMPARE)), len(diary())) == ((figure, figure), builds)


@pytest.mark.skipif(not is_supported(), reason="this system cannot watch a build")
def test_a_file_outside_the_repository_that_the_build_reads_counts(project, tmp_path):
    project.change({"build": f"cat {tmp_path}/setting > built"}, {})
    for figure in (10, 30):
        (tmp_path / "setting").write_text(str(figure))
        assert figures(project.compare(*COMPARE)) == (figure, figure)


def test_an_old_build_is_not_trusted(project, tmp_path):
    project.change({"build": "echo 1 > built"}, {})
    project.compare(*COMPARE)
    state = json.loads((path := min(tmp_path.glob("cache/slots/*/*/state.json"))).read_text())
    state["build"]["time"] -= 25 * 3600
    path.write_text(json.dumps(state))
    assert "Rebuilding main: its last build is over a day old" in project.compare(*COMPARE).err


def test_a_release_of_an_unpinned_dependency_reaches_both_sides(project, tmp_path):
    build = "v=$(ls ../../../../../index); mkdir -p lib/dep-$v.dist-info; echo $v > built"
    project.change({"build": build}, {})
    (tmp_path / "index").mkdir()
    (tmp_path / "index/10").touch()
    project.compare(*COMPARE)
    (tmp_path / "index/10").rename(tmp_path / "index/30")
    project.commit({"notes": ""})
    result = project.compare(*COMPARE)
    assert figures(result) == (30, 30)
    assert "differ in dep" in result.err


def test_nothing_that_a_run_wrote_reaches_the_next_job(project, diary):
    places = "ignored new/deep/file {scratch}/db $NUMBA_CACHE_DIR/kernel ../beside"
    run = f"mkdir -p new/deep; echo | tee -a {places} > /dev/null; cat built {places} | wc -l"
    config = f'build = "{COUNTED}echo > built"\n' + benchmark(f'run = "{run}"')
    project.change({".gitignore": "ignored"}, {}, config)
    cold = figures(project.compare())
    project.commit({"notes": ""})
    assert figures(project.compare()) == cold
    assert len(diary()) == 3


@pytest.mark.parametrize(("file", "said"), [("db", "Rebuilding main: db changed"), ("{scratch}/db", "Redoing")])
def test_a_product_that_a_run_changed_is_made_again(project, file, said):
    project.change({}, {}, benchmark(f'build = "echo >> {file}"\nrun = "echo >> {file}; wc -l < {file}"'))
    cold = figures(project.compare())
    project.commit({"notes": ""})
    warm = project.compare()
    assert figures(warm) == cold
    assert said in warm.err


def test_a_changed_build_of_a_benchmark_does_not_see_the_earlier_ones_files(project):
    config = benchmark('build = "test -e built || echo {} > built"\nrun = "cat built"').replace("{}", "%d")
    project.change({}, {})
    for figure in (10, 30):
        project.write({"abreast.toml": config % figure})
        assert figures(project.compare()) == (figure, figure)


def test_what_another_benchmarks_build_left_in_the_checkout_is_on_both_sides_or_neither(project):
    keys = 'build = "test -e built || echo {n} > built"\nrun = "cat built"\nmatrix = { n = [10, 30] }'
    project.change({}, {}, benchmark(keys))
    project.compare()
    project.commit({"notes": ""})
    assert figures(project.compare("--only", "a[n=30]")) == (30, 30)


def test_a_folder_sides_scratch_folder_starts_empty(project, tmp_path):
    for name in ("old", "new"):
        (tmp_path / name).mkdir()
    project.commit({"abreast.toml": benchmark('run = "echo >> {scratch}/db; wc -l < {scratch}/db"')})
    first, second = (figures(project.compare(tmp_path / "old", tmp_path / "new")) for _ in range(2))
    assert first == second
