"""A side is what the user has, in whatever kind of clone."""

import pytest
from projects import PRINT_COST, READ_MS, Project


def figures(result):
    assert result.code < 2, result.err
    return round(result.row["base"] * 1000), round(result.row["head"] * 1000)


def test_a_filter_runs_with_the_clones_own_key_and_attributes(project):
    project.write({".git/key": "a-j", ".git/info/attributes": "cost filter=crypt"})
    key = "$(cat $(git rev-parse --git-dir)/key)"
    project.git("config", "filter.crypt.clean", f"tr 0-9 {key}")
    project.git("config", "filter.crypt.smudge", f"tr {key} 0-9")
    project.commit({"cost": "10"})
    project.write({"cost": "20"})
    assert project.git("show", "HEAD:cost") == "ba"
    assert figures(project.compare(*PRINT_COST)) == (10, 20)
    project.git("config", "filter.crypt.smudge", f"tr {key} 1-9")
    assert figures(project.compare(*PRINT_COST)) == (21, 31)


def test_skipped_files_count_when_edited_but_not_when_left_out(project):
    project.commit({"near/cost": "1", "far/cost": "0"})
    project.git("sparse-checkout", "set", "--sparse-index", "near")
    project.git("update-index", "--skip-worktree", "--", "near/cost")
    project.git("update-index", "--assume-unchanged", "--", "near/cost")
    project.write({"near/cost": "2"})
    assert figures(project.compare(*READ_MS, "--", "cat near/cost far/cost")) == (10, 20)


@pytest.mark.parametrize("kind", ["blob:none", "tree:0"])
def test_edits_merges_and_shared_files_in_a_partial_clone(project, tmp_path, monkeypatch, kind):
    monkeypatch.delenv("GIT_NO_LAZY_FETCH", raising=False)
    project.change({"cost": "10", "bench": "true"}, {"cost": "20", "bench": "cat cost"})
    project.git("checkout", "-q", "main")
    project.commit({"other": "x"})
    project.git("config", "uploadpack.allowFilter", "true")
    project.git("clone", "-q", f"--filter={kind}", "-b", "topic", f"file://{project.root}", tmp_path / "partial")
    (clone := Project(tmp_path / "partial")).write({"cost": "30", "new": "x"})
    assert figures(clone.compare("main", "--merge", "--head-files", "bench", *READ_MS, "--", "sh bench")) == (10, 30)


@pytest.mark.parametrize(("option", "order"), [("--depth=1", (2, 0)), ("--filter=blob:none", (0, 2))])
def test_a_submodule_that_lacks_the_commit_or_files_of_base(project, tmp_path, monkeypatch, option, order):
    monkeypatch.delenv("GIT_NO_LAZY_FETCH", raising=False)
    library = Project.create(tmp_path / "library")
    library.git("config", "uploadpack.allowFilter", "true")
    library.commit({"cost": "5"})
    pins = [library.commit({"cost": f"{cost}0"}) for cost in (1, 2, 3)]
    project.git("submodule", "add", f"file://{library.root}", "lib")
    for place, branch in zip(order, (None, "topic"), strict=True):
        project.git("-C", "lib", "checkout", "-q", pins[place])
        project.commit({}, branch)
    project.git("clone", "-q", f"file://{project.root}", tmp_path / "ci")
    (clone := Project(tmp_path / "ci")).git("submodule", "update", "--init", option)
    result = clone.compare("main", "--build", "git -C lib log", *READ_MS, "--", "cat lib/cost")
    assert figures(result) == tuple(10 * (place + 1) for place in order)
    assert not (clone.root / ".git/shallow").exists()
