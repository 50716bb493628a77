"""What the steps around a measurement share: the job, the config and the forge."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import msgspec

from abreast.ci.forges.connect import connect, place_for
from abreast.ci.forges.forge import Forge
from abreast.ci.providers.detect import job_here
from abreast.config.load import find_config, load_config
from abreast.config.schema import Config
from abreast.errors import InputError
from abreast.model.job import Job, RemoteRepository
from abreast.report.comment import Links
from abreast.system.git import Git
from abreast.system.repository import Repository

Say = Callable[[str], None]
RunCommand = Callable[[list[str]], int]  # Runs another of abreast's commands, and returns its exit code.


@dataclass(frozen=True)
class CiContext:
    job: Job
    config: Config
    config_path: Path | None  # Only if it was named.
    config_folder: Path
    repository: Repository | None
    say: Say

    @property
    def suite(self) -> str:
        return self.config.publish.suite or "performance"

    @property
    def status_name(self) -> str:
        return f"abreast/{self.suite}"

    @property
    def is_skipped(self) -> bool:
        """Someone who asks for a run by a comment gets one, whatever the labels."""
        return self.job.event != "comment" and self.has_label(self.config.ci.skip_label)

    def has_label(self, name: str) -> bool:
        return name.lower() in (label.lower() for label in self.job.labels)

    @cached_property
    def place(self) -> RemoteRepository | None:
        return place_for(self.job, self.config.publish)

    @cached_property
    def forge(self) -> Forge:
        if self.place is None:
            raise InputError("cannot tell where the repository is; name it with --forge and --url")
        return connect(self.place, self.job, self.config.publish, self.say)

    def links(self, commit: str | None) -> Links:
        links = Links(self.suite, commit, run=self.job.link, requester=self.job.requester, only=tuple(self.job.only))
        links = replace(links, view=self.config.publish.table)
        return replace(links, commit_link=self.place.commit_link) if self.place else links

    def config_flags(self) -> list[str]:
        return [f"--config={self.config_path}"] if self.config_path else []


def setting_here(
    config_path: Path | None,
    overrides: Mapping[str, object],
    say: Say,
    *,
    may_lack: bool = False,
    pull_request: int | None = None,
) -> CiContext:
    """`overrides` replace keys under [publish]. `may_lack` allows for a config that only a pull request has yet."""
    job, folder = job_here(), Path.cwd()
    repository = Repository.containing(Git(folder))
    if config_path and may_lack and not config_path.exists():
        say(f"{config_path} is not on this branch, so the default settings apply.")
        config, file, config_path = Config(), None, None
    else:
        top = repository.root if repository else folder
        config, file = load_config(config_path) if config_path else find_config(folder, top)
    # The checkout may be the pull request's own, and these keys say where the token is sent.
    distrusted = dict.fromkeys(("forge", "url", "api_url")) if job.pull_request else {}
    given = distrusted | {key: value for key, value in overrides.items() if value is not None}
    config = msgspec.structs.replace(config, publish=msgspec.structs.replace(config.publish, **given))
    if pull_request and job.pull_request not in (None, pull_request):
        raise InputError(f"this job is for pull request {job.pull_request}, not {pull_request}; drop --pull-request")
    job = replace(job, pull_request=pull_request or job.pull_request)
    return CiContext(job, config, config_path, file.path.absolute().parent if file else folder, repository, say)
