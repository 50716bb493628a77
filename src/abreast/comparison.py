"""`abreast compare`: build the sides, sample them and decide."""

from abreast.config.flags import Revisions
from abreast.config.settings import Settings
from abreast.model.report import Report
from abreast.report.saved import write_report
from abreast.runner.sample import sample
from abreast.sampling.scheduler import Progress
from abreast.verdict.decide import decide
from abreast.verdict.methods.paired import Paired
from abreast.workspace.project import Project
from abreast.workspace.workspace import workspace


def compare(project: Project, settings: Settings, revisions: Revisions, progress: Progress) -> Report:
    """Return the report, and write it to --out. Once the sides are known there is one, whatever stops the job."""
    with workspace(project, settings, revisions, progress) as sides:
        samples = sample(sides, settings, skip_identical=not revisions.same)
        report = decide(samples, Paired(), settings.policy)
        if settings.out:
            write_report(report, settings.out)
    return report
