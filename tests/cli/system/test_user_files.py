"""abreast deletes and replaces only what it created, and nothing that it writes holds a secret."""

import json
import os
import threading

import pytest
from projects import PRINT_COST, READS_MS

TOKEN = "ghp_madeUp7kQ2xZ9rT4vB8nW1yC6dF3hJ5"
FIGURE = '{"name": "a", "value": 10, "unit": "ms"}\n'
CONFIG = f"""
[[benchmark]]
name = "a"
run = "cat cost; cp cost trace"
artifacts = "trace"
{READS_MS}
"""


@pytest.fixture
def change(project):
    project.change({"cost": "10"}, {"cost": "20"}, f'build = "true"\n{CONFIG}')
    return project


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "name",
    [
        "report.json",
        "report.md",
        "junit.xml",
        "report.html",
        "logs/main/a.log",
        "logs/main/build.txt",
        "files/main/a/x",
    ],
)
def test_out_refuses_a_file_of_the_users(change, tmp_path, name):
    (mine := tmp_path / "out" / name).parent.mkdir(parents=True)
    mine.write_text("my own")
    result = change.compare("main", "--out", tmp_path / "out")
    assert (result.code, mine.read_text()) == (2, "my own")
    assert "was not written by abreast" in result.err


def test_each_command_replaces_its_own_files_and_leaves_others(change, tmp_path):
    out, store = tmp_path / "out", ["--store", tmp_path / "store"]
    commands = [
        (1, "compare", "main", "--out", out),
        (1, "merge", out, "--out", tmp_path / "joined"),
        (0, "run", "--record", *store, "--out", out),
        (0, "bisect", "main", "--out", out),
        *((0, "history", *store, "--out", out / f"all.{form}") for form in ("csv", "json", "xlsx")),
    ]
    for is_first in (True, False):
        for code, *words in commands:
            assert change.abreast(*words).code == code
        if is_first:
            (out / "files/main/a/notes").write_text("my own")
    assert (out / "files/main/a/notes").read_text() == "my own"


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("x.json", ["run", "--out", "{}/x.json"]),
        ("x.csv", ["history", "--store", "{}/store", "--out", "{}/x.csv"]),
        ("bisect.json", ["bisect", "main", "--out", "{}"]),
        ("flame.svg", ["explain", "main", "--out", "{}"]),
        ("durations.json", ["merge", "{}/parts", "--out", "{}"]),
    ],
)
def test_other_commands_refuse_too(change, tmp_path, name, words):
    (tmp_path / name).write_text('{"mine": 1}')
    assert change.abreast(*(word.format(tmp_path) for word in words)).code == 2
    assert (tmp_path / name).read_text() == '{"mine": 1}'


def test_a_pipe_is_written_to_and_a_link_is_followed(change, tmp_path):
    store, got = ["--store", tmp_path / "store"], []
    change.abreast("run", "--record", *store)
    os.mkfifo(pipe := tmp_path / "pipe.csv")
    (reader := threading.Thread(target=lambda: got.append(pipe.read_text()), daemon=True)).start()
    change.abreast("history", *store, "--out", pipe)
    reader.join(60)
    (link := tmp_path / "link.csv").symlink_to("real.csv")
    change.abreast("history", *store, "--out", link)
    assert (pipe.is_fifo(), link.is_symlink()) == (True, True)
    assert got == [(tmp_path / "real.csv").read_text()]


@pytest.mark.parametrize(("before", "code"), [("earlier rows", 2), ("", 1), (None, 1)])
@pytest.mark.parametrize("measure", ["wall", "duet"])
def test_a_result_file_outside_the_slots_is_left_as_it_was(change, tmp_path, before, code, measure):
    file = tmp_path / "results.txt"
    if before is not None:
        file.write_text(before)
    result = change.compare("main", "--measure", measure, "--read-file", file, *PRINT_COST[:-2], f"cat cost >> {file}")
    assert (result.code, file.read_text() if file.exists() else None) == (code, before)
    assert code == 2 or result.row["change"] == 1


def test_a_result_file_in_a_folder_side_survives(project):
    project.write({"old/cost": "10", "new/cost": "10", "new/result": "measured by hand"})
    result = project.compare("./old", "./new", "--read-file", "result", *PRINT_COST[:-2], "cp cost result")
    assert (result.code, (project.root / "new/result").read_text()) == (2, "measured by hand")


def test_paths_into_the_working_tree_are_moved_as_data(change, tmp_path, monkeypatch):
    monkeypatch.setenv("ABREAST_CACHE_DIR", str(tmp_path / "my cache's $(exit 9)"))
    change.write({"result": "tracked"})
    change.git("add", "result")
    file = change.root / "result"
    result = change.compare("main", "--read-file", file, *PRINT_COST[:-2], f'cat "{change.root}/cost" > {file}')
    assert (result.row["change"], file.read_text()) == (1, "tracked")


def test_a_backup_keeps_what_the_store_has_lost(project, tmp_path):
    project.commit({"r.jsonl": FIGURE})
    backup = ["--backup", tmp_path / "backup"]
    project.abreast("record", "r.jsonl", "--store", tmp_path / "lost", *backup, "--pr", "7")
    before = contents(tmp_path / "backup")
    project.abreast("record", "r.jsonl", "--store", tmp_path / "new", *backup)
    assert before.items() < contents(tmp_path / "backup").items()


def test_no_file_and_no_output_holds_a_secret(project, tmp_path, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", TOKEN)
    scripts = {
        "cut": "printf %075d 0; echo $DEPLOY_TOKEN",
        "long": "echo $DEPLOY_TOKEN; printf %016377d 0; exit 1",
        "named": 'echo "{\\"name\\": \\"$DEPLOY_TOKEN\\", \\"value\\": 1}" | tee "log-$DEPLOY_TOKEN"',
        "cell": "printf 'name,time_ms\\na,%035d%s\\n' 0 $DEPLOY_TOKEN",
    }
    keys = {
        "cut": "same_output = true",
        "long": "",
        "named": 'read = "jsonl"\nartifacts = "log-*"',
        "cell": 'read = "csv"',
    }
    config = f'build = "printf %s {TOKEN}"\n' + "".join(
        f'[[benchmark]]\nname = "{name}"\nrun = "sh {name}.sh {{key}}"\nmatrix.key = ["{TOKEN}"]\n{more}\n'
        for name, more in keys.items()
    )
    project.change({f"{name}.sh": "true" for name in scripts}, {f"{k}.sh": v for k, v in scripts.items()}, config)
    out, store = tmp_path / "out", ["--store", tmp_path / "out/store"]
    results = [
        project.abreast("compare", "main", "--max-runs", "30", "--out", out / "compare"),
        project.abreast("run", "--json", "--record", "--label", f"key={TOKEN}", *store, "--out", out / "run"),
        project.abreast("run", "--record", "--testbed", TOKEN, *store, "--", "echo", "x" * 38, TOKEN, "y" * 60),
        project.abreast("site", *store, "--title", TOKEN, "--out", out / "site"),
        project.abreast("compare", f"--{TOKEN}"),
    ]
    assert [result.code for result in results] == [1, 1, 0, 0, 2]
    texts = [text for result in results for text in (result.out, result.err)]
    texts += [f"{path} {data.decode()}" for path, data in contents(out).items()]
    assert [text[:300] for text in texts if TOKEN[:5] in text or TOKEN[-5:] in text] == []


def test_a_secret_that_an_earlier_release_stored_reaches_no_page(project, tmp_path, monkeypatch):
    project.commit({"r.jsonl": FIGURE.replace('"a"', f'"login {TOKEN}"')})
    store = ["--store", tmp_path / "store"]
    project.abreast("record", "r.jsonl", *store)
    monkeypatch.setenv("DEPLOY_TOKEN", TOKEN)
    assert project.abreast("check", "r.jsonl", "--against", "last:5", *store, "--json").verdicts == {
        "login ***": "unchanged"
    }
    project.abreast("site", *store, "--out", tmp_path / "site")
    assert not any(TOKEN.encode() in data for data in contents(tmp_path / "site").values())


def test_no_command_prints_a_workflow_command(project, tmp_path):
    name, store = "x\n::error::pwn ##[error]pwn", ["--store", tmp_path / "store"]
    project.commit({"r": json.dumps({"name": name, "value": 1, "unit": "ms"})})
    commands = [
        ["record", "r", *store, "--json", "--label", "a=##[b]"],
        ["check", "r", "--against", "r", "--same", "--out", "out"],
        *(["history", *store, "--format", form] for form in ("text", "csv", "json")),
        ["history", *store, "--format", "csv", "--out", "/dev/stdout"],
        *(["report", "out", "--format", form] for form in ("csv", "html", "json", "junit", "markdown")),
        ["read", "r", "--json"],
        ["read", "--##[error]", "--json"],
    ]
    for words in commands:
        result = project.abreast(*words)
        assert result.out or result.err
        assert not [
            line for line in (result.out + result.err).splitlines() if line.lstrip().startswith("::") or "##[" in line
        ]
    assert project.abreast("read", "r", "--json").report["series"][0]["name"] == name
