"""Units, and custom output formats."""

import io

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from results import SAMPLES, digest, read

import abreast
from abreast.errors import InputError
from abreast.formats.derive import Formula
from abreast.formats.numbers import decimal_mark, parse_number
from abreast.formats.read_options import Events
from abreast.model.units import parse_unit

LINES = SAMPLES["jsonl"][0]


def summary(series):
    return [(one.name, one.params, one.metric, one.unit, one.better, one.value) for one in series]


@pytest.mark.parametrize(
    ("spelling", "value", "base", "better"),
    [
        *((micro, 1.1e-6, "s", "lower") for micro in ("us", "\u00b5s", "\u03bcs", "usec", "us/op", "microseconds")),
        ("ns/iter", 1.1e-9, "s", "lower"),
        ("min", 66, "s", "lower"),
        ("KiB", 1126.4, "B", "lower"),
        ("Megabytes", 1.1e6, "B", "lower"),
        ("GB/s", 1.1e9, "B/s", "higher"),
        ("ops/ms", 1100, "1/s", "higher"),
        ("Melem/s", 1.1e6, "1/s", "higher"),
        ("TFLOPS", 1.1e12, "FLOP/s", "higher"),
        ("allocs/op", 1.1, "count", "lower"),
        ("Gb/s", 1.1, "Gb/s", "higher"),
        ("%", 1.1, "%", None),
        ("widgets", 1.1, "widgets", None),
    ],
)
def test_units(spelling, value, base, better):
    unit = parse_unit(spelling)
    assert (unit.to_base(1.1), unit.base, unit.better) == (pytest.approx(value), base, better)


def test_a_regex_with_names_units_and_params():
    pattern = r"(?<name>\w+) n=(?P<n>\d+): (?P<value>\S+) (?P<unit>\w+)"
    assert summary(read("noise\nsort n=5: 1,204.5 ms\nsort n=6: 2e3 us\n", "regex", regex=pattern)) == [
        ("sort", {"n": "5"}, "time", "s", "lower", 1.2045),
        ("sort", {"n": "6"}, "time", "s", "lower", 0.002),
    ]


@pytest.mark.parametrize(
    "regex", [(r"TIME: (?P<time_s>\S+)s", r"MIPS: (?P<mips>\S+)"), (r"TIME: (?P<time_s>\S+)s\n.*MIPS: (?P<mips>\S+)",)]
)
def test_groups_as_metrics(regex):
    found = read("- TIME: 1.38s\r\n- MIPS: 327.5\r\n", "regex", regex=list(regex), units={"mips": "MIPS"})
    assert summary(found) == [
        ("benchmark", {}, "time", "s", "lower", 1.38),
        ("benchmark", {}, "mips", "1/s", "higher", 327.5e6),
    ]


@pytest.mark.parametrize(
    ("text", "pattern", "complaint"),
    [
        ("took 8.6e-05 s", r"took (?P<value>[\d.]+)", "takes only '8.6'"),
        ("took 8.6e-05 s", r"(?P<value>[\d.]+) s", "takes only '05'"),
        ("took 1,204 s", r"(?P<value>[\d.]+) s", "takes only '204'"),
        ("took 1.5 s", r"took (?P<value>\d+)", "takes only '1'"),
        ("took n/a", r"took (?P<value>\S+)", "not a number"),
    ],
)
def test_a_number_is_never_read_in_part(text, pattern, complaint):
    with pytest.raises(InputError, match=f"out, line 2: .*{complaint}"):
        read(f"\n{text}", "regex", regex=pattern)


def test_json_lines_keep_repeats():
    (series,) = read(LINES)
    assert (series.samples, series.value) == ([[1.5e-6, 2.5e-6]], pytest.approx(2e-6))


def test_the_best_repeat_can_stand_for_a_process():
    assert [read('{"samples": [2, 1, 5]}', unit=unit, repeats="best")[0].value for unit in ("s", "1/s")] == [1, 5]


def test_json_lines_with_fields_as_metrics_and_behind_a_marker():
    assert summary(read('{"name": "a", "params": {"n": 1}, "time_ms": 2, "peak_MB": 3}')) == [
        ("a", {"n": "1"}, "time", "s", "lower", 0.002),
        ("a", {"n": "1"}, "peak", "B", "lower", 3e6),
    ]
    marked = read('not RESULT={"x": 9}\nRESULT={"a": 1, "b": 2}', "jsonl", marker="RESULT=", unit="s")
    assert [(one.name, one.value) for one in marked] == [("a", 1), ("b", 2)]


@pytest.mark.parametrize("value", ["NaN", "null", "Infinity", "1e999"])
def test_what_is_no_number_is_an_error(value):
    (series,) = read(f'{{"name": "a", "value": {value}}}')
    assert (series.outcome, series.value) == ("error", None)


def test_json_lines_with_other_fields_are_not_taken_for_repeats():
    lines = (
        '{"name": "a", "size": 1, "value": 1, "timestamp": "x"}\n{"name": "a", "size": 2, "value": 5, "timestamp": "y"}'
    )
    assert digest(read(lines, unit="s")) == {"a[size=1] time": "1 s lower", "a[size=2] time": "5 s lower"}


def test_a_regex_follows_the_decimal_mark_and_warns_where_it_cannot_tell(tmp_path):
    assert [one.samples for one in read("1,234 s\n0,5 s", regex=r"(?P<value>\S+) s")] == [[[1.234, 0.5]]]
    (tmp_path / "out").write_text("1,234 s")
    run = abreast.read(tmp_path / "out", regex=r"(?P<value>\S+) s")
    assert run.series[0].value == 1234
    assert "line 1: the comma in 1,234" in run.warnings[0]


def test_a_regex_may_rely_on_the_benchmarks_own_timestamps():
    assert read("[10:00:00] 5\n", regex=r"^\[[\d:]+\] (?P<value>\d)")[0].value == 5


@given(st.integers(-(10**9), 10**9), st.sampled_from([",.", ".,", " ,", "\u00a0,", "'."]))
def test_numbers_in_any_local_style(hundredths, marks):
    text = f"{hundredths / 100:,.2f}".translate(str.maketrans(",.", marks))
    assert parse_number(text, decimal_mark([text])) == hundredths / 100


WANTED = {"sort[size=1000] time": "0.0015 s lower", "hash[size=20] time": "1.23425 s lower"}


@pytest.mark.parametrize(
    "content",
    [
        "name,size,time (ms)\nsort,1000,1.5\nhash,20,1234.25\n",
        "name\tsize\ttime (ms)\nsort\t1000\t1.5\nhash\t20\t1234.25\n",
        "name;size;time (ms)\nsort;1.000;1,5\nhash;20;1.234,25\n",
        'sep=,\nName, Size, time (ms),,\n"sort","1,000", 1.5,,\n,,,,\n\nhash,20.0,"1,234.25",,\n',
        "Nightly results, March\nrun by CI\n\nname,size,time (ms)\nsort,1000,1.5\nhash,20,1234.25\nEnd of report\n",
        "```csv\nname,size,time\uff08ms\uff09\n,-,[ms]\nsort,1000,\uff11\uff0e\uff15\nhash,20,1234.25\nTotal,,1235.75\n```\n".replace(
            "time\uff08", "time \uff08"
        ),
        "name,size,time (ms)\nsort,1000,1.5\nname,size,time (ms)\nhash,20,1234.25\n",
        "log line\n\n| name | size | time (ms) |\n|:--|--:|--:|\n| `sort` | 1000 | 1.5 |\n| hash | 20 | 1234.25 |\n\ndone\n",
        "name   size  time (ms)\n----   ----  ---------\nsort   1000        1.5\nhash     20    1234.25\n\nall 2 done\n",
        "┏━━┳━━┳━━┓\n┃ name ┃ size ┃ time (ms) ┃\n│ sort │ 1000 │ 1.5 │\n│ hash │ 20 │ 1.23425 s │\n",
        '{"meta": 1, "runs": [{"name": "sort", "size": 1000, "time (ms)": 1.5}, {"name": "hash", "size": 20, "time (ms)": "1234.25"}]}',
        "sort: {size: 1000, time (ms): 1.5}\nhash: {size: 20, time (ms): 1234.25}\n",
    ],
)
def test_one_table_in_many_spellings(content):
    assert digest(read(content, name="name", params="size", values="time (ms)")) == WANTED


def test_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["About this file"])
    sheet = book.create_sheet("Results")
    for row in [
        ["Nightly results"],
        [],
        ["name", "size", "time (ms)"],
        ["sort", 1000, 1.5],
        [],
        ["hash", 20.0, 1234.25],
    ]:
        sheet.append(row)
    book.save(file := io.BytesIO())
    assert digest(read(file.getvalue())) == digest(read(file.getvalue(), sheet="Results")) == WANTED
    with pytest.raises(InputError, match="did you mean 'Results'"):
        read(file.getvalue(), sheet="Result")
    for length in range(4, len(file.getvalue()), 97):
        with pytest.raises(InputError, match=r"^out is cut off"):
            read(file.getvalue()[:length])


def test_units_in_a_row_of_their_own():
    assert digest(read("name,TIME\n,us\ntotal,2\n")) == {"total time": "2e-06 s lower"}


@pytest.mark.parametrize(
    ("heading", "expected"),
    [
        ("tokens_per_sec", {"a tokens_per_sec": "2 1/s higher"}),
        ("items_per_ms", {"a items_per_ms": "2000 1/s higher"}),
        ("MB_s", {"a MB_s": "2000000 B/s higher"}),
        ("ops_s", {"a ops_s": "2 1/s higher"}),
        ("ms_per_token", {"a ms_per_token": "0.002 s lower"}),
        ("time_per_op_ms", {"a time_per_op": "0.002 s lower"}),
        ("frame_ms", {"a frame": "0.002 s lower"}),
        ("load_s", {"a load": "2 s lower"}),
        ("latency_ms_p99", {"a latency_p99": "0.002 s lower"}),
        ("time_min", {"a time_min": "2  None"}),
        ("bw (Gbps)", {"a bw": "2 Gbps higher"}),
    ],
)
def test_the_unit_in_a_heading(heading, expected):
    assert digest(read(f"name,{heading}\na,2\n")) == expected


def test_two_columns_of_one_metric_stay_apart():
    assert list(digest(read("name,time_ms,time_us\na,1,2\n"))) == ["a time_ms", "a time_us"]


@pytest.mark.parametrize("cell", ["1m30.5s", "0:01:30.5", "1:30.5", "90500000 \u252c\u2561s"])
def test_times_as_clocks_and_consoles_write_them(cell):
    assert read(f"name,time\na,{cell}\n")[0].value == 90.5


def test_a_crashed_run_does_not_take_rows_from_the_one_before():
    assert list(digest(read("name,time\na,1\nb,2\nname,time\na,1\n", keep="last"))) == ["a time"]


@pytest.mark.parametrize(
    ("how", "warning"),
    [({"values": "time"}, "differ in 'nnz'"), ({"params": "nnz", "better": {"tme": "lower"}}, "did you mean 'time'")],
)
def test_a_description_that_misses_something_gives_a_warning(tmp_path, how, warning):
    (tmp_path / "out").write_text("name,nnz,time\na,4711,1.5\na,4873,2.5\n")
    assert warning in abreast.read(tmp_path / "out", **how).warnings[0]


def test_a_formula_that_was_never_worked_out():
    book = openpyxl.Workbook()
    for row in [["name", "time"], ["a", "=1+1"]]:
        book.active.append(row)
    book.save(file := io.BytesIO())
    with pytest.raises(InputError, match="formula in cell B2"):
        read(file.getvalue())


def test_a_long_table():
    content = "test,what,reading,unit\nsort,speed,2,GB/s\nsort,peak,3,MB\n"
    assert digest(read(content, metric="what", values="reading")) == {
        "sort speed": "2e+09 B/s higher",
        "sort peak": "3000000 B lower",
    }


def test_a_table_that_is_appended_to():
    content = "name,time_s\nsort,\nname,time_s\nsort,2\nname,time_s\nsort,3\n"
    assert digest(read(content)) == {"sort time": "error"}
    assert read(content.replace("sort,\n", "sort,1\n"))[0].samples == [[1], [2], [3]]
    assert read(content, keep="last")[0].samples == [[3]]


def test_no_headings_with_a_derived_rate_and_a_failure():
    how = {"columns": ["model", "batch", "time"], "name": "model", "params": "batch", "values": "time", "unit": "ms"}
    assert digest(read("net,64,16\nbert,8,\n", **how, derive={"rate": "batch / time"})) == {
        "net[batch=64] time": "0.016 s lower",
        "bert[batch=8] time": "error",
        "net[batch=64] rate": "4000 1/s higher",
        "bert[batch=8] rate": "error",
    }


def test_blank_cells_repeat_those_above_and_titles_distinguish_tables():
    table = "file    runtime    time\n=======\nsort    c          {}\n        cuda       error\n\n"
    content = f"compiled\n\n{table.format('1s')}interpreted\n\n{table.format('2s')}"
    assert digest(read(content, name=["title", "file", "runtime"], values="time")) == {
        "compiled/sort/c time": "1 s lower",
        "compiled/sort/cuda time": "error",
        "interpreted/sort/c time": "2 s lower",
        "interpreted/sort/cuda time": "error",
    }


def test_nested_fields_and_yaml_anchors():
    content = (
        "runs:\n- config: &c {M: 8, N: N, on: no}\n  stats: {t: [1, 3]}\n- config: {<<: *c, M: 9}\n  stats: {t: [5]}\n"
    )
    assert digest(read(content, records="runs", params="config", values={"time": "stats.t"}, unit="s")) == {
        "benchmark[M=8,N=N,on=no] time": "2 s lower",
        "benchmark[M=9,N=N,on=no] time": "5 s lower",
    }


def test_cells_that_mean_not_run_and_checks_that_pass_or_fail():
    content = "name,rate,check\na,0,PASSED\nb,2.5,FAILED: too far\n"
    assert digest(read(content, values="rate", unit="GiB/s", not_run=[0], passes={"check": "^PASSED"})) == {
        "a passed": "1 count higher",
        "a rate": "skipped",
        "b passed": "wrong",
        "b rate": "2.68435456e+09 B/s higher",
    }


@pytest.mark.parametrize(
    ("content", "how", "complaint"),
    [
        ("name;time\na;1,234\n", {}, "line 2: .*decimals or thousands; set decimal"),
        ("name;time\na;1,5\nb;2.5\n", {}, "line 3: .*does not fit the other numbers"),
        ("M,N,Cycles\n1,2\n", {"values": "Cycles"}, "line 2: the row has 2 cells under 3 headings"),
        ("name,time\na,1,5\n", {"values": "time"}, "line 2: the row has 3 cells under 2 headings"),
        ("name,time\na,fast\n", {"values": "time"}, "line 2: in 'time', 'fast' is not a number"),
        ("name,time_ms\na,1.5k\n", {}, "line 2: in 'time_ms', '1.5k' is not a number with a unit"),
        ("name,time_ms\na,1.5MB\n", {}, "line 2: '1.5MB' does not fit 'time_ms', which is in ms"),
        ("name;time\na;1.200\nb;3\n", {}, "line 2: '1.200' could have decimals or thousands"),
        ("- name: a\n  time: 1\n  time: 2\n", {}, "line 1: .*the key 'time' is there twice"),
        ("name,time\n,1\n", {}, "line 2: 'name' is empty"),
        ("name,time,time\na,1,2\n", {}, "line 1: two columns are headed 'time'"),
        ("name,time\na,1\n", {"values": "tiem"}, "line 1: no column is headed 'tiem'; did you mean 'time'"),
        ("a,1,2.5\nb,1,3.5\n", {}, "line 1: .*no headings with numbers"),
        ("name,x,y\na,1,2\n", {}, "cannot tell which of name, x, y holds the results"),
        ("- name: a\n  time: 1\n", {"params": "nmae"}, "line 1: no record has the field 'nmae'; did you mean 'name'"),
        ("- name: a\n  time: [1\n", {}, "line 3: the YAML is cut off"),
        ("name,time\na,1\n", {"derive": {"r": "1 / tiem"}}, "did you mean 'time'"),
    ],
)
def test_a_fault_names_its_line_and_its_cause(content, how, complaint):
    with pytest.raises(InputError, match=complaint):
        read(content, **how)


def test_formulas():
    assert Formula("2 * `a b` ^ 2 / max(in, 1e1) - -1")({"a b": 5, "in": 2}) == 6
    found = read(
        '{"name": "a", "params": {"n": 6}, "samples": [1, 2, 0], "unit": "s"}',
        derive={"r": "n / time", "t": "2 * time"},
    )
    assert [(one.outcome, one.samples, one.unit) for one in found[1:]] == [
        ("error", [], "1/s"),
        ("ok", [[2, 4, 0]], "s"),
    ]


@pytest.mark.parametrize(
    "text", ["__import__('os')", "a.b()", "a[0]", "'x' * 9", "a if b else c", "", "(" * 300 + ")" * 150, "1" * 999]
)
def test_a_formula_is_only_arithmetic(text):
    with pytest.raises(InputError):
        Formula(text)


@given(st.text("ab19.e+-*/^() ,`", max_size=12))
def test_any_formula_is_refused_or_gives_a_float(text):
    try:
        formula = Formula(text)
    except InputError:
        return
    assert isinstance(formula(dict.fromkeys(formula.names, 9.0)), float)


def log(*rows):
    return "thread,run,what,step,at\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)


OWN_LOG = {
    "events": Events(zone="what", phase="step", time="at", thread=["thread"], launch=["run"], spans={"all": "*"}),
    "unit": "s",
}


def test_zones_that_nest_repeat_and_take_no_time():
    rows = [(0, "begin"), (2, "begin"), (5, "end"), (9, "end"), (9, "begin"), (12, "end"), (20, "begin"), (20, "end")]
    assert read(log(*((1, 0, "z", step, at) for at, step in rows)), **OWN_LOG)[0].samples == [[9, 3, 3, 0]]


@given(
    st.lists(st.tuples(st.integers(0, 50), st.integers(0, 50), st.integers(0, 50)), min_size=1, max_size=4),
    st.booleans(),
    st.randoms(),
)
def test_a_span_is_first_begin_to_last_end_averaged_over_launches(launches, are_numbered, rng):
    rows = [
        (thread, launch * are_numbered, "z", step, 1000 * launch + at)
        for launch, (first, delay, second) in enumerate(launches)
        for thread, step, at in [(1, "begin", 0), (1, "end", first), (2, "begin", delay), (2, "end", delay + second)]
    ]
    rng.shuffle(rows)
    span = read(log(*rows), **OWN_LOG)[-1]
    expected = [max(first, delay + second) for first, delay, second in launches]
    assert (span.samples, span.value) == ([expected], pytest.approx(sum(expected) / len(expected)))


@pytest.mark.parametrize(("step", "complaint"), [("begin", "never ends"), ("end", "ends without having begun")])
def test_a_zone_that_is_incomplete_is_an_error(step, complaint):
    with pytest.raises(InputError, match=f"line 4: the zone z .thread 1. {complaint}"):
        read(log((1, 0, "z", "begin", 0), (1, 0, "z", "end", 1), (1, 1, "z", step, 5)), **OWN_LOG)
