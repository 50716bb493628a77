"""The names of a store's files. A name says enough to order and choose runs without opening them."""

import hashlib
import re
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import NamedTuple
from urllib.parse import quote, unquote

import msgspec

from abreast.errors import InputError
from abreast.model.run import Context, Run

FORMAT = 1
MARKER = "abreast-history.json"
BRANCH_RUNS, MANUAL_RUNS, PULL_REQUEST_RUNS = KINDS = ("runs", "manual", "pulls")
ACCEPTED = "accepted"

_NONE = "-"
_LONGEST_PART = 200
_RUN = re.compile(
    rf"({'|'.join(KINDS)})/([^/]+)/([^/]+)/\d{{6}}/(\d{{8}}T\d{{12}})_([0-9a-f]+|-)_(passed|failed|imported)(-loose)?"
    r"_([0-9a-f]{8})_([0-9a-f]{12})_[0-9a-f]{8}\.json"
)


class Entry(NamedTuple):
    """A stored run, as far as its name tells."""

    name: str
    kind: str
    testbed: str
    line: str | None  # Its branch, or the number of its pull request.
    stamp: str  # Its time, in a form that sorts.
    commit: str | None
    state: str
    loose: bool  # The repository did not have the commit when it was recorded.
    labels: str  # A digest.
    results: str  # A digest.

    @property
    def passed(self) -> bool:
        return self.state != "failed"


def entry_of(name: str) -> Entry | None:
    if not (found := _RUN.fullmatch(name)):
        return None
    kind, testbed, line, stamp, commit, state, loose, labels, results = found.groups()
    line, commit = (None if part == _NONE else unquote(part) for part in (line, commit))
    return Entry(name, kind, unquote(testbed), line, stamp, commit, state, bool(loose), labels, results)


def name_of(run: Run, now: datetime, *, loose: bool, imported: bool = False) -> str:
    """`now` stands in if the run has no time of its own, and is then no part of its identity."""
    context = run.context
    kind = PULL_REQUEST_RUNS if context.pull_request else MANUAL_RUNS if context.manual else BRANCH_RUNS
    line = str(context.pull_request) if context.pull_request else context.branch
    stamp = stamp_of(datetime.fromisoformat(context.time) if context.time else now)
    state = ("imported" if imported else "passed" if context.passed else "failed") + ("-loose" if loose else "")
    where = digest([context.pull_request, context.testbed, context.commit, context.time, labels_digest(context)], 8)
    parts = [stamp, context.commit or _NONE, state, labels_digest(context), results_digest(run), where]
    return f"{kind}/{_part(context.testbed)}/{_part(line)}/{stamp[:6]}/{'_'.join(parts)}.json"


def identity(name: str) -> str:
    """The same for one run, whenever it was recorded."""
    return name.partition("/")[0] + name[-27:] if name.startswith(KINDS) else name


def one_of_each(names: Iterable[str]) -> dict[str, str]:
    """By identity. A run that was stored unjudged and then failed the gate has two files, and it has failed."""
    return {identity(name): name for name in sorted(names, key=_has_failed)}


def lacking(names: Iterable[str], stored: Iterable[str]) -> list[str]:
    known = one_of_each(stored)
    return [
        name
        for own, name in one_of_each(names).items()
        if own not in known or _has_failed(name) > _has_failed(known[own])
    ]


def _has_failed(name: str) -> bool:
    return "_failed" in name.rpartition("/")[2]


def stamp_of(time: datetime) -> str:
    utc = time.astimezone(UTC) if time.tzinfo else time
    return f"{utc.year:04}{utc:%m%dT%H%M%S%f}"


def labels_digest(context: Context) -> str:
    return digest(sorted(context.labels.items()), 8)


def results_digest(run: Run) -> str:
    return digest(sorted((series.key, series.outcome, repr(series.value)) for series in run.series), 12)


def digest(facts: object, length: int) -> str:
    return hashlib.sha256(msgspec.json.encode(facts)).hexdigest()[:length]


def _part(text: str | None) -> str:
    """Safe as a folder's name for git and for any file system."""
    if not text:
        return _NONE
    part = re.sub(r"^[.-]|[.]$|~", lambda found: f"%{ord(found[0]):X}", quote(text, safe=""))
    if len(part) > _LONGEST_PART:
        raise InputError(f"the name {text[:40]!r}... is too long for a testbed or a branch; shorten it")
    return part
