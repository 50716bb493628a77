"""The names of a store's files. A name holds enough to order and select runs without opening them."""

import hashlib
import re
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Literal, NamedTuple
from urllib.parse import quote, unquote

import msgspec

from abreast.errors import InputError
from abreast.model.run import Context, Run

FORMAT = 1
MARKER = "abreast-history.json"
BRANCH_RUNS, MANUAL_RUNS, PULL_REQUEST_RUNS = KINDS = ("runs", "manual", "pulls")
ACCEPTED = "accepted"

Absence = Literal["no-folder", "deleted-branch"]

_NONE = "-"
_LONGEST_PART = 200  # A judgement. File systems allow 255 bytes.
_RUN = re.compile(
    rf"({'|'.join(KINDS)})/([^/]+)/([^/]+)/\d{{6}}/(\d{{8}}T\d{{12}})_([0-9a-f]+|-)_(passed|failed|imported)(-loose)?"
    r"_([0-9a-f]{8})_([0-9a-f]{12})_[0-9a-f]{8}\.json"
)


class RunEntry(NamedTuple):
    """The facts about a stored run that its file name holds."""

    name: str
    kind: str
    testbed: str
    ref: str | None  # Its branch, or the number of its pull request.
    stamp: str  # Its time, in a form that sorts.
    commit: str | None
    state: str
    loose: bool  # The repository did not have the commit when it was recorded.
    labels: str  # A digest.
    results: str  # A digest.

    @property
    def passed(self) -> bool:
        return self.state != "failed"


def entry_of(name: str) -> RunEntry | None:
    if not (found := _RUN.fullmatch(name)):
        return None
    kind, testbed, ref, stamp, commit, state, loose, labels, results = found.groups()
    ref, commit = (None if part == _NONE else unquote(part) for part in (ref, commit))
    return RunEntry(name, kind, unquote(testbed), ref, stamp, commit, state, bool(loose), labels, results)


def imported_count(entries: Iterable[RunEntry]) -> int:
    """Return the number of runs up to and including the last imported one."""
    return max((count for count, entry in enumerate(entries, 1) if entry.state == "imported"), default=0)


def name_of(run: Run, now: datetime, *, loose: bool, imported: bool = False) -> str:
    """Return a run's file name. `now` is used if the run has no time, and is then not part of its identity."""
    context = run.context
    kind = PULL_REQUEST_RUNS if context.pull_request else MANUAL_RUNS if context.manual else BRANCH_RUNS
    ref = str(context.pull_request) if context.pull_request else context.branch
    stamp = stamp_of(datetime.fromisoformat(context.time) if context.time else now)
    state = ("imported" if imported else "passed" if context.passed else "failed") + ("-loose" if loose else "")
    where = digest([context.pull_request, context.testbed, context.commit, context.time, labels_digest(context)], 8)
    parts = [stamp, context.commit or _NONE, state, labels_digest(context), results_digest(run), where]
    return f"{kind}/{_part(context.testbed)}/{_part(ref)}/{stamp[:6]}/{'_'.join(parts)}.json"


def identity(name: str) -> str:
    """Return a key that is the same for one run, whenever it was recorded."""
    return name.partition("/")[0] + name[-27:] if name.startswith(KINDS) else name


def one_of_each(names: Iterable[str]) -> dict[str, str]:
    """Return one name for each identity. If a run was stored unjudged and then as failed, the failed file counts."""
    return {identity(name): name for name in sorted(names, key=_has_failed)}


def lacking(names: Iterable[str], stored: Iterable[str]) -> list[str]:
    """Return the names that are not stored yet, or that turn a stored run into a failed one."""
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
    """Escape the text as a folder name that git and every file system accept."""
    if not text:
        return _NONE
    part = re.sub(r"^[.-]|[.]$|~", lambda found: f"%{ord(found[0]):X}", quote(text, safe=""))
    if len(part) > _LONGEST_PART:
        raise InputError(f"the name {text[:40]!r}... is too long for a testbed or a branch; shorten it")
    return part
