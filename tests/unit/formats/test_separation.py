"""Different benchmarks stay apart, repeats stay together, and no result or failure is lost."""

import io
import json

import pytest
from results import CATCH2, SAMPLES, digest, read

import abreast
from abreast.errors import InputError
from abreast.formats.read_options import ReadOptions
from abreast.formats.registry import read_run
from abreast.formats.text import Source

MS = r"(?P<value>[\d.]+) (?P<unit>ms)"
HEADER = "Benchmark           Time             CPU   Iterations\n"


def counts(series):
    return {one.label: sum(map(len, one.samples)) for one in series if one.metric == "time"}


def run_of(text):
    return read_run(Source("out", io.BytesIO(text.encode())), ReadOptions())


def google(*rows, program=None):
    entries = [{"name": name, "real_time": time, **more} for name, time, more in rows]
    return json.dumps({"context": {"executable": program}, "benchmarks": entries}) + "\n"


def console(*names):
    return HEADER + "".join(f"{name}        5 ns      5 ns     100\n" for name in names)


def criterion(*names):
    return "".join(f"{name}     time:   [1.0 ns 2.0 ns 3.0 ns]\n" for name in names)


def running(target, digit=0):
    return f"     Running benches/{target}.rs (target/release/deps/{target}-{str(digit) * 16})\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            google(
                *(("a", 1, {"family_index": 7 - family, "repetition_index": n}) for n in (0, 1) for family in (0, 1))
            ),
            {"a": 2, "a[occurrence=2]": 2},
        ),
        (
            google(("a", 1, {}), program="/x/one") + google(("a", 1, {}), program="/x/two"),
            {"a[program=one]": 1, "a[program=two]": 1},
        ),
        (google(("a", 1, {}), program="/1/build/b") + google(("a", 1, {}), program="/2/build/b"), {"a": 2}),
        (
            google(("a", 1, {}), program="set/b") + google(("a", 1, {}), program="map/b"),
            {"a[folder=set]": 1, "a[folder=map]": 1},
        ),
        (console("a", "a", "a_mean", "a_stddev") * 2, {"a": 4}),
        (console(*["a", "a", "a_mean", "a_stddev"] * 2), {"a": 2, "a[occurrence=2]": 2}),
        (console("a", "b") + console("a", "c"), {"a": 1, "b": 1, "a[occurrence=2]": 1, "c": 1}),
        (console("a", "b") + console("a"), {"a": 2, "b": 1}),
        ("".join(f"Running ./{x}\nRun on (2 X)\n{console('a')}" for x in "xy"), {"a[program=x]": 1, "a[program=y]": 1}),
        ((running("x") + criterion("a")) * 3, {"a": 3}),
        (
            running("x") + criterion("a", "b") + running("x", 1) + criterion("a"),
            {"a[target=x]": 1, "b": 1, "a[target=x 2]": 1},
        ),
        (criterion("a", "a"), {"a": 1, "a[occurrence=2]": 1}),
        ("BenchmarkA-2 \t 10\t 5 ns/op\n" * 3, {"BenchmarkA-2": 3}),
        ("Mean +- std dev: 1 ms +- 0 ms\n" * 2, {"benchmark": 1, "benchmark[occurrence=2]": 1}),
        (json.dumps({"results": [{"command": "ls", "mean": 1}] * 2}), {"ls": 1, "ls[occurrence=2]": 1}),
        (
            json.dumps([{"name": "a", "unit": "s", "value": 1, "extra": x} for x in ("set: 10", "set: 12", "map: 9")]),
            {"a[extra=set]": 2, "a[extra=map]": 1},
        ),
    ],
)
def test_a_harness_s_benchmarks_of_one_name(text, expected):
    assert counts(read(text)) == expected


@pytest.mark.parametrize(
    "form", ["jmh", "benchmarkdotnet", "nvbench", "pyperf", "pytest-benchmark", "asv", "bencher-bmf"]
)
def test_a_document_that_is_printed_twice_holds_repeats(form):
    content, expected = SAMPLES[form]
    assert digest(read(content * 2)) == expected


def test_files_are_repeats_unless_they_are_of_different_programs(tmp_path):
    for file, program in (("1", "set"), ("2", "set"), ("3", "map")):
        (tmp_path / f"{file}.json").write_text(google(("a", 1, {}), (program, 1, {}), program=program))
    assert counts(abreast.read(tmp_path).series) == {"a[program=set]": 2, "set": 2, "a[program=map]": 1, "map": 1}


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["read 1 ms", "solve 9 ms", "read 2 ms"], {"[line=read]": 2, "[line=solve]": 1}),
        (["1 ms to read", "9 ms to solve"], {"[line=to read]": 1, "[line=to solve]": 1}),
        (["read 1 ms, solve 9 ms"], {"[line=read]": 1, "[line=solve]": 1}),
        (["n=1000: 1 ms", "n=2000: 2 ms"], {"[line=n=1000]": 1, "[line=n=2000]": 1}),
        (["gemm_123 1 ms", "gemm_457 2 ms"], {"[line=gemm_123]": 1, "[line=gemm_457]": 1}),
        (["== set ==", "took 1 ms", "== map ==", "took 9 ms"], {"[heading=set]": 1, "[heading=map]": 1}),
        (["took 1 ms"] * 10, {"": 10}),
        ([f"run {n}: 1 ms" for n in range(10)], {"": 10}),
        ([f"[{n}/9] trial_{n} 1 ms" for n in range(1, 10)], {"": 9}),
        ([f"2026-01-02 10:00:0{n},12{n} INFO sent {4711 + 13 * n} rows in 1 ms" for n in range(3)], {"": 3}),
        (["took 3 ms", "took 2 ms (best so far)", "retrying", "took 4 ms"], {"": 3}),
        (["wrote /tmp/abc/x in 1 ms", "wrote /tmp/xyz/x in 1 ms"], {"": 2}),
    ],
)
def test_lines_that_one_regex_matches(lines, expected):
    found = counts(read("\n".join(lines), regex=MS))
    assert {label.removeprefix("benchmark"): count for label, count in found.items()} == expected


@pytest.mark.parametrize(
    ("text", "how", "expected"),
    [
        (
            "name,n,dtype,time\na,1,f16,1.5\na,1,f32,2.5\nb,1,f16,1.5",
            {"params": "n"},
            ["a[n=1,dtype=f16]", "a[n=1,dtype=f32]", "b[n=1]"],
        ),
        ("name,keys,time\na,1000,1.5\na,2000,2.5", {"values": "time"}, ["a[keys=1000]", "a[keys=2000]"]),
        ("name,keys,time\na,1000,1.5\na,2000,2.5", {"values": "time", "ignore": "keys"}, ["a"]),
        ("name,density,time\na,0.1,1.5\na,0.5,2.5", {}, ["a[density=0.1]", "a[density=0.5]"]),
        ("name,seed,bytes,at,time\na,1,4711,10:00:01,1.5\na,2,4873,10:00:02,2.5", {"values": "time"}, ["a"]),
        ("CPU\n\nname   time\na   1.5\n\nGPU\n\nname   time\na   2.5\n", {}, ["a[title=CPU]", "a[title=GPU]"]),
        ("Run 1\n\nname   time\na   1.5\n\nRun 2\n\nname   time\na   2.5\n", {}, ["a"]),
        ('{"name": "a", "n": 10, "time_ms": 1}\n{"name": "a", "n": 20, "time_ms": 2}', {}, ["a[n=10]", "a[n=20]"]),
        ('{"name": "a", "rep": 1, "time_ms": 1}\n{"name": "a", "rep": 2, "time_ms": 2}', {}, ["a"]),
        (
            '{"name": "a", "shape": [1, 2], "value": 1}\n{"name": "a", "shape": [2, 2], "value": 1}',
            {"unit": "s"},
            ["a[shape=[1, 2]]", "a[shape=[2, 2]]"],
        ),
        ('{"name": "a", "cv": 0.013, "value": 1}\n{"name": "a", "cv": 0.027, "value": 1}', {"unit": "s"}, ["a"]),
    ],
)
def test_records_that_share_their_parameters(text, how, expected):
    assert list(counts(read(text, **how))) == expected


def test_catch2_s_names_above_their_figures_among_other_output():
    row = f"{'of keys':37}{'5':>13}{'100':>14}{'2 us':>14} \n" + f"{'7 ns':>50}{'6 ns':>14}{'8 ns':>14} \n" * 2
    rows = "".join(f"a log line\n{f'{verb} a thousand and one pairs':79}\n{row}{'':79}\n" for verb in ("put", "get"))
    found = read(CATCH2[: CATCH2.index("insert ten")] + rows)
    assert [one.name for one in found] == [f"{verb} a thousand and one pairs of keys" for verb in ("put", "get")]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("test a ... a complaint\nbench:  5 ns/iter (+/- 1)\n\ntest b ... bench:  5 ns/iter (+/- 1)\n", ["a", "b"]),
        (
            "goos: linux\nBenchmarkA-2 \t3 4 items\nready     100\t 5 ns/op\nhiBenchmarkB-2 \t 100\t 5 ns/op\n",
            ["BenchmarkA-2", "BenchmarkB-2"],
        ),
        (
            "Benchmark results follow\nBenchmarkA\nBenchmarkA/x\nBenchmarkA/x-2 \t 1\t 5 ns/op\nPASS\n",
            ["BenchmarkA/x-2"],
        ),
        ("Benchmarking a: Warming up for 1 s\nBenchmarking b: Warming up for 1 s\n" + criterion("a", "b"), ["a", "b"]),
        ("name   time\na   1.5 ms\n\nreloading the cache\nb   2.5 ms\n", ["a", "b"]),
        ('{"name": "a", "time_ms": "1.5"}\n....{"name": "b", "time_ms": 1}\n', ["a", "b"]),
    ],
)
def test_results_among_other_output(text, names):
    assert [one.name for one in read(text) if one.outcome == "ok"] == names


@pytest.mark.parametrize(
    ("text", "how", "line"),
    [
        ("test a ... oops\ntest b ... bench:  5 ns/iter (+/- 1)\n", {}, 1),
        ("BenchmarkA-2 \t 100\t ??? ns/op\nBenchmarkB-2 \t 100\t 5 ns/op\nPASS\n", {}, 1),
        (criterion("a") + "b     time:   [NaN ns NaN ns NaN ns]\n", {}, 2),
        ("Benchmarking a: Warming up for 1 s\nBenchmarking b: Warming up for 1 s\n" + criterion("b"), {}, 1),
        (console("a") + "b        inf ns      inf ns     100\n", {}, 3),
        ("a: Mean +- std dev: 1 ms +- 0 ms\nb: Mean +- std dev: 1 m\n", {}, 2),
        ("t is a Catch2 v3.0.0 host application.\n" + CATCH2, {}, 1),
        ("name   n   time\na   1   1.5\nb   crashed\n", {}, 3),
        ("a 1 ms\nb nan ms\n", {"regex": MS}, 2),
        ("took 1 ms\ntook 1e-05 ms\n", {"regex": r"took (?P<value>[\d.]+) ms"}, 2),
        ('{"op": "a", "t": 1}\n{"op": "b", "t\n', {"form": "jsonl", "values": "t", "name": "op"}, 2),
        ('{"name": "a", "time_ms": 1}\n{"name": "b", "time_ms": "slow"}\n', {}, 2),
    ],
)
def test_a_result_that_cannot_be_read_is_an_error(text, how, line):
    with pytest.raises(InputError, match=f"^out, line {line}: "):
        read(text, **how)


def test_a_name_that_is_a_key_twice_is_an_error():
    with pytest.raises(InputError, match="has the key 'a' twice"):
        read('{"a": 1.5, "a": 9.5}')


@pytest.mark.parametrize(
    ("text", "how", "outcome"),
    [
        ("name,time,status\na,0.1,FAILED\n", {"values": "time"}, "error"),
        ("name,time,status\na,0.1,passed\n", {"values": "time"}, "ok"),
        ("name,time,error\na,0.1,out of memory\n", {}, "error"),
        ("name,time,error\na,0.1,0.01\n", {}, "ok"),
        ('{"name": "a", "time_ms": 1, "success": false}', {}, "error"),
        ('{"name": "a", "status": "skipped"}', {}, "skipped"),
        ('{"name": "a", "error": "boom"}\n{"name": "a", "skipped": true}', {}, "error"),
        ("goos: linux\nBenchmarkA-2 \tsignal: killed\nFAIL\tshop\t1.0s\n", {}, "error"),
        ('<Catch2TestRun name="t"><TestCase name="A"><Skip/></TestCase></Catch2TestRun>', {}, "skipped"),
        (
            "Benchmark 1: false\n  Time (mean ± \u03c3):   1.0 ms ±   0.1 ms    [User: 0.5 ms, System: 0.1 ms]\n"
            "  Warning: Ignoring non-zero exit code.\n",
            {},
            "error",
        ),
    ],
)
def test_what_a_case_reports_of_itself_is_its_outcome(text, how, outcome):
    assert [one.outcome for one in read(text, **how)] == [outcome]


@pytest.mark.parametrize(
    ("ending", "has_died"),
    [
        ("run.sh: line 3:  4711 Segmentation fault      (core dumped) ./bench\n", True),
        ("terminate called after throwing an instance of 'int'\n", True),
        ('Traceback (most recent call last):\n  File "b.py", line 1\nMemoryError\n', True),
        ("--- FAIL: TestOther (0.00s)\nFAIL\nFAIL\tshop/other\t0.1s\n", True),
        ('Traceback (most recent call last):\n  File "b.py", line 1\nOSError: busy\nretried, and done\n', False),
        ("Aborted transactions: 0\n", False),
    ],
)
def test_output_that_ends_in_a_death_is_not_clean(ending, has_died):
    assert bool(run_of(f"BenchmarkA-2 \t 10\t 5 ns/op\n{ending}").problems) == has_died
