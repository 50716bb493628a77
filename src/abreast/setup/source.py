"""Finding the repository from which a workflow installs abreast."""

import json
import re
from importlib import metadata
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from abreast.errors import InputError
from abreast.model.job import as_commit, dig
from abreast.system.git import Git

_NO_OWNER = "CHANGE_ME"


class RepositoryAddress(NamedTuple):
    server: str | None  # Such as https://git.example.org.
    path: str

    @property
    def owner(self) -> str:
        return self.path.split("/")[0]


class InstallSource(NamedTuple):
    address: RepositoryAddress
    ref: str
    is_guess: bool = False

    @property
    def is_pinned(self) -> bool:
        return as_commit(self.ref) is not None


def address_of(remote: str | None) -> RepositoryAddress | None:
    """Return the web address for a git URL, without any login."""
    web = re.fullmatch(r"(https?://)(?:[^/@]*@)?([\w.:-]+)/([\w./-]+/[\w.-]+?)(?:\.git)?/?", remote or "")
    ssh = re.fullmatch(r"(?:ssh://)?[\w.-]+@([\w.-]+)(?::\d+/|[:/])([\w./-]+/[\w.-]+?)(?:\.git)?/?", remote or "")
    return (
        RepositoryAddress(web[1] + web[2], web[3])
        if web
        else RepositoryAddress(f"https://{ssh[1]}", ssh[2])
        if ssh
        else None
    )


def source_for(given: str | None, project: RepositoryAddress | None, *, same_server: bool) -> InstallSource:
    """Return the given source, or this copy's, or else one under the project's owner, where no stranger can push."""
    server = project.server if project else None
    if given:
        where, _, ref = given.rpartition("@")
        address = RepositoryAddress(server, where) if re.fullmatch(r"[\w.-]+(/[\w.-]+)+", where) else address_of(where)
        if not (address and re.fullmatch(r"[\w./-]+", ref)):
            raise InputError("--source should be OWNER/NAME@REF or URL@REF, such as acme/abreast@v0.1.0")
        return InstallSource(address, ref)
    address, commit = _installed_from()
    ref = commit or f"v{metadata.version('abreast')}"
    if address and (address.server == server or not same_server):
        return InstallSource(address, ref)
    return InstallSource(
        RepositoryAddress(server, f"{project.owner if project else _NO_OWNER}/abreast"), ref, is_guess=True
    )


def _installed_from() -> tuple[RepositoryAddress | None, str | None]:
    record = json.loads(metadata.distribution("abreast").read_text("direct_url.json") or "{}")
    url = str(dig(record, "url") or "")
    if commit := as_commit(dig(record, "vcs_info.commit_id")):
        return address_of(url), commit
    folder = Path(unquote(urlsplit(url).path))
    if not (url.startswith("file:") and (folder / ".git").exists()):
        return None, None
    git = Git(folder)
    return address_of(git.maybe("config", "remote.origin.url")), git.maybe("rev-parse", "HEAD")
