"""The unit that a heading or a field's name spells out."""

import re
from functools import lru_cache

from abreast.model.units import parse_unit

# "time_min" is far more often a minimum than minutes, and a lone letter is rarely a unit.
_NOT_UNITS = ("min", "h", "b", "t", "ops", "")
_COUNTED_PER_SECOND = ("ops", "tok", "toks", "tokens", "it", "req", "items", "rows", "samples", "images", "elems")


@lru_cache(maxsize=4096)
def split_unit(heading: str) -> tuple[str, str]:
    """Split a heading into metric and unit: `time_ms` and `time (ms)` give `time` and `ms`. A rate keeps its name."""
    if bracketed := re.fullmatch(r"(.*\S)\s*[(\[]([^()\[\]]+)[)\]]", heading):
        metric, unit = bracketed.groups()
        return (metric, unit) if is_unit(unit) or unit in ("min", "h") else (heading, "")
    words = re.split(r"[_ ]", heading)
    lower = [word.lower() for word in words]
    if "per" in lower[1:-1]:
        at = lower.index("per", 1)
        if is_unit(unit := f"{words[at - 1]}/{words[at + 1]}"):
            return heading, unit
    if len(words) > 1 and lower[-1] in ("s", "sec"):
        rate = f"{words[-2]}/s"
        if lower[-2] in _COUNTED_PER_SECOND or parse_unit(rate).base in ("B/s", "FLOP/s"):
            return heading, rate
    for at in range(len(words) - 1, 0, -1):
        is_plain_enough = at == len(words) - 1 or (lower[at] != "s" and parse_unit(words[at]).base in ("s", "B"))
        if lower[at] not in _NOT_UNITS and is_plain_enough and is_unit(words[at]) and words[0]:
            return heading[len(words[0])].join(words[:at] + words[at + 1 :]), words[at]
    return heading, ""


def is_unit(text: str) -> bool:
    unit = parse_unit(text)
    return unit.better is not None or unit.base == "%"
