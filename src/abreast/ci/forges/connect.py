"""Choosing the forge, its address and the token."""

import os
from collections.abc import Callable
from dataclasses import replace

from abreast.ci.forges.forge import Forge
from abreast.ci.providers.addresses import remote_at
from abreast.config.schema import PublishTable
from abreast.errors import InputError, JobError
from abreast.model.job import ForgeName, Job, RemoteRepository

_TOKENS: dict[ForgeName, tuple[str, ...]] = {
    "github": ("GITHUB_TOKEN", "GH_TOKEN"),
    "gitea": ("GITEA_TOKEN", "FORGEJO_TOKEN"),
    "gitlab": ("GITLAB_TOKEN",),
}


class NoToken(JobError):
    pass


def remote_for(job: Job, settings: PublishTable) -> RemoteRepository | None:
    """Return the repository named by the settings or the CI job. There is no default, so no token leaks to one."""
    named: ForgeName | None = "gitea" if settings.forge == "forgejo" else settings.forge
    forge = named or (job.remote and job.remote.forge)
    if settings.url:
        if not forge:
            raise InputError("say which forge the repository is on: --forge, or forge under [publish]")
        return remote_at(forge, settings.url, settings.api_url)
    if job.remote is None:
        return None
    return replace(job.remote, forge=forge or job.remote.forge, api=(settings.api_url or job.remote.api).rstrip("/"))


def connect(remote: RemoteRepository, job: Job, settings: PublishTable, say: Callable[[str], None]) -> Forge:
    names = ["ABREAST_TOKEN", *_TOKENS[remote.forge]]
    if job.service in ("gitea", "forgejo"):
        names.append("GITHUB_TOKEN")  # Their runners give their own token this name too.
    if not (token := next(filter(None, (os.environ.get(name, "").strip() for name in names)), None)):
        hint = " with the api scope (CI_JOB_TOKEN cannot post)" if remote.forge == "gitlab" else ""
        raise NoToken(f"there is no token; put one{hint} in ABREAST_TOKEN")
    # The job that measures calls no forge, and need not load an HTTP client.
    from abreast.ci.forges.gitea import Gitea
    from abreast.ci.forges.github import GitHub
    from abreast.ci.forges.gitlab import GitLab

    clients: dict[ForgeName, type[GitHub] | type[GitLab]] = {"github": GitHub, "gitea": Gitea, "gitlab": GitLab}
    return clients[remote.forge](remote, token, settings.author, say)
