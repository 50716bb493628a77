"""The stored runs as timelines, with their steps: what `history`, `site` and `bisect` start from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from abreast.config.flags import Query
from abreast.config.settings import policy_of
from abreast.errors import InputError
from abreast.history.archive import Archive
from abreast.history.lineage import Lineage, by_time
from abreast.history.store.documents import StoredRun
from abreast.history.store.layout import BRANCH_RUNS, MANUAL_RUNS, PULL_REQUEST_RUNS, RunEntry, imported_count, stamp_of
from abreast.history.store.store import commit_url_prefix
from abreast.history.timelines import differences, mark_acceptances
from abreast.model.numbers import counted
from abreast.model.patterns import matches
from abreast.model.run import Run, Series
from abreast.model.timeline import StoredStep, Timeline, Trace
from abreast.stats.changepoints import change_points
from abreast.stats.ratios import ROUNDING
from abreast.stats.scale import noise_of
from abreast.verdict.policy import Policy

_SMALLEST_STEP = 0.01  # The smallest that the detector was scored on.


def is_wanted(series: Series | Trace, query: Query) -> bool:
    return not query.patterns or any(matches(pattern, series.name, series.label) for pattern in query.patterns)


@dataclass(frozen=True)
class Selection:
    archive: Archive
    query: Query
    lineage: Lineage
    entries: list[RunEntry]  # Oldest first.

    def _by_testbed(self) -> list[list[RunEntry]]:
        testbeds = sorted({entry.testbed for entry in self.entries})
        return [[entry for entry in self.entries if entry.testbed == testbed] for testbed in testbeds]

    def latest(self, count: int) -> "Selection":
        """Return the selection of the last `count` runs on each testbed."""
        kept = {entry for entries in self._by_testbed() for entry in entries[-count:]}
        return replace(self, entries=[entry for entry in self.entries if entry in kept])

    def timelines(self) -> list[Timeline]:
        return [timeline for timeline in map(self._timeline, self._by_testbed()) if timeline.traces]

    def runs(self) -> Iterator[Run]:
        """Yield the runs with their samples, one at a time."""
        for _, run in self.archive.documents.each([entry.name for entry in self.entries], StoredRun):
            renamed = self.archive.renamed(run)
            if series := [one for one in renamed.series if is_wanted(one, self.query)]:
                yield Run(context=run.context, series=series, warnings=run.warnings, problems=run.problems)

    def empty_message(self) -> str:
        stored, where = self.archive.documents.entries, self.archive.stores[0].where
        if not stored:
            return f"No run is stored in {where}. Add one with `abreast record`, or name another store with --store."
        if self.entries:
            return f"No series matches {', '.join(self.query.patterns) or 'in the runs that can be read'}."
        testbeds = ", ".join(sorted({entry.testbed for entry in stored})[:10])
        return f"No run in {where} is among those asked for. It has {counted(len(stored), 'run')}, of {testbeds}."

    def _timeline(self, entries: Sequence[RunEntry]) -> Timeline:
        archive = self.archive
        timeline, read = archive.timeline(entries)
        timeline.traces = [trace for trace in timeline.traces if is_wanted(trace, self.query)]
        timeline.commit_url = commit_url_prefix(archive.repository) if archive.repository else None
        timeline.imported = imported_count(read)
        accepted = self.lineage.accepted_levels(archive, timeline.testbed, read)
        accepted = [one for one in accepted if one.start < len(read) and (one.start or not self.query.since)]
        policy = policy_of(archive.config, archive.project.file)
        mark_acceptances(timeline, accepted)
        for trace in timeline.traces:
            _find_steps(trace, timeline, policy, self.query.smallest_step)
        return timeline


def select_runs(archive: Archive, query: Query) -> Selection:
    if query.since and query.until and query.since > query.until:
        raise InputError("--since is later than --until; swap them")
    kind = PULL_REQUEST_RUNS if query.pull_request else MANUAL_RUNS if query.manual else BRANCH_RUNS
    first, last = (time and stamp_of(time) for time in (query.since, query.until))
    stored = [
        entry
        for entry in archive.documents.entries
        if (query.all_runs or entry.kind == kind)
        and (not query.pull_request or (entry.kind, entry.ref) == (kind, str(query.pull_request)))
        and archive.flags.testbed in (None, entry.testbed)
        and (first or "") <= entry.stamp <= (last or "~")
    ]
    lineage = _lineage(archive, query.branch)
    if query.all_runs or kind != BRANCH_RUNS:
        return Selection(archive, query, lineage, by_time(stored))
    # In a clone of another project no run is in the graph, so fall back on their times.
    entries = lineage.order(stored) or by_time([one for one in stored if query.branch in (None, one.ref)])
    if (others := len(stored) - len(entries)) and not query.branch:
        archive.warn(
            "left-out",
            f"Left out: {counted(others, 'run')} of commits that are on other branches, were force-pushed away, or "
            "are yet to be fetched. --all-runs lists them.",
        )
    return Selection(archive, query, lineage, entries)


def _lineage(archive: Archive, branch: str | None) -> Lineage:
    own = [head] if not branch and (head := archive.find("HEAD")) else []
    graph, tips = archive.graph(own, branch or archive.default_branch)
    # The remote's commits count, unless this clone has rewritten them.
    tips = tips[:1] + [tip for tip in tips[1:] if tips[0] in graph.ancestors(tip)]
    return Lineage(archive.repository, graph, graph.ancestors(*own, *tips), branch)


def _find_steps(trace: Trace, timeline: Timeline, policy: Policy, smallest: float | None) -> None:
    terms = policy.terms(trace.series_at(0), trace.benchmark)
    trace.better, trace.threshold = terms.better, terms.threshold
    places = np.flatnonzero(~np.isnan(trace.values))
    if len(known := trace.values[places]) and known.min() > 0:
        trace.noise = noise_of(np.log(known))
    least = ROUNDING * (min(terms.threshold, _SMALLEST_STEP) if smallest is None else smallest)
    steps = [step for step in change_points(trace.values) if step.change is None or abs(step.change) >= least]
    for step, end in zip(steps, [*(step.index for step in steps[1:]), len(trace.values)], strict=False):
        previous = int(places[np.searchsorted(places, step.index) - 1])
        is_worse = None if terms.better is None else terms.worse * (step.after - step.before) > 0
        reasons = [reason for start, reason in sorted(trace.acceptances.items()) if previous < start < end]
        trace.steps.append(
            StoredStep(
                index=step.index,
                before=step.before,
                after=step.after,
                change=step.change,
                previous=previous,
                worse=is_worse,
                coincides=differences(timeline.runs[previous], timeline.runs[step.index]),
                accepted=reasons[0] if reasons and is_worse is not False else None,
            )
        )
