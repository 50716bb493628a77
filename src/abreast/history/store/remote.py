"""Another git repository, seen through a bare one in the cache that holds only what has been asked for."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from urllib.parse import urlsplit

from abreast.history.store.layout import digest
from abreast.system.files import locked, remove, waited_for
from abreast.system.git import Answer, Git
from abreast.system.repository import Repository
from abreast.system.secrets import basic_login
from abreast.workspace.checkout.pool import is_local, without_password
from abreast.workspace.slots import cache_folder

TOKEN_VARIABLE = "ABREAST_STORE_TOKEN"

_ACCESS = r"^(http|credential|url|ssh|protocol)\.|^core\.(sshcommand|askpass)$"
_LOCAL_SERVER = "git -c uploadpack.allowFilter=true -c uploadpack.allowAnySHA1InWant=true upload-pack"
_MOST_PACKS = 200


@dataclass(frozen=True)
class Remote:
    url: str
    project: Repository | None  # Its settings say how to log in: a CI checkout keeps its token there.
    purpose: str
    push_url: str | None = None
    token_host: str | None = None  # The token goes to this host, and to no other.

    @property
    def shown(self) -> str:
        return without_password(self.url)

    @property
    def folder(self) -> Path:
        return mirrors_folder() / digest([os.fsencode(self.shown), self.purpose], 16)

    @contextmanager
    def mirror(self) -> Iterator[Git]:
        """One process has it at a time."""
        folder = self.folder
        with waited_for(folder.with_suffix(".lock")):
            busy = folder.with_suffix(".busy")
            # What a process left that was killed or failed cannot be trusted, and it is only a cache.
            is_sound = (folder / "HEAD").exists() and not busy.exists()
            busy.touch()
            if not is_sound or len(list(folder.glob("objects/pack/*.pack"))) > _MOST_PACKS:
                self.start_afresh()
            yield Git(folder).using(GIT_DIR=str(folder), **self._variables)
            busy.unlink()

    def start_afresh(self) -> None:
        """A git that outlived its abreast may still be writing there, so the folder is moved aside first."""
        if self.folder.exists():
            self.folder.rename(self.folder.with_suffix(f".old{os.getpid()}"))
        for old in self.folder.parent.glob(f"{self.folder.name}.old*"):
            with suppress(OSError):
                remove(old)
        Git(self.folder.parent)("init", "-q", "--bare", "--template=", *self._object_format(), self.folder.name)

    def _object_format(self) -> list[str]:
        owner = Git(Path(self.url)) if Path(self.url).is_dir() else self.project and self.project.git
        kind = owner and owner.maybe("rev-parse", "--show-object-format")
        return [f"--object-format={kind}"] if kind == "sha256" else []

    @cached_property
    def _variables(self) -> dict[str, str]:
        settings = [("http.lowSpeedLimit", "1"), ("http.lowSpeedTime", "60")]
        if self.project:
            listed = self.project.git.maybe("config", "--local", "--includes", "-z", "--get-regexp", _ACCESS) or ""
            settings += [(key, value) for entry in listed.split("\0")[:-1] for key, _, value in [entry.partition("\n")]]
        settings += [("remote.origin.url", self.url), ("remote.origin.pushurl", self.push_url or self.url)]
        if is_local(self.url):
            settings.append(("remote.origin.uploadpack", _LOCAL_SERVER))
        if (token := os.environ.get(TOKEN_VARIABLE)) and (host := host_of(self.url)) and host == self.token_host:
            key = f"http.{host}/.extraheader"
            settings += [(key, ""), (key, f"Authorization: Basic {basic_login(token.strip())}")]
        return _as_variables(settings)


def mirrors_folder() -> Path:
    return cache_folder() / "history"


def remove_mirrors() -> None:
    """Those that are not in use."""
    for lock in mirrors_folder().glob("[0-9a-f]" * 16 + ".lock"):
        with locked(lock) as held:
            if held:
                remove(lock.with_suffix(""))


def host_of(url: str) -> str | None:
    if not url.startswith(("http://", "https://")):
        return None
    parts = urlsplit(without_password(url))
    return f"{parts.scheme}://{parts.netloc}"


def fetch(git: Git, wanted: Sequence[str], *options: str) -> Answer:
    quiet = ("-q", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")
    return git.attempt("fetch", *quiet, *options, "--stdin", "origin", stdin="".join(f"{one}\n" for one in wanted))


def _as_variables(settings: Sequence[tuple[str, str]]) -> dict[str, str]:
    """Unlike arguments and config files, these show a secret to nobody else."""
    first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    variables = {"GIT_CONFIG_COUNT": str(first + len(settings))}
    for place, (key, value) in enumerate(settings, start=first):
        variables |= {f"GIT_CONFIG_KEY_{place}": key, f"GIT_CONFIG_VALUE_{place}": value}
    return variables
