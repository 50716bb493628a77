"""Querying git for the commits between two others."""

from abreast.bisect.result import Commit
from abreast.system.repository import Repository

_MOST_LISTED = 100  # A judgement.


class CommitRange:
    def __init__(self, repository: Repository) -> None:
        self._git = repository.git

    def fork(self, one: str, other: str) -> str | None:
        return self._git.maybe("merge-base", one, other)

    def path(self, good: str, bad: str) -> list[str]:
        """Return the commits from `good` to `bad`, following first parents wherever they lead to `good`."""
        listed = self._git("rev-list", "--parents", "--ancestry-path", f"{good}..{bad}", "--")
        parents = {commit: rest for commit, *rest in map(str.split, listed.splitlines())}
        path = [bad]
        while path[-1] != good:
            path.append(next(parent for parent in parents[path[-1]] if parent == good or parent in parents))
        return path[::-1]

    def branches(self, parent: str, commit: str) -> list[tuple[str | None, str]]:
        tips = self._git("rev-list", "--parents", "-1", commit, "--").split()[1:]
        return [(fork, tip) for tip in tips if tip != parent and (fork := self.fork(parent, tip)) != tip]

    def between(self, good: str, bad: str) -> tuple[int, list[Commit]]:
        """Return the number of commits, and the commits oldest first. Of very many, only the first and the last."""
        hashes = self._git("rev-list", "--topo-order", "--reverse", f"{good}..{bad}", "--").split()
        wanted = hashes if len(hashes) <= _MOST_LISTED else [hashes[0], hashes[-1]]
        options = ("-z", "--no-walk=unsorted", "--no-show-signature", "--format=%H%n%as%n%an%n%s")
        entries = self._git.entries("log", *options, *wanted, "--")
        fields = (entry.encode(errors="replace").decode().split("\n", 3) for entry in entries)
        return len(hashes), [Commit(commit=c, date=date, author=by, subject=text[:200]) for c, date, by, text in fields]
