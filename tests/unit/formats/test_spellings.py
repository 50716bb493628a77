"""Encodings, dates, formulas and YAML as people and tools write them.

Libraries parse these; the right values are ours.
"""

import math

import pytest

import abreast
from abreast.errors import InputError
from abreast.formats.derive import Formula
from abreast.history.importers.table import _orders_in, _time_of

LOG = "Benchmarking a: Warming up for 3 s\na  time:   [1.0 µs 2.0 µs 3.0 µs]\n"


@pytest.mark.parametrize(
    "saved",
    [
        *(LOG.encode(name) for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252")),
        b"stray \xff\n" + LOG.encode(),
        b"filler\n" * 50_000 + LOG.encode("cp1252"),
        LOG.encode().decode("cp437").encode("utf-16"),  # PowerShell's redirection.
    ],
    ids=lambda saved: str(len(saved)),
)
def test_microseconds_survive_any_encoding(tmp_path, saved):
    (tmp_path / "log").write_bytes(saved)
    assert [(one.value, one.unit) for one in abreast.read(tmp_path / "log").series] == [(2e-6, "s")]


@pytest.mark.parametrize(
    ("column", "first"),
    [
        (["2026-02-01T06:00Z"], "2026-02-01T06:00:00+00:00"),
        (["20260201"], "2026-02-01T00:00:00+00:00"),
        (["2026/02/01 6:00 PM"], "2026-02-01T18:00:00+00:00"),
        (["01.02.2026"], "2026-02-01T00:00:00+00:00"),
        (["01/02/2026", "13/02/2026"], "2026-02-01T00:00:00+00:00"),
        (["2/1/26", "2/13/26"], "2026-02-01T00:00:00+00:00"),
        (["February 1, 2026"], "2026-02-01T00:00:00+00:00"),
        (["Sun Feb 1 06:00:00 2026 +0100"], "2026-02-01T06:00:00+01:00"),
    ],
)
def test_dates(column, first):
    assert _time_of(column[0], _orders_in(column)).isoformat() == first


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        *((text, "day or the month first") for text in ("01/02/2026", "01-02-26")),
        *(
            (text, "not a date")
            for text in ("5", "0.25", "06:00", "March 2026", "soon", "2026-02-01 06:00 CST", "9" * 99)
        ),
    ],
)
def test_a_date_is_not_guessed(text, fault):
    with pytest.raises(ValueError, match=fault):
        _time_of(text, _orders_in([text]))


def test_formulas():
    assert Formula("max(2 * `a b` ^ 2, -in) / 4")({"a b": 3, "in": 1}) == 4.5
    assert math.isnan(Formula("1 / a")({"a": 0}))
    assert math.isnan(Formula("9 ^ 9 ^ 9")({}))


@pytest.mark.parametrize(
    "text", ["a.b()", "'1'", "a if a else 1", "a < 1", "a % 2", "max(a)", "open(a)", "1j", "(a)[0]"]
)
def test_a_formula_is_arithmetic_only(text):
    with pytest.raises(InputError, match="is not a formula"):
        Formula(text)


def test_yaml_words_dates_and_tags_stay_text(tmp_path):
    (tmp_path / "a.yaml").write_text("- &a !result {name: no, day: 2026-02-01, time_ms: 1e3}\n- {<<: *a, name: N}\n")
    series = abreast.read(tmp_path / "a.yaml", values=["time_ms"], params=["day"]).series
    assert [(one.label, one.value) for one in series] == [("no[day=2026-02-01]", 1), ("N[day=2026-02-01]", 1)]
