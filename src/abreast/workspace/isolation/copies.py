"""Finding, among the files that a side's command used, a copy of the project's code that is not the side's own.

A file counts only if the verdict could depend on it, so tools, dependencies and data may be anywhere.
"""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from abreast.workspace.isolation.inventory import (
    BUILD_FOLDER,
    COMPILED_SOURCES,
    SCRIPTS,
    Inventory,
    is_compiled,
    is_same,
    stem,
    text_of,
)
from abreast.workspace.isolation.path_remapping import WorkingTree
from abreast.workspace.isolation.usage import BuildOutputs, Usage, content_hash

PYTHON_REMEDY = "Set python = true in abreast.toml (or pass --python), which gives each side an environment of its own."
_RELATIVE_REMEDY = "Name it by a relative path or through $ABREAST_ROOT; to share head's copy, pass --head-files."
_BUILD_REMEDY = "Have each side build it in its own checkout (build in abreast.toml, or --build), and run that."

_SYSTEM_FOLDER = re.compile(r"(?:/usr)?/(?:s?bin|lib\w*)/")
# Go keys its products on their sources, and Bazel on their checkout. Rust's own libraries are named as Cargo's are.
_MANAGED = re.compile(r"/go-build|/_bazel_|/\.?rustup/")
_TOOL_FOLDER = re.compile(r"\.(?!build$|libs$).*|.*(?:tools?|toolchains?|sdk)|third_?party|vendor|deps", re.IGNORECASE)
_PYTHON_PACKAGE = re.compile(r".*/(?:site|dist)-packages/(\w+)(?:/|\.py$|\.[^/]*so$)")
_CARGO_HASH = re.compile(r"-[0-9a-f]{16}$")
_LEAST_SHARED = 0.5  # Of their lines, for two files to be versions of one. A judgement.
_LARGEST_COMMONPLACE = 1000  # Bytes. Unrelated projects share small files, such as a licence header. A judgement.


class Copy(NamedTuple):
    path: Path
    finding: str  # What was used, and why that is wrong.
    remedy: str


@dataclass(frozen=True)
class SideFiles:
    name: str
    slot: Path
    inventory: Inventory
    made_by_runs: set[Path] = field(default_factory=set)  # Programs that a run wrote, and then executed.

    @property
    def root(self) -> Path:
        return self.inventory.root


class Search:
    """Examines what one command of `side` used. `others` are the sides with different source, once they are built."""

    def __init__(self, usage: Usage, side: SideFiles, others: Sequence[SideFiles], tree: WorkingTree | None) -> None:
        self._usage, self._side, self._others, self._tree = usage, side, others, tree
        self._built = BuildOutputs(side.slot).hashes()
        roots = [side.root, side.slot, *(other.root for other in others), *([tree.root] if tree else [])]
        self._roots = [f"{root}/" for root in sorted(roots, key=lambda root: -len(root.parts))]  # They can be nested.
        self._foreign = sorted(path for path in usage.used if self._root_of(path) not in (side.root, side.slot))
        self._own = usage.used.difference(self._foreign)
        self._changed_and_unused = cache(self._find_changed_and_unused)

    def in_checkouts(self) -> Iterator[Copy]:
        """Yield files of the working tree or of another side, of which this side has another version or none."""
        for path in self._foreign:
            if not (root := self._root_of(path)) or (self._tree and self._tree.is_tool(path)):
                continue
            own, name = self._side.root / path.relative_to(root), self._side.name
            if ".git" in path.relative_to(root).parts:
                continue
            if own.is_file() and own.resolve() != path:
                is_wrong = path not in self._usage.written and not is_same(own, path)
            else:
                is_wrong = self._tree is not None and root == self._tree.root and self._tree.tracks(path)
            if is_wrong:
                remedy = f"{_RELATIVE_REMEDY} {PYTHON_REMEDY}" if path.suffix == ".py" else _RELATIVE_REMEDY
                yield Copy(path, f"{name} uses {path}, which is not its own code", remedy)

    def installed(self) -> Iterator[Copy]:
        """Yield files elsewhere that were copied or built from the project."""
        for path in self._foreign if self._others else ():
            if path in self._built:
                if path not in self._usage.written and content_hash(path) != self._built[path]:
                    finding = f"{self._side.name} uses {path}, which its build wrote and another has since overwritten"
                    yield Copy(path, finding, _BUILD_REMEDY)
            elif _MANAGED.search(str(path)):
                continue
            elif any(path in other.made_by_runs for other in self._others):
                # A command that writes its program anew each time is right. Cargo takes the other side's as fresh.
                if path not in self._usage.written or any((one / ".fingerprint").is_dir() for one in path.parents[:2]):
                    yield Copy(path, f"{self._side.name} runs {path}, which another side's run built", _BUILD_REMEDY)
            elif copy := self._package(path) or self._namesake(path) or self._product(path):
                yield copy

    def _root_of(self, path: Path) -> Path | None:
        return next((Path(root) for root in self._roots if str(path).startswith(root)), None)

    def _package(self, path: Path) -> Copy | None:
        found = _PYTHON_PACKAGE.match(str(path))
        if not (found and found[1] in self._side.inventory.python_packages) or path.suffix not in (".py", ".so"):
            return None
        if any(own.suffix == ".py" and found[1] in (own.stem, own.parent.name) for own in self._own):
            return None  # A namespace package, or a reference that it is measured beside.
        return Copy(path, f"both sides import {found[1]} from one installed copy, {path}", PYTHON_REMEDY)

    def _namesake(self, path: Path) -> Copy | None:
        """Return the file as a copy if it stands in for a file of the side that has changed, and that was not used."""
        for inner in self._changed_and_unused(stem(path)):
            if self._is_version_of(path, inner):
                remedy = PYTHON_REMEDY if path.suffix == ".py" else "Have the command use the side's own."
                if path in self._usage.executed or _is_library(path):
                    folder = "{root}" / inner.parent
                    setting = f'LD_LIBRARY_PATH = "{folder}"' if _is_library(path) else f'PATH = "{folder}:$PATH"'
                    remedy = f"Name the side's own by its path, or set env = {{ {setting} }} in abreast.toml."
                return Copy(path, f"{self._side.name} uses {path}, which is a copy of {inner} and not its own", remedy)
        return None

    def _find_changed_and_unused(self, name: str) -> list[Path]:
        used = [path for path in self._own if stem(path) == name]  # A build can leave several copies of a product.
        changed = filter(self._has_changed, self._side.inventory.by_stem.get(name, ()))
        return [inner for inner in changed if not any(is_same(self._side.root / inner, path) for path in used)]

    def _is_version_of(self, path: Path, inner: Path) -> bool:
        own, size = self._side.root / inner, path.stat().st_size
        if is_same(path, own) or not size or path in self._usage.written:
            return False
        is_placed_alike = path.parent.name in (own.parent.name, "bin", "site-packages") or inner.parent == Path()
        is_distinctive = is_placed_alike or size > _LARGEST_COMMONPLACE
        if not is_compiled(path):
            if is_distinctive and any(is_same(path, other.root / inner) for other in self._others):
                return True
            is_code = path.suffix in SCRIPTS or path in self._usage.executed
            return is_code and is_placed_alike and _shared_lines(path, own) > _LEAST_SHARED
        if not is_compiled(own):
            return False
        # A tool that runs beside the project's programs can be, or can load, a namesake of something in the project.
        if _is_library(path):
            needed = os.fsencode(f"{stem(path)}.so")
            is_needed = not self._own_products or any(needed in one.read_bytes() for one in self._own_products)
            return _is_library(own) and is_needed
        if path in self._usage.executed:
            return path.name == own.name and not (self._own_products and _SYSTEM_FOLDER.match(str(path)))
        return path.name == own.name and (is_placed_alike or path.suffix == ".jar")

    def _product(self, path: Path) -> Copy | None:
        """Return the file as a copy if it seems built from the project, and the run used nothing that changed."""
        in_checkout = (root := self._root_of(path)) and not (self._tree and self._tree.is_tool(path))
        if root and in_checkout:
            folders = path.relative_to(root).parent.parts
            if any(map(_TOOL_FOLDER.fullmatch, folders)) or is_same(path, self._side.root / path.relative_to(root)):
                return None
            is_script = path.suffix in SCRIPTS or path in self._usage.executed
            is_suspect = is_compiled(path) or (is_script and any(map(BUILD_FOLDER.fullmatch, folders)))
        else:
            name = _CARGO_HASH.sub("", stem(path))
            is_named = name != stem(path) or {name, name.removeprefix("lib")} & self._side.inventory.product_names
            is_loaded = path in self._usage.executed or _is_library(path) or path.suffix == ".jar"
            is_suspect = bool(is_named) and is_loaded and is_compiled(path)
        if not is_suspect or self._own_products:
            return None
        suffixes = COMPILED_SOURCES if is_compiled(path) else COMPILED_SOURCES | SCRIPTS
        changed = [one for one in self._side.inventory.files if one.suffix in suffixes and self._has_changed(one)]
        if not changed or any(self._side.root / one in self._own for one in changed):
            return None
        finding = f"{self._side.name} runs {path}, which it did not build, and nothing made from its own {min(changed)}"
        return Copy(path, finding, _BUILD_REMEDY)

    @cached_property
    def _own_products(self) -> list[Path]:
        """The compiled files that the command used, and that the side has or has made."""
        made = self._own | self._usage.used.intersection([*self._built, *self._usage.written])
        return list(filter(is_compiled, made))

    def _has_changed(self, inner: Path) -> bool:
        own = self._side.root / inner
        return own.is_file() and not all(is_same(own, other.root / inner) for other in self._others)


def _is_library(path: Path) -> bool:
    return path.name.startswith("lib") and ".so" in path.suffixes


def _shared_lines(first: Path, second: Path) -> float:
    """Return the share of their lines of code that both have. Comments are left out, as licence headers are alike."""
    old, new = (set(re.findall(r"^\s*(\w.*)", text_of(path), re.MULTILINE)) for path in (first, second))
    return len(old & new) / max(len(old), len(new), 1)
