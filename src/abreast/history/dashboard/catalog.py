"""The series of all testbeds together, and all their steps."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from abreast.history.dashboard.status import SeriesStatus, size_of
from abreast.history.dashboard.testbed import JsonObject, TestbedData
from abreast.model.run import UNNAMED_METRICS
from abreast.model.timeline import StoredStep, Trace


class SeriesOnTestbed(NamedTuple):
    """A series on one testbed."""

    title: str  # Unique to the series, since links use it.
    testbed: TestbedData
    number: int
    status: SeriesStatus

    @property
    def heading(self) -> JsonObject:
        return {"series": self.title, "unit": self.status.trace.unit}


SeriesStep = tuple[SeriesOnTestbed, StoredStep]


def series_on_testbeds(testbeds: Sequence[TestbedData]) -> list[SeriesOnTestbed]:
    titles: dict[object, str] = {}
    taken: set[str] = set()
    members = []
    # The oldest testbed names its series first, so that a new one changes no link.
    for testbed in sorted(testbeds, key=lambda one: one.calendar.first or 0):
        for number, status in enumerate(testbed.statuses):
            trace = status.trace
            key = (trace.name, *sorted(trace.params.items()), trace.metric, trace.unit)
            if key not in titles:
                titles[key] = next(title for title in _titles(trace, len(taken)) if title not in taken)
                taken.add(titles[key])
            members.append(SeriesOnTestbed(titles[key], testbed, number, status))
    return members


def _titles(trace: Trace, count: int) -> Iterator[str]:
    if trace.metric in UNNAMED_METRICS:
        yield trace.label
    yield f"{trace.label} ({trace.metric})"
    yield f"{trace.label} ({trace.metric}, {trace.unit or 'no unit'})"
    yield from (f"{trace.label} ({trace.metric}, {copy})" for copy in range(2, count + 3))


def grouped_by_title(members: Sequence[SeriesOnTestbed]) -> list[list[SeriesOnTestbed]]:
    """Return each series' members, in the order of the titles."""
    groups = defaultdict(list)
    for member in members:
        groups[member.title].append(member)
    return [groups[title] for title in sorted(groups)]


def catalog_entry(members: Sequence[SeriesOnTestbed]) -> JsonObject:
    trace = members[0].status.trace
    return {
        "title": members[0].title,
        "label": trace.label,
        "name": trace.name,
        "params": list(trace.params.items()),
        "metric": trace.metric,
        "unit": trace.unit,
        "better": trace.better,
        "secondary": all(member.status.trace.is_minor for member in members),
        "traces": [member.testbed.record_of(member.status) | {"number": member.number} for member in members],
    }


def age_of(one: SeriesStep) -> tuple[float, int]:
    """Return a key that sorts the newest step first, also among testbeds and where runs have no dates."""
    member, step = one
    times = member.testbed.calendar.in_order
    return -times[step.index], len(times) - step.index


def newest_steps(members: Sequence[SeriesOnTestbed]) -> list[SeriesStep]:
    """Return every step, the newest first, and the largest first at one run."""
    steps = [(member, step) for member in members for step in member.status.trace.steps]
    return sorted(steps, key=lambda one: (age_of(one), -size_of(one[1])))


def listed_step(one: SeriesStep) -> JsonObject:
    member, step = one
    return member.heading | member.testbed.step(member.status, step) | {"secondary": member.status.trace.is_minor}
