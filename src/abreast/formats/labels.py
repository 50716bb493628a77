"""Labels for results of one name, from the text around them."""

import re
from collections import defaultdict
from collections.abc import Sequence

from abreast.formats.parameters import VOLATILE, is_parameter

_NUMBER = re.compile(r"(\d+(?:\.\d+)?(?:e[-+]?\d+)?)")
_FOLDERS = re.compile(r"(?<![\w.])/(?:[^\s/]+/)+")
_LEVEL = re.compile(r"\b(?:DEBUG|INFO|WARN|WARNING)\b")
_LONGEST = 300  # Characters of a text that are looked at. A judgement.


def labels_of(texts: Sequence[str]) -> list[str]:
    """Return each text without what varies by itself, so that `run 1:` equals `run 2:`, but `n=8:` not `n=16:`."""
    split = {text: _NUMBER.split(_steady(text[:_LONGEST])) for text in texts}
    alike = defaultdict(list)
    for text in texts:
        alike[tuple(_tidy(words) for words in split[text][::2])].append(text)
    labels = {}
    for own in alike.values():
        first = split[own[0]]
        kept = {
            place
            for place in range(1, len(first), 2)
            if _is_label(first[place - 1], first[place + 1], [split[text][place] for text in own])
        }
        for text in own:
            labels[text] = _tidy("".join(one for n, one in enumerate(split[text]) if n % 2 == 0 or n in kept))
    return [labels[text] for text in texts]


def _steady(text: str) -> str:
    return _LEVEL.sub("", _FOLDERS.sub("", VOLATILE.sub("", text)))


def _tidy(text: str) -> str:
    return re.sub(r"^\W+|[\s:=#*|>.,-]+$", "", " ".join(text.split()))


def _is_label(before: str, after: str, numbers: list[str]) -> bool:
    """Return whether a number belongs to the label. It must do so in every run, so a measured one must not."""
    named = re.search(r"([^\W\d]+)([\s=:#(\[/-]*)$", before)
    heading = named[1] if named else "".join(re.findall(r"^\s?([^\W\d]+)", after))
    if named and not named[2].strip("/-") and "." not in numbers[0]:  # Part of a word, as in gemm_100.
        return is_parameter(heading, ["text"])
    is_figure = re.match(r"\s?(?:[num\u00b5]?s|sec\w*|%|\w*/s)(?!\w)", after)
    # A lone number could be either, and is left out.
    return not is_figure and len(set(numbers)) > 1 and is_parameter(heading, numbers)
