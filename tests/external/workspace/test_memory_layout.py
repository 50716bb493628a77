"""Memory layout differs between rounds, and is the same on the sides of one round."""

from collections import Counter

import pytest
from memory_layouts import BENCH, COMMAND, runs_in


@pytest.mark.parametrize("measure", ["wall", pytest.param("duet", marks=pytest.mark.skipif("sys.platform != 'linux'"))])
def test_each_round_has_a_layout_of_its_own_on_both_sides(project, diary, monkeypatch, measure):
    monkeypatch.delenv("PYTHONHASHSEED", raising=False)
    project.change({"bench.py": BENCH}, {"other": ""})
    result = project.compare("--measure", measure, "--max-runs", "8", *COMMAND)
    assert result.report["sampling"]["measures"].popitem()[1] == measure
    runs = runs_in(diary)[2:]  # After the warm-up.
    assert list(Counter((run["hash"], run["padding"]) for run in runs).values()) == [2] * 4
    assert len({run["hash"] for run in runs}) == len({run["padding"] for run in runs}) == 4
