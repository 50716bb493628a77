"""Benchmarks that need no run, because the files that they depend on are the same on both sides."""

import glob
import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

from abreast.formats.read_options import listed
from abreast.system import signals
from abreast.system.shell import fill
from abreast.workspace.case_runner import CaseRunner

_NEVER_INPUT = ("__pycache__", ".git")


class Fingerprints:
    """Reads each file once, however many benchmarks name it."""

    def __init__(self) -> None:
        self._digests: dict[Path, str] = {}

    def why_identical(self, base: CaseRunner, head: CaseRunner) -> str | None:
        """None if they differ, or if that cannot be told."""
        patterns, count = listed(base.case.table.depends), 0
        has_own_file = False
        for pattern in patterns:
            try:
                old, new = self._of(base, pattern), self._of(head, pattern)
            except OSError as error:
                base.environment.warn(
                    "depends", f"{base.case.label} was run, since {error.filename} cannot be read: {error.strerror}."
                )
                return None
            if not (old or new):
                base.environment.warn(
                    "depends",
                    f"{base.case.label} depends on {pattern or repr(pattern)}, which matches no file, so it was run.",
                )
            if old != new or not old:
                return None
            count += len(old)
            has_own_file |= not all(map(os.path.isabs, old))
        if count and not has_own_file:
            base.environment.warn(
                "depends", f"{base.case.label} depends on no file of the project, so it was run. Add its program."
            )
            return None
        named = ", ".join(fill(pattern, base.case.params) for pattern in patterns)
        files = f"{count:,} file{'s' * (count > 1)}"
        return f"not run: what it depends on is byte-identical on both sides ({named}; {files})" if count else None

    def _of(self, runner: CaseRunner, pattern: str) -> dict[str, str]:
        whole = fill(pattern, {name: glob.escape(value) for name, value in runner.values.items()})
        found = {}
        for match in glob.iglob(whole, root_dir=runner.folder, recursive=True, include_hidden=True):  # noqa: PTH207
            for path in _files(Path(os.path.normpath(runner.folder / match)), frozenset()):
                homes = (runner.environment.root, runner.environment.slot)
                name = str(next((path.relative_to(home) for home in homes if path.is_relative_to(home)), path))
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


def _files(path: Path, above: frozenset[Path]) -> Iterator[Path]:
    """Links are followed, since what they lead to is what a benchmark reads."""
    if path.is_file():
        yield path
    elif path.is_dir() and path.name not in _NEVER_INPUT and (real := path.resolve()) not in above:
        for inner in path.iterdir():
            yield from _files(inner, above | {real})
