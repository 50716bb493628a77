"""What the first page says. Its lists are cut short, so that it stays small however large the history is."""

from collections import defaultdict
from collections.abc import Sequence

from abreast.history.dashboard.catalog import Member
from abreast.history.dashboard.status import State, size_of
from abreast.history.dashboard.testbed import Record
from abreast.model.timeline import Shift

_MOST_COMMITS = 8
_MOST_STEPS_OF_A_COMMIT = 5
_MOST_SERIES = 8

_Found = tuple[Member, Shift]


def overview(members: Sequence[Member]) -> Record:
    primary = [member for member in members if not member.status.trace.secondary]
    steps = [(member, step) for member in primary for step in member.status.recent_steps]
    return {
        "worse": _steps([(member, step) for member, step in steps if step.worse]),
        "better": _steps([(member, step) for member, step in steps if step.worse is False]),
        "moved": _steps([(member, step) for member, step in steps if step.worse is None]),
        "failing": _series(primary, "failing"),
        "gone": _series(primary, "gone"),
        "red": _series(primary, "red"),
        "drifting": _series(primary, "drifting"),
        "watch": _series(primary, "watch"),
        "judged": sum(member.status.noise is not None for member in primary),
    }


def _stands(found: _Found) -> bool:
    member, step = found
    return member.status.is_open(step) if step.worse else not member.status.is_undone(step)


def _rank(found: _Found) -> tuple[bool, float]:
    return not _stands(found), -size_of(found[1])


def _steps(steps: Sequence[_Found]) -> Record:
    """Grouped by the run that they start at, with the largest that still stands first."""
    groups: dict[tuple[int, int], list[_Found]] = defaultdict(list)
    for member, step in sorted(steps, key=_rank):
        groups[member.testbed.place, step.index].append((member, step))
    return {
        "steps": len(steps),
        "series": len({(found[0].title, found[0].testbed.place) for found in steps if _stands(found)}),
        "groups": [
            {
                "total": len(group),
                "steps": [
                    member.naming | member.testbed.step(member.status, step) | {"spark": member.status.spark(step)}
                    for member, step in group[:_MOST_STEPS_OF_A_COMMIT]
                ],
            }
            for group in list(groups.values())[:_MOST_COMMITS]
        ],
    }


def _series(members: Sequence[Member], state: State) -> Record:
    found = [member for member in members if member.status.state == state and member.status.is_active]
    return {
        "series": len(found),
        "first": [member.naming | member.testbed.record_of(member.status) for member in found[:_MOST_SERIES]],
    }
