"""Warnings about settings that had no effect, or that are missing."""

from collections.abc import Mapping, Sequence

from abreast.model.amounts import parse_amount
from abreast.model.patterns import matches
from abreast.model.report import Row
from abreast.model.run import Series, label
from abreast.verdict.policy import Policy


def unknown_directions(rows: Sequence[Row]) -> list[str]:
    if not (unknown := [row for row in rows if row.better is None and row.compared and not row.secondary]):
        return []
    return [
        f"{len(unknown)} series, such as {unknown[0].label} ({unknown[0].metric}), cannot gate: it is not known "
        'whether lower or higher is better. Give it a unit, pass --better lower, or set better = "lower" in a [[rule]].'
    ]


def idle_rules(policy: Policy, series: Sequence[tuple[Series, Sequence[str]]]) -> list[str]:
    """Each series comes with the names of its benchmark."""
    warnings = []
    for rule in policy.rules:
        units = {one.unit for one, names in series if rule.covers(one, names)}
        which = f"The rule for {rule.match!r}" + (f" and metric {rule.metric!r}" if rule.metric != "*" else "")
        if not units and rule.benchmark is None:
            warnings.append(f"{which} matches no series.")
        elif units and rule.absolute is not None and parse_amount(rule.absolute).unit not in (None, *units):
            warnings.append(f"{which} has absolute = {rule.absolute!r}, but no series that it matches is in that unit.")
    warnings += [
        f"The pattern {pattern!r} in accept_removed matches no series."
        for pattern in policy.gate.accept_removed
        if not any(matches(pattern, one.name, label(one.name, one.params)) for one, _ in series)
    ]
    return warnings


def shown_text(subject: str, by_side: Mapping[str, Sequence[str]]) -> list[str]:
    """Text that was printed beside the figures, such as a tuner's choice."""
    texts = {side: "; ".join(lines) for side, lines in by_side.items()}
    if len(set(texts.values())) > 1:
        return [
            f"{subject} differs in what it printed.",
            *(f"On {side}: {text or 'nothing'}." for side, text in texts.items()),
        ]
    return [f"{subject} printed: {text}." for text in set(texts.values()) if text]
