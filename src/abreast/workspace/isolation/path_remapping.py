"""Remapping paths in the user's working tree to paths in a side. Otherwise both sides would run one copy."""

import os
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from abreast.system.repository import Repository
from abreast.workspace.isolation.inventory import BUILD_FOLDER, SCRIPTS, is_environment

_SEARCH_PATHS = (
    *("PATH", "PYTHONPATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "CLASSPATH", "NODE_PATH", "PERL5LIB", "RUBYLIB"),
    *("TT_METAL_HOME", "TT_METAL_RUNTIME_ROOT"),
)
_OF_THE_SESSION = ("HOME", "PWD", "OLDPWD", "TMP", "XDG_", "GIT_", "ABREAST_", "_")
_OF_THE_RUNNER = ("GIT", "CI_", "RUNNER_")
_NOT_IN_PATH = r"""\s:;,'"()|&<>"""
_ABSOLUTE_PATH = re.compile(rf"(?:(?<![\w./}}-])|(?<=-[IL]))/[^{_NOT_IN_PATH}]+")
_PATH_FROM_VARIABLE = re.compile(rf'\$(?:\{{(\w+)\}}|(\w+))(?="?(/[^{_NOT_IN_PATH}]*)?)')


@dataclass
class WorkingTree:
    repository: Repository
    is_watched: bool = True  # False once the system has refused to watch a command.
    redirected: set[str] = field(default_factory=set)  # The builds and benchmarks that did so.

    def __post_init__(self) -> None:
        self.root = self.repository.root
        self.ignores = cache(self.repository.ignores)
        self.tracks = cache(self._tracks)
        self._relative = cache(self._find_relative)

    def is_tool(self, path: Path) -> bool:
        """Return whether the path is in an installed environment within the tree, which all sides share."""
        return any(is_environment(folder) for folder in (path, *path.parents) if self.root in folder.parents)

    def redirects(self, key: str) -> bool:
        """Return whether the variables that name the tree itself are to name the side, for this build or benchmark.

        That waits for evidence where it can, since scripts also use them to find data and tools that git ignores.
        """
        return key in self.redirected or not self.is_watched

    def root_variables(self, env: Mapping[str, str]) -> list[str]:
        """Return the variables that name the tree itself, such as GITHUB_WORKSPACE."""
        names = [name for name in env if not name.startswith(_OF_THE_SESSION) and name not in _SEARCH_PATHS]
        return [name for name in names if self._relative(env[name]) == Path()]

    def variables_for(self, side: Path, env: Mapping[str, str], declared: Collection[str]) -> dict[str, str]:
        """Return the variables with their paths remapped. Those `declared` are from the config."""

        def search_entry(entry: str) -> str:
            inner = self._inner(entry, side)
            if inner is None:
                return entry
            may_hold_tools = self.is_watched and (self.root / inner).exists() and self._holds_ignored(inner)
            return os.pathsep.join([str(side / inner), *([entry] if may_hold_tools else [])])

        def remapped(name: str, value: str) -> str:
            if name in _SEARCH_PATHS:
                return os.pathsep.join(map(search_entry, value.split(os.pathsep)))
            if name not in declared and (name.startswith(_OF_THE_SESSION + _OF_THE_RUNNER) or name in roots):
                return value
            return self._with_paths(value, side, str, is_build=False)

        roots = self.root_variables(env)
        return {name: remapped(name, value) for name, value in env.items()}

    def command_for(self, side: Path, parts: list[str], *, is_build: bool = False) -> tuple[list[str], dict[str, str]]:
        """Return the parts with a placeholder for each remapped path, and the side's paths that fill them."""
        values: dict[str, str] = {}

        def placeholder(path: Path) -> str:
            values[name := f"abreast_path{len(values)}"] = str(path)
            return f"{{{name}}}"

        return [self._with_paths(part, side, placeholder, is_build) for part in parts], values

    def script_for(self, side: Path, script: str, env: Mapping[str, str], *, is_build: bool) -> str:
        """Return a shell script in which paths such as $GITHUB_WORKSPACE/bench.sh start with $ABREAST_ROOT."""
        roots = self.root_variables(env)

        def remapped(found: re.Match[str]) -> str:
            inner = self._inner(f"{self.root}{found[3] or ''}", side) if (found[1] or found[2]) in roots else None
            if inner is None:
                return found[0]
            # A download in a CI job's workspace is often neither tracked nor ignored.
            is_code = self.tracks(self.root / inner) or inner.suffix in SCRIPTS or BUILD_FOLDER.fullmatch(inner.name)
            is_data = self.is_watched and (self.root / inner).exists() and not is_code
            is_own = _has(side / inner) if is_data else self._is_own(inner, side, is_build)
            return "${ABREAST_ROOT}" if is_own else found[0]

        return _PATH_FROM_VARIABLE.sub(remapped, script)

    def tool_at(self, folder: Path, program: str) -> str:
        """Return the working tree's path for a program such as `.venv/bin/python`, which is in no checkout."""
        path = Path(os.path.normpath(self.root / folder / program))
        return str(path) if "/" in program and path.exists() and self.is_tool(path) else program

    def _with_paths(self, text: str, side: Path, spelt: Callable[[Path], str], is_build: bool) -> str:
        def remapped(written: str) -> str:
            inner = self._inner(written, side)
            return spelt(side / inner) if inner is not None and self._is_own(inner, side, is_build) else written

        if text.startswith("/") and os.path.lexists(text):  # It may hold spaces.
            return remapped(text)
        return _ABSOLUTE_PATH.sub(lambda found: remapped(found[0]), text)

    def _inner(self, written: str, side: Path) -> Path | None:
        """Return the path within the tree, unless it is a tool's, or the side is in the tree and it is the side's."""
        inner = self._relative(written)
        if inner is None or self.is_tool(self.root / inner) or (self.root / inner).is_relative_to(side):
            return None
        return inner

    def _is_own(self, inner: Path, side: Path, is_build: bool) -> bool:
        """Return whether the side has this path, or should. Data and tools that git ignores are in no checkout."""
        path = self.root / inner
        if inner == Path() or _has(side / inner) or (is_build and BUILD_FOLDER.fullmatch(inner.name)):
            return True
        if not os.path.lexists(path):  # Both builds would write there.
            return is_build and not inner.parts[0].startswith(".") and not self._holds_ignored(Path(inner.parts[0]))
        if path.is_file() and os.access(path, os.X_OK) and not self.is_watched:
            return True
        return not self._holds_ignored(inner)

    def _holds_ignored(self, inner: Path) -> bool:
        """Return whether the path is ignored, or a folder that is kept for ignored files."""
        path = self.root / inner
        if inner == Path() or not path.exists() or self.tracks(path):
            return False
        return self.ignores(path) or (path.is_dir() and any(map(self.ignores, sorted(path.glob("[!.]*"))[-2:])))

    def _tracks(self, path: Path) -> bool:
        """Return whether git tracks the file, or any in the folder that is not there just to keep or describe it."""
        inner = path.relative_to(self.root)
        listing = self.repository.git.maybe("ls-files", "-z", "--recurse-submodules", "--", f":(literal){inner}") or ""
        return any(Path(name) == inner or _is_content(Path(name)) for name in listing.split("\0")[:-1])

    def _find_relative(self, written: str) -> Path | None:
        if not written.startswith("/") or "\0" in written:
            return None
        path = Path(written)
        # The last part is not followed: a virtual environment's python is a link that leads out of it.
        for real in (Path(os.path.normpath(path)), Path(os.path.realpath(path.parent)) / path.name):
            if real.is_relative_to(self.root):
                return real.relative_to(self.root)
        return Path() if os.path.realpath(path) == str(self.root) else None


def _is_content(path: Path) -> bool:
    return not path.name.startswith((".", "README"))


def _has(path: Path) -> bool:
    return any(map(_is_content, path.iterdir())) if os.path.isdir(path) else os.path.isfile(path)  # noqa: PTH112, PTH113
