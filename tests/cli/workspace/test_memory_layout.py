"""Memory layout differs between rounds, and is the same on the sides of one round."""

from memory_layouts import BENCH, COMMAND, runs_in


def test_a_fixed_hash_seed_is_kept_and_the_heap_moves_all_the_same(project, diary, monkeypatch):
    monkeypatch.setenv("PYTHONHASHSEED", "7")
    project.change({"bench.py": BENCH}, {"other": ""})
    project.compare("--max-runs", "8", *COMMAND)
    runs = runs_in(diary)[2:]
    assert len({run["hash"] for run in runs}) == 1
    assert all(len(set(places)) > 2 for places in zip(*(run["places"] for run in runs), strict=True))


def test_the_heap_is_not_shifted_with_only_one_side(project, diary):
    bench = 'echo "${ABREAST_HEAP_SEED-unset}" >> $DIARY'
    project.commit({"bench": bench})
    assert project.abreast("run", "--json", "--", "sh", "bench").code == 0
    assert set(diary()) == {"unset"}
