"""Splitting a suite over machines. Every shard works out the same split, without speaking to the others."""

import hashlib
import heapq
import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import median

from abreast.config.cases import Case
from abreast.config.settings import Plan
from abreast.errors import InputError
from abreast.formats.text import read_text
from abreast.model.report import Planned, Shard

_LARGEST_DURATIONS = 256 * 2**20


def take_shard(plan: Plan, warnings: list[str]) -> tuple[Plan, Shard | None]:
    """The plan with this shard's benchmarks alone."""
    if plan.request.shard is None:
        return plan, None
    index, count = plan.request.shard
    owners = _split(plan.cases, count, _durations(plan, warnings))
    planned = [Planned(name=case.name, params=case.params, shard=owners[case.label]) for case in plan.cases]
    policy, gate = plan.policy, plan.policy.gate
    facts = (count, sorted(owners.items()), policy.threshold, list(policy.rules), gate)
    shard = Shard(
        index=index,
        count=count,
        plan=hashlib.sha256(ascii(facts).encode()).hexdigest()[:16],
        benchmarks=planned,
        testbed_was_named=plan.config.testbed is not None,
        gate_enabled=gate.enabled,
        geomean=gate.geomean,
        min_regressions=gate.min_regressions,
        proof_suffices=gate.proof_suffices,
        fail_on_inconclusive=gate.fail_on_inconclusive,
        fail_on_removed=gate.fail_on_removed,
        accept_removed=list(gate.accept_removed),
    )
    return replace(plan, cases=[case for case in plan.cases if owners[case.label] == index]), shard


def _split(cases: Sequence[Case], count: int, durations: Mapping[str, float]) -> dict[str, int]:
    """The longest goes first, each to the shard that has least so far. A new benchmark counts as a typical one."""
    typical = median([durations[case.label] for case in cases if durations.get(case.label)] or [1.0])
    seconds = {case.label: durations.get(case.label) or typical for case in cases}
    loads = [(0.0, index) for index in range(1, count + 1)]
    owners = {}
    for label in sorted(seconds, key=lambda label: (-seconds[label], label)):
        load, owners[label] = loads[0]
        heapq.heapreplace(loads, (load + seconds[label], owners[label]))
    return owners


def _durations(plan: Plan, warnings: list[str]) -> dict[str, float]:
    named = plan.config.durations and plan.file.path.parent / plan.config.durations
    if not (path := plan.request.durations or named):
        return {}
    if not path.exists():  # As before the first run has written it.
        warnings.append(f"There is no {path}, so the shards have as many benchmarks each. `abreast merge` writes one.")
        return {}
    return read_durations(path)


def read_durations(path: Path) -> dict[str, float]:
    """From a table of seconds by benchmark, or from a report."""
    remedy = 'give a report.json, or seconds by benchmark, as in {"sum[size=1000]": 1.5}'
    text = read_text(path, _LARGEST_DURATIONS)
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON ({error}); {remedy}") from None
    if isinstance(document, dict) and isinstance(document.get("sampling"), dict):
        document = document["sampling"].get("seconds_per_run")
    if not isinstance(document, dict):
        raise InputError(f"{path} holds no durations; {remedy}")
    for label, seconds in document.items():
        if type(seconds) not in (int, float) or not 0 <= seconds < 1e12:
            raise InputError(f"{path}: {label!r:.80} has {seconds!r:.40}, which is no number of seconds; {remedy}")
    return document
