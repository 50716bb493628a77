"""`abreast accept`: make an intended change the level to compare with."""

from collections.abc import Sequence
from datetime import UTC, datetime

import msgspec

from abreast.config.flags import Query
from abreast.errors import InputError
from abreast.history.archive import Archive
from abreast.history.query import select_runs
from abreast.history.store.documents import Acceptance
from abreast.history.store.layout import ACCEPTED, digest, stamp_of
from abreast.history.timelines import AcceptedLevel, new_name
from abreast.model.spelling import did_you_mean
from abreast.system import signals
from abreast.system.secrets import masked_copy

_RUNS_SEARCHED = 30  # On each testbed, for series that match. A judgement.


def accept(
    archive: Archive, patterns: Sequence[str], *, metric: str, reason: str, revision: str | None, up_to: float | None
) -> tuple[str | None, int]:
    """Store an acceptance for each pattern. Return the commit from which they apply, and the number of series."""
    if not (reason := " ".join(reason.split())):
        raise InputError("the reason is empty; say why the change is intended, since reports will show it")
    selection, renamed = select_runs(archive, Query()), archive.config.history.renamed
    entries = selection.entries
    traces = archive.timeline(selection.latest(_RUNS_SEARCHED).entries)[0].traces
    if not traces:
        raise InputError(f"{archive.stores[0].where} has no run that this could apply to; check --store and --testbed")
    covered = set()
    for pattern in patterns:
        level = AcceptedLevel(new_name(pattern, renamed), metric, "", 0)
        if not (matching := {trace.key for trace in traces if level.covers(trace)}):
            known = dict.fromkeys(name for trace in traces for name in (trace.name, trace.label))
            remedy = did_you_mean(pattern, known) if metric == "*" else "check the pattern and --metric"
            raise InputError(f"{pattern!r} matches no series of the recent runs; {remedy}")
        covered |= matching

    commit = archive.commit_named(revision) if revision else archive.find("HEAD")
    # Start at the run that failed, so that every later commit is still judged.
    is_on_target = archive.repository is None or archive.repository.branch() in (None, archive.default_branch)
    if revision is None and (commit is None or (is_on_target and not entries[-1].passed)):
        commit = entries[-1].commit
    if up_to is None and all(entry.commit != commit for entry in entries):
        archive.warn(
            "no-run",
            "No run of that commit is stored, so the size of its change is not known. Record one, or accept again "
            "with --up-to; until then a later commit that is slower must be measured beside it, or gets no verdict.",
        )
    now = datetime.now(UTC)
    files = {}
    for pattern in patterns:
        acceptance = Acceptance(
            match=pattern,
            metric=metric,
            testbed=archive.flags.testbed,
            commit=commit,
            time=now.isoformat(),
            reason=reason,
            up_to=up_to,
        )
        name = f"{ACCEPTED}/{stamp_of(now)}_{digest(acceptance, 12)}.json"
        files[name] = msgspec.json.encode(masked_copy(acceptance)) + b"\n"
    with signals.deferred():
        archive.writer.add(files)
    return commit, len(covered)
