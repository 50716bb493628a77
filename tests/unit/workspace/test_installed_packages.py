"""Packages from an index are told from the project's own code by their folder, site-packages."""

from types import SimpleNamespace

from abreast.workspace.build import installed_versions
from abreast.workspace.isolation.imports import ImportGuard


def test_the_versions_of_dependencies_are_found(tmp_path):
    for name in ("numpy-2.1.0", "project-1.0"):
        (record := tmp_path / f"lib/python3.11/site-packages/{name}.dist-info").mkdir(parents=True)
    (record / "direct_url.json").write_text("{}")
    environment = SimpleNamespace(venv=tmp_path, recipe=SimpleNamespace(install=["."]))
    assert installed_versions(environment) == {"numpy": "2.1.0"}


def test_a_dependency_under_another_side_is_not_that_sides_source(tmp_path):
    guard = ImportGuard(tmp_path, tmp_path / "base", [tmp_path / "head"], None)
    assert guard._is_foreign_source(tmp_path / "head/numpy/__init__.py")
    assert not guard._is_foreign_source(tmp_path / "head/.venv/lib/python3.11/site-packages/numpy/__init__.py")
