"""GitHub Actions, and Gitea's and Forgejo's, which set the same variables."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from abreast.model.job import Event, Job, RemoteRepository, as_commit, as_number, as_text, dig, names_of

_EVENTS: dict[str, Event] = {
    "pull_request": "pull-request",
    "pull_request_target": "pull-request",
    "merge_group": "merge-queue",
    "issue_comment": "comment",
    "push": "push",
    "schedule": "schedule",
    "workflow_dispatch": "manual",
    "workflow_run": "finished-run",
}


def detect(env: Mapping[str, str]) -> Job | None:
    service = next((name for name in ("forgejo", "gitea", "github") if env.get(f"{name.upper()}_ACTIONS")), None)
    if not service:
        return None
    payload = _payload(env.get("GITHUB_EVENT_PATH"))
    remote = _remote(service, env)
    ref = env.get("GITHUB_REF", "")
    # A run's URL has its number on Gitea, and its id on GitHub.
    run = as_number(env.get("GITHUB_RUN_ID" if service == "github" else "GITHUB_RUN_NUMBER"))
    job = Job(
        service=service,
        event=_EVENTS.get(env.get("GITHUB_EVENT_NAME", ""), "other"),
        remote=remote,
        commit=as_commit(env.get("GITHUB_SHA")),
        branch=ref.removeprefix("refs/heads/") if ref.startswith("refs/heads/") else None,
        default_branch=as_text(dig(payload, "repository.default_branch")),
        link=f"{remote.url}/actions/runs/{run}" if remote and remote.url and run else None,
        # A re-run keeps its id, so the id no longer orders it by start time.
        run=as_number(env.get("GITHUB_RUN_ID")) if env.get("GITHUB_RUN_ATTEMPT", "1") == "1" else None,
        payload=payload,
    )
    return _with_event(job, env)


def _with_event(job: Job, env: Mapping[str, str]) -> Job:
    payload = job.payload
    match job.event:
        case "pull-request":
            return _of_pull_request(job, env)
        case "merge-queue":
            target = as_text(dig(payload, "merge_group.base_ref"))
            base = as_commit(dig(payload, "merge_group.base_sha"))
            return replace(job, branch=None, base=base, target_branch=target and target.removeprefix("refs/heads/"))
        case "comment":
            on_pull_request = dig(payload, "issue.pull_request") is not None
            number = as_number(dig(payload, "issue.number")) if on_pull_request else None
            return replace(job, branch=None, pull_request=number, requester=as_text(dig(payload, "comment.user.login")))
        case "push":
            return replace(job, base=as_commit(payload.get("before")))
        case "schedule":
            return replace(job, default_branch=job.default_branch or job.branch)
        case "manual":
            return replace(job, requester=env.get("GITHUB_TRIGGERING_ACTOR") or env.get("GITHUB_ACTOR") or None)
        case "finished-run":
            # GITHUB_REF is the default branch, whatever the run that has finished was for.
            return replace(job, branch=None)
    return job


def _of_pull_request(job: Job, env: Mapping[str, str]) -> Job:
    request = job.payload.get("pull_request")
    in_ref = env.get("GITHUB_REF", "").removeprefix("refs/pull/").partition("/")[0]
    return replace(
        job,
        branch=None,
        pull_request=as_number(dig(request, "number") or job.payload.get("number") or in_ref),
        head=as_commit(dig(request, "head.sha")),
        base=as_commit(dig(request, "base.sha")),
        target_branch=as_text(dig(request, "base.ref")) or env.get("GITHUB_BASE_REF") or None,
        fork=is_from_fork(request),
        labels=names_of(dig(request, "labels")),
        # pull_request_target has a write token, whoever opened the pull request.
        may_fetch_head=env.get("GITHUB_EVENT_NAME") == "pull_request",
    )


def is_from_fork(request: object) -> bool:
    """Return whether a pull request is from a fork, including a deleted one, whose repo is null."""
    return any(dig(request, f"head.repo.{key}") != dig(request, f"base.repo.{key}") for key in ("id", "full_name"))


def _remote(service: str, env: Mapping[str, str]) -> RemoteRepository | None:
    server, repository = env.get("GITHUB_SERVER_URL", "").rstrip("/"), env.get("GITHUB_REPOSITORY")
    api = env.get("GITHUB_API_URL", "").rstrip("/") or (server and service != "github" and f"{server}/api/v1")
    if not (api and repository):
        return None
    url = f"{server}/{repository}" if server else None
    if service == "github":
        return RemoteRepository("github", api, repository, url, env.get("GITHUB_GRAPHQL_URL") or None)
    return RemoteRepository("gitea", api, repository, url)


def _payload(path: str | None) -> dict[str, Any]:
    """Return the event's payload, or {}. A container often has the variable but not the file."""
    try:
        document = json.loads(Path(path).read_bytes()) if path else None
    except (OSError, ValueError, RecursionError):
        document = None
    return document if isinstance(document, dict) else {}
