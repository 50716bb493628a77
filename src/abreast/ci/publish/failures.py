"""Distinguishing new failures from those that have already been reported."""

import hashlib
import json
import uuid
from collections.abc import Set

from abreast.history.store.store import Store
from abreast.model.report import Report, Row, Verdict

_NOT_DONE = "not-done"


def compares_one_push(report: Report) -> bool:
    """Return whether the report compares one push with its base. A later push that passes does not clear it."""
    return bool(report.origin and report.origin.event == "push" and report.sampling)


def failure_keys(report: Report) -> set[str]:
    """Return a short key for each failure."""
    keys = {_key(report, row) for row in report.rows if row.fails}
    keys |= {"mean" for mean in report.geomeans if mean.fails}
    return keys | ({_NOT_DONE} if report.problems or not (keys or report.passed) else set())


def unresolved_keys(known: Set[str], report: Report) -> set[str]:
    """Return the keys that still fail. An inconclusive run clears none, or a borderline one would alert repeatedly."""
    if report.problems or report.no_baseline:
        return set(known) | failure_keys(report)
    undecided = {_key(report, row) for row in report.rows if _may_still_fail(row)}
    return (set(known) & undecided) | failure_keys(report)


def _may_still_fail(row: Row) -> bool:
    worse = (row.change or 0) * (-1 if row.better == "higher" else 1)
    return row.verdict == Verdict.INCONCLUSIVE and worse > (row.threshold or 0) / 2


def _key(report: Report, row: Row) -> str:
    kind = row.verdict if row.verdict in (Verdict.BROKEN, Verdict.REMOVED) else Verdict.REGRESSED
    # An unnamed testbed is called after its CPU, which a hosted runner changes from night to night.
    testbed = row.testbed if len({run.context.testbed for run in report.runs}) > 1 else None
    base = report.sides[0].commit if compares_one_push(report) else None
    facts = (row.name, sorted(row.params.items()), row.metric, str(kind), testbed, base)
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:8]


class AlertLog:
    """The failures that each channel has reported. Stored files never change, so each state is a new numbered file."""

    def __init__(self, store: Store, scope: str) -> None:
        self._store, self._scope = store, scope
        self._folder = f"alerts/{hashlib.sha256(scope.encode(errors='replace')).hexdigest()[:16]}"
        self._names = sorted(name for name in store.names() if name.startswith(f"{self._folder}/"))
        self.reported: dict[str, set[str]] = {}
        self._number = 0
        for _, content in store.read(self._names[-1:]):
            try:
                state = json.loads(content)
                self.reported = {channel: set(keys) for channel, keys in state["told"].items()}
                self._number = int(state["number"])
            except (ValueError, KeyError, TypeError, AttributeError):
                pass  # At worst, a failure is reported twice.

    def save(self, reported: dict[str, Set[str]]) -> None:
        state = {channel: sorted(keys) for channel, keys in (self.reported | reported).items() if keys}
        if state != {channel: sorted(keys) for channel, keys in self.reported.items()}:
            document = {"schema": 1, "scope": self._scope, "number": self._number + 1, "told": state}
            name = f"{self._folder}/{self._number + 1:08}-{uuid.uuid4().hex[:8]}.json"
            self._store.write({name: json.dumps(document).encode()}, remove=self._names)
