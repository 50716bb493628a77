"""A store that is a plain folder."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from abreast.errors import JobError
from abreast.history.store.layout import Absence, lacking
from abreast.system.files import exclusive_lock


class FolderStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.where = str(folder)

    def names(self) -> list[str]:
        found = []
        for folder, subfolders, files in os.walk(self.folder, onerror=self._raise_unless_missing):
            subfolders[:] = [name for name in subfolders if not name.startswith(".")]
            inner = f"{folder}/"[len(self.where) :].lstrip("/")
            found += [inner + name for name in files if not name.startswith(".")]
        return sorted(found)

    def absence(self) -> Absence | None:
        return None if self.folder.is_dir() else "no-folder"

    def read(self, names: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        for name in names:
            with suppress(FileNotFoundError):  # It was dropped a moment ago.
                yield name, (self.folder / name).read_bytes()

    def write(self, files: Mapping[str, bytes], remove: Sequence[str] = ()) -> list[str]:
        try:
            with exclusive_lock(self.folder / ".lock"):
                for name in remove:
                    (self.folder / name).unlink(missing_ok=True)
                added = lacking(files, self.names())
                for name in added:
                    self._add(self.folder / name, files[name])
        except OSError as error:
            raise JobError(f"cannot write to {self.folder}: {error.strerror}; check its path and permissions") from None
        return added

    def _add(self, path: Path, content: bytes) -> None:
        """Write a file atomically, even if the power fails."""
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = self.folder / ".draft"
        draft.unlink(missing_ok=True)
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)

    def _raise_unless_missing(self, error: OSError) -> None:
        if not isinstance(error, FileNotFoundError):
            raise JobError(f"cannot read {error.filename}: {error.strerror}; check the path and its permissions")
