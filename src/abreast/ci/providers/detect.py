"""Detecting the current CI job, including what `abreast ci start` passed on to it."""

import os
from dataclasses import replace

import msgspec

from abreast.ci.providers import actions, gitlab, jenkins
from abreast.errors import InputError
from abreast.model.job import Job, as_commit

_VARIABLE = "ABREAST_CI_TICKET"


class Ticket(msgspec.Struct, kw_only=True, omit_defaults=True):
    """The `ticket` output of `ci start`: what payloads lack, such as a comment's commit or a merge queue's labels."""

    head: str | None = None
    target_branch: str | None = None
    fork: bool = False
    labels: list[str] = []
    only: list[str] = []
    parts: dict[str, str | None] = {}  # The testbed of each matrix entry. Each entry must deliver a report.

    def to_json(self) -> str:
        return msgspec.json.encode(self).decode()

    def applied_to(self, job: Job) -> Job:
        job = replace(job, labels=self.labels, only=self.only)
        if job.event != "comment" or not (head := as_commit(self.head)):
            return job
        return replace(job, head=head, target_branch=self.target_branch, fork=self.fork, may_fetch_head=True)


def ticket_here() -> Ticket | None:
    try:
        return msgspec.json.decode(text, type=Ticket) if (text := os.environ.get(_VARIABLE)) else None
    except msgspec.DecodeError as error:
        raise InputError(f"{_VARIABLE} is not a ticket ({error}); pass on the output of `abreast ci start`") from None


def job_here() -> Job:
    job = actions.detect(os.environ) or gitlab.detect(os.environ) or jenkins.detect(os.environ) or Job()
    ticket = ticket_here() if job.service else None
    return ticket.applied_to(job) if ticket else job
