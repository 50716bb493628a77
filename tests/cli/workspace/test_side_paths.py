"""A side's path is no part of a name or an answer."""

import pytest
from projects import Project

FIGURE = """echo '{"name": "load '$PWD/data'", "params": {"to": "'$1/out'"}, "value": 5, "unit": "ms"}'"""


@pytest.fixture(autouse=True)
def cache_with_odd_characters(tmp_path, monkeypatch):
    monkeypatch.setenv("ABREAST_CACHE_DIR", str(tmp_path / "cäche+"))


def config(run, keys):
    return f"[[benchmark]]\nname = 'a'\nexact = true\nrun = '{run}'\n{keys}"


def test_names_and_parameters(project):
    project.change({"bench": FIGURE}, {}, config("sh bench {scratch}", "read = 'jsonl'"))
    row = project.compare().row
    assert (row["name"], row["params"], row["verdict"]) == ("load {root}/data", {"to": "{scratch}/out"}, "unchanged")


@pytest.mark.parametrize("same_output", ["true", "'^Result'"])
def test_answers_in_any_spelling(project, same_output):
    bench = r"""
        import json, pathlib, re, sys
        here = pathlib.Path.cwd()
        print("Result", here, json.dumps(str(here)), here.as_uri(), re.sub(r"\W", "_", str(here)), sys.argv[1])
        print("Result", open("answer").read())
        """
    keys = f"same_output = {same_output}\nread = {{ regex = '^Result (?P<value>\\d+)$', unit = 'ms' }}"
    project.change({"bench.py": bench, "answer": "1"}, {}, config("python -S bench.py {scratch}", keys))
    assert project.compare().row["verdict"] == "unchanged"
    project.write({"answer": "2"})
    assert project.compare().row["verdict"] == "broken"


def test_folder_sides_whose_paths_start_alike(tmp_path):
    project = Project(tmp_path)
    project.write({"v1/bench": FIGURE, "v10/bench": FIGURE})
    project.write({"abreast.toml": config(f"sh bench {tmp_path}/v1", "read = 'jsonl'\nsame_output = true")})
    assert project.compare("./v1", "./v10").row["verdict"] == "unchanged"


def test_a_repository_whose_path_has_a_line_break(tmp_path):
    project = Project.create(tmp_path / 'a\n"b\\')
    project.change({"bench": FIGURE}, {}, config("sh bench x", "read = 'jsonl'"))
    assert project.compare().row["verdict"] == "unchanged"
