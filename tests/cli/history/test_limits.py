"""Written floors, ceilings and bands."""

import tomllib
from pathlib import Path

import pytest
from histories import abreast, near
from hypothesis import given
from hypothesis import strategies as st

from abreast.config.limits import parse_limits
from abreast.errors import InputError

FILE = "abreast-limits.toml"
LIMITS = """
[rig.time]
ceiling = { max = "10 ms" }
floor = { min = "10 ms" }
band = { near = "10 ms", within = "1%" }
"net/*" = { max = "1 s" }
"net/ping" = { max = "10 ms" }

[other.time]
ceiling = { max = "1 ns" }
"""
INSIDE = {"ceiling": 10, "floor": 10, "band": 10.09, "net/fetch": 900, "net/ping": 9}


@pytest.mark.parametrize(
    ("change", "verdict"),
    [
        ({"ceiling": 10.01}, "regressed"),
        ({"floor": 9.99}, "regressed"),
        ({"band": 10.11}, "regressed"),
        ({"band": 9.89}, "regressed"),
        ({"net/ping": 11}, "regressed"),
        ({"ceiling": None}, "broken"),
        ({"ceiling": 0}, "broken"),
        ({"unlisted": None}, "broken"),
        ({"unlisted": 5}, "new"),
    ],
)
def test_verdicts(tracked, change, verdict):
    tracked.write({FILE: LIMITS})
    result = tracked.check(INSIDE | change, "limits")
    assert result.verdicts == dict.fromkeys(INSIDE, "unchanged") | dict.fromkeys(change, verdict)
    assert result.code == (verdict != "new")


def test_a_series_with_a_limit_must_be_there(tracked):
    tracked.write({FILE: LIMITS})
    result = tracked.check({"ceiling": 1}, "limits")
    assert (result.code, result.verdicts["floor"]) == (1, "removed")


def test_a_testbed_without_limits_is_no_pass(tracked):
    tracked.write({FILE: LIMITS})
    assert tracked.check(INSIDE, "limits", "--testbed", "third").code == 3


def test_limits_can_come_from_base(tracked):
    tracked.change({FILE: '[rig.time]\nsum = { max = "1 ms" }'}, {FILE: '[rig.time]\nsum = { max = "9 ms" }'})
    assert tracked.check(5, "limits").code == 0
    assert tracked.check(5, "limits", "--gate-from", "base").code == 1


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('"a[n=1]" = { mx = 1 }', "did you mean 'max'"),
        ('"a[n=1]" = 3', "expected a table"),
        ("a = { near = 3 }", "together with within"),
        ("a = { min = 3, max = 2 }", "below max"),
        ('a = { max = "fast" }', "not an amount"),
        ("a = { max = 2 ms }", "need quotes"),
    ],
)
def test_a_fault_is_named_with_its_line(line, words):
    with pytest.raises(InputError, match=f"limits.toml.*line 3.*{words}"):
        parse_limits(f"[rig.time]\nb = {{ max = 1 }}\n{line}\n", Path("limits.toml"))


def test_a_limit_in_another_quantity_is_refused(tracked):
    tracked.write({FILE: '[rig.time]\nsum = { max = "1 GB/s" }'})
    assert tracked.check(5, "limits").code == 2


@given(st.text('[]{}=."ab minx\n01-,', max_size=40))
def test_any_text_gives_limits_or_a_message(text):
    try:
        assert isinstance(parse_limits(text, Path("limits.toml")), list)
    except InputError as error:
        assert "limits.toml" in str(error)  # noqa: PT017


def test_an_update_touches_only_what_has_moved(tracked):
    figures = {"steady": 10, 'odd "name"[n=1]': 0.002, "slower": 10, "faster": 10, "gone": 1}
    assert tracked.call("limits", tracked.file(figures)).code == 0
    path = tracked.root / FILE
    assert tomllib.loads(path.read_text())["rig"]["time"]["steady"] == {"max": "10.3 ms"}
    assert tracked.check(figures, "limits").code == 0
    before = path.read_text().replace('"10.3 ms" }', '"10.3 ms" }  # See the data sheet.')
    path.write_text(before)
    del figures["gone"]
    tracked.call("limits", tracked.file(figures | {"steady": 10.05, "slower": 20, "faster": 5}), "--prune")
    assert set(path.read_text().splitlines()) - set(before.splitlines()) == {
        'slower = { max = "20.6 ms" }  # See the data sheet.',
        'faster = { max = "5.15 ms" }  # See the data sheet.',
    }
    assert "gone" not in path.read_text()


def test_limits_from_the_history_allow_for_noise(tracked):
    tracked.nights([{"quiet": a, "loud": b} for a, b in zip(near(50, 20), near(50, 20, noise=0.05), strict=True)])
    tracked.call("limits", "--band")
    assert tracked.check({"quiet": 48, "loud": 46}, "limits").verdicts == {"quiet": "regressed", "loud": "unchanged"}


@pytest.mark.parametrize(
    ("unit", "value"),
    [("GB/s", 260), ("TFLOP/s", 512.3), ("ops/s", 12), ("B", 1234567), ("cycles", 703118), ("us", 0.5)],
)
@pytest.mark.parametrize("flags", [[], ["--band"], ["--margin", "0%"]])
def test_what_is_written_holds_the_run_and_no_worse_one(tmp_path, unit, value, flags):
    for name, factor in [("same", 1), ("worse", 0.9 if "/" in unit else 1.1)]:
        (tmp_path / name).write_text(f'{{"name": "a", "value": {value * factor}, "unit": "{unit}"}}\n')
    assert abreast(tmp_path, "limits", "same", *flags).code == 0
    assert [abreast(tmp_path, "check", name, "--against", "limits").code for name in ("same", "worse")] == [0, 1]
    assert "0 changed" in abreast(tmp_path, "limits", "same", *flags).out
