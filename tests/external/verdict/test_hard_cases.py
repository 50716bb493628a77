"""Situations that trip up tools in this field."""

import shutil

import pytest
from projects import READ_MS, Project

needs_lfs = pytest.mark.skipif(not shutil.which("git-lfs"), reason="needs git-lfs")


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
