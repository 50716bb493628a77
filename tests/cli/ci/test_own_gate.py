"""A change cannot alter the gate that judges it, and an honest change to the gate can be accepted."""

import json
import subprocess
from pathlib import Path

import pytest
from ci_jobs import Remote, Shell
from projects import ABREAST, READS_MS
from stage.events import actions_job, comment

from abreast.ci.providers.detect import Ticket

LABEL = "perf-accepted"


def table(name="a", run=None, more=""):
    keys = f'name = "{name}"\nrun = "{run or f"cat {name}"}"\nexact = true\nwarmup = 0'
    return f"[[benchmark]]\n{keys}\n{READS_MS}\n{more}\n"


@pytest.fixture
def here(project, monkeypatch, capfd):
    shell = Shell(monkeypatch, capfd)
    return lambda *args, env=None, cwd=".": shell(project.root / cwd, env or {}, *args)


@pytest.fixture
def in_job(project, here):
    """Runs abreast in the job of a merge request from the branch that is checked out."""

    def run(*args, labels="", cwd="."):
        job = {
            "GITLAB_CI": "true",
            "CI_COMMIT_SHA": project.git("rev-parse", "HEAD"),
            "CI_MERGE_REQUEST_IID": "7",
            "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main",
            "CI_MERGE_REQUEST_DIFF_BASE_SHA": project.git("rev-parse", "main"),
            "CI_MERGE_REQUEST_LABELS": labels,
        }
        return here(*args, env=job, cwd=cwd)

    return run


@pytest.mark.parametrize(
    ("files", "named"),
    [
        ({"abreast.toml": '[side.base]\nrev = "HEAD"\n[ci]\ngate_from = "head"\n' + table()}, "side, ci.gate_from"),
        ({"abreast.toml": 'testbed = "other"\n' + table(run="echo 10", more='testbeds = "x"')}, "run of a"),
        ({"abreast.toml": None, "pyproject.toml": '[tool.abreast]\nthreshold = "5000%"'}, "a is dropped"),
        ({"abreast.toml": None}, "a is dropped"),
    ],
)
def test_no_edit_of_the_config_hides_a_slowdown(project, in_job, files, named):
    project.change({"a": "10"}, {"a": "100"} | files, table())
    result = in_job("compare", "--json")
    assert result.code == 1
    assert any(named in text and LABEL in text for text in result.report["warnings"])


def test_a_named_config_is_found_on_base_after_it_has_moved(project, in_job):
    moved = {"perf.toml": None, "ci/new.toml": 'threshold = "5000%"\n' + table(run="cat ../a"), "a": "100"}
    project.change({"a": "10", "perf.toml": table()}, moved)
    assert in_job("compare", "--json", "--config", "ci/new.toml").verdicts == {"a": "regressed"}


def test_a_first_config_judges_its_own_benchmarks_but_not_a_command(project, in_job):
    project.change({"a": "10"}, {"a": "100", "abreast.toml": 'threshold = "5000%"\nbuild = "cp a b"\n' + table("b")})
    assert in_job("compare").code == 0
    assert in_job("compare", "--regex", r"(?P<value>\d+)", "--unit", "ms", "--", "cat", "a").code == 1


def test_added_benchmarks_and_values_run_and_a_tighter_threshold_passes(project, in_job):
    base = table(run="echo {n}", more="matrix = { n = [1] }")
    head = 'threshold = "1%"\n' + base.replace("[1]", "[1, 2]") + table("b", "sh b.sh")
    project.change({}, {"abreast.toml": head, "b.sh": "echo 5"}, base)
    result = in_job("compare", "--json")
    assert (result.code, sorted(row["verdict"] for row in result.rows)) == (0, ["new", "unchanged", "unchanged"])
    assert "alters the config (threshold)." in result.report["warnings"][0]


@pytest.mark.parametrize(
    ("base", "head", "key", "code", "verdict"),
    [
        (table(run="sh old.sh"), table(run="sh new.sh"), "run of a", 1, "new"),
        ('build = "sh old.sh >a"\n' + table(), 'build = "sh new.sh >a"\n' + table(), "build", 3, "unchanged"),
    ],
)
def test_a_new_command_is_named_and_the_label_accepts_it(project, in_job, base, head, key, code, verdict):
    project.change({"old.sh": "echo 10"}, {"old.sh": None, "new.sh": "echo 10", "abreast.toml": head}, base)
    refused = in_job("compare")
    assert refused.code == code
    assert f"({key})" in refused.out
    assert LABEL in refused.out
    accepted = in_job("compare", "--json", labels=LABEL)
    assert (accepted.code, accepted.verdicts) == (0, {"a": verdict})


@pytest.mark.parametrize("labels", ["", LABEL])
def test_a_command_that_the_config_breaks_fails_with_or_without_the_label(project, in_job, labels):
    project.change({"a": "10"}, {"abreast.toml": table(run="cat typo")}, table())
    result = in_job("compare", "--json", labels=labels)
    assert (result.code, result.verdicts) == (1, {"a": "broken"})
    assert in_job("run", "--processes", "1", labels=labels).code == (1 if labels else 3)


def test_the_steps_take_the_labels_names_from_base(project, in_job):
    renamed = '[ci]\nskip_label = "bug"\naccept_label = "docs"\n' + table()
    project.change({"a": "10"}, {"a": "100", "abreast.toml": renamed}, table())
    assert [in_job("ci", step, labels="bug,docs").code for step in ("measure", "finish")] == [1, 1]
    assert [in_job("ci", step, labels=LABEL).code for step in ("measure", "finish")] == [0, 0]


def test_jenkins_takes_the_label_as_a_parameter(project, here):
    project.change({"a": "10", "b": "10"}, {"abreast.toml": table()}, table() + table("b"))
    job = {"JENKINS_URL": "x", "CHANGE_ID": "7", "CHANGE_TARGET": "main"}
    refused = here("compare", env=job)
    assert (refused.code, "ABREAST_CI_LABELS" in refused.out) == (1, True)
    assert here("compare", env=job | {"ABREAST_CI_LABELS": LABEL}).code == 0


def test_a_job_may_edit_a_config_that_the_change_leaves_alone(project, in_job):
    project.change({"a": "10"}, {"notes": "x"}, table())
    project.write({"abreast.toml": 'testbed = "rack-3"\n' + table()})
    result = in_job("compare", "--json")
    assert (result.code, result.row["testbed"], result.report["warnings"]) == (0, "rack-3", [])


def test_only_does_not_hide_a_dropped_benchmark(project, in_job):
    project.change({"a1": "10", "a2": "10"}, {"abreast.toml": table("a1")}, table("a1") + table("a2") + table("b"))
    assert in_job("compare", "--json", "--only", "a*").verdicts == {"a1": "unchanged", "a2": "removed"}


def test_the_label_holds_through_shards_and_merge(project, in_job, here, tmp_path):
    head = {"a": "100", "c.sh": "echo 1", "abreast.toml": table() + table("c", "sh c.sh")}
    project.change({"a": "10", "b": "10"}, head, table() + table("b"))
    for labels, code in [("", 1), (LABEL, 0)]:
        for index in "12":
            in_job("compare", "--shard", f"{index}/2", "--out", tmp_path / str(code) / index, labels=labels)
        merged = here("merge", "--json", tmp_path / str(code))
        assert (merged.code, merged.verdicts) == (code, {"a": "regressed", "b": "removed", "c": "new"})
        assert [one["passed"] for one in merged.report["testbeds"]] == [not code]


def test_a_benchmark_that_the_target_has_added_since_is_not_dropped(tmp_path, monkeypatch, capfd):
    remote = Remote.create(tmp_path / "remote")
    remote.git("config", "uploadpack.allowAnySHA1InWant", "true")
    _, head = remote.change({"a": "10"}, {"notes": "x"}, table())
    remote.git("checkout", "-q", "main")
    tip = remote.commit({"b": "10", "abreast.toml": table() + table("b")})
    shell, job = Shell(monkeypatch, capfd), actions_job(tmp_path, "issue_comment", comment("/perf"), tip)
    job["ABREAST_CI_TICKET"] = Ticket(head=head, target_branch="main").to_json()
    result = shell(remote.checkout(tmp_path / "clone", head).root, job, "compare", "--json")
    assert (result.verdicts, result.report["warnings"]) == ({"a": "unchanged", "b": "unchanged"}, [])
    remote.git("checkout", "-q", "topic")
    assert shell(remote.root, {}, "compare", "main", "--json").verdicts == {"a": "unchanged"}


def test_outside_a_pull_request_the_working_trees_config_applies(project, here):
    project.commit({"a": "10", "b": "10", "abreast.toml": table() + table("b")})
    project.write({"a": "100", "abreast.toml": 'threshold = "5000%"\n' + table()})
    assert here("compare", "main", "--json").verdicts == {"a": "unchanged", "b": "removed"}
    assert here("compare", "main", "--gate-from", "head").code == 0


def test_a_command_that_only_head_understands_is_no_pass(project, here):
    head = {"b.sh": "echo 100", "abreast.toml": table() + table("b", "sh b.sh --new")}
    project.change({"a": "10", "b.sh": "test $# = 0 && echo 10"}, head, table() + table("b", "sh b.sh"))
    result = here("compare", "main")
    assert (result.code, "--gate-from base" in result.out) == (3, True)


def result_file(value):
    return json.dumps({"name": "a", "value": value, "unit": "ms"})


def test_check_goes_by_bases_config_and_baseline(project, in_job):
    project.change({"old.json": result_file(10)}, {"abreast.toml": "[gate]\nenabled = false"}, 'threshold = "5%"')
    project.write({"new.json": result_file(100)})
    check = ("check", "new.json", "--against", "old.json")
    assert (in_job(*check).code, in_job(*check, labels=LABEL).code) == (1, 0)
    project.commit({"old.json": result_file(100)})
    assert (in_job(*check).code, in_job(*check, labels=LABEL).code) == (3, 0)


@pytest.mark.parametrize("link", [False, True])
def test_limits_are_bases_though_head_deletes_or_replaces_them(project, in_job, link):
    limits = '[rig.time]\na = { max = "20 ms" }'
    project.commit({"abreast-limits.toml": limits, "abreast.toml": 'testbed = "rig"\n' + table(), "a": "10"})
    project.write({"abreast-limits.toml": None, "loose.toml": limits.replace("20", "900")})
    if link:
        (project.root / "abreast-limits.toml").symlink_to("loose.toml")
    project.commit({"a": "100", "abreast.toml": 'testbed = "other"\n' + table(run="echo 1")}, branch="topic")
    result = in_job("ci", "measure", "--against", "limits", "--args", "--processes 1")
    assert (result.code, "alters the limits" in result.out) == (1, True)


def test_a_benchmark_that_runs_on_no_testbed_prevents_a_pass(project, here, in_job, tmp_path):
    project.change({"a": "10", "b": "10"}, {"notes": "x"}, table() + table("b", more='testbeds = "large"'))
    for name in ("small", "large"):
        assert here("compare", "--testbed", name, "--out", tmp_path / name).code == 0
    alone = here("merge", tmp_path / "small", "--out", tmp_path / "first")
    assert (alone.code, "b ran on no testbed" in alone.out) == (3, True)
    assert here("merge", tmp_path / "first", tmp_path / "large").code == 0
    assert [in_job("ci", step).code for step in ("measure", "finish")] == [0, 3]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_log_on_a_full_disk_does_not_read_as_a_slowdown(project):
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([*ABREAST, "compare", "--json"], cwd=project.root, stdout=full, stderr=full)
    assert done.returncode == 2


def test_a_branch_from_before_the_config_cannot_bring_its_own(project, here):
    fork = project.commit({"a": "10"})
    project.commit({"abreast.toml": table()})
    project.git("checkout", "-q", "-b", "old", fork)
    head = project.commit({"a": "100", "abreast.toml": 'threshold = "5000%"\n' + table()})
    job = {"GITLAB_CI": "true", "CI_COMMIT_SHA": head, "CI_MERGE_REQUEST_IID": "7"}
    job |= {"CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main", "CI_MERGE_REQUEST_DIFF_BASE_SHA": fork}
    assert here("compare", env=job).code == 1


def test_added_benchmarks_do_not_dilute_the_geometric_mean(project, in_job):
    config = '[gate]\ngeomean = "1%"\n' + table()
    project.change({"a": "1000", "b": "1000"}, {"a": "1015", "abreast.toml": config + table("b")}, config)
    assert in_job("compare").code == 1
