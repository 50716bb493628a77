"""The commits between two others."""

from abreast.bisect.result import Commit
from abreast.system.repository import Repository

MOST_LISTED = 100


class CommitRange:
    def __init__(self, repository: Repository) -> None:
        self._git = repository.git

    def fork(self, one: str, other: str) -> str | None:
        return self._git.maybe("merge-base", one, other)

    def line(self, good: str, bad: str) -> list[str]:
        """From `good` to `bad`, through first parents wherever they lead there."""
        listed = self._git("rev-list", "--parents", "--ancestry-path", f"{good}..{bad}", "--")
        parents = {commit: rest for commit, *rest in map(str.split, listed.splitlines())}
        line = [bad]
        while line[-1] != good:
            line.append(next(parent for parent in parents[line[-1]] if parent == good or parent in parents))
        return line[::-1]

    def branches(self, parent: str, commit: str) -> list[tuple[str | None, str]]:
        tips = self._git("rev-list", "--parents", "-1", commit, "--").split()[1:]
        return [(fork, tip) for tip in tips if tip != parent and (fork := self.fork(parent, tip)) != tip]

    def between(self, good: str, bad: str) -> tuple[int, list[Commit]]:
        """How many there are, and each of them, oldest first; or the first and the last, if there are many."""
        hashes = self._git("rev-list", "--topo-order", "--reverse", f"{good}..{bad}", "--").split()
        wanted = hashes if len(hashes) <= MOST_LISTED else [hashes[0], hashes[-1]]
        options = ("-z", "--no-walk=unsorted", "--no-show-signature", "--format=%H%n%as%n%an%n%s")
        entries = self._git.entries("log", *options, *wanted, "--")
        facts = (entry.encode(errors="replace").decode().split("\n", 3) for entry in entries)
        return len(hashes), [Commit(commit=c, date=date, author=by, subject=text[:200]) for c, date, by, text in facts]
