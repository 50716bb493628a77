"""Which stored runs belong to a sequence of commits, and in what order."""

import heapq
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from abreast.history.archive import Archive
from abreast.history.graph import Graph, commits_in
from abreast.history.store.documents import Acceptance
from abreast.history.store.layout import RunEntry, stamp_of
from abreast.history.timelines import AcceptedLevel, new_name
from abreast.model.timeline import AcceptedSize
from abreast.system.repository import Repository

# Judgements.
_LONGEST_TEMPORARY = 10  # Up to this many consecutive runs with other labels count as a temporary change.
_RUNS_FOR_USUAL_LABELS = 5


@dataclass(frozen=True)
class Lineage:
    """The commits whose runs count. Outside a repository the graph is empty, and runs are ordered by time."""

    project: Repository | None
    graph: Graph
    commits: Sequence[str]  # Newest first.
    branch: str | None

    def order(self, entries: Sequence[RunEntry]) -> list[RunEntry]:
        """Return the runs that count, oldest first. One whose commit the repository never had is placed by time."""
        age = {commit: place for place, commit in enumerate(self.commits)}
        placed, others = [], []
        for entry in entries:
            if (commit := self.graph.find(entry.commit)) is None:
                others.append(entry)
            elif commit in age:
                placed.append((-age[commit], entry.stamp, entry))
        if self.graph.parents and self.graph.is_complete:
            others = [entry for entry in others if entry.loose]
            hashes = (entry.commit for entry in others if entry.commit)
            elsewhere = commits_in(self.project, hashes) if self.project else {}
            others = [entry for entry in others if entry.commit not in elsewhere]
        others = by_time([entry for entry in others if self.branch is None or entry.ref in (self.branch, None)])
        return list(heapq.merge([entry for *_, entry in sorted(placed)], others, key=lambda entry: entry.stamp))

    def accepted_levels(
        self, archive: Archive, testbed: str | None, entries: Sequence[RunEntry], head: str | None = None
    ) -> list[AcceptedLevel]:
        renamed = archive.config.history.renamed
        return [
            AcceptedLevel(new_name(one.match, renamed), one.metric, one.reason, start, size)
            for one in archive.documents.acceptances()
            if one.testbed in (None, testbed) and (start := self._start_of(one, entries, head)) is not None
            for size in [self._size_of(one, entries, start, head)]
        ]

    def _size_of(
        self, acceptance: Acceptance, entries: Sequence[RunEntry], start: int, head: str | None
    ) -> AcceptedSize:
        stamp, commit = stamp_of(datetime.fromisoformat(acceptance.time)), self.graph.find(acceptance.commit)

        def is_accepted_code(other: str | None) -> bool:
            other = self.graph.find(other) or other
            merged = self.graph.parents.get(other or "", [])[1:]
            return other is not None and (other in (commit, acceptance.commit) or merged == [commit])

        names = (commit, acceptance.commit)
        end = start + any(entry.commit in names and entry.stamp <= stamp for entry in entries[start : start + 1])
        while end < len(entries) and _latest_stamp(entries[end]) <= stamp:
            end += 1
        end += end == start < len(entries) and is_accepted_code(entries[start].commit)
        return AcceptedSize(commit or acceptance.commit, acceptance.up_to, end, is_accepted_code(head))

    def _start_of(self, acceptance: Acceptance, entries: Sequence[RunEntry], head: str | None) -> int | None:
        """Return the index of the first accepted run: `len(entries)` if that is `head`, or None if there is none."""
        stamp = stamp_of(datetime.fromisoformat(acceptance.time))
        commit = self.graph.find(acceptance.commit)
        # Earlier runs of that very commit may be from before a change in the machine.
        names = (commit, acceptance.commit)
        if own := [place for place, entry in enumerate(entries) if entry.commit in names and entry.stamp <= stamp]:
            return own[-1]
        if commit:
            since = self.graph.descendants(commit)
            later = (place for place, entry in enumerate(entries) if self.graph.find(entry.commit) in since)
            return next(later, len(entries) if head in since else None)
        if self.graph.parents and self.graph.is_complete and acceptance.commit:
            return None
        return next((place for place, entry in enumerate(entries) if entry.stamp >= stamp), len(entries))


def _latest_stamp(entry: RunEntry) -> str:
    """Return the latest time that a run can have, since many give theirs in whole seconds."""
    return re.sub("0{6}$", "9" * 6, entry.stamp)


def by_time(entries: Sequence[RunEntry]) -> list[RunEntry]:
    return sorted(entries, key=lambda entry: entry.stamp)


def without_temporary_labels(entries: Sequence[RunEntry], labels: str) -> list[RunEntry]:
    """Leave out runs whose labels differed only temporarily. A lasting change, such as an upgrade, drops no run."""
    kept = []
    for end in range(len(entries), 0, -1):
        before = [entry.labels for entry in reversed(entries[max(0, end - _LONGEST_TEMPORARY) : end])]
        if labels not in before:
            labels = Counter(before[:_RUNS_FOR_USUAL_LABELS]).most_common(1)[0][0]
        if before[0] == labels:
            kept.append(entries[end - 1])
    return kept[::-1]
