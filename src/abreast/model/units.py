"""Units as benchmarks spell them, and the base unit and direction behind each."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

Better = Literal["lower", "higher"]


class Unit(NamedTuple):
    base: str
    factor: float
    better: Better | None

    def to_base(self, value: float) -> float:
        # Dividing by 1000 is exact where multiplying by 0.001 is not.
        return value * self.factor if self.factor >= 1 else value / float(f"{1 / self.factor:.12g}")


_SECONDS = {
    spelling: factor
    for spellings, factor in [
        ("ps picosecond", 1e-12),
        ("ns nsec nanosecond nanos", 1e-9),
        ("us usec microsecond micros", 1e-6),
        ("ms msec millisecond millis", 1e-3),
        ("s sec second", 1.0),
        ("min minute", 60.0),
        ("h hr hour", 3600.0),
    ]
    for word in spellings.split()
    for spelling in ([word, word + "s"] if len(word) > 2 else [word])
}
_PREFIXES = {"": 1.0}
for _power, (_symbol, _word, _binary) in enumerate(
    [("k", "kilo", "kibi"), ("m", "mega", "mebi"), ("g", "giga", "gibi"), ("t", "tera", "tebi"), ("p", "peta", "pebi")],
    start=1,
):
    _PREFIXES |= dict.fromkeys([_symbol, _word], 1000.0**_power)
    _PREFIXES |= dict.fromkeys([_symbol + "i", _binary], 1024.0**_power)

_EVENTS = r"ops?|operations?|it|iters?|iterations?|items?|elems?|elements?|req|requests?|calls?|tok|tokens?|samples?"
_EVENTS += r"|images?|imgs?|frames?|rows?|msgs?|messages?|queries|inferences?|events?"
_COSTS = r"allocs?|allocations?|cycles?|instructions?|misses"
_PER_OPERATION = re.compile(r"\s*(?:/|\sper\s)\s*(?:op|operation|it|iter|iteration|call|run|loop)$", re.IGNORECASE)
# The micro sign has two code points, and consoles print it in several more ways. No other prefix is outside ASCII.
_MICRO = re.compile(r"(?<![^/ ])[^\x00-\x7f]{1,2}(?=s(?:ecs?)?\b)", re.IGNORECASE)
_RATE_WORDS = {"hz": 1.0, "fps": 1.0, "qps": 1.0, "rps": 1.0, "tps": 1.0, "ips": 1.0, "ops": 1.0, "mips": 1e6}


def _prefixed(text: str, noun: str) -> float | None:
    found = re.fullmatch(rf"({'|'.join(_PREFIXES)})\s?(?:{noun})", text, re.IGNORECASE)
    return _PREFIXES[found[1].lower()] if found else None


def _bytes(text: str) -> float | None:
    # "Gb" may mean gigabits or gigabytes, so it is not converted.
    return None if re.fullmatch(r"[KMGT]i?b", text) else _prefixed(text, "b|bytes?")


def _rate(amount: str, seconds: float) -> Unit | None:
    if factor := _bytes(amount):
        return Unit("B/s", factor / seconds, "higher")
    if factor := _prefixed(amount, "flops?"):
        return Unit("FLOP/s", factor / seconds, "higher")
    if factor := 1.0 if amount in ("1", "t") else _prefixed(amount, f"{_EVENTS}|"):
        return Unit("1/s", factor / seconds, "higher")
    return None


@lru_cache(maxsize=1024)
def parse_unit(spelling: str) -> Unit:
    """Return the base unit, factor and direction. An unknown unit is its own base, and only a rate has a direction."""
    own = spelling.strip()
    text = _MICRO.sub("u", _PER_OPERATION.sub("", own))
    word = text.lower()
    if word in _SECONDS:
        return Unit("s", _SECONDS[word], "lower")
    if factor := _bytes(text):
        return Unit("B", factor, "lower")
    if factor := _prefixed(text, "flops"):
        return Unit("FLOP/s", factor, "higher")
    if word in _RATE_WORDS:
        return Unit("1/s", _RATE_WORDS[word], "higher")
    if re.fullmatch(_COSTS, word):
        return Unit("count", 1.0, "lower")
    if word in ("count", "%", "percent"):
        return Unit("count" if word == "count" else "%", 1.0, None)
    if re.fullmatch(r"[kmgt]bps", word):
        return Unit(own, 1.0, "higher")
    rate = re.fullmatch(r"(.*?)\s*(?:/|\sper\s)\s*(\w+)", text)
    if rate and (seconds := _SECONDS.get(rate[2].lower())):
        return _rate(rate[1], seconds) or Unit(own, 1.0, "higher")
    if rate and rate[1].lower() in _SECONDS:  # Such as ms/token.
        return Unit("s", _SECONDS[rate[1].lower()], "lower")
    return Unit(own, 1.0, None)


def is_speed(base: str) -> bool:
    """Whether a base unit is a time or a rate."""
    return base == "s" or is_rate(base)


def is_rate(base: str) -> bool:
    return parse_unit(base).better == "higher"
