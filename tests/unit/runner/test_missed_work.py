"""Work that a harness's CPU clock does not see must not pass a duet."""

import pytest

from abreast.machine.activity import Activity
from abreast.model.run import Series
from abreast.runner.duets.suitability import MissedWork, Observation, Suitability, Waits, missed_between_clocks


def obstacle_for(base, head):
    """Return the first reason against a duet. Each side's first run is the warm-up."""
    rounds = ({0: Observation(missed=old), 1: Observation(missed=new)} for old, new in zip(base, head, strict=True))
    return next(filter(None, map(Suitability(["base", "head"], 0.03).add, rounds)), None)


@pytest.mark.parametrize(
    ("base", "head", "reason"),
    [
        ([0] * 4, [0] * 4, None),
        ([0.05] * 4, [0.05] * 4, None),
        ([0] * 4, [0.9, 0, 0, 0], None),  # A disk, once.
        ([0] * 4, [0, 0.5, 0.5, 0.5], None),  # Its own thread, kept waiting by the other side.
        ([0.9] * 4, [0.9] * 4, "a spends about 90% of its time on base"),
        ([0] * 4, [0.04] * 4, "a spends more time on head than on base"),
        ([0.04] * 4, [0] * 4, "a spends more time on base than on head"),
    ],
)
def test_how_much_a_timer_may_miss(base, head, reason):
    found = obstacle_for(*([MissedWork({"a": share, "b": 0}) for share in side] for side in (base, head)))
    assert reason in found if reason else found is None


@pytest.mark.parametrize(
    ("other_tasks", "reason"),
    [([0.1] * 4, None), ([0.15, 0.05, 0.15, 0.05], None), ([0.15] * 4, "it spends more time on head")],
)
def test_a_little_work_in_other_tasks_counts_if_it_steadily_differs(other_tasks, reason):
    found = obstacle_for(
        [MissedWork({"a": 0}, 0.1, 1)] * 4, [MissedWork({"a": 0.2}, seconds, 1) for seconds in other_tasks]
    )
    assert reason in found if reason else found is None


def test_sharing_a_core_is_not_taken_for_missed_work():
    clocks = {("a", "time"): 2, ("a", "cpu_time"): 1, ("b", "time"): 8, ("b", "cpu_time"): 1}
    series = [Series(name=name, metric=metric, unit="s", value=value) for (name, metric), value in clocks.items()]
    found = missed_between_clocks(series, Activity(seen=10, ready={1: 4, 2: 6}), cpu=5)
    assert found == MissedWork({"a": 0, "b": 0.75}, other_tasks=2, cpu=5)
    assert missed_between_clocks(series[1:2], Activity(seen=1), cpu=1) is None


@pytest.mark.parametrize(
    ("base", "head", "cpu", "reason"),
    [
        ([3, 3, 3], [45, 44, 46], 0.07, "41 times more on head"),
        ([45, 44, 46], [3, 3, 3], 0.07, "41 times more on base"),
        ([90, 3, 3, 3], [45, 45, 45, 45], 0.07, "42 times more on head"),  # Base's first run was from a cold disk.
        ([3, 3, 3, 3], [9, 9, 9, 9], 0.07, None),
        ([3, 3, 3, 3], [45, 45, 3, 45], 0.07, None),
        ([3, 3, 3, 3], [45, 45, 45, 45], 10, None),
        ([100, 90, 95, 100], [110, 105, 115, 110], 0.07, None),
    ],
)
def test_short_waits_count_if_they_steadily_differ(base, head, cpu, reason):
    waits = Suitability(["base", "head"], 0.03)
    found = [
        waits.add({0: Observation(waits=Waits(old, cpu, False)), 1: Observation(waits=Waits(new, cpu, False))})
        for old, new in zip(base, head, strict=True)
    ]
    assert reason in found[-1] if reason else not any(found)


@pytest.mark.parametrize(("times", "is_unfit"), [(45, True), (5, False)])
def test_many_waits_on_both_sides_count_where_the_wall_clock_was_replaced(times, is_unfit):
    waits = Suitability(["base", "head"], 0.03)
    found = [waits.add(dict.fromkeys((0, 1), Observation(waits=Waits(times, 0.07, True)))) for _ in range(3)]
    assert list(map(bool, found)) == [False, False, is_unfit]
