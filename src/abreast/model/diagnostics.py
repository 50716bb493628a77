"""Problems, warnings and notes, as data. Branch on `code` and `severity`, never on the text."""

from collections.abc import Iterable
from typing import Literal

import msgspec

# A problem is why a job could not be done in full, so a report that has one does not pass.
Severity = Literal["problem", "warning", "note"]


class Diagnostic(msgspec.Struct, frozen=True):
    severity: Severity
    code: str
    text: str
    benchmark: str | None = None


def problem(code: str, text: str, benchmark: str | None = None) -> Diagnostic:
    return Diagnostic("problem", code, text, benchmark)


def warning(code: str, text: str, benchmark: str | None = None) -> Diagnostic:
    return Diagnostic("warning", code, text, benchmark)


def note(code: str, text: str, benchmark: str | None = None) -> Diagnostic:
    return Diagnostic("note", code, text, benchmark)


def texts(diagnostics: Iterable[Diagnostic], severity: Severity = "warning") -> list[str]:
    """Return the distinct texts of one severity, as the JSON documents list them."""
    return list(dict.fromkeys(one.text for one in diagnostics if one.severity == severity))


def warning_lines(diagnostics: Iterable[Diagnostic]) -> list[str]:
    return [f"Warning: {text}" for text in texts(diagnostics)]
