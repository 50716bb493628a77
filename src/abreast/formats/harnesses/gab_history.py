"""The newest run in github-action-benchmark's data.js. `abreast import` takes them all."""

from abreast.formats.collector import Collector
from abreast.formats.text import Source
from abreast.history.importers import gab

detect = gab.detect


def read(source: Source, results: Collector) -> None:
    runs = sorted(gab.runs(source, results.hints), key=lambda run: run.context.time or "")
    for run in runs[-1:]:
        results.context = run.context
        for one in run.series:
            if one.samples:
                results.add(
                    one.name, one.samples[0], params=one.params, metric=one.metric, unit=one.unit, better=one.better
                )
            else:
                results.fail(one.name, one.reason or "", params=one.params, metric=one.metric)
    if len(runs) > 1:
        results.warnings.append(f"This is the last of {len(runs)} runs in {source.name}; `abreast import` stores all.")
