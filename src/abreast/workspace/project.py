"""The project that a command runs in: its config, its repository and its CI job."""

import time
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

from abreast.config.base_config import BaseConfig
from abreast.config.flags import Flags, Revisions
from abreast.config.load import config_for, parse_config
from abreast.config.places import ConfigFile
from abreast.config.schema import Config
from abreast.config.settings import Location, Settings, resolve
from abreast.errors import InputError
from abreast.machine.facts import context_here
from abreast.model.job import Job
from abreast.system import signals
from abreast.system.git import Git
from abreast.system.repository import Repository
from abreast.workspace.checkout.change import Change, change_in
from abreast.workspace.checkout.deepen import Clone


@dataclass(frozen=True)
class Project:
    folder: Path
    config: Config
    file: ConfigFile  # Its text is empty if there is none.
    job: Job

    @classmethod
    def at(cls, folder: Path, config: Path | None, job: Job) -> "Project":
        return cls(folder.resolve(), *config_for(folder.resolve(), config), job)

    @cached_property
    def repository(self) -> Repository | None:
        return Repository.containing(Git(self.folder))

    @property
    def clone(self) -> Clone | None:
        """The repository, if it may be fetched into, which is so only in a CI job."""
        return Clone(self.repository, self.job) if self.repository and self.job.service else None

    @cached_property
    def _change_of_job(self) -> Change | None:
        days = self.config.ci.look_back_days
        return change_in(self.repository, self.job, self.config.default_branch, days) if self.repository else None

    def change(self, revisions: Revisions) -> Change | None:
        """Return the sides that the CI job implies, if none were named."""
        is_implied = not revisions.revisions and (self.job.event == "comment" or not revisions.alone)
        return self._change_of_job if is_implied else None

    def settings(self, flags: Flags, revisions: Revisions) -> Settings:
        """Resolve the settings, with base's config if its gate may apply."""
        started, base_config, gate_from = time.monotonic(), None, flags.gate_from or self.config.ci.gate_from
        may_use_base = gate_from or self.job.pull_request or self.job.event == "merge-queue"
        with signals.deferred():
            if self.repository and not revisions.alone and may_use_base:
                change = self.change(revisions)
                base = change.base if change else self._base_commit(self.repository, revisions)
                if gate_from == "base" and not base:
                    raise InputError(
                        "the gate's settings are to come from base, which is no commit here; name a revision"
                    )
                base_config = self.base_config(base, flags.gate_from)
            top = self.repository.root if self.repository else self.folder
            home = self.file.path.absolute().parent.resolve() if self.file.text and self.repository else self.folder
            location = Location(self.file, self.folder, _within(top, home), _within(top, self.folder))
            return resolve(flags, self.config, base_config, location, started=started, testbed=_detected_testbed)

    def base_config(self, base: str | None, gate_from: str | None) -> BaseConfig:
        """Return the config whose gate applies. Base's own `gate_from` is used, or a change could drop that key."""
        config, load_error = None, None
        try:
            config = self.config_at(base) if base else None
        except InputError as error:
            load_error = str(error)
        source = gate_from or (config and config.ci.gate_from) or self.config.ci.gate_from or "head"
        if self.repository and source not in ("base", "head"):
            config, name = self.config_at(self.repository.resolve(source)), self.file.path.name
            if not config:
                raise InputError(f"{source} has no {name} to take the gate's settings from; name another revision")
        return BaseConfig(source, config, load_error)

    def config_at(self, commit: str) -> Config | None:
        """Return that commit's config in the same folder, also if it has since moved into or out of pyproject.toml."""
        path, usual = self.file.path.absolute(), ("abreast.toml", "pyproject.toml")
        for candidate in [folder / name for folder in path.parents for name in usual] if path.name in usual else [path]:
            text = self.text_at(commit, candidate) or ""
            is_config = text and (candidate.name != "pyproject.toml" or "abreast" in text)
            if is_config and (loaded := parse_config(text, Path(f"commit {commit[:12]}") / candidate.name)):
                return loaded.config
        return None

    def text_at(self, commit: str, path: Path) -> str | None:
        """Return a file of the working tree as that commit has it."""
        path = path.absolute().parent.resolve() / path.name
        if not (self.repository and path.is_relative_to(self.repository.root)):
            return None
        text = self.repository.git.maybe("cat-file", "blob", f"{commit}:{path.relative_to(self.repository.root)}")
        return text and text.removeprefix("\ufeff")

    def _base_commit(self, repository: Repository, revisions: Revisions) -> str | None:
        name = next(iter(revisions.revisions), "base")
        revision = table.rev if (table := self.config.side.get(name)) else None if name == "base" else name
        try:
            if revision is None:
                return repository.merge_base("HEAD", self.config.default_branch or repository.default_branch())
            return self.clone.get(revision) if self.clone else repository.find(revision)
        except InputError:
            return None


def _within(top: Path, folder: Path) -> PurePosixPath:
    return PurePosixPath(folder.relative_to(top)) if folder.is_relative_to(top) else PurePosixPath()


def _detected_testbed() -> str:
    return context_here(None).testbed or ""
