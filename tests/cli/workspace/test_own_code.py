"""Each side runs its own code, by whatever route a command reaches it, and harmless set-ups are left alone."""

import os
import shutil
import subprocess
import sys
import threading

import pytest
from projects import READ_MS, READS_MS

from abreast.system import process
from abreast.workspace.isolation import watch

needs_watch = pytest.mark.skipif(not watch.is_supported(), reason="needs seccomp user notification")
COSTS = ({"cost.sh": "echo 10"}, {"cost.sh": "echo 20"})


def compare(project, command, *flags):
    return project.compare("--max-runs", "2", *flags, *READ_MS, "--", command)


def figures(result):
    assert result.code != 2, result.err
    return round(result.row["base"] * 1000), round(result.row["head"] * 1000)


def refusal(result):
    assert result.code == 2, result.err
    return " ".join(result.err.split())


def program(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


def test_a_workspace_variable_leads_to_the_sides_code_and_the_trees_data(project, monkeypatch):
    project.change({"cost.sh": "echo 1$(cat $1)", ".gitignore": "data"}, {"cost.sh": "echo 2$(cat $1)"})
    project.write({"data/digit": "7"})
    monkeypatch.setenv("CHECKOUT", str(project.root))
    assert figures(compare(project, 'sh "$CHECKOUT"/cost.sh ${CHECKOUT}/data/digit')) == (17, 27)


@needs_watch
def test_a_script_that_uses_a_workspace_variable_is_redirected_only_if_it_reaches_code(project, monkeypatch):
    scripts = {"code": "sh $CHECKOUT/cost.sh", "digit": "echo $(sh cost.sh)$(cat $CHECKOUT/data)"}
    scripts |= {"build": "mkdir out && cp $CHECKOUT/cost.sh out", "built": "sh $CHECKOUT/out/cost.sh"}
    project.change(COSTS[0] | scripts | {".gitignore": "data"}, COSTS[1])
    project.write({"data": "7"})
    monkeypatch.setenv("CHECKOUT", str(project.root))
    assert figures(compare(project, "sh code")) == (10, 20)
    assert figures(compare(project, "sh digit")) == (107, 207)
    assert figures(compare(project, "sh built", "--build", "sh build")) == (10, 20)


def test_paths_in_the_configs_variables_are_remapped(project, monkeypatch):
    config = f"""
        env = {{ ROOT = "$CHECKOUT" }}
        [[benchmark]]
        name = "cost"
        run = "echo $(sh $ROOT/cost.sh)$(sh ${{FLAGS#-I}})"
        env = {{ FLAGS = "-I{project.root}/cost.sh" }}
        {READS_MS}
        """
    project.change(*COSTS, config)
    monkeypatch.setenv("CHECKOUT", str(project.root))
    assert figures(project.compare("--max-runs", "2")) == (1010, 2020)


@needs_watch
@pytest.mark.parametrize("flags", [(), ("--warmup", "0"), ("--measure", "duet"), ("--build", "sh bench")], ids=str)
def test_a_fixed_path_into_the_working_tree_stops_the_run(project, flags):
    project.change(COSTS[0] | {"bench": f"cd {project.root} && sh cost.sh"}, COSTS[1])
    command = "echo 1" if "--build" in flags else "sh bench"
    assert f"main uses {project.root}/cost.sh, which is not its own code" in refusal(compare(project, command, *flags))


@needs_watch
def test_isolate_can_be_turned_off(project):
    project.change(COSTS[0] | {"bench": f"sh {project.root}/cost.sh"}, COSTS[1], "isolate = false")
    assert figures(compare(project, "sh bench")) == (20, 20)


@needs_watch
@pytest.mark.parametrize("cost", [20, 5], ids=["head's", "a release"])
def test_an_installed_script_on_the_path_stops_the_run(project, tmp_path, monkeypatch, cost):
    script = "#!/bin/sh\nset -e\numask 22\necho {}\n".format
    project.change({"bin/shop.sh": script(10)}, {"bin/shop.sh": script(20)})
    program(tmp_path / "bin/shop", script(cost))
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    assert "which is a copy of bin/shop.sh" in refusal(compare(project, "shop"))
    assert figures(compare(project, "shop > /dev/null; sh bin/shop.sh")) == (10, 20)


@needs_watch
def test_builds_that_install_to_one_place_stop_the_run_also_from_a_warm_cache(project, tmp_path):
    project.change(*COSTS)
    for _ in range(2):
        result = compare(project, f"sh {tmp_path}/made", "--build", f"cat cost.sh > {tmp_path}/made")
        assert "its build wrote and another has since overwritten" in refusal(result)
    own = f"{tmp_path}/$ABREAST_ROLE.cost"
    assert figures(compare(project, f"sh {own}", "--build", f"cat cost.sh > {own}")) == (10, 20)


@needs_watch
def test_a_program_built_in_the_working_tree_stops_the_run_but_a_tool_does_not(project, monkeypatch):
    project.change({"cost": "10", "x.c": "a", ".gitignore": "build\n.tools"}, {"cost": "20", "x.c": "b"})
    for folder in ("build", ".tools"):
        (project.root / folder).mkdir()
        shutil.copy(shutil.which("cat"), project.root / folder / "show")
    assert "which it did not build" in refusal(compare(project, f"{project.root}/build/show cost"))
    monkeypatch.setenv("PATH", f"{project.root}/.tools:{os.environ['PATH']}")
    assert figures(compare(project, f"{project.root}/.tools/show cost | show")) == (10, 20)


@pytest.fixture
def python(project):
    """An environment in the working tree, with an editable install of the project and one other package."""
    bench = "import shop, other; print(shop.COST + other.COST)"
    base = {"src/shop/__init__.py": "COST = 10", "bench.py": bench, ".gitignore": ".venv\n__pycache__"}
    project.change(base, {"src/shop/__init__.py": "COST = 20"})
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", project.root / ".venv"], check=True)
    (packages,) = project.root.glob(".venv/lib/*/site-packages")
    (packages / "shop.pth").write_text(f"{project.root}/src\n")
    (packages / "other.py").write_text("COST = 1")
    return project.root / ".venv/bin/python"


@needs_watch
def test_python_without_the_hook_is_redirected_or_stopped(project, python):
    subprocess.run([python, "bench.py"], cwd=project.root, check=True)  # From now on, Python opens only the bytecode.
    assert figures(compare(project, f"PYTHONPATH=elsewhere {python} bench.py")) == (11, 21)
    assert f"main uses {project.root}/src/shop/__init__.py" in refusal(compare(project, f"{python} -I bench.py"))

    (link,) = project.root.glob(".venv/lib/*/site-packages/shop.pth")
    link.unlink()
    program(link.parent / "shop/__init__.py", "COST = 3")
    assert "import shop from one installed copy" in refusal(compare(project, f"{python} -I bench.py"))


def test_a_user_who_reads_and_edits_the_tree_meanwhile_stops_nothing(project):
    project.change(*COSTS)
    done = threading.Event()

    def edit():
        while not done.wait(0.002):
            (project.root / "notes").write_text((project.root / "cost.sh").read_text())

    (editor := threading.Thread(target=edit)).start()
    try:
        assert figures(compare(project, "sleep 0.02; sh cost.sh")) == (10, 20)
    finally:
        done.set()
        editor.join()


@needs_watch
@pytest.mark.parametrize("warmup", ["0", "1"])
def test_no_sample_is_watched(project, warmup):
    project.change(*COSTS)
    count = "sed -n 's/^Seccomp_filters:\\s*/1/p' /proc/self/status"
    unwatched = int(subprocess.run(count, shell=True, capture_output=True, check=True).stdout)
    assert figures(compare(project, count, "--warmup", warmup)) == (unwatched, unwatched)


@needs_watch
def test_where_watching_is_refused_variables_are_redirected_anyway(project, monkeypatch):
    project.change(COSTS[0] | {"bench": "sh $CHECKOUT/cost.sh"}, COSTS[1])
    monkeypatch.setenv("CHECKOUT", str(project.root))
    command = [sys.executable, "-m", "abreast", "compare", "--max-runs=2", *READ_MS, "--", "sh bench"]
    with watch.Watch() as outer:  # A process can have only one listener.
        printed = process.run([*outer.prefix(), *command], cwd=project.root).tail
    assert "+100.0%" in printed
    assert "only known routes" in " ".join(printed.split())


@pytest.mark.parametrize(("guard", "code"), [("test -e {program} ||", 2), ("", 1)])
def test_a_program_that_runs_make_outside_their_sides_must_be_made_anew(project, tmp_path, guard, code):
    program = tmp_path / "program"
    project.change({"source": "#!/bin/sh\necho 100"}, {"source": "#!/bin/sh\necho 200"})
    script = f"{guard.format(program=program)} install source {program}; {program}"
    assert project.compare(*READ_MS, "--", script).code == code
