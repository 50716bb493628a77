"""The data of the first page. Its lists are truncated, so that it stays small however large the history is."""

from collections import defaultdict
from collections.abc import Sequence

from abreast.history.dashboard.catalog import SeriesOnTestbed
from abreast.history.dashboard.status import DashboardState, size_of
from abreast.history.dashboard.testbed import JsonObject
from abreast.model.timeline import StoredStep

# Judgements.
_MOST_COMMITS = 8
_MOST_STEPS_OF_A_COMMIT = 5
_MOST_SERIES = 8
_LISTED_STATES: tuple[DashboardState, ...] = ("failing", "gone", "red", "drifting", "watch")

_SeriesStep = tuple[SeriesOnTestbed, StoredStep]


def overview(members: Sequence[SeriesOnTestbed]) -> JsonObject:
    primary = [member for member in members if not member.status.trace.secondary]
    steps = [(member, step) for member in primary for step in member.status.recent_steps]
    return {
        "worse": _steps([(member, step) for member, step in steps if step.worse]),
        "better": _steps([(member, step) for member, step in steps if step.worse is False]),
        "moved": _steps([(member, step) for member, step in steps if step.worse is None]),
        **{state: _series(primary, state) for state in _LISTED_STATES},
        "judged": sum(member.status.noise is not None for member in primary),
    }


def _in_effect(one: _SeriesStep) -> bool:
    member, step = one
    return member.status.is_open(step) if step.worse else not member.status.is_undone(step)


def _steps(steps: Sequence[_SeriesStep]) -> JsonObject:
    """Group the steps by the run at which they start, with the largest that is still in effect first."""
    groups: dict[tuple[int, int], list[_SeriesStep]] = defaultdict(list)
    for member, step in sorted(steps, key=lambda one: (not _in_effect(one), -size_of(one[1]))):
        groups[member.testbed.place, step.index].append((member, step))
    return {
        "steps": len(steps),
        "series": len({(one[0].title, one[0].testbed.place) for one in steps if _in_effect(one)}),
        "groups": [
            {
                "total": len(group),
                "steps": [
                    member.heading | member.testbed.step(member.status, step) | {"spark": member.status.spark(step)}
                    for member, step in group[:_MOST_STEPS_OF_A_COMMIT]
                ],
            }
            for group in list(groups.values())[:_MOST_COMMITS]
        ],
    }


def _series(members: Sequence[SeriesOnTestbed], state: DashboardState) -> JsonObject:
    found = [member for member in members if member.status.state == state and member.status.is_active]
    return {
        "series": len(found),
        "first": [member.heading | member.testbed.record_of(member.status) for member in found[:_MOST_SERIES]],
    }
