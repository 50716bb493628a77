"""Whole reports, for fixed seeds and figures, against those saved in `golden/`.

After an intended change, run with ABREAST_UPDATE_GOLDEN=1 and read the diff.
"""

import json
import math
import os
import random
import re

import pytest
from histories import abreast, near, run_of
from paths import TESTS
from samplers import listed, noisy, steady

import abreast as api

GOLDEN = TESTS / "golden"
# Each run prints the next line of its benchmark's file, so that the noise is the same every time.
NEXT_LINE = 'n=$(($(cat "$2/n" 2>/dev/null || echo 0) + 1)); echo $n >"$2/n"; eval "$(sed -n "${n}p" "$1")"'
READ = r"""read = { regex = '^(?P<name>\S+) (?P<value>\S+) (?P<unit>\S+)$' }"""


@pytest.fixture(autouse=True)
def fixed_commits(monkeypatch):
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_DATE", "2026-01-01T00:00:00Z")


def without_the_machine(report):
    for run in report["runs"]:
        run["context"] |= {"time": None, "machine": {}}
    for testbed in report["testbeds"]:
        testbed["machine"] = {}
    for failure in report["failures"]:
        failure["log"] = re.sub(r"(?m)^  .*\n", "", failure["log"])  # A traceback's frames.
    for turn in report["order"]:
        turn.pop("contention", None)
    if report["sampling"]:
        report["sampling"] |= {"seconds": None, "seconds_per_run": {}, "contention": None}
    if report["shard"]:
        report["shard"]["plan"] = "DIGEST"  # It changes with each key that the config gains.
    return report


def as_text(report):
    """With a line for each row, run and so on."""

    def field(value):
        is_listed = isinstance(value, list) and value
        return "[\n" + ",\n".join(f"  {json.dumps(one)}" for one in value) + "\n ]" if is_listed else json.dumps(value)

    return "{\n" + ",\n".join(f' "{key}": {field(value)}' for key, value in report.items()) + "\n}\n"


def is_close(saved, made):
    """The last digits of an estimate depend on the processor."""
    if isinstance(saved, dict) and isinstance(made, dict):
        return is_close(list(saved.items()), list(made.items()))
    if isinstance(saved, list | tuple) and isinstance(made, list | tuple):
        return len(saved) == len(made) and all(map(is_close, saved, made))
    is_number = isinstance(saved, float) and isinstance(made, float)
    return math.isclose(saved, made, rel_tol=1e-5, abs_tol=1e-7 * (abs(saved) > 1e-5)) if is_number else saved == made


@pytest.fixture
def golden(request, tmp_path):
    def compare(document, code):
        name = re.sub(r"\W+", "-", request.node.name.removeprefix("test_")).strip("-")
        report = without_the_machine(json.loads(document.replace(str(tmp_path), "TMP")))
        (file := tmp_path / "report.json").write_text(as_text(report))
        terminal, markdown = (abreast(tmp_path, "report", file, "--format", form).out for form in ("text", "md"))
        made = {"json": as_text(report), "txt": f"{terminal}Exit code {code}\n", "md": markdown}
        for suffix, text in made.items():
            path = GOLDEN / f"{name}.{suffix}"
            is_same = path.exists() and suffix == "json" and is_close(json.loads(path.read_text()), report)
            if os.environ.get("ABREAST_UPDATE_GOLDEN") and not is_same:
                path.write_text(text)
            assert is_same or text == path.read_text()

    return lambda result: compare(
        *((result.to_json(), result.exit_code) if hasattr(result, "to_json") else (result.out, result.code))
    )


def crash():
    raise TimeoutError("too slow")


def test_paired_functions(golden):
    benchmarks = {
        "slower": noisy(0.2, 0.02, 1),
        "faster": noisy(-0.2, 0.02, 2),
        "same": noisy(0, 0.004, 3),
        "noisy": noisy(0, 0.2, 4),
        "size": steady(100, 101),
        "crashes": (lambda: 1.0, crash),
        "fixed": (crash, lambda: 1.0),
        "suite": steady({"kept": 1.0, "gone": 1.0}, {"kept": 1.0, "added": 1.0}),
    }
    rules = [api.Rule("size", threshold=0, exact=True), api.Rule("nothing", gate=False)]
    golden(api.compare(benchmarks, seed=1, max_runs=160, unit="ms", rules=rules))


def test_paired_geometric_mean(golden):
    benchmarks = {f"b{n}": noisy(0.02, 0.005, n) for n in range(4)}
    golden(api.compare(benchmarks, seed=2, max_runs=200, threshold=0.05, gate=api.Gate(geomean=0.01)))


def test_paired_few_pairs_and_several_heads(golden):
    benchmarks = {"a": listed([10, 10.1, 9.9], [20, 20.3, 19.9], [10.1, 10, 10]), "b": steady(5, 5, 2)}
    golden(api.compare(benchmarks, seed=3, max_runs=18, unit="MB/s", sides=["old", "gcc", "clang"]))


def test_paired_many_series(golden):
    def suite(seed, change):
        dice = random.Random(seed)
        return lambda: {f"s{n}": (1 + change * (n < 2)) * math.exp(dice.gauss(0, 0.002 * (n + 1))) for n in range(17)}

    golden(api.compare({"suite": (suite(1, 0), suite(2, 0.1))}, seed=4, max_runs=32))


def test_paired_out_of_runs(golden):
    golden(api.compare({name: steady(1, 1) for name in "abc"}, seed=5, max_runs=4))


def lines(figures, seed, unit="ms"):
    dice = random.Random(seed)
    return "".join(
        "".join(f"echo {name} {level * (1 + dice.gauss(0, 0.004)):.4f} {unit}; " for name, level in figures.items())
        + "\n"
        for _ in range(120)
    )


def suite_of(project, base, head, top=""):
    tables = "".join(f'[[benchmark]]\nname = "{name}"\nrun = "sh next {name} {{scratch}}"\n{READ}\n' for name in base)
    project.change({"next": NEXT_LINE, **base}, head, f'testbed = "rig"\n{top}\n{tables}')


def test_paired_commands(project, golden):
    base = {name: lines({name: 10}, name) for name in ("slow", "crash", "skip", "flaky", "unit", "never")}
    base |= {"one": lines({"shared": 1}, 1), "two": lines({"shared": 2}, 2), "never": "exit 4\n" * 9}
    head = {
        "slow": lines({"slow": 12}, 3),
        "crash": "echo boom; exit 3\n" * 9,
        "skip": "echo no device; exit 77\n" * 9,
        "flaky": "echo flaky 10 ms\nexit 1\n" + lines({"flaky": 10}, 4),
        "unit": lines({"unit": 10}, 5, "MB/s"),
    }
    suite_of(project, base, head)
    golden(project.compare("main", "--max-runs", "110"))


def test_paired_build_failure(project, golden):
    suite_of(project, {"a": lines({"a": 1}, 1)}, {"broken": ""}, 'build = "echo building; test ! -e broken"')
    result = project.compare("main")
    result.out = re.sub(r"slots/\w+", "slots/ID", result.out)
    golden(result)


@pytest.fixture
def shards(project, tmp_path):
    base = {name: lines({name: 10}, name) for name in "abc"}
    head = {name: lines({name: level}, f"{name}'") for name, level in zip("abc", (10.2, 10.2, 11), strict=True)}
    suite_of(project, base, head, '[gate]\ngeomean = "1%"')

    def run(*words, out):
        result = project.compare("main", "--max-runs", "80", *words, "--out", tmp_path / "parts" / out)
        project.abreast("clean")  # It holds the count of runs.
        return result

    return run


def test_shard(shards, golden):
    golden(shards("--shard", "1/2", out="1"))


@pytest.mark.parametrize("delivered", ["12", "2"])
def test_merged_shards(shards, tmp_path, golden, delivered):
    for index in delivered:
        shards("--shard", f"{index}/2", out=index)
    golden(abreast(tmp_path, "merge", "parts", "--json"))


def test_merged_testbeds(shards, tmp_path, golden):
    shards("--testbed", "x86", "--only", "a", out="x86")
    shards("--testbed", "arm", "--only", "c", out="arm")
    golden(abreast(tmp_path, "merge", "parts", "absent", "--expect", "gpu", "--json"))


def results(folder, name, records):
    (folder / name).write_text("".join(json.dumps(record) + "\n" for record in records))


@pytest.mark.parametrize("processes", [1, 5])
def test_unpaired(tmp_path, golden, processes):
    (tmp_path / "abreast.toml").write_text('[gate]\ngeomean = "2%"\n')
    for side, levels in (("old", (10, 10, 10)), ("new", (13, 10, 7))):
        (tmp_path / side).mkdir()
        for process in range(processes):
            named = zip("abc", levels, strict=True)
            records = [
                {"name": name, "samples": near(level, 5, 0.01, (side, name, process)), "unit": "ms"}
                for name, level in named
            ]
            records += [{"name": side, "value": 1, "unit": "ms"}, {"name": "score", "value": len(side) + levels[0]}]
            records += [
                {"name": "load", "value": 5, "unit": "ms"} if side == "old" else {"name": "load", "error": "no memory"}
            ]
            results(tmp_path / side, f"{process}.jsonl", records)
    golden(abreast(tmp_path, "check", "new", "--against", "old", "--json"))


def test_unpaired_other_machine(tmp_path, golden):
    for name in "AB":
        (tmp_path / f"{name}.json").write_text(json.dumps(run_of({"sum": 10}, machine={"cpu": name})))
    golden(abreast(tmp_path, "check", "B.json", "--against", "A.json", "--json"))


def store_nights(tracked, nights):
    for day, figures in enumerate(nights, start=1):
        tracked.commit({"day": str(day)})
        tracked.record(figures, "--time", f"2026-01-{day:02}")


@pytest.mark.parametrize("rule", ["last-good", "last:10", "last:10 --sigmas 3", "best:10", "last:10 --drift 12"])
def test_history(tracked, golden, rule):
    series = {
        "steady": near(10, 13),
        "noisy": near(10, 13, 0.08),
        "stepped": near(10, 8, seed=2) + near(12, 5),
        "accepted": near(10, 8, seed=3) + near(20, 5),
        "sliding": [10 * 1.008**day for day in range(13)],
        "crashed": [*near(10, 12), None],
    }
    *nights, tonight = [dict(zip(series, values, strict=True)) for values in zip(*series.values(), strict=True)]
    store_nights(tracked, [night | {"gone": 1} for night in nights])
    tracked.call("accept", "accepted", "--reason", "it checks bounds", "--commit", "HEAD~3")
    tracked.commit({"day": "last"})
    golden(tracked.check(tonight | {"new": 1}, *rule.split()))


def test_history_without_a_baseline(tracked, golden):
    tracked.commit({})
    golden(tracked.check(10, "last:10", "--require-baseline"))


def test_history_confirmed(tracked, golden):
    base = {name: lines({name: 10}, name) for name in ("real", "noise")}
    suite_of(tracked, base, {"real": lines({"real": 12}, 1)}, '[gate]\ngeomean = "15%"')
    tracked.record({"real": 10, "noise": 10}, "--commit", "main", "--branch", "main")
    tracked.write({"abreast.toml": "seed = 1\n" + (tracked.root / "abreast.toml").read_text()})
    golden(tracked.check({"real": 12, "noise": 13}, "last-good", "--confirm", "--threshold", "3%", "--budget", "1h"))


def test_limits(tracked, golden):
    limits = """
        [rig.time]
        under = { max = "12 ms" }
        over = { max = "8 ms" }
        fast = { near = "20 ms", within = "5%" }
        crashed = { max = "1 s" }
        gone = { max = "1 s" }
        "idle*" = { max = "1 s" }
    """
    tracked.commit({"abreast-limits.toml": limits})
    golden(tracked.check({"under": 10, "over": 10, "fast": 10, "crashed": None, "free": 10}, "limits"))
