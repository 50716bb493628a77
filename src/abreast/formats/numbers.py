"""Numbers as they are written in text, with either mark for decimals and any for thousands."""

import re
from collections.abc import Iterable
from typing import Literal

from abreast.model.digits import Figure

Mark = Literal[".", ","]

NUMBER = r"[-+\u2212]?(?:\d{1,3}(?:[ \u00a0\u202f'\u2019]\d{3}(?!\d))+[\d.,]*|[.,]?\d[\d.,]*)(?:[eE][-+]?\d+)?"

_SPACERS = str.maketrans({"\u2212": "-"} | dict.fromkeys(" \u00a0\u202f'\u2019"))
_IS_NUMBER = re.compile(NUMBER)
_DURATION = re.compile(r"(?:(\d+) ?h ?)?(\d+) ?m(?:in)? ?(\d+(?:\.\d+)?) ?s")
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):([0-5]\d(?:\.\d+)?)")
_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_WITH_MARK: dict[Mark, re.Pattern[str]] = {
    ".": re.compile(r"[-+]?(?:[1-9]\d{0,2}(?:,\d{2,3})*,\d{3}|\d*)(?:\.\d*)?(?:[eE][-+]?\d+)?"),
    ",": re.compile(r"[-+]?(?:[1-9]\d{0,2}(?:\.\d{3})+|\d*)(?:,\d*)?(?:[eE][-+]?\d+)?"),
}


def is_number(text: str) -> bool:
    return bool(_IS_NUMBER.fullmatch(text))


def decimal_mark(figures: Iterable[str]) -> Mark | None:
    """Return the decimal mark of the first number that is not ambiguous."""
    for figure in figures:
        if "," in figure or "." in figure:
            text = figure.translate(_SPACERS)
            marks = [mark for mark, pattern in _WITH_MARK.items() if pattern.fullmatch(text)]
            if len(marks) == 1:
                return marks[0]
    return None


def clock_seconds(text: str) -> float | None:
    """Return the seconds in 1m30s, as `time` and Go print it, or in 0:01:30."""
    if not (found := _DURATION.fullmatch(text) or _CLOCK.fullmatch(text)):
        return None
    return sum(float(part or 0) * size for part, size in zip(found.groups(), (3600, 60, 1), strict=True))


def is_ambiguous(figure: str, mark: Mark | None, separator: Mark = ",") -> bool:
    return mark is None and separator in figure and bool(_EITHER.fullmatch(figure))


def ambiguity(figure: str) -> str:
    return f'{figure!r} could have decimals or thousands; set decimal = "," or "." under read in the config'


def parse_number(figure: str, mark: Mark | None = ".") -> float:
    """Parse a number with the given decimal mark. Raise ValueError with a message for the user."""
    text = figure.strip()
    if mark != "," or "." not in text:
        try:
            return Figure(text)
        except ValueError:
            pass
    if is_ambiguous(text, mark):
        raise ValueError(ambiguity(text))
    if not is_number(text):
        raise ValueError(f"{text[:40]!r} is not a number")
    text = text.translate(_SPACERS)
    mark = mark or "."
    if not _WITH_MARK[mark].fullmatch(text):
        raise ValueError(f"{figure!r} does not fit the other numbers, which mark decimals with {mark!r}; correct it")
    return Figure(text.replace(".", "").replace(",", ".") if mark == "," else text.replace(",", ""))
