"""`abreast check`: judge result files against others."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from abreast.config.policy import policy_of
from abreast.errors import InputError
from abreast.judge.recorded import judge_runs
from abreast.model.report import Report
from abreast.workflows.read import Reader


def check(
    new: Sequence[Path],
    old: Sequence[Path],
    reader: Reader,
    *,
    threshold: float | None = None,
    same: bool = False,
    report_only: bool = False,
    any_machine: bool = False,
) -> Report:
    if not same and (shared := {path.resolve() for path in new} & {path.resolve() for path in old}):
        raise InputError(
            f"{min(shared)} is on both sides; name other results, or pass --same to compare it with itself"
        )
    policy = policy_of(reader.config, reader.file)
    policy = replace(
        policy,
        threshold=policy.threshold if threshold is None else threshold,
        gate=replace(policy.gate, enabled=policy.gate.enabled and not report_only),
    )
    head, base = reader.read(new), reader.read(old)
    names = _name(old), _name(new)
    names = ("base", "head") if names[0] == names[1] else names
    return judge_runs((base, head), names, policy, benchmark=reader.benchmark, any_machine=any_machine)


def _name(paths: Sequence[Path]) -> str:
    name = str(paths[0]).encode(errors="replace").decode()
    return name + (f" and {len(paths) - 1} more" if len(paths) > 1 else "")
