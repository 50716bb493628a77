"""Getting each side checked out and built in its slot."""

import hashlib
import os
import random
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from abreast.config.settings import Plan
from abreast.errors import GitError
from abreast.runner.command import CommandBenchmark
from abreast.system.files import remove
from abreast.system.git import Git
from abreast.system.outputs import write_output
from abreast.verdict.adjustments import ConfigDiff
from abreast.workspace.build import build, installed_versions
from abreast.workspace.case_builds import build_cases
from abreast.workspace.case_runner import CaseRunner
from abreast.workspace.checkout.pool import Pool
from abreast.workspace.checkout.sync import sync, tracked_state
from abreast.workspace.config_diff import alterations_since
from abreast.workspace.environment import SideEnvironment
from abreast.workspace.isolation.imports import ImportGuard
from abreast.workspace.isolation.path_remapping import WorkingTree
from abreast.workspace.logs import LogFile, file_name
from abreast.workspace.revisions import Resolver, SideSource
from abreast.workspace.shared_files import share_files
from abreast.workspace.slots import Need, Slot, claim, open_project
from abreast.workspace.variables import toolchain_facts


@dataclass
class Workspace:
    """The sides of one comparison, each in its locked slot."""

    plan: Plan
    pool: Pool | None
    sources: Sequence[SideSource]
    slots: list[Slot]
    sites: list[SideEnvironment]
    notes: list[str]

    def prepare(self, side: int, benchmarks: Sequence[CommandBenchmark], say: Callable[[str], None]) -> None:
        source, slot, site = self.sources[side], self.slots[side], self.sites[side]
        if source.commit is None or self.pool is None:
            remove(site.caches)  # Nothing tells whether the folder has changed since they were filled.
            build_cases(benchmarks, side, {}, say)
            return
        git = Git(site.root)
        if slot.state.built == source.commit and slot.state.tracked == tracked_state(git):
            say(f"{site.name} is ready from an earlier run")
        else:
            slot.state.built, slot.state.steps = None, {}
            slot.save()
            self._check_out(self.pool, source, site, say)
            stale = self._remove_products(side, benchmarks)
            self._build(site, say)
            if not all(path.exists() for path in stale):
                say(f"An incremental build of {site.name} did not remake what the benchmarks run; starting afresh")
                remove(site.root)
                self._check_out(self.pool, source, site, say)
                self._build(site, say)
            slot.state.built = source.commit
            slot.state.tracked = tracked_state(git)
            slot.save()
        if any(case.table.build for case in self.plan.cases):
            build_cases(benchmarks, side, slot.state.steps, say)
            slot.state.tracked = tracked_state(git)
            slot.save()

    def version_gaps(self) -> list[str]:
        base, *heads = self.sites
        warnings = []
        for head in heads:
            old, new = installed_versions(base), installed_versions(head)
            gaps = [
                f"{name} {old[name]} to {new[name]}"
                for name in sorted(old.keys() & new.keys())
                if old[name] != new[name]
            ]
            if gaps:
                warnings.append(
                    f"Dependencies differ from {base.name} to {head.name}: {', '.join(gaps)}. If the change did not "
                    "ask for that, pin them, or run `abreast clean` to install both sides afresh."
                )
        return warnings

    @cached_property
    def alterations(self) -> ConfigDiff:
        return alterations_since(self.sources[0].side.commit, self.plan)

    def _remove_products(self, side: int, benchmarks: Sequence[CommandBenchmark]) -> list[Path]:
        """A program that an earlier commit built, and that this one no longer does, must not be measured.

        Returns those that the side's build should now make again.
        """
        site = self.sites[side]
        stations = [benchmark.stations[side] for benchmark in benchmarks]
        named = {path: station for station in stations for path in station.named_paths(station.case.table.run)}
        programs = []
        for path, station in named.items():
            is_inside = path.is_file() and path.parent.resolve().is_relative_to(site.root)
            if is_inside and _is_program(path, station) and not site.has_source(path.relative_to(site.root)):
                path.unlink()
                programs += [] if station.case.table.build or station.case.table.setup else [path]
        return programs

    def _check_out(self, pool: Pool, source: SideSource, site: SideEnvironment, say: Callable[[str], None]) -> None:
        say(f"Checking out {site.name}")
        remove(site.caches)
        builds = bool(
            site.recipe.build or site.recipe.install or any(table.build for table in self.plan.config.benchmark)
        )
        try:
            sync(pool, site.root, source.identity, keep_untracked=builds, other_urls=source.other_urls)
        except GitError:
            remove(site.root)  # Something has damaged it, and it is only a cache.
            sync(pool, site.root, source.identity, keep_untracked=builds, other_urls=source.other_urls)

    def _build(self, site: SideEnvironment, say: Callable[[str], None]) -> None:
        if not (site.recipe.build or site.recipe.install):
            return
        log = site.slot / "build.log"
        say(f"Building {site.name}; its log is {log}")
        started = time.monotonic()
        try:
            with closing(LogFile(log)) as file:
                build(site, self.plan.home, file)
        finally:
            if out := self.plan.request.out:
                write_output(out / "logs" / file_name(site.name) / "build.txt", log.read_bytes())
        say(f"Built {site.name} in {time.monotonic() - started:.1f} s")


def set_stage(
    plan: Plan, cache: Path, stack: ExitStack, *, seed: int, deadline: float | None, warnings: list[str]
) -> Workspace:
    """Resolves the sides and claims a slot for each, until `stack` is closed. Nothing is built yet."""
    request, repository = plan.request, plan.repository
    project = open_project(cache, repository.git_dir if repository else request.folder, stack)
    pool = Pool(project / "pool", repository) if repository else None
    sources = Resolver(plan, pool, [cache, *([request.out.resolve()] if request.out else [])], warnings).sources()
    notes = share_files(plan, pool, sources, warnings)
    if pool:
        pool.stop_at(deadline)
    toolchain = toolchain_facts()
    needs = [
        Need(_digest(source.recipe, str(source.folder), str(plan.home), toolchain), source.commit, is_base=place == 0)
        for place, source in enumerate(sources)
    ]
    slots = claim(project, needs, stack)
    tree = WorkingTree(plan.repository.root, plan.repository.ignores) if plan.repository else None
    other_roots = [*([tree.root] if tree else []), *(source.folder for source in sources if source.folder)]
    chance = random.Random(seed)
    sites = []
    for source, slot in zip(sources, slots, strict=True):
        root = source.folder or slot.folder / "src"
        sites.append(
            SideEnvironment(
                name=source.side.name,
                is_base=source is sources[0] and not request.alone,
                source=source.identity,
                root=root,
                slot=slot.folder,
                recipe=source.recipe,
                has_source=_source_finder(root, is_checkout=source.folder is None),
                tree=tree,
                guard=ImportGuard(slot.folder, root, other_roots, tree) if plan.config.isolate else None,
                deadline=deadline,
                chance=chance,
                warnings=warnings,
            )
        )
    return Workspace(plan, pool, sources, slots, sites, notes)


def _is_program(path: Path, station: CaseRunner) -> bool:
    """As against a file that the command writes: it can be run, or is what an interpreter is given."""
    first, *rest = station.named_paths(station.case.table.run)
    return os.access(path, os.X_OK) or (rest[:1] == [path] and not first.exists())


def _digest(*facts: object) -> str:
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:16]


def _source_finder(root: Path, *, is_checkout: bool) -> Callable[[Path], bool]:
    def has_source(path: Path) -> bool:
        if not (root / path).exists():
            return False
        return not is_checkout or bool(Git(root).maybe("ls-files", "--recurse-submodules", "--", f":(literal){path}"))

    return has_source
