"""Memory layout: another in each round, and the same on the sides of one round."""

import json
import sys
from collections import Counter

import pytest

# Where in its page a new object of each of four sizes lies.
BENCH = """
    import json, os
    kept = [bytes(size) for size in (20, 40, 100, 300) for _ in range(200)]
    seen = {"hash": hash("a"), "padding": len(os.environ.get("ABREAST_PADDING", ""))}
    seen["places"] = [id(one) % 4096 for one in kept[199::200]]
    with open(os.environ["DIARY"], "a") as file:
        file.write(json.dumps(seen) + "\\n")
    print('{"name": "b", "metric": "cpu_time", "unit": "ms", "value": 1}')
    """
COMMAND = ("--read", "auto", "--", sys.executable, "bench.py")


def runs_in(diary):
    return [json.loads(line) for line in diary()]


@pytest.mark.parametrize("measure", ["wall", pytest.param("duet", marks=pytest.mark.skipif("sys.platform != 'linux'"))])
def test_each_round_has_a_layout_of_its_own_on_both_sides(project, diary, monkeypatch, measure):
    monkeypatch.delenv("PYTHONHASHSEED", raising=False)
    project.change({"bench.py": BENCH}, {"other": ""})
    result = project.compare("--measure", measure, "--max-runs", "8", *COMMAND)
    assert result.report["sampling"]["measures"].popitem()[1] == measure
    runs = runs_in(diary)[2:]  # After the warm-up.
    assert list(Counter((run["hash"], run["padding"]) for run in runs).values()) == [2] * 4
    assert len({run["hash"] for run in runs}) == len({run["padding"] for run in runs}) == 4


def test_a_fixed_hash_seed_is_kept_and_the_heap_moves_all_the_same(project, diary, monkeypatch):
    monkeypatch.setenv("PYTHONHASHSEED", "7")
    project.change({"bench.py": BENCH}, {"other": ""})
    project.compare("--max-runs", "8", *COMMAND)
    runs = runs_in(diary)[2:]
    assert len({run["hash"] for run in runs}) == 1
    assert all(len(set(places)) > 2 for places in zip(*(run["places"] for run in runs), strict=True))


def test_the_heap_of_a_run_that_is_kept_is_left_as_it_is(project, diary):
    bench = 'echo "${ABREAST_HEAP_SEED-unset}" >> $DIARY'
    project.commit({"bench": bench})
    assert project.abreast("run", "--json", "--", "sh", "bench").code == 0
    assert set(diary()) == {"unset"}
