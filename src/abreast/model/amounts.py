"""Amounts as people write them in flags and config: "3%", "1h30m", "20GB", "2ms"."""

import math
import re
from contextlib import suppress
from typing import NamedTuple

from abreast.errors import InputError
from abreast.model.units import parse_unit

_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"


class Amount(NamedTuple):
    value: float
    unit: str | None  # None for a bare number, which is in the base unit of whatever it is applied to.


def parse_amount(written: object) -> Amount:
    text = str(written).strip() if isinstance(written, str | int | float) else ""
    found = re.fullmatch(rf"({_NUMBER})\s*([^\d\s,.].*)?", text)
    if not found or not math.isfinite(value := (unit := parse_unit(found[2] or "")).to_base(float(found[1]))):
        raise InputError(f"{written!r} is not an amount; write one like 2ms, 64KiB or 10")
    return Amount(value, unit.base if found[2] else None)


def parse_fraction(written: object) -> float:
    """Parse "3%" or 0.03 as 0.03. A bare 3 could be either 3% or 300%, so it is rejected."""
    found = re.fullmatch(rf"\s*({_NUMBER})\s*(%?)\s*", str(written))
    if not found or not math.isfinite(float(found[1])):
        raise InputError(f"{written!r} is not a percentage; write one like 3%")
    if found[2]:
        return float(found[1]) / 100
    if float(found[1]) >= 1:
        raise InputError(f"{written!r} is ambiguous; write {found[1]}% or a fraction below 1")
    return float(found[1])


def parse_duration(written: object) -> float:
    """Return the seconds in a bare number, or in parts such as "1h30m"."""
    text = str(written).strip().lower()
    part = rf"({_NUMBER})\s*([a-z\u00b5\u03bc]+)\s*"
    seconds = math.nan
    if re.fullmatch(_NUMBER, text):
        seconds = float(text)
    elif re.fullmatch(f"(?:{part})+", text):
        parts = [(float(n), parse_unit("min" if unit == "m" else unit)) for n, unit in re.findall(part, text)]
        if all(unit.base == "s" for _, unit in parts):
            seconds = sum(unit.to_base(number) for number, unit in parts)
    if not 0 < seconds < math.inf:
        raise InputError(f"{written!r} is not a length of time above zero; write one like 20s, 10m or 1h30m")
    return seconds


def parse_size(written: object) -> int:
    with suppress(InputError):
        if (amount := parse_amount(written)).unit in (None, "B"):
            return int(amount.value)
    raise InputError(f"{written!r} is not a size; write one like 500MB or 20GB")
