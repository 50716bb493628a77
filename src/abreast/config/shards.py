"""Splitting a suite over machines. Every shard computes the same split independently."""

import hashlib
import heapq
import json
from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from statistics import median

from msgspec import structs

from abreast.config.cases import Case
from abreast.config.flags import Flags
from abreast.config.schema import Config
from abreast.errors import InputError
from abreast.formats.text import read_text
from abreast.model.diagnostics import Diagnostic, warning
from abreast.model.report import SHARED_GATE_KEYS, Planned, Shard
from abreast.verdict.policy import Policy

_LARGEST_DURATIONS = 256 * 2**20  # A judgement. The file may be a whole report.
# The keys and flags that may differ between shards. Every other one is part of the plan, so a new one needs no code.
_MACHINES_OWN = (
    *("shard", "seed", "pin", "testbed", "device", "slots", "budget", "deadline", "max_runs"),
    *("durations", "config", "gate_from", "out", "quiet"),
)


def plan_of(config: Config, flags: Flags) -> list[object]:
    """Return the settings that all the shards of a suite must have in common."""
    given = [(field.name, getattr(flags, field.name)) for field in fields(flags)]
    return [pair for pair in [*structs.asdict(config).items(), *given] if pair[0] not in _MACHINES_OWN]


def take_shard(
    cases: Sequence[Case],
    which: tuple[int, int],
    durations: Path | None,
    policy: Policy,
    common: Sequence[object],
    diagnostics: list[Diagnostic],
) -> tuple[list[Case], Shard]:
    """Return the cases of one shard, and the description of it that `merge` needs."""
    if durations and not durations.exists():  # As before the first run has written it.
        text = f"There is no {durations}, so the shards have as many benchmarks each. `abreast merge` writes one."
        diagnostics.append(warning("no-durations", text))
    (index, count), gate = which, policy.gate
    owners = _split(cases, count, read_durations(durations) if durations and durations.exists() else {})
    facts = (count, sorted(owners.items()), common)
    shard = Shard(
        index=index,
        count=count,
        plan=hashlib.sha256(ascii(facts).encode()).hexdigest()[:16],
        benchmarks=[Planned(name=case.name, params=case.params, shard=owners[case.label]) for case in cases],
        gate_enabled=gate.enabled,
        **{key: getattr(gate, key) for key in SHARED_GATE_KEYS},
    )
    return [case for case in cases if owners[case.label] == index], shard


def _split(cases: Sequence[Case], count: int, durations: Mapping[str, float]) -> dict[str, int]:
    """Assign the longest case first, each to the least loaded shard. An unknown duration counts as the median."""
    typical = median([durations[case.label] for case in cases if durations.get(case.label)] or [1.0])
    seconds = {case.label: durations.get(case.label) or typical for case in cases}
    loads = [(0.0, index) for index in range(1, count + 1)]
    owners = {}
    for label in sorted(seconds, key=lambda label: (-seconds[label], label)):
        load, owners[label] = loads[0]
        heapq.heapreplace(loads, (load + seconds[label], owners[label]))
    return owners


def read_durations(path: Path) -> dict[str, float]:
    """Read seconds by benchmark, from a table of them or from a report."""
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
            raise InputError(f"{path}: {label!r:.80} has {seconds!r:.40}, which is not a number of seconds; {remedy}")
    return document
