"""What the steps around a measurement share: the job, the config and the forge."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from msgspec import structs

from abreast.ci.forges.connect import connect, place_for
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
    job: Job  # The project's, or the one that this job follows.
    config: Config  # With the flags laid over [publish].
    config_path: Path | None  # Only if it was named.
    say: Callable[[str], None]

    @property
    def suite(self) -> str:
        return self.config.publish.suite or "performance"

    @property
    def status_name(self) -> str:
        return f"abreast/{self.suite}"

    @property
    def is_skipped(self) -> bool:
        """Whether a label skips the run. Someone who asks for one by a comment gets it all the same."""
        return self.job.event != "comment" and self.has_label(self.config.ci.skip_label)

    @property
    def accept_label(self) -> str | None:
        return self.config.ci.accept_label if self.has_label(self.config.ci.accept_label) else None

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

    def archive(self, store: str | None) -> Archive:
        return Archive(self.project, StoreFlags(store=store))

    def report_without_rows(self, *reasons: str) -> Report:
        """Return a stand-in for a report that was never made, so that an earlier pass does not stay in its place."""
        origin = self.job.origin()
        sides = [Side(name=origin.target_branch or "base"), Side(name=origin.branch or "head", commit=origin.commit)]
        return structs.replace(empty_report(sides, *(problem("job-failed", text) for text in reasons)), origin=origin)


def ci_context(
    options: PublishOptions, say: Callable[[str], None], *, may_lack: bool = False, has_config: bool = True
) -> CiContext:
    """Return this job's context. `may_lack` allows for a config that only a pull request has yet."""
    job, path = job_here(), options.config
    if path and may_lack and not path.exists():
        say(f"{path} is not on this branch, so the default settings apply.")
        path, has_config = None, False
    project = (
        Project.at(Path.cwd(), path, job)
        if has_config
        else Project(Path.cwd(), Config(), ConfigFile(Path("abreast.toml"), ""), job)
    )
    # The checkout may be the pull request's own, and these keys say where the token is sent.
    keys: dict[str, str | None] = dict.fromkeys(("forge", "url", "api_url")) if job.pull_request else {}
    keys |= {key: value for key in ("suite", "comment", "forge", "url", "api_url") if (value := getattr(options, key))}
    config = structs.replace(project.config, publish=structs.replace(project.config.publish, **keys))
    if options.pull_request and job.pull_request not in (None, options.pull_request):
        raise InputError(
            f"this job is for pull request {job.pull_request}, not {options.pull_request}; drop --pull-request"
        )
    return CiContext(project, replace(job, pull_request=options.pull_request or job.pull_request), config, path, say)
