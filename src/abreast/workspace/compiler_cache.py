"""Letting a clean build reuse earlier work, where that cannot change what is built."""

import os
import re
import shutil
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from abreast.system.git import Git
from abreast.workspace.environment import SideEnvironment
from abreast.workspace.manifest import Manifest

_COMPILERS = ("cc", "c++", "gcc", "g++", "clang", "clang++")
_IMPORTS_C = '^(import)?[[:space:]]+"C"'
_CARGO_PRODUCT = re.compile(r"(.*)/(?:\.fingerprint|build|deps)/([^/]+)-([0-9a-f]{16})(?![^./])")


@contextmanager
def with_ccache(environment: SideEnvironment) -> Iterator[None]:
    """Inside the block, have the side's C and C++ compilers run through ccache, if that is installed."""
    env = environment.env
    ccache = shutil.which("ccache", path=env.get("PATH"))
    if not ccache or environment.recipe.launcher or not _is_writable(env.get("CCACHE_DIR") or env.get("HOME")):
        yield
        return
    folder = environment.caches / "compilers"
    names = {*_COMPILERS, *(name for key in ("CC", "CXX") if re.fullmatch(r"[\w.+-]+", name := env.get(key, "")))}
    compilers = {name: path for name in names if _is_compiler(path := shutil.which(name, path=env["PATH"]) or "")}
    _link(folder, dict.fromkeys(compilers, ccache))
    before = env.copy()
    env["PATH"] = f"{folder}{os.pathsep}{env['PATH']}"
    if "CCACHE_DIRECT" not in env:  # Direct mode misses a new header that takes the place of another.
        env["CCACHE_NODIRECT"] = "1"
    try:
        yield
    finally:
        env.clear()
        env.update(before)
        _link(folder, compilers)  # CMake remembers these paths, and a benchmark may time the compiler.


def cargo_dependencies(slot: Path, manifest: Manifest, git: Git, commits: tuple[str, str]) -> Manifest:
    """Return what Cargo built from registries and git URLs, with its folders, if that is good for both commits.

    Cargo tracks the versions, features and flags of those crates. It does not track all that a project's own build
    scripts and macros read, nor edits to vendored crates, and it never removes a product.
    """
    profiles = {path.removesuffix("/.fingerprint") for path in manifest if path.endswith("/.fingerprint")}
    if not profiles or git.maybe("diff-tree", "-r", "--name-only", *commits, "--", ":(glob)**/.cargo/**") != "":
        return {}
    if any(path.endswith("/.cargo-checksum.json") for path in manifest):
        return {}
    found = {path: one for path in manifest if (one := _CARGO_PRODUCT.match(path)) and one[1] in profiles}
    external = _external_crates([slot / path for path in manifest if path.endswith("/Cargo.lock")])
    hashes = {one[3] for one in found.values() if one[2] in external and "/.fingerprint/" in one[0]}
    kept = {path for path, one in found.items() if one[3] in hashes}
    folders = {str(parent) for path in kept for parent in Path(path).parents}
    kept |= folders | {f"{folder}/CACHEDIR.TAG" for folder in folders}
    return {path: stamp for path, stamp in manifest.items() if path in kept}


def separate_cgo_builds(environment: SideEnvironment, git: Git, manifest: Manifest, build_id: str) -> None:
    """Keep Go's cache from serving another build's C code. It does not track headers outside a package's folder."""
    if any(path.endswith("/go.mod") for path in manifest) and git.maybe("grep", "-lE", _IMPORTS_C, "--", "*.go"):
        flags = environment.env.get("CGO_CPPFLAGS", "").partition(" -DABREAST_BUILD=")[0]
        environment.env["CGO_CPPFLAGS"] = f"{flags} -DABREAST_BUILD={build_id}"


def _external_crates(locks: list[Path]) -> set[str]:
    external: set[str] = set()
    local: set[str] = set()
    for lock in locks:
        with suppress(OSError, ValueError, LookupError, TypeError):
            for package in tomllib.loads(lock.read_text(encoding="utf-8"))["package"]:
                (external if "source" in package else local).add(package["name"])
    return external - local


def _is_compiler(path: str) -> bool:
    """Return whether it is a binary. A script may add flags that ccache cannot see."""
    with suppress(OSError), Path(path).open("rb") as file:
        return file.read(2) != b"#!" and "ccache" not in Path(path).resolve().name
    return False


def _is_writable(folder: str | None) -> bool:
    paths = [Path(folder), *Path(folder).parents] if folder else []
    return next((os.access(path, os.W_OK) for path in paths if os.path.lexists(path)), False)


def _link(folder: Path, targets: dict[str, str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, target in targets.items():
        (folder / name).unlink(missing_ok=True)
        (folder / name).symlink_to(target)
