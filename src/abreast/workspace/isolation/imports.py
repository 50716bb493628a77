"""Making sure that each side's Python imports that side's code."""

import os
import sys
import threading
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from abreast.errors import InputError
from abreast.system.files import remove
from abreast.workspace.isolation.path_remapping import WorkingTree

_PACKAGE_HOMES = (".", "src", "python", "lib")
_NOT_THE_PROJECT = {"test", "tests", "doc", "docs", "examples", "benchmarks", "scripts", "tools", "setup", "conftest"}
_REMEDY = "Set python = true in abreast.toml (or pass --python), which gives each side an environment of its own."


class ImportGuard:
    """Installs `python_hook` for one side, and reads what it notes."""

    def __init__(self, folder: Path, root: Path, other_roots: Sequence[Path], tree: WorkingTree | None) -> None:
        self._hook = folder / "hook"
        self._notes = folder / "imports.txt"
        self._root = root
        self._other_roots = [other for other in other_roots if other != root]
        self._tree = tree
        self._seen: set[str] = set()
        self.installed: dict[str, str] = {}  # The project's packages that were imported from an installed copy.
        self._is_installed = False
        self._read = 0  # Bytes of the notes. They only grow, since runs at the same time add to them.
        self._lock = threading.Lock()

    def variables(self, search_path: str | None) -> dict[str, str]:
        with self._lock:
            if not self._is_installed:
                self._install()
        return {"PYTHONPATH": os.pathsep.join(filter(None, [str(self._hook), search_path]))}

    def _install(self) -> None:
        settings = (str(self._root), str(self._notes), [str(root) for root in self._other_roots], self._packages)
        code = Path(__file__).with_name("python_hook.py").read_text(encoding="utf-8")
        remove(self._notes)
        remove(self._hook)
        self._hook.mkdir()
        (self._hook / "sitecustomize.py").write_text(
            f"{code}\n_SIDE, _NOTES, _OTHERS, _PACKAGES = {settings!a}\nstart()\n"
        )
        self._is_installed = True

    def check(self, side: str, rivals: Sequence["ImportGuard"]) -> None:
        """`rivals` guard the sides whose source differs from this one's."""
        notes = self._new_notes()
        for name, _, path in (note.partition("\t") for note in sorted(notes) if rivals):
            if self._is_foreign_source(Path(path)):
                raise InputError(f"{side} imports {name} from {path}, which is not its own code. {_REMEDY}")
            self.installed[name] = path
            if name in self._packages and any(rival.installed.get(name) == path for rival in rivals):
                raise InputError(
                    f"both sides import {name} from one installed copy, {path}, so the change would not be measured. "
                    f"{_REMEDY} If that copy is the right one, set isolate = false."
                )

    def _new_notes(self) -> set[str]:
        if not (self._is_installed and self._notes.exists()):
            return set()
        with self._lock, self._notes.open("rb") as file:
            file.seek(self._read)
            whole_lines = b"".join(line for line in file if line.endswith(b"\n"))
            self._read += len(whole_lines)
            notes = set(os.fsdecode(whole_lines).splitlines()) - self._seen
            self._seen |= notes
        return notes

    def _is_foreign_source(self, path: Path) -> bool:
        tree = self._tree if self._tree and path.is_relative_to(self._tree.root) else None
        if tree and (tree.is_tool(path) or (path.suffix == ".py" and tree.ignores(path))):
            return False
        return "environment-packages" not in path.parts and any(path.is_relative_to(root) for root in self._other_roots)

    @cached_property
    def _packages(self) -> list[str]:
        names = {path.parent.name for home in _PACKAGE_HOMES for path in self._root.glob(f"{home}/*/__init__.py")}
        names |= {path.stem for path in self._root.glob("src/*.py")}
        return sorted(name for name in names - _NOT_THE_PROJECT - sys.stdlib_module_names if name.isidentifier())
