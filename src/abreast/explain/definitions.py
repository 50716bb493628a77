"""Finding the function that a line of source is in.

Functions are recognised by indentation and the form of their first line, so no language needs a parser.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import PurePosixPath
from typing import NamedTuple

OUTSIDE = "module"  # For a line in no function, which Python's profilers charge to <module>.

_BY_KEYWORD = ("py", "pyx", "rs", "go", "rb", "jl", "kt", "swift", "zig", "lua", "php", "scala")
_LIKE_C = ("c", "h", "cc", "hh", "cpp", "hpp", "cxx", "inc", "inl", "cu", "cuh", "hip", "cl", "java", "cs", "js", "ts")
SOURCE_SUFFIXES = _BY_KEYWORD + _LIKE_C
_LONGEST_LINE = 400  # Characters of a line that are examined. A judgement.

_KEYWORD = re.compile(r"(?:^|\s)(?:def|fn|func|fun|function)\s+(?:\([^)]*\)\s*)?(?:self\.)?(\w+)")
_CLASS = re.compile(r"(?:class|struct)\s+(\w+)")
_ATTRIBUTE = re.compile(r"\b(?:__\w+__|[A-Z][A-Z_0-9]+)\s*\((?:[^()]|\([^()]*\))*\)(?=\s*\w)")
_COMMENT = re.compile(r"//|/\*|\*/|[*#](?:\s|$)")
_NO_STRUCTURE = re.compile(r"[#{)]|\w+:$")
_STATEMENTS = {"if", "else", "for", "while", "switch", "return", "do", "catch", "case", "new", "throw"}


class _Block(NamedTuple):
    indent: int
    function: str | None
    owner: str | None


def functions_around(file: str, lines: Iterable[str]) -> Iterator[list[tuple[str, str | None]]]:
    """Yield for each line the functions that it starts or is in, each with its class. A comment is in none."""
    is_like_c = PurePosixPath(file).suffix[1:] in _LIKE_C
    blocks: list[_Block] = []
    for line in lines:
        whole = line[:_LONGEST_LINE].expandtabs().rstrip()
        text = whole.lstrip()
        if not text or _COMMENT.match(text):
            yield []
            continue
        if not _NO_STRUCTURE.match(text):
            indent = len(whole) - len(text)
            while blocks and blocks[-1].indent >= indent:
                blocks.pop()
            may_define = is_like_c and not any(block.function for block in blocks)
            blocks.append(_Block(indent, *_defined_by(text, like_c=may_define)))
        yield list(_functions_among(blocks))


def _defined_by(text: str, *, like_c: bool) -> tuple[str | None, str | None]:
    """Return the function and the class that the line defines. Either may be None."""
    if found := _KEYWORD.search(text):
        return found[1], None
    start, bracket, _ = _ATTRIBUTE.sub("", text).partition("(")
    words = words_of(start)
    if like_c and bracket and not (text.endswith(";") or "=" in start or words[0] in _STATEMENTS):
        return words[-1], words[-2] if len(words) > 1 and f"::{words[-1]}" in start else None
    return None, found[1] if (found := _CLASS.match(text)) else None


def _functions_among(blocks: Sequence[_Block]) -> Iterator[tuple[str, str | None]]:
    owner = None
    for block in blocks:
        owner = block.owner or owner
        if block.function:
            yield block.function, owner
    if blocks and not any(block.function or block.owner for block in blocks):
        yield OUTSIDE, None


@lru_cache(maxsize=2**16)
def words_of(name: str) -> list[str]:
    """Split a symbol into its names: `void ns::Grid<int>::fill(int) const` gives void, ns, Grid and fill."""
    text = name[:2000].replace("(anonymous namespace)", "").removesuffix(" const")
    if found := re.search(r"(?:^|\.)<(\w+)>$", text):
        return [found[1]]
    count = 1
    while count:
        text, count = re.subn(r"<[^<>]*>|(?<!\.)\([^()]*\)|\{[^{}]*\}", "", text)
    return re.findall(r"[\w~]+", text) or [name]
