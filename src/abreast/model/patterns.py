"""Patterns that pick benchmarks and series by name."""

import re
from functools import lru_cache
from unicodedata import normalize

from abreast.errors import InputError


@lru_cache(maxsize=1024)
def _compiled(pattern: str) -> re.Pattern[str]:
    # Atomic groups match the text between stars at its first occurrence, which avoids exponential backtracking.
    first, *rest = [re.escape(part).replace(r"\?", ".") for part in normalize("NFC", pattern).split("*")]
    middle = "".join(f"(?>.*?{part})" for part in rest[:-1])
    return re.compile(first + middle + (f".*{rest[-1]}" if rest else ""), re.DOTALL)


def matches(pattern: str, *names: str) -> bool:
    """Return whether a name matches. Only `*` and `?` are wildcards, because many names contain brackets."""
    return any(_compiled(pattern).fullmatch(normalize("NFC", name)) for name in names)


@lru_cache(maxsize=64)
def users_regex(pattern: str, flags: int = 0) -> re.Pattern[str]:
    try:
        # (?<name>...) is how most other languages spell a named group.
        return re.compile(re.sub(r"(?<!\\)\(\?<(?=[A-Za-z_])", "(?P<", pattern), flags)
    except (re.error, OverflowError, RecursionError) as error:
        raise InputError(f"{pattern!r} is not a regular expression: {error}") from None
