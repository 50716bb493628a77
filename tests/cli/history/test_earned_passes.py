"""A stored baseline neither fails nor clears what it cannot tell, and forgets no regression."""

import json
import shutil

import pytest
from histories import Tracked, near
from projects import READS_MS

from abreast.machine.facts import context_here

RULES = [["last-good"], ["last:4"], ["best:4"], ["last:4", "--sigmas=6"]]
CONFIG = f'[[benchmark]]\nname = "sum"\nrun = "echo sum >> $DIARY; cat cost"\n{READS_MS}'


def here():
    return {"machine": context_here(None).machine}


@pytest.mark.parametrize("past", [[50], [50, 51]])
def test_a_young_history_neither_fails_nor_clears(tracked, past):
    tracked.nights(past)
    for ms in (50.5, 500):
        result = tracked.check(ms, "last:20")
        assert (result.code, result.row["verdict"], "too young" in result.err) == (3, "inconclusive", True)


def test_one_stored_run_clears_no_loss_under_a_plain_rule(tracked):
    tracked.nights([50])
    assert [tracked.check(ms, "last-good").code for ms in (50.5, 58, 100)] == [0, 3, 1]


def test_a_young_series_borrows_the_noise_of_its_suite(tracked):
    tracked.nights(near(50, 10))
    tracked.nights([{"sum": 50, "fresh": 9}])
    assert [tracked.check({"sum": 50, "fresh": ms}, "last:20").code for ms in (9.1, 20)] == [0, 3]


@pytest.mark.parametrize("rule", [["last-good"], ["last:20"], ["best:20"], ["last:20", "--sigmas=3"]])
def test_a_noisy_history_neither_fails_nor_clears(tracked, rule):
    tracked.nights([50, 80, 35, 60, 41, 75, 38, 66, 45, 52])
    result = tracked.check(70, *rule)
    assert (result.code, "too noisy" in result.err) == (3, True)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("is_judged", [True, False])
def test_a_regression_stays_under_every_rule(tracked, rule, is_judged):
    tracked.nights(near(50, 5))
    if is_judged:
        assert [tracked.tonight(ms, *rule).code for ms in near(70, 5)] == [1] * 5
    else:
        tracked.nights(near(70, 25))
    assert [tracked.check(ms, *rule).code for ms in (70, 50)] == [1, 0]


@pytest.mark.parametrize("rule", RULES)
def test_an_acceptance_of_unknown_size_covers_no_later_commit(tracked, rule):
    tracked.nights(near(50, 5))
    (accepted,) = tracked.commits(1)
    tracked.call("accept", "sum", "--reason", "it checks bounds")
    assert [tracked.tonight(90, *rule).code for _ in range(2)] == [3, 3]
    tracked.nights([90.1])
    assert tracked.check(90, *rule).code == 3
    tracked.record(55, "--commit", accepted, "--branch", "main")
    assert [tracked.check(ms, *rule).code for ms in (55, 90)] == [0, 1]


def test_an_acceptance_covers_the_size_that_was_given_once(tracked):
    tracked.nights(near(50, 5))
    tracked.commits(1)
    assert "up to 20%" in tracked.call("accept", "sum", "--reason", "safer", "--up-to", "20%").out
    assert [tracked.tonight(ms, "last:20").code for ms in (70, 59, 59.1, 66)] == [1, 0, 0, 1]


def test_a_size_that_was_given_bounds_a_run_that_is_stored(tracked):
    tracked.nights(near(50, 5))
    tracked.tonight(100, "last:20")
    tracked.call("accept", "sum", "--reason", "safer", "--up-to", "20%")
    assert [tracked.check(ms, "last:20").code for ms in (100.1, 59)] == [1, 0]


def test_an_acceptance_covers_the_failed_runs_since_its_commit(tracked):
    tracked.nights(near(50, 5))
    (culprit,) = tracked.commits(1)
    assert [tracked.tonight(ms, "last:20").code for ms in near(60, 3)] == [1] * 3
    tracked.call("accept", "sum", "--reason", "safer", "--commit", culprit)
    assert [tracked.check(ms, "last:20").code for ms in (60, 66)] == [0, 1]


def test_an_acceptance_that_an_earlier_release_stored_starts_at_the_next_run(tracked):
    tracked.nights(near(50, 5))
    tracked.commits(1)
    tracked.call("accept", "sum", "--reason", "safer")
    tracked.nights([70])
    for path in tracked.store.rglob("2*.json"):
        fields = json.loads(path.read_text())
        path.write_text(json.dumps({key: fields[key] for key in fields if key not in ("gate_passed", "up_to")}))
    assert [tracked.check(ms, "last:20").code for ms in (70.1, 80)] == [0, 1]


def test_a_skip_that_was_accepted_stays_accepted(tracked):
    def tonight():
        tracked.commits(1)
        run = json.loads((path := tracked.file({"sum": 50, "sort": None})).read_text())
        run["series"][1]["outcome"] = "skipped"
        path.write_text(json.dumps(run))
        return tracked.call("check", path, "--against=last:20", "--record").code

    tracked.nights([{"sum": 50, "sort": 9}] * 3)
    assert tonight() == 1
    tracked.call("accept", "sort", "--reason", "it needs a GPU")
    assert [tonight(), tonight()] == [0, 0]


@pytest.mark.parametrize("past", [[50], near(50, 5)], ids=["young", "failing"])
@pytest.mark.parametrize(("cost", "code"), [(50, 0), (60, 1)])
def test_what_the_history_fails_or_cannot_tell_is_measured_by_default(tracked, diary, past, cost, code):
    tracked.commit({"abreast.toml": CONFIG, "cost": "50"})
    tracked.nights(past, **here())
    tracked.commit({"cost": str(cost)})
    assert tracked.check(60, "last:20", "--no-confirm", **here()).code == (3 if len(past) == 1 else 1)
    result = tracked.check(60, "last:20", **here())
    assert (result.code, "by measuring beside" in result.row["reason"]) == (code, True)


def test_another_machine_does_not_clear_a_regression(tracked, diary):
    tracked.commit({"abreast.toml": CONFIG, "cost": "50"})
    tracked.nights(near(50, 5))
    result = tracked.check(60, "last:20")
    assert (result.code, "another machine" in result.err) == (1, True)


def test_measuring_does_not_clear_what_a_new_toolchain_lost(tracked, diary):
    tracked.commit({"abreast.toml": CONFIG, "cost": "50"})
    tracked.nights(near(50, 5), labels={"gcc": "14"}, **here())
    assert tracked.check(60, "last:20", "--label=gcc=15", **here()).code == 1


@pytest.mark.parametrize(("cost", "code"), [(55, 0), (90, 1)])
def test_a_later_commit_is_measured_beside_the_accepted_one(tracked, diary, cost, code):
    tracked.commit({"abreast.toml": CONFIG, "cost": "50"})
    tracked.nights(near(50, 5), **here())
    tracked.commit({"cost": "55"})
    tracked.call("accept", "sum", "--reason", "safer")
    tracked.commit({"cost": str(cost)})
    assert tracked.check(cost, "last:20", **here()).code == code


def test_a_benchmark_that_the_anchor_lacks_gates(tracked, tmp_path):
    def figures(**values):
        return {"out": "".join(json.dumps({"name": k, "value": v, "unit": "ms"}) + "\n" for k, v in values.items())}

    config = '[[benchmark]]\nname = "all"\nrun = "cat out"\nread = "auto"\nwarmup = 0\n'
    run = ("run", "--anchor", tracked.commit({"abreast.toml": config, **figures(old=5)}), "--processes=1")
    tracked.commit(figures(old=5, young=7))
    tracked.call(*run, "--record")
    tracked.commit(figures(old=5, young=21))
    tracked.call(*run, "--out", tmp_path / "out")
    result = tracked.call("check", tmp_path / "out", "--against=last:20", "--json")
    assert (result.code, result.verdicts["young"]) == (1, "regressed")


def test_a_missing_folder_is_new_only_when_it_is_about_to_be_made(tracked, tmp_path, monkeypatch):
    tracked.commits(1)
    assert tracked.check(50, "last:20").code == 3
    assert tracked.check(50, "last:20", "--record").code == 0
    tracked.store = tmp_path / "stroe"
    result = tracked.check(500, "last:20", "--record")
    assert (result.code, str(tmp_path / "store") in result.report["problems"][0]) == (3, True)


@pytest.mark.parametrize("part", ["", "runs"])
def test_a_folder_that_lost_its_runs_is_not_new(tracked, part):
    tracked.nights([50])
    shutil.rmtree(tracked.store / part)
    if part:  # The store itself shows it, to any clone.
        shutil.rmtree(tracked.root / ".git" / "abreast")
    assert tracked.check(500, "last:20", "--record").code == 3


def test_a_fresh_clone_knows_that_the_branch_was_deleted(hosted, tmp_path):
    hosted.record(50)
    hosted.git("push", "-q", "origin", ":abreast-history")
    shutil.rmtree(tmp_path / "cache")
    hosted.git("clone", "-q", "-b", "main", tmp_path / "origin.git", tmp_path / "clone")
    result = Tracked(tmp_path / "clone").check(500, "last:20")
    assert (result.code, "has had a store" in result.err) == (3, True)


def test_only_the_first_pull_request_passes_without_runs_of_a_branch(tracked):
    tracked.commits(1)
    tracked.record(50, "--pr", 1)
    assert [tracked.check(50, "last:20", *flags).code for flags in (["--pr", 1], ["--pr", 2], [])] == [0, 3, 0]


def test_a_new_testbed_has_no_verdict_and_then_a_history(tracked):
    tracked.nights([50])
    assert [tracked.tonight(ms, "last-good", "--testbed=new").code for ms in (90, 91, 200)] == [3, 0, 1]


@pytest.mark.parametrize(("ms", "code"), [(50, 0), (500, 1)])
def test_a_rewritten_branch_is_held_to_its_earlier_runs(tracked, ms, code):
    tracked.nights(near(50, 5))
    tracked.git("checkout", "-q", "--orphan", "other")
    tracked.commit({"a": "a"})
    tracked.git("branch", "-M", "main")
    assert [tracked.tonight(ms, "last:20").code for _ in range(3)] == [3, code, code]


def test_a_job_on_the_first_commit_has_nothing_to_compare(tracked, tmp_path, monkeypatch):
    commit = tracked.commit({"abreast.toml": CONFIG})
    (event := tmp_path / "event.json").write_text('{"repository": {"default_branch": "main"}}')
    job = {"ACTIONS": "true", "EVENT_NAME": "schedule", "REF": "refs/heads/main", "SHA": commit, "EVENT_PATH": event}
    for name, value in job.items():
        monkeypatch.setenv(f"GITHUB_{name}", str(value))
    result = tracked.abreast("compare", "--json")
    assert (result.code, "only one commit" in result.report["no_baseline"]) == (0, True)


@pytest.mark.parametrize(("before", "code"), [(20, 1), (60, 0)], ids=["a speed-up", "a spike"])
def test_a_gain_of_one_night_cannot_be_lost_unseen(tracked, diary, before, code):
    tracked.commit({"abreast.toml": CONFIG, "cost": str(before)})
    tracked.nights([*near(80, 5), 20], **here())
    tracked.commit({"cost": "60"})
    assert tracked.check(60, "last:20", "--no-confirm", **here()).row["verdict"] == "inconclusive"
    assert tracked.check(60, "last:20", **here()).code == code
