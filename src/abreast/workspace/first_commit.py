"""Recognising a CI job on a repository's first commit, which has no base."""

from abreast.config.flags import Revisions
from abreast.config.settings import Settings
from abreast.model.report import Side
from abreast.workspace.project import Project


def first_commit(project: Project, settings: Settings, revisions: Revisions) -> Side | None:
    """Return the job's commit on the default branch, if it has no parent and nothing else makes two sides."""
    job, clone, config = project.job, project.clone, settings.config
    has_sides = revisions.revisions or revisions.same or config.side or job.pull_request
    if has_sides or settings.recipe(None, "base") != settings.recipe(None, "head"):
        return None
    if not (clone and job.branch and job.branch == (config.default_branch or job.default_branch)):
        return None
    here = clone.repository.find("HEAD")
    if not here or here != (job.commit or here) or clone.parents(here) or project.change(revisions):
        return None
    has_edits = clone.repository.git("status", "--porcelain", "--untracked-files=no")
    return None if has_edits else Side(name=job.branch, commit=here)
