"""How soon duets reach the interval that alternating runs reach, and whether instruction counts catch +1%.

Exits 1 if a target is missed.
"""

import argparse
import math
import re
import sys
import tempfile
from pathlib import Path
from statistics import median

from workloads import CALLS, Repository, call, gating_rows

WORKLOADS = ("nbody", "richards", "raytrace", "pidigits")
# Far too fine to be decided, so that each comparison lasts as long as its budget.
UNDECIDABLE = ("--threshold", "0.01%")
SHARES_OF_THE_TIME = (1 / 16, 1 / 8, 1 / 4)
PLANTED = 0.01


def command(name: str) -> list[str]:
    """The whole process is measured."""
    return ["--", sys.executable, "-m", "suite", name, "time"]


def measured(repository: Repository, name: str, head: str, measure: str, seconds: float) -> tuple[float, float]:
    """The width of the interval, and the seconds that measuring took."""
    flags = ["--measure", measure, "--budget", f"{seconds}s", *UNDECIDABLE]
    report, _ = repository.abreast(repository.base, head, *flags, *command(name))
    (row,) = gating_rows(report)
    if set(report["sampling"]["measures"].values()) != {measure}:
        raise SystemExit(f"{name} did not run as asked: {report['warnings']}")
    return row["interval"][1] - row["interval"][0] if row["interval"] else math.inf, report["sampling"]["seconds"]


def intervals(repository: Repository, seconds: float, repeats: int) -> bool:
    print("| Workload | Alternating | Duet, in a quarter of the time | Duet is as narrow after |\n|---|--:|--:|--:|")
    met = 0
    for name in WORKLOADS:
        head = repository.change(name, 0)
        turns, duets = [], {share: [] for share in SHARES_OF_THE_TIME}
        for _ in range(repeats):
            turns.append(measured(repository, name, head, "wall", seconds))
            for share, own in duets.items():
                own.append(measured(repository, name, head, "duet", seconds * share))
        width, spent = map(median, zip(*turns, strict=True))
        found = {share: tuple(map(median, zip(*own, strict=True))) for share, own in duets.items()}
        least = next((share for share, (own, _) in found.items() if own <= width), None)
        met += least is not None
        cells = [f"±{one / 2:.2%} in {taken:.1f} s" for one, taken in ((width, spent), found[1 / 4])]
        reached = f"{found[least][1] / spent:.2f} of the time" if least else "more than a quarter"
        print(f"| {name} | {' | '.join(cells)} | {reached} |", flush=True)
    return met >= 3


def instructions_of(repository: Repository, code: str) -> int:
    """Counted by Valgrind itself, apart from abreast."""
    with tempfile.NamedTemporaryFile("r") as counts:
        tool = ["valgrind", "--tool=cachegrind", "--cache-sim=no", f"--cachegrind-out-file={counts.name}"]
        call(*tool, sys.executable, "-c", code, cwd=repository.root, env=repository.env | {"PYTHONHASHSEED": "0"})
        return int(re.search(r"^summary: (\d+)", counts.read(), re.MULTILINE)[1])


def counts(repository: Repository, trials: int) -> bool:
    call(sys.executable, "-m", "compileall", "-q", "suite", cwd=repository.root, env=repository.env)
    spinning = [instructions_of(repository, f"from suite.nbody import spin; spin({turns})") for turns in (0, 50_000)]
    per_turn = (spinning[1] - spinning[0]) / 50_000
    print("\n| Workload | Found | Verdict | Pairs | Seconds |\n|---|--:|---|--:|--:|")
    caught = 0
    for number in range(trials):
        name = list(CALLS)[number % len(CALLS)]
        whole = instructions_of(repository, f"import runpy; from suite.{name} import run; run()")
        head = repository.change(name, number, round(PLANTED * whole / per_turn))
        flags = ["--measure", "instructions", "--threshold", "0.5%"]
        report, seconds = repository.abreast(repository.base, head, *flags, *command(name))
        (row,) = gating_rows(report)
        caught += row["fails"]
        print(f"| {name} | {row['change']:+.2%} | {row['verdict']} | {row['pairs']} | {seconds:.0f} |", flush=True)
    print(f"\nInstruction counts caught {caught} of {trials} planted +1%.")
    return caught == trials


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=24, help="for alternating runs of each workload")
    parser.add_argument("--repeats", type=int, default=1, help="of each comparison, whose median counts; 0 for none")
    parser.add_argument("--trials", type=int, default=10, help="of a planted +1%%; 0 for none")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        repository = Repository(Path(folder))
        narrow = not args.repeats or intervals(repository, args.seconds, args.repeats)
        caught = not args.trials or counts(repository, args.trials)
    return int(not (narrow and caught))


if __name__ == "__main__":
    raise SystemExit(main())
