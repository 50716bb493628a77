"""Jenkins, which builds for a repository on some other service."""

import re
from collections.abc import Mapping
from dataclasses import replace

from abreast.ci.providers.addresses import remote_at
from abreast.model.job import ForgeName, Job, RemoteRepository, as_commit, as_number

_FORGE_BY_PATH: dict[str, ForgeName] = {"pull": "github", "pulls": "gitea", "merge_requests": "gitlab"}


def detect(env: Mapping[str, str]) -> Job | None:
    if not env.get("JENKINS_URL"):
        return None
    branch = env.get("BRANCH_NAME") or re.sub("^(refs/remotes/)?origin/", "", env.get("GIT_BRANCH", "")) or None
    job = Job(
        service="jenkins",
        event="push",
        commit=as_commit(env.get("GIT_COMMIT")),
        base=as_commit(env.get("GIT_PREVIOUS_COMMIT")),
        branch=None if env.get("TAG_NAME") else branch,
        default_branch=branch if env.get("BRANCH_IS_PRIMARY") == "true" else None,
        link=env.get("BUILD_URL") or None,
        run=as_number(env.get("BUILD_NUMBER")),
    )
    if not (number := as_number(env.get("CHANGE_ID"))):
        return job
    return replace(
        job,
        event="pull-request",
        remote=_remote(env.get("CHANGE_URL", "")),
        base=None,
        branch=None,
        default_branch=None,
        pull_request=number,
        target_branch=env.get("CHANGE_TARGET") or None,
        fork=bool(env.get("CHANGE_FORK")),
        # Jenkins passes on no labels, so a parameter of the build stands in for them.
        labels=[label.strip() for label in env.get("ABREAST_CI_LABELS", "").split(",") if label.strip()],
        may_fetch_head=True,
    )


def _remote(pull_request_url: str) -> RemoteRepository | None:
    """Return the repository of a pull request's URL. The form of the URL identifies the forge."""
    found = re.fullmatch(r"(https?://[^/]+/.+?/.+?)(?:/-)?/(pull|pulls|merge_requests)/\d+/?", pull_request_url)
    return remote_at(_FORGE_BY_PATH[found[2]], found[1]) if found else None
