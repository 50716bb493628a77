"""The project's commit graph, which is what orders runs."""

from collections.abc import Iterable, Sequence
from itertools import takewhile

from abreast.history.store.remote import Remote, fetch, host_of
from abreast.history.store.store import address_of, own_remote
from abreast.system.git import Git
from abreast.system.repository import Repository


class Graph:
    def __init__(self, parents: dict[str, list[str]], *, whole: bool = True) -> None:
        self.parents = parents  # Children come before their parents.
        self.whole = whole
        self._by_prefix: dict[int, dict[str, str]] = {}

    def find(self, commit: str | None) -> str | None:
        """Imported runs may have only the start of a hash."""
        if commit is None or commit in self.parents:
            return commit
        if len(commit) not in self._by_prefix:
            self._by_prefix[len(commit)] = {full[: len(commit)]: full for full in self.parents}
        return self._by_prefix[len(commit)].get(commit)

    def ancestors(self, *tips: str) -> list[str]:
        """Newest first, and the tips are among them."""
        wanted, found = set(tips), []
        for commit, parents in self.parents.items():
            if commit in wanted:
                found.append(commit)
                wanted.update(parents)
        return found

    def descendants(self, commit: str) -> set[str]:
        """It is among them."""
        found = {commit}
        for later in reversed(list(takewhile(lambda other: other != commit, self.parents))):
            if not found.isdisjoint(self.parents[later]):
                found.add(later)
        return found

    def distance(self, newer: str, older: str) -> int:
        """In commits along first parents, as a branch's own log counts them."""
        later, steps = self.descendants(older) - {older}, 0
        while newer in later:
            parents = self.parents[newer]
            newer, steps = next((one for one in parents if one in later or one == older), older), steps + 1
        return steps


def graph_of(project: Repository, tips: Sequence[str], branch: str | None = None) -> tuple[Graph, str | None]:
    """With a shallow clone's missing commits, and where `branch` is at on the remote, if that had to be asked."""
    parents = _parents(project.git, tips)
    if not project.is_shallow:
        return Graph(parents), None
    for commit in set((project.git_dir / "shallow").read_text().split()) & parents.keys():
        header = project.git("cat-file", "commit", commit).partition("\n\n")[0]
        parents[commit] = [line.split()[1] for line in header.split("\n") if line.startswith("parent ")]
    lacking = sorted({parent for own in parents.values() for parent in own} - parents.keys())
    if not lacking or (name := own_remote(project)) is None:
        return Graph(parents, whole=not lacking), None
    url = address_of(name, project)
    with Remote(url, project, "commit graph", token_host=host_of(url)).mirror() as git:
        has_branch = branch and not fetch(git, [f"+refs/heads/{branch}:refs/heads/target"], "--filter=tree:0").code
        tip = git("rev-parse", "refs/heads/target") if has_branch else None
        older = _parents(git, [tip] if tip else [])
        if rest := [commit for commit in lacking if commit not in older]:
            if fetch(git, rest, "--filter=tree:0").code:
                return Graph(parents, whole=False), None
            older = _parents(git, [*rest, *([tip] if tip else [])])
    return Graph({commit: own for commit, own in parents.items() if commit not in older} | older), tip


def commits_in(project: Repository, hashes: Iterable[str]) -> dict[str, str]:
    """The whole hash for each that the repository has."""
    if not (asked := sorted(set(hashes))):
        return {}
    git = project.git.using(GIT_NO_LAZY_FETCH="1")
    lines = git.attempt("cat-file", "--batch-check", stdin="".join(f"{one}\n" for one in asked)).text.split("\n")
    return {one: line.split()[0] for one, line in zip(asked, lines, strict=False) if " commit " in line}


def _parents(git: Git, tips: Sequence[str]) -> dict[str, list[str]]:
    listed = git("rev-list", "--parents", "--date-order", *tips, "--") if tips else ""
    return {commit: parents for commit, *parents in map(str.split, listed.splitlines())}
