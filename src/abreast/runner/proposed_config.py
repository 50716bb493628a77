"""Trying a change's own config while base's judges it, so that a command which it breaks there does not pass."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from abreast.config.flags import Revisions
from abreast.config.settings import Settings
from abreast.errors import InputError, Interrupted
from abreast.model.diagnostics import problem, texts
from abreast.model.report import Failure
from abreast.runner.sample import sample
from abreast.sampling.scheduler import Progress
from abreast.verdict.samples import Observation, Samples
from abreast.workspace.project import Project
from abreast.workspace.workspace import workspace

_PREFIX = "with this change's own config"


class Trial(NamedTuple):
    """What went wrong under head's own config."""

    failed: Sequence[Sequence[Observation]] = ()  # By head.
    failures: Sequence[Failure] = ()
    problems: Sequence[str] = ()

    @property
    def as_problems(self) -> list[str]:
        """All of it in sentences, for a run that has no rows to fail."""
        failed = [f"{one.series.label} {one.reason}." for own in self.failed for one in own]
        return [f"{_PREFIX.capitalize()}: {text}" for text in (*self.problems, *failed)]


def try_proposed(project: Project, settings: Settings, revisions: Revisions, progress: Progress) -> Trial:
    """Run one round of the cases that head's config alters, if there are any."""
    if (proposed := settings.proposed) is None:
        return Trial()
    progress.say("Trying this change's own config")
    try:
        with workspace(project, proposed, revisions, progress) as sides:
            tried = sample(sides, proposed, rounds=1)
    except InputError as error:
        return Trial(problems=[str(error)])
    if tried.sampling and tried.sampling.signal:
        raise Interrupted(tried.sampling.signal)
    heads = range(0 if revisions.alone else 1, len(tried.sides))
    return Trial(
        [[one for one in tried.observations[head] if one.failed] for head in heads],
        [one for one in tried.failures if one.side in {tried.sides[head].name for head in heads}],
        texts(tried.diagnostics, "problem"),
    )


def with_failures_of(samples: Samples, trial: Trial) -> Samples:
    """Return the samples with each series failed on a head that failed there in the trial."""
    observations = list(samples.observations)
    for head, failed in enumerate(trial.failed, start=1):
        observations[head] = [_failed_as(one, failed) for one in observations[head]]
    problems = [problem("own-config", f"{_PREFIX.capitalize()}: {text}") for text in trial.problems]
    return replace(
        samples,
        observations=observations,
        diagnostics=[*samples.diagnostics, *problems],
        failures=[*samples.failures, *trial.failures],
    )


def _failed_as(measured: Observation, failed: Sequence[Observation]) -> Observation:
    series = measured.series
    for one in failed:
        if one.series.benchmark == series.benchmark and (one.series.is_placeholder or one.series.key == series.key):
            return measured._replace(outcome=one.outcome, reason=f"{_PREFIX}: {one.reason}", is_identical=False)
    return measured
