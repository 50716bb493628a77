"""Whether something that differs between results of one name is a parameter, or varies from run to run by itself."""

import re
from collections import Counter
from collections.abc import Sequence

# The lists of words are judgements. A heading is matched word by word.
_CHOSEN = re.compile(
    r"[bdhkmnpw]|sizes?|len|length|width|height|depth|dims?|rows|cols|columns|shape|batch|bs|threads|workers|procs|jobs"
    r"|cores|gpus|nodes|clients|concurrency|level|density|sparsity|selectivity|scale|factor|alpha|lr|case|test|query"
)
_INCIDENTAL = re.compile(
    r"i|(?:run|iter|iteration|rep|repeat|repetition|trial|round|pass|lap|loop|step|epoch|frame|sample|request|attempt"
    r"|try|warmup|seed|sheet|fork|process)s?|id|uuid|[pt]id|port|index|worker|thread|rank|date|timestamp|started|ended"
    r"|commit|sha|hash|checksum|version|branch|build|tag|host|hostname|machine|status|outcome|result|state|log|message"
    r"|msg|peak|rss|mem|memory|allocs|allocations|gc|faults|switches|misses|hits|retries|errors|temp|temperature|loss"
)
# Dates, clock times, addresses, hashes and temporary files.
VOLATILE = re.compile(
    r"\d{4}-\d\d-\d\d\S*|\b\d\d?:\d\d:\d\d\S*|\b0x[0-9a-f]{6,}|\b(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,}[-0-9a-f]*\b|/tmp/\S*"
)
_NUMBER = re.compile(r"-?\d+(?:\.\d*)?(?:e[-+]?\d+)?")
_SIZES = ("kb", "mb", "gb", "kib", "mib", "gib", "bytes")
_LONGEST_SWEEP = 25  # More consecutive whole numbers than this count repeats. TPC-H has 22 queries.


def is_parameter(heading: str, values: Sequence[str]) -> bool:
    """Return whether the values, one for each result, were chosen by the benchmark's author.

    Text is, unless it is a date or the like. A number is if its heading says so, or if it is swept: each value is
    round and occurs equally often. A wrong yes would give a series another identity in every run.
    """
    words = _words(heading)
    if any(map(_INCIDENTAL.fullmatch, words)):
        return False
    given = set(values) - {""}
    if not all(map(_NUMBER.fullmatch, given)):
        return not any(map(VOLATILE.search, given))
    numbers = sorted(map(float, given))
    if is_chosen(heading):
        return all(number.is_integer() or len(f"{number:g}".strip("-0.")) <= 3 for number in numbers)
    if len(numbers) > 1 and numbers[0] in (0, 1) and numbers[-1] - numbers[0] == len(numbers) - 1:
        return bool(words) and len(numbers) <= _LONGEST_SWEEP and is_balanced(values)
    return is_balanced(values) and all(map(_is_round, numbers))


def is_chosen(heading: str) -> bool:
    """Return whether the heading is a usual name for a parameter, such as `n` or `batch_size`."""
    words = [word for word in _words(heading) if word not in _SIZES]
    return bool(words and _CHOSEN.fullmatch(words[-1]))


def is_balanced(values: Sequence[str]) -> bool:
    return all(values) and len(set(Counter(values).values())) == 1


def _words(heading: str) -> list[str]:
    return re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).lower())


def _is_round(number: float) -> bool:
    """Return whether it is a power of two, or has one significant digit, or two that end in 5 or before a zero."""
    digits = f"{abs(number):.12e}".partition("e")[0].replace(".", "").rstrip("0")
    is_power = number.is_integer() and int(number).bit_count() == 1
    return is_power or len(digits) <= 1 or (len(digits) == 2 and (digits[1] == "5" or number >= 100))
