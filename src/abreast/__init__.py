"""A performance gate for CI that is right on a noisy runner."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from abreast.callables import compare
    from abreast.config.reading import read
    from abreast.errors import AbreastError, InputError
    from abreast.formats.collector import Collector
    from abreast.formats.text import Source
    from abreast.model.report import Report, Row, Verdict
    from abreast.model.run import Run, Series
    from abreast.model.timeline import Step
    from abreast.stats.changepoints import change_points
    from abreast.verdict.policy import Gate, Rule

__all__ = [
    "AbreastError",
    "Collector",
    "Gate",
    "InputError",
    "Report",
    "Row",
    "Rule",
    "Run",
    "Series",
    "Source",
    "Step",
    "Verdict",
    "change_points",
    "compare",
    "read",
]

# Loaded on first use, so that the command starts without numpy.
_HOMES = {
    "AbreastError": "errors",
    "Collector": "formats.collector",
    "Gate": "verdict.policy",
    "InputError": "errors",
    "Report": "model.report",
    "Row": "model.report",
    "Rule": "verdict.policy",
    "Run": "model.run",
    "Series": "model.run",
    "Source": "formats.text",
    "Step": "model.timeline",
    "change_points": "stats.changepoints",
    "Verdict": "model.report",
    "compare": "callables",
    "read": "config.reading",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'abreast' has no attribute {name!r}")
    return getattr(import_module(f"abreast.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
