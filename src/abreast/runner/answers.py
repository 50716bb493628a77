"""The check that head prints the same answer as base."""

import hashlib
from collections.abc import Callable
from typing import NamedTuple

from abreast.errors import InputError
from abreast.model.patterns import users_regex
from abreast.runner.output import Spool
from abreast.verdict.samples import BASE
from abreast.workspace.side_paths import PathRemover

_EXCERPT = 80  # Characters quoted in a message.


class Answer(NamedTuple):
    digest: str
    excerpt: str


def answer_in(spool: Spool, pattern: str | None, paths: PathRemover) -> Answer:
    """Return the answer: all of the output, or the lines that match the pattern, or its groups if it has any."""
    source = spool.source()
    digest, excerpt = hashlib.sha256(), ""
    if pattern is None:
        return Answer(paths.digest(spool.file), paths.text(source.head)[:_EXCERPT].strip())
    compiled = users_regex(pattern)
    for _, line in source.lines():
        if found := compiled.search(line):
            text = paths.text(" ".join(found.groups("")) if compiled.groups else line)
            digest.update(text.encode() + b"\n")
            excerpt = f"{excerpt} {text}"[:_EXCERPT]
    if not excerpt:
        raise source.error(f"has no line that matches {pattern}, which should hold its answer")
    return Answer(digest.hexdigest(), excerpt.strip())


class ReferenceAnswer:
    """Base's first answer, which every later run must match."""

    def __init__(self, benchmark: str, rerun_base: Callable[[], Answer | None]) -> None:
        self._benchmark = benchmark
        self._rerun_base = rerun_base
        self._expected: Answer | None = None
        self._is_stable = False

    def matches(self, answer: Answer, side: int) -> bool:
        """Return whether the answer matches, without running base again to check that its answer is stable."""
        if self._expected is None and side == BASE:
            self._expected = answer
        return answer == self._expected

    def mismatch(self, answer: Answer, side: int) -> str | None:
        """Return how the answer is wrong, if it is. Raise if base's own answer varies."""
        if self._expected is None:
            self._expected = answer if side == BASE else None
            return None
        # Head can fail only once the same answer has been seen twice.
        if answer != self._expected and not self._is_stable and (side == BASE or self._rerun_base() != self._expected):
            raise InputError(
                f"{self._benchmark} prints something else on each run of base, so head's output cannot be checked. "
                "Set same_output to a regex that picks the lines with the answer, such as '^Result'."
            )
        self._is_stable = True
        if answer == self._expected:
            return None
        if answer.excerpt == self._expected.excerpt:
            return f"gave a wrong answer: its output starts like base's ({answer.excerpt!r}) but then differs"
        return f"gave a wrong answer: {answer.excerpt!r}, where base gave {self._expected.excerpt!r}"
