"""From stored runs to a timeline. Runs are read one at a time, and only their headline figures are kept."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import msgspec
import numpy as np

from abreast.history.store.documents import Documents
from abreast.history.store.layout import Entry
from abreast.model.patterns import matches
from abreast.model.run import ANY_METRIC, SCHEMA, Context, Outcome, label
from abreast.model.timeline import Timeline, Trace
from abreast.model.units import Better

_FACTS_THAT_MATTER = ("cpu", "gpu", "arch", "cores", "caches", "os", "kernel", "driver")

_Params = tuple[tuple[str, str], ...]


class _Figure(msgspec.Struct, gc=False):
    """A series without its samples."""

    name: str
    params: dict[str, str] = {}
    metric: str = "time"
    unit: str = ""
    better: Better | None = None
    outcome: Outcome = Outcome.OK
    value: float | None = None
    reason: str | None = None
    secondary: bool = False
    benchmark: str | None = None


class _Figures(msgspec.Struct):
    context: Context
    series: list[_Figure]
    schema: int = SCHEMA
    failing: list[int] | None = None


def timeline_of(
    documents: Documents, entries: Sequence[Entry], renamed: Mapping[str, str]
) -> tuple[Timeline, list[Entry]]:
    """With the entries that could be read."""
    by_name = {entry.name: entry for entry in entries}
    traces: dict[tuple[str, _Params, str, str], Trace] = {}
    misses: list[tuple[int, _Figure, bool]] = []
    contexts, read = [], []
    for place, (name, run) in enumerate(documents.each(list(by_name), _Figures)):
        contexts.append(run.context)
        read.append(by_name[name])
        failing = set(run.failing or ())
        failed_whole = run.failing is None and run.context.passed is False
        for index, figure in enumerate(run.series):
            figure.name = new_name(figure.name, renamed)
            is_red = failed_whole or index in failing
            if figure.value is None or figure.outcome != Outcome.OK:
                misses.append((place, figure, is_red))
                continue
            key = (figure.name, tuple(sorted(figure.params.items())), figure.metric, figure.unit)
            trace = traces.get(key) or traces.setdefault(key, _blank(figure, len(entries)))
            trace.values[place] = figure.value
            trace.better, trace.secondary = figure.better or trace.better, figure.secondary
            trace.benchmark = figure.benchmark or trace.benchmark
            if is_red:
                trace.red.add(place)
    every = _with_misses(list(traces.values()), misses, len(entries))
    for trace in every:
        trace.values = trace.values[: len(read)]
    _name_apart(every)
    changes = {place: found for place, pair in enumerate(pairwise(contexts), 1) if (found := differences(*pair))}
    return Timeline(entries[0].testbed if entries else "", contexts, every, changes), read


def new_name(name: str, renamed: Mapping[str, str]) -> str:
    for _ in renamed:  # It may have been renamed more than once.
        if name not in renamed:
            break
        name = renamed[name]
    return name


def differences(old: Context, new: Context) -> list[str]:
    facts = [fact for fact in _FACTS_THAT_MATTER if fact in old.machine and fact in new.machine and not new.anchor]
    pairs = [(fact, old.machine[fact], new.machine[fact]) for fact in facts]
    pairs += [(key, old.labels.get(key, "none"), new.labels.get(key, "none")) for key in old.labels | new.labels]
    pairs.append(("anchor", (old.anchor or "none")[:12], (new.anchor or "none")[:12]))
    return [f"{what} {before} to {after}" for what, before, after in pairs if before != after]


def _blank(figure: _Figure, runs: int) -> Trace:
    own = (figure.name, figure.params, figure.metric, figure.unit, figure.better, figure.secondary, figure.benchmark)
    return Trace(*own, np.full(runs, np.nan))


def _with_misses(traces: list[Trace], misses: Sequence[tuple[int, _Figure, bool]], runs: int) -> list[Trace]:
    """A case that failed before it named its metrics stands for all that it has in other runs."""
    by_case, by_benchmark = defaultdict(list), defaultdict(list)
    for trace in traces:
        by_case[trace.key[:2]].append(trace)
        by_benchmark[trace.benchmark].append(trace)
    for place, figure, is_red in misses:
        own = by_case[figure.name, tuple(sorted(figure.params.items()))]
        meant = [trace for trace in own if figure.metric in (trace.metric, ANY_METRIC)]
        if figure.metric == ANY_METRIC and figure.benchmark == label(figure.name, figure.params):
            meant = meant or _around(by_benchmark[figure.benchmark], place)
        if not meant:
            meant = [_blank(figure, runs)]
            own += meant
            traces += meant
        for trace in meant:
            if figure.outcome != Outcome.SKIPPED:
                trace.failures[place] = figure.reason or str(figure.outcome)
            if is_red:
                trace.red.add(place)
    return traces


def _around(traces: Sequence[Trace], place: int) -> list[Trace]:
    """Those that the benchmark gave in its last run with figures before that one, or else all."""
    last = [int(np.flatnonzero(~np.isnan(trace.values[:place])).max(initial=-1)) for trace in traces]
    newest = max(last, default=-1)
    return [trace for trace, own in zip(traces, last, strict=True) if own == newest]


def _name_apart(traces: Sequence[Trace]) -> None:
    """Where a metric has changed its unit, the latest keeps the name."""
    taken = set()
    for trace in sorted(traces, key=lambda trace: -np.flatnonzero(~np.isnan(trace.values)).max(initial=-1)):
        if trace.key in taken:
            trace.metric += f" in {trace.unit or 'no unit'}"
        taken.add(trace.key)


class Accepted(NamedTuple):
    match: str
    metric: str
    reason: str
    start: int  # The first run with the accepted level; past the last, if no stored run has it yet.

    def covers(self, series: Trace) -> bool:
        return matches(self.metric, series.metric) and matches(self.match, series.name, series.label)


def mark_acceptances(timeline: Timeline, accepted: Sequence[Accepted]) -> None:
    for trace in timeline.traces:
        trace.acceptances = {one.start: one.reason for one in accepted if one.covers(trace)}
