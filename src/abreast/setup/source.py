"""Where a workflow gets abreast from."""

import json
import re
from importlib import metadata
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from abreast.errors import InputError
from abreast.model.job import as_commit, dig
from abreast.system.git import Git

NO_OWNER = "CHANGE_ME"


class Address(NamedTuple):
    server: str | None  # Such as https://git.example.org.
    path: str

    @property
    def owner(self) -> str:
        return self.path.split("/")[0]


class InstallSource(NamedTuple):
    address: Address
    ref: str
    is_guess: bool = False

    @property
    def is_pinned(self) -> bool:
        return as_commit(self.ref) is not None


def address_of(remote: str | None) -> Address | None:
    """The web address behind a git URL, without any login in it."""
    web = re.fullmatch(r"(https?://)(?:[^/@]*@)?([\w.:-]+)/([\w./-]+/[\w.-]+?)(?:\.git)?/?", remote or "")
    ssh = re.fullmatch(r"(?:ssh://)?[\w.-]+@([\w.-]+)(?::\d+/|[:/])([\w./-]+/[\w.-]+?)(?:\.git)?/?", remote or "")
    return Address(web[1] + web[2], web[3]) if web else Address(f"https://{ssh[1]}", ssh[2]) if ssh else None


def source_for(given: str | None, project: Address | None, *, same_server: bool) -> InstallSource:
    """Failing all else, the project's own owner: nobody else can put code there."""
    server = project.server if project else None
    if given:
        where, _, ref = given.rpartition("@")
        address = Address(server, where) if re.fullmatch(r"[\w.-]+(/[\w.-]+)+", where) else address_of(where)
        if not (address and re.fullmatch(r"[\w./-]+", ref)):
            raise InputError("--source should be OWNER/NAME@REF or URL@REF, such as acme/abreast@v0.1.0")
        return InstallSource(address, ref)
    address, commit = _installed_from()
    ref = commit or f"v{metadata.version('abreast')}"
    if address and (address.server == server or not same_server):
        return InstallSource(address, ref)
    return InstallSource(Address(server, f"{project.owner if project else NO_OWNER}/abreast"), ref, is_guess=True)


def _installed_from() -> tuple[Address | None, str | None]:
    record = json.loads(metadata.distribution("abreast").read_text("direct_url.json") or "{}")
    url = str(dig(record, "url") or "")
    if commit := as_commit(dig(record, "vcs_info.commit_id")):
        return address_of(url), commit
    folder = Path(unquote(urlsplit(url).path))
    if not (url.startswith("file:") and (folder / ".git").exists()):
        return None, None
    git = Git(folder)
    return address_of(git.maybe("config", "remote.origin.url")), git.maybe("rev-parse", "HEAD")
