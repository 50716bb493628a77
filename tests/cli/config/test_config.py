import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st
from judging import settings_in

from abreast.errors import InputError
from abreast.model.amounts import parse_amount, parse_duration, parse_fraction, parse_size
from abreast.model.patterns import matches

GOOD = """threshold = "5%"

[[benchmark]]
name = "sum"
run = "./sum {size}"
matrix = { size = [1, 2] }
timeout = "20s"
"""
SECOND = GOOD + '\n[[benchmark]]\nname = "other"\nrun = "true"\n'


def plan(folder, text, name="abreast.toml", **flags):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return settings_in(folder, **flags)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (GOOD.replace("threshold", "treshold"), "line 1: treshold: unknown key; did you mean 'threshold'?"),
        (SECOND + 'timout = "1s"', "line 12: benchmark[2].timout: unknown key; did you mean 'timeout'?"),
        (GOOD.replace("run =", "command ="), "line 5: benchmark[1].command: unknown key; did you mean 'run'?"),
        (GOOD.replace("[[benchmark]]", "[[benchmarks]]"), "line 3: benchmarks: unknown key; did you mean 'benchmark'?"),
        (GOOD.replace("[[benchmark]]", "[benchmark]"), "tables written as [[benchmark]]"),
        (GOOD + 'budget = "1m"', "line 8: benchmark[1].budget: unknown key; it belongs at the top"),
        (GOOD.replace('name = "sum"\n', ""), "line 3: benchmark[1]: the key 'name' is missing"),
        (GOOD.replace('"20s"', '"20 parsecs"'), "line 7: benchmark[1].timeout: '20 parsecs' is not a length of time"),
        (GOOD.replace('"20s"', "20s"), "line 7"),
        (GOOD.replace('"5%"', "5"), "line 1: threshold: 5 is ambiguous; write 5%"),
        (GOOD.replace("{size}", "{sise}"), "did you mean {size}?"),
        (GOOD.replace(" {size}", ""), "matrix.size: nothing uses it"),
        (GOOD.replace("[1, 2]", "[]"), "the list is empty"),
        (GOOD.replace("[1, 2]", "[1, 1]"), "sum[size=1] is there twice"),
        (GOOD.replace("[1, 2]", str(list(range(10_001)))), "past the limit"),
        (GOOD + "exclude = [{ sise = 1 }]", "did you mean 'size'?"),
        (GOOD + "exclude = [{ size = [1, 2] }]", "every case is excluded"),
        (GOOD + "warmup = -1", "expected a whole number from 0 up, not -1"),
        (GOOD + 'dir = "../x"', "outside the repository"),
        (GOOD + 'read = "pytest-benchmrk"', "did you mean 'pytest-benchmark'?"),
        (GOOD + "read = { regex = '(' }", "not a regular expression"),
        (GOOD + "read = { regex = '(.*)' }", "no group for the number"),
        (GOOD + 'read = { regex = "(?P<value>\\d)" }', "single quotes"),
        (GOOD + 'read = { regexp = "x" }', "line 8: benchmark[1].read.regexp: unknown key; did you mean 'regex'?"),
        (GOOD + '[[rule]]\nbetter = "faster"', 'line 9: rule[1].better: expected "higher" or "lower"'),
        (GOOD + '[[rule]]\nabsolute = "much"', "line 9: rule[1].absolute"),
        (GOOD + "[gate]\nalpha = 0", "line 9: gate.alpha"),
        (GOOD + '[side.a]\nrev = "x"\npath = "y"', "line 8: side.a: a side is a revision or a folder"),
        (GOOD + '[[files]]\npaths = ["x"]', "say where they come from"),
        (GOOD + "[side.haed]", "line 8: side.haed: did you mean 'head'?"),
        ("", "nothing to run"),
        ("#" * 2_000_000, "limit of 1 MiB"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_fault_is_named_with_its_place_and_remedy(tmp_path, text, message):
    with pytest.raises(InputError) as raised:
        plan(tmp_path, text)
    assert "abreast.toml" in str(raised.value)
    assert message in str(raised.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_config_as_windows_saves_it(tmp_path, encoding):
    made = plan(tmp_path, GOOD.replace("\n", "\r\n").encode(encoding))
    assert ([case.label for case in made.cases], made.policy.threshold) == (["sum[size=1]", "sum[size=2]"], 0.05)


def test_a_config_in_pyproject(tmp_path):
    text = '[project]\nname = "x"\n[tool.abreast]\n' + GOOD.replace("[[b", "[[tool.abreast.b")
    assert plan(tmp_path, text, "pyproject.toml").policy.threshold == 0.05
    with pytest.raises(InputError, match=r"pyproject.toml, line 10: benchmark\[1\].timout"):
        plan(tmp_path, text.replace("timeout", "timout"), "pyproject.toml")


def test_flags_override_the_config(tmp_path):
    made = plan(tmp_path, GOOD, threshold=0.1, timeout=5.0)
    assert (made.policy.threshold, made.cases[0].timeout) == (0.1, 5)


@given(
    st.integers(0, len(GOOD)),
    st.integers(0, 12),
    st.text(max_size=4) | st.sampled_from(["[]", "{}", "true", "nan", "1979-05-27"]),
)
def test_a_damaged_config_gives_a_plan_or_a_clear_error(tmp_path, start, length, filler):
    with contextlib.suppress(InputError):
        assert plan(tmp_path, GOOD[:start] + filler + GOOD[start + length :]).cases


def test_amounts():
    assert [parse_duration(text) for text in ("20s", "10m", "1h30m", "1h 30min", "250ms", 2)] == [
        20,
        600,
        5400,
        5400,
        0.25,
        2,
    ]
    assert [parse_fraction(text) for text in ("3%", "3 %", 0.03, "0", "250%")] == [0.03, 0.03, 0.03, 0, 2.5]
    assert [parse_size(text) for text in ("20GB", "1 KiB", 5)] == [20e9, 1024, 5]


@given(
    st.sampled_from([parse_amount, parse_duration, parse_fraction, parse_size]),
    st.text("0123456789.e-+%smhGB ", max_size=8),
)
def test_an_amount_is_read_or_refused(parse, text):
    with contextlib.suppress(InputError):
        value = parse(text)
        assert 0 <= getattr(value, "value", value) < float("inf")


def test_patterns():
    assert matches("t.py::test[1-*]", "t.py::test[1-big]")
    assert matches("*a*b?", "xaybz")
    assert not matches("sort", "sorted")
    assert not matches("*a" * 30 + "b", "a" * 200)
