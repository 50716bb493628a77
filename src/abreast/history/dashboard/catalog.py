"""The series of all testbeds together, and all their steps."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from abreast.history.dashboard.status import SeriesStatus
from abreast.history.dashboard.testbed import JsonObject, TestbedData
from abreast.model.timeline import Trace


class SeriesOnTestbed(NamedTuple):
    """A series on one testbed."""

    title: str  # Unique to the series, since links use it.
    testbed: TestbedData
    number: int
    status: SeriesStatus

    @property
    def heading(self) -> JsonObject:
        return {"series": self.title, "unit": self.status.trace.unit}


def series_on_testbeds(testbeds: Sequence[TestbedData]) -> list[SeriesOnTestbed]:
    titles: dict[object, str] = {}
    taken: set[str] = set()
    members = []
    for testbed in testbeds:
        for number, status in enumerate(testbed.statuses):
            trace = status.trace
            key = (trace.name, *sorted(trace.params.items()), trace.metric, trace.unit)
            if key not in titles:
                titles[key] = next(title for title in _titles(trace, len(taken)) if title not in taken)
                taken.add(titles[key])
            members.append(SeriesOnTestbed(titles[key], testbed, number, status))
    return members


def _titles(trace: Trace, count: int) -> Iterator[str]:
    if trace.metric in ("time", "value", "*"):
        yield trace.label
    yield f"{trace.label} ({trace.metric})"
    yield f"{trace.label} ({trace.metric}, {trace.unit or 'no unit'})"
    yield from (f"{trace.label} ({trace.metric}, {copy})" for copy in range(2, count + 3))


def catalog(members: Sequence[SeriesOnTestbed]) -> list[JsonObject]:
    series: dict[str, JsonObject] = {}
    for member in members:
        trace = member.status.trace
        facts = {
            "title": member.title,
            "label": trace.label,
            "name": trace.name,
            "params": list(trace.params.items()),
            "metric": trace.metric,
            "unit": trace.unit,
            "better": trace.better,
            "secondary": trace.secondary,
            "traces": [],
        }
        status = member.testbed.record_of(member.status) | {"number": member.number}
        series.setdefault(member.title, facts)["traces"].append(status)
    return list(series.values())


def all_steps(members: Sequence[SeriesOnTestbed]) -> list[JsonObject]:
    return [
        member.heading | member.testbed.step(member.status, step) | {"secondary": member.status.trace.secondary}
        for member in members
        for step in member.status.trace.steps
    ]
