"""Bringing a slot to the state that a checkout and a build in an empty one would leave."""

import os
import time
from collections.abc import Collection, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

from abreast.config.settings import Settings
from abreast.errors import GitError, JobError
from abreast.model.numbers import some_of
from abreast.sampling.scheduler import Progress
from abreast.system import watchdog
from abreast.system.files import remove
from abreast.system.git import Git
from abreast.system.outputs import write_output
from abreast.workspace.build import build
from abreast.workspace.build_inputs import BuildInputs, digest
from abreast.workspace.case_builds import build_cases
from abreast.workspace.case_runner import CaseRunner, paths_run_by
from abreast.workspace.checkout.pool import Pool
from abreast.workspace.checkout.sync import borrow_objects, sync
from abreast.workspace.compiler_cache import cargo_dependencies, separate_cgo_builds, with_ccache
from abreast.workspace.environment import Invocation, SideEnvironment
from abreast.workspace.existing_environment import ExistingEnvironment
from abreast.workspace.fetched import fetched_versions
from abreast.workspace.handover import Package, unpack
from abreast.workspace.layouts import records
from abreast.workspace.layouts.swapping import restore_originals
from abreast.workspace.logs import LogFile, file_name
from abreast.workspace.manifest import Manifest, differences, scan
from abreast.workspace.outside_files import changed_files, outside_files
from abreast.workspace.revisions import SideSource
from abreast.workspace.slots import Build, Slot
from abreast.workspace.variables import cache_variables, inherited_variables

# Seconds. What a build downloads, or a container that it runs in, can change unseen. The length is a judgement.
_LIFETIME = 24 * 3600
_PATHS_IN_A_COMMAND = 200  # At the longest, they fit in the 1 MiB that macOS allows.
_PYTHON_PROJECT_FILES = ("/pyproject.toml", "/setup.py", "/setup.cfg")


@dataclass
class SideBuilder:
    source: SideSource
    inputs: BuildInputs
    slot: Slot
    environment: SideEnvironment
    runners: Sequence[CaseRunner]
    pool: Pool | None
    settings: Settings
    progress: Progress

    def __post_init__(self) -> None:
        self._git = Git(self.environment.root, deadline=self.environment.deadline)
        self._cases = [runner.case.label for runner in self.runners if runner.case.table.build]
        self._scratch = {self.runners[0].scratch.parent.name}

    def prepare(self) -> None:
        """Check out and build the side, unless its slot has that very build."""
        restore_originals(self.slot.folder)
        if self.source.commit is None:  # A folder, which may have changed since the last job.
            self._remove(self.slot.entries())
            self._make_folders()
            with records.recording_links(self.environment):
                build_cases(self.runners, {}, self.progress.building)
            return
        done, manifest = self.slot.finished_build()
        if done is None:
            self.rebuild(self._why_empty())
            return
        if changed := self._changed_inputs(done):
            self.rebuild(changed)
            return
        lost = self._restore(manifest)
        if lost and not done.cases_share_files and all(path.partition("/")[0] in self._scratch for path in lost):
            self.progress.say(f"Redoing the benchmarks' builds on {self.environment.name}: a run changed their files")
            self._remove(self._scratch)
            done.cases, done.steps, lost = [], {}, []
        if reason := self._why_outdated(done, lost):
            self._say_why(reason)
            self._build_over(done, manifest)
            return
        self.progress.say(f"{self.environment.name} is ready from an earlier run")
        self._reuse(done, manifest)

    def receive(self, path: Path, package: Package) -> None:
        """Put a build from another machine in the slot."""
        assert self.pool
        name = self.environment.name
        restore_originals(self.slot.folder)
        done, manifest = self.slot.finished_build()
        if done is None or self._restore(manifest):
            self.slot.start_build()
        unpack(path, package, self.slot)
        done, manifest = self.slot.finished_build()
        if done is None or self._restore(manifest):
            self.slot.start_build()
            raise JobError(f"the build of {name} in {path.parent} is not whole. Build it again.")
        if (python := self.environment.venv / "bin" / "python").is_symlink() and not python.exists():
            raise JobError(f"{name} was built with {python.resolve()}. Install that Python on this machine too.")
        for git_dir in (self.slot.folder / one for one in manifest if one.endswith("/.git")):
            if (git_dir / "objects" / "info" / "alternates").exists():
                borrow_objects(git_dir, self.pool)
        self.progress.say(f"{name} is ready from {path.parent}")
        self._reuse(done, manifest)

    def _reuse(self, done: Build, manifest: Manifest) -> None:
        self._make_folders()
        separate_cgo_builds(self.environment, self._git, manifest, digest(done.time))
        self._build_cases(done)

    def rebuild(self, reason: str | None) -> None:
        """Build the side from an empty slot."""
        self._say_why(reason)
        self._build_clean({})

    @cached_property
    def _existing(self) -> ExistingEnvironment | None:
        if not (name := self.environment.recipe.python_from):
            return None
        file = self.settings.location.file
        with file.at("python_from"):
            return ExistingEnvironment.named(name, file.path.absolute().parent, inherited_variables())

    def _fingerprints(self, mentioned: Collection[str]) -> dict[str, str]:
        lent = {"the environment of python_from": self._existing.fingerprint()} if self._existing else {}
        return self.inputs.fingerprints(mentioned) | lent

    def _why_empty(self) -> str | None:
        if self.slot.state.was_started:
            return "the last build in its slot did not finish"
        if other := self.slot.same_commit_elsewhere:
            return _differing(other.inputs, self._fingerprints(other.mentioned))
        return None

    def _changed_inputs(self, done: Build) -> str | None:
        unknown = self.inputs.optional - {*done.searched}
        mentioned = {*done.mentioned, *self.inputs.mentioned(unknown, self._git)}
        if reason := _differing(done.inputs, self._fingerprints(mentioned)):
            return reason
        files = changed_files(done.outside)
        return f"{some_of(files)} changed since the last build" if files else None

    def _why_outdated(self, done: Build, lost: Sequence[str]) -> str | None:
        if done.commit != self.source.commit:
            return "its slot held another commit"
        if lost:
            return f"{some_of([path.partition('/')[2] or path for path in lost])} changed after the last build"
        if done.job == watchdog.own_mark() or not self.inputs.builds:
            return None
        if done.cases_share_files and done.cases != self._cases[: len(done.cases)]:
            return "other benchmarks were built in its checkout"
        return None if 0 <= time.time() - done.time < _LIFETIME else "its last build is over a day old"

    def _say_why(self, reason: str | None) -> None:
        if reason and self.inputs.builds:
            self.progress.say(f"Rebuilding {self.environment.name}: {reason}")

    def _build_over(self, done: Build, manifest: Manifest) -> None:
        """Build with as much of a finished build as is safe to keep. Its inputs were the same."""
        if not self.inputs.builds:
            self._keep_only_checkout()
            self._build()
        elif not self.settings.config.slots.incremental:
            assert self.pool
            commits = (done.commit, self.source.identity)
            self._build_clean(cargo_dependencies(self.slot.folder, manifest, self.pool.git, commits))
        elif fault := self._build_incrementally(manifest):
            self.rebuild(f"the incremental build {fault}")

    def _build_clean(self, kept: Manifest) -> None:
        self.slot.start_build()
        self._restore(kept)
        self._build()

    def _build_incrementally(self, manifest: Manifest) -> str | None:
        """Return what went wrong, if anything did that a clean build may not repeat."""
        self.slot.start_build()
        self._remove([self.environment.caches.name, *self._scratch])
        programs = _remove_built_programs(self.environment, self.runners)
        for path in (self.slot.folder / path for path in manifest if path.endswith(_PYTHON_PROJECT_FILES)):
            if path.is_file():  # uv reuses a package until the ctime of these changes. Make goes by the mtime.
                os.utime(path, ns=(path.stat().st_atime_ns, path.stat().st_mtime_ns))
        try:
            self._build()
        except JobError:
            return "failed"
        if not all(path.exists() for path in programs):
            return "did not remake what the benchmarks run"
        return None

    def _keep_only_checkout(self) -> None:
        self.slot.start_build()
        self._remove(self.slot.entries() - {self.environment.root.name})

    def _build(self) -> None:
        environment, slot = self.environment, self.slot
        self._check_out()
        self._make_folders()
        mentioned, started = self.inputs.mentioned(self.inputs.optional, self._git), time.time()
        inputs = self._fingerprints(mentioned)
        checked_out = scan(slot.folder, [environment.root.name])
        separate_cgo_builds(environment, self._git, checked_out, digest(started))
        has_build = bool(environment.recipe.build or environment.recipe.install)
        if has_build:
            self._run_build()
        manifest = scan(slot.folder, self.slot.entries())
        done = Build(
            commit=self.source.identity,
            inputs=inputs,
            searched=sorted(self.inputs.optional),
            mentioned=sorted(mentioned),
            fetched=fetched_versions(slot.folder, manifest.keys() - checked_out.keys()),
            outside=self._outside_files(),
            time=started,
            job=watchdog.own_mark(),
        )
        slot.finish_build(done, manifest)
        self._build_cases(done)

    def _build_cases(self, done: Build) -> None:
        """Run the benchmarks' own builds. What a failed one wrote is not recorded, so the next job removes it."""
        if set(self._cases) <= set(done.cases):
            return
        before = scan(self.slot.folder, self.slot.entries())
        steps = dict(done.steps)
        with with_ccache(self.environment), records.recording_links(self.environment):
            build_cases(self.runners, steps, self.progress.building)
        manifest = scan(self.slot.folder, self.slot.entries())
        # The files at the top of the slot are abreast's own records.
        written = {path.partition("/")[0] for path, _ in manifest.items() - before.items() if "/" in path}
        shares_files = bool(written - self._scratch - {self.environment.caches.name, records.FOLDER})
        unbuilt = [runner for runner in self.runners if runner.build_failure]
        if shares_files and any(runner.build_failure and runner.build_failure.failed for runner in unbuilt):
            return
        unfinished = tuple(f"{runner.scratch.relative_to(self.slot.folder)}/" for runner in unbuilt)
        built = [runner.case.label for runner in self.runners if runner.case.table.build and not runner.build_failure]
        done.cases, done.steps = list(dict.fromkeys(done.cases + built)), steps
        done.cases_share_files |= shares_files
        done.outside |= self._outside_files()
        self.slot.finish_build(done, {path: one for path, one in manifest.items() if not path.startswith(unfinished)})

    def _check_out(self) -> None:
        assert self.pool
        root, source, builds = self.environment.root, self.source, self.inputs.builds
        self.progress.say(f"Checking out {self.environment.name}")
        try:
            sync(self.pool, root, source.identity, keep_untracked=builds, other_urls=source.other_urls)
        except GitError:
            self._remove([root.name])  # It is damaged, and only a cache.
            sync(self.pool, root, source.identity, keep_untracked=builds, other_urls=source.other_urls)

    def _run_build(self) -> None:
        environment = self.environment
        path, started = self.slot.log, time.monotonic()
        self.progress.building(environment.name, str(path))
        try:
            with closing(LogFile(path)) as log, with_ccache(environment), records.recording_links(environment):
                build(environment, self.settings.build_folder(is_base=environment.is_base), log, self._existing)
        finally:
            if out := self.settings.out:
                write_output(out / "logs" / file_name(environment.name) / "build.txt", path.read_bytes())
        self.progress.say(f"Built {environment.name} in {time.monotonic() - started:.1f} s")

    def _outside_files(self) -> dict[str, str]:
        return outside_files(self.environment.take_build_usages(), self.slot.folder.parent)

    def _make_folders(self) -> None:
        cache_variables(self.environment.caches, self.environment.env)
        for runner in self.runners:
            runner.scratch.mkdir(parents=True, exist_ok=True)

    def _restore(self, manifest: Manifest) -> list[str]:
        """Remove whatever is not as the manifest has it, and return the paths that it has and the slot now lacks."""
        unwanted, lost = differences(manifest, scan(self.slot.folder, self.slot.entries()))
        self._remove(unwanted)
        return lost

    def _remove(self, paths: Iterable[str]) -> None:
        refused = []
        for path in (self.slot.folder / path for path in paths):
            try:
                remove(path)
            except PermissionError:
                refused.append(path)
        # A container often writes its files as root, and then only a container can remove them.
        for start in range(0, len(refused), _PATHS_IN_A_COMMAND) if self.environment.recipe.launcher else ():
            self.environment.root.mkdir(exist_ok=True)
            values = {f"path{n}": str(path) for n, path in enumerate(refused[start : start + _PATHS_IN_A_COMMAND])}
            command = ["rm", "-rf", *(f"{{{name}}}" for name in values)]
            self.environment.run(Invocation(command, PurePosixPath(), values))
        if left := [path for path in refused if os.path.lexists(path)]:
            raise JobError(f"{left[0]} is left from an earlier run, and abreast may not remove it. Remove it as root.")


def _differing(old: dict[str, str], new: dict[str, str]) -> str | None:
    names = [name for name in old | new if old.get(name) != new.get(name)]
    hint = "; ignore_env under [slots] lists variables that change no build" * any(name[0] == "$" for name in names)
    listed = " and ".join(names) if len(names) == 2 else some_of(names)
    return f"{listed} changed since the last build{hint}" if names else None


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
