"""The state that the CI steps share: the job, the config and the forge."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from msgspec import structs

from abreast.ci.forges.connect import connect, remote_for
from abreast.ci.forges.forge import Forge
from abreast.ci.providers.detect import job_here
from abreast.config.flags import PublishOptions, StoreFlags
from abreast.config.places import ConfigFile
from abreast.config.schema import Config
from abreast.errors import InputError
from abreast.history.archive import Archive
from abreast.model.diagnostics import problem
from abreast.model.job import Job, RemoteRepository
from abreast.model.report import Report, Side
from abreast.report.comment import Links
from abreast.verdict.decide import empty_report
from abreast.workspace.project import Project


@dataclass(frozen=True)
class CiContext:
    project: Project
    job: Job  # The current job or, in a workflow_run job, the one that triggered it.
    config: Config  # With the flags applied to [publish].
    config_path: Path | None  # Set only if --config was given.
    say: Callable[[str], None]

    @property
    def suite(self) -> str:
        return self.config.publish.suite or "performance"

    @property
    def status_name(self) -> str:
        return f"abreast/{self.suite}"

    @property
    def is_skipped(self) -> bool:
        """Whether a label skips the run. A run requested by a comment ignores the label."""
        return self.job.event != "comment" and self.has_label(self.config.ci.skip_label)

    @property
    def accept_label(self) -> str | None:
        return self.config.ci.accept_label if self.has_label(self.config.ci.accept_label) else None

    def has_label(self, name: str) -> bool:
        return name.lower() in (label.lower() for label in self.job.labels)

    @cached_property
    def remote(self) -> RemoteRepository | None:
        return remote_for(self.job, self.config.publish)

    @cached_property
    def forge(self) -> Forge:
        if self.remote is None:
            raise InputError("cannot tell where the repository is; name it with --forge and --url")
        return connect(self.remote, self.job, self.config.publish, self.say)

    def links(self, commit: str | None) -> Links:
        links = Links(self.suite, commit, run=self.job.link, requester=self.job.requester, only=tuple(self.job.only))
        links = replace(links, view=self.config.publish.table)
        return replace(links, commit_link=self.remote.commit_link) if self.remote else links

    def archive(self, store: str | None) -> Archive:
        return Archive(self.project, StoreFlags(store=store))

    def report_without_rows(self, *reasons: str) -> Report:
        """Return a failed report for a job that made none, so that it replaces an earlier pass."""
        origin = self.job.origin()
        sides = [Side(name=origin.target_branch or "base"), Side(name=origin.branch or "head", commit=origin.commit)]
        return structs.replace(empty_report(sides, *(problem("job-failed", text) for text in reasons)), origin=origin)


def ci_context(
    options: PublishOptions, say: Callable[[str], None], *, may_lack: bool = False, has_config: bool = True
) -> CiContext:
    """Return this job's context. With `may_lack`, the config may be missing, as when a pull request adds it."""
    job, path = job_here(), options.config
    if path and may_lack and not path.exists():
        say(f"{path} is not on this branch, so the default settings apply.")
        path, has_config = None, False
    if has_config:
        project = Project.at(Path.cwd(), path, job)
    else:
        project = Project(Path.cwd(), Config(), ConfigFile(Path("abreast.toml"), ""), job)
    # The checkout may be the pull request's own, and these keys say where the token is sent.
    keys: dict[str, str | None] = dict.fromkeys(("forge", "url", "api_url")) if job.pull_request else {}
    keys |= {key: value for key in ("suite", "comment", "forge", "url", "api_url") if (value := getattr(options, key))}
    config = structs.replace(project.config, publish=structs.replace(project.config.publish, **keys))
    number = options.pull_request or job.pull_request
    if job.pull_request not in (None, number):
        raise InputError(f"this job is for pull request {job.pull_request}, not {number}; drop --pull-request")
    return CiContext(project, replace(job, pull_request=number), config, path, say)
