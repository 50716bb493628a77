"""Telling a store that is really new from one that is mistyped, missing or has lost its runs."""

import os
from contextlib import suppress
from pathlib import Path

from abreast.errors import AbreastError
from abreast.history.archive import Archive
from abreast.history.store.layout import BRANCH_RUNS, MARKER, PULL_REQUEST_RUNS, digest
from abreast.history.store.writer import state_folder


def why_not_new(archive: Archive, pull_request: int | None, *, will_record: bool) -> str | None:
    """Return the sign, if there is one, that a store without runs of a branch is not simply new."""
    store, *backups = archive.stores
    names, absence, known = store.names(), store.absence(), _stores_with_runs(archive)
    if store.where in known:
        return f"There were runs in {store.where}, and they are gone."
    # A job's machine remembers no store, and its folder may be a cache or a mount that did not arrive.
    if absence == "no-folder" and (archive.origin.service or not will_record):
        return f"There is no folder {store.where}."
    if absence == "deleted-branch":
        return f"The repository has had a store, but {store.where} is missing."
    if names and not archive.documents.entries:
        return f"No run can be found in {store.where}, though it {'is a store' if MARKER in names else 'has files'}."
    # The pull request that sets up the gate stores its runs before the branch has any.
    entries = archive.documents.entries
    if any(one.kind != PULL_REQUEST_RUNS or (pull_request and one.ref != str(pull_request)) for one in entries):
        return f"Only manual runs and those of pull requests are stored in {store.where}, and they make no baseline."
    for backup in backups:
        with suppress(AbreastError):
            if any(name.startswith(f"{BRANCH_RUNS}/") for name in backup.names()):
                return f"No run is stored in {store.where}, but its backup has some: {backup.where}."
    if known and not names:
        return f"No run is stored in {store.where}, but this project has some in {known[0]}."
    return None


def remember_store(archive: Archive) -> None:
    """Note that the project's store has runs. The note is only one sign of several, so it may fail."""
    where = os.fsencode(archive.stores[0].where)
    with suppress(OSError):
        if not (path := _notes(archive) / digest(where, 12)).exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(where)


def _stores_with_runs(archive: Archive) -> list[str]:
    with suppress(OSError):
        return sorted(os.fsdecode(path.read_bytes()) for path in _notes(archive).iterdir())
    return []


def _notes(archive: Archive) -> Path:
    """Return the folder of the notes. Each config of a repository has its own, as it may have its own store."""
    repository, config = archive.repository, archive.project.file.path.absolute()
    folder = state_folder(repository.git_dir if repository else None)
    return folder / "stores" / digest(os.fsencode(os.path.relpath(config, repository.root if repository else "/")), 12)
