"""Skipping benchmarks whose `depends` files are the same on both sides."""

import glob
import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

from abreast.formats.read_options import listed
from abreast.model.numbers import counted
from abreast.system import signals
from abreast.system.shell import fill
from abreast.workspace.case_runner import CaseRunner

_NEVER_INPUT = ("__pycache__", ".git")


class Fingerprints:
    """Hashes of files. Each is read once, however many benchmarks name it."""

    def __init__(self) -> None:
        self._digests: dict[Path, str] = {}

    def why_identical(self, base: CaseRunner, head: CaseRunner) -> str | None:
        """Return the reason to skip the benchmark, or None if its files differ or cannot be compared."""
        patterns, label, warn = listed(base.case.table.depends), base.case.label, base.environment.warn
        count, has_own_file = 0, False
        for pattern in patterns:
            try:
                old, new = self._digests_of(base, pattern), self._digests_of(head, pattern)
            except OSError as error:
                warn("depends", f"{label} was run, since {error.filename} cannot be read: {error.strerror}.")
                return None
            if not (old or new):
                warn("depends", f"{label} depends on {pattern or repr(pattern)}, which matches no file, so it was run.")
            if old != new or not old:
                return None
            count += len(old)
            has_own_file |= not all(map(os.path.isabs, old))
        if count and not has_own_file:
            warn("depends", f"{label} depends on no file of the project, so it was run. Add its program.")
            return None
        named, files = ", ".join(fill(pattern, base.case.params) for pattern in patterns), counted(count, "file")
        return f"not run: what it depends on is byte-identical on both sides ({named}; {files})" if count else None

    def _digests_of(self, runner: CaseRunner, pattern: str) -> dict[str, str]:
        whole = fill(pattern, {name: glob.escape(value) for name, value in runner.values.items()})
        found = {}
        for match in glob.iglob(whole, root_dir=runner.folder, recursive=True, include_hidden=True):  # noqa: PTH207
            for path in _files(Path(os.path.normpath(runner.folder / match)), frozenset()):
                roots = (runner.environment.root, runner.environment.slot)
                name = str(next((path.relative_to(root) for root in roots if path.is_relative_to(root)), path))
                if not any(part in _NEVER_INPUT for part in Path(name).parts):
                    found[name] = self._digest(path)
        return found

    def _digest(self, path: Path) -> str:
        if path not in self._digests:
            signals.check()
            with path.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
            self._digests[path] = f"{digest} {path.stat().st_mode & 0o100}"
        return self._digests[path]


def _files(path: Path, ancestors: frozenset[Path]) -> Iterator[Path]:
    """Yield the files under a path. Links are followed, since their targets are what a benchmark reads."""
    if path.is_file():
        yield path
    elif path.is_dir() and path.name not in _NEVER_INPUT and (real := path.resolve()) not in ancestors:
        for inner in path.iterdir():
            yield from _files(inner, ancestors | {real})
