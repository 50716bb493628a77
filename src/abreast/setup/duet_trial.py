"""Trying whether benchmarks can run as duets, and writing the answer into the config."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import tomlkit

from abreast.config.cases import Case
from abreast.config.flags import Flags, Revisions
from abreast.config.load import write_toml
from abreast.config.settings import Settings
from abreast.errors import AbreastError, Interrupted
from abreast.formats.text import read_text
from abreast.model.job import Job
from abreast.model.report import Report
from abreast.runner.duets.suitability import obstacle_after_trial
from abreast.runner.sample import sample
from abreast.sampling.scheduler import Progress
from abreast.verdict.decide import decide
from abreast.verdict.methods.paired import Paired
from abreast.workspace.project import Project
from abreast.workspace.workspace import workspace

_SECONDS_FOR_A_FIRST_TRIAL = 180.0  # A judgement of how long a new user will wait.
_ROUNDS = 4  # The fewest that show a wait, and two rounds at a time.


def against_itself(project: Project, revision: str | None) -> Revisions:
    """Return the revision, or else the working tree, as both sides."""
    return Revisions([revision or ("." if project.repository else "./")] * 2, same=True)


def run_trial(project: Project, settings: Settings, revisions: Revisions, rounds: int, progress: Progress) -> Report:
    with workspace(project, settings, revisions, progress) as sides:
        report = decide(sample(sides, settings, rounds=rounds), Paired(), settings.policy)
    if report.signal:
        raise Interrupted(report.signal)
    return report


def obstacles_in(cases: Sequence[Case], trial: Report) -> dict[str, str | None]:
    """Return by name why each benchmark is not safe as a duet, or None if every case of it is."""
    found: dict[str, str | None] = {}
    for case in cases:
        found[case.name] = found.get(case.name) or obstacle_after_trial(trial, case.label, _ROUNDS)
    return found


def adopt_duets(config: Path, names: list[str], job: Job, progress: Progress) -> Iterator[str]:
    """Try these benchmarks of a new config as duets, update the config, and yield the results as sentences."""
    flags = Flags(only=names, measure="duet", deadline=_SECONDS_FOR_A_FIRST_TRIAL)
    try:
        for may_retry in (True, False):
            revisions = against_itself(project := Project.at(config.parent, config, job), None)
            trial = run_trial(project, settings := project.settings(flags, revisions), revisions, _ROUNDS, progress)
            if not (may_retry and trial.sampling and (unread := trial.sampling.unread)):
                break
            write_key(config, unread, "read", "auto")
            for name, tool in unread.items():
                yield f'{name} prints figures of {tool}, and so is given read = "auto".'
    except AbreastError as error:
        yield f"The benchmarks could not be tried: {error}"
        return
    obstacles = obstacles_in(settings.cases, trial)
    if safe := [name for name, obstacle in obstacles.items() if not obstacle]:
        write_key(config, safe, "measure", "duet")
        yield f'Safe as duets, which decide far sooner, and so given measure = "duet": {", ".join(safe)}.'
    broken = {failure.benchmark: failure.message for failure in trial.failures if not failure.flaky}
    for name, obstacle in obstacles.items():
        if name in broken:
            yield f"The benchmark {name} does not work ({broken[name]}). Fix it, then run `abreast doctor`."
        elif obstacle:
            yield f"No duet for {name}: {obstacle}."


def write_key(path: Path, names: Collection[str], key: str, value: str) -> None:
    """Set a key on these benchmarks, and keep the rest of the file as it is."""
    document: Any = tomlkit.parse(read_text(path))
    config = document["tool"]["abreast"] if "abreast" in document.get("tool", ()) else document
    for table in config.get("benchmark", ()):
        if table["name"] in names:
            table[key] = value
    write_toml(path, document)
