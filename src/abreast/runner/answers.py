"""The check that head prints the same answer as base."""

import hashlib
from collections.abc import Callable
from typing import NamedTuple

from abreast.errors import InputError
from abreast.model.patterns import users_regex
from abreast.runner.output import Spool
from abreast.verdict.samples import BASE

_EXCERPT = 80


class Answer(NamedTuple):
    digest: str
    excerpt: str


def answer_in(spool: Spool, pattern: str | None) -> Answer:
    """All of the output, or only the lines that match the pattern, or only its groups if it has any."""
    source = spool.source()
    digest, excerpt = hashlib.sha256(), ""
    if pattern is None:
        spool.file.seek(0)
        return Answer(hashlib.file_digest(spool.file, "sha256").hexdigest(), source.head[:_EXCERPT].strip())
    compiled = users_regex(pattern)
    for _, line in source.lines():
        if found := compiled.search(line):
            text = " ".join(found.groups("")) if compiled.groups else line
            digest.update(text.encode() + b"\n")
            excerpt = f"{excerpt} {text}"[:_EXCERPT]
    if not excerpt:
        raise source.error(f"has no line that matches {pattern}, which should hold its answer")
    return Answer(digest.hexdigest(), excerpt.strip())


class AnswerKey:
    """Base's first answer, to which every later run is held."""

    def __init__(self, benchmark: str, ask_base_again: Callable[[], Answer | None]) -> None:
        self._benchmark = benchmark
        self._ask_base_again = ask_base_again
        self._key: Answer | None = None
        self._is_steady = False

    def agrees(self, answer: Answer, side: int) -> bool:
        """Without a further run, and so without laying blame."""
        if self._key is None and side == BASE:
            self._key = answer
        return answer == self._key

    def fault_in(self, answer: Answer, side: int) -> str | None:
        if self._key is None:
            self._key = answer if side == BASE else None
            return None
        # Before head is blamed, one answer must have been seen twice.
        if answer != self._key and not self._is_steady and (side == BASE or self._ask_base_again() != self._key):
            raise InputError(
                f"{self._benchmark} prints something else on each run of base, so head cannot be held to its output. "
                "Set same_output to a regex that picks the lines with the answer, such as '^Result'."
            )
        self._is_steady = True
        if answer == self._key:
            return None
        if answer.excerpt == self._key.excerpt:
            return f"gave a wrong answer: its output starts like base's ({answer.excerpt!r}) but then differs"
        return f"gave a wrong answer: {answer.excerpt!r}, where base gave {self._key.excerpt!r}"
