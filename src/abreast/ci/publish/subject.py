"""Which pull request or commit a report is for. What the report itself claims is checked, never trusted."""

from dataclasses import replace

from abreast.ci.forges.github import GitHub
from abreast.errors import InputError
from abreast.model.job import Job, Origin, as_commit, as_number, as_text, dig
from abreast.model.report import Report


def commit_for(report: Report, job: Job) -> str | None:
    """Return the commit to publish the report for. Raise if the report is not for this job."""
    claimed = report.origin or Origin()
    if job.pull_request and claimed.pull_request not in (None, job.pull_request):
        raise wrong_subject(f"pull request {claimed.pull_request}", f"pull request {job.pull_request}")
    if claimed.pull_request and job.service and not job.pull_request:
        raise wrong_subject(f"pull request {claimed.pull_request}", "no pull request")
    measured = as_commit(claimed.commit or report.sides[-1].commit)
    if job.service == "jenkins":
        # Jenkins' merge commits exist only on the machine that made them.
        merged = report.sides[-1].merged_into
        return as_commit(report.sides[-1].commit) if merged or not measured else measured
    expected = job.head if job.pull_request else job.commit
    if expected and measured not in (None, expected, job.commit):
        raise wrong_subject(f"commit {measured}", f"commit {expected}")
    return expected or measured


def job_of_finished_run(job: Job, forge: GitHub, claimed: int | None) -> Job | None:
    """Return the pull request job that triggered this one, if it could not publish and the pull request is open."""
    run = job.payload.get("workflow_run")
    head_repository, head = dig(run, "head_repository.id"), as_commit(dig(run, "head_sha"))
    could_write = head_repository == dig(job.payload, "repository.id") and dig(run, "actor.login") != "dependabot[bot]"
    owner, branch = as_text(dig(run, "head_repository.owner.login")), as_text(dig(run, "head_branch"))
    if dig(run, "event") != "pull_request" or could_write or not (owner and branch and head):
        return None
    # The payload lists no pull request for a fork, so look it up by branch. One branch can have several.
    requests = sorted(forge.pull_requests_from(owner, branch, head_repository), key=lambda one: one.number != claimed)
    if not requests:
        return None
    return replace(
        job,
        pull_request=requests[0].number,
        head=head,
        commit=head,
        fork=True,
        labels=requests[0].labels,
        link=as_text(dig(run, "html_url")),
        run=as_number(dig(run, "id")) if dig(run, "run_attempt") in (None, 1) else None,
    )


def wrong_subject(measured: str, expected: str) -> InputError:
    return InputError(f"the report is for {measured}, but this job is for {expected}; nothing was published")
