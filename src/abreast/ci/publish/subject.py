"""Which pull request or commit a report is about. The report's own word for that is checked, never trusted."""

from dataclasses import replace

from abreast.ci.forges.forge import Forge
from abreast.ci.forges.github import GitHub
from abreast.errors import InputError
from abreast.model.job import Job, Origin, as_commit, as_number, as_text, dig
from abreast.model.report import Report


def measured_commit(report: Report) -> str | None:
    return as_commit((report.origin and report.origin.commit) or report.sides[-1].commit)


def commit_for(report: Report, job: Job) -> str | None:
    """The commit that the report is published for. Raises if it is not the one that this job is about."""
    claimed = report.origin or Origin()
    if job.pull_request and claimed.pull_request not in (None, job.pull_request):
        raise _foreign(f"pull request {claimed.pull_request}", f"pull request {job.pull_request}")
    if claimed.pull_request and job.service and not job.pull_request:
        raise _foreign(f"pull request {claimed.pull_request}", "no pull request")
    measured = measured_commit(report)
    if job.service == "jenkins":
        # Its merges exist only on the machine that made them.
        merged = report.sides[-1].merged_into
        return as_commit(report.sides[-1].commit) if merged or not measured else measured
    expected = job.head if job.pull_request else job.commit
    if expected and measured not in (None, expected, job.commit):
        raise _foreign(f"commit {measured}", f"commit {expected}")
    return expected or measured


def check_is_in(forge: Forge, number: int, commit: str, head: str) -> None:
    """For a job whose own event does not name the commit."""
    if commit != head and commit not in forge.commits(number):
        raise _foreign(f"commit {commit}", f"pull request {number}, which has no such commit")


def job_of_finished_run(job: Job, forge: GitHub, claimed: int | None) -> Job | None:
    """The pull request's job that this one follows, if that could not publish and the pull request is still open.

    The payload lists no pull request for a fork, so it is looked up by the fork's branch.
    """
    run = job.payload.get("workflow_run")
    head_repository, head = dig(run, "head_repository.id"), as_commit(dig(run, "head_sha"))
    could_write = head_repository == dig(job.payload, "repository.id") and dig(run, "actor.login") != "dependabot[bot]"
    owner, branch = as_text(dig(run, "head_repository.owner.login")), as_text(dig(run, "head_branch"))
    if dig(run, "event") != "pull_request" or could_write or not (owner and branch and head):
        return None
    # One branch can be proposed to several targets.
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


def _foreign(measured: str, expected: str) -> InputError:
    return InputError(f"the report is for {measured}, but this job is for {expected}; nothing was published")
