"""Which stored runs lie on a line of commits, and in what order."""

import heapq
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from abreast.history.graph import Graph, commits_in
from abreast.history.store.documents import Acceptance
from abreast.history.store.layout import Entry, stamp_of
from abreast.system.repository import Repository

_LONGEST_EXCURSION = 10
_RUNS_THAT_SET_THE_LABELS = 5


@dataclass(frozen=True)
class Lineage:
    """Outside a repository the graph is empty, and runs go by their times."""

    project: Repository | None
    graph: Graph
    commits: Sequence[str]  # Those whose runs count, newest first.
    branch: str | None

    def order(self, entries: Sequence[Entry]) -> list[Entry]:
        """Oldest first. A run whose commit the repository never had goes by its time."""
        age = {commit: place for place, commit in enumerate(self.commits)}
        placed, others = [], []
        for entry in entries:
            if (commit := self.graph.find(entry.commit)) is None:
                others.append(entry)
            elif commit in age:
                placed.append((-age[commit], entry.stamp, entry))
        if self.graph.parents and self.graph.whole:
            others = [entry for entry in others if entry.loose]
        if self.project and self.graph.parents and self.graph.whole:
            elsewhere = commits_in(self.project, (entry.commit for entry in others if entry.commit))
            others = [entry for entry in others if entry.commit not in elsewhere]
        others = by_time([entry for entry in others if self.branch is None or entry.line in (self.branch, None)])
        return list(heapq.merge([entry for *_, entry in sorted(placed)], others, key=lambda entry: entry.stamp))

    def start_of(self, acceptance: Acceptance, entries: Sequence[Entry], head: str | None = None) -> int | None:
        """The first of the runs that have the accepted level: `len(entries)` if only `head` has, None if none has."""
        stamp = stamp_of(datetime.fromisoformat(acceptance.time))
        commit = self.graph.find(acceptance.commit)
        # Earlier runs of that very commit may be from before a change in the machine.
        own = [
            place
            for place, entry in enumerate(entries)
            if entry.commit in (commit, acceptance.commit) and entry.stamp <= stamp
        ]
        if own:
            return own[-1]
        if commit:
            since = self.graph.descendants(commit)
            later = (place for place, entry in enumerate(entries) if self.graph.find(entry.commit) in since)
            return next(later, len(entries) if head in since else None)
        if self.graph.parents and self.graph.whole and acceptance.commit:
            return None
        return next((place for place, entry in enumerate(entries) if entry.stamp >= stamp), len(entries))


def by_time(entries: Sequence[Entry]) -> list[Entry]:
    return sorted(entries, key=lambda entry: entry.stamp)


def without_excursions(entries: Sequence[Entry], labels: str) -> list[Entry]:
    """Leaves out the odd run with other labels. A lasting change of labels, such as an upgrade, breaks nothing."""
    kept = []
    for end in range(len(entries), 0, -1):
        before = [entry.labels for entry in reversed(entries[max(0, end - _LONGEST_EXCURSION) : end])]
        if labels not in before:
            labels = Counter(before[:_RUNS_THAT_SET_THE_LABELS]).most_common(1)[0][0]
        if before[0] == labels:
            kept.append(entries[end - 1])
    return kept[::-1]
