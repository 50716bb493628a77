"""Giving every side the same benchmark files, from one side or from another repository."""

import posixpath
from collections.abc import Sequence
from pathlib import PurePosixPath

from abreast.config.cases import inside
from abreast.config.schema import FilesTable
from abreast.config.settings import Settings
from abreast.errors import InputError
from abreast.formats.read_options import listed
from abreast.model.diagnostics import Diagnostic, note, warning
from abreast.model.spelling import did_you_mean
from abreast.workspace.checkout.compose import files_in, with_files
from abreast.workspace.checkout.pool import Pool, is_local, without_password
from abreast.workspace.revisions import SideSource


def share_files(settings: Settings, pool: Pool | None, sources: Sequence[SideSource]) -> list[Diagnostic]:
    """Change the sources' commits, and return notes that say which files came from where."""
    if not (settings.config.files or settings.head_files):
        return []
    if pool is None or not all(source.commit for source in sources):
        raise InputError(
            "files cannot be shared with a side that is a folder, which abreast never changes; copy them in"
        )
    notes = []
    trees = {pool.tree_of(source.identity) for source in sources}
    for index, table in enumerate(settings.config.files):
        with settings.location.file.at("files", index):
            if table.repository:
                notes.append(_from_repository(settings, pool, sources, table, table.repository))
            else:
                paths = [str(inside(settings.location.home, path)) for path in listed(table.paths)]
                notes.append(_from_side(pool, sources, table.from_side or "", paths))
    if settings.head_files:
        paths = [str(inside(settings.location.here, path)) for path in settings.head_files]
        notes.append(_from_side(pool, sources, "head", paths))
    found = [note("shared-files", text) for text in notes]
    if len(trees) > 1 and len({(pool.tree_of(source.identity), repr(source.recipe)) for source in sources}) == 1:
        text = "The sides differ only in the files that they now share, so both run the same code."
        found.append(warning("same-code", text))
    return found


def _from_side(pool: Pool, sources: Sequence[SideSource], name: str, paths: list[str]) -> str:
    by_name = {"base": sources[0], "head": sources[-1]} | {source.side.name: source for source in sources}
    if name not in by_name:
        raise InputError(f"there is no side {name!r}; {did_you_mean(name, by_name)}")
    if "." in paths:
        raise InputError("sharing the whole tree would make the sides the same; name the benchmark's files")
    files = _files(pool, by_name[name].identity, paths, by_name[name].side.name)
    for source in sources:
        source.commit = with_files(pool, source.identity, files, PurePosixPath(), replacing=paths)
    return f"Every side has {', '.join(paths)} from {by_name[name].side.name}."


def _from_repository(settings: Settings, pool: Pool, sources: Sequence[SideSource], table: FilesTable, url: str) -> str:
    if is_local(url) and "://" not in url:
        url = posixpath.normpath(settings.location.file.path.absolute().parent / url)
    commit = pool.fetch(url, table.rev, "the benchmark files")
    files = _files(pool, commit, listed(table.paths), without_password(url))
    into = inside(settings.location.home, table.into)
    for source in sources:
        source.commit = with_files(pool, source.identity, files, into, replacing=[])
        source.other_urls.append(url)
    return f"Benchmark files come from {without_password(url)} at {commit}."


def _files(pool: Pool, commit: str, paths: list[str], owner: str) -> list[str]:
    for path in paths:
        if not files_in(pool, commit, [path]):
            raise InputError(f"{owner} has no {path!r} to share; check the path, and that git does not ignore it")
    return files_in(pool, commit, paths)
