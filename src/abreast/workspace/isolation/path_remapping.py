"""Paths into the user's working tree, turned into paths into a side. Left alone, both sides would run one copy."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

_SEARCH_PATHS = ("PATH", "PYTHONPATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "CLASSPATH", "NODE_PATH", "PERL5LIB")
_ABOUT_THE_JOB = ("HOME", "OLDPWD", "TMP", "XDG_", "GIT", "CI_", "RUNNER_", "ABREAST_", "_")
_TREE_VARIABLES = ("TT_METAL_HOME", "TT_METAL_RUNTIME_ROOT")


@dataclass
class WorkingTree:
    root: Path
    ignores: Callable[[Path], bool]
    _moves: dict[str, Path | None] = field(default_factory=dict)

    def is_tool(self, path: Path) -> bool:
        """Installed tools often live in the tree, and are the same for every side."""
        folders = [
            folder for folder in (path, *path.parents) if folder.is_relative_to(self.root) and folder != self.root
        ]
        return any(
            f.name == "node_modules" or (f / "pyvenv.cfg").exists() or (f / "conda-meta").exists() for f in folders
        )

    def variables_for(self, side: Path, env: dict[str, str]) -> dict[str, str]:
        def moved(entry: str) -> str:
            inner = self._inner(entry)
            return entry if inner is None or self.is_tool(self.root / inner) else str(side / inner)

        names = [name for name in (*_SEARCH_PATHS, *_TREE_VARIABLES) if name in env]
        single = {
            name: str(side / inner)
            for name, value in env.items()
            if not name.startswith(_ABOUT_THE_JOB) and (inner := self._movable(value)) and inner != Path()
        }
        return single | {name: os.pathsep.join(map(moved, env[name].split(os.pathsep))) for name in names}

    def command_for(self, side: Path, parts: list[str]) -> tuple[list[str], dict[str, str]]:
        """Return the parts with a placeholder for each path that moves, and the paths in the side that fill them."""
        values: dict[str, str] = {}

        def moved(found: re.Match[str]) -> str:
            if found[0] not in self._moves:
                self._moves[found[0]] = self._movable(found[0])
            if (inner := self._moves[found[0]]) is None:
                return found[0]
            values[name := f"abreast_path{len(values)}"] = str(side / inner)
            return f"{{{name}}}"

        def in_word(word: str) -> str:
            whole = re.fullmatch(r"/.*", word, re.DOTALL)
            if whole and os.path.lexists(word):
                return moved(whole)
            return re.sub(r"(?<![\w./-])/[^\s:;,'\"()|&<>]+", moved, word)

        return [in_word(part) for part in parts], values

    def tool_at(self, folder: Path, program: str) -> str:
        """`.venv/bin/python` is in no checkout, so it is taken from the working tree."""
        path = Path(os.path.normpath(self.root / folder / program))
        return str(path) if "/" in program and path.exists() and self.is_tool(path) else program

    def _inner(self, written: str) -> Path | None:
        if not written.startswith("/"):
            return None
        path = Path(written)
        # The last part is not followed: a virtual environment's python is a link that leads out of it.
        for real in (Path(os.path.normpath(path)), Path(os.path.realpath(path.parent)) / path.name):
            if real.is_relative_to(self.root):
                return real.relative_to(self.root)
        return Path() if os.path.realpath(path) == str(self.root) else None

    def _movable(self, written: str) -> Path | None:
        """Sources and programs move. Data that git ignores is in no checkout, and stays."""
        inner = self._inner(written)
        if inner is None or not os.path.lexists(path := self.root / inner) or self.is_tool(path):
            return None
        return inner if (path.is_file() and os.access(path, os.X_OK)) or not self.ignores(path) else None
