"""The project's commit graph, by which runs are ordered."""

from collections.abc import Iterable, Sequence
from itertools import takewhile

from abreast.history.store.remote import Remote, fetch, host_of
from abreast.history.store.store import address_of, own_remote
from abreast.system.git import Git
from abreast.system.repository import Repository


class Graph:
    def __init__(self, parents: dict[str, list[str]], *, is_complete: bool = True) -> None:
        self.parents = parents  # Children come before their parents.
        self.is_complete = is_complete
        self._by_prefix: dict[int, dict[str, str]] = {}

    def find(self, commit: str | None) -> str | None:
        """Return the full hash, if the commit is in the graph. Imported runs may have abbreviated hashes."""
        if commit is None or commit in self.parents:
            return commit
        if len(commit) not in self._by_prefix:
            self._by_prefix[len(commit)] = {full[: len(commit)]: full for full in self.parents}
        return self._by_prefix[len(commit)].get(commit)

    def ancestors(self, *tips: str) -> list[str]:
        """Return the tips and their ancestors, newest first."""
        wanted, found = set(tips), []
        for commit, parents in self.parents.items():
            if commit in wanted:
                found.append(commit)
                wanted.update(parents)
        return found

    def descendants(self, commit: str) -> set[str]:
        """Return the commit and its descendants."""
        found = {commit}
        for later in reversed(list(takewhile(lambda other: other != commit, self.parents))):
            if not found.isdisjoint(self.parents[later]):
                found.add(later)
        return found

    def distance(self, newer: str, older: str) -> int:
        """Count the commits along first parents, as a branch's own log does."""
        later, steps = self.descendants(older) - {older}, 0
        while newer in later:
            parents = self.parents[newer]
            newer, steps = next((one for one in parents if one in later or one == older), older), steps + 1
        return steps


def graph_of(project: Repository, tips: Sequence[str], branch: str | None = None) -> tuple[Graph, str | None]:
    """Return the graph, fetching what a shallow clone lacks, and the remote's tip of `branch` if it was fetched."""
    parents = _parents(project.git, tips)
    if not project.is_shallow:
        return Graph(parents), None
    for commit in set((project.git_dir / "shallow").read_text().split()) & parents.keys():
        header = project.git("cat-file", "commit", commit).partition("\n\n")[0]
        parents[commit] = [line.split()[1] for line in header.split("\n") if line.startswith("parent ")]
    missing = sorted({parent for own in parents.values() for parent in own} - parents.keys())
    if not missing or (name := own_remote(project)) is None:
        return Graph(parents, is_complete=not missing), None
    url = address_of(name, project)
    with Remote(url, project, "commit graph", token_host=host_of(url)).mirror() as git:
        has_branch = branch and not fetch(git, [f"+refs/heads/{branch}:refs/heads/target"], "--filter=tree:0").code
        tip = git("rev-parse", "refs/heads/target") if has_branch else None
        older = _parents(git, [tip] if tip else [])
        if rest := [commit for commit in missing if commit not in older]:
            if fetch(git, rest, "--filter=tree:0").code:
                return Graph(parents, is_complete=False), None
            older = _parents(git, [*rest, *([tip] if tip else [])])
    return Graph({commit: own for commit, own in parents.items() if commit not in older} | older), tip


def commits_in(project: Repository, hashes: Iterable[str]) -> dict[str, str]:
    """Return the full hash of each of these commits that the repository has."""
    if not (asked := sorted(set(hashes))):
        return {}
    git = project.git.using(GIT_NO_LAZY_FETCH="1")
    lines = git.attempt("cat-file", "--batch-check", stdin="".join(f"{one}\n" for one in asked)).text.split("\n")
    return {one: line.split()[0] for one, line in zip(asked, lines, strict=False) if " commit " in line}


def _parents(git: Git, tips: Sequence[str]) -> dict[str, list[str]]:
    listed = git("rev-list", "--parents", "--date-order", *tips, "--") if tips else ""
    return {commit: parents for commit, *parents in map(str.split, listed.splitlines())}
