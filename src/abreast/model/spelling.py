"""Spelling suggestions for unknown names."""

from collections.abc import Iterable
from difflib import get_close_matches


def closest(word: str, known: Iterable[str]) -> str | None:
    return next(iter(get_close_matches(word.lower(), list(known), n=1)), None)


def did_you_mean(word: str, known: Iterable[str]) -> str:
    choices = list(known)
    if likely := closest(word, choices):
        return f"did you mean {likely!r}?"
    return f"choose from {', '.join(choices[:25])}" + (", ..." if len(choices) > 25 else "")
