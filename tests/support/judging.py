"""Ways into the pipeline that need no command line."""

from types import SimpleNamespace

from abreast.comparison import compare
from abreast.config.flags import Flags, Revisions
from abreast.model.job import Job
from abreast.model.report import Side
from abreast.model.run import Context
from abreast.sampling.results import samples_of
from abreast.verdict.decide import decide
from abreast.verdict.methods.paired import Paired
from abreast.verdict.methods.unpaired import Unpaired
from abreast.verdict.samples import Samples
from abreast.workspace.project import Project


def judge_runs(runs, names, policy):
    return decide(Samples.of_runs(names, *runs), Unpaired(), policy)


def scheduled(scheduler):
    scheduler.run()
    return decide(
        samples_of(scheduler, [Side(name=name) for name in scheduler.sides], Context()), Paired(), scheduler.policy
    )


def settings_in(folder, **flags):
    return Project.at(folder, None, Job()).settings(Flags(**flags), Revisions())


def compared(folder, say=lambda line: None, **flags):
    progress = SimpleNamespace(say=say, building=lambda *_: None, watch=lambda _: None)
    return compare(Project.at(folder, None, Job()), settings_in(folder, **flags), Revisions(), progress)
