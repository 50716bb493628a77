"""What is kept of a benchmark's output, and the forms that a report takes."""

from projects import READS_MS


def test_artifacts_are_kept_of_a_failed_run_too_and_not_of_another_case(project, tmp_path):
    config = f"""
        [[benchmark]]
        name = "b"
        matrix.n = [1, 2]
        run = "mkdir -p .logs; cat cost >.logs/{{n}}; cat cost; test {{n}} = 1"
        artifacts = ".logs"
        exact = true
        {READS_MS}
    """
    project.change({"cost": "10"}, {"cost": "20"}, config)
    project.compare("--out", tmp_path / "out")
    kept = [path for path in (tmp_path / "out/files").rglob("*") if path.is_file()]
    assert sorted((path.parent.name, path.name, path.read_text()) for path in kept) == [
        ("logs", name, cost) for name in "12" for cost in ("10", "20")
    ]


def test_a_benchmark_for_other_testbeds_is_named_and_not_run(project):
    config = "".join(
        f'[[benchmark]]\nname = "{name}"\nrun = "cat cost"\nexact = true\ntestbeds = "{name}*"\n{READS_MS}\n'
        for name in "ab"
    )
    project.change({"cost": "10"}, {"cost": "20"}, config)
    result = project.compare("--testbed=a100")
    assert (result.verdicts, result.report["warnings"]) == ({"a": "regressed"}, [])
    assert "for other testbeds than a100: b." in " ".join(result.report["notes"])
    assert project.compare("--testbed=c").code == 2


def test_a_cases_build_that_hangs_is_its_own_failure(project):
    config = f'[[benchmark]]\nname = "b"\nbuild = "sh build"\nbuild_timeout = "2s"\nrun = "echo 1"\n{READS_MS}'
    project.change({"build": ""}, {"build": "sleep 600"}, config)
    row = project.compare().row
    assert (row["verdict"], row["head_outcome"]) == ("broken", "timeout")
