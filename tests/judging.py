"""Two runs through the judge and the gate."""

from abreast.verdict.decide import apply_gate
from abreast.verdict.methods.unpaired import compare_runs


def judge_runs(runs, names, policy):
    report = compare_runs(runs, names, policy)
    apply_gate(report, policy.gate)
    return report
