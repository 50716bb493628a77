"""Which code each side is, and that the user's repository is left alone."""

import json
import os

import pytest
from projects import PRINT_COST, READ_MS, READS_MS, Project

COST = f'[[benchmark]]\nname = "cost"\nrun = "cat cost"\n{READS_MS}\n'


def figures(result):
    return round(result.row["base"] * 1000), round(result.row["head"] * 1000)


def everything_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_base_is_the_merge_base_and_head_the_working_tree(project):
    fork, head = project.change({"cost": "10"}, {"cost": "20"})
    project.git("checkout", "-q", "main")
    tip = project.commit({"cost": "5"})
    project.git("checkout", "-q", "topic")
    project.write({"cost": "30"})

    result = project.compare(*PRINT_COST)
    assert figures(result) == (10, 30)
    assert [(side["commit"], side["edited"]) for side in result.report["sides"]] == [(fork, False), (head, True)]
    assert fork[:12] in result.err
    named = project.compare("main", "topic", *PRINT_COST)
    assert (figures(named), named.report["sides"][0]["commit"]) == ((5, 20), tip)


def test_the_users_repository_is_not_touched(project):
    project.change({"cost": "10", "gone": "x", "other": "1"}, {"cost": "20"})
    project.git("checkout", "-q", "main")
    project.commit({"other": "2"})
    project.git("checkout", "-q", "topic")
    project.write({"cost": "25", "staged": "x"})
    project.git("add", "-A")
    project.write({"cost": "30", "gone": None, "new file": "x"})
    before = everything_in(project.root)
    script = "test \"$ABREAST_SIDE\" = main -o -e 'new file' -a -e staged -a ! -e gone && touch litter && cat cost"
    result = project.compare("--merge", "--build", "git tag -f built", *READ_MS, "--", script)
    assert figures(result) == (10, 30)
    assert everything_in(project.root) == before


def test_run_from_a_git_hook(project, monkeypatch):
    project.change({"cost": "10"}, {"cost": "20"})
    before = everything_in(project.root)
    monkeypatch.setenv("GIT_DIR", str(project.root / ".git"))
    monkeypatch.setenv("GIT_INDEX_FILE", str(project.root / ".git/index"))
    assert figures(project.compare(*PRINT_COST)) == (10, 20)
    assert everything_in(project.root) == before


def test_edits_and_moved_branches_during_the_run_are_not_measured(project):
    project.change({"cost": "10"}, {"cost": "15"})
    project.write({"cost": "20"})
    (project.root.parent / "meddle").write_text(f"cd {project.root}; echo 99 > cost; git branch -f main HEAD")
    assert figures(project.compare("main", "--build", f"sh {project.root.parent}/meddle", *PRINT_COST)) == (10, 20)


def test_merge_measures_what_would_land(project):
    project.change({"a": "1\n", "b": "1\n", "bench": "echo $(($(cat a) * $(cat b)))"}, {"a": "2\n"})
    project.git("checkout", "-q", "main")
    tip = project.commit({"b": "5\n"})
    result = project.compare("main", "topic", "--merge", *READ_MS, "--", "sh", "bench")
    assert (figures(result), result.report["sides"][1]["merged_into"]) == ((5, 10), tip)

    project.commit({"a": "3\n"})
    conflict = project.compare("main", "topic", "--merge", *READ_MS, "--", "sh", "bench")
    assert conflict.code == 2
    assert "conflict in a" in conflict.err


def test_merging_what_is_already_merged_is_no_change(project):
    project.change({"cost": "10"}, {"cost": "20"})
    assert project.compare("topic", "main", "--merge", *PRINT_COST).code == 2


def test_several_heads_share_one_table(project):
    project.change({"cost": "10"}, {"cost": "20"}, COST)
    project.commit({"cost": None}, branch="bad")
    result = project.compare("main", "topic", "bad")
    assert {row["side"]: row["verdict"] for row in result.rows} == {"topic": "regressed", "bad": "broken"}
    header, row = (line.split() for line in result.err.splitlines() if line.startswith(("cost  ", "     ")))
    assert header == ["main", "topic", "bad"]
    assert {"regressed", "error", "broken"} <= set(row)


def test_one_revision_with_two_toolchains(project):
    config = f"""
        env = {{ COST = 1, KEPT = "yes" }}
        [side.old]
        env = {{ COST = 10, PATH = "/nowhere:$PATH" }}
        [side.new]
        launcher = "env COST=20"
        [[benchmark]]
        name = "cost"
        run = "test $KEPT = yes && echo $COST | cat"
        {READS_MS}
        """
    project.commit({"abreast.toml": config})
    result = project.compare("old", "new")
    assert (figures(result), [side["name"] for side in result.report["sides"]]) == ((10, 20), ["old", "new"])
    assert figures(project.compare("--base-env", "COST=3", "--head-env", "COST=4")) == (3, 4)


def test_the_stop_command_runs_after_every_launch_even_a_timeout(project, diary):
    config = """
        [side.head]
        launcher = ["sh", "-c", 'echo start $0 >> $DIARY; grep -q ^ABREAST_ROOT= {env_file} && exec "$@"', "{run_id}"]
        stop = "echo stop {run_id} >> $DIARY"
        [[benchmark]]
        name = "hang"
        run = "sh bench"
        timeout = "1s"
        """
    project.change({"bench": "true"}, {"bench": "sleep 600"}, config)
    assert project.compare().row["head_outcome"] == "timeout"
    launches = dict.fromkeys(line.split()[1] for line in diary())
    assert len(launches) == 4
    assert diary() == [f"{step} {launch}" for launch in launches for step in ("start", "stop")]


def test_sides_have_their_own_caches_at_paths_of_equal_length(project, diary, monkeypatch):
    monkeypatch.setenv("TRITON_CACHE_DIR", "/shared")
    monkeypatch.setenv("CARGO_TARGET_DIR", "/shared")
    bench = (
        'import json, os; print(json.dumps({**os.environ, "cwd": os.getcwd()}), file=open(os.environ["DIARY"], "a"))'
    )
    project.change({"bench.py": bench}, {})
    project.compare("--max-runs", "8", "--", "python", "bench.py")
    seen = [json.loads(line) for line in diary()]
    for name in ("cwd", "TRITON_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "CUDA_CACHE_PATH", "TT_METAL_CACHE"):
        base, head = {env[name] for env in seen}
        assert len(base) == len(head)
    assert not {"JAX_COMPILATION_CACHE_DIR", "CARGO_TARGET_DIR"} & seen[0].keys()


def test_folders_that_are_already_built_need_no_repository(tmp_path):
    place = Project(tmp_path / "builds")
    place.write({"old/cost": "10", "new/cost": "20"})
    result = place.compare("old", "./new", "--build", "false", *PRINT_COST)
    assert (figures(result), result.report["sides"][0]["commit"]) == ((10, 20), None)
    assert place.compare("old", "old/", *PRINT_COST).code == 2
    assert "not in a git repository" in place.compare(*PRINT_COST).err


def test_a_new_script_is_no_pass_until_it_is_shared(project):
    project.change({"cost": "10"}, {"cost": "20", "bench/new.sh": "cat cost"})
    alone = project.compare(*READ_MS, "--", "sh", "bench/new.sh")
    assert (alone.code, alone.row["verdict"]) == (3, "new")
    assert "--head-files bench/new.sh" in alone.err
    assert figures(project.compare("--head-files", "bench/new.sh", *READ_MS, "--", "sh", "bench/new.sh")) == (10, 20)


def test_a_new_script_that_crashes_is_broken(project):
    project.change({}, {"new.sh": "exit 1"})
    assert project.compare("--", "sh", "new.sh").row["verdict"] == "broken"


@pytest.mark.parametrize(("source", "expected"), [("head", (30, 60)), ("base", (10, 20))])
def test_benchmark_files_from_one_side(project, source, expected):
    config = f"""
        [[files]]
        from = "{source}"
        paths = ["bench"]
        [[benchmark]]
        name = "all"
        run = "echo $(($(cat bench/*) * $(cat cost)))"
        {READS_MS}
        """
    project.change({"cost": "10", "bench/old": "1"}, {"cost": "20", "bench/old": None, "bench/new": "3"}, config)
    assert figures(project.compare()) == expected


def test_benchmark_files_from_another_repository(project, tmp_path):
    suite = Project.create(tmp_path / "suite")
    pinned = suite.commit({"programs/run.sh": "cat cost"})
    suite.git("tag", "-a", "v1", "-m", "v1")
    suite.commit({"programs/run.sh": "exit 1"})
    config = f"""
        [[files]]
        repository = "../suite"
        rev = "v1"
        into = "external"
        [[benchmark]]
        name = "cost"
        run = "sh external/programs/run.sh"
        {READS_MS}
        """
    project.change({"cost": "10"}, {"cost": "20"}, config)
    result = project.compare()
    assert figures(result) == (10, 20)
    assert pinned in result.report["notes"][0]


def test_uncommitted_edits_in_a_submodule_are_measured(project, tmp_path):
    library = Project.create(tmp_path / "library")
    library.commit({"cost": "10"})
    project.git("submodule", "add", library.root, "lib")
    project.commit({})
    project.write({"lib/cost": "20"})
    before = everything_in(project.root)
    assert figures(project.compare(*READ_MS, "--", "cat", "lib/cost")) == (10, 20)
    assert everything_in(project.root) == before


def test_the_command_runs_in_the_sides_copy_of_the_current_folder(project):
    project.change({"deep/cost": "10"}, {"deep/cost": "20"})
    assert figures(project.compare(*PRINT_COST, cwd="deep")) == (10, 20)


def test_paths_into_the_working_tree_lead_to_each_sides_copy(project, monkeypatch):
    project.change(
        {"cost": "10", "lib/shop.py": "print(10)", ".gitignore": "data"}, {"cost": "20", "lib/shop.py": "print(20)"}
    )
    project.write({"data": "7"})
    assert figures(project.compare(*READ_MS, "--", "cat", project.root / "cost")) == (10, 20)
    assert figures(project.compare(*READ_MS, "--", f"cat {project.root}/cost | cat")) == (10, 20)
    assert figures(project.compare(*READ_MS, "--", "cat", project.root / "data")) == (7, 7)
    monkeypatch.setenv("PYTHONPATH", str(project.root / "lib"))
    assert figures(project.compare(*READ_MS, "--", "python", "-S", "-c", "import shop")) == (10, 20)


def test_a_ci_checkout_with_only_remote_branches(project, tmp_path):
    project.change({"cost": "10"}, {"cost": "20"})
    project.git("clone", "-q", "--depth=1", "--no-single-branch", f"file://{project.root}", tmp_path / "ci")
    clone = Project(tmp_path / "ci")
    clone.git("checkout", "-q", "--detach")
    clone.git("remote", "set-head", "origin", "-d")
    assert figures(clone.compare("main", *PRINT_COST)) == (10, 20)
    assert "git fetch --unshallow" in clone.compare(*PRINT_COST).err


def test_a_partial_clone_and_a_linked_worktree(project, tmp_path, monkeypatch):
    monkeypatch.delenv("GIT_NO_LAZY_FETCH", raising=False)
    project.change({"cost": "10"}, {"cost": "20"})
    project.git("config", "uploadpack.allowFilter", "true")
    project.git("clone", "-q", "--filter=blob:none", f"file://{project.root}", tmp_path / "partial")
    project.git("worktree", "add", "-q", "--detach", tmp_path / "linked tree")
    for folder in ("partial", "linked tree"):
        assert figures(Project(tmp_path / folder).compare("main", *PRINT_COST)) == (10, 20)


def test_a_repository_with_sha256_hashes_and_odd_file_names(tmp_path):
    project = Project.create(tmp_path / "wide", "--object-format=sha256")
    project.commit({"cost": "10", "a\tb\n\u00e9": ""})
    project.write({"cost": "20", os.fsdecode(b"\xff"): ""})
    assert figures(project.compare(*PRINT_COST)) == (10, 20)


def test_a_misspelt_revision_gets_a_suggestion(project):
    project.change({"cost": "10"}, {})
    result = project.compare("mian", *PRINT_COST)
    assert result.code == 2
    assert "did you mean 'main'?" in result.err


def test_assume_unchanged_edits_and_variables_that_name_a_file(project, monkeypatch):
    project.commit({"cost": "10"})
    project.git("update-index", "--assume-unchanged", "cost")
    project.write({"cost": "20"})
    monkeypatch.setenv("DATA", str(project.root / "cost"))
    assert figures(project.compare(*READ_MS, "--", "cat $DATA")) == (10, 20)


def test_dropped_benchmarks_fail_and_identical_code_and_ignored_files_get_warnings(project):
    both = COST + COST.replace('name = "cost"', 'name = "other"')
    project.change({"cost": "10", ".gitignore": "mine.sh"}, {"cost": "20", "abreast.toml": COST}, both)
    assert project.compare().verdicts["other"] == "removed"
    shared = project.compare("--head-files", "cost", "--head-files", "abreast.toml")
    assert "both run the same code" in shared.report["warnings"][0]
    project.write({"mine.sh": "true"})
    assert "mine.sh is in your working tree but not in" in project.compare("--", "sh", "mine.sh").err
