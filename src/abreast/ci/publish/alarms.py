"""Telling a new failure from one that people have already been told of."""

import hashlib
import json
import uuid
from collections.abc import Set

from abreast.history.store.store import Store
from abreast.model.report import Report, Row, Verdict

_NOT_DONE = "not-done"


def is_of_one_push(report: Report) -> bool:
    """Such a report says what one merge did. The next merge does not undo that by passing."""
    return bool(report.origin and report.origin.event == "push" and report.sampling)


def alarms_of(report: Report) -> set[str]:
    """A short key for each thing that fails."""
    keys = {_key(report, row) for row in report.rows if row.fails}
    keys |= {"mean" for mean in report.geomeans if mean.fails}
    return keys | ({_NOT_DONE} if report.problems or not (keys or report.passed) else set())


def still_standing(known: Set[str], report: Report) -> set[str]:
    """A night that could not tell clears nothing, or a borderline regression would alert again and again."""
    if report.problems or report.no_baseline:
        return set(known) | alarms_of(report)
    in_doubt = {_key(report, row) for row in report.rows if _is_in_doubt(row)}
    return (set(known) & in_doubt) | alarms_of(report)


def _is_in_doubt(row: Row) -> bool:
    worse = (row.change or 0) * (-1 if row.better == "higher" else 1)
    return row.verdict == Verdict.INCONCLUSIVE and worse > (row.threshold or 0) / 2


def _key(report: Report, row: Row) -> str:
    kind = row.verdict if row.verdict in (Verdict.BROKEN, Verdict.REMOVED) else Verdict.REGRESSED
    # An unnamed testbed is called after its CPU, which a hosted runner changes from night to night.
    testbed = row.testbed if len({run.context.testbed for run in report.runs}) > 1 else None
    base = report.sides[0].commit if is_of_one_push(report) else None
    facts = (row.name, sorted(row.params.items()), row.metric, str(kind), testbed, base)
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:8]


class Memory:
    """Stored files are never changed, so each new state is a file with a higher number."""

    def __init__(self, store: Store, scope: str) -> None:
        self._store, self._scope = store, scope
        self._folder = f"alerts/{hashlib.sha256(scope.encode(errors='replace')).hexdigest()[:16]}"
        self._names = sorted(name for name in store.names() if name.startswith(f"{self._folder}/"))
        self.told: dict[str, set[str]] = {}
        self._number = 0
        for _, content in store.read(self._names[-1:]):
            try:
                state = json.loads(content)
                self.told = {channel: set(keys) for channel, keys in state["told"].items()}
                self._number = int(state["number"])
            except (ValueError, KeyError, TypeError, AttributeError):
                pass  # At worst, people hear of a failure a second time.

    def keep(self, told: dict[str, Set[str]]) -> None:
        state = {channel: sorted(keys) for channel, keys in (self.told | told).items() if keys}
        if state != {channel: sorted(keys) for channel, keys in self.told.items()}:
            document = {"schema": 1, "scope": self._scope, "number": self._number + 1, "told": state}
            name = f"{self._folder}/{self._number + 1:08}-{uuid.uuid4().hex[:8]}.json"
            self._store.write({name: json.dumps(document).encode()}, remove=self._names)
