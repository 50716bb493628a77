"""Builds, and the slots that keep them."""

import os
import signal

from projects import PRINT_COST, READ_MS, finish, wait_until

BUILD = ("--build", 'echo "$ABREAST_SIDE $PWD $(ls)" | xargs >> $DIARY; touch built')
INCREMENTAL = "[slots]\nincremental = true"


def slots(tmp_path):
    return sorted(path.parent for path in (tmp_path / "cache").glob("slots/*/*/state.json"))


def test_a_finished_side_is_not_built_again_and_another_commit_starts_clean_in_its_slot(project, diary):
    project.change({"cost": "10", "old": ""}, {"cost": "20"})
    project.compare(*BUILD, *PRINT_COST)
    project.compare(*BUILD, *PRINT_COST)
    assert [line.split()[0] for line in diary()] == ["main", "topic"]

    project.commit({"cost": "30", "old": None})
    result = project.compare(*BUILD, *PRINT_COST)
    assert result.row["head"] == 0.03
    assert "Rebuilding topic: its slot held another commit" in result.err
    _, first, again = (line.split() for line in diary())
    assert again == ["topic", first[1], "cost"]


def test_an_incremental_build_keeps_products_and_file_times_but_not_what_runs_left(project, diary, tmp_path):
    project.change({"cost": "10", "big.c": ""}, {"cost": "20"}, INCREMENTAL)
    run = (*READ_MS, "--", "touch litter; cat cost")
    project.compare(*BUILD, *run)
    before = [(slot / "src/big.c").stat().st_mtime_ns for slot in slots(tmp_path)]
    project.commit({"cost": "30"})
    project.compare(*BUILD, *run)
    assert [(slot / "src/big.c").stat().st_mtime_ns for slot in slots(tmp_path)] == before
    assert diary()[-1].split()[2:] == ["abreast.toml", "big.c", "built", "cost"]


def test_other_compiler_flags_get_a_clean_build(project, diary, monkeypatch):
    project.change({"cost": "10"}, {"cost": "20"})
    project.compare(*BUILD, *PRINT_COST)
    monkeypatch.setenv("CFLAGS", "-O0")
    assert "Rebuilding main: $CFLAGS changed" in project.compare(*BUILD, *PRINT_COST).err
    assert [line.split()[2:] for line in diary()] == [["cost"]] * 4


def test_jit_caches_do_not_outlive_their_commit(project):
    bench = "test -e $TILELANG_CACHE_DIR/kernel || cp cost $TILELANG_CACHE_DIR/kernel; cat $TILELANG_CACHE_DIR/kernel"
    project.change({"cost": "10"}, {"cost": "20"})
    assert project.compare(*BUILD, *READ_MS, "--", bench).row["head"] == 0.02
    project.write({"cost": "30"})
    assert project.compare(*BUILD, *READ_MS, "--", bench).row["head"] == 0.03


def test_a_slot_that_a_benchmark_has_edited_is_restored(project):
    project.change({"cost": "10"}, {"cost": "20"})
    project.compare("--max-runs", "2", "--", "echo 99 > cost")
    assert project.compare(*PRINT_COST).row["base"] == 0.01


def test_a_damaged_slot_is_made_again(project, tmp_path):
    project.change({"cost": "10"}, {"cost": "20"})
    project.compare(*PRINT_COST)
    base, head = slots(tmp_path)
    (base / "src/.git/index").write_text("rubbish")
    (head / "state.json").write_text("{")
    row = project.compare(*PRINT_COST).row
    assert (row["base"], row["head"]) == (0.01, 0.02)


def test_a_failed_build_shows_its_log_and_is_not_kept(project, tmp_path):
    project.change({"cost": "10", "build": "true"}, {"build": "echo no such header >&2; exit 4"})
    for _ in range(2):
        result = project.compare("--build", "sh build", "--out", tmp_path / "out", *PRINT_COST)
        assert (result.code, result.report["passed"], result.row["verdict"]) == (3, False, "not-measured")
        assert "The build of topic failed" in result.err
        assert "no such header" in result.err
    assert "no such header" in (tmp_path / "out/logs/topic/build.txt").read_text()


def test_the_deadline_includes_the_builds(project):
    project.change({"cost": "10"}, {"cost": "20"})
    result = project.compare("--build", "sleep 600", "--deadline", "3s", *PRINT_COST)
    assert (result.code, result.row["verdict"], result.report["sampling"]["ended"]) == (3, "not-measured", "deadline")


def test_slots_in_use_are_neither_shared_nor_cleaned_and_a_stopped_build_is_redone(project, diary, tmp_path):
    project.change({"cost": "10"}, {"cost": "20"})
    build = ("--build", f"echo $PWD >> $DIARY; test -e {tmp_path}/go || sleep 600")
    first = project.start(*build, *PRINT_COST)
    wait_until(diary)
    second = project.start(*build, *PRINT_COST)
    wait_until(lambda: len(diary()) == 2)
    assert len(set(diary())) == 2
    assert "Left 4 slots" in project.abreast("clean").out
    for process in (first, second):
        os.kill(process.pid, signal.SIGTERM)
        assert finish(process).code == 143

    (tmp_path / "go").touch()
    assert project.compare(*build, *PRINT_COST).row["verdict"] == "regressed"
    assert (len(diary()), len(slots(tmp_path))) == (4, 4)
    assert "Removed 4 slots" in project.abreast("clean").out
    assert not [path for path in (tmp_path / "cache/slots").iterdir() if path.is_dir()]


def test_the_size_limit_evicts_head_before_base(project, tmp_path):
    project.change({"cost": "10"}, {"cost": "20"}, '[slots]\nlimit = "3MB"')
    result = project.compare("--build", "head -c 2000000 /dev/urandom > big", *PRINT_COST)
    assert "raise limit" in result.err
    assert [(slot / "src/cost").read_text() for slot in slots(tmp_path)] == ["10"]


def test_a_cache_inside_the_repository_is_not_measured(project, monkeypatch):
    monkeypatch.setenv("ABREAST_CACHE_DIR", str(project.root / ".cache"))
    project.change({"cost": "10"}, {"cost": "20"})
    for _ in range(2):
        result = project.compare("--out", "results", *READ_MS, "--", "python", "-c", "print(open('cost').read())")
        assert (result.row["verdict"], result.report["sides"][1]["edited"]) == ("regressed", False)


def test_a_program_that_only_an_earlier_commit_built_is_not_measured(project):
    project.change({"build": "echo 'echo 10' > program"}, {}, INCREMENTAL)
    assert project.compare("--build", "sh build", *READ_MS, "--", "sh", "program").code == 0
    project.commit({"build": "echo 'echo 50' > renamed"})
    assert project.compare("--build", "sh build", *READ_MS, "--", "sh", "program").row["verdict"] == "broken"


def test_a_build_that_skips_work_for_a_stamp_file_is_redone_from_clean(project):
    build = "test -e stamp || { echo cat cost > program; touch stamp; }"
    project.change({"build": build, "cost": "10"}, {}, INCREMENTAL)
    for cost in (20, 30):
        project.write({"cost": str(cost)})
        assert project.compare("--build", "sh build", *READ_MS, "--", "sh", "program").row["head"] == cost / 1000


def test_a_file_that_the_benchmark_writes_costs_no_clean_build(project, diary):
    project.change({"bench": "#!/bin/sh\necho 5 | tee $1"}, {}, INCREMENTAL)
    for note in "ab":
        project.write({"note": note})
        project.compare("--build", "chmod +x bench; echo built >> $DIARY", *READ_MS, "--", "./bench", "log")
    assert len(diary()) == 3
