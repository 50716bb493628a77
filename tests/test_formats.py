import contextlib
import io
import json
import math
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from abreast.errors import InputError
from abreast.formats.reader import Hints
from abreast.formats.registry import read_series
from abreast.formats.text import Source
from abreast.model.units import parse_unit

SHARED = Path(__file__).parents[2] / "shared" / "formats" / "pytest-benchmark"
LINES = '{"name": "parse", "value": 1.5, "unit": "µs"}\nlog {x}\n{"name": "parse", "value": 2.5, "unit": "µs"}\n'
PYTEST = json.dumps(
    {
        "machine_info": {},
        "benchmarks": [{"fullname": "t.py::test[1]", "stats": {"mean": 3.0, "data": [1.0, 2.0, 6.0]}}],
    },
    indent=1,
)


def read(content, form="auto", **hints):
    data = content if isinstance(content, bytes) else content.encode()
    return read_series(Source("out", io.BytesIO(data)), form, Hints(**hints))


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
    assert summary(read("noise\nsort n=5: 1,204.5 ms\nsort n=6: 2e3 us\n", "regex", regex=(pattern,))) == [
        ("sort", {"n": "5"}, "time", "s", "lower", 1.2045),
        ("sort", {"n": "6"}, "time", "s", "lower", 0.002),
    ]


@pytest.mark.parametrize(
    "regex", [(r"TIME: (?P<time_s>\S+)s", r"MIPS: (?P<mips>\S+)"), (r"TIME: (?P<time_s>\S+)s\n.*MIPS: (?P<mips>\S+)",)]
)
def test_groups_as_metrics(regex):
    found = read("- TIME: 1.38s\r\n- MIPS: 327.5\r\n", "regex", regex=regex, units={"mips": "MIPS"}, name="sum")
    assert summary(found) == [("sum", {}, "time", "s", "lower", 1.38), ("sum", {}, "mips", "1/s", "higher", 327.5e6)]


@pytest.mark.parametrize(
    ("text", "pattern", "complaint"),
    [
        ("took 8.6e-05 s", r"took (?P<value>[\d.]+)", "takes only '8.6'"),
        ("took 8.6e-05 s", r"(?P<value>[\d.]+) s", "takes only '05'"),
        ("took 1,204 s", r"(?P<value>[\d.]+) s", "takes only '204'"),
        ("took 1.5 s", r"took (?P<value>\d+)", "takes only '1'"),
        ("took 1,5 s", r"took (?P<value>\S+)", "decimal comma"),
        ("took n/a", r"took (?P<value>\S+)", "not a number"),
    ],
)
def test_a_number_is_never_read_in_part(text, pattern, complaint):
    with pytest.raises(InputError, match=f"out, line 2: .*{complaint}"):
        read(f"\n{text}", "regex", regex=(pattern,))


def test_json_lines_keep_repeats():
    (series,) = read(LINES)
    assert (series.samples, series.value) == ([[1.5e-6, 2.5e-6]], pytest.approx(2e-6))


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


@pytest.mark.parametrize(
    ("content", "form", "complaint"),
    [
        ("", "auto", "no format"),
        ("", "jsonl", "no line like"),
        ("", "pytest-benchmark", "is empty"),
        (LINES[:-12], "jsonl", "line 3: the JSON is cut off"),
        (PYTEST[:-20], "auto", "the JSON is cut off"),
        ('{"machine_info": {}, "benchmarks": []}', "auto", "lists no benchmark"),
        (
            '{"name": "a", "value": 1, "unit": "s"}\n{"name": "a", "value": 1, "unit": "s", "better": "up"}',
            "auto",
            "line 2",
        ),
        ("[" * 100_000, "pytest-benchmark", "not pytest-benchmark"),
    ],
    ids=range(8),
)
def test_bad_output_is_named(content, form, complaint):
    with pytest.raises(InputError, match=complaint):
        read(content, form)


@pytest.mark.parametrize("content", [LINES, PYTEST], ids=["jsonl", "pytest"])
@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("utf-16-le"),
        lambda text: text.encode("cp1252"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: "".join(f"\x1b[1;32m{line}\x1b[0m\n" for line in text.splitlines()).encode(),
    ],
)
def test_text_as_it_is_really_saved(content, save):
    assert read(save(content)) == read(content)


@given(
    st.sampled_from([LINES, PYTEST]),
    st.integers(0, 200),
    st.integers(0, 20),
    st.binary(max_size=6) | st.text(max_size=6).map(str.encode),
)
def test_damaged_output_gives_results_or_a_clear_error(content, start, length, filler):
    data = content.encode()
    with contextlib.suppress(InputError):
        for series in read(data[:start] + filler + data[start + length :]):
            assert math.isfinite(series.value) if series.outcome == "ok" else series.reason


@pytest.mark.skipif(not SHARED.exists(), reason="needs the shared result files")
def test_public_pytest_benchmark_files():
    answers = sorted(SHARED.glob("*.expected.json"))
    assert answers
    for answer in answers:
        expected = json.loads(answer.read_text())
        found = read(Path(str(answer).removesuffix(".expected.json")).read_bytes())
        assert len(found) == expected["benchmarks"]
        for fact in expected["facts"]:
            values = [v for one in found if fact["name_has"][0] in one.name for v in one.samples[0]]
            assert any(math.isclose(value, fact["value"], rel_tol=1e-5) for value in values)
