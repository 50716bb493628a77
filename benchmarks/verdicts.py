"""Verdicts on replayed noise: abreast beside other rules, and against its targets. Exits 1 if one is missed."""

import time
from typing import Any

from recorded import load_scorer, parser

import abreast

COLUMNS = [
    ("False alarms, shared", "shared+0", "false_red"),
    ("False alarms, quiet", "quiet+0", "false_red"),
    ("Catches +5%, shared", "shared+5", "caught"),
    ("Catches +10%, shared", "shared+10", "caught"),
    ("Runs, quiet", "quiet+0", "runs"),
]
# Each is a scenario, one of its figures, and the least and the most that it may be.
TARGETS = [
    *((scenario, "false_red", 0, 0.01) for scenario in ("shared+0", "quiet+0", "awkward+0")),
    ("shared+5", "caught", 0.90, 1),
    ("shared+10", "caught", 0.97, 1),
    ("quiet+5", "caught", 0.99, 1),
    ("quiet+0", "runs", 0, 12),
    ("quiet+0", "unchanged", 0.99, 1),
    *((scenario, "caught", 0, 0.05) for scenario in ("shared+1.5", "quiet+1.5")),
    *((scenario, "cleared", 0, 0.01) for scenario in ("shared+5", "shared+10", "quiet+5")),
    *((scenario, "no_verdict", 0, 0.02) for scenario in ("shared+0", "quiet+0", "awkward+0")),
    *((scenario, "seconds", 0, 0.1) for scenario in ("shared+0", "awkward+0")),
]


def shown(figure: str, value: float) -> str:
    return {"runs": f"{value:.1f}", "seconds": f"{value:.3f}"}.get(figure, f"{value:.1%}")


def main() -> int:
    args = parser(__doc__, suites=1000).parse_args()
    scorer = load_scorer(args.replay)
    traces = scorer.load(args.replay / "noise.csv.gz")
    results: dict[tuple[str, str], dict[str, float]] = {}
    exit_codes: list[int] = []

    def abreast_rule(suite: dict[str, Any], seed: int) -> dict[str, str]:
        """The scorer's own rule for abreast, but it keeps the exit code."""
        runs = scorer.BENCHMARKS * scorer.RUNS_EACH
        report = abreast.compare(suite, threshold=scorer.THRESHOLD, max_runs=runs, seed=seed)
        exit_codes.append(report.exit_code)
        return {row.name: str(row.verdict) for row in report.rows}

    scorer.RULES["abreast"] = abreast_rule

    def figure(rule: str, scenario: str, name: str) -> float:
        if (rule, scenario) not in results:
            started = time.perf_counter()
            exit_codes.clear()
            scores = scorer.score(scorer.RULES[rule], scenario, traces, args.suites, args.seed)
            scores["no_verdict"] = exit_codes.count(3) / args.suites
            results[rule, scenario] = scores | {"seconds": (time.perf_counter() - started) / args.suites}
        return results[rule, scenario][name]

    print(f"| Rule | {' | '.join(title for title, _, _ in COLUMNS)} |\n|---|{'--:|' * len(COLUMNS)}")
    for rule in scorer.RULES:
        cells = [shown(name, figure(rule, scenario, name)) for _, scenario, name in COLUMNS]
        print(f"| {rule} | {' | '.join(cells)} |", flush=True)

    print()
    missed = 0
    for scenario, name, least, most in TARGETS:
        value = figure("abreast", scenario, name)
        met = least <= value <= most
        missed += not met
        target = f"at least {shown(name, least)}" if least else f"at most {shown(name, most)}"
        print(f"{scenario:11} {name:10} {shown(name, value):>7}  {target:16} {'met' if met else 'MISSED'}", flush=True)
    ratio = figure("abreast", "shared+0", "seconds") / figure("benchstat", "shared+0", "seconds")
    print(f"\nDeciding takes {ratio:.1f} times as long as with benchstat's rule.")
    return int(missed > 0)


if __name__ == "__main__":
    raise SystemExit(main())
