"""A project's history as the commands see it: its config, its repository, its store and its CI job."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from abreast.ci.providers.detect import job_here
from abreast.config.places import ConfigFile
from abreast.config.reading import config_here
from abreast.config.schema import Config
from abreast.errors import InputError
from abreast.history.graph import Graph, graph_of
from abreast.history.store.branch import BranchStore
from abreast.history.store.documents import Documents
from abreast.history.store.folder import FolderStore
from abreast.history.store.store import open_stores
from abreast.history.store.writer import Keeper, unsent_folder
from abreast.machine.facts import context_here
from abreast.model.job import Origin
from abreast.model.run import Context
from abreast.system.git import Git
from abreast.system.repository import Repository
from abreast.workspace.checkout.deepen import Clone


@dataclass(frozen=True)
class Facts:
    """What the flags say about a run. They come before the run's own facts, and those before the surroundings."""

    commit: str | None = None
    branch: str | None = None
    pull_request: int | None = None
    manual: bool = False
    labels: Mapping[str, str] = field(default_factory=dict)
    link: str | None = None
    time: datetime | None = None


@dataclass
class Archive:
    config: Config
    file: ConfigFile
    store_flag: str | None = None
    testbed_flag: str | None = None
    backup_flags: Sequence[str] = ()
    warnings: list[str] = field(default_factory=list)

    @cached_property
    def project(self) -> Repository | None:
        return Repository.containing(Git(Path.cwd()))

    @cached_property
    def origin(self) -> Origin:
        return job_here().origin()

    @cached_property
    def stores(self) -> list[FolderStore | BranchStore]:
        """The main one, then the backups."""
        table, home = self.config.history, self.file.path.absolute().parent
        main = (table.store, home) if self.store_flag is None else (self.store_flag, Path.cwd())
        backups = [(one, Path.cwd()) for one in self.backup_flags] or [
            (one, home) for one in ([table.backup] if isinstance(table.backup, str) else table.backup)
        ]
        return open_stores([main, *backups], table.store_branch, self.project)

    @cached_property
    def documents(self) -> Documents:
        return Documents(self.stores[0])

    @cached_property
    def keeper(self) -> Keeper:
        store, *backups = self.stores
        # The project's own store is the same one whatever origin's address is today.
        is_own = self.store_flag is None and self.config.history.store is None
        unsent = unsent_folder(self.project.git_dir if self.project else None, "" if is_own else store.where)
        return Keeper(store, backups, unsent, self.warnings)

    def all_warnings(self) -> list[str]:
        return self.warnings + (self.documents.warnings() if "documents" in vars(self) else [])

    @cached_property
    def default_branch(self) -> str | None:
        if self.config.default_branch or self.project is None:
            return self.config.default_branch
        with suppress(InputError):
            return self.project.default_branch()
        return self.project.branch()

    def find(self, revision: str) -> str | None:
        return self.project.find(revision) if self.project else None

    def has_edits(self) -> bool:
        """Result files that lie about untracked change nothing."""
        return bool(self.project and self.project.git("status", "--porcelain", "--untracked-files=no"))

    def tips_of(self, branch: str | None) -> list[str]:
        """The local branch first, then its remote twin."""
        names = [f"refs/heads/{branch}", f"refs/remotes/origin/{branch}", branch] if branch else []
        return list(dict.fromkeys(tip for name in names if (tip := self.find(name))))

    def graph(self, tips: Sequence[str], branch: str | None = None) -> tuple[Graph, list[str]]:
        """With the tips of `branch`."""
        if self.project is None:
            return Graph({}), []
        graph, remote_tip = graph_of(self.project, [*tips, *self.tips_of(branch)], branch)
        if not graph.whole and self.origin.service:
            Clone(self.project, job_here()).complete(*filter(None, [branch]))
            graph, remote_tip = graph_of(self.project, [*tips, *self.tips_of(branch)], branch)
        if not graph.whole:
            self.warnings.append(
                "This clone is shallow, and its older commits could not be fetched, so runs go by their times. "
                "Run `git fetch --unshallow` to order them by commit."
            )
        return graph, [remote_tip] if remote_tip else self.tips_of(branch)

    def commit_named(self, revision: str, *, fetch: bool = False) -> str:
        """A hash that the repository lacks is taken as it is. A CI job's clone is first asked to `fetch` it."""
        if fetch and self.project and self.origin.service:
            Clone(self.project, job_here()).get(revision)
        if commit := self.find(revision):
            return commit
        if re.fullmatch(r"[0-9a-fA-F]{4,64}", revision):
            return revision.lower()
        if self.project:
            return self.project.resolve(revision)
        raise InputError(f"{revision!r} is no commit hash, and there is no repository here to look it up in; give one")

    def testbed(self, own: str | None = None) -> str:
        return self.testbed_flag or own or self.config.testbed or context_here(None).testbed or ""

    def described(self, context: Context, facts: Facts) -> Context:
        """With all that a stored run has, but for its time and whether it passed."""
        revision = facts.commit or context.commit
        commit = self.commit_named(revision) if revision else self.find("HEAD")
        origin = Origin() if facts.branch else self.origin
        pull_request = facts.pull_request or origin.pull_request or (None if facts.branch else context.pull_request)
        is_unmerged = bool(origin.target_branch) and not pull_request
        return replace(
            context,
            commit=commit,
            testbed=self.testbed(context.testbed),
            time=in_utc(facts.time or context.time),
            machine=context.machine or context_here(None).machine,
            branch=facts.branch
            or context.branch
            or origin.branch
            or (None if pull_request else self._branch_of(commit)),
            pull_request=pull_request,
            manual=not pull_request and (facts.manual or context.manual or is_unmerged),
            link=facts.link or context.link or self.origin.link,
            labels={**self.config.history.labels, **context.labels, **facts.labels},
        )

    def _branch_of(self, commit: str | None) -> str | None:
        if self.project is None or commit is None:
            return None
        current = self.project.branch()
        if current and commit == self.find("HEAD"):
            return current
        for branch in (self.default_branch, current):
            if any(
                self.project.git.maybe("merge-base", "--is-ancestor", commit, tip) == "" for tip in self.tips_of(branch)
            ):
                return branch
        return None


def open_archive(
    config: Path | None = None, store: str | None = None, testbed: str | None = None, backups: Sequence[str] = ()
) -> Archive:
    return Archive(*config_here(config), store, testbed, backups)


def in_utc(time: datetime | str | None) -> str | None:
    if time is None:
        return None
    try:
        moment = datetime.fromisoformat(time) if isinstance(time, str) else time
        return (moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)).isoformat()
    except (ValueError, OverflowError):
        raise InputError(f"the run's time, {time!r}, is not like 2026-01-31T06:00:00Z; give one with --time") from None
