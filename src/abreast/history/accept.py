"""`abreast accept`: an intended change becomes the level to compare with."""

from collections.abc import Sequence
from datetime import UTC, datetime

import msgspec

from abreast.config.flags import Query
from abreast.errors import InputError
from abreast.history.archive import Archive
from abreast.history.query import select_runs
from abreast.history.store.documents import Acceptance
from abreast.history.store.layout import ACCEPTED, digest, stamp_of
from abreast.history.timelines import Accepted, new_name, timeline_of
from abreast.model.spelling import did_you_mean
from abreast.system import signals
from abreast.system.secrets import masked_copy

_RUNS_SEARCHED = 30


def accept(
    archive: Archive, patterns: Sequence[str], *, metric: str, reason: str, revision: str | None
) -> tuple[str | None, int]:
    """Returns the commit from which on it holds, and how many series it covers."""
    if not (reason := " ".join(reason.split())):
        raise InputError("the reason is empty; say why the change is intended, since reports will show it")
    entries = select_runs(archive, Query()).entries
    renamed = archive.config.history.renamed
    recent = [
        entry
        for testbed in {entry.testbed for entry in entries}
        for entry in [one for one in entries if one.testbed == testbed][-_RUNS_SEARCHED:]
    ]
    traces = timeline_of(archive.documents, recent, renamed)[0].traces
    if not traces:
        raise InputError(f"{archive.stores[0].where} has no run that this could apply to; check --store and --testbed")
    covered = set()
    for pattern in patterns:
        if not (own := {t.key for t in traces if Accepted(new_name(pattern, renamed), metric, "", 0).covers(t)}):
            known = dict.fromkeys(name for trace in traces for name in (trace.name, trace.label))
            remedy = did_you_mean(pattern, known) if metric == "*" else "check the pattern and --metric"
            raise InputError(f"{pattern!r} matches no series of the recent runs; {remedy}")
        covered |= own

    commit = archive.commit_named(revision) if revision else archive.find("HEAD")
    # Starting at the run that went red leaves no later commit unjudged.
    is_on_target = archive.repository is None or archive.repository.branch() in (None, archive.default_branch)
    if revision is None and (commit is None or (is_on_target and not entries[-1].passed)):
        commit = entries[-1].commit
    if all(entry.commit != commit for entry in entries):
        archive.warn(
            "no-run", "No run of that commit is stored. Until one is, these series do not gate, so record it now."
        )
    now = datetime.now(UTC)
    files = {}
    for pattern in patterns:
        note = Acceptance(
            match=pattern,
            metric=metric,
            testbed=archive.flags.testbed,
            commit=commit,
            time=now.isoformat(),
            reason=reason,
        )
        files[f"{ACCEPTED}/{stamp_of(now)}_{digest(note, 12)}.json"] = msgspec.json.encode(masked_copy(note)) + b"\n"
    with signals.deferred():
        archive.writer.keep(files)
    return commit, len(covered)
