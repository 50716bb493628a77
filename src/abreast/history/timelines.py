"""Building a timeline from stored runs. They are read one at a time, and their samples are not kept."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import msgspec
import numpy as np

from abreast.history.store.documents import Documents
from abreast.history.store.layout import RunEntry
from abreast.model.patterns import matches
from abreast.model.run import ANY_METRIC, SCHEMA, Context, Outcome, label
from abreast.model.timeline import AcceptedSize, Timeline, Trace
from abreast.model.units import Better

_COMPARED_FACTS = ("cpu", "gpu", "arch", "cores", "caches", "os", "kernel", "driver")

_Params = tuple[tuple[str, str], ...]


class _SlimSeries(msgspec.Struct, gc=False):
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


class _SlimRun(msgspec.Struct):
    context: Context
    series: list[_SlimSeries]
    schema: int = SCHEMA
    failing: list[int] | None = None
    gate_passed: bool | None = None


def timeline_of(
    documents: Documents, entries: Sequence[RunEntry], renamed: Mapping[str, str]
) -> tuple[Timeline, list[RunEntry]]:
    """Return the timeline of these runs, and the entries that could be read."""
    by_name = {entry.name: entry for entry in entries}
    traces: dict[tuple[str, _Params, str, str], Trace] = {}
    missing: list[tuple[int, _SlimSeries, bool]] = []
    contexts, read, gate_passed = [], [], {}
    for place, (name, run) in enumerate(documents.each(list(by_name), _SlimRun)):
        contexts.append(run.context)
        read.append(by_name[name])
        if run.gate_passed is not None:
            gate_passed[place] = run.gate_passed
        failing = set(run.failing or ())
        failed_whole = run.failing is None and run.context.passed is False
        for index, series in enumerate(run.series):
            series.name = new_name(series.name, renamed)
            failed_gate = failed_whole or index in failing
            if series.value is None or series.outcome != Outcome.OK:
                missing.append((place, series, failed_gate))
                continue
            key = (series.name, tuple(sorted(series.params.items())), series.metric, series.unit)
            trace = traces.get(key) or traces.setdefault(key, _blank(series, len(entries)))
            trace.values[place] = series.value
            trace.better, trace.secondary = series.better or trace.better, series.secondary
            trace.benchmark = series.benchmark or trace.benchmark
            if failed_gate:
                trace.failed_gate.add(place)
    every = _with_missing(list(traces.values()), missing, len(entries))
    for trace in every:
        trace.values = trace.values[: len(read)]
    _disambiguate_units(every)
    changes = {place: found for place, pair in enumerate(pairwise(contexts), 1) if (found := differences(*pair))}
    return Timeline(entries[0].testbed if entries else "", contexts, every, changes, gate_passed=gate_passed), read


def new_name(name: str, renamed: Mapping[str, str]) -> str:
    for _ in renamed:  # It may have been renamed more than once.
        if name not in renamed:
            break
        name = renamed[name]
    return name


def differences(old: Context, new: Context) -> list[str]:
    """Describe each machine fact, label or anchor that differs."""
    facts = [fact for fact in _COMPARED_FACTS if fact in old.machine and fact in new.machine and not new.anchor]
    pairs = [(fact, old.machine[fact], new.machine[fact]) for fact in facts]
    pairs += [(key, old.labels.get(key, "none"), new.labels.get(key, "none")) for key in old.labels | new.labels]
    pairs.append(("anchor", (old.anchor or "none")[:12], (new.anchor or "none")[:12]))
    return [f"{what} {before} to {after}" for what, before, after in pairs if before != after]


def _blank(series: _SlimSeries, runs: int) -> Trace:
    own = (series.name, series.params, series.metric, series.unit, series.better, series.secondary, series.benchmark)
    return Trace(*own, np.full(runs, np.nan))


def _with_missing(traces: list[Trace], missing: Sequence[tuple[int, _SlimSeries, bool]], runs: int) -> list[Trace]:
    """Mark failures and skips. A case that failed before naming its metrics fails all that it has in other runs."""
    by_case, by_benchmark = defaultdict(list), defaultdict(list)
    for trace in traces:
        by_case[trace.key[:2]].append(trace)
        by_benchmark[trace.benchmark].append(trace)
    for place, series, failed_gate in missing:
        own = by_case[series.name, tuple(sorted(series.params.items()))]
        affected = [trace for trace in own if series.metric in (trace.metric, ANY_METRIC)]
        if series.metric == ANY_METRIC and series.benchmark == label(series.name, series.params):
            affected = affected or _last_active(by_benchmark[series.benchmark], place)
        if not affected:
            affected = [_blank(series, runs)]
            own += affected
            traces += affected
        for trace in affected:
            if series.outcome != Outcome.SKIPPED:
                trace.failures[place] = series.reason or str(series.outcome)
            if failed_gate:
                trace.failed_gate.add(place)
    return traces


def _last_active(traces: Sequence[Trace], place: int) -> list[Trace]:
    """Return the traces that had a value in the benchmark's last run with values before `place`, or else all."""
    last = [int(np.flatnonzero(~np.isnan(trace.values[:place])).max(initial=-1)) for trace in traces]
    newest = max(last, default=-1)
    return [trace for trace, own in zip(traces, last, strict=True) if own == newest]


def _disambiguate_units(traces: Sequence[Trace]) -> None:
    """Make the keys unique. Where a metric has changed its unit, the latest unit keeps the plain name."""
    taken = set()
    for trace in sorted(traces, key=lambda trace: -np.flatnonzero(~np.isnan(trace.values)).max(initial=-1)):
        if trace.key in taken:
            trace.metric += f" in {trace.unit or 'no unit'}"
        taken.add(trace.key)


class AcceptedLevel(NamedTuple):
    match: str
    metric: str
    reason: str
    start: int  # The first run with the accepted level; past the last, if no stored run has it yet.
    size: AcceptedSize | None = None

    def covers(self, series: Trace) -> bool:
        return matches(self.metric, series.metric) and matches(self.match, series.name, series.label)


def mark_acceptances(timeline: Timeline, accepted: Sequence[AcceptedLevel]) -> None:
    for trace in timeline.traces:
        own = {one.start: one for one in accepted if one.covers(trace)}
        trace.acceptances = {start: one.reason for start, one in own.items()}
        trace.accepted_size = own[max(own)].size if own else None
