"""What a built side holds, and what kinds of files there are."""

import filecmp
import os
import re
import sys
from collections import defaultdict
from contextlib import suppress
from functools import cached_property
from pathlib import Path

COMPILED_SOURCES = {
    *(".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".cu", ".cuh", ".hip", ".s", ".S", ".f", ".f90", ".pyx"),
    *(".rs", ".go", ".zig", ".nim", ".hs", ".ml", ".swift", ".java", ".kt", ".scala", ".cs", ".fs"),
}
SCRIPTS = {".py", ".sh", ".bash", ".js", ".mjs", ".cjs", ".ts", ".tsx", ".rb", ".pl", ".pm", ".php", ".lua", ".jl"}
BUILD_FOLDER = re.compile(r"_?build.*|dist|out|target")
BINARY_MAGIC_NUMBERS = (b"\x7fELF", b"!<ar", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")

_BYTECODE = (".jar", ".class", ".wasm", ".dll")
_PACKAGE_PARENTS = (".", "src", "python", "lib")
_NOT_THE_PROJECT = {"test", "tests", "doc", "docs", "examples", "benchmarks", "scripts", "tools", "setup", "conftest"}
_NOT_ITS_OWN = {"vendor", "_vendor", "vendored", "third_party", "thirdparty", "extern", "external", "fixtures"}
# Where each kind of project names what it builds.
_PRODUCT_NAMES = {
    "Cargo.toml": r'^\[+(?:package|bin|bench|lib)\]+[^\[]*?^name\s*=\s*"([^"]+)"',
    "go.mod": r"^module\s+(?:\S*?/)?([\w.-]+)(?:/v\d+)?$",
    "CMakeLists.txt": r"\badd_(?:executable|library)\s*\(\s*([\w.-]+)",
    "meson.build": r"(?:executable|library)\s*\(\s*'([\w.-]+)'",
    "Makefile": r"^([\w-]+)\s*:.*\.(?:o|c|cc|cpp)\b",
}


class Inventory:
    """The sources and build products in a side's folder, as they are when first asked for."""

    def __init__(self, root: Path) -> None:
        self.root = root

    @cached_property
    def files(self) -> list[Path]:
        """Their relative paths, without installed environments and other projects' code."""
        found: list[Path] = []
        for folder, subfolders, names in os.walk(self.root):
            skipped = {".git", "__pycache__", *_NOT_ITS_OWN}
            subfolders[:] = [one for one in subfolders if one not in skipped and not is_environment(Path(folder, one))]
            found += map(Path(folder).relative_to(self.root).joinpath, names)
        return found

    @cached_property
    def by_stem(self) -> dict[str, list[Path]]:
        found = defaultdict(list)
        for path in self.files:
            found[stem(path)].append(path)
        return dict(found)

    @cached_property
    def python_packages(self) -> set[str]:
        projects = {Path(), *(path.parent for path in self._named("pyproject.toml"))}
        projects = {folder for folder in projects if not _NOT_THE_PROJECT.intersection(folder.parts)}
        parents = {project / parent for project in projects for parent in _PACKAGE_PARENTS}
        names = {path.parent.name for path in self._named("__init__.py") if path.parent.parent in parents}
        names |= {path.stem for project in projects for path in (self.root / project).glob("src/*.py")}
        return {name for name in names - _NOT_THE_PROJECT - sys.stdlib_module_names if name.isidentifier()}

    @cached_property
    def product_names(self) -> set[str]:
        """The programs and libraries that the project's build files name, whether or not they were built."""
        names: set[str] = set()
        for manifest, pattern in _PRODUCT_NAMES.items():
            for path in self._named(manifest):
                names.update(re.findall(pattern, text_of(self.root / path), re.MULTILINE))
        return names | {path.parent.name for path in self._named("main.go") if path.parent.parent.name == "cmd"}

    def _named(self, name: str) -> list[Path]:
        return [path for path in self.by_stem.get(stem(Path(name)), ()) if path.name == name]


def stem(path: Path) -> str:
    """Return the name without any suffix, since installing may drop or add one: tool.sh, libx.so.1."""
    return path.name.lstrip(".").partition(".")[0]


def is_environment(folder: Path) -> bool:
    """Return whether the folder holds installed packages."""
    if folder.name in ("node_modules", "site-packages", "dist-packages"):
        return True
    return os.path.lexists(folder / "pyvenv.cfg") or os.path.lexists(folder / "conda-meta")


def is_compiled(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return path.suffix in _BYTECODE or file.read(4) in BINARY_MAGIC_NUMBERS
    return False


def is_same(first: Path, second: Path) -> bool:
    """Return whether both files exist and have the same content."""
    try:
        return filecmp.cmp(first, second, shallow=False)
    except OSError:
        return False


def text_of(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""
