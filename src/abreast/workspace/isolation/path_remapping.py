"""Remapping paths in the user's working tree to paths in a side. Otherwise both sides would run one copy."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

_SEARCH_PATHS = ("PATH", "PYTHONPATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "CLASSPATH", "NODE_PATH", "PERL5LIB")
_NEVER_REMAPPED = ("HOME", "OLDPWD", "TMP", "XDG_", "GIT", "CI_", "RUNNER_", "ABREAST_", "_")
_TREE_VARIABLES = ("TT_METAL_HOME", "TT_METAL_RUNTIME_ROOT")


@dataclass
class WorkingTree:
    root: Path
    ignores: Callable[[Path], bool]
    _cache: dict[str, Path | None] = field(default_factory=dict)

    def is_tool(self, path: Path) -> bool:
        """Return whether the path is in an installed environment within the tree, which all sides share."""
        return any(
            folder.name == "node_modules" or (folder / "pyvenv.cfg").exists() or (folder / "conda-meta").exists()
            for folder in (path, *path.parents)
            if self.root in folder.parents
        )

    def variables_for(self, side: Path, env: dict[str, str]) -> dict[str, str]:
        def remapped(entry: str) -> str:
            inner = self._relative(entry)
            return entry if inner is None or self.is_tool(self.root / inner) else str(side / inner)

        names = [name for name in (*_SEARCH_PATHS, *_TREE_VARIABLES) if name in env]
        single = {
            name: str(side / inner)
            for name, value in env.items()
            if not name.startswith(_NEVER_REMAPPED) and (inner := self._remappable(value)) and inner != Path()
        }
        return single | {name: os.pathsep.join(map(remapped, env[name].split(os.pathsep))) for name in names}

    def command_for(self, side: Path, parts: list[str]) -> tuple[list[str], dict[str, str]]:
        """Return the parts with a placeholder for each remapped path, and the side's paths that fill them."""
        values: dict[str, str] = {}

        def remapped(found: re.Match[str]) -> str:
            if found[0] not in self._cache:
                self._cache[found[0]] = self._remappable(found[0])
            if (inner := self._cache[found[0]]) is None:
                return found[0]
            values[name := f"abreast_path{len(values)}"] = str(side / inner)
            return f"{{{name}}}"

        def in_word(word: str) -> str:
            whole = re.fullmatch(r"/.*", word, re.DOTALL)
            if whole and os.path.lexists(word):
                return remapped(whole)
            return re.sub(r"(?<![\w./-])/[^\s:;,'\"()|&<>]+", remapped, word)

        return [in_word(part) for part in parts], values

    def tool_at(self, folder: Path, program: str) -> str:
        """Return the working tree's path for a program such as `.venv/bin/python`, which is in no checkout."""
        path = Path(os.path.normpath(self.root / folder / program))
        return str(path) if "/" in program and path.exists() and self.is_tool(path) else program

    def _relative(self, written: str) -> Path | None:
        if not written.startswith("/"):
            return None
        path = Path(written)
        # The last part is not followed: a virtual environment's python is a link that leads out of it.
        for real in (Path(os.path.normpath(path)), Path(os.path.realpath(path.parent)) / path.name):
            if real.is_relative_to(self.root):
                return real.relative_to(self.root)
        return Path() if os.path.realpath(path) == str(self.root) else None

    def _remappable(self, written: str) -> Path | None:
        """Return the relative path of a source or a program. Data that git ignores is in no checkout, so has none."""
        inner = self._relative(written)
        if inner is None or not os.path.lexists(path := self.root / inner) or self.is_tool(path):
            return None
        return inner if (path.is_file() and os.access(path, os.X_OK)) or not self.ignores(path) else None
