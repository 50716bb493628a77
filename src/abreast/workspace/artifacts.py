"""Copying the files that a run wrote, before the next run overwrites them."""

import glob
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from abreast.errors import InputError
from abreast.system.secrets import LineMasker, masked


class Artifacts:
    """The folder in --out for one case on one side. Only an earlier comparison's copies are removed from it."""

    def __init__(self, folder: Path, log: Path) -> None:
        self._folder = folder
        self._list = log.with_name(f".{log.stem}.files")  # The names of the copies, each ended by a null.
        if not log.exists() and folder.exists() and any(folder.iterdir()):
            raise InputError(f"{folder} was not written by abreast, and is in the way; move it, or change --out")
        with suppress(FileNotFoundError):
            earlier = os.fsdecode(self._list.read_bytes()).split("\0")
            self._list.unlink()
            for path in [*folder.rglob("*")]:
                if str(path.relative_to(folder)) in earlier:
                    path.unlink()

    @contextmanager
    def keeping(self, patterns: Sequence[str], source: Path) -> Iterator[None]:
        """On exit, copy the matching files that were written inside the block. Unchanged ones are another run's."""
        before = _stamps(patterns, source)
        try:
            yield
        finally:
            for path, stamp in _stamps(patterns, source).items():
                if before.get(path) != stamp:
                    with suppress(FileNotFoundError):  # A concurrent run has just removed it.
                        self._copy(path, path.relative_to(source).parts if path.is_relative_to(source) else [path.name])

    def _copy(self, path: Path, parts: Sequence[str]) -> None:
        # Not hidden, since artifact stores leave hidden files out.
        name = Path(*(masked(part).replace("*", "_").lstrip(".") or "_" for part in parts))
        (copy := self._folder / name).parent.mkdir(parents=True, exist_ok=True)
        if not copy.exists():
            with self._list.open("ab") as listing:
                listing.write(os.fsencode(f"{name}\0"))
        masker = LineMasker()
        with path.open("rb") as original, copy.open("wb") as file:
            while chunk := original.read(2**20):
                file.write(masker.feed(chunk))
            file.write(masker.flush())


def _stamps(patterns: Sequence[str], folder: Path) -> dict[Path, tuple[int, int, int]]:
    stamps = {}
    for pattern in patterns:
        for name in glob.iglob(pattern, root_dir=folder, recursive=True, include_hidden=True):  # noqa: PTH207
            match = Path(os.path.normpath(folder / name))
            for path in match.rglob("*") if match.is_dir() else [match]:
                with suppress(FileNotFoundError):
                    if path.is_file():
                        stat = path.stat()
                        stamps[path] = (stat.st_ino, stat.st_mtime_ns, stat.st_size)
    return stamps
