"""Writing to a store without losing runs: a failed push is retried with the next, and backups are kept in sync."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from abreast.errors import AbreastError, InputError, Interrupted, JobError
from abreast.history.store.documents import Documents
from abreast.history.store.folder import FolderStore
from abreast.history.store.layout import FORMAT, MARKER, digest, identity, lacking
from abreast.history.store.store import Store
from abreast.model.diagnostics import Diagnostic, warning

_FILES_PER_PUSH = 1000  # A judgement.


@dataclass
class Writer:
    store: Store
    backups: Sequence[Store]
    unsent: FolderStore
    diagnostics: list[Diagnostic]

    def add(self, files: Mapping[str, bytes]) -> list[str]:
        """Write the files, and any left by a failed push. Return the names that were new."""
        waiting = dict(self.unsent.read(self.unsent.names()))
        try:
            added = _add(self.store, {**waiting, **files})
        except (JobError, InputError, Interrupted, KeyboardInterrupt) as error:
            self.unsent.write(files)
            if isinstance(error, JobError):
                kept = f"It is kept in {self.unsent.where}, and goes with the next run that is recorded."
                raise JobError(f"{error}. {kept}", error.log) from None
            raise
        if waiting:
            self.unsent.write({}, list(waiting))
        self._back_up(())
        return added

    def drop(self, names: Sequence[str]) -> None:
        gone = set(map(identity, names))
        names = sorted({*names, *(name for name in self.store.names() if identity(name) in gone)})
        if waiting := set(names).intersection(self.unsent.names()):
            self.unsent.write({}, sorted(waiting))
        self.store.write({}, names)
        self._back_up(names)

    def _back_up(self, dropped: Sequence[str]) -> None:
        for backup in self.backups:
            try:
                theirs = backup.names()
                ours = self.store.names()
                # Remove only what was explicitly dropped: any other run that the store lacks may have been lost.
                if gone := sorted(set(dropped).intersection(theirs)):
                    backup.write({}, gone)
                missing = [name for name in lacking(ours, theirs) if "/" in name]
                for start in range(0, len(missing), _FILES_PER_PUSH):
                    _add(backup, dict(self.store.read(missing[start : start + _FILES_PER_PUSH])))
            except AbreastError as error:
                text = f"The backup was not updated: {error}. The next push will catch up."
                self.diagnostics.append(warning("backup", text))


def unsent_folder(git_dir: Path | None, location: str) -> FolderStore:
    """Return the folder for files that could not be pushed. It is outside the cache, which may be deleted."""
    return FolderStore(state_folder(git_dir) / "unsent" / digest(os.fsencode(location), 12))


def state_folder(git_dir: Path | None) -> Path:
    return (git_dir or Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state")) / "abreast"


def _add(store: Store, files: Mapping[str, bytes]) -> list[str]:
    Documents(store)  # It refuses a newer format.
    added = store.write({MARKER: b'{"format": %d}\n' % FORMAT, **files})
    return [name for name in added if name != MARKER]
