"""What `abreast ci start` has found out, for the later jobs of the same run."""

import os
from dataclasses import replace

import msgspec

from abreast.errors import InputError
from abreast.model.job import Job, as_commit

VARIABLE = "ABREAST_CI_TICKET"


class Ticket(msgspec.Struct, kw_only=True, omit_defaults=True):
    """A comment's payload names no commit, and a merge queue's has no labels."""

    head: str | None = None
    target_branch: str | None = None
    fork: bool = False
    labels: list[str] = []
    only: list[str] = []
    parts: dict[str, str | None] = {}  # The entries of the matrix, each of which owes a report, and their testbeds.

    def to_json(self) -> str:
        return msgspec.json.encode(self).decode()

    def applied_to(self, job: Job) -> Job:
        job = replace(job, labels=self.labels, only=self.only)
        if job.event != "comment" or not (head := as_commit(self.head)):
            return job
        return replace(job, head=head, target_branch=self.target_branch, fork=self.fork, may_fetch_head=True)


def ticket_here() -> Ticket | None:
    try:
        return msgspec.json.decode(text, type=Ticket) if (text := os.environ.get(VARIABLE)) else None
    except msgspec.DecodeError as error:
        raise InputError(f"{VARIABLE} is not a ticket ({error}); pass on the output of `abreast ci start`") from None
