"""The sides of one job, each checked out and built in a slot that is locked for it."""

import os
import random
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from abreast.config.flags import Revisions
from abreast.config.settings import Settings
from abreast.errors import GitError
from abreast.model.diagnostics import Diagnostic, warning
from abreast.model.job import Job
from abreast.model.numbers import amount
from abreast.model.report import Side
from abreast.sampling.scheduler import Progress
from abreast.system import signals
from abreast.system.files import disk_usage, remove
from abreast.system.git import Git
from abreast.system.outputs import write_output
from abreast.verdict.samples import BASE, ConfigDiff
from abreast.workspace.build import build, installed_versions
from abreast.workspace.case_builds import build_cases
from abreast.workspace.case_runner import CaseRunner, paths_run_by
from abreast.workspace.checkout.filters import conversions_of
from abreast.workspace.checkout.pool import Pool
from abreast.workspace.checkout.sync import sync, tracked_state
from abreast.workspace.config_diff import config_diff_of
from abreast.workspace.environment import SideEnvironment
from abreast.workspace.isolation.imports import ImportGuard
from abreast.workspace.isolation.libraries import check_libraries
from abreast.workspace.isolation.path_remapping import WorkingTree
from abreast.workspace.logs import LogFile, file_name
from abreast.workspace.project import Project
from abreast.workspace.revisions import Resolver, SideSource
from abreast.workspace.shared_files import share_files
from abreast.workspace.slots import DEFAULT_LIMIT, Slot, SlotRequest, cache_folder, claim, digest, open_project, trim
from abreast.workspace.variables import toolchain_facts


@dataclass
class Workspace:
    settings: Settings
    job: Job
    progress: Progress
    pool: Pool | None
    sources: Sequence[SideSource]
    slots: list[Slot]
    environments: list[SideEnvironment]
    config_diff: ConfigDiff
    diagnostics: list[Diagnostic]

    def __post_init__(self) -> None:
        for environment in self.environments:
            environment.peers = self.environments
        # By case, and then by side.
        self.runners = [
            [CaseRunner(case, one, self.settings.out) for one in self.environments] for case in self.settings.cases
        ]
        self.building: str | None = None  # The name of the side whose build has not ended.

    @property
    def sides(self) -> list[Side]:
        return [source.side for source in self.sources]

    def build(self) -> None:
        """Check out and build each side, unless its slot has that build already."""
        for side, environment in enumerate(self.environments if self.runners else ()):
            self.building, runners = environment.name, [runners[side] for runners in self.runners]
            self._prepare(self.sources[side], self.slots[side], environment, runners)
            if self.settings.config.isolate and len({one.source for one in self.environments}) > 1:
                check_libraries(runners)
        self.building = None

    def version_differences(self) -> Iterator[Diagnostic]:
        base, *heads = self.environments
        for head in heads:
            old, new = installed_versions(base), installed_versions(head)
            if changed := [name for name in sorted(old.keys() & new.keys()) if old[name] != new[name]]:
                listing = ", ".join(f"{name} {old[name]} to {new[name]}" for name in changed)
                yield warning(
                    "dependencies-differ",
                    f"Dependencies differ from {base.name} to {head.name}: {listing}. If the change did not "
                    "ask for that, pin them, or run `abreast clean` to install both sides afresh.",
                )

    def _prepare(
        self, source: SideSource, slot: Slot, environment: SideEnvironment, runners: Sequence[CaseRunner]
    ) -> None:
        if source.commit is None or self.pool is None:
            remove(environment.caches)  # The folder may have changed since they were filled.
            build_cases(runners, {}, self.progress.building)
            return
        git = Git(environment.root)
        if slot.state.built == source.commit and slot.state.tracked == tracked_state(git):
            self.progress.say(f"{environment.name} is ready from an earlier run")
        else:
            slot.state.built, slot.state.steps = None, {}
            slot.save()
            self._check_out(self.pool, source, environment)
            stale = _remove_built_programs(environment, runners)
            self._run_build(environment)
            if not all(path.exists() for path in stale):
                self.progress.say(
                    f"An incremental build of {environment.name} did not remake what the benchmarks run; rebuilding"
                )
                remove(environment.root)
                self._check_out(self.pool, source, environment)
                self._run_build(environment)
            slot.state.built, slot.state.tracked = source.commit, tracked_state(git)
            slot.save()
        if any(runner.case.table.build for runner in runners):
            build_cases(runners, slot.state.steps, self.progress.building)
            slot.state.tracked = tracked_state(git)
            slot.save()

    def _check_out(self, pool: Pool, source: SideSource, environment: SideEnvironment) -> None:
        self.progress.say(f"Checking out {environment.name}")
        remove(environment.caches)
        has_case_builds = any(one.build for one in self.settings.config.benchmark)
        builds = bool(source.recipe.build or source.recipe.install or has_case_builds)
        try:
            sync(pool, environment.root, source.identity, keep_untracked=builds, other_urls=source.other_urls)
        except GitError:
            remove(environment.root)  # It is damaged, and only a cache.
            sync(pool, environment.root, source.identity, keep_untracked=builds, other_urls=source.other_urls)

    def _run_build(self, environment: SideEnvironment) -> None:
        if not (environment.recipe.build or environment.recipe.install):
            return
        path, started = environment.slot / "build.log", time.monotonic()
        self.progress.building(environment.name, str(path))
        try:
            with closing(LogFile(path)) as log:
                build(environment, self.settings.build_folder(is_base=environment.is_base), log)
        finally:
            if out := self.settings.out:
                write_output(out / "logs" / file_name(environment.name) / "build.txt", path.read_bytes())
        self.progress.say(f"Built {environment.name} in {time.monotonic() - started:.1f} s")


@contextmanager
def workspace(project: Project, settings: Settings, revisions: Revisions, progress: Progress) -> Iterator[Workspace]:
    """Resolve the sides and lock a slot for each. Inside, a signal takes effect only where it is safe to stop."""
    cache = settings.cache or cache_folder()
    with signals.deferred():
        with ExitStack() as stack:
            yield (sides := _claim(project, settings, revisions, progress, cache, stack))
            if signals.received():
                return
            for slot in sides.slots:
                slot.state.size = disk_usage(slot.folder)
                slot.save()
        limit = DEFAULT_LIMIT if settings.config.slots.limit is None else settings.config.slots.limit
        if {slot.folder for slot in sides.slots}.intersection(trim(cache, limit).removed):
            progress.say(
                f"The builds do not fit in {amount(limit, 'B')}, so not all are kept; raise limit under [slots]."
            )


def _claim(
    project: Project, settings: Settings, revisions: Revisions, progress: Progress, cache: Path, stack: ExitStack
) -> Workspace:
    repository, diagnostics = project.repository, list(settings.diagnostics)
    folder = open_project(cache, repository.git_dir if repository else project.folder, stack)
    pool = Pool(folder / "pool", repository) if repository else None
    leave_out = [cache, *([settings.out.resolve()] if settings.out else [])]
    sources = Resolver(project, settings, revisions, pool, leave_out, diagnostics).sources()
    diagnostics += share_files(settings, pool, sources)
    config_diff = config_diff_of(project, settings, revisions, [one.side for one in sources], diagnostics)
    if pool:
        pool.set_deadline(settings.deadline)
    facts = (str(settings.location.home), toolchain_facts(), repository and conversions_of(repository))
    requests = [
        SlotRequest(digest(one.recipe, str(one.folder), *facts), one.commit, one is sources[BASE]) for one in sources
    ]
    slots = claim(folder, requests, stack)
    tree = WorkingTree(repository) if repository else None
    other_roots = [*([tree.root] if tree else []), *(source.folder for source in sources if source.folder)]
    layouts = random.Random(settings.seed)
    environments = [
        SideEnvironment(
            name=source.side.name,
            is_base=source is sources[BASE] and not revisions.alone,
            source=source.identity,
            root=root,
            slot=slot.folder,
            recipe=source.recipe,
            is_checkout=source.folder is None,
            tree=tree,
            guard=ImportGuard(slot.folder, root, other_roots, tree) if settings.config.isolate else None,
            deadline=settings.deadline,
            layouts=layouts,
            diagnostics=diagnostics,
        )
        for source, slot in zip(sources, slots, strict=True)
        for root in [source.folder or slot.folder / "src"]
    ]
    return Workspace(settings, project.job, progress, pool, sources, slots, environments, config_diff, diagnostics)


def _remove_built_programs(environment: SideEnvironment, runners: Sequence[CaseRunner]) -> list[Path]:
    """Remove the programs that an earlier commit built, and return those that the side's build should make again."""
    programs = []
    for path, runner in paths_run_by(runners).items():
        is_inside = path.is_file() and path.parent.resolve().is_relative_to(environment.root)
        if is_inside and _is_program(path, runner) and not environment.has_source(path.relative_to(environment.root)):
            path.unlink()
            programs += [] if runner.case.table.build or runner.case.table.setup else [path]
    return programs


def _is_program(path: Path, runner: CaseRunner) -> bool:
    """Return whether the file is executable or an interpreter's script, and so no output of the command."""
    first, *rest = runner.named_paths(runner.case.table.run)
    return os.access(path, os.X_OK) or (rest[:1] == [path] and not first.exists())
