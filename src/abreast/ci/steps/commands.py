"""Finding a request for a run in a comment."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_MOST_PATTERNS = 20  # A judgement.
_WORD = re.compile(r'"([^"]+)"|`([^`]+)`|(\S+)')
_FENCE = re.compile(r" {0,3}(`{3,}(?!.*`)|~{3,})(.*)")


class RunRequest(NamedTuple):
    commit: str | None  # May be abbreviated.
    patterns: list[str]


def command_in(comment: str, words: Sequence[str]) -> RunRequest | None:
    """Return the request on the first line that starts with one of the words."""
    for line in _unquoted_lines(comment):
        for word in filter(None, words):
            rest = line[len(word) :]
            if line[: len(word)].lower() == word.lower() and not rest[:1].strip():
                given = ["".join(parts) for parts in _WORD.findall(rest[:2000])]
                commit = next((one for one in given if re.fullmatch(r"(?=.*\d)[0-9a-fA-F]{7,64}", one)), None)
                return RunRequest(commit and commit.lower(), [one for one in given if one != commit][:_MOST_PATTERNS])
    return None


def _unquoted_lines(comment: str) -> Iterator[str]:
    """Yield the lines outside code fences, HTML quotes and HTML comments."""
    fence = ""
    hidden = r"<!--.*?(?:-->|\Z)|<(pre|blockquote)\b.*?(?:</\1>|\Z)"
    for line in re.split(r"\r\n?|\n", re.sub(hidden, " ", comment, flags=re.DOTALL | re.IGNORECASE)):
        found = _FENCE.fullmatch(line)
        if fence:
            fence = "" if found and found[1].startswith(fence) and not found[2].strip() else fence
        elif found:
            fence = found[1]
        else:
            yield line
