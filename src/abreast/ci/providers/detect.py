"""Telling which CI job this is."""

import os

from abreast.ci.providers import actions, gitlab, jenkins
from abreast.ci.providers.ticket import ticket_here
from abreast.model.job import Job


def job_here() -> Job:
    job = actions.detect(os.environ) or gitlab.detect(os.environ) or jenkins.detect(os.environ) or Job()
    ticket = ticket_here() if job.service else None
    return ticket.applied_to(job) if ticket else job
